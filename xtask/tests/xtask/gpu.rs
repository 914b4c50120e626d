//! The pipeline through wgpu, beside the CPU. `.ci/gpu` runs these.

use phishcheck_encoder_burn::DeviceChoice;
use phishcheck_model::Model;

use crate::support::{TestDirectory, assert_contains};

fn unwanted(directory: &TestDirectory, device: DeviceChoice) -> f64 {
    let model = Model::load_on(&directory.path("out/model"), device).unwrap();
    model.predict("Your mailbox", "Sign in today.").unwrap().probabilities.unwanted()
}

#[test]
fn a_run_moves_between_devices_and_ends_where_the_cpu_does() {
    let exact = "--validation-only --set pretrain.arithmetic=f32 --set finetune.arithmetic=f32";
    let (alone, mixed) = (TestDirectory::new(), TestDirectory::new());
    alone.run_ok(&format!("pipeline {exact}"));
    mixed.run_ok(&format!("pipeline {exact} --device wgpu --max-steps 5"));
    let capped = "--device wgpu --set pretrain.memory_cap_gib=1e-6";
    assert_contains(
        &mixed.run_with_status(3, &format!("pipeline {exact} {capped}")).0,
        &["lower micro_batch"],
    );
    let resumed = mixed.run_ok(&format!("pipeline {exact} --max-steps 2"));
    assert_contains(&resumed, &["resuming from step 5"]);
    let finished = mixed.run_ok(&format!("pipeline {exact} --device wgpu"));
    assert_contains(&finished, &["resuming from step 7", "ROC-AUC"]);

    let expected = unwanted(&alone, DeviceChoice::Cpu);
    for device in [DeviceChoice::Cpu, DeviceChoice::Wgpu] {
        let actual = unwanted(&mixed, device);
        assert!((actual - expected).abs() < 1e-2, "{actual} on {device}, not {expected}");
    }
}

//! What release 0.1 stored, which every later one must open whole.

use phishcheck_model::Model;
use walkdir::WalkDir;

use crate::support::{TestDirectory, assert_contains, workspace};

#[test]
fn a_model_directory_of_format_1_gives_its_original_predictions() {
    let model = Model::load(&workspace("fixtures/format-1/model")).unwrap();
    assert_eq!(model.id(), "5374446617b7");
    let (encoder, ngram) = model.log_odds("Your mailbox", "Sign in today.").unwrap();
    assert!((encoder.unwanted - 0.6548).abs() < 1e-3, "{encoder:?}");
    assert!((ngram.unwrap().unwanted - 4.4795).abs() < 1e-3, "{ngram:?}");
    let joined = model.predict("Your mailbox", "Sign in today.").unwrap().probabilities;
    assert!((joined.to_array()[2] - 0.028_786).abs() < 1e-4, "{joined:?}");
}

#[test]
fn a_checkpoint_of_format_1_resumes_as_it_did() {
    let (directory, run) = (TestDirectory::new(), workspace("fixtures/format-1/run"));
    for file in WalkDir::new(&run).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let name = file.path().strip_prefix(&run).unwrap().display();
        directory.write(&name.to_string(), std::fs::read(file.path()).unwrap());
    }
    assert_contains(&directory.run_ok("pretrain"), &["resuming from step 6"]);
    let state = directory.json("out/pretrain/checkpoints/step-00000012/state.json");
    let loss = state["state"]["summary"]["last"]["loss"].as_f64().unwrap();
    assert!((loss - 4.9428).abs() < 1e-3, "{loss}");
}

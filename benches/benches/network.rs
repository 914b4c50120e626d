//! The encoder: one mail's latency, batches, and a training step.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use phishcheck_benches::{COMPACT, LARGE, MEDIUM, Workload};
use phishcheck_encoder_burn::{ComputeDtype, DeviceChoice, EncoderConfig};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The CPU, unless `PHISHCHECK_DEVICE` names another.
fn device() -> burn::tensor::Device {
    let choice =
        std::env::var("PHISHCHECK_DEVICE").map_or(Ok(DeviceChoice::Cpu), |name| name.parse());
    choice.and_then(phishcheck_encoder_burn::open_device).unwrap()
}

fn inference(criterion: &mut Criterion) {
    let (device, single) = (device(), [(1, 32), (1, 128), (1, 280), (1, 512)]);
    for (name, shape, batched) in [("compact", COMPACT, (32, 128)), ("large", LARGE, (4, 128))] {
        let shape: EncoderConfig = shape.parse().unwrap();
        // Made on first use, so that a filter which skips `large` does not pay for it.
        let classifier = std::cell::LazyCell::new(|| {
            Workload { shape, batch: 1, tokens: 1 }.load_classifier(&device, true).unwrap()
        });
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10);
        for (batch, tokens) in single.into_iter().chain([batched]) {
            group.throughput(Throughput::Elements(batch as u64));
            group.bench_function(
                BenchmarkId::new(format!("batch of {batch}"), tokens),
                |bencher| {
                    bencher.iter(Workload { shape, batch, tokens }.inference(&**classifier));
                },
            );
        }
    }
}

fn training(criterion: &mut Criterion) {
    // As `cargo xtask` does.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, -1);
    let workload = Workload { shape: MEDIUM.parse().unwrap(), batch: 16, tokens: 256 };
    let mut group = criterion.benchmark_group("training step");
    group
        .sample_size(10)
        .throughput(Throughput::Elements((workload.batch * workload.tokens) as u64));
    let runs = [
        ("finetune", Workload::finetuning as fn(&_, _, _, &_) -> _),
        ("pretrain", Workload::pretraining),
    ];
    for (name, start) in runs {
        let mut run = start(&workload, ComputeDtype::Bf16, 0.0, &device()).unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| run.step().unwrap()));
    }
}

criterion_group!(benches, inference, training);
criterion_main!(benches);

//! The masked-language objective, the shared hyperparameters, and the smoke test.

use std::fs;

use phishcheck_bpe::SEP;
use phishcheck_encoder_burn::Weights;
use phishcheck_trainer::{OptimiserKind, PretrainConfig, SmokeConfig, smoke};

use crate::fixture::{CPU, FIXTURE, Run, SHAPE, assert_fails, pretraining};

fn curve(config: &PretrainConfig, steps: u64) -> Vec<f64> {
    let run = Run::new();
    run.pretrain(config, Some(steps)).unwrap();
    run.curve().into_iter().map(|(loss, _)| loss).collect()
}

fn stream(run: &Run) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&fs::read(run.directory().join("stream.bin")).unwrap())
}

#[test]
fn either_optimiser_learns_from_a_uniform_guess() {
    let losses = [OptimiserKind::AdamW, OptimiserKind::Muon].map(|optimiser| {
        let config = PretrainConfig { optimiser, rate: 0.05, steps: Some(12), ..pretraining() };
        curve(&PretrainConfig { validate_every: 100, ..config }, 12)
    });
    for losses in &losses {
        assert!((losses[0] - (SHAPE.vocabulary as f64).ln()).abs() < 0.2, "{losses:?}");
        assert!(losses[11] < losses[0] - 1.5, "{losses:?}");
    }
    assert_ne!(losses[0], losses[1]);
}

#[test]
fn the_frequency_bias_starts_well_below_a_uniform_guess() {
    let config = PretrainConfig { frequency_bias: true, ..pretraining() };
    assert!(curve(&config, 1)[0] < (SHAPE.vocabulary as f64).ln() - 1.5);
}

#[test]
fn accumulation_gives_the_steps_of_one_large_batch() {
    let config = |micro_batch| PretrainConfig { micro_batch, dropout: 0.0, ..pretraining() };
    for (whole, summed) in curve(&config(4), 3).into_iter().zip(curve(&config(1), 3)) {
        assert!((whole - summed).abs() < 1e-4, "{whole} and {summed}");
    }
}

#[test]
fn the_real_batch_is_what_is_trained_and_recorded() {
    let config = PretrainConfig { batch: 5, micro_batch: 3, window: Some(10), ..pretraining() };
    let summary = Run::new().pretrain(&config, Some(1)).unwrap().summary;
    assert_eq!((summary.batch, summary.tokens), (6, 60));
}

#[test]
fn gradient_checkpointing_changes_no_result_even_when_switched_on_midway() {
    let config = PretrainConfig { steps: Some(3), micro_batch: 4, ..pretraining() };
    let (plain, switched) = (Run::new(), Run::new());
    plain.pretrain(&config, None).unwrap();
    switched.pretrain(&config, Some(1)).unwrap();
    switched.pretrain(&PretrainConfig { gradient_checkpointing: true, ..config }, None).unwrap();
    assert_eq!(switched.weights(), plain.weights());
}

#[test]
fn only_matrices_decay_and_no_gradient_reaches_the_padding_row() {
    let config = PretrainConfig { weight_decay: 1.0, rate: 0.1, warmup: 0.0, ..pretraining() };
    let [before, after] = [0, 1].map(|steps| {
        let run = Run::new();
        let bytes = fs::read(run.pretrain(&config, Some(steps)).unwrap().weights()).unwrap();
        Weights::parse(&bytes, &CPU).unwrap().masked_lm(SHAPE).unwrap()
    });
    let [row, decayed] =
        [&before, &after].map(|model| model.encoder.tok.weight.val().narrow(0, 0, 1));
    assert!((row * 0.9 - decayed).abs().max().into_scalar::<f32>() < 1e-7);
    // AdamW's first step moves each value by the rate, to which decay would add as much again.
    let moved = (after.ln.weight.val() - before.ln.weight.val()).abs();
    assert!((moved - 0.1).abs().max().into_scalar::<f32>() < 0.01);
}

#[test]
fn the_stream_holds_what_the_config_selects_and_a_corrupt_cache_is_rebuilt() {
    let (run, documents) = (Run::new(), FIXTURE.corpus.pretraining().unwrap().rows().len());
    let train = FIXTURE.corpus.train().unwrap();
    let real = train.rows().iter().filter(|row| !row.synthetic).count();
    for (train_text, synthetic, more) in
        [(false, false, 0), (true, false, real), (true, true, real + 12)]
    {
        let config =
            PretrainConfig { train_text, synthetic, tokens_per_document: Some(4), ..pretraining() };
        run.pretrain(&config, Some(0)).unwrap();
        let ids = stream(&run);
        assert_eq!(ids.len(), 5 * (documents + more));
        assert!(ids.chunks(5).all(|document| document[4] == SEP));

        fs::write(run.directory().join("stream.bin"), [0; 40]).unwrap();
        run.pretrain(&config, Some(0)).unwrap();
        assert_eq!(stream(&run), ids);
    }
}

#[test]
fn a_value_out_of_range_or_misspelt_is_named() {
    let run = Run::new();
    for (config, words) in [
        (PretrainConfig { micro_batch: 0, ..pretraining() }, "micro_batch must be at least 1"),
        (PretrainConfig { rate: f64::NAN, ..pretraining() }, "rate must be a number above 0"),
        (PretrainConfig { window: Some(17), ..pretraining() }, "window must be from 3 to"),
    ] {
        assert_fails(run.pretrain(&config, None), 1, words);
    }
    let misspelt = serde_json::from_str::<PretrainConfig>(r#"{"epocs": 3}"#);
    assert!(misspelt.unwrap_err().to_string().contains("epocs"));
}

#[test]
fn the_smoke_test_tells_a_learning_network_from_a_stuck_one() {
    let config = SmokeConfig { steps: 8, latency_runs: 1, ..Default::default() };
    let with_rate = |rate| PretrainConfig { rate, batch: 3, mask_rate: 0.5, ..pretraining() };
    let report = smoke(&SHAPE, &with_rate(0.05), &config, &CPU).unwrap();
    assert_eq!((report.micro_batch, report.in_band, report.converged), (3, false, true));
    assert!(report.to_string().contains("fused kernel") && report.latency_tokens == 16);
    assert!(!smoke(&SHAPE, &with_rate(1e-9), &config, &CPU).unwrap().converged);

    let low_memory = SmokeConfig { memory_band_gib: [0.0, 0.001], ..config };
    assert_fails(smoke(&SHAPE, &with_rate(0.05), &low_memory, &CPU), 3, "does not fit in memory");
}

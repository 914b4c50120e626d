//! A resumed run is the unbroken run, and each fault that the study met stays away.

use std::{fs, io::Write};

use phishcheck_encoder_burn::{ComputeDtype, EncoderConfig, Pooling};
use phishcheck_store::Digest;
use phishcheck_trainer::{
    Augmentation, Crops, Extras, FinetuneConfig, Inputs, OptimiserKind, PretrainConfig, RateChange,
    Start, Status, pretrain,
};

use crate::fixture::{FIXTURE, Run, SHAPE, TrainingFixture, assert_fails, finetuning, pretraining};

/// Also the study's fault of a data loader that shifted the dropout stream on resume.
#[test]
fn pretraining_stopped_at_every_step_ends_on_the_same_weights() {
    // Four steps an epoch, so that the run crosses into a new order.
    let config = PretrainConfig { tokens_per_document: Some(3), ..pretraining() };
    let (unbroken, broken) = (Run::new(), Run::new());
    unbroken.pretrain(&config, None).unwrap();
    for step in 1..=6 {
        assert_eq!(broken.pretrain(&config, Some(1)).unwrap().summary.step, step);
    }
    assert_eq!((broken.weights(), broken.log()), (unbroken.weights(), unbroken.log()));

    let undropped = Run::new();
    undropped.pretrain(&PretrainConfig { dropout: 0.0, ..config }, Some(1)).unwrap();
    assert_ne!(undropped.curve()[0], unbroken.curve()[0], "dropout was not at work");
}

#[test]
fn fine_tuning_with_every_random_hyperparameter_resumes_exactly() {
    let config = FinetuneConfig {
        optimiser: OptimiserKind::Muon,
        arithmetic: ComputeDtype::Bf16,
        crops: Some(Crops { min_tokens: 3, max_tokens: 10, start_fraction: 0.5, max_end: 20 }),
        augmentation: Some(Augmentation { splice_fraction: 0.5, candidates: 2 }),
        mask_rate: 0.2,
        pooling: Pooling::Mean,
        average_last: 4,
        frozen_layers: 1,
        trial_rows: Some(30),
        log_every: 3,
        ..finetuning()
    };
    let (unbroken, broken) = (Run::new(), Run::new());
    let expected = unbroken.finetune(&config, None).unwrap();
    let actual = [1, 3, 1, 9].map(|steps| broken.finetune(&config, Some(steps)).unwrap());
    assert_eq!((broken.weights(), broken.log()), (unbroken.weights(), unbroken.log()));
    assert_eq!(actual[3].summary.best, expected.summary.best);
    let best = [&actual[3], &expected].map(|outcome| Digest::of_file(outcome.weights()).unwrap());
    assert_eq!(best[0], best[1]);
}

/// Also the study's fault of metric rows that outlived a crash.
#[test]
fn what_a_kill_leaves_behind_changes_nothing() {
    let run = Run::new();
    run.pretrain(&pretraining(), None).unwrap();
    let expected = (run.weights(), run.log(), run.checkpoints());

    // Killed while saving step 4: its directory has no name yet, and the log is ahead and torn.
    fs::remove_dir_all(run.checkpoint(6)).unwrap();
    let half = run.directory().join("checkpoints/.partial-a1b2c3");
    fs::rename(run.checkpoint(4), &half).unwrap();
    fs::write(half.join("optimiser.bpk"), "BU").unwrap();
    fs::write(run.directory().join(".partial-d4e5f6"), "half a stream").unwrap();
    let log = fs::File::options().append(true).open(run.directory().join("metrics.jsonl"));
    log.unwrap().write_all(br#"{"kind":"train","st"#).unwrap();
    assert_eq!(run.log(), expected.1);

    run.pretrain(&pretraining(), Some(0)).unwrap();
    assert_eq!(run.log(), expected.1[..3]);
    run.pretrain(&pretraining(), None).unwrap();
    assert_eq!((run.weights(), run.log(), run.checkpoints()), expected);
    assert!(!run.directory().join(".partial-d4e5f6").exists());
}

#[test]
fn a_new_rate_on_resume_is_applied_as_well_as_logged() {
    let config = PretrainConfig { steps: Some(3), ..pretraining() };
    let (kept, changed) = (Run::new(), Run::new());
    kept.pretrain(&config, None).unwrap();
    changed.pretrain(&config, Some(1)).unwrap();
    let outcome = changed.pretrain(&PretrainConfig { rate: 0.02, ..config }, None).unwrap();
    assert_eq!(outcome.summary.rate_changes, [RateChange { step: 1, from: 0.01, to: 0.02 }]);
    let (kept, changed) = (kept.curve(), changed.curve());
    assert_eq!(changed[1], (kept[1].0, 2.0 * kept[1].1));
    assert_ne!(changed[2].0, kept[2].0);
}

#[test]
fn a_finished_run_trains_no_further_and_reads_no_data() {
    let (run, config) = (Run::new(), PretrainConfig { steps: Some(1), ..pretraining() });
    let finished = run.pretrain(&config, None).unwrap();
    let before = (run.weights(), run.log());
    fs::remove_file(run.directory().join("stream.bin")).unwrap();
    assert_eq!(run.pretrain(&config, None).unwrap(), finished);
    assert_eq!((run.weights(), run.log()), before);
    assert!(!run.directory().join("stream.bin").exists());
    let faster = PretrainConfig { rate: 0.02, ..config };
    assert_fails(run.pretrain(&faster, None), 2, "rate was 0.01, now 0.02");
}

#[test]
fn other_frozen_layers_are_rejected_not_crashed_on() {
    let run = Run::new();
    run.finetune(&finetuning(), Some(1)).unwrap();
    let frozen = FinetuneConfig { frozen_layers: 1, ..finetuning() };
    assert_fails(run.finetune(&frozen, None), 2, "frozen_layers was 0, now 1");
}

#[test]
fn the_start_is_the_named_file_and_never_the_newest_run() {
    let config = FinetuneConfig { start: Start::Pretrained, steps: Some(1), ..finetuning() };
    let pretrained = Run::new();
    let weights = [1, 1].map(|steps| pretrained.pretrain(&pretraining(), Some(steps)).unwrap());
    let [older, newer] = weights
        .each_ref()
        .map(|run| Extras { pretrained: Some(run.weights()), ..Default::default() });
    let run = Run::new();
    assert_fails(run.finetune(&config, None), 1, "no pretrained weights were named");
    run.finetune_with(&config, older).unwrap();
    assert_fails(run.finetune_with(&config, newer), 2, "pretrained weights changed");
}

#[test]
fn a_resume_with_other_settings_or_data_names_what_differs_and_keeps_the_run() {
    let run = Run::new();
    run.pretrain(&pretraining(), Some(1)).unwrap();
    let before = (run.weights(), run.log());
    for (config, words) in [
        (PretrainConfig { seed: 7, ..pretraining() }, "seed was 42, now 7"),
        (PretrainConfig { steps: None, ..pretraining() }, "steps was 6, now unset"),
        (PretrainConfig { warmup: 0.1, ..pretraining() }, "warmup was 0.06, now 0.1"),
        (PretrainConfig { micro_batch: 3, ..pretraining() }, "batch was 4, now 6"),
        (PretrainConfig { dropout: 0.2, ..pretraining() }, "dropout was 0.1, now 0.2"),
    ] {
        assert_fails(run.pretrain(&config, None), 2, words);
    }
    let other = TrainingFixture::new(2);
    for (inputs, words) in [
        (
            Inputs { shape: &EncoderConfig { heads: 4, ..SHAPE }, ..FIXTURE.inputs() },
            "shape.heads was 2, now 4",
        ),
        (Inputs { corpus: &other.corpus, ..FIXTURE.inputs() }, "data.pretraining changed"),
        (Inputs { tokenizer: &other.tokenizer, ..FIXTURE.inputs() }, "tokenizer changed"),
    ] {
        assert_fails(pretrain(&inputs, &pretraining(), &run.session(None)), 2, words);
    }
    assert_eq!((run.weights(), run.log()), before);
}

#[test]
fn a_run_that_took_no_step_accepts_other_settings() {
    let run = Run::new();
    let capped = PretrainConfig { memory_cap_gib: 0.001, batch: 64, ..pretraining() };
    assert_eq!(run.pretrain(&capped, None).unwrap().summary.status, Status::OutOfMemory);
    assert_eq!(run.pretrain(&pretraining(), Some(1)).unwrap().summary.batch, 4);
    assert_eq!(run.checkpoints(), ["step-00000001"]);
}

//! Failed allocations in the update and in validation, injected as the panic of a GPU runtime.

use std::{cell::Cell, path::Path, sync::atomic::AtomicBool};

use burn::tensor::Device;
use phishcheck_encoder_burn::EncoderConfig;
use phishcheck_labels::Label;
use phishcheck_store::Digest;

use super::{Job, create_settings, run};
use crate::{
    FinetuneConfig, LogRow, Outcome, Session, Status, TrainError,
    finetune::{self, PartialLabels, Tokenized},
    read_log,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Update,
    Validation,
}

thread_local! {
    /// The phase that fails, and how often it succeeds first.
    static FAILURE: Cell<Option<(Phase, u32)>> = const { Cell::new(None) };
}

pub(super) fn fail_if_requested(phase: Phase) {
    if let Some((_, successes)) = FAILURE.get().filter(|(failing, _)| *failing == phase) {
        FAILURE.set(successes.checked_sub(1).map(|remaining| (phase, remaining)));
        let size = std::hint::black_box(4096);
        assert!(successes > 0, "can't allocate buffer of size: {size}");
    }
}

/// Fine-tunes for 4 steps with a validation after every second one.
fn train(directory: &Path, failure: Option<(Phase, u32)>) -> Result<Outcome, TrainError> {
    FAILURE.set(failure);
    let shape = EncoderConfig {
        layers: 1,
        hidden_size: 8,
        heads: 2,
        ffn: 8,
        vocabulary: 16,
        max_sequence_length: 8,
    };
    let config = FinetuneConfig {
        steps: Some(4),
        batch: 2,
        micro_batch: 2,
        rate: 0.01,
        validate_every: 2,
        log_every: 1,
        ..FinetuneConfig::default()
    };
    let create_rows = || {
        let labels = [Label::Legitimate, Label::Spam].repeat(8).into_iter();
        labels.map(|label| Tokenized::new(vec![7 + label as u32; 3], label)).collect()
    };
    let hyperparameters = config.hyperparameters();
    let settings = create_settings(&config, &hyperparameters);
    let job = Job { name: "test", hyperparameters, settings, patience: 0 };
    run(job, &Session::new(directory, &Device::flex(), &AtomicBool::new(false)), |device| {
        let objective = PartialLabels::new(create_rows(), create_rows(), &config, None, 8);
        Ok((objective, finetune::classifier(&config, &shape, None, device)?))
    })
}

/// The digests of the last and best weights, and the log without its times.
fn describe_run(directory: &Path, outcome: &Outcome) -> ([Digest; 2], Vec<LogRow>) {
    let mut rows = read_log(directory).unwrap();
    for row in &mut rows {
        if let LogRow::Train(row) = row {
            row.seconds = 0.0;
        }
    }
    let paths = [&outcome.last_weights, outcome.weights()];
    (paths.map(|path| Digest::of_file(path).unwrap()), rows)
}

#[test]
fn a_run_that_is_out_of_memory_exits_with_3_and_resumes_to_the_same_weights() {
    let uninterrupted = tempfile::tempdir().unwrap();
    let expected = describe_run(uninterrupted.path(), &train(uninterrupted.path(), None).unwrap());
    for (failure, saved_step) in
        [((Phase::Validation, 0), 2), ((Phase::Validation, 1), 4), ((Phase::Update, 3), 2)]
    {
        let directory = tempfile::tempdir().unwrap();
        let outcome = train(directory.path(), Some(failure)).unwrap();
        let summary = &outcome.summary;
        assert_eq!((summary.status, summary.step), (Status::OutOfMemory, saved_step));
        assert_eq!(summary.status.exit_status(), 3);
        assert_eq!(Outcome::read(directory.path()).unwrap().unwrap(), outcome);

        let resumed = train(directory.path(), None).unwrap();
        assert_eq!(resumed.summary.status, Status::Finished);
        assert_eq!(describe_run(directory.path(), &resumed), expected);
    }
}

#[test]
fn a_failed_update_before_the_first_checkpoint_saves_no_partial_state() {
    let directory = tempfile::tempdir().unwrap();
    let error = train(directory.path(), Some((Phase::Update, 0))).unwrap_err();
    assert_eq!(error.exit_status(), 3);
    assert_eq!(Outcome::read(directory.path()).unwrap(), None);
}

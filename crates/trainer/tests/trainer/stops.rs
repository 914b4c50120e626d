//! Each stop rule, and its exit status.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::Duration,
};

use phishcheck_labels::Probabilities;
use phishcheck_store::Digest;
use phishcheck_trainer::{
    Extras, FinetuneConfig, LogRow, Outcome, PretrainConfig, Session, Status, Teacher, finetune,
    pretrain,
};

use crate::fixture::{FIXTURE, Run, finetuning, pretraining};

fn end(outcome: &Outcome) -> (Status, u64, u8) {
    (outcome.summary.status, outcome.summary.step, outcome.summary.status.exit_status())
}

/// Fine-tunes with a teacher that is told the step it is asked in, counting from 1.
fn with_hook(
    config: &FinetuneConfig,
    session: &Session,
    hook: impl Fn(usize) -> f64 + Sync,
) -> Outcome {
    let asked = AtomicUsize::new(0);
    let step = || asked.fetch_add(1, Ordering::Relaxed) / config.batch + 1;
    let predict = |_: &[u32]| Probabilities::new([hook(step()), 1.0, 1.0]);
    let teacher = Some(Teacher { predict: &predict, weight: 0.5, digest: Digest::of(b"hook") });
    finetune(&FIXTURE.inputs(), config, &Extras { teacher, ..Default::default() }, session).unwrap()
}

#[test]
fn the_stop_flag_lets_the_step_finish_and_saves() {
    let (run, stop) = (Run::new(), AtomicBool::new(false));
    let outcome = with_hook(&finetuning(), &Session { stop: &stop, ..run.session(None) }, |step| {
        stop.store(step == 2, Ordering::Relaxed);
        1.0
    });
    assert_eq!(end(&outcome), (Status::Stopped, 2, 0));
    assert_eq!(Outcome::read(run.directory()).unwrap(), Some(outcome));
}

#[test]
fn budgets_pause_a_run_and_the_schedule_ends_it() {
    let (run, config) = (Run::new(), PretrainConfig { steps: Some(3), ..pretraining() });
    assert_eq!(end(&run.pretrain(&config, Some(1)).unwrap()), (Status::Stopped, 1, 0));
    let zero_budget = Session { time_budget: Some(Duration::ZERO), ..run.session(None) };
    assert_eq!(
        end(&pretrain(&FIXTURE.inputs(), &config, &zero_budget).unwrap()),
        (Status::Stopped, 1, 0)
    );
    assert_eq!(end(&run.pretrain(&config, Some(2)).unwrap()), (Status::Finished, 3, 0));
}

#[test]
fn over_the_memory_cap_the_partial_step_leaves_no_trace() {
    let config = PretrainConfig { steps: Some(3), ..pretraining() };
    let (unbroken, run) = (Run::new(), Run::new());
    unbroken.pretrain(&config, None).unwrap();
    run.pretrain(&config, Some(1)).unwrap();
    let capped = PretrainConfig { memory_cap_gib: 0.001, ..config.clone() };
    assert_eq!(end(&run.pretrain(&capped, None).unwrap()), (Status::OutOfMemory, 1, 3));
    run.pretrain(&config, None).unwrap();
    assert_eq!((run.weights(), run.log()), (unbroken.weights(), unbroken.log()));
}

#[test]
fn five_losses_in_a_row_that_are_not_finite_end_the_run_and_four_do_not() {
    let config = FinetuneConfig { steps: Some(20), trial_rows: Some(64), ..finetuning() };
    let hook = |step| if step == 1 || step == 6 { 1.0 } else { f64::NAN };
    let (diverged, healthy) = (Run::new(), Run::new());
    let outcome = with_hook(&config, &diverged.session(None), hook);
    assert_eq!((end(&outcome), outcome.summary.skipped_steps), ((Status::Diverged, 11, 4), 9));
    with_hook(&config, &healthy.session(Some(6)), hook);
    assert_eq!(diverged.weights(), healthy.weights());
    assert_eq!(
        end(&with_hook(&config, &diverged.session(Some(1)), hook)),
        (Status::Stopped, 12, 0)
    );
}

#[test]
fn a_run_that_ends_on_non_finite_weights_is_diverged_not_finished() {
    let (run, config) =
        (Run::new(), PretrainConfig { steps: Some(2), rate: 1e30, ..pretraining() });
    for _ in 0..2 {
        assert_eq!(end(&run.pretrain(&config, None).unwrap()), (Status::Diverged, 2, 4));
    }
}

#[test]
fn two_validations_without_a_better_f1_stop_early_and_a_tie_goes_to_the_lower_loss() {
    let slow = FinetuneConfig { rate: 1e-5, validate_every: 1, patience: 2, ..finetuning() };
    let run = Run::new();
    let outcome = run.finetune(&slow, None).unwrap();
    assert_eq!(end(&outcome), (Status::StoppedEarly, 3, 0));
    assert_eq!(run.finetune(&slow, None).unwrap(), outcome);

    let validation = |row| if let LogRow::Validation(row) = row { Some(row) } else { None };
    let rows: Vec<_> = run.log().into_iter().filter_map(validation).collect();
    assert!(rows.iter().all(|row| row.f1 == rows[0].f1));
    assert_eq!(outcome.summary.best, rows.into_iter().min_by(|a, b| a.loss.total_cmp(&b.loss)));
}

#[test]
fn the_best_weights_outlive_their_checkpoint() {
    // The teacher pulls towards spam, and then hard towards legitimate, which ruins F1.
    let config = FinetuneConfig { rate: 0.1, validate_every: 1, steps: Some(8), ..finetuning() };
    let hook = |step| if step <= 2 { 0.0 } else { 1e6 };
    let (run, shorter) = (Run::new(), Run::new());
    let outcome = with_hook(&config, &run.session(None), hook);
    let best = outcome.summary.best.as_ref().unwrap().step;
    assert_eq!(run.checkpoints(), ["step-00000008"]);

    with_hook(&config, &shorter.session(Some(best)), hook);
    assert_eq!(Digest::of_file(outcome.weights()).unwrap(), shorter.weights());
    assert_ne!(run.weights(), shorter.weights());
}

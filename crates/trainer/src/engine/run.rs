//! Starts or resumes a run, and steps it until a stop rule holds.

use std::{sync::atomic::Ordering, time::Instant};

use burn::tensor::Device;
use phishcheck_store::{DirectoryLock, Settings};

use super::{
    Batches, Objective, OutOfMemory, Step, StepReport, TrainState,
    checkpoint::{self, Checkpoint, RunCounters, State, Unlogged},
    progress::Progress,
    schedule::Schedule,
    settings::LEARNING_RATE_KEY,
    train_state::catch_out_of_memory,
};
use crate::{
    LogRow, Outcome, RateChange, Session, Status, Summary, TrainError, TrainRow, ValidationRow,
    config::Hyperparameters, log::Log,
};

const DIVERGED_AFTER: u32 = 5;

/// A run, as far as it can be told without reading any data.
pub(crate) struct Job {
    pub name: &'static str,
    pub hyperparameters: Hyperparameters,
    pub settings: Settings,
    /// Validations without a better F1 that end the run; 0 for no limit.
    pub patience: u32,
}

/// `prepare` gets the device with autodiff, and is not called for a run that is complete.
pub(crate) fn run<O: Objective>(
    job: Job,
    session: &Session,
    prepare: impl FnOnce(&Device) -> Result<(O, O::Network), TrainError>,
) -> Result<Outcome, TrainError> {
    let _lock = DirectoryLock::acquire(session.directory)?;
    checkpoint::remove_partial_files(session.directory)?;
    let saved = match find_resumable_checkpoint(&job, session)? {
        Some(saved) if saved.state.summary.status.is_complete() => return Ok(saved.into_outcome()),
        saved => saved,
    };

    let (objective, network) = prepare(&session.device.clone().autodiff())?;
    let mut train_state = TrainState::new(network, &job.hyperparameters, session.device);
    let schedule = Schedule::new(&job.hyperparameters, objective.steps_per_epoch());
    let state = match &saved {
        Some(saved) => {
            saved.restore(&mut train_state)?;
            resume_state(saved.state.clone(), &job)
        }
        None => {
            // At most the checkpoint of a run that took no step.
            checkpoint::prune(session.directory, 0)?;
            create_state(&job, schedule.total_steps)
        }
    };
    let log = Log::resume(session.directory, state.counters.log_length)?;
    let Summary { step, total_steps, batch, seconds: earlier_seconds, .. } = state.summary;
    let progress = Progress::new(session.progress, job.name, step, total_steps);
    let rate = job.hyperparameters.rate;
    progress.log(format!("from step {step} of {total_steps}, batch {batch}, peak rate {rate:e}"));
    let start_time = Instant::now();
    let batches = Batches::new(objective);
    Run { job, session, batches, train_state, schedule, state, saved, log, progress, start_time }
        .train(earlier_seconds)
}

/// The checkpoint to resume from. One that has taken no step holds nothing worth keeping.
fn find_resumable_checkpoint(
    job: &Job,
    session: &Session,
) -> Result<Option<Checkpoint>, TrainError> {
    let newest = Checkpoint::newest(session.directory)?;
    let Some(saved) = newest.filter(|saved| saved.state.summary.step > 0) else { return Ok(None) };
    let Summary { status, step, total_steps, .. } = saved.state.summary;
    let steps_remain = step < total_steps && !status.is_complete();
    let differences = if steps_remain {
        job.settings
            .clone()
            .without(&[LEARNING_RATE_KEY])
            .differences(&saved.state.settings.clone().without(&[LEARNING_RATE_KEY]))
    } else {
        job.settings.differences(&saved.state.settings)
    };
    if !differences.is_empty() {
        return Err(TrainError::OtherSettings {
            directory: session.directory.to_owned(),
            differences,
        });
    }
    saved.verify()?;
    Ok(Some(saved))
}

fn create_state(job: &Job, total_steps: u64) -> State {
    let summary = Summary {
        status: Status::Running,
        step: 0,
        total_steps,
        batch: job.hyperparameters.effective_batch_size(),
        skipped_steps: 0,
        tokens: 0,
        seconds: 0.0,
        peak_memory: 0,
        rate_changes: Vec::new(),
        last: None,
        best: None,
    };
    State { summary, settings: job.settings.clone(), counters: RunCounters::default() }
}

fn resume_state(mut state: State, job: &Job) -> State {
    let Summary { status, step, total_steps, .. } = state.summary;
    if let Some(from) = state
        .settings
        .get(LEARNING_RATE_KEY)
        .and_then(serde_json::Value::as_f64)
        .filter(|&rate| rate != job.hyperparameters.rate)
    {
        state.summary.rate_changes.push(RateChange { step, from, to: job.hyperparameters.rate });
    }
    if status == Status::Diverged {
        state.counters.consecutive_skips = 0;
    }
    if step < total_steps || state.counters.is_validation_pending {
        state.summary.status = Status::Running;
    }
    State { settings: job.settings.clone(), ..state }
}

struct Run<'a, O: Objective> {
    job: Job,
    session: &'a Session<'a>,
    batches: Batches<O>,
    train_state: TrainState<O::Network>,
    schedule: Schedule,
    state: State,
    saved: Option<Checkpoint>,
    log: Log,
    progress: Progress,
    start_time: Instant,
}

impl<O: Objective> Run<'_, O> {
    fn train(mut self, earlier_seconds: f64) -> Result<Outcome, TrainError> {
        let Summary { step: first_step, tokens: first_tokens, .. } = self.state.summary;
        if self.state.counters.is_validation_pending {
            self.finish_step()?;
        }
        while self.state.summary.status == Status::Running {
            let done = self.state.summary.step;
            if self.should_pause(done - first_step) {
                self.state.summary.status = Status::Stopped;
                break;
            }
            let (rate, averages) = (self.schedule.rate(done), self.schedule.averages(done));
            let Ok(report) =
                self.train_state.step(&mut self.batches, Step { done, rate, averages })
            else {
                self.state.summary.status = Status::OutOfMemory;
                break;
            };
            let seconds = self.start_time.elapsed().as_secs_f64();
            self.state.summary.seconds = earlier_seconds + seconds;
            self.record_step(&report);
            let speed = (self.state.summary.tokens - first_tokens) as f64 / seconds;
            self.progress
                .advance(done + 1, format!("loss {:.4}, {speed:.0} tokens/s", report.loss));
            self.log_training_if_due(rate)?;
            self.finish_step()?;
        }
        self.save_final_checkpoint()
    }

    /// Saves the run's last state. If running out of memory destroyed it, or leaves no memory to
    /// save it, the newest checkpoint stays and takes the status.
    fn save_final_checkpoint(mut self) -> Result<Outcome, TrainError> {
        let Summary { status, step, .. } = self.state.summary;
        let result = match self.train_state.is_intact() {
            true => catch_out_of_memory(|| Ok(self.save(status != Status::Diverged))),
            false => Err(OutOfMemory),
        };
        let is_saved = result.ok().transpose()?.is_some();
        let mut checkpoint = self.saved.ok_or(OutOfMemory)?;
        if !is_saved {
            checkpoint.set_status(Status::OutOfMemory)?;
            let saved_step = checkpoint.state.summary.step;
            self.progress.log(format!(
                "out of memory after step {step}: a resume starts from step {saved_step}"
            ));
        }
        tracing::info!(stage = self.job.name, summary = %checkpoint.state.summary, "run ended");
        Ok(checkpoint.into_outcome())
    }

    fn should_pause(&self, steps_taken: u64) -> bool {
        self.session.stop.load(Ordering::Relaxed)
            || self.session.step_budget.is_some_and(|budget| steps_taken >= budget)
            || self.session.time_budget.is_some_and(|budget| self.start_time.elapsed() >= budget)
    }

    fn record_step(&mut self, report: &StepReport) {
        let State { summary, counters, .. } = &mut self.state;
        summary.step += 1;
        summary.tokens += report.tokens;
        summary.peak_memory = summary.peak_memory.max(report.memory);
        if report.skipped() {
            summary.skipped_steps += 1;
            counters.consecutive_skips += 1;
            self.progress
                .log(format!("step {} skipped: loss or gradient not finite", summary.step));
        } else {
            counters.consecutive_skips = 0;
            counters.unlogged.steps += 1;
            counters.unlogged.loss += f64::from(report.loss);
            counters.unlogged.gradient_norm += f64::from(report.gradient_norm);
        }
    }

    /// Validates and saves where due, and decides whether the run is complete. None of it may
    /// depend on where an invocation began, or a resumed run would differ from an unbroken one.
    fn finish_step(&mut self) -> Result<(), TrainError> {
        let Summary { step, total_steps, .. } = self.state.summary;
        let is_last = step == total_steps;
        let validates = is_last || step.is_multiple_of(self.job.hyperparameters.validate_every);
        let validation = validates.then(|| self.train_state.validate(&self.batches.objective));
        self.state.counters.is_validation_pending = matches!(validation, Some(Err(OutOfMemory)));
        let finite = match validation {
            None => true,
            Some(Ok(row)) => self.record_validation(row)?,
            Some(Err(OutOfMemory)) => {
                self.state.summary.status = Status::OutOfMemory;
                return Ok(());
            }
        };
        let RunCounters { consecutive_skips, validations_since_best, .. } = self.state.counters;
        let should_stop_early =
            self.job.patience > 0 && validations_since_best >= self.job.patience;
        if consecutive_skips >= DIVERGED_AFTER || (is_last && !finite) {
            self.state.summary.status = Status::Diverged;
        } else if is_last {
            self.state.summary.status = Status::Finished;
        } else if should_stop_early {
            self.state.summary.status = Status::StoppedEarly;
        } else if validates || step.is_multiple_of(self.batches.objective.steps_per_epoch()) {
            match catch_out_of_memory(|| Ok(self.save(finite && consecutive_skips == 0))) {
                Ok(result) => result?,
                Err(OutOfMemory) => self.state.summary.status = Status::OutOfMemory,
            }
        }
        Ok(())
    }

    fn log_training_if_due(&mut self, rate: f64) -> Result<(), TrainError> {
        let Summary { step, total_steps, tokens, seconds, .. } = self.state.summary;
        if step != total_steps && !step.is_multiple_of(self.job.hyperparameters.log_every) {
            return Ok(());
        }
        let Unlogged { steps, loss, gradient_norm } =
            std::mem::take(&mut self.state.counters.unlogged);
        if steps == 0 {
            return Ok(());
        }
        let epoch = step as f64 / self.batches.objective.steps_per_epoch() as f64;
        let (loss, gradient_norm) = (loss / steps as f64, gradient_norm / steps as f64);
        let row = TrainRow { step, epoch, loss, gradient_norm, rate, tokens, seconds };
        Ok(self.log.append(&LogRow::Train(row))?)
    }

    /// Returns whether the network's outputs are finite.
    fn record_validation(&mut self, row: Option<ValidationRow>) -> Result<bool, TrainError> {
        let Some(mut row) = row else {
            self.progress.log("validation gave outputs that are not finite");
            return Ok(false);
        };
        let State { summary, counters, .. } = &mut self.state;
        row.step = summary.step;
        let best = summary.best.as_ref();
        if row.f1 > best.and_then(|best| best.f1) {
            counters.validations_since_best = 0;
        } else if best.is_some() {
            counters.validations_since_best += 1;
        }
        if row.ranking_key() > best.and_then(ValidationRow::ranking_key) {
            summary.best = Some(row.clone());
        }
        self.progress.log(&row);
        summary.last = Some(row.clone());
        self.log.append(&LogRow::Validation(row))?;
        Ok(true)
    }

    /// Older checkpoints go only once the new one is complete, and only if it is `healthy`.
    fn save(&mut self, healthy: bool) -> Result<(), TrainError> {
        let directory = self.session.directory;
        self.state.counters.log_length = self.log.commit()?;
        let saved =
            Checkpoint::save(directory, &self.state, &self.train_state, self.saved.as_ref())?;
        self.saved = Some(saved);
        if healthy {
            checkpoint::prune(directory, self.job.hyperparameters.keep_checkpoints)?;
        }
        Ok(())
    }
}

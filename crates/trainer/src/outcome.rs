//! What a caller gives a run, and what it gets back.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
    time::Duration,
};

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use crate::{TrainError, ValidationRow, engine::checkpoint::Checkpoint};

/// One invocation of a run: its directory and when to pause. None of it changes the weights that
/// the run ends on.
#[derive(Clone, Copy, Debug)]
pub struct Session<'a> {
    /// The run's directory. A run that is already there is resumed or rejected, never replaced.
    pub directory: &'a Path,
    /// The device that runs the computation.
    pub device: &'a Device,
    /// Once set, the run saves and stops at the next step boundary.
    pub stop: &'a AtomicBool,
    /// Stops after this many steps of this invocation.
    pub step_budget: Option<u64>,
    /// Stops after this much time of this invocation.
    pub time_budget: Option<Duration>,
    /// Shows progress on standard error.
    pub progress: bool,
}

impl<'a> Session<'a> {
    /// A silent invocation without budgets.
    pub fn new(directory: &'a Path, device: &'a Device, stop: &'a AtomicBool) -> Self {
        Self { directory, device, stop, step_budget: None, time_budget: None, progress: false }
    }
}

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Still training, or killed since this checkpoint.
    Running,
    /// Paused by the stop flag or a budget.
    Stopped,
    /// At the end of its schedule.
    Finished,
    /// Ended because validation stopped improving.
    StoppedEarly,
    /// Out of memory or over the cap; the partial step was dropped.
    OutOfMemory,
    /// Five steps in a row had a loss or gradient that was not finite.
    Diverged,
}

impl Status {
    /// Whether the run is complete, so that resuming it trains nothing.
    pub fn is_complete(self) -> bool {
        matches!(self, Self::Finished | Self::StoppedEarly)
    }

    /// The process's exit status: 3 when out of memory, 4 when diverged, otherwise 0.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::OutOfMemory => 3,
            Self::Diverged => 4,
            _ => 0,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Finished => "finished",
            Self::StoppedEarly => "stopped early",
            Self::OutOfMemory => "out of memory",
            Self::Diverged => "diverged",
        })
    }
}

/// A learning rate that took over when a run was resumed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RateChange {
    /// The steps done before the change.
    pub step: u64,
    /// The peak rate until then.
    pub from: f64,
    /// The peak rate since.
    pub to: f64,
}

/// What a run has done so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Where it stands.
    pub status: Status,
    /// Steps done, skipped ones included.
    pub step: u64,
    /// The length of the schedule.
    pub total_steps: u64,
    /// The rows that a step really takes.
    pub batch: usize,
    /// Steps that changed nothing because their loss or gradient was not finite.
    pub skipped_steps: u64,
    /// Tokens read, without padding.
    pub tokens: u64,
    /// Time spent in all invocations.
    pub seconds: f64,
    /// The maximum memory seen in use, in bytes.
    pub peak_memory: u64,
    /// Every change of the rate.
    pub rate_changes: Vec<RateChange>,
    /// The latest validation.
    pub last: Option<ValidationRow>,
    /// The validation with the best binary F1, then the lowest loss; pretraining has none.
    pub best: Option<ValidationRow>,
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { status, step, total_steps, batch, tokens, seconds, .. } = self;
        write!(formatter, "{status} at step {step} of {total_steps}")?;
        write!(formatter, " (batch {batch}, {tokens} tokens, {seconds:.0} s)")?;
        match (&self.best, &self.last) {
            (Some(best), _) => write!(formatter, "; best {best}"),
            (None, Some(last)) => write!(formatter, "; {last}"),
            (None, None) => Ok(()),
        }
    }
}

/// A run as its newest checkpoint has it. The weight files are f32 safetensors.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// What the run has done.
    pub summary: Summary,
    /// The weights after the last step, or their average if the run keeps one.
    pub last_weights: PathBuf,
    /// The weights that [`Summary::best`] scored.
    pub best_weights: Option<PathBuf>,
}

impl Outcome {
    /// The run in `directory`, whether finished, stopped or killed; `None` if it has no checkpoint.
    ///
    /// # Errors
    ///
    /// Fails if the newest checkpoint's `state.json` is unreadable, malformed or of a newer format.
    pub fn read(directory: &Path) -> Result<Option<Self>, TrainError> {
        Ok(Checkpoint::newest(directory)?.map(Checkpoint::into_outcome))
    }

    /// The best weights, or the last where none were selected as best.
    pub fn weights(&self) -> &Path {
        self.best_weights.as_ref().unwrap_or(&self.last_weights)
    }
}

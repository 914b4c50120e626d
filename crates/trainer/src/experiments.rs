//! `experiments.jsonl`: every fine-tuning run's hyperparameters and results, and the choice among
//! them.

use std::{io::Write, path::Path};

use phishcheck_encoder_burn::EncoderConfig;
use phishcheck_store::{self as store, Digest, DirectoryLock};
use serde::{Deserialize, Serialize};

use crate::{
    FinetuneConfig, Inputs, Outcome, Summary, TrainError, ValidationRow, json_lines::read_lines,
};

const VERSION: u32 = 1;

/// One line of the log: a run as it stood when an invocation ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Experiment {
    version: u32,
    /// The name of the run's directory.
    pub name: String,
    /// Whether it trained on a subset, and so never counts as a result.
    pub trial: bool,
    /// The classifier's shape.
    pub shape: EncoderConfig,
    /// Its hyperparameters.
    pub dials: FinetuneConfig,
    /// Identifies the rows it was validated on. Only runs that share them are compared.
    pub validation: Digest,
    /// Its results.
    pub summary: Summary,
}

impl Experiment {
    pub(crate) fn of(
        inputs: &Inputs,
        config: &FinetuneConfig,
        directory: &Path,
        outcome: &Outcome,
    ) -> Self {
        Self {
            version: VERSION,
            name: directory
                .file_name()
                .unwrap_or(directory.as_os_str())
                .to_string_lossy()
                .into_owned(),
            trial: config.trial_rows.is_some(),
            shape: config.shape(inputs.shape),
            dials: config.clone(),
            validation: Digest::of_value(&(
                inputs.split_digest("validation"),
                config.validation_rows,
            )),
            summary: outcome.summary.clone(),
        }
    }

    /// Adds the line, unless the log already says the same of this run.
    pub(crate) fn append_to(&self, path: &Path) -> Result<(), TrainError> {
        // Runs in other list_checkpoints may finish at the same moment.
        let _lock = DirectoryLock::wait(&path.with_file_name(".experiments"))?;
        if Experiments::read(path)?.get(&self.name).is_some_and(|run| run.summary == self.summary) {
            return Ok(());
        }
        let earlier: Vec<Self> = read_lines(path)?;
        Ok(store::write_with(path, |file| {
            earlier.iter().chain([self]).try_for_each(|run| {
                serde_json::to_writer(&mut *file, run)?;
                writeln!(file)
            })
        })?)
    }

    /// The best validation of a run that is complete and no trial.
    pub fn result(&self) -> Option<&ValidationRow> {
        self.summary.best.as_ref().filter(|_| !self.trial && self.summary.status.is_complete())
    }
}

/// The latest line of each run, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Experiments(Vec<Experiment>);

impl Experiments {
    /// Reads a log; a missing one is empty.
    ///
    /// # Errors
    ///
    /// Fails if the log is unreadable, malformed or of a newer format.
    pub fn read(path: &Path) -> Result<Self, TrainError> {
        let mut runs: Vec<Experiment> = Vec::new();
        for line in read_lines(path)? {
            let run: Experiment = store::parse_versioned(line, path, VERSION)?;
            runs.retain(|earlier| earlier.name != run.name);
            runs.push(run);
        }
        Ok(Self(runs))
    }

    /// Every run, trials and unfinished ones included.
    pub fn rows(&self) -> &[Experiment] {
        &self.0
    }

    /// The run of that name.
    pub fn get(&self, name: &str) -> Option<&Experiment> {
        self.0.iter().find(|run| run.name == name)
    }

    /// Only the runs whose names pass `predicate`.
    pub fn among(mut self, predicate: impl Fn(&str) -> bool) -> Self {
        self.0.retain(|run| predicate(&run.name));
        self
    }

    /// The result with the best validation F1, then the lowest validation loss, among those that
    /// were validated on the same rows as the newest result.
    pub fn winner(&self) -> Option<&Experiment> {
        let rows = self.newest_validation()?;
        (self.0.iter().filter(|run| run.validation == rows))
            .filter_map(|run| Some((run, run.result()?.ranking_key()?)))
            .reduce(|best, next| if next.1 > best.1 { next } else { best })
            .map(|(run, _)| run)
    }

    fn newest_validation(&self) -> Option<Digest> {
        self.0.iter().rfind(|run| run.result().is_some()).map(|run| run.validation)
    }

    /// Whether a result was validated on other rows than the newest, and so cannot win.
    pub fn is_out_of_date(&self, run: &Experiment) -> bool {
        run.result().is_some() && self.newest_validation() != Some(run.validation)
    }
}

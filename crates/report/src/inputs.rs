//! The training records that the report shows.

use std::collections::BTreeMap;

use phishcheck_trainer::{Experiments, LogRow};

use crate::{Evaluation, table::Table, tables};

/// One pretraining or fine-tuning run.
#[derive(Clone, Debug, Default)]
pub struct TrainingRun {
    /// The run's name.
    pub name: String,
    /// Its `metrics.jsonl`.
    pub log: Vec<LogRow>,
}

/// The experiment log, with the holdout metrics of the runs that have them.
#[derive(Clone, Debug, Default)]
pub struct ExperimentResults {
    /// The runs.
    pub log: Experiments,
    /// By the run's name.
    pub evaluations: BTreeMap<String, Evaluation>,
}

impl ExperimentResults {
    /// A row of validation metrics for each run, and below it a row for each scored holdout.
    pub fn to_table(&self) -> Table {
        tables::experiments(self)
    }
}

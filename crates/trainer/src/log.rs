//! `metrics.jsonl`: a run's training curve and validations.

use std::{
    fmt,
    fs::File,
    io::{Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use phishcheck_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::{TrainError, json_lines::read_lines};

const FILE: &str = "metrics.jsonl";

/// One line of the log; its `kind` is `train` or `validation`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum LogRow {
    /// Training since the row before.
    Train(TrainRow),
    /// A validation.
    Validation(ValidationRow),
}

/// Training since the row before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrainRow {
    /// Steps done.
    pub step: u64,
    /// Passes over the data done.
    pub epoch: f64,
    /// The mean loss of the steps that were not skipped.
    pub loss: f64,
    /// Their mean gradient norm, before clipping.
    pub gradient_norm: f64,
    /// The learning rate of the last step.
    pub rate: f64,
    /// Tokens read since the run began.
    pub tokens: u64,
    /// Time spent since the run began.
    pub seconds: f64,
}

/// The metrics of one validation. The binary metrics belong to fine-tuning only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValidationRow {
    /// Steps done.
    pub step: u64,
    /// The mean plain loss: a masked token in pretraining, a mail in fine-tuning.
    pub loss: f64,
    /// The fraction of masked tokens, or of messages, that got a correct prediction.
    pub accuracy: f64,
    /// The binary F1 at the default threshold.
    pub f1: Option<f64>,
    /// The binary recall at the default threshold.
    pub recall: Option<f64>,
    /// The binary precision at the default threshold.
    pub precision: Option<f64>,
    /// The binary ROC-AUC.
    pub roc_auc: Option<f64>,
}

impl ValidationRow {
    /// Orders checkpoints and runs: by F1, and then by the lower loss.
    pub(crate) fn ranking_key(&self) -> Option<(f64, f64)> {
        Some((self.f1?, -self.loss))
    }
}

impl fmt::Display for ValidationRow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, loss, accuracy, .. } = self;
        write!(formatter, "validation at step {step}: loss {loss:.4}, accuracy {accuracy:.4}")?;
        for (name, metric) in [("F1", self.f1), ("ROC-AUC", self.roc_auc)] {
            metric.map_or(Ok(()), |metric| write!(formatter, ", {name} {metric:.4}"))?;
        }
        Ok(())
    }
}

/// The log of the run in `directory`, in order; empty if there is none.
///
/// # Errors
///
/// Fails if the log is unreadable or has a malformed row before its last.
pub fn read_log(directory: &Path) -> Result<Vec<LogRow>, TrainError> {
    read_lines(&directory.join(FILE))
}

/// Appends to a run's log.
pub(crate) struct Log {
    file: File,
    path: PathBuf,
}

impl Log {
    /// Opens the log and drops what follows its first `length` bytes: rows of steps that no
    /// checkpoint holds.
    pub fn resume(directory: &Path, length: u64) -> Result<Self, StoreError> {
        let path = directory.join(FILE);
        let open = || {
            let mut file = File::options().create(true).write(true).truncate(false).open(&path)?;
            file.set_len(length.min(file.metadata()?.len()))?;
            file.seek(SeekFrom::End(0)).map(|_| file)
        };
        Ok(Self { file: open().map_err(StoreError::writing(&path))?, path })
    }

    pub fn append(&mut self, row: &LogRow) -> Result<(), StoreError> {
        let line = serde_json::to_string(row).expect("a row has a JSON form") + "\n";
        self.file.write_all(line.as_bytes()).map_err(StoreError::writing(&self.path))
    }

    /// Makes the rows so far durable, and gives their length in bytes.
    pub fn commit(&mut self) -> Result<u64, StoreError> {
        let length = self.file.sync_data().and_then(|()| self.file.stream_position());
        length.map_err(StoreError::writing(&self.path))
    }
}

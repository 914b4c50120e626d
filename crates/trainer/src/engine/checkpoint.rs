//! Checkpoints: `checkpoints/step-N/`, each complete in itself and made visible by one rename.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use burn::module::Module;
use phishcheck_encoder_burn::{Precision, to_safetensors};
use phishcheck_store::{self as store, Digest, Settings, StoreError};
use serde::{Deserialize, Serialize};

use super::{TrainState, train_state::Counts};
use crate::{Outcome, Status, Summary, TrainError};

const VERSION: u32 = 1;
const DIRECTORY: &str = "checkpoints";
const PREFIX: &str = "step-";
/// The start of every name that is still being written, or is being deleted.
const PARTIAL_PREFIX: &str = ".partial-";

const STATE: &str = "state.json";
const WEIGHTS: &str = "weights.bpk";
const OPTIMISER: &str = "optimiser.bpk";
const LAST: &str = "last.safetensors";
const BEST: &str = "best.safetensors";

/// The state of the training loop, apart from tensors. The step is the position in the data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub summary: Summary,
    pub settings: Settings,
    #[serde(rename = "tally")]
    pub counters: RunCounters,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunCounters {
    #[serde(rename = "skipped_in_a_row")]
    pub consecutive_skips: u32,
    pub validations_since_best: u32,
    /// The validation of the last step ran out of memory, and a resume starts with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_validation_pending: bool,
    pub log_length: u64,
    pub unlogged: Unlogged,
}

/// Sums over the steps since the log's last training row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unlogged {
    pub steps: u64,
    pub loss: f64,
    pub gradient_norm: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    #[serde(skip)]
    directory: PathBuf,
    version: u32,
    pub state: State,
    counts: Counts,
    files: BTreeMap<String, Digest>,
}

impl Checkpoint {
    pub fn newest(run: &Path) -> Result<Option<Self>, TrainError> {
        let Some(directory) = list_checkpoints(run)?.pop() else { return Ok(None) };
        let checkpoint = store::read_versioned(&directory.join(STATE), VERSION)?;
        Ok(Some(Self { directory, ..checkpoint }))
    }

    /// Rewrites the status and nothing else.
    pub fn set_status(&mut self, status: Status) -> Result<(), StoreError> {
        self.state.summary.status = status;
        store::write_json(&self.directory.join(STATE), self)
    }

    pub fn into_outcome(self) -> Outcome {
        Outcome {
            last_weights: self.directory.join(LAST),
            best_weights: self.state.summary.best.as_ref().map(|_| self.directory.join(BEST)),
            summary: self.state.summary,
        }
    }

    /// Fails if a file is not as it was written. A complete run needs only its weight files.
    pub fn verify(&self) -> Result<(), TrainError> {
        let complete = self.state.summary.status.is_complete();
        for (name, digest) in &self.files {
            let path = self.directory.join(name);
            if complete && name != LAST && name != BEST {
                continue;
            }
            let actual = Digest::of_file(&path)?;
            if actual != *digest {
                return Err(TrainError::CorruptCheckpoint { path, expected: *digest, actual });
            }
        }
        Ok(())
    }

    pub fn restore<N: Module>(&self, train_state: &mut TrainState<N>) -> Result<(), TrainError> {
        let path = self.directory.join(WEIGHTS);
        let network = train_state.network().clone().try_load_file(&path);
        train_state.set_network(network.map_err(TrainError::loading(path))?);
        let path = self.directory.join(OPTIMISER);
        let optimizer_states =
            std::mem::take(&mut train_state.optimizer_states).try_load_file(&path);
        train_state.optimizer_states = optimizer_states.map_err(TrainError::loading(path))?;
        train_state.counts = self.counts;
        Ok(())
    }

    /// Saves the run. Whatever goes wrong, `previous` stays as good as it was.
    pub fn save(
        run: &Path,
        state: &State,
        train_state: &TrainState<impl Module>,
        previous: Option<&Self>,
    ) -> Result<Self, TrainError> {
        let step = state.summary.step;
        let mut checkpoint = Self {
            directory: run.join(DIRECTORY).join(format!("{PREFIX}{step:08}")),
            version: VERSION,
            state: state.clone(),
            counts: train_state.counts,
            files: BTreeMap::new(),
        };
        let has_same_files = |previous: &&Self| {
            previous.state.summary.step == step && previous.state.summary.best == state.summary.best
        };
        if let Some(previous) = previous.filter(has_same_files) {
            checkpoint.files.clone_from(&previous.files);
            store::write_json(&checkpoint.directory.join(STATE), &checkpoint)?;
            return Ok(checkpoint);
        }
        store::replace_directory(&checkpoint.directory.clone(), |new| {
            let path = new.join(WEIGHTS);
            train_state.network().clone().save_file(&path).map_err(TrainError::saving(path))?;
            let path = new.join(OPTIMISER);
            train_state
                .optimizer_states
                .clone()
                .save_file(&path)
                .map_err(TrainError::saving(path))?;
            store::write(&new.join(LAST), to_safetensors(&train_state.result(), Precision::F32))?;
            for name in [WEIGHTS, OPTIMISER, LAST] {
                checkpoint.files.insert(name.to_owned(), Digest::of_file(&new.join(name))?);
            }
            // Every validation saves, so the best weights are these or the previous checkpoint's.
            let best = match &state.summary.best {
                Some(best) if best.step == step => Some((new.join(LAST), checkpoint.files[LAST])),
                Some(_) => {
                    previous.map(|previous| (previous.directory.join(BEST), previous.files[BEST]))
                }
                None => None,
            };
            if let Some((source, digest)) = best {
                let path = new.join(BEST);
                fs::hard_link(&source, &path)
                    .or_else(|_| fs::copy(&source, &path).map(drop))
                    .map_err(StoreError::writing(&path))?;
                checkpoint.files.insert(BEST.to_owned(), digest);
            }
            Ok::<_, TrainError>(store::write_json(&new.join(STATE), &checkpoint)?)
        })?;
        Ok(checkpoint)
    }
}

/// Deletes all but the newest `keep` checkpoints, oldest first.
pub(crate) fn prune(run: &Path, keep: usize) -> Result<(), StoreError> {
    for directory in list_checkpoints(run)?.iter().rev().skip(keep).rev() {
        // Renamed first, so that a kill cannot leave half a checkpoint under a checkpoint's name.
        let renamed = directory.with_file_name(format!("{PARTIAL_PREFIX}old"));
        (fs::rename(directory, &renamed).and_then(|()| fs::remove_dir_all(renamed)))
            .map_err(StoreError::writing(directory))?;
    }
    Ok(())
}

/// Deletes what a killed writer left. The caller holds the directory's lock.
pub(crate) fn remove_partial_files(run: &Path) -> Result<(), StoreError> {
    for (name, path) in list_entries(run)?.into_iter().chain(list_entries(&run.join(DIRECTORY))?) {
        if name.starts_with(PARTIAL_PREFIX) {
            let removed = if path.is_dir() { fs::remove_dir_all } else { fs::remove_file }(&path);
            removed.map_err(StoreError::writing(&path))?;
        }
    }
    Ok(())
}

/// A run's checkpoints, oldest first.
fn list_checkpoints(run: &Path) -> Result<Vec<PathBuf>, StoreError> {
    let by_step: BTreeMap<u64, PathBuf> = (list_entries(&run.join(DIRECTORY))?.into_iter())
        .filter_map(|(name, path)| Some((name.strip_prefix(PREFIX)?.parse().ok()?, path)))
        .collect();
    Ok(by_step.into_values().collect())
}

fn list_entries(directory: &Path) -> Result<Vec<(String, PathBuf)>, StoreError> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing.and_then(|listing| listing.map(|entry| entry.map(named)).collect()),
    }
    .map_err(StoreError::reading(directory))
}

//! The inputs and outputs of each stage by hash, so that it is skipped while both are unchanged. No
//! record holds an absolute path, so an output directory may be moved or copied.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use phishcheck_store::{self as store, Digest, DirectoryLock, Settings, StoreError};
use serde::{Deserialize, Serialize};

use crate::{Pipeline, PipelineError, error::Result};

const VERSION: u32 = 1;
const FINGERPRINT_DIRECTORY: &str = "stamps";

#[derive(Serialize, Deserialize)]
struct StageFingerprint {
    version: u32,
    inputs: Settings,
    outputs: BTreeMap<String, Digest>,
}

/// When a stage does its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunPolicy {
    /// Every time.
    Always,
    /// Only if its inputs or outputs have changed since it last ran.
    IfStale,
}

/// A stage that fills one directory. While it lives, no other process runs that stage.
pub(crate) struct Stage<'a> {
    pipeline: &'a Pipeline,
    name: &'static str,
    directory: PathBuf,
    fingerprint_file: PathBuf,
    subject: Option<String>,
    _lock: DirectoryLock,
}

impl Pipeline {
    /// Locks the stage called `name`. The lock is outside the stage's directory, which is replaced.
    pub(crate) fn lock_stage(&self, name: &str) -> Result<DirectoryLock> {
        let output = self.options.output_directory.display();
        DirectoryLock::acquire(&self.output_path(FINGERPRINT_DIRECTORY).join(name))
            .map_err(PipelineError::context(format!("cannot run {name} in {output}")))
    }

    /// Locks the stage that fills `directory`.
    pub(crate) fn acquire_stage(
        &self,
        name: &'static str,
        directory: PathBuf,
    ) -> Result<Stage<'_>> {
        let fingerprint_file =
            self.output_path(FINGERPRINT_DIRECTORY).join(name).join("stamp.json");
        let _lock = self.lock_stage(name)?;
        Ok(Stage { pipeline: self, name, directory, fingerprint_file, subject: None, _lock })
    }
}

impl Stage<'_> {
    /// For a stage that keeps one result per `subject`, so that one does not make another stale.
    pub fn with_subject(self, subject: &str) -> Self {
        let name = format!("{}.json", subject.replace(' ', "-"));
        let fingerprint_file = self.fingerprint_file.with_file_name(name);
        Self { fingerprint_file, subject: Some(subject.to_owned()), ..self }
    }

    /// Runs `work` unless `policy` lets it be skipped, and logs the reason.
    pub fn run(
        self,
        policy: RunPolicy,
        inputs: Settings,
        work: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        if policy == RunPolicy::IfStale {
            let Some(reason) = self.find_reason_to_run(&inputs) else {
                self.pipeline.log(format!("{}: skipped, its inputs are unchanged", self.name));
                return Ok(());
            };
            self.pipeline.log(format!("{}: running, because {reason}", self.name));
        }
        store::remove_stale_temp_directories(&self.directory)?;
        store::remove_partial_files(&self.fingerprint_file.with_file_name(""))?;
        store::remove_partial_files(&self.pipeline.options.output_directory)?;
        work(&self.directory)?;
        self.write_fingerprint(inputs)
    }

    /// Runs `work`, which changes the stage's files but not their inputs.
    pub fn amend(self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let intact = self.read_fingerprint().filter(|old| self.find_modified_output(old).is_none());
        work()?;
        intact.map_or(Ok(()), |fingerprint| self.write_fingerprint(fingerprint.inputs))
    }

    fn write_fingerprint(&self, inputs: Settings) -> Result<()> {
        let fingerprint =
            StageFingerprint { version: VERSION, inputs, outputs: hash_files(&self.directory)? };
        Ok(store::write_json(&self.fingerprint_file, &fingerprint)?)
    }

    fn read_fingerprint(&self) -> Option<StageFingerprint> {
        store::read_versioned(&self.fingerprint_file, VERSION).ok()
    }

    fn find_reason_to_run(&self, inputs: &Settings) -> Option<String> {
        let Some(fingerprint) = self.read_fingerprint() else {
            return Some(match &self.subject {
                Some(subject) => format!("it has not run on {subject}"),
                None => "it has not run here".into(),
            });
        };
        let differences = inputs.differences(&fingerprint.inputs);
        if !differences.is_empty() {
            return Some(differences.join("; "));
        }
        self.find_modified_output(&fingerprint)
            .map(|path| format!("{} is missing or altered", path.display()))
    }

    fn find_modified_output(&self, fingerprint: &StageFingerprint) -> Option<PathBuf> {
        fingerprint.outputs.iter().find_map(|(name, digest)| {
            let path = self.directory.join(name);
            (Digest::of_file(&path).ok() != Some(*digest)).then_some(path)
        })
    }
}

/// Hashes each file directly inside `directory`, by name.
pub(crate) fn hash_files(directory: &Path) -> Result<BTreeMap<String, Digest>> {
    let mut digests = BTreeMap::new();
    for entry in fs::read_dir(directory).map_err(StoreError::reading(directory))? {
        let entry = entry.map_err(StoreError::reading(directory))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_file() && !name.starts_with('.') {
            digests.insert(name, Digest::of_file(&entry.path())?);
        }
    }
    Ok(digests)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_runs_again_only_for_new_inputs_or_modified_outputs() {
        let out = tempfile::tempdir().unwrap();
        let config = concat!(env!("CARGO_MANIFEST_DIR"), "/../../config/fixture.toml");
        let pipeline = Pipeline::open(crate::PipelineOptions::new(config, out.path())).unwrap();
        let file = out.path().join("made/file");
        let ran = |seed: u32| {
            let mut ran = false;
            let stage = pipeline.acquire_stage("make", out.path().join("made")).unwrap();
            let work = |_: &Path| {
                ran = true;
                Ok(store::write(&file, "made")?)
            };
            stage.run(RunPolicy::IfStale, Settings::default().with("seed", seed), work).unwrap();
            ran
        };
        assert_eq!([ran(1), ran(1), ran(2), ran(2)], [true, false, true, false]);
        fs::write(&file, "modified").unwrap();
        assert_eq!([ran(2), ran(2)], [true, false]);
    }
}

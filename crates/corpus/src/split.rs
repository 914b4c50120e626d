//! A built corpus, and its splits as distinct types.

use std::{
    marker::PhantomData,
    ops::Deref,
    path::{Path, PathBuf},
};

use phishcheck_store::Digest;

use crate::{CorpusError, LeakageGuard, Manifest, RawMessage, Row, message, storage};

pub(crate) const PRETRAINING: &str = "pretraining";
pub(crate) const TRAIN: &str = "train";
pub(crate) const VALIDATION: &str = "validation";
/// The name of the holdout that is carved from fully labelled rows.
pub(crate) const THREE_WAY: &str = "three-way";

/// Marks the unlabelled text.
#[derive(Clone, Copy, Debug)]
pub enum Pretraining {}
/// Marks the labelled rows that a model learns from.
#[derive(Clone, Copy, Debug)]
pub enum Train {}
/// Marks the labelled rows on which models are chosen and calibrated.
#[derive(Clone, Copy, Debug)]
pub enum Validation {}
/// Marks rows that are only for reporting.
#[derive(Clone, Copy, Debug)]
pub enum Holdout {}

/// The rows of one split, in a seeded random order. Only a [`Corpus`] makes one, so a function
/// that takes a `Split<Train>` cannot be handed a holdout:
///
/// ```compile_fail,E0308
/// # use phishcheck_corpus::{Corpus, CorpusError, Split, Train};
/// fn learn(_: &Split<Train>) {}
/// fn cheat(corpus: &Corpus) -> Result<(), CorpusError> {
///     Ok(learn(&corpus.holdout("binary")?))
/// }
/// ```
///
/// The same code with the right split compiles:
///
/// ```
/// # use phishcheck_corpus::{Corpus, CorpusError, Split, Train};
/// fn learn(_: &Split<Train>) {}
/// fn honest(corpus: &Corpus) -> Result<(), CorpusError> {
///     Ok(learn(&corpus.train()?))
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Split<Kind> {
    name: String,
    rows: Vec<Row>,
    digest: Digest,
    kind: PhantomData<Kind>,
}

impl<Kind> Split<Kind> {
    /// `pretraining`, `train`, `validation`, or a holdout's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every row.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The hash of the split's file.
    pub fn digest(&self) -> Digest {
        self.digest
    }
}

/// The splits of a built corpus that a model may be trained or selected on. It has no method that
/// opens a holdout, and it does not need the holdouts' files. `&Corpus` coerces to it.
///
/// ```compile_fail,E0599
/// fn train(data: &phishcheck_corpus::TrainingData) {
///     let _ = data.holdouts();
/// }
/// ```
#[derive(Clone, Debug)]
pub struct TrainingData {
    directory: PathBuf,
    manifest: Manifest,
}

impl TrainingData {
    /// Reads the manifest in `directory`, which [`build`](crate::build()) wrote.
    ///
    /// # Errors
    /// If the manifest is missing, malformed or of an unsupported version.
    pub fn open(directory: &Path) -> Result<Self, CorpusError> {
        Ok(Self { directory: directory.to_owned(), manifest: Manifest::load(directory)? })
    }

    /// The record of the build.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Reads the unlabelled text, which is empty if no source is unlabelled.
    ///
    /// # Errors
    /// If the split's file is unreadable or has changed since the build.
    pub fn pretraining(&self) -> Result<Split<Pretraining>, CorpusError> {
        self.read_split(PRETRAINING, false)
    }

    /// Reads the labelled training rows, synthetic ones included.
    ///
    /// # Errors
    /// If the split's file is unreadable or has changed since the build.
    pub fn train(&self) -> Result<Split<Train>, CorpusError> {
        self.read_split(TRAIN, false)
    }

    /// Reads the labelled rows for model selection and calibration.
    ///
    /// # Errors
    /// If the split's file is unreadable or has changed since the build.
    pub fn validation(&self) -> Result<Split<Validation>, CorpusError> {
        self.read_split(VALIDATION, false)
    }

    /// Reads the raw message of each row of `split`, in the same order. Validation and the holdouts
    /// have them; in any other split, or an older corpus, each row's text stands for its message.
    ///
    /// # Errors
    /// If the file of messages is unreadable or has changed since the build.
    pub fn messages<Kind>(&self, split: &Split<Kind>) -> Result<Vec<RawMessage>, CorpusError> {
        let summary = self.manifest.split(&split.name).filter(|it| it.digest == split.digest);
        match summary.and_then(|summary| summary.messages.as_ref()) {
            Some(messages) => {
                message::read_messages(&self.verify_file(&messages.file, messages.digest)?)
            }
            None => {
                let to_message =
                    |row: &Row| RawMessage::from_cells(&row.id, &row.subject, &row.body);
                Ok(split.rows.iter().map(to_message).collect())
            }
        }
    }

    /// Reads the hashes of validation and holdout text, without opening those splits.
    ///
    /// # Errors
    /// If the file of hashes is missing or malformed.
    pub fn leakage_guard(&self) -> Result<LeakageGuard, CorpusError> {
        LeakageGuard::load(&self.directory)
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the path of `file`, if its hash is `expected`.
    fn verify_file(&self, file: &str, expected: Digest) -> Result<PathBuf, CorpusError> {
        let path = self.directory.join(file);
        if Digest::of_file(&path)? != expected {
            return Err(CorpusError::Changed { path });
        }
        Ok(path)
    }

    fn read_split<Kind>(&self, name: &str, holdout: bool) -> Result<Split<Kind>, CorpusError> {
        let summary = self.manifest.split(name).filter(|split| split.holdout == holdout);
        let summary = summary.ok_or_else(|| CorpusError::NoSuchHoldout {
            directory: self.directory.clone(),
            name: name.to_owned(),
        })?;
        let rows = storage::read_rows(&self.verify_file(&summary.file, summary.digest)?)?;
        Ok(Split { name: name.to_owned(), rows, digest: summary.digest, kind: PhantomData })
    }
}

/// A directory that [`build`](crate::build()) wrote: [`TrainingData`] and the holdouts. Each split
/// is read on request, and rejected if its file has changed since the build.
#[derive(Clone, Debug)]
pub struct Corpus(TrainingData);

impl Deref for Corpus {
    type Target = TrainingData;

    fn deref(&self) -> &TrainingData {
        &self.0
    }
}

impl Corpus {
    /// Reads the manifest in `directory`.
    ///
    /// # Errors
    /// If the manifest is missing, malformed or of an unsupported version.
    pub fn open(directory: &Path) -> Result<Self, CorpusError> {
        TrainingData::open(directory).map(Self)
    }

    /// Reads one holdout. Its text is never scrubbed.
    ///
    /// # Errors
    /// If no holdout has this `name`, or its file is unreadable or has changed since the build.
    pub fn holdout(&self, name: &str) -> Result<Split<Holdout>, CorpusError> {
        self.read_split(name, true)
    }

    /// Reads every holdout.
    ///
    /// # Errors
    /// If a holdout's file is unreadable or has changed since the build.
    pub fn holdouts(&self) -> Result<Vec<Split<Holdout>>, CorpusError> {
        let holdouts = self.manifest.splits.iter().filter(|split| split.holdout);
        holdouts.map(|split| self.holdout(&split.name)).collect()
    }
}

//! The record of a build.

use std::{collections::BTreeMap, path::Path};

use phishcheck_labels::Label;
use phishcheck_store::Digest;
use serde::{Deserialize, Serialize};

use crate::{Checks, CorpusError, SpamPolicy};

pub(crate) const FILE: &str = "manifest.json";
pub(crate) const VERSION: u32 = 1;

/// What a build read, removed, wrote and checked. `Display` gives the data report, in Markdown.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The version of the directory's format.
    pub version: u32,
    /// The hash of the configuration and of every file read: [`input_digest`](crate::input_digest).
    pub inputs: Digest,
    /// The seed of every choice.
    pub seed: u64,
    /// What became of rows labelled spam.
    pub spam: SpamPolicy,
    /// Shingles that more rows than this hold were ignored.
    pub shingle_cap: u32,
    /// Pretraining, train, validation, then the holdouts.
    pub splits: Vec<SplitSummary>,
    /// The sources, in the configuration's order.
    pub sources: Vec<SourceSummary>,
    /// The leak checks, recounted from the written files.
    pub checks: Checks,
    /// How long the build and its checks took.
    pub seconds: f64,
    /// The process's peak resident memory, where the system tells it.
    pub peak_memory_bytes: Option<u64>,
}

/// One written split.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SplitSummary {
    /// `pretraining`, `train`, `validation`, or a holdout's name.
    pub name: String,
    /// Whether it is a holdout.
    pub holdout: bool,
    /// Its Parquet file, in the corpus directory.
    pub file: String,
    /// The hash of that file.
    pub digest: Digest,
    /// The file of its raw messages, for validation and the holdouts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub messages: Option<MessageFile>,
    /// Its rows.
    pub rows: u64,
    /// Its clusters of near copies.
    pub clusters: u64,
    /// The rows in its largest cluster.
    pub largest_cluster: u64,
    /// Its rows by source and label.
    pub counts: Vec<Count>,
}

/// The Parquet file of a split's [`RawMessage`](crate::RawMessage)s, in the order of its rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MessageFile {
    /// Its name in the corpus directory.
    pub file: String,
    /// Its hash.
    pub digest: Digest,
}

/// The rows of one source and label in a split.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Count {
    /// The source's name.
    pub source: String,
    /// The label; `None` for unlabelled rows.
    pub label: Option<Label>,
    /// How many rows.
    pub rows: u64,
}

/// What became of one source's rows: `read` is the sum of `kept` and everything in `removed`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceSummary {
    /// The source's name.
    pub name: String,
    /// The holdout that it feeds, if any.
    pub holdout: Option<String>,
    /// Whether a template or a model wrote it.
    pub synthetic: bool,
    /// Whether it is recent mail with its headers and markup.
    #[serde(default)]
    pub modern_raw: bool,
    /// Its publisher and terms, as the configuration gives them.
    pub credit: Option<String>,
    /// Messages and table rows read.
    pub read: u64,
    /// Rows written to a split.
    pub kept: u64,
    /// Written rows whose text is not the full visible text: scrubbed, cut or without boilerplate.
    pub changed: u64,
    /// Written rows that the study's `[a-z0-9]` normal form would have dropped as too short.
    pub other_scripts: u64,
    /// Rows left out, by reason.
    pub removed: BTreeMap<Removal, u64>,
}

/// Why a row was left out. A row is counted under the first reason that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "`description` says what each means")]
pub enum Removal {
    NotData,
    Filtered,
    Unreadable,
    SpamPolicy,
    TooShort,
    ConflictingLabels,
    Duplicate,
    OtherHoldout,
    HoldoutKey,
    HoldoutShingles,
    HoldoutStricter,
    NearTrain,
    NearValidation,
}

impl Removal {
    /// The reason, in a few words.
    pub fn description(self) -> &'static str {
        match self {
            Self::NotData => "blank, title or repeated header row",
            Self::Filtered => "not selected by `only`",
            Self::Unreadable => "not readable as mail",
            Self::SpamPolicy => "spam, left out by policy",
            Self::TooShort => "under 20 letters and digits",
            Self::ConflictingLabels => "body with conflicting labels",
            Self::Duplicate => "another copy of a body",
            Self::OtherHoldout => "shares a key with an earlier holdout",
            Self::HoldoutKey => "matches a holdout by the study's keys",
            Self::HoldoutShingles => "matches a holdout by the study's shingles",
            Self::HoldoutStricter => "matches a holdout by the stricter rules only",
            Self::NearTrain => "set aside for validation, but a near copy of training mail",
            Self::NearValidation => "copy of validation mail",
        }
    }
}

impl Manifest {
    /// The summary of the split with this name.
    pub fn split(&self, name: &str) -> Option<&SplitSummary> {
        self.splits.iter().find(|split| split.name == name)
    }

    /// The names of the sources that are marked `modern_raw`.
    pub fn modern_raw_sources(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().filter(|source| source.modern_raw).map(|source| source.name.as_str())
    }

    /// One hash of every split's content: equal for two builds that wrote the same rows.
    pub fn digest(&self) -> Digest {
        Digest::of_value(&self.splits.iter().map(|split| split.digest).collect::<Vec<_>>())
    }

    /// One hash of the splits that a model learns from and is chosen on.
    pub fn training_digest(&self) -> Digest {
        let splits = self.splits.iter().filter(|split| !split.holdout);
        Digest::of_value(&splits.map(|split| split.digest).collect::<Vec<_>>())
    }

    pub(crate) fn load(directory: &Path) -> Result<Self, CorpusError> {
        Ok(phishcheck_store::read_versioned(&directory.join(FILE), VERSION)?)
    }
}

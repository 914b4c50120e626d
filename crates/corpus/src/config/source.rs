//! One `[[source]]` of a sources file.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    str::FromStr,
};

use phishcheck_labels::{Class, Label};
use serde::{Deserialize, Serialize};

use crate::{Scrub, split, split::THREE_WAY};

/// Where one collection of mail lies, and what to do with it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SourceConfig {
    /// Its name in ids and reports: letters, digits, `-`, `_` and `.`.
    pub name: String,
    /// A file or directory. Default: the name.
    pub path: Option<PathBuf>,
    /// What `path` is relative to.
    #[serde(default)]
    pub root: Root,
    /// Files of a Hub data set, in place of `path`.
    pub hub: Option<HubFiles>,
    /// Where its labels come from.
    pub label: Labelling,
    /// Its own words for labels, such as `1 = "unwanted"`.
    #[serde(default)]
    pub labels: BTreeMap<String, Label>,
    /// The names of a table's columns.
    #[serde(default)]
    pub columns: Columns,
    /// Keeps only the table rows in which each of these columns has one of the listed values.
    #[serde(default)]
    pub only: BTreeMap<String, Vec<String>>,
    /// The holdout that all of it goes to.
    pub holdout: Option<String>,
    /// Which of its rows go to validation. Default: a fraction of its clusters.
    pub validation: Option<ValidationRule>,
    /// The classes of it that the three-way holdout may take. Default: all.
    pub three_way: Option<Vec<Class>>,
    /// Whether a template or a model wrote it. Such a source is for training only.
    #[serde(default)]
    pub synthetic: bool,
    /// Whether it is recent mail with its headers and markup. Its validation rows fit the evidence
    /// weights, and are also reported on their own.
    #[serde(default)]
    pub modern_raw: bool,
    /// Patterns that give its label away.
    #[serde(default)]
    pub scrub: Vec<Scrub>,
    /// Its publisher and terms, for the data report and the model card.
    pub credit: Option<String>,
}

/// What a source's path is relative to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Root {
    /// The data directory.
    #[default]
    Data,
    /// The directory of the sources file.
    Config,
}

/// Files of a Hub data set. This crate has no network: a downloader puts them in [`Self::directory`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HubFiles {
    /// `owner/name`.
    pub repository: String,
    /// A commit hash, whole or shortened.
    pub revision: String,
    /// Paths in the repository, in which `*` stands for any characters, `/` included.
    pub files: Vec<String>,
}

impl HubFiles {
    /// `data/hub/owner/name/revision`, under which each file keeps its path in the repository.
    pub fn directory(&self, data: &Path) -> PathBuf {
        data.join("hub").join(&self.repository).join(&self.revision)
    }

    /// Whether a path in the repository, with `/` between its parts, is one of these files.
    pub fn is_requested(&self, path: &str) -> bool {
        self.files.iter().any(|pattern| {
            let pattern = format!("^{}$", regex::escape(pattern).replace(r"\*", ".*"));
            regex::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(path))
        })
    }
}

/// Where a source's labels come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Labelling {
    /// The name of the file or of the nearest directory that is a label, as in `spam.mbox`.
    #[default]
    ByFile,
    /// A table's label column.
    ByColumn,
    /// None: it is pretraining text.
    Unlabelled,
    /// Every row is legitimate.
    Legitimate,
    /// Every row is phishing.
    Phishing,
    /// Every row is spam.
    Spam,
    /// Every row is phishing or spam.
    Unwanted,
}

impl FromStr for Labelling {
    type Err = serde::de::value::Error;

    /// Takes the word that a sources file would have.
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(word))
    }
}

/// The names of a table's columns. Case, and spaces around a name, do not matter.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Columns {
    /// Default `subject`; `""` if the table has none.
    pub subject: String,
    /// Default `body`.
    pub body: String,
    /// Default `label`; read only with `label = "by-column"`.
    pub label: String,
    /// Default `sender`; read only for validation by sender.
    pub sender: String,
    /// Default `date`; read only for validation by year.
    pub date: String,
}

impl Default for Columns {
    fn default() -> Self {
        let [subject, body, label, sender, date] =
            ["subject", "body", "label", "sender", "date"].map(String::from);
        Self { subject, body, label, sender, date }
    }
}

/// Which rows of a source are set aside for validation. Rows that lack the sender, value or date
/// that the rule needs go by cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "kebab-case", deny_unknown_fields)]
#[allow(missing_docs, reason = "a share is of rows, from 0 to 1")]
pub enum ValidationRule {
    /// Whole clusters of near copies.
    Cluster {
        #[serde(rename = "share")]
        fraction: f64,
    },
    /// The whole source.
    Source {},
    /// All mail from some sender domains.
    SenderDomain {
        #[serde(rename = "share")]
        fraction: f64,
    },
    /// All mail from some sender addresses.
    Sender {
        #[serde(rename = "share")]
        fraction: f64,
    },
    /// All rows with some of the values in a table's column.
    Column {
        column: String,
        #[serde(rename = "share")]
        fraction: f64,
    },
    /// All mail from this year on.
    Year { from: u16 },
}

impl ValidationRule {
    pub(crate) fn fraction(&self) -> Option<f64> {
        match *self {
            Self::Cluster { fraction }
            | Self::SenderDomain { fraction }
            | Self::Sender { fraction }
            | Self::Column { fraction, .. } => Some(fraction),
            Self::Source {} | Self::Year { .. } => None,
        }
    }
}

impl SourceConfig {
    /// A source with default settings, named after its file or directory.
    pub fn new(path: &Path, label: Labelling) -> Self {
        let name = path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self { name, path: Some(path.to_owned()), label, ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        validate_name(&self.name)?;
        if let Some(fraction) = self.validation.as_ref().and_then(ValidationRule::fraction) {
            validate_fraction(fraction)?;
        }
        let is_split = self.validation.is_some() || self.three_way.is_some();
        let unlabelled = self.label == Labelling::Unlabelled;
        if let Some(hub) = &self.hub {
            hub.repository.split('/').try_for_each(validate_name)?;
            if self.path.is_some() || self.root != Root::Data {
                return Err("`hub` takes the place of `path` and `root`".into());
            }
            if hub.files.iter().any(|pattern| pattern.contains("**")) {
                return Err("write `*` for `**` in `files`: it crosses directories too".into());
            }
            if hub.revision.len() < 7 || !hub.revision.bytes().all(|b| b.is_ascii_hexdigit()) {
                return Err(format!("revision {:?} is not a commit hash", hub.revision));
            }
        }
        if let Some(holdout) = &self.holdout {
            validate_name(holdout)?;
            if holdout.chars().any(char::is_uppercase) {
                return Err(format!("write the holdout's name {holdout:?} in lower case"));
            }
            let reserved = [split::PRETRAINING, split::TRAIN, split::VALIDATION, THREE_WAY];
            if reserved.contains(&holdout.as_str()) {
                return Err(format!("{holdout:?} is the name of another split"));
            }
            if is_split || unlabelled || self.synthetic || !self.scrub.is_empty() {
                return Err("a holdout is real, labelled mail that is not scrubbed or split".into());
            }
        }
        if (self.synthetic || unlabelled) && is_split {
            return Err("only real, labelled mail takes `validation` or `three_way`".into());
        }
        if self.synthetic && unlabelled {
            return Err("a synthetic source needs labels".into());
        }
        Ok(())
    }
}

/// Names become parts of ids and of file names.
fn validate_name(name: &str) -> Result<(), String> {
    let allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(allowed) {
        return Ok(());
    }
    Err(format!("{name:?} is not a name: use letters and digits, with `-`, `_` or `.` between"))
}

pub(super) fn validate_fraction(fraction: f64) -> Result<(), String> {
    if (0.0..1.0).contains(&fraction) {
        return Ok(());
    }
    Err(format!("a share is at least 0 and under 1, not {fraction}"))
}

//! The sources file: which mail to read, and how to split it.

mod source;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use phishcheck_labels::Class;
use serde::{Deserialize, Serialize};
pub use source::{Columns, HubFiles, Labelling, Root, SourceConfig, ValidationRule};

use crate::{CorpusError, Scrub};

/// A sources file, such as `config/sources/public.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CorpusConfig {
    /// The seed of every choice. Default 42.
    pub seed: u64,
    /// What becomes of rows labelled spam.
    pub spam: SpamPolicy,
    /// The fraction of clusters that goes to validation where a source has no other rule. Default 0.1.
    #[serde(rename = "validation_share")]
    pub validation_fraction: f64,
    /// A shingle that more rows than this hold is boilerplate, and ignored. Default 200.
    pub shingle_cap: u32,
    /// The size of the three-way holdout. Default: none is carved.
    pub three_way: ThreeWay,
    /// How many template rows join the train split. Default 0; the study used 2,000.
    pub template_rows: usize,
    /// Patterns scrubbed from every source but the holdouts, after the source's own.
    pub scrub: Vec<Scrub>,
    /// The sources. Of two copies of a body with equally exact labels, the earlier stays.
    #[serde(rename = "source")]
    pub sources: Vec<SourceConfig>,
    #[serde(skip)]
    pub(crate) file: PathBuf,
}

/// What becomes of rows labelled spam. Rows labelled `unwanted` are never touched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpamPolicy {
    /// They stay spam, which is on the positive side of a binary model.
    #[default]
    Positive,
    /// They become legitimate.
    Legitimate,
    /// They are left out.
    Omit,
}

/// The maximum rows of each class in the three-way holdout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "each field is named after its class")]
pub struct ThreeWay {
    pub legitimate: usize,
    pub phishing: usize,
    pub spam: usize,
}

impl ThreeWay {
    /// The sizes in the order of [`Class::ALL`].
    pub(crate) fn quotas(self) -> [usize; Class::ALL.len()] {
        [self.legitimate, self.phishing, self.spam]
    }
}

impl Default for CorpusConfig {
    fn default() -> Self {
        Self {
            seed: 42,
            spam: SpamPolicy::default(),
            validation_fraction: 0.1,
            shingle_cap: 200,
            three_way: ThreeWay::default(),
            template_rows: 0,
            scrub: Vec::new(),
            sources: Vec::new(),
            file: PathBuf::new(),
        }
    }
}

impl CorpusConfig {
    /// Reads a sources file. An unknown key or a rule that cannot hold is an error that names it.
    ///
    /// # Errors
    /// If the file is unreadable, or a key is unknown or has an invalid value.
    pub fn load(path: &Path) -> Result<Self, CorpusError> {
        let text = crate::read::read_text(path)?;
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            let line = before.matches('\n').count() + 1;
            let problem = format!("line {line}: {}", error.message().replace('\n', " "));
            CorpusError::Config { path: path.to_owned(), problem }
        })?;
        config.file = path.to_owned();
        config.validate()?;
        Ok(config)
    }

    /// The Hub files that must lie under the data directory before a build, each listed once.
    pub fn hub_files(&self) -> Vec<&HubFiles> {
        let mut seen = HashSet::new();
        let all = self.sources.iter().filter_map(|source| source.hub.as_ref());
        all.filter(|&files| seen.insert(files)).collect()
    }

    pub(crate) fn validate(&self) -> Result<(), CorpusError> {
        let invalid = |problem| CorpusError::Config { path: self.file.clone(), problem };
        if self.sources.is_empty() {
            return Err(invalid("it has no [[source]]".into()));
        }
        source::validate_fraction(self.validation_fraction).map_err(invalid)?;
        if self.shingle_cap < 2 {
            return Err(invalid("a shingle_cap under 2 would ignore every shared shingle".into()));
        }
        let mut names = HashSet::from([crate::synthetic::SOURCE]);
        for source in &self.sources {
            let name = &source.name;
            if !names.insert(name) {
                return Err(invalid(format!("the source name {name:?} is taken")));
            }
            source.validate().map_err(|problem| invalid(format!("source {name:?}: {problem}")))?;
        }
        Ok(())
    }
}

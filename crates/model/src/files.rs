//! The files of a model directory, in memory.

use std::{borrow::Cow, path::Path};

use phishcheck_features::DomainTable;
use phishcheck_store::{self as store, Digest};

use crate::{
    EvidenceWeights, ModelError,
    config::{FORMAT_VERSION, StoredConfig},
};

/// The settings, the evidence weights, and the hash of each other file.
pub const CONFIG_FILE: &str = "config.json";
/// The vocabulary, in the format of the `tokenizers` library.
pub const TOKENIZER_FILE: &str = "tokenizer.json";
/// The classifier's weights, under their PyTorch names.
pub const WEIGHTS_FILE: &str = "model.safetensors";
/// The n-gram component, if the model has one.
pub const NGRAMS_FILE: &str = "ngrams.safetensors";
/// The hashed domain table, if the model has one.
pub const DOMAINS_FILE: &str = "domains.bin";

/// The content of a model directory's files.
#[derive(Clone, Debug)]
pub struct ModelFiles {
    /// [`CONFIG_FILE`].
    pub config: Cow<'static, [u8]>,
    /// [`TOKENIZER_FILE`].
    pub tokenizer: Cow<'static, [u8]>,
    /// [`WEIGHTS_FILE`].
    pub weights: Cow<'static, [u8]>,
    /// [`NGRAMS_FILE`].
    pub ngrams: Option<Cow<'static, [u8]>>,
    /// [`DOMAINS_FILE`].
    pub domains: Option<Cow<'static, [u8]>>,
}

impl ModelFiles {
    /// Reads the files that the configuration in `directory` lists. Their hashes are checked when
    /// a [`Model`](crate::Model) is opened.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be read, or if the configuration is corrupt or of a newer format.
    pub fn read(directory: &Path) -> Result<Self, ModelError> {
        let read = |name| store::read(&directory.join(name)).map(Cow::from);
        let config = read(CONFIG_FILE)?;
        let listed = StoredConfig::parse(&config, directory)?.files;
        let read_optional = |name| listed.contains_key(name).then(|| read(name)).transpose();
        Ok(Self {
            tokenizer: read(TOKENIZER_FILE)?,
            weights: read(WEIGHTS_FILE)?,
            ngrams: read_optional(NGRAMS_FILE)?,
            domains: read_optional(DOMAINS_FILE)?,
            config,
        })
    }

    /// Writes the files into `directory`, each atomically and the configuration last.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be written.
    pub fn write(&self, directory: &Path) -> Result<(), ModelError> {
        for (name, bytes) in self.hashed_files().chain([(CONFIG_FILE, &*self.config)]) {
            store::write(&directory.join(name), bytes)?;
        }
        Ok(())
    }

    /// The name of each file, the configuration last.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.hashed_files().map(|(name, _)| name).chain([CONFIG_FILE])
    }

    /// Replaces the domain table and the evidence weights, which changes the model's identifier.
    ///
    /// # Errors
    ///
    /// Fails if the configuration is corrupt or of a newer format.
    pub fn with_evidence(
        mut self,
        domains: &DomainTable,
        weights: EvidenceWeights,
    ) -> Result<Self, ModelError> {
        self.domains = (!domains.is_empty()).then(|| domains.as_bytes().to_vec().into());
        let digest = self.domains.as_deref().map(Digest::of);
        self.edit_config(|stored| {
            stored.files.remove(DOMAINS_FILE);
            stored.files.extend(digest.map(|digest| (DOMAINS_FILE.to_owned(), digest)));
            stored.evidence = Some(weights);
            stored.format = FORMAT_VERSION;
        })
    }

    /// Replaces [`ModelConfig::record`](crate::ModelConfig::record), which leaves the identifier
    /// unchanged.
    ///
    /// # Errors
    ///
    /// Fails if the configuration is corrupt or of a newer format.
    pub fn with_record(self, record: serde_json::Value) -> Result<Self, ModelError> {
        self.edit_config(|stored| stored.config.record = record)
    }

    fn edit_config(self, edit: impl FnOnce(&mut StoredConfig)) -> Result<Self, ModelError> {
        let mut stored = StoredConfig::parse(&self.config, Path::new(""))?;
        edit(&mut stored);
        Ok(Self { config: stored.to_bytes().into(), ..self })
    }

    /// Every file but the configuration, which lists their hashes.
    pub(crate) fn hashed_files(&self) -> impl Iterator<Item = (&'static str, &[u8])> {
        let files = [
            (TOKENIZER_FILE, Some(&*self.tokenizer)),
            (WEIGHTS_FILE, Some(&*self.weights)),
            (NGRAMS_FILE, self.ngrams.as_deref()),
            (DOMAINS_FILE, self.domains.as_deref()),
        ];
        files.into_iter().filter_map(|(name, bytes)| Some((name, bytes?)))
    }
}

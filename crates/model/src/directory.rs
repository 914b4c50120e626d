//! Assembles a model's files from its parts, and opens them with every file checked.

use std::{borrow::Cow, path::Path};

use phishcheck_bpe::Tokenizer;
use phishcheck_encoder::{ClassifierWeights, DeviceChoice, SequenceClassifier, serialize_tensors};
use phishcheck_features::{DomainTable, Features};
use phishcheck_labels::{Class, Label};
use phishcheck_ngram::Ngrams;
use phishcheck_store::Digest;

use crate::{
    CONFIG_FILE, DOMAINS_FILE, Evidence, EvidenceWeights, ModelConfig, ModelError, ModelFiles,
    NGRAMS_FILE, TOKENIZER_FILE, WEIGHTS_FILE,
    classifier::{Backend, LoadedClassifier},
    config::{FORMAT_VERSION, StoredConfig},
};

/// A loaded model. It can serve many threads.
#[derive(Debug)]
pub struct Model {
    pub(crate) digest: Digest,
    pub(crate) id: String,
    pub(crate) config: ModelConfig,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) classifier: Box<dyn SequenceClassifier>,
    pub(crate) ngrams: Option<Ngrams>,
    domains: DomainTable,
    evidence_weights: Option<EvidenceWeights>,
}

/// The components of a wording model. [`ModelFiles::with_evidence`] adds the evidence model.
#[derive(Clone, Debug)]
pub struct ModelParts {
    /// The exporter's settings.
    pub config: ModelConfig,
    /// The tokenizer that the classifier was trained with.
    pub tokenizer: Tokenizer,
    /// The trained classifier.
    pub classifier: ClassifierWeights,
    /// The n-gram component, if any.
    pub ngrams: Option<Ngrams>,
}

impl ModelParts {
    /// Serialises these parts.
    pub fn to_files(&self) -> ModelFiles {
        let mut files = ModelFiles {
            config: Cow::default(),
            tokenizer: self.tokenizer.to_json().as_bytes().to_vec().into(),
            weights: serialize_tensors(&self.classifier.tensors, self.config.precision).into(),
            ngrams: self.ngrams.as_ref().map(|ngrams| ngrams.as_bytes().to_vec().into()),
            domains: None,
        };
        let head = self.classifier.head;
        let stored = StoredConfig {
            format: FORMAT_VERSION,
            labels: match head.classes {
                2 => [Label::Legitimate, Label::Unwanted].map(|label| label.to_string()).into(),
                _ => Class::ALL.map(|class| class.to_string()).into(),
            },
            shape: self.classifier.config,
            head,
            files: files
                .hashed_files()
                .map(|(name, bytes)| (name.to_owned(), Digest::of(bytes)))
                .collect(),
            evidence: None,
            config: self.config.clone(),
        };
        files.config = stored.to_bytes().into();
        files
    }

    /// Writes these parts into `directory`.
    ///
    /// # Errors
    ///
    /// Fails as [`ModelFiles::write`] does.
    pub fn write(&self, directory: &Path) -> Result<(), ModelError> {
        self.to_files().write(directory)
    }
}

impl Model {
    /// Opens a model directory on the CPU.
    ///
    /// # Errors
    ///
    /// Fails if a file is missing, corrupt or of a newer format.
    pub fn load(directory: &Path) -> Result<Self, ModelError> {
        Self::load_on(directory, DeviceChoice::Cpu)
    }

    /// Opens a model directory on `device`.
    ///
    /// # Errors
    ///
    /// Fails as [`load`](Self::load) does, or if `device` is unavailable.
    pub fn load_on(directory: &Path, device: DeviceChoice) -> Result<Self, ModelError> {
        Self::open(ModelFiles::read(directory)?, directory, device)
    }

    /// Opens a model that is already in memory.
    ///
    /// # Errors
    ///
    /// Fails as [`load_on`](Self::load_on) does.
    pub fn from_files(files: ModelFiles, device: DeviceChoice) -> Result<Self, ModelError> {
        Self::open(files, Path::new(""), device)
    }

    /// The domain table, which is empty if the model has none.
    pub fn domains(&self) -> &DomainTable {
        &self.domains
    }

    /// The evidence weights, if the model has them.
    pub fn evidence_weights(&self) -> Option<&EvidenceWeights> {
        self.evidence_weights.as_ref()
    }

    /// Returns the terms to add to `wording_log_odds`, as [`EvidenceWeights::evaluate`] does. A
    /// model without evidence weights gives none.
    pub fn evidence(&self, features: &Features, wording_log_odds: f64) -> Vec<Evidence> {
        self.evidence_weights()
            .map(|weights| weights.evaluate(features, wording_log_odds))
            .unwrap_or_default()
    }

    fn open(files: ModelFiles, directory: &Path, device: DeviceChoice) -> Result<Self, ModelError> {
        let corrupt = |name, message: String| ModelError::corrupt(directory, name)(message);
        let stored = StoredConfig::parse(&files.config, directory)?;
        for (name, bytes) in files.hashed_files() {
            let actual = Digest::of(bytes);
            match stored.files.get(name) {
                Some(expected) if *expected == actual => {}
                Some(expected) => {
                    return Err(corrupt(
                        name,
                        format!(
                            "checksum mismatch: {CONFIG_FILE} has {expected}, the file has {actual}"
                        ),
                    ));
                }
                None => return Err(corrupt(CONFIG_FILE, format!("it has no checksum for {name}"))),
            }
        }
        if let Some(name) =
            stored.files.keys().find(|listed| files.names().all(|name| name != *listed))
        {
            return Err(corrupt(
                CONFIG_FILE,
                format!("it lists {name:?}, which is not among the model's files"),
            ));
        }
        let tokenizer = Tokenizer::from_json(&files.tokenizer)
            .map_err(ModelError::corrupt(directory, TOKENIZER_FILE))?;
        let (token_count, max_token_count) = (tokenizer.vocabulary(), stored.shape.vocabulary);
        if token_count > max_token_count {
            return Err(corrupt(
                TOKENIZER_FILE,
                format!("it has {token_count} tokens, expected at most {max_token_count}"),
            ));
        }
        let LoadedClassifier { classifier, unused_tensor } = Backend::open(device)?
            .load_classifier(&files.weights, stored.shape, stored.head, stored.config.int8)
            .map_err(ModelError::corrupt(directory, WEIGHTS_FILE))?;
        if let Some(name) = unused_tensor {
            return Err(corrupt(CONFIG_FILE, format!("its shape does not use the tensor {name}")));
        }
        let ngrams = files
            .ngrams
            .map(Ngrams::from_bytes)
            .transpose()
            .map_err(ModelError::corrupt(directory, NGRAMS_FILE))?;
        let domains = DomainTable::from_bytes(files.domains.unwrap_or_default())
            .map_err(ModelError::corrupt(directory, DOMAINS_FILE))?;
        let digest = stored.digest();
        Ok(Self {
            digest,
            id: format!("{digest:.12}"),
            config: stored.config,
            tokenizer,
            classifier,
            ngrams,
            domains,
            evidence_weights: stored.evidence,
        })
    }
}

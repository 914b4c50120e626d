//! Why a stage could not run.

use std::path::PathBuf;

use phishcheck_store::{Digest, StoreError};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A stage failed. A run that diverges or runs out of memory is saved, and reports that
/// through its [`Status`](crate::Status) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum TrainError {
    #[error("{key} must be {constraint}, got {value}")]
    InvalidValue { key: &'static str, value: String, constraint: String },
    #[error(
        "{} holds a run with other settings ({}): restore them, or ask to replace the run",
        directory.display(), differences.join("; ")
    )]
    OtherSettings { directory: PathBuf, differences: Vec<String> },
    #[error(
        "{} is corrupt: state.json records the checksum {expected}, the file has {actual}; delete \
         its directory to resume from the previous checkpoint",
        path.display()
    )]
    CorruptCheckpoint { path: PathBuf, expected: Digest, actual: Digest },
    #[error("cannot load {}", path.display())]
    Load { path: PathBuf, source: Cause },
    #[error("cannot write {}", path.display())]
    Save { path: PathBuf, source: Cause },
    #[error("too little data: {0}")]
    TooLittleData(&'static str),
    #[error(
        "cannot calibrate: the validation split has no {class} row with a weight above 0 (for mail \
         that is not labelled both phishing and spam, set finetune.classes = 2)"
    )]
    MissingValidationClass { class: &'static str },
    #[error("start is \"pretrained\", but no pretrained weights were named")]
    NoPretrainedWeights,
    #[error(transparent)]
    OutOfMemory(#[from] crate::OutOfMemory),
    #[error(transparent)]
    EncoderConfig(#[from] phishcheck_encoder_burn::EncoderConfigError),
    #[error(transparent)]
    Tokenizer(#[from] phishcheck_bpe::TokenizerError),
    #[error(transparent)]
    Model(#[from] phishcheck_model::ModelError),
    #[error(transparent)]
    Corpus(#[from] phishcheck_corpus::CorpusError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl TrainError {
    /// The process's exit status: 2 for a resume with other settings or data, 3 for too little
    /// memory, otherwise 1.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::OtherSettings { .. } => 2,
            Self::OutOfMemory(_) => 3,
            _ => 1,
        }
    }

    pub(crate) fn loading<E: Into<Cause>>(path: impl Into<PathBuf>) -> impl FnOnce(E) -> Self {
        |source| Self::Load { path: path.into(), source: source.into() }
    }

    pub(crate) fn saving<E: Into<Cause>>(path: impl Into<PathBuf>) -> impl FnOnce(E) -> Self {
        |source| Self::Save { path: path.into(), source: source.into() }
    }
}

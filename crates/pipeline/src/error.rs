//! Why a stage failed or did not finish.

use std::path::{Path, PathBuf};

use phishcheck_trainer::{Status, TrainError};

pub(crate) type Result<T, E = PipelineError> = std::result::Result<T, E>;
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A stage failed or did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum PipelineError {
    #[error("{} is missing: run `{command}`", path.display())]
    MissingInput { path: PathBuf, command: String },
    /// A configuration value, an argument or an input file cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A training run was saved before its end, or an interrupt came after its last step.
    #[error("the pipeline stopped after {run}, whose status is: {status}")]
    Stopped { run: String, status: Status },
    #[error("{context}")]
    Context { context: String, source: Cause },
    #[error(transparent)]
    Corpus(#[from] phishcheck_corpus::CorpusError),
    #[error(transparent)]
    Device(#[from] phishcheck_encoder_burn::DeviceError),
    #[error(transparent)]
    Model(#[from] phishcheck_model::ModelError),
    #[error(transparent)]
    Report(#[from] phishcheck_report::ReportError),
    #[error(transparent)]
    Store(#[from] phishcheck_store::StoreError),
    #[error(transparent)]
    Train(#[from] TrainError),
}

impl PipelineError {
    /// For `map_err`: puts `context` in front of an error.
    pub(crate) fn context<E: Into<Cause>>(context: impl Into<String>) -> impl FnOnce(E) -> Self {
        |source| Self::Context { context: context.into(), source: source.into() }
    }

    /// For `map_err`: a failure to load `path`.
    pub(crate) fn loading<E: Into<Cause>>(path: &Path) -> impl FnOnce(E) -> Self {
        Self::context(format!("cannot load {}", path.display()))
    }
}

/// Formats a [`PipelineError::Invalid`].
macro_rules! invalid {
    ($($message:tt)+) => { $crate::PipelineError::Invalid(format!($($message)+)) };
}

/// Returns a [`PipelineError::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(invalid!($($message)+));
        }
    };
}

//! Why an evaluation could not be made or read.

use phishcheck_store::StoreError;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// An evaluation could not be made or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ReportError {
    #[error("evaluation.threshold is {0}, but must lie between 0 and 1")]
    Threshold(f64),
    #[error("cannot score {id}")]
    Score { id: String, source: Cause },
    #[error(transparent)]
    Corpus(#[from] phishcheck_corpus::CorpusError),
    #[error(transparent)]
    Detector(#[from] phishcheck::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

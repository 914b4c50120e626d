//! Failures that name their file.

use std::{
    error::Error,
    path::{Path, PathBuf},
};

use phishcheck_store::StoreError;

pub(crate) type Cause = Box<dyn Error + Send + Sync>;

/// A corpus could not be built, read or trusted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum CorpusError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{} is not a valid sources file: {problem}", path.display())]
    Config { path: PathBuf, problem: String },
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: Cause },
    #[error("{}, {location}: {problem}", path.display())]
    Row { path: PathBuf, location: String, problem: String },
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("cannot parse the stored message {id}")]
    Message { id: String, source: Cause },
    #[error("source {name} has no rows: {problem}")]
    EmptySource { name: String, problem: String },
    #[error("{} holds files that are not a corpus, and a build would replace them", directory.display())]
    Occupied { directory: PathBuf },
    #[error("{} has changed since the corpus was built", path.display())]
    Changed { path: PathBuf },
    #[error("the corpus in {} has no holdout named {name:?}", directory.display())]
    NoSuchHoldout { directory: PathBuf, name: String },
    #[error("the corpus in {} fails its checks: {failures}", directory.display())]
    Leak { directory: PathBuf, failures: String },
    #[error("{id} has the text of a validation or holdout row, which nothing may learn from")]
    GuardedText { id: String },
}

impl CorpusError {
    /// For `map_err`: a failure to make sense of `path`.
    pub(crate) fn reading<E: Into<Cause>>(path: &Path) -> impl Fn(E) -> Self {
        move |source| Self::Unreadable { path: path.to_owned(), source: source.into() }
    }
}

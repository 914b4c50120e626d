//! Why a model cannot be loaded, written or run.

use std::{
    error::Error,
    path::{Path, PathBuf},
};

use phishcheck_encoder::DeviceError;
use phishcheck_store::StoreError;

/// Why a model cannot be loaded, written or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum ModelError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("{} is corrupt", path.display())]
    Corrupt { path: PathBuf, source: Box<dyn Error + Send + Sync> },
    #[error("the model's output is NaN")]
    NotANumber,
}

impl ModelError {
    /// For `map_err`: the file `name` in `directory` is corrupt.
    pub(crate) fn corrupt<E: Into<Box<dyn Error + Send + Sync>>>(
        directory: &Path,
        name: &str,
    ) -> impl Fn(E) -> Self {
        move |source| Self::Corrupt { path: directory.join(name), source: source.into() }
    }
}

//! Failures that name their file.

use std::{
    io,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

/// A file could not be read, written or locked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum StoreError {
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is malformed", path.display())]
    Malformed { path: PathBuf, source: serde_json::Error },
    #[error("{} has format {actual}, and this program reads {}", path.display(), describe_formats(supported))]
    UnsupportedFormat { path: PathBuf, actual: u32, supported: RangeInclusive<u32> },
    #[error("{} is in use by another process", path.display())]
    Locked { path: PathBuf },
}

fn describe_formats(formats: &RangeInclusive<u32>) -> String {
    match (formats.start(), formats.end()) {
        (first, last) if first == last => format!("format {first}"),
        (first, last) => format!("formats {first} to {last}"),
    }
}

impl StoreError {
    /// For `map_err`: a failure to parse the JSON in `path`.
    pub fn parsing(path: &Path) -> impl Fn(serde_json::Error) -> Self + Copy {
        move |source| Self::Malformed { path: path.to_owned(), source }
    }

    /// For `map_err`: a failure to read `path`.
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Read { path: path.to_owned(), source }
    }

    /// For `map_err`: a failure to write `path`.
    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |source| Self::Write { path: path.to_owned(), source }
    }
}

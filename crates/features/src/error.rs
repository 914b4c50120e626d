//! Errors from building or opening a domain table.

use std::{io, path::PathBuf};

/// A domain table could not be built or opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum TableError {
    #[error("cannot read the domain list {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("invalid entry {entry:?} in {}: expected one domain per line", path.display())]
    Entry { path: PathBuf, entry: String },
    #[error("{} has no entries: expected one domain per line", path.display())]
    EmptyList { path: PathBuf },
    #[error("cannot construct the domain filter: {0}")]
    Construction(&'static str),
    #[error("invalid signature: expected a domain table of format 1")]
    Signature,
    #[error("inconsistent domain table: it has {actual} bytes, and its header implies {expected}")]
    Length { actual: usize, expected: u64 },
}

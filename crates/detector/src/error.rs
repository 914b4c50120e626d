//! The crate's error type, which exposes no type of a dependency.

use std::path::PathBuf;

use crate::MailError;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A failure to build a detector, assess a message or access a profile. The cause, where there is
/// one, is in [`source`](std::error::Error::source).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Mail(#[from] MailError),
    #[error("cannot load the model in {}", directory.display())]
    Model { directory: PathBuf, source: Cause },
    #[error("cannot load the built-in model")]
    BuiltinModel(#[source] Cause),
    #[error("this build has no built-in model: name a model directory")]
    NoModel,
    #[error("the model could not score the message")]
    Scoring(#[source] Cause),
    #[error("the assessment was cancelled")]
    Cancelled,
    #[error("invalid threshold {0}: expected a probability from 0 to 1")]
    Threshold(f64),
    #[error("{0:?} is not a device: use cpu, cuda or wgpu")]
    UnknownDevice(String),
    #[error("cannot start the scoring threads")]
    Threads(#[source] Cause),
    #[error("cannot use the profile in {}", directory.display())]
    Profile { directory: PathBuf, source: Cause },
    #[error("there is no profile to store the correction in")]
    NoProfile,
    #[error("{0:?} is not a domain name, such as example.com")]
    Domain(String),
    #[error(
        "{0:?} is a free-mail domain, where anyone can register an address: expected the \
         organisation's own domain, or a vendor's whole address"
    )]
    FreeMailDomain(String),
    #[error("{0:?} is a file name: expected one name or domain; import a CSV file instead")]
    FileName(String),
    #[error("invalid gateway {0:?}: expected the first word of its Authentication-Results header")]
    Gateway(String),
    #[error("the profile does not list {0:?}")]
    NotListed(String),
    #[error("cannot import {}: {problem}", path.display())]
    Import { path: PathBuf, problem: String },
}

impl Error {
    /// This error and its causes, on one line.
    pub(crate) fn format_with_causes(&self) -> String {
        let first: &dyn std::error::Error = self;
        let chain = std::iter::successors(Some(first), |error| error.source());
        chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }
}

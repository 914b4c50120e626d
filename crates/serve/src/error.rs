//! Server start-up errors.

use std::{io, net::SocketAddr};

use crate::access::MIN_TOKEN_LENGTH;

/// A failure to set up a server.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Error {
    #[error("invalid token: expected {MIN_TOKEN_LENGTH} or more ASCII characters, with no spaces")]
    WeakToken,
    #[error("{0} is not a loopback address, so it requires a token or public access")]
    Exposed(SocketAddr),
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
}

//! Resource limits.

use std::time::Duration;

use phishcheck::MAX_MESSAGE_BYTES;

/// Resource limits for one request and for the server. Start from the defaults.
///
/// ```
/// let mut limits = phishcheck_serve::Limits::default();
/// limits.batch_messages = 100;
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of a raw message, mailbox or archive, both as received and unpacked:
    /// 64 MiB, the mail parser's maximum.
    pub file_bytes: usize,
    /// Bytes of JSON, which carries no attachments: 16 MiB.
    pub json_bytes: usize,
    /// Total bytes of the request bodies being received, scored or responded to: 256 MiB.
    pub buffered_bytes: usize,
    /// Messages in a batch or mailbox: 1,000.
    pub batch_messages: usize,
    /// Requests for one message that are queued or running: 128.
    pub requests: usize,
    /// Batches that are running: 4.
    pub batches: usize,
    /// Connections that a [`Server`](crate::Server) keeps open: 512.
    pub connections: usize,
    /// The maximum pause in a request body: 10 s. A [`Server`](crate::Server) also applies it to
    /// reading request headers and to a stalled write.
    pub idle_timeout: Duration,
    /// The timeout for reading a complete request body, and for the graceful shutdown of a
    /// [`Server`](crate::Server): 60 s.
    pub deadline: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: MAX_MESSAGE_BYTES,
            json_bytes: 16 << 20,
            buffered_bytes: 256 << 20,
            batch_messages: 1000,
            requests: 128,
            batches: 4,
            connections: 512,
            idle_timeout: Duration::from_secs(10),
            deadline: Duration::from_secs(60),
        }
    }
}

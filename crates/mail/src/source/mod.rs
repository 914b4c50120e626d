//! Files, directories and streams to raw messages, one at a time.

mod archive;
mod directory;
mod stream;
mod transcode;

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::{fmt, iter};

use self::stream::UnpackMeter;
use crate::{Mail, MailError};

/// One message that has not been parsed yet, or the error that occurred in reading it.
#[derive(Debug)]
#[non_exhaustive]
pub struct RawMessage {
    /// The path of its file or the name of its stream, followed by `/` and the member's path if it
    /// is in a zip file.
    pub source: String,
    /// Its zero-based index in `source`.
    pub index: usize,
    /// The input for [`Mail::parse`].
    pub bytes: Result<Vec<u8>, MailError>,
}

impl RawMessage {
    /// A message that the caller has loaded, for example from a database.
    pub fn new(source: impl Into<String>, index: usize, bytes: Vec<u8>) -> Self {
        Self { source: source.into(), index, bytes: Ok(bytes) }
    }

    /// Parses the message.
    ///
    /// # Errors
    ///
    /// Returns the error in [`bytes`](Self::bytes), or that of [`Mail::parse`].
    pub fn parse(self) -> Result<Mail, MailError> {
        Mail::parse(&self.bytes?)
    }
}

/// The messages of a file, mailbox, archive, directory or stream, in order.
///
/// It holds one message at a time and parses none, so that callers can parse in parallel.
/// An error is an item like any other, and the following messages are still read.
///
/// Zip, gzip and zstd are unpacked, up to three levels deep. Unless the caller sets a limit, one
/// input may unpack to 256 MiB or to 200 times its size, whichever is larger.
pub struct Messages(Box<dyn Iterator<Item = RawMessage> + Send>);

impl Messages {
    /// Reads a message, a mailbox, an archive of these, or a Maildir or directory in name order.
    pub fn from_path(path: impl AsRef<Path>) -> Self {
        directory::read_path(path.as_ref())
    }

    /// Reads a message, a mailbox or an archive from a stream, such as standard input. A zip file
    /// is buffered, up to 256 MiB.
    pub fn from_reader(source: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        let meter = UnpackMeter::from_input_size(0);
        let messages =
            stream::read_stream(source.into(), Box::new(meter.count_input(reader)), &meter, 0);
        stream::stop_at_limit(messages)
    }

    /// Reads an untrusted upload. Unpacking ends with one [`MailError::UnpackedSize`] once its
    /// output exceeds `max_unpacked_bytes` in total, so 0 rejects all compressed input.
    pub fn from_bytes(
        source: impl Into<String>,
        bytes: Vec<u8>,
        max_unpacked_bytes: usize,
    ) -> Self {
        let meter = UnpackMeter::from_limit(max_unpacked_bytes as u64);
        stream::stop_at_limit(stream::read_seekable(source.into(), Cursor::new(bytes), &meter))
    }

    fn from_error(source: String, error: MailError) -> Self {
        Self(Box::new(iter::once(RawMessage { source, index: 0, bytes: Err(error) })))
    }

    /// Yields `error` for `source` if `messages` is empty.
    fn from_nonempty(
        messages: impl Iterator<Item = RawMessage> + Send + 'static,
        source: String,
        error: MailError,
    ) -> Self {
        let mut messages = messages.peekable();
        match messages.peek() {
            Some(_) => Self(Box::new(messages)),
            None => Self::from_error(source, error),
        }
    }
}

impl fmt::Debug for Messages {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Messages").finish_non_exhaustive()
    }
}

impl Iterator for Messages {
    type Item = RawMessage;

    fn next(&mut self) -> Option<RawMessage> {
        self.0.next()
    }
}

/// Recovers a [`MailError`] that a reader has wrapped in an [`io::Error`].
pub(crate) fn convert_io_error(error: io::Error) -> MailError {
    error.downcast().unwrap_or_else(MailError::Io)
}

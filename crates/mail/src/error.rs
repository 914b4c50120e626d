//! Why a message could not be read, and the limits past which it is rejected.

use std::{fmt, io};

/// The largest message that is read, in bytes.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Why a message could not be read. The caller knows the file, and names it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MailError {
    /// The file, directory or stream failed.
    #[error("cannot be read")]
    Io(#[from] io::Error),
    /// There is nothing but white space.
    #[error("is empty")]
    Empty,
    /// A directory holds no file that could be mail.
    #[error("is a directory with no mail in it")]
    EmptyDirectory,
    /// The bytes are neither text nor a known mail format.
    #[error("is binary data, not mail (expected .eml, .emlx, .msg, mbox or text)")]
    Binary,
    /// The bytes are an archive or a compressed file in the named format.
    #[error("is a {0} archive, not mail: unpack it first")]
    Archive(&'static str),
    /// The bytes are a table in the named format, which may hold many messages.
    #[error("is a {0} table, not mail: save its messages as .eml files or as an mbox")]
    Table(&'static str),
    /// The bytes are the described kind of file.
    #[error("is {0}, not mail (expected .eml, .emlx, .msg, mbox or text)")]
    NotMail(&'static str),
    /// A compressed input expands beyond its limit. The messages after this point are not read.
    #[error("unpacks to more than the limit of {max_bytes} bytes: unpack it first")]
    UnpackedSize {
        /// The limit for this input.
        max_bytes: u64,
    },
    /// One message was expected; read a mailbox with [`Messages`](crate::Messages).
    #[error("is a mailbox of several messages, where one message was expected")]
    Mailbox,
    /// An Outlook file is truncated or corrupt, or is some other Office document.
    #[error("is not a readable Outlook message")]
    Outlook(#[source] io::Error),
    /// The message is past a limit that real mail stays far below.
    #[error("is refused: {0}")]
    Limit(Limit),
    /// A parser panicked, which is a bug. Other messages are not affected.
    #[error("caused a panic in the mail parser")]
    Internal,
}

/// A bound on the resources that one message may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Bytes in a message.
    Size,
    /// Bytes decoded or decompressed from it, summed over its levels.
    Unpacked,
    /// Parts and attached messages inside one another.
    Nesting,
    /// Parts in a message, with those of attached messages.
    Parts,
    /// HTML elements or RTF groups open at once.
    HtmlDepth,
    /// Bytes of style sheets in one HTML part.
    StyleSize,
    /// Comparisons of a style selector with an element.
    StyleWork,
    /// Links in a message.
    Links,
    /// Redirects wrapped around one link.
    Redirects,
    /// Layers in a message: itself, and its attached, forwarded and quoted messages.
    Layers,
    /// Bytes of text in a message, summed over its layers.
    Text,
    /// Bytes that Unicode compatibility normalisation adds to that text.
    TextExpansion,
}

impl Limit {
    /// The largest accepted value.
    pub const fn maximum(self) -> usize {
        match self {
            Self::Size => MAX_MESSAGE_BYTES,
            Self::Unpacked => 2 * MAX_MESSAGE_BYTES,
            Self::Nesting => 32,
            Self::Parts => 10_000,
            Self::HtmlDepth => 20_000,
            Self::StyleSize => 2 << 20,
            Self::StyleWork => 20_000_000,
            Self::Links => 200_000,
            Self::Redirects => 32,
            Self::Layers => 500,
            Self::Text => MAX_MESSAGE_BYTES,
            Self::TextExpansion => 1 << 20,
        }
    }

    pub(crate) fn check(self, amount: usize) -> Result<(), MailError> {
        if amount > self.maximum() {
            return Err(MailError::Limit(self));
        }
        Ok(())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_bytes = matches!(
            self,
            Self::Size | Self::Unpacked | Self::StyleSize | Self::Text | Self::TextExpansion
        );
        let amount = self.maximum() >> if in_bytes { 20 } else { 0 };
        let unit = match self {
            Self::Size => "MiB a message",
            Self::Unpacked => "MiB of unpacked content",
            Self::Nesting => "levels of nested parts",
            Self::Parts => "parts",
            Self::HtmlDepth => "levels of nested markup",
            Self::StyleSize => "MiB of style sheets",
            Self::StyleWork => "style rule comparisons",
            Self::Links => "links",
            Self::Redirects => "redirects around a link",
            Self::Layers => "attached, forwarded or quoted messages",
            Self::Text => "MiB of text",
            Self::TextExpansion => "MiB of text added by Unicode normalisation",
        };
        write!(formatter, "over the limit of {amount} {unit}")
    }
}

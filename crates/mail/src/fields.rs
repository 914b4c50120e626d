//! The field types of [`Mail`](crate::Mail).

use std::fmt;

/// A mailbox from an address field, such as `From`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub(crate) name: Option<String>,
    pub(crate) address: Option<String>,
}

impl Address {
    /// The display name, which the sender chooses freely.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The address itself. An inline forward often gives only a name.
    pub fn address(&self) -> Option<&str> {
        self.address.as_deref()
    }

    /// What follows the address's last `@`.
    pub fn domain(&self) -> Option<&str> {
        Some(self.address()?.rsplit_once('@')?.1)
    }
}

/// How a message came to be inside another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Enclosure {
    /// As an attachment.
    Attached,
    /// Forwarded in the body, under a block of `From` and `Subject` lines.
    Inline,
    /// In the body of a reply, under such a block or under "On Monday, Ada wrote:".
    Quoted,
}

/// Why content that a client may display is missing from the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnparsedReason {
    /// S/MIME, PGP or rights-managed encryption.
    Encrypted,
    /// A body, attached message or `winmail.dat` that does not decode.
    Malformed,
    /// Content beyond a limit, such as header fields after the first MiB of a header block.
    OverLimit,
}

impl fmt::Display for UnparsedReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Encrypted => "encrypted content",
            Self::Malformed => "a malformed part",
            Self::OverLimit => "content beyond a size limit",
        })
    }
}

//! Attachments and inline images: what they are, and what was read from them.

#[cfg(feature = "attachments")]
mod content;
mod embedded;
mod kind;
#[cfg(feature = "attachments")]
mod markup;
mod open;

use std::fmt;

use sha2::{Digest, Sha256};

pub(crate) use self::embedded::{LENIENT_BASE64, extract_uuencoded_files, find_data_uri_images};
pub use self::kind::AttachmentKind;
pub(crate) use self::open::open_files;
use crate::Link;

/// An attached file and what was read from it. Its bytes are not retained.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attachment {
    name: String,
    media_type: Option<String>,
    size: Option<usize>,
    sha256: Option<String>,
    kind: AttachmentKind,
    findings: Findings,
}

/// What was read from a file and from the files inside it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Findings {
    unread_reason: Option<UnreadReason>,
    text: String,
    links: Vec<Link>,
    member_names: Vec<String>,
    has_password_field: bool,
    has_macros: bool,
    has_script: bool,
    has_executable: bool,
    has_large_image: bool,
}

impl Attachment {
    /// An attachment that has not been read. `bytes` is empty if the message only names the file.
    pub(crate) fn new(name: &str, media_type: &str, bytes: &[u8]) -> Self {
        let bytes = Some(bytes).filter(|bytes| !bytes.is_empty());
        let to_hex =
            |bytes| Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        Self {
            name: sanitize_name(name),
            media_type: (!media_type.is_empty()).then(|| media_type.to_owned()),
            size: bytes.map(<[u8]>::len),
            sha256: bytes.map(to_hex),
            kind: AttachmentKind::Unknown,
            findings: Findings {
                unread_reason: Some(UnreadReason::NoContent),
                ..Findings::default()
            },
        }
    }

    /// The file name as sent, with any direction controls that disguise it: escape it to show it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The lowercase media type that the sender declared, which need not match [`kind`](Self::kind).
    pub fn media_type(&self) -> Option<&str> {
        self.media_type.as_deref()
    }

    /// The size in bytes without transfer encoding; `None` if the message has no content for it.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// The SHA-256 digest in lowercase hexadecimal; `None` if the message has no content for it.
    pub fn sha256(&self) -> Option<&str> {
        self.sha256.as_deref()
    }

    /// The type, detected from the content.
    pub fn kind(&self) -> AttachmentKind {
        self.kind
    }

    /// Whether the file, with every file inside it, was read completely.
    pub fn is_read(&self) -> bool {
        self.findings.unread_reason.is_none()
    }

    /// The first cause for which some content was not read.
    pub fn unread_reason(&self) -> Option<UnreadReason> {
        self.findings.unread_reason
    }

    /// The text of the file and of the files inside it. An unread file may have partial text. The
    /// text of a message is in its layer, and that of an invitation is in the body.
    pub fn text(&self) -> &str {
        &self.findings.text
    }

    /// Its distinct links, including those in QR codes. They are also in
    /// [`Mail::links`](crate::Mail::links).
    pub fn links(&self) -> &[Link] {
        &self.findings.links
    }

    /// The paths of archive members and embedded files, at any depth. Escape them to show them.
    pub fn member_names(&self) -> &[String] {
        &self.findings.member_names
    }

    /// Whether it is or contains a web page with a password input.
    pub fn has_password_field(&self) -> bool {
        self.findings.has_password_field
    }

    /// Whether it is or contains a document with macros.
    pub fn has_macros(&self) -> bool {
        self.findings.has_macros
    }

    /// Whether it is or contains HTML or SVG with a script, event handler or refresh, or a PDF with
    /// a JavaScript or Launch action.
    pub fn has_script(&self) -> bool {
        self.findings.has_script
    }

    /// Whether it is or contains an [`AttachmentKind::Executable`], whatever its name.
    pub fn has_executable(&self) -> bool {
        self.findings.has_executable || self.kind == AttachmentKind::Executable
    }
}

fn sanitize_name(name: &str) -> String {
    name.trim().replace(char::is_control, "")
}

/// Why an [`Attachment`] was not read completely.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnreadReason {
    /// It, or a file inside it, requires a password or key.
    Encrypted,
    /// It is an image or a scan. QR codes were read; there is no OCR.
    ImageOnly,
    /// It is a web page whose content a script generates.
    ScriptOnly,
    /// There is no reader for its format, compression method or font encoding.
    UnsupportedFormat,
    /// It is truncated or corrupt.
    Malformed,
    /// It exceeds a limit for one attachment or for one message.
    LimitExceeded(ExceededLimit),
    /// A parser panicked.
    ParserPanic,
    /// The message names the file but does not contain it, or the file is empty.
    NoContent,
    /// The crate was built without its `attachments` feature.
    Disabled,
}

/// The limit in [`UnreadReason::LimitExceeded`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExceededLimit {
    /// The largest accepted amount.
    pub maximum: usize,
    /// The unit of `maximum`, such as `"pages"`.
    pub unit: &'static str,
}

impl UnreadReason {
    /// A stable `snake_case` identifier.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Encrypted => "encrypted",
            Self::ImageOnly => "image_only",
            Self::ScriptOnly => "script_only",
            Self::UnsupportedFormat => "unsupported_format",
            Self::Malformed => "malformed",
            Self::LimitExceeded(_) => "limit_exceeded",
            Self::ParserPanic => "parser_panic",
            Self::NoContent => "no_content",
            Self::Disabled => "disabled",
        }
    }
}

/// A clause that completes "The attachment was not read: …".
impl fmt::Display for UnreadReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Encrypted => "it is encrypted",
            Self::ImageOnly => "it is an image or a scan",
            Self::ScriptOnly => "a script generates its content",
            Self::UnsupportedFormat => "its format is not supported",
            Self::Malformed => "it is truncated or corrupt",
            Self::LimitExceeded(ExceededLimit { maximum, unit }) => {
                return write!(formatter, "it is over the limit of {maximum} {unit}");
            }
            Self::ParserPanic => "its parser failed",
            Self::NoContent => "the message does not contain it",
            Self::Disabled => "this build does not read attachments",
        })
    }
}

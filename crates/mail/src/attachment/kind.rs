//! Detects the type of a file from its content.

use memchr::memmem;

use crate::builder::FilePart;
use crate::text::starts_with_ignore_case;
use crate::{charset, format, html, mbox, outlook, rtf};

/// The prefix of a file that is examined for text, markup and a PDF header.
const HEAD_BYTES: usize = 4096;
/// The end-of-central-directory record of a zip file is within this suffix.
const ZIP_TAIL_BYTES: usize = (64 << 10) + 22;

/// The type of an attachment, detected from its content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachmentKind {
    /// A PDF.
    Pdf,
    /// A raster image.
    Image,
    /// An archive or a compressed file.
    Archive,
    /// An Office Open XML or OpenDocument file.
    Document,
    /// An OLE compound file, such as a `.doc` or `.xls`, or a OneNote section.
    LegacyDocument,
    /// Rich Text Format.
    Rtf,
    /// A web page.
    Html,
    /// An SVG image.
    Svg,
    /// Plain text, including source code and tables.
    Text,
    /// An iCalendar file.
    Calendar,
    /// A message or a mailbox.
    Message,
    /// A PE, ELF or Mach-O binary, a Java class, a Windows shortcut or compiled help.
    Executable,
    /// An ISO, UDF or virtual hard disk image.
    DiskImage,
    /// OpenPGP ciphertext or a rights-managed message.
    Encrypted,
    /// Audio or video.
    Media,
    /// None of the above.
    Unknown,
}

impl AttachmentKind {
    /// A stable `snake_case` identifier.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pdf => "pdf",
            Self::Image => "image",
            Self::Archive => "archive",
            Self::Document => "document",
            Self::LegacyDocument => "legacy_document",
            Self::Rtf => "rtf",
            Self::Html => "html",
            Self::Svg => "svg",
            Self::Text => "text",
            Self::Calendar => "calendar",
            Self::Message => "message",
            Self::Executable => "executable",
            Self::DiskImage => "disk_image",
            Self::Encrypted => "encrypted",
            Self::Media => "media",
            Self::Unknown => "unknown",
        }
    }
}

/// Offset, magic bytes and kind. A signature that text could start with has a non-text byte or is
/// only accepted in a binary file.
const SIGNATURES: [(usize, &[u8], AttachmentKind); 38] = {
    use AttachmentKind::*;
    [
        (0, b"\x89PNG", Image),
        (0, b"\xff\xd8\xff", Image),
        (0, b"GIF8", Image),
        (0, b"BM", Image),
        (8, b"WEBP", Image),
        (0, b"II*\0", Image),
        (0, b"MM\0*", Image),
        (4, b"ftyphei", Image),
        (4, b"ftypmif1", Image),
        (4, b"ftypavif", Image),
        (40, b" EMF", Image),
        (0, b"\xd7\xcd\xc6\x9a", Image),
        (0, b"PK\x03\x04", Archive),
        (0, b"\x1f\x8b", Archive),
        (0, b"Rar!\x1a", Archive),
        (0, b"7z\xbc\xaf", Archive),
        (0, b"\xfd7zXZ", Archive),
        (0, b"\x28\xb5\x2f\xfd", Archive),
        (0, b"BZh", Archive),
        (0, b"MSCF", Archive),
        (257, b"ustar", Archive),
        (0, b"\xe4\x52\x5c\x7b\x8c\xd8\xa7\x4d", LegacyDocument),
        (0, b"MZ", Executable),
        (0, b"\x7fELF", Executable),
        (0, b"\xcf\xfa\xed\xfe", Executable),
        (0, b"\xca\xfe\xba\xbe", Executable),
        (0, b"L\0\0\0\x01\x14\x02\0", Executable),
        (0, b"ITSF", Executable),
        (0x8001, b"CD001", DiskImage),
        (0x8001, b"BEA01", DiskImage),
        (0, b"conectix", DiskImage),
        (0, b"vhdxfile", DiskImage),
        (0, b"\x76\xe8\x04\x60\xc4\x11\xe3\x86", Encrypted),
        (0, b"RIFF", Media),
        (0, b"ID3", Media),
        (0, b"OggS", Media),
        (0, b"\x1a\x45\xdf\xa3", Media),
        (4, b"ftyp", Media),
    ]
};

impl FilePart {
    /// Windows ignores dots and spaces at the end of a name.
    pub(crate) fn has_extension(&self, extensions: &[&str]) -> bool {
        let name = self.name.as_deref().unwrap_or_default().trim_end_matches(['.', ' ']);
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        extensions.iter().any(|candidate| extension.eq_ignore_ascii_case(candidate))
    }

    /// Whether a mail client opens it as a message because of its media type.
    pub(super) fn is_declared_message(&self) -> bool {
        matches!(
            &*self.media_type,
            "message/rfc822"
                | "message/global"
                | "message/global-headers"
                | "text/rfc822-headers"
                | "application/vnd.ms-outlook"
        )
    }

    pub(super) fn is_declared_encrypted(&self) -> bool {
        self.media_type == "application/pgp-encrypted"
            || self.has_extension(&["gpg", "pgp", "rpmsg"])
                && self.media_type != "application/pgp-keys"
    }
}

/// The name and media type only decide among text formats, which have no reliable signature.
pub(super) fn detect_kind(file: &FilePart) -> AttachmentKind {
    let bytes = &file.bytes[..];
    let head = charset::strip_bom(&bytes[..bytes.len().min(HEAD_BYTES)]);
    let head = head.trim_ascii_start();
    let is_declared_html = matches!(&*file.media_type, "text/html" | "application/xhtml+xml")
        || file.has_extension(&["htm", "html", "shtml", "xhtml", "xht", "hta"]);
    let is_declared_message =
        file.is_declared_message() || file.has_extension(&["eml", "emlx", "msg"]);
    // A browser renders a page that is padded or prefixed to resemble another format.
    if is_declared_html
        && !file.is_declared_message()
        && contains_tag(bytes, &["script", "form", "body"])
    {
        return AttachmentKind::Html;
    }
    if bytes.starts_with(outlook::TNEF_MAGIC) || outlook::is_msg(bytes) {
        return AttachmentKind::Message;
    }
    if bytes.starts_with(outlook::MSG_MAGIC) {
        return if is_declared_message {
            AttachmentKind::Message
        } else {
            AttachmentKind::LegacyDocument
        };
    }
    let is_binary = is_binary(head);
    let signature = SIGNATURES.iter().find(|(offset, magic, _)| {
        bytes.get(*offset..).is_some_and(|rest| rest.starts_with(magic))
            && (is_binary || !magic.is_ascii())
    });
    if let Some(&(_, _, kind)) = signature {
        kind
    } else if head.starts_with(b"%PDF-") {
        AttachmentKind::Pdf
    } else if format::is_message(bytes) || mbox::starts_with_separator(head) || is_declared_message
    {
        AttachmentKind::Message
    } else if memmem::find(head, b"%PDF-").is_some() && memmem::find(bytes, b"endobj").is_some() {
        AttachmentKind::Pdf
    // Word accepts the first four bytes of the signature.
    } else if head.starts_with(&rtf::RTF_MAGIC[..4]) {
        AttachmentKind::Rtf
    } else if is_binary && has_zip_directory(bytes) {
        AttachmentKind::Archive
    } else if is_declared_html {
        AttachmentKind::Html
    } else if is_binary {
        if file.is_declared_encrypted() {
            AttachmentKind::Encrypted
        } else {
            AttachmentKind::Unknown
        }
    } else {
        detect_text_kind(file, head)
    }
}

fn detect_text_kind(file: &FilePart, head: &[u8]) -> AttachmentKind {
    let is_markup = head.starts_with(b"<");
    if head.starts_with(b"-----BEGIN PGP MESSAGE-----") {
        AttachmentKind::Encrypted
    } else if starts_with_ignore_case(head, "BEGIN:VCALENDAR") || file.media_type == "text/calendar"
    {
        AttachmentKind::Calendar
    } else if html::is_document(head) || is_markup && contains_tag(head, &["html"]) {
        AttachmentKind::Html
    } else if is_markup && contains_tag(&file.bytes, &["svg"]) || file.has_extension(&["svg"]) {
        AttachmentKind::Svg
    } else if is_markup && contains_tag(head, &["script", "form", "iframe", "input", "a"]) {
        AttachmentKind::Html
    } else {
        AttachmentKind::Text
    }
}

fn is_binary(head: &[u8]) -> bool {
    let is_control = |byte: &&u8| byte.is_ascii_control() && !b"\t\n\x0c\r\x1b".contains(byte);
    head.contains(&0) || head.iter().filter(is_control).count() * 32 > head.len()
}

/// Archivers find a zip file from its end, whatever precedes it.
pub(super) fn has_zip_directory(bytes: &[u8]) -> bool {
    memmem::rfind(&bytes[bytes.len().saturating_sub(ZIP_TAIL_BYTES)..], b"PK\x05\x06").is_some()
}

fn contains_tag(bytes: &[u8], names: &[&str]) -> bool {
    memchr::memchr_iter(b'<', bytes).any(|offset| {
        let rest = &bytes[offset + 1..];
        names.iter().any(|name| {
            starts_with_ignore_case(rest, name)
                && rest
                    .get(name.len())
                    .is_some_and(|next| next.is_ascii_whitespace() || b">/".contains(next))
        })
    })
}

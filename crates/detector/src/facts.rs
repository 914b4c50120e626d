//! Facts about a message, in the form that records give them.

use serde::Serialize;

use crate::{Attachment, Authentication, Check};

/// The sender checks as the receiving server reported them. Each is `pass`, `fail`, `softfail` or
/// `inconclusive`, or `None` if the server reported nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AuthenticationSummary {
    /// The SPF result.
    pub spf: Option<&'static str>,
    /// The DKIM result.
    pub dkim: Option<&'static str>,
    /// The DMARC result.
    pub dmarc: Option<&'static str>,
    /// The `From` domain, if a pass that is aligned with it verifies it.
    pub verified_domain: Option<String>,
}

impl From<&Authentication> for AuthenticationSummary {
    fn from(authentication: &Authentication) -> Self {
        let to_name = |check| match check {
            Check::Pass => "pass",
            Check::Fail => "fail",
            Check::SoftFail => "softfail",
            _ => "inconclusive",
        };
        Self {
            spf: authentication.spf.map(to_name),
            dkim: authentication.dkim.map(to_name),
            dmarc: authentication.dmarc.map(to_name),
            verified_domain: authentication.verified_domain.clone(),
        }
    }
}

/// One attached file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AttachmentSummary {
    /// The file name as sent. Escape it before display.
    pub name: String,
    /// The declared media type.
    pub media_type: Option<String>,
    /// The size in bytes; `None` if the message names the file without containing it.
    pub size: Option<usize>,
    /// The SHA-256 of the content in hexadecimal; `None` if `size` is.
    pub sha256: Option<String>,
    /// Whether all its content was extracted and scored.
    pub read: bool,
    /// Why `read` is false.
    pub unread_reason: Option<String>,
}

impl From<&Attachment> for AttachmentSummary {
    fn from(attachment: &Attachment) -> Self {
        Self {
            name: attachment.name().to_owned(),
            media_type: attachment.media_type().map(str::to_owned),
            size: attachment.size(),
            sha256: attachment.sha256().map(str::to_owned),
            read: attachment.is_read(),
            unread_reason: attachment.unread_reason().map(|reason| reason.to_string()),
        }
    }
}

/// A value to block or to search logs for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Indicator {
    /// `ip`, `address`, `domain`, `url`, `phone`, `wallet` or `sha256`.
    pub kind: &'static str,
    /// The value, not defanged.
    pub value: String,
}

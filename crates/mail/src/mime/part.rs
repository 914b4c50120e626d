//! One MIME part: its media type, file name, body and children.

use std::borrow::Cow;

use mail_parser::{ContentType, Encoding, HeaderName, MessagePart};

use super::header::HeaderBlock;
use super::transfer::{self, TextBody};
use crate::MailError;
use crate::budget::Budget;
use crate::builder::FilePart;
use crate::text::{lines_with_offsets, starts_with_ignore_case};

/// Of a repeated field, the first counts, whereas the accessors of [`MessagePart`] use the last.
pub(super) struct Part<'a> {
    inner: MessagePart<'a>,
    pub(super) headers: HeaderBlock<'a>,
    content_type: Option<ContentType<'a>>,
    disposition: Option<ContentType<'a>>,
}

impl<'a> Part<'a> {
    pub(super) fn new(inner: MessagePart<'a>) -> Self {
        let parse_first =
            |name: HeaderName| inner.headers().all(name).next()?.value().as_content_type();
        Self {
            inner,
            headers: HeaderBlock::new(inner),
            content_type: parse_first(HeaderName::ContentType)
                .filter(|value| value.subtype().is_some()),
            disposition: parse_first(HeaderName::ContentDisposition),
        }
    }

    /// The lowercase type and subtype; empty if they are missing or malformed.
    pub(super) fn media_type(&self) -> (&'a str, &'a str) {
        self.content_type
            .map_or(("", ""), |value| (value.ctype(), value.subtype().unwrap_or_default()))
    }

    /// Whether a client that obeys the last `Content-Type` field would display a body that the
    /// first one declares to be a file.
    pub(super) fn has_conflicting_types(&self) -> bool {
        let is_displayed = |main_type| matches!(main_type, "" | "text" | "multipart");
        !is_displayed(self.media_type().0)
            && self.inner.content_type().is_some_and(|last| is_displayed(last.ctype()))
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&'a str> {
        self.content_type?.attribute(name)
    }

    pub(super) fn has_parameter(&self, name: &str, value: &str) -> bool {
        self.parameter(name).is_some_and(|actual| actual.eq_ignore_ascii_case(value))
    }

    pub(super) fn file_name(&self) -> Option<&'a str> {
        let file_name = self.disposition.and_then(|disposition| disposition.attribute("filename"));
        [file_name, self.parameter("name")]
            .into_iter()
            .flatten()
            .find(|name| !name.trim().is_empty())
    }

    pub(super) fn is_attachment(&self) -> bool {
        self.disposition.is_some_and(|disposition| disposition.is_attachment())
    }

    pub(super) fn children(&self) -> impl ExactSizeIterator<Item = Part<'a>> + use<'a> {
        self.inner.children().map(Part::new)
    }

    /// Clients also accept the name of an encoding in quotes, or with a `;` after it.
    fn encoding(&self) -> Encoding {
        let mut fields = self.inner.headers().all(HeaderName::ContentTransferEncoding);
        let parse_name = |value: &[u8]| {
            let name = value.strip_prefix(b"\"").unwrap_or(value);
            [("base64", Encoding::Base64), ("quoted-printable", Encoding::QuotedPrintable)]
                .into_iter()
                .find_map(|(prefix, encoding)| {
                    starts_with_ignore_case(name, prefix).then_some(encoding)
                })
        };
        fields
            .find_map(|field| parse_name(field.raw_value().trim_ascii()))
            .unwrap_or(self.inner.encoding())
    }

    /// Returns the body without its transfer encoding.
    pub(super) fn decode_body(&self, budget: &mut Budget) -> Result<Cow<'a, [u8]>, MailError> {
        let bytes = transfer::decode(self.headers.body(), self.encoding());
        self.count_decoded(&bytes, budget)?;
        Ok(bytes)
    }

    /// Like [`decode_body`](Self::decode_body), for a body that is displayed as text.
    pub(super) fn decode_text_body(&self, budget: &mut Budget) -> Result<TextBody<'a>, MailError> {
        let body = transfer::decode_text(self.headers.body(), self.encoding());
        self.count_decoded(&body.bytes, budget)?;
        Ok(body)
    }

    fn count_decoded(&self, bytes: &[u8], budget: &mut Budget) -> Result<(), MailError> {
        budget.count_unpacked(if self.encoding() == Encoding::None { 0 } else { bytes.len() })
    }

    pub(super) fn to_file(&self, budget: &mut Budget) -> Result<FilePart, MailError> {
        Ok(FilePart {
            name: self.file_name().map(str::to_owned),
            media_type: match self.media_type() {
                ("", _) => String::new(),
                (main_type, subtype) => format!("{main_type}/{subtype}"),
            },
            charset: self.parameter("charset").map(str::to_owned),
            is_attachment: self.is_attachment(),
            has_content_id: self.inner.headers().contains(HeaderName::ContentId),
            bytes: self.decode_body(budget)?.into(),
        })
    }

    /// For a multipart whose declared boundary is missing or unused, returns its body under a
    /// header that declares the first delimiter line in it.
    pub(super) fn repair_boundary(&self) -> Option<Vec<u8>> {
        let body = self.headers.body();
        let lines = || lines_with_offsets(body).map(|(_, line)| line);
        let (delimiter, _) = lines().zip(lines().skip(1)).find(|(line, next_line)| {
            line.starts_with(b"--") && starts_with_ignore_case(next_line, "content-")
        })?;
        let subtype = self.media_type().1.split(' ').next()?;
        let header = format!("Content-Type: multipart/{subtype}; boundary=\"");
        Some([header.as_bytes(), delimiter[2..].trim_ascii_end(), b"\"\n\n", body].concat())
    }
}

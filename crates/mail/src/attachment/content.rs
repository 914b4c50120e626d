//! Reads an attachment and, recursively, the files inside it.
//!
//! No failure here rejects the message: it becomes the attachment's [`UnreadReason`].

use std::borrow::Cow;
use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};

use phishcheck_extract::{ExtractError, Format, MIN_WORD_COUNT, Resource, count_words, extract};

use super::kind::{detect_kind, has_zip_directory};
use super::{AttachmentKind, ExceededLimit, Findings, UnreadReason, markup, sanitize_name};
use crate::budget::Budget;
use crate::builder::{FilePart, MailBuilder};
use crate::{
    Enclosure, Link, LinkOrigin, Mail, MailError, calendar, charset, format, html, links, mbox,
    outlook, reader, redirect, rtf,
};

/// The longer and the shorter side, in pixels, from which an image can display a whole message.
const LARGE_IMAGE_SIDES: (u32, u32) = (300, 200);

/// Reads `file`, and refines `kind` if a zip file is a document. Messages inside it become
/// attached layers of `builder`.
pub(super) fn read_file(
    file: &FilePart,
    kind: &mut AttachmentKind,
    builder: &mut MailBuilder,
    budget: &mut Budget,
) -> Findings {
    // The limits of the mail parsers apply to each attachment separately, so that exceeding one
    // leaves the message its own budget. The extraction budget bounds the sum.
    let mut own_budget = Budget::default();
    std::mem::swap(&mut own_budget.extraction, &mut budget.extraction);
    let mut reader = FileReader {
        findings: Findings::default(),
        layers: &mut builder.mail.forwarded,
        budget: &mut own_budget,
    };
    let result = reader.read_nested(file, kind);
    reader.record(result);
    let mut findings = reader.findings;
    std::mem::swap(&mut own_budget.extraction, &mut budget.extraction);
    let mut seen = HashSet::new();
    findings.links.retain(|link| seen.insert(link.clone()));
    if let Some(reason) = findings.unread_reason {
        tracing::debug!(kind = kind.as_str(), reason = reason.as_str(), "attachment not read");
    }
    findings
}

struct FileReader<'a> {
    findings: Findings,
    layers: &'a mut Vec<Mail>,
    budget: &'a mut Budget,
}

impl FileReader<'_> {
    /// Keeps the first reason, except that any other replaces `ImageOnly`, which is the mildest.
    fn record(&mut self, result: Result<(), UnreadReason>) {
        if result.is_err()
            && matches!(self.findings.unread_reason, None | Some(UnreadReason::ImageOnly))
        {
            self.findings.unread_reason = result.err();
        }
    }

    fn read_nested(
        &mut self,
        file: &FilePart,
        kind: &mut AttachmentKind,
    ) -> Result<(), UnreadReason> {
        self.budget.extraction.enter_file()?;
        let result = panic::catch_unwind(AssertUnwindSafe(|| self.read_by_kind(file, kind)));
        self.budget.extraction.leave_file();
        result.unwrap_or(Err(UnreadReason::ParserPanic))
    }

    fn read_by_kind(
        &mut self,
        file: &FilePart,
        kind: &mut AttachmentKind,
    ) -> Result<(), UnreadReason> {
        use AttachmentKind::*;
        let (bytes, label) = (&file.bytes[..], file.charset.as_deref());
        self.findings.has_executable |= *kind == Executable;
        self.budget.extraction.check_timeout()?;
        let format = match kind {
            _ if bytes.is_empty() => return Err(UnreadReason::NoContent),
            Pdf => Format::Pdf,
            Image => Format::Image,
            Archive if bytes.starts_with(b"\x1f\x8b") => Format::Gzip,
            Archive if bytes.starts_with(b"PK") || has_zip_directory(bytes) => Format::Zip,
            LegacyDocument if bytes.starts_with(outlook::MSG_MAGIC) => Format::Ole,
            Html => return self.read_html(&decode_markup(bytes, label)),
            Svg => return self.read_svg(&decode_markup(bytes, label)),
            Rtf => return self.read_rtf(bytes),
            Text => return self.read_text(&charset::decode(bytes, label)),
            Calendar => return self.read_invitation(file),
            Message => return self.read_messages(bytes),
            Encrypted => return Err(UnreadReason::Encrypted),
            _ => return Err(UnreadReason::UnsupportedFormat),
        };
        self.read_binary(format, bytes, kind)
    }

    fn read_binary(
        &mut self,
        format: Format,
        bytes: &[u8],
        kind: &mut AttachmentKind,
    ) -> Result<(), UnreadReason> {
        let content = extract(format, bytes, &mut self.budget.extraction);
        if content.is_document {
            *kind = AttachmentKind::Document;
        }
        self.findings.has_large_image |= content.image_size.is_some_and(|(width, height)| {
            width.max(height) >= LARGE_IMAGE_SIDES.0 && width.min(height) >= LARGE_IMAGE_SIDES.1
        });
        self.findings.has_macros |= content.has_macros;
        self.findings.has_script |= content.has_script;
        for target in content.links.iter().filter(|target| is_remote_target(target)) {
            let result = self.push_link(Link::new(target, None), LinkOrigin::Attachment);
            self.record(result);
        }
        let text = self.collect_links(&build_plain_text(&content.text), LinkOrigin::Attachment);
        self.append_text(&text);
        for payload in &content.qr_codes {
            let result = self.read_qr_payload(payload);
            self.record(result);
        }
        for embedded in content.files {
            let is_member = !embedded.is_illustration;
            match embedded.bytes {
                Some(bytes) => {
                    let file = FilePart { name: Some(embedded.name), bytes, ..FilePart::default() };
                    self.read_embedded(&file, is_member)
                }
                None if is_member => self.list_member(&embedded.name),
                None => {}
            }
        }
        content.error.map_or(Ok(()), |error| Err(error.into()))
    }

    /// An illustration, unlike a member, is not listed and need not be readable, unless its content
    /// is not an image at all.
    fn read_embedded(&mut self, file: &FilePart, is_member: bool) {
        use AttachmentKind::{Image, Svg, Text, Unknown};
        let mut kind = detect_kind(file);
        let is_member = is_member || !matches!(kind, Image | Svg | Text | Unknown);
        if is_member {
            self.list_member(file.name.as_deref().unwrap_or_default());
        }
        match self.read_nested(file, &mut kind) {
            Err(UnreadReason::NoContent) => {}
            result @ Err(UnreadReason::LimitExceeded(_) | UnreadReason::ParserPanic) => {
                self.record(result)
            }
            result if is_member => self.record(result),
            _ => {}
        }
    }

    fn list_member(&mut self, name: &str) {
        if !name.is_empty() {
            self.findings.member_names.push(sanitize_name(name));
        }
    }

    fn read_qr_payload(&mut self, payload: &str) -> Result<(), UnreadReason> {
        let payload = payload.trim();
        let is_url = payload.contains("://")
            || links::starts_with_host(payload)
            || payload.starts_with("mailto:");
        if is_url && !payload.contains(char::is_whitespace) {
            return self.add_link(Link::new(payload, None), LinkOrigin::QrCode);
        }
        let text = self.collect_links(&build_plain_text(payload), LinkOrigin::QrCode);
        self.charge_text(&text)
    }

    fn read_text(&mut self, text: &str) -> Result<(), UnreadReason> {
        self.read_rendered(&build_plain_text(text)).map(drop)
    }

    fn read_html(&mut self, source: &str) -> Result<(), UnreadReason> {
        let has_script = self.read_active_content(source);
        let mut page = MailBuilder::default();
        page.push_html(source, self.budget)?;
        let word_count = self.read_rendered(&page)?;
        check_word_count(word_count, has_script, page.text.image_count() > 0)
    }

    fn read_svg(&mut self, source: &str) -> Result<(), UnreadReason> {
        let has_script = self.read_active_content(source);
        let text_start = self.findings.text.len();
        let result = self.read_binary(Format::Svg, source.as_bytes(), &mut AttachmentKind::Svg);
        for image in super::find_data_uri_images(source) {
            self.read_embedded(&image, false);
        }
        result.and(check_word_count(
            count_words(&self.findings.text[text_start..]),
            has_script,
            true,
        ))
    }

    /// Notes scripts and password inputs, adds the targets of forms and redirects, and returns
    /// whether `source` has a script.
    fn read_active_content(&mut self, source: &str) -> bool {
        let has_script = markup::has_script(source);
        self.findings.has_script |= has_script;
        self.findings.has_password_field |= markup::has_password_input(source);
        let result = markup::find_navigation_targets(source)
            .try_for_each(|target| self.add_link(Link::new(&target, None), LinkOrigin::Attachment));
        self.record(result);
        has_script
    }

    fn read_rtf(&mut self, source: &[u8]) -> Result<(), UnreadReason> {
        let mut document = MailBuilder::default();
        rtf::push_rtf(source, &mut document, self.budget)?;
        let word_count = self.read_rendered(&document)?;
        if memchr::memmem::find(source, br"\objdata").is_some() {
            return Err(UnreadReason::UnsupportedFormat);
        }
        check_word_count(word_count, false, document.text.image_count() > 0)
    }

    fn read_invitation(&mut self, file: &FilePart) -> Result<(), UnreadReason> {
        let invitation = calendar::parse(&file.bytes, file.charset.as_deref(), self.budget)?;
        self.read_text(&invitation.text)?;
        for file in &invitation.files {
            self.budget.extraction.charge(Resource::Members, 1)?;
            self.read_embedded(file, true);
        }
        invitation
            .links
            .into_iter()
            .try_for_each(|link| self.add_link(link, LinkOrigin::Attachment))
    }

    fn read_messages(&mut self, bytes: &[u8]) -> Result<(), UnreadReason> {
        for bytes in mbox::split_messages(bytes) {
            self.budget.extraction.check_timeout()?;
            let mail = reader::finish(format::parse(&bytes?, self.budget)?, self.budget)?;
            self.budget.extraction.charge(Resource::Layers, mail.layers().count())?;
            let text_length = mail.layers().map(|layer| layer.body().len()).sum();
            self.budget.extraction.charge(Resource::TextBytes, text_length)?;
            self.layers.push(Mail { enclosure: Some(Enclosure::Attached), ..mail });
        }
        Ok(())
    }

    /// Adds the text, links and embedded files of `page`, and returns its number of words.
    fn read_rendered(&mut self, page: &MailBuilder) -> Result<usize, UnreadReason> {
        self.findings.has_password_field |=
            page.text.counts.iter().any(|counts| counts.password_field);
        let text = self.collect_links(page, LinkOrigin::Attachment);
        self.charge_text(&text)?;
        for file in &page.files {
            self.budget.extraction.charge(Resource::Members, 1)?;
            self.read_embedded(file, !file.has_content_id);
        }
        Ok(count_words(&text))
    }

    /// Adds the links of `page`, and returns its text with the URLs in it unwrapped.
    fn collect_links(&mut self, page: &MailBuilder, origin: LinkOrigin) -> String {
        let mut links = Vec::new();
        let text =
            links::collect(page.text.as_str(), 0..page.text.len(), &page.text.anchors, &mut links);
        let result = links.into_iter().try_for_each(|link| self.add_link(link, origin));
        self.record(result);
        text
    }

    fn add_link(&mut self, link: Link, origin: LinkOrigin) -> Result<(), UnreadReason> {
        self.budget.extraction.charge(Resource::Links, 1)?;
        self.push_link(link, origin)
    }

    /// Adds a link that has been charged to the budget.
    fn push_link(&mut self, link: Link, origin: LinkOrigin) -> Result<(), UnreadReason> {
        if redirect::is_wrapped(link.target()) {
            return Err(MailError::Limit(crate::Limit::Redirects).into());
        }
        self.findings.links.push(link.with_origin(origin));
        Ok(())
    }

    /// Appends as much of `text` as the budget allows.
    fn charge_text(&mut self, text: &str) -> Result<(), UnreadReason> {
        let extraction = &mut self.budget.extraction;
        let length = text.floor_char_boundary(extraction.remaining(Resource::TextBytes));
        extraction.charge(Resource::TextBytes, length)?;
        let result = extraction.charge(Resource::TextBytes, text.len() - length);
        self.append_text(&text[..length]);
        Ok(result?)
    }

    fn append_text(&mut self, text: &str) {
        if !text.is_empty() && !self.findings.text.is_empty() {
            self.findings.text.push_str("\n\n");
        }
        self.findings.text.push_str(text);
    }
}

/// A byte order mark overrides the declared charset, as in a browser.
fn decode_markup<'a>(bytes: &'a [u8], label: Option<&str>) -> Cow<'a, str> {
    match charset::strip_bom(bytes) {
        Cow::Borrowed(bytes) => html::decode(bytes, label),
        Cow::Owned(transcoded) => String::from_utf8_lossy(&transcoded).into_owned().into(),
    }
}

fn build_plain_text(text: &str) -> MailBuilder {
    let mut builder = MailBuilder::default();
    builder.push_plain(text);
    builder
}

/// A page with few words is unread if a script or an image may supply its content.
fn check_word_count(
    word_count: usize,
    has_script: bool,
    has_image: bool,
) -> Result<(), UnreadReason> {
    match word_count {
        ..MIN_WORD_COUNT if has_script => Err(UnreadReason::ScriptOnly),
        ..MIN_WORD_COUNT if has_image => Err(UnreadReason::ImageOnly),
        _ => Ok(()),
    }
}

/// Excludes bookmarks and paths on the author's computer, such as that of a document template.
fn is_remote_target(target: &str) -> bool {
    match url::Url::parse(target) {
        Ok(url) if url.scheme() == "file" => {
            url.has_host() || url.path().starts_with("//") || target.contains(r"\\")
        }
        // A one-letter scheme is a drive.
        Ok(url) => url.scheme().len() > 1,
        Err(_) => target.starts_with(r"\\") || target.starts_with("www.") || target.contains("://"),
    }
}

impl From<ExtractError> for UnreadReason {
    fn from(error: ExtractError) -> Self {
        match error {
            ExtractError::Encrypted => Self::Encrypted,
            ExtractError::ImageOnly => Self::ImageOnly,
            ExtractError::UnsupportedFormat => Self::UnsupportedFormat,
            ExtractError::Malformed => Self::Malformed,
            ExtractError::LimitExceeded { resource, limit } => {
                Self::LimitExceeded(ExceededLimit { maximum: limit, unit: resource.unit() })
            }
            ExtractError::ParserPanic => Self::ParserPanic,
        }
    }
}

impl From<MailError> for UnreadReason {
    fn from(error: MailError) -> Self {
        match error {
            MailError::Limit(limit) => Self::LimitExceeded(ExceededLimit {
                maximum: limit.maximum(),
                unit: describe_unit(limit),
            }),
            _ => Self::Malformed,
        }
    }
}

fn describe_unit(limit: crate::Limit) -> &'static str {
    use crate::Limit::*;
    match limit {
        Size | Unpacked | StyleSize => "bytes",
        Nesting | HtmlDepth => "levels of nesting",
        Links => "links",
        Redirects => "redirects around a link",
        _ => "parts or elements",
    }
}

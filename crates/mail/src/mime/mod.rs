//! Selects what a mail client displays from the MIME tree that `mail-parser` builds.

mod address;
mod header;
mod part;
mod smime;
mod transfer;

use std::cmp::Reverse;
use std::sync::LazyLock;

pub(crate) use header::{
    HeaderKind, classify_headers, is_field, read_headers, starts_with_headers,
};
use mail_parser::{HeaderForm, HeaderName, Message, MessageParser, PartFlags};
use part::Part;

use crate::budget::Budget;
use crate::builder::{FilePart, MailBuilder};
use crate::{Limit, MailError, UnparsedReason, charset, html, mbox, pgp, rtf};

/// The library's limits lie just above those of [`Limit`], so that [`Budget`] names the one that
/// is exceeded. Fields that may hold 8-bit text stay raw until their charset is known.
static PARSER: LazyLock<MessageParser> = LazyLock::new(|| {
    use HeaderName::{Cc, From, ReplyTo, Subject, To};
    let parser = MessageParser::new()
        .max_depth(Limit::Nesting.maximum() + 2)
        .max_parts(2 * Limit::Parts.maximum() + 2)
        .max_encoded_nesting(0);
    [Subject, From, ReplyTo, To, Cc]
        .into_iter()
        .fold(parser, |parser, name| parser.header(name, HeaderForm::Raw))
});

/// Parses an RFC 5322 message, which may start with an mbox separator line.
pub(crate) fn read(source: &[u8], budget: &mut Budget) -> Result<MailBuilder, MailError> {
    let source = if mbox::starts_with_separator(source) { skip_line(source) } else { source };
    let mut builder = MailBuilder::default();
    let Some(message) = parse_entity(source, &mut builder) else { return Ok(builder) };
    let root = Part::new(message.root_part());
    builder.push_plain(&charset::decode(&root.headers.collect_body_lines(), None));
    let mut walker = Walker { builder: &mut builder, charset: None };
    walker.visit_part(&root, budget)?;
    let charset = walker.charset;
    root.headers.fill_mail(&mut builder.mail, charset.as_deref());
    Ok(builder)
}

/// Adds the content of a MIME entity that was wrapped in another format.
pub(crate) fn push_entity(
    entity: &[u8],
    builder: &mut MailBuilder,
    budget: &mut Budget,
) -> Result<(), MailError> {
    budget.count_unpacked(entity.len())?;
    let Some(message) = parse_entity(entity, builder) else { return Ok(()) };
    let root = Part::new(message.root_part());
    budget.nested(|budget| Walker { builder, charset: None }.visit_part(&root, budget))
}

/// Adds the signed content of an S/MIME `envelope`, or records why it has none.
pub(crate) fn push_smime(
    envelope: &[u8],
    builder: &mut MailBuilder,
    budget: &mut Budget,
) -> Result<(), MailError> {
    match smime::extract_content(envelope) {
        Ok(entity) => push_entity(&entity, builder, budget)?,
        Err(reason) => builder.mark_unparsed(reason),
    }
    Ok(())
}

/// Returns the MIME tree of `entity`. An entity without a header block is added as plain text.
fn parse_entity<'a>(entity: &'a [u8], builder: &mut MailBuilder) -> Option<Message<'a>> {
    let Some(message) = PARSER.parse(entity) else {
        builder.push_plain(&charset::decode(entity, None));
        return None;
    };
    let skipped_input = PartFlags::LIMIT_REACHED | PartFlags::HEADER_LIMIT;
    if message.parts().any(|part| part.flags().intersects(skipped_input)) {
        builder.mark_unparsed(UnparsedReason::OverLimit);
    }
    Some(message)
}

fn skip_line(bytes: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', bytes).map_or(&[], |index| &bytes[index + 1..])
}

struct Walker<'a> {
    builder: &'a mut MailBuilder,
    /// The charset of the first body part that declares one.
    charset: Option<String>,
}

impl Walker<'_> {
    fn visit_part(&mut self, part: &Part, budget: &mut Budget) -> Result<(), MailError> {
        if part.has_conflicting_types() {
            self.builder.mark_unparsed(UnparsedReason::Malformed);
        }
        let name = part.file_name();
        // Some clients give the body a file name too.
        let is_body = !part.is_attachment()
            && name.is_none_or(|name| {
                self.builder.visible_len() == 0 && !has_extension(name, &["eml", "emlx", "msg"])
            });
        match part.media_type() {
            ("multipart", "encrypted") => self.builder.mark_unparsed(UnparsedReason::Encrypted),
            ("multipart", _) => budget.nested(|budget| self.visit_multipart(part, budget))?,
            ("text" | "application", "rtf") if is_body && name.is_none() => {
                rtf::push_rtf(&part.decode_body(budget)?, self.builder, budget)?
            }
            ("text", "calendar" | "rtf" | "rfc822-headers") => self.add_file(part, budget)?,
            ("text" | "", _) | ("application", "xhtml+xml") if is_body => {
                // A script that is declared as the body is also an attachment.
                let body_extensions = ["txt", "htm", "html", "shtml", "xhtml"];
                if name.is_some_and(|name| {
                    name.contains('.') && !has_extension(name, &body_extensions)
                }) {
                    self.add_file(part, budget)?;
                }
                self.push_body(part, budget)?
            }
            ("application", "pkcs7-signature" | "x-pkcs7-signature" | "pgp-signature")
                if name.is_none_or(is_signature_name) => {}
            _ => self.add_file(part, budget)?,
        }
        Ok(())
    }

    fn visit_multipart(&mut self, part: &Part, budget: &mut Budget) -> Result<(), MailError> {
        if part.children().len() > 0 {
            return self.visit_children(part, budget);
        }
        let repaired = part.repair_boundary();
        budget.count_unpacked(repaired.as_ref().map_or(0, Vec::len))?;
        let message = repaired.as_ref().and_then(|entity| parse_entity(entity, self.builder));
        match message.as_ref().map(|message| Part::new(message.root_part())) {
            Some(root) if root.children().len() > 0 => self.visit_children(&root, budget),
            _ => self.push_body(part, budget),
        }
    }

    fn visit_children(&mut self, part: &Part, budget: &mut Budget) -> Result<(), MailError> {
        let mut children = Vec::new();
        for child in part.children() {
            budget.count_part()?;
            children.push(child);
        }
        let (_, subtype) = part.media_type();
        if subtype == "alternative" {
            // Highest rank first, and among equals the last (RFC 2046, section 5.1.4).
            children.reverse();
            children.sort_by_cached_key(|child| Reverse(rank_alternative(child)));
        }
        let initial_len = self.builder.visible_len();
        for child in &children {
            let has_displayed_child = self.builder.visible_len() > initial_len;
            if subtype == "alternative" && has_displayed_child && rank_alternative(child) > 0 {
                self.visit_other_alternative(child, budget)?;
            } else if subtype == "digest" && child.media_type() == ("", "") {
                let file = child.to_file(budget)?;
                self.builder.add_file(FilePart { media_type: "message/rfc822".into(), ..file });
            } else {
                self.visit_part(child, budget)?;
            }
        }
        Ok(())
    }

    /// Keeps the attachments of an alternative that is not displayed, and its text as conditional.
    fn visit_other_alternative(
        &mut self,
        part: &Part,
        budget: &mut Budget,
    ) -> Result<(), MailError> {
        let mut other = MailBuilder::default();
        Walker { builder: &mut other, charset: None }.visit_part(part, budget)?;
        self.builder.files.append(&mut other.files);
        if let Some(reason) = other.mail.unparsed_reason {
            self.builder.mark_unparsed(reason);
        }
        self.builder.text.push_conditional(other.text);
        Ok(())
    }

    fn push_body(&mut self, part: &Part, budget: &mut Budget) -> Result<(), MailError> {
        let body = part.decode_text_body(budget)?;
        if body.is_malformed {
            self.builder.mark_unparsed(UnparsedReason::Malformed);
        }
        let label = part.parameter("charset");
        self.charset = self.charset.take().or(label.map(str::to_owned));
        let (main_type, subtype) = part.media_type();
        // Without its semicolon, `text/html charset=utf-8` has the parameter in its subtype.
        if subtype.starts_with("html") || main_type != "text" && html::is_document(&body.bytes) {
            self.builder.push_html(&html::decode(&body.bytes, label), budget)?;
        } else {
            let text = charset::decode(&body.bytes, label);
            let visible = pgp::strip_messages(&text);
            if visible.len() < text.len() {
                self.builder.mark_unparsed(UnparsedReason::Encrypted);
            }
            if part.has_parameter("format", "flowed") {
                self.builder
                    .push_plain(&transfer::unflow(&visible, part.has_parameter("delsp", "yes")));
            } else {
                self.builder.push_plain(&visible);
            }
        }
        self.builder.push_plain(&charset::decode(body.footer, label));
        Ok(())
    }

    fn add_file(&mut self, part: &Part, budget: &mut Budget) -> Result<(), MailError> {
        self.builder.add_file(part.to_file(budget)?);
        Ok(())
    }
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension.trim());
    extensions.iter().any(|candidate| extension.eq_ignore_ascii_case(candidate))
}

/// Whether `name` fits a detached signature. Under any other name, a client opens it as a file.
fn is_signature_name(name: &str) -> bool {
    !name.contains('.') || has_extension(name, &["p7s", "asc", "sig", "pgp"])
}

/// Ranks a child of `multipart/alternative`; 0 for one that is not a version of the body.
fn rank_alternative(part: &Part) -> u8 {
    match part.media_type() {
        _ if part.is_attachment() => 0,
        ("text", "html") => 4,
        ("multipart", _) => part.children().map(|child| rank_alternative(&child)).fold(3, u8::max),
        ("text", "plain") | ("", _) => 2,
        ("text", subtype) if subtype != "calendar" => 1,
        _ => 0,
    }
}

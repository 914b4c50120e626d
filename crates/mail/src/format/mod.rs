//! Detects the format of a single message from its content.

mod not_mail;

use std::borrow::Cow;

use crate::budget::Budget;
use crate::builder::MailBuilder;
use crate::mime::{self, HeaderKind};
use crate::text::lines_with_offsets;
use crate::{MailError, charset, forward, html, mbox, outlook, rtf};

/// The length of the prefix of a file that identifies its format.
const HEAD_BYTES: usize = 8 << 10;
/// Text above pasted headers that is shorter than this is a window's title, not a note.
const MAX_TITLE_BYTES: usize = 40;
/// How many runs of `Name: value` lines are tried as pasted headers.
const MAX_PASTED_BLOCKS: usize = 16;

pub(crate) fn parse(file: &[u8], budget: &mut Budget) -> Result<MailBuilder, MailError> {
    if file.starts_with(outlook::MSG_MAGIC) {
        return outlook::read_msg(file, budget);
    }
    if file.starts_with(outlook::TNEF_MAGIC) {
        return outlook::read_tnef(file, budget);
    }
    let mut file = charset::strip_bom(file);
    if !file.contains(&b'\n') && file.contains(&b'\r') {
        file =
            Cow::Owned(file.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect());
    }
    let bytes = strip_emlx_frame(file.trim_ascii_start());
    let bytes = strip_mbox_separator(bytes)?;
    if bytes.trim_ascii().is_empty() {
        return Err(MailError::Empty);
    }
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    match mime::classify_headers(bytes) {
        HeaderKind::None => {}
        // Pasted header lines may be translated, wrapped or spread out. `forward` parses those.
        HeaderKind::Incomplete if forward::starts_with_block(&charset::decode(head, None)) => {}
        _ => return mime::read(bytes, budget),
    }
    if let Some(error) = not_mail::identify(head) {
        return Err(error);
    }
    let mut builder = MailBuilder::default();
    if let Some(start) = find_pasted_source(bytes) {
        let (note, source) = bytes.split_at(start);
        if note.trim_ascii().len() <= MAX_TITLE_BYTES && !note.contains(&b'/') {
            return mime::read(source, budget);
        }
        builder.push_plain(&charset::decode(note, None));
        builder.add_message(budget.nested(|budget| mime::read(source, budget)))?;
    } else if bytes.starts_with(rtf::RTF_MAGIC) {
        rtf::push_rtf(bytes, &mut builder, budget)?;
    } else if html::is_document(bytes) {
        builder.push_html(&html::decode(bytes, None), budget)?;
    } else {
        builder.push_plain(&charset::decode(bytes, None));
    }
    Ok(builder)
}

/// Whether `bytes` start with the header block of a transported message, whatever their file name.
pub(crate) fn is_message(bytes: &[u8]) -> bool {
    let head = charset::strip_bom(&bytes[..bytes.len().min(8 * HEAD_BYTES)]);
    let head = strip_emlx_frame(head.trim_ascii_start());
    strip_mbox_separator(head)
        .is_ok_and(|head| mime::classify_headers(head) == HeaderKind::Transported)
}

/// Apple Mail writes the message's length, the message, and a property list.
fn strip_emlx_frame(bytes: &[u8]) -> &[u8] {
    let message = || {
        let (_, first) = lines_with_offsets(bytes).next()?;
        let length: usize = str::from_utf8(first.trim_ascii()).ok()?.parse().ok()?;
        let rest = &bytes[first.len()..];
        // The length is wrong once a copy has changed the line ends, so the list is looked for.
        let list = memchr::memmem::rfind(rest, b"<!DOCTYPE plist")
            .or(memchr::memmem::rfind(rest, b"<plist"));
        let end = list.map(|list| memchr::memmem::rfind(&rest[..list], b"<?xml").unwrap_or(list));
        let message = &rest[..end.unwrap_or(rest.len())];
        (length > 0 && mime::starts_with_headers(message)).then_some(message)
    };
    message().unwrap_or(bytes)
}

/// Some clients save a single message with its mbox separator.
fn strip_mbox_separator(bytes: &[u8]) -> Result<&[u8], MailError> {
    if !mbox::starts_with_separator(bytes) {
        return Ok(bytes);
    }
    let rest = &bytes[lines_with_offsets(bytes).next().map_or(0, |(_, line)| line.len())..];
    if lines_with_offsets(rest).any(|(_, line)| mbox::starts_with_separator(line)) {
        return Err(MailError::Mailbox);
    }
    Ok(rest)
}

/// Returns the offset of a message's source in text that has something else above it.
fn find_pasted_source(bytes: &[u8]) -> Option<usize> {
    let head = &bytes[..bytes.len().min(4 * HEAD_BYTES)];
    let mut after_field = false;
    let blocks = lines_with_offsets(head).filter(|(_, line)| {
        let is_field = mime::is_field(line);
        let starts_block = is_field && !after_field;
        after_field = is_field || after_field && line.starts_with(b" ") || line.starts_with(b"\t");
        starts_block
    });
    blocks
        .take(MAX_PASTED_BLOCKS)
        .map(|(offset, _)| offset)
        .find(|&offset| mime::classify_headers(&head[offset..]) == HeaderKind::Transported)
}

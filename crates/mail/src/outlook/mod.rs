//! Outlook's formats. A `.msg` file and a `winmail.dat` both hold a set of MAPI properties.

mod compressed_rtf;
mod envelope;
mod item;
mod msg;
mod tnef;

use std::borrow::Cow;
use std::io;

use self::item::{Item, property};
pub(crate) use self::msg::is_msg;
use crate::budget::Budget;
use crate::builder::{FilePart, MailBuilder};
use crate::text::starts_with_ignore_case;
use crate::{Link, LinkOrigin, MailError, UnparsedReason, charset, html, mime, rtf};

pub(crate) const MSG_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
pub(crate) const TNEF_MAGIC: &[u8] = b"\x78\x9f\x3e\x22";

/// Values of `PidTagNativeBody` (MS-OXCMSG 2.2.1.58.2).
const NATIVE_BODY_PLAIN: u64 = 1;
const NATIVE_BODY_RTF: u64 = 2;
const NATIVE_BODY_HTML: u64 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BodyFormat {
    Plain,
    Rtf,
    Html,
}

/// The container's own errors name sectors and directory indices, which a user cannot act on.
fn build_malformed_error() -> MailError {
    let message = "the file is truncated or corrupt: save the message again";
    MailError::Outlook(io::Error::new(io::ErrorKind::InvalidData, message))
}

pub(crate) fn read_msg(file: &[u8], budget: &mut Budget) -> Result<MailBuilder, MailError> {
    read_item(&msg::load(file, budget)?, budget)
}

/// A `winmail.dat` that was saved on its own.
pub(crate) fn read_tnef(file: &[u8], budget: &mut Budget) -> Result<MailBuilder, MailError> {
    read_item(&tnef::load(file, budget)?, budget)
}

/// Adds the body and files of a `winmail.dat` to the message that carries it.
pub(crate) fn push_tnef(
    file: &[u8],
    builder: &mut MailBuilder,
    budget: &mut Budget,
) -> Result<(), MailError> {
    let item = match tnef::load(file, budget) {
        Ok(item) => item,
        Err(error) => return builder.recover_from(error),
    };
    // The carrier usually has the same text in a plain part.
    let mut own = MailBuilder::default();
    push_body(&item, &mut own, budget)?;
    if !own.text.anchors.is_empty()
        || own.mail.unparsed_reason.is_some()
        || !builder.text.as_str().split_whitespace().eq(own.text.as_str().split_whitespace())
    {
        push_body(&item, builder, budget)?;
    }
    push_files(&item, builder, budget)
}

fn read_item(item: &Item, budget: &mut Budget) -> Result<MailBuilder, MailError> {
    let mut builder = MailBuilder::default();
    let text = |id| item.text(id, item.encoding());
    if let Some(headers) = text(property::TRANSPORT_HEADERS) {
        // Older versions put a title line above the fields.
        let title = headers
            .strip_prefix("Microsoft Mail Internet Headers")
            .and_then(|rest| rest.split_once('\n'));
        let headers = title.map_or(&*headers, |(_, fields)| fields);
        mime::read_headers(headers.as_bytes(), &mut builder.mail);
    }
    if let Some(subject) = text(property::SUBJECT) {
        builder.set_subject(&subject);
    }
    envelope::fill_envelope(item, &mut builder.mail);

    // A signed message is stored in its only attachment, and the body properties are a copy.
    let is_smime = text(property::MESSAGE_CLASS)
        .is_some_and(|class| starts_with_ignore_case(class.as_bytes(), "IPM.Note.SMIME"));
    match item
        .attachments
        .first()
        .and_then(|first| first.bytes(property::ATTACH_DATA))
        .filter(|_| is_smime)
    {
        Some(entity) if mime::starts_with_headers(entity) => {
            mime::push_entity(entity, &mut builder, budget)?
        }
        Some(envelope) => mime::push_smime(envelope, &mut builder, budget)?,
        None => {
            push_body(item, &mut builder, budget)?;
            push_files(item, &mut builder, budget)?;
        }
    }
    Ok(builder)
}

/// Adds the first body format that displays anything. The others are conversions, or stale.
fn push_body(item: &Item, builder: &mut MailBuilder, budget: &mut Budget) -> Result<(), MailError> {
    let compressed = item.bytes(property::RTF_COMPRESSED);
    budget.count_unpacked(compressed.map_or(0, <[u8]>::len) * compressed_rtf::MAX_RATIO)?;
    let decompressed = compressed.map(compressed_rtf::decompress).unwrap_or_default();
    let initial_len = builder.visible_len();
    for format in rank_body_formats(item, &decompressed.rtf) {
        match format {
            BodyFormat::Rtf => {
                rtf::push_rtf(&decompressed.rtf, builder, budget)?;
                if decompressed.is_malformed {
                    builder.mark_unparsed(UnparsedReason::Malformed);
                }
            }
            BodyFormat::Html => {
                builder.push_html(&decode_html_body(item).unwrap_or_default(), budget)?
            }
            BodyFormat::Plain => builder
                .push_plain(&item.text(property::PLAIN_BODY, item.encoding()).unwrap_or_default()),
        }
        if builder.visible_len() > initial_len {
            break;
        }
    }
    Ok(())
}

/// The best body algorithm of MS-OXBBODY 2.1.3.1, except that HTML is preferred to RTF that was
/// converted from it.
fn rank_body_formats(item: &Item, rtf_source: &[u8]) -> [BodyFormat; 3] {
    use BodyFormat::{Html, Plain, Rtf};
    let is_rtf_stale = item.number(property::RTF_IN_SYNC) == Some(0);
    match item.number(property::NATIVE_BODY) {
        Some(NATIVE_BODY_PLAIN) => [Plain, Html, Rtf],
        Some(NATIVE_BODY_RTF) => [Rtf, Html, Plain],
        Some(NATIVE_BODY_HTML) => [Html, Rtf, Plain],
        _ if is_rtf_stale || rtf::is_encapsulation(rtf_source) => [Html, Rtf, Plain],
        _ => [Rtf, Html, Plain],
    }
}

fn decode_html_body(item: &Item) -> Option<Cow<'_, str>> {
    let bytes = item.bytes(property::HTML_BODY)?;
    Some(match (item.unicode(property::HTML_BODY), item.code_page(property::INTERNET_CODE_PAGE)) {
        (Some(source), _) => source.into(),
        (None, Some(encoding)) => charset::decode_as(bytes, encoding),
        (None, None) => html::decode(bytes, None),
    })
}

fn push_files(
    item: &Item,
    builder: &mut MailBuilder,
    budget: &mut Budget,
) -> Result<(), MailError> {
    if item.is_malformed {
        builder.mark_unparsed(UnparsedReason::Malformed);
    }
    let encoding = item.encoding();
    for file in &item.attachments {
        if let Some(message) = &file.message {
            builder.add_message(budget.nested(|budget| read_item(message, budget)))?;
            continue;
        }
        let name = property::ATTACH_NAMES.into_iter().find_map(|id| file.text(id, encoding));
        // A cloud attachment has a URL and no data.
        let path = property::ATTACH_PATHS.into_iter().find_map(|id| file.text(id, encoding));
        if let Some(url) = path.filter(|path| path.contains("://")) {
            builder
                .mail
                .links
                .push(Link::new(url.trim(), None).with_origin(LinkOrigin::Attachment));
        }
        let has_content_id = file.bytes(property::ATTACH_CONTENT_ID).is_some();
        builder.add_file(FilePart {
            name: name.or_else(|| Some("unnamed".into())),
            media_type: file
                .text(property::ATTACH_MIME_TAG, encoding)
                .unwrap_or_default()
                .to_ascii_lowercase(),
            charset: None,
            is_attachment: !has_content_id,
            has_content_id,
            bytes: file.bytes(property::ATTACH_DATA).unwrap_or_default().to_vec(),
        });
    }
    Ok(())
}

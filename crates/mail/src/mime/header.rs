//! The header block of a message or part.

use mail_parser::{Header, HeaderForm, MessagePart};

use super::{PARSER, address};
use crate::text::to_single_line;
use crate::{Mail, charset};

/// Fields that only mail software writes.
const TRANSPORT_FIELDS: [&str; 9] = [
    "content-type",
    "content-transfer-encoding",
    "content-disposition",
    "mime-version",
    "message-id",
    "received",
    "return-path",
    "delivered-to",
    "authentication-results",
];
/// Fields that clients display, and that users therefore paste or type.
const DISPLAYED_FIELDS: [&str; 6] = ["from", "subject", "date", "to", "cc", "reply-to"];
/// The other common fields whose names have no hyphen.
const OTHER_FIELDS: [&str; 8] =
    ["sent", "sender", "bcc", "references", "importance", "organization", "status", "lines"];

/// What the lines at the start of some text are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum HeaderKind {
    /// Not a header block, even if they have colons.
    None,
    /// Possibly only the first of the header lines that a client displays above a message.
    Incomplete,
    /// The header block of a MIME entity, or a typed one with `From` and `Subject`.
    Complete,
    /// The header block of a message, with transport fields.
    Transported,
}

/// The fields of a part. `mail-parser` skips other lines up to the first blank line; here they
/// start the body, unless a field that mail software writes follows them.
#[derive(Debug, Clone, Copy)]
pub(super) struct HeaderBlock<'a> {
    part: MessagePart<'a>,
    /// The offset after the last field, in the source of the message.
    end_offset: u32,
}

impl<'a> HeaderBlock<'a> {
    pub(super) fn new(part: MessagePart<'a>) -> Self {
        let mut end_offset = part.offset_header();
        let mut has_transport_field = false;
        for field in part.headers().iter().filter(has_valid_name) {
            let is_transport_field = is_named(field, &TRANSPORT_FIELDS);
            has_transport_field |= is_transport_field;
            if field.offset_field() == end_offset
                || is_transport_field
                || has_transport_field && is_named(field, &DISPLAYED_FIELDS)
            {
                end_offset = field.offset_end();
            }
        }
        Self { part, end_offset }
    }

    /// The body of the part, still transfer-encoded.
    pub(super) fn body(self) -> &'a [u8] {
        let header_len = (self.end_offset - self.part.offset_header()) as usize;
        let skipped = self.part.raw_headers().get(header_len..).unwrap_or_default();
        if skipped.trim_ascii().is_empty() {
            self.part.raw_body()
        } else {
            &self.part.raw()[header_len..]
        }
    }

    fn fields(self) -> impl Iterator<Item = Header<'a>> {
        let fields = self.part.headers().iter().filter(has_valid_name);
        fields.take_while(move |field| field.offset_field() < self.end_offset)
    }

    fn contains(self, names: &[&str]) -> bool {
        self.fields().any(|field| is_named(field, names))
    }

    /// Returns lines such as `Amount: 500` below typed headers, which are the start of the body.
    pub(super) fn collect_body_lines(self) -> Vec<u8> {
        if self.contains(&TRANSPORT_FIELDS) {
            return Vec::new();
        }
        self.fields()
            .filter(|&field| !field.raw_name().contains('-'))
            .filter(|&field| !is_named(field, &DISPLAYED_FIELDS) && !is_named(field, &OTHER_FIELDS))
            .flat_map(|field| [field.raw_name().as_bytes(), b":", field.raw_value()].concat())
            .collect()
    }

    /// Sets the fields of `mail` that come from headers. `body_charset` decodes their 8-bit text.
    pub(super) fn fill_mail(self, mail: &mut Mail, body_charset: Option<&str>) {
        for field in self.fields() {
            mail.headers
                .push(field.raw_name(), &charset::decode_header(field.raw_value(), body_charset));
        }
        let headers = &mail.headers;
        let get_text = |name| headers.get(name).map(charset::resolve_word_aliases);
        let parse_text = |name, form: HeaderForm| {
            form.parse(get_text(name)?.as_bytes()).value().as_text().map(to_single_line)
        };
        mail.subject = parse_text("subject", HeaderForm::Text).unwrap_or_default();
        mail.message_id = parse_text("message-id", HeaderForm::MessageIds);
        mail.sender = get_text("from").and_then(|value| address::parse_sender(&value));
        mail.reply_to = get_text("reply-to").and_then(|value| address::parse_sender(&value));
        let recipient_fields = ["to", "cc"].into_iter().flat_map(|name| headers.get_all(name));
        mail.recipients = recipient_fields.flat_map(address::parse_list).collect();
        let date = headers
            .get("date")
            .and_then(|value| HeaderForm::Date.parse(value.as_bytes()).value().as_datetime());
        let date = date.filter(|date| date.is_valid());
        mail.year = date.map(|date| date.year);
        mail.date = date.map(|date| date.to_rfc3339());
    }
}

fn has_valid_name(field: &Header) -> bool {
    is_valid_field(field.raw_name().as_bytes(), field.raw_value())
}

/// A body line that starts with a URL has a colon too.
fn is_valid_field(name: &[u8], value: &[u8]) -> bool {
    name.first().is_some_and(u8::is_ascii_alphanumeric)
        && name.iter().all(u8::is_ascii_graphic)
        && !value.starts_with(b"//")
}

fn is_named(field: Header, names: &[&str]) -> bool {
    let name = field.raw_name();
    names.iter().any(|candidate| name.eq_ignore_ascii_case(candidate))
}

/// Whether `line` is the first line of a header field.
pub(crate) fn is_field(line: &[u8]) -> bool {
    memchr::memchr(b':', line)
        .is_some_and(|colon| is_valid_field(line[..colon].trim_ascii_end(), &line[colon + 1..]))
}

/// Classifies the lines at the start of `entity`.
pub(crate) fn classify_headers(entity: &[u8]) -> HeaderKind {
    let Some(message) = is_field(entity).then(|| PARSER.parse_headers(entity)).flatten() else {
        return HeaderKind::None;
    };
    let block = HeaderBlock::new(message.root_part());
    let has_display_field = || block.contains(&["from", "subject"]);
    match block.contains(&TRANSPORT_FIELDS) {
        true if has_display_field() => HeaderKind::Transported,
        true => HeaderKind::Complete,
        false if !has_display_field() => HeaderKind::None,
        false
            if block.contains(&["from"])
                && block.contains(&["subject"])
                && !block.contains(&["sent"]) =>
        {
            HeaderKind::Complete
        }
        false => HeaderKind::Incomplete,
    }
}

/// Whether `entity` starts with the header block of a message or MIME entity.
pub(crate) fn starts_with_headers(entity: &[u8]) -> bool {
    classify_headers(entity) != HeaderKind::None
}

/// Fills `mail` from a header block that was stored apart from its message.
pub(crate) fn read_headers(block: &[u8], mail: &mut Mail) {
    if let Some(message) = PARSER.parse_headers(block) {
        HeaderBlock::new(message.root_part()).fill_mail(mail, None);
    }
}

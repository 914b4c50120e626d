//! Identifies files that are not a message, so that none is scored as one.

use crate::MailError;
use crate::text::starts_with_ignore_case;

const ARCHIVE_SIGNATURES: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "zip"),
    (b"\x1f\x8b", "gzip"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\xfd7zXZ\0", "xz"),
    (b"7z\xbc\xaf\x27\x1c", "7z"),
    (b"Rar!\x1a\x07", "RAR"),
    (b"BZh91AY&SY", "bzip2"),
];
const TAR_SIGNATURE_OFFSET: usize = 257;
/// Words that name a column in a table of messages.
const COLUMN_WORDS: [&str; 14] = [
    "body", "category", "class", "content", "date", "email", "from", "id", "label", "message",
    "sender", "subject", "text", "type",
];
const MAX_COLUMN_NAME_WORDS: usize = 4;
/// Without a known column name, this many rows must have the header's number of fields.
const MIN_UNIFORM_ROWS: usize = 3;

/// Returns the error for a file that starts with `head`, unless it may be pasted text.
pub(super) fn identify(head: &[u8]) -> Option<MailError> {
    let archive = ARCHIVE_SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature));
    Some(if let Some(&(_, format)) = archive {
        MailError::Archive(format)
    } else if head.get(TAR_SIGNATURE_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar"))
        && is_binary(head)
    {
        MailError::Archive("tar")
    } else if head.starts_with(b"%PDF-") {
        MailError::NotMail("a PDF document")
    } else if head.starts_with(b"!BDN") {
        MailError::NotMail("an Outlook data file (.pst or .ost)")
    } else if head.starts_with(b"PAR1") && is_binary(head) {
        MailError::Table("Parquet")
    } else if is_binary(head) {
        MailError::Binary
    } else if is_svg(head) {
        MailError::NotMail("an SVG image")
    } else {
        MailError::Table(identify_json(head).or_else(|| identify_delimited(head))?)
    })
}

fn is_binary(head: &[u8]) -> bool {
    let is_control =
        |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && **byte != 0x1b;
    head.contains(&0) || head.iter().filter(is_control).count() * 32 > head.len()
}

/// Whether the first element, after any XML declaration, doctype or comment, is `<svg>`.
fn is_svg(head: &[u8]) -> bool {
    let mut tags = head.split(|&byte| byte == b'<');
    head.starts_with(b"<")
        && tags
            .find(|tag| tag.first().is_some_and(u8::is_ascii_alphabetic))
            .is_some_and(|tag| starts_with_ignore_case(tag, "svg"))
}

fn identify_json(head: &[u8]) -> Option<&'static str> {
    let starts_with_object = |bytes: &[u8]| {
        let members = bytes.trim_ascii_start().strip_prefix(b"{");
        members.is_some_and(|members| members.trim_ascii_start().starts_with(b"\""))
    };
    if starts_with_object(head) {
        let is_multiline_object = head.split(|&byte| byte == b'\n').next()?.trim_ascii() == b"{";
        return Some(if is_multiline_object { "JSON" } else { "JSON Lines" });
    }
    starts_with_object(head.strip_prefix(b"[")?).then_some("JSON")
}

fn identify_delimited(head: &[u8]) -> Option<&'static str> {
    // Excel writes its delimiter on a line above the header.
    if head.starts_with(b"sep=") {
        return Some("CSV");
    }
    [(b',', "CSV"), (b';', "CSV"), (b'|', "CSV"), (b'\t', "TSV")]
        .into_iter()
        .find_map(|(delimiter, format)| is_table(head, delimiter).then_some(format))
}

/// Whether `head` is a row of column names followed by rows with as many fields.
fn is_table(head: &[u8], delimiter: u8) -> bool {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(head);
    let Ok(header) = reader.headers().cloned() else { return false };
    // pandas leaves the name of its index column empty.
    let names = || {
        header
            .iter()
            .enumerate()
            .filter(|(index, name)| *index > 0 || !name.is_empty())
            .map(|(_, name)| name)
    };
    let is_column_name = |name: &str| {
        (1..=MAX_COLUMN_NAME_WORDS).contains(&name.split_whitespace().count())
            && name.contains(char::is_alphabetic)
            && !name.ends_with(['.', '!', ':'])
    };
    if header.len() < 2 || !names().all(is_column_name) {
        return false;
    }
    let is_known_word =
        |word: &str| COLUMN_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known));
    let known_count =
        names().filter(|name| name.split([' ', '_', '-', ':']).any(is_known_word)).count();
    let field_counts: Vec<usize> =
        reader.byte_records().take(MIN_UNIFORM_ROWS).flatten().map(|row| row.len()).collect();
    let uniform_count = field_counts.iter().take_while(|&&count| count == header.len()).count();
    // Prose has a space after each comma, and `head` may end inside the first row.
    let is_spaced = names().any(|name| name.starts_with(' '));
    known_count >= 2 && (uniform_count > 0 || !is_spaced)
        || !is_spaced && uniform_count == MIN_UNIFORM_ROWS
}

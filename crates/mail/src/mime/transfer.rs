//! Transfer encodings and `format=flowed`.

use std::borrow::Cow;

use mail_parser::Encoding;
use memchr::memmem;

use crate::text::lines_with_offsets;

/// The length of the decoded prefix that is checked for binary data.
const SAMPLE_BYTES: usize = 4096;
/// Random bytes almost never hold a window of this length that is three quarters lowercase words.
const WORD_WINDOW_BYTES: usize = 24;

/// A text body without its transfer encoding.
pub(super) struct TextBody<'a> {
    pub(super) bytes: Cow<'a, [u8]>,
    /// Text that a mailing list or gateway appended to a base64 body without encoding it.
    pub(super) footer: &'a [u8],
    /// Whether the body is not blank but decodes to nothing or to binary data.
    pub(super) is_malformed: bool,
}

pub(super) fn decode(body: &[u8], encoding: Encoding) -> Cow<'_, [u8]> {
    if encoding != Encoding::QuotedPrintable || memmem::find(body, b"==").is_none() {
        return encoding.decode(body);
    }
    // The library keeps `==` as written, which loses the escape or soft line break that the second
    // `=` starts. Escaping the first one avoids that.
    let mut escaped = Vec::with_capacity(body.len());
    for chunk in body.split_inclusive(|&byte| byte == b'=') {
        if chunk == b"=" && escaped.ends_with(b"=") {
            escaped.extend(b"3D");
        }
        escaped.extend(chunk);
    }
    encoding.decode(&escaped).into_owned().into()
}

pub(super) fn decode_text(body: &[u8], encoding: Encoding) -> TextBody<'_> {
    if encoding != Encoding::Base64 {
        return TextBody { bytes: decode(body, encoding), footer: &[], is_malformed: false };
    }
    let (mut bytes, has_invalid_bytes) = encoding.decode_checked(body);
    let mut footer = &[][..];
    if has_invalid_bytes && let Some(offset) = find_footer(body, &bytes) {
        (bytes, footer) = (encoding.decode(&body[..offset]), &body[offset..]);
    }
    let is_lost = bytes.is_empty() && footer.is_empty() && !body.trim_ascii().is_empty();
    let is_malformed = is_lost || is_binary(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    TextBody { bytes, footer, is_malformed }
}

/// Returns the offset of the unencoded text at the end of a base64 `body`. RFC 2045 makes decoders
/// skip invalid characters, so a tail that is text in `decoded` is part of the body.
fn find_footer(body: &[u8], decoded: &[u8]) -> Option<usize> {
    let (offset, _) = lines_with_offsets(body).find(|(_, line)| is_prose(line.trim_ascii()))?;
    let (head, tail) = decoded.split_at_checked(Encoding::Base64.decoded_len(&body[..offset]))?;
    let is_words = |window: &[u8]| {
        let count =
            window.iter().filter(|&&byte| byte.is_ascii_lowercase() || byte == b' ').count();
        4 * count >= 3 * window.len()
    };
    // A short tail may have no control characters by chance.
    let breaks_utf8 = || str::from_utf8(head).is_ok() && str::from_utf8(tail).is_err();
    let is_noise = is_binary(tail) || tail.len() < WORD_WINDOW_BYTES && breaks_utf8();
    (is_noise && !tail.windows(WORD_WINDOW_BYTES).any(is_words)).then_some(offset)
}

fn is_prose(line: &[u8]) -> bool {
    let is_word = |token: &[u8]| !token.len().is_multiple_of(4);
    matches!(line, [b'-', b'-', ..] | [b'_', b'_', ..] | [.., b',' | b'.' | b':'])
        || line.contains(&b' ') && line.split(|&byte| byte == b' ').any(is_word)
}

/// Whether over 4% of `bytes` are control characters; about 9% of random bytes are. The bytes 0
/// to 6 do not count, because they are the high bytes of alphabetic scripts in UTF-16.
fn is_binary(bytes: &[u8]) -> bool {
    let is_control =
        |byte: &&u8| matches!(byte, 0x07 | 0x08 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f | 0x7f);
    bytes.iter().filter(is_control).count() * 25 > bytes.len()
}

/// Joins the lines of RFC 3676 text that end in a space.
pub(super) fn unflow(text: &str, delete_space: bool) -> String {
    let mut joined = String::with_capacity(text.len());
    // The quote depth of the current paragraph.
    let mut open_depth = None;
    for line in text.lines() {
        let content = line.trim_start_matches('>');
        let depth = line.len() - content.len();
        let content = content.strip_prefix(' ').unwrap_or(content);
        let is_signature = content == "-- ";
        if open_depth != Some(depth) || is_signature || content.is_empty() {
            joined.extend(["\n", &line[..depth], if depth > 0 { " " } else { "" }]);
        }
        let is_flowed = content.ends_with(' ') && !is_signature;
        joined.push_str(if is_flowed && delete_space {
            &content[..content.len() - 1]
        } else {
            content
        });
        open_depth = is_flowed.then_some(depth);
    }
    joined
}

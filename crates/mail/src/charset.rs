//! Bytes to text. `mail-parser` decodes labelled text, and `chardetng` identifies the rest.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use foldhash::HashSet;
use mail_parser::Charset;

/// How many bytes, from the first non-ASCII one, identify an encoding.
const DETECTION_BYTES: usize = 512;
/// Text with fewer distinct non-ASCII bytes is Windows-1252: the detector would take the `®` or `£`
/// in English for a Central European letter.
const MIN_DISTINCT_BYTES: usize = 4;
/// How many bytes at the start of a file identify UTF-16 or UTF-32 without a byte order mark.
const WIDE_SAMPLE_BYTES: usize = 16;

/// Labels that Windows clients use and `mail-parser` does not know, with their standard names.
const LABEL_ALIASES: [(&str, &str); 2] = [("cp932", "shift_jis"), ("cp950", "big5")];

/// Decodes `bytes` by their MIME charset `label`. The encoding is detected if `label` is missing,
/// unknown or contradicted by `bytes`.
pub(crate) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Cow<'a, str> {
    let label = resolve_alias(label.unwrap_or_default().trim()).as_bytes();
    // The replacement decoder would turn the whole text into one U+FFFD.
    let charset = Charset::from_label(label).filter(|&charset| charset != Charset::Replacement);
    match charset.filter(|_| !is_contradicted(label, bytes)) {
        Some(charset) => charset.decode(bytes),
        None => detect_encoding(bytes).decode(bytes).0,
    }
}

fn resolve_alias(label: &str) -> &str {
    let alias = LABEL_ALIASES.iter().find(|(alias, _)| label.eq_ignore_ascii_case(alias));
    alias.map_or(label, |(_, name)| name)
}

/// Returns a header `value` with standard charset names in its encoded words.
pub(crate) fn resolve_word_aliases(value: &str) -> Cow<'_, str> {
    if !value.contains("=?cp") && !value.contains("=?CP") {
        return value.into();
    }
    let resolve_word = |word: &str| match word.split_once('?') {
        Some((label, rest)) => format!("{}?{rest}", resolve_alias(label)),
        None => word.to_owned(),
    };
    value.split("=?").map(resolve_word).collect::<Vec<_>>().join("=?").into()
}

/// Clients label mail with their default charset whatever it holds, but multi-byte UTF-8 sequences
/// do not occur by chance.
fn is_contradicted(label: &[u8], bytes: &[u8]) -> bool {
    !bytes.is_ascii()
        && match Encoding::for_label(label) {
            _ if Encoding::for_bom(bytes).is_some() => true,
            Some(encoding) if encoding == UTF_8 => {
                bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
            }
            Some(encoding) => encoding.is_single_byte() && str::from_utf8(bytes).is_ok(),
            None => false,
        }
}

fn detect_encoding(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() && memchr::memchr(0x1b, bytes).is_none() {
        return UTF_8;
    }
    let start = Encoding::ascii_valid_up_to(bytes);
    let end = bytes.len().min(start + DETECTION_BYTES);
    let non_ascii: HashSet<&u8> =
        bytes[start..end].iter().filter(|byte| !byte.is_ascii()).collect();
    if (1..MIN_DISTINCT_BYTES).contains(&non_ascii.len()) && str::from_utf8(bytes).is_err() {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

/// Decodes a header value, which is UTF-8 by RFC 6532 but is often in `body_charset` instead.
pub(crate) fn decode_header<'a>(bytes: &'a [u8], body_charset: Option<&str>) -> Cow<'a, str> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\x1b') => text.into(),
        _ => decode(
            bytes,
            body_charset.filter(|label| !label.to_ascii_lowercase().starts_with("utf")),
        ),
    }
}

/// Decodes `bytes` by a Windows code page, with the checks of [`decode`].
pub(crate) fn decode_as<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Cow<'a, str> {
    decode(bytes, Some(encoding.name()))
}

#[derive(Debug, Clone, Copy)]
enum WideEncoding {
    Utf16(&'static Encoding),
    Utf32(fn([u8; 4]) -> u32),
}

/// Identifies UTF-16 or UTF-32 by a byte order mark, or by the zero bytes of leading ASCII text.
fn detect_wide_encoding(file: &[u8]) -> Option<WideEncoding> {
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let is_ascii_at = |index: usize, unit_len: usize| {
        let is_ascii_unit = |unit: &[u8]| {
            is_text(&unit[index]) && unit.iter().filter(|&&byte| byte != 0).count() == 1
        };
        file.get(..WIDE_SAMPLE_BYTES)
            .is_some_and(|sample| sample.chunks(unit_len).all(is_ascii_unit))
    };
    Some(if file.starts_with(b"\xff\xfe\0\0") || is_ascii_at(0, 4) {
        WideEncoding::Utf32(u32::from_le_bytes)
    } else if file.starts_with(b"\0\0\xfe\xff") || is_ascii_at(3, 4) {
        WideEncoding::Utf32(u32::from_be_bytes)
    } else if file.starts_with(b"\xff\xfe") || is_ascii_at(0, 2) {
        WideEncoding::Utf16(UTF_16LE)
    } else if file.starts_with(b"\xfe\xff") || is_ascii_at(1, 2) {
        WideEncoding::Utf16(UTF_16BE)
    } else {
        return None;
    })
}

/// Whether `file` is in UTF-16 or UTF-32, which [`strip_bom`] transcodes.
pub(crate) fn is_utf16(file: &[u8]) -> bool {
    detect_wide_encoding(file).is_some()
}

/// Returns `file` without its byte order mark, and in UTF-8 if it is in UTF-16 or UTF-32.
pub(crate) fn strip_bom(file: &[u8]) -> Cow<'_, [u8]> {
    let text = match detect_wide_encoding(file) {
        None => return file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file).into(),
        Some(WideEncoding::Utf16(encoding)) => encoding.decode(file).0.into_owned(),
        Some(WideEncoding::Utf32(to_code_point)) => {
            let code_points = file.as_chunks().0.iter().map(|&unit| to_code_point(unit));
            let code_points = code_points.skip_while(|&code_point| code_point == 0xfeff);
            code_points.map(|code_point| char::from_u32(code_point).unwrap_or('\u{fffd}')).collect()
        }
    };
    text.into_bytes().into()
}

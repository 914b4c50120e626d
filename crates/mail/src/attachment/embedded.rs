//! Files that are encoded inside text: uuencoded blocks and `data:` URIs.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use memchr::memmem;

use crate::builder::FilePart;
use crate::text::starts_with_ignore_case;

/// A smaller image is a spacer or an icon, and cannot hold a QR code.
const MIN_DATA_URI_IMAGE_BYTES: usize = 120;
/// The length of `data:image/svg+xml;charset=utf-8`, with a margin.
const MAX_DATA_URI_HEADER_BYTES: usize = 64;

pub(crate) const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The base64 `data:` images in HTML or SVG `source`, as inline images.
pub(crate) fn find_data_uri_images(source: &str) -> impl Iterator<Item = FilePart> {
    const MARKER: &[u8] = b";base64,";
    let source = source.as_bytes();
    memmem::find_iter(source, MARKER).filter_map(|offset| {
        let header = &source[offset.saturating_sub(MAX_DATA_URI_HEADER_BYTES)..offset];
        let media_type =
            header.rsplit(|&byte| byte == b':').next()?.split(|&byte| byte == b';').next()?;
        if !starts_with_ignore_case(media_type, "image/") {
            return None;
        }
        let payload =
            source[offset + MARKER.len()..].iter().filter(|byte| !byte.is_ascii_whitespace());
        let encoded: Vec<u8> = payload
            .copied()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte))
            .collect();
        let bytes = LENIENT_BASE64.decode(encoded).ok()?;
        (bytes.len() >= MIN_DATA_URI_IMAGE_BYTES).then(|| FilePart {
            media_type: String::from_utf8_lossy(media_type).to_ascii_lowercase(),
            has_content_id: true,
            bytes,
            ..FilePart::default()
        })
    })
}

/// Moves the uuencoded blocks of `text` to `files`, and returns the remaining text.
pub(crate) fn extract_uuencoded_files<'a>(
    text: &'a str,
    files: &mut Vec<FilePart>,
) -> Cow<'a, str> {
    if !text.starts_with("begin ") && memmem::find(text.as_bytes(), b"\nbegin ").is_none() {
        return text.into();
    }
    let mut remaining_text = String::new();
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let mut bytes = Vec::new();
        let name = parse_begin_line(line);
        while name.is_some()
            && lines.next_if(|line| decode_line(line, &mut bytes).is_some()).is_some()
        {}
        if bytes.is_empty() {
            remaining_text.push_str(line);
            continue;
        }
        // The terminator is a line of length zero, then `end`.
        lines.next_if(|line| matches!(line.trim(), "`" | ""));
        lines.next_if(|line| line.trim_end() == "end");
        let name = name.map(str::to_owned);
        files.push(FilePart { name, is_attachment: true, bytes, ..FilePart::default() });
    }
    remaining_text.into()
}

/// Returns the file name in `begin 644 name`.
fn parse_begin_line(line: &str) -> Option<&str> {
    let (mode, name) = line.strip_prefix("begin ")?.split_once(' ')?;
    let is_mode =
        (3..=6).contains(&mode.len()) && mode.bytes().all(|digit| matches!(digit, b'0'..=b'7'));
    Some(name.trim()).filter(|name| is_mode && !name.is_empty())
}

/// Appends the bytes of a data line, or returns `None` if `line` is not one.
fn decode_line(line: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let line = line.trim_end_matches(['\r', '\n']).as_bytes();
    let to_sextet = |character: u8| character.wrapping_sub(b' ') & 0x3f;
    let (length, data) =
        line.split_first().map(|(&first, data)| (usize::from(to_sextet(first)), data))?;
    let encoded_length = length.div_ceil(3) * 4;
    // Transports strip trailing spaces, which encode zeros, and some encoders append a checksum.
    let has_valid_length = data.len() <= encoded_length + 2 && data.len() + 3 >= encoded_length;
    if length == 0 || !has_valid_length || !line.iter().all(|byte| (b' '..=b'`').contains(byte)) {
        return None;
    }
    let get_sextet =
        |index: usize| u32::from(data.get(index).map_or(0, |&character| to_sextet(character)));
    let groups = (0..encoded_length).step_by(4).flat_map(|start| {
        let [_, group @ ..] =
            (start..start + 4).fold(0, |bits, index| bits << 6 | get_sextet(index)).to_be_bytes();
        group
    });
    bytes.extend(groups.take(length));
    Some(())
}

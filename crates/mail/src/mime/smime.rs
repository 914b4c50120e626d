//! Finds the content in an S/MIME `smime.p7m`. No signature is checked.

use crate::UnparsedReason;

/// The object identifier 1.2.840.113549.1.7.2.
const SIGNED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
const INTEGER: u8 = 0x02;
const OCTETS: u8 = 0x04;
const IDENTIFIER: u8 = 0x06;
const CONSTRUCTED_OCTETS: u8 = 0x24;
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;
const EXPLICIT: u8 = 0xa0;

/// The MIME entity that was signed (RFC 5652, section 5), or why there is none to read.
pub(super) fn extract_content(bytes: &[u8]) -> Result<Vec<u8>, UnparsedReason> {
    let mut reader = BerReader(bytes);
    match reader.read_header(SEQUENCE).and_then(|_| reader.read_value(IDENTIFIER)) {
        Some(SIGNED_DATA) => read_signed_content(reader).ok_or(UnparsedReason::Malformed),
        Some(_) => Err(UnparsedReason::Encrypted),
        None => Err(UnparsedReason::Malformed),
    }
}

fn read_signed_content(mut reader: BerReader) -> Option<Vec<u8>> {
    reader.read_header(EXPLICIT)?;
    reader.read_header(SEQUENCE)?;
    reader.read_value(INTEGER)?;
    reader.read_value(SET)?;
    reader.read_header(SEQUENCE)?;
    reader.read_value(IDENTIFIER)?;
    reader.read_header(EXPLICIT)?;
    // Outlook streams the content in chunks, which the DER-only libraries refuse.
    if reader.0.first() == Some(&CONSTRUCTED_OCTETS) {
        reader.read_header(CONSTRUCTED_OCTETS)?;
    }
    let mut content = reader.read_value(OCTETS)?.to_vec();
    while let Some(chunk) = reader.read_value(OCTETS) {
        content.extend_from_slice(chunk);
    }
    Some(content)
}

/// The remaining bytes of a BER encoding.
struct BerReader<'a>(&'a [u8]);

impl<'a> BerReader<'a> {
    /// Consumes the header of a value with `tag` and returns its length, or 0 if that is indefinite.
    fn read_header(&mut self, tag: u8) -> Option<usize> {
        let &[actual_tag, length] = self.0.split_off(..2)? else { return None };
        match length {
            _ if actual_tag != tag => None,
            ..0x80 => Some(length.into()),
            0x80..=0x84 => {
                let digits = self.0.split_off(..usize::from(length - 0x80))?;
                Some(digits.iter().fold(0, |length, &digit| length << 8 | usize::from(digit)))
            }
            _ => None,
        }
    }

    fn read_value(&mut self, tag: u8) -> Option<&'a [u8]> {
        let length = self.read_header(tag)?;
        self.0.split_off(..length)
    }
}

//! Decompresses `PidTagRtfCompressed` (MS-OXRTFCP).
//!
//! The `compressed-rtf` crate returns a string that ends at the first NUL, which `\bin` data may
//! contain, and nothing at all for a truncated stream.

const DICTIONARY_BYTES: usize = 4096;
const INITIAL_DICTIONARY: &[u8] = b"{\\rtf1\\ansi\\mac\\deff0\\deftab720{\\fonttbl;}{\\f0\\fnil \\froman \\fswiss \\fmodern \\fscript \\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\\colortbl\\red0\\green0\\blue0\r\n\\par \\pard\\plain\\f0\\fs20\\b\\i\\u\\tab\\tx";
/// A control byte and eight 2-byte references expand to at most 8 × 17 bytes.
pub(super) const MAX_RATIO: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Decompressed {
    pub(super) rtf: Vec<u8>,
    /// Whether the header is invalid, or the stream ends before the size that the header declares.
    pub(super) is_malformed: bool,
}

pub(super) fn decompress(bytes: &[u8]) -> Decompressed {
    // The header is the compressed size, the raw size, the compression type and a CRC.
    let rtf = bytes.split_first_chunk::<16>().and_then(|(header, content)| {
        let raw_size = u32::from_le_bytes(header.as_chunks().0[1]) as usize;
        let (rtf, is_terminated) = match &header[8..12] {
            b"MELA" => (content.to_vec(), true),
            b"LZFu" => expand_runs(content),
            _ => return None,
        };
        Some(Decompressed { is_malformed: !is_terminated && rtf.len() < raw_size, rtf })
    });
    rtf.unwrap_or(Decompressed { rtf: Vec::new(), is_malformed: true })
}

/// Returns the output, and whether the stream had its terminating reference.
fn expand_runs(mut content: &[u8]) -> (Vec<u8>, bool) {
    // The circular dictionary is the last `DICTIONARY_BYTES` of `window`.
    let mut window = [&[0; DICTIONARY_BYTES][..], INITIAL_DICTIONARY].concat();
    let output_start = window.len();
    let mut is_terminated = false;
    'runs: while let Some(&control) = content.split_off_first() {
        for bit in 0..8 {
            if control >> bit & 1 == 0 {
                window.extend(content.split_off_first());
                continue;
            }
            let Some(&[high, low]) = content.split_off(..2) else { break 'runs };
            let reference = usize::from(u16::from_be_bytes([high, low]));
            let distance = (window.len() - (reference >> 4)) % DICTIONARY_BYTES;
            if distance == 0 {
                is_terminated = true;
                break 'runs;
            }
            for _ in 0..(reference & 0xf) + 2 {
                window.push(window[window.len() - distance]);
            }
        }
    }
    (window.split_off(output_start), is_terminated)
}

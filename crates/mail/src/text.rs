//! Visible text, built incrementally, with the offsets of its links and images.

use std::ops::Range;

/// Counts within this many bytes share an entry, which bounds their number.
const COUNTS_SPACING: usize = 16;

/// The white space between two runs of text. Of consecutive gaps, the widest is used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

/// A link, and the byte range of its text.
#[derive(Debug)]
pub(crate) struct Anchor {
    pub(crate) span: Range<usize>,
    pub(crate) target: String,
}

/// The non-text content at one offset of the text.
#[derive(Debug, Default)]
pub(crate) struct ContentCounts {
    pub(crate) offset: usize,
    pub(crate) image_count: usize,
    pub(crate) has_large_image: bool,
    pub(crate) hidden_characters: usize,
    pub(crate) password_field: bool,
}

/// Text with single spaces, at most one blank line in a row, and no invisible characters.
#[derive(Debug, Default)]
pub(crate) struct Text {
    string: String,
    pending: Gap,
    image_count: usize,
    /// In the order of the text.
    pub(crate) anchors: Vec<Anchor>,
    /// In the order of the text.
    pub(crate) counts: Vec<ContentCounts>,
    /// What only some clients or views display. These may repeat the text.
    pub(crate) conditional: Vec<Text>,
}

impl Text {
    pub(crate) fn as_str(&self) -> &str {
        &self.string
    }

    pub(crate) fn len(&self) -> usize {
        self.string.len()
    }

    pub(crate) fn gap(&mut self, gap: Gap) {
        self.pending = self.pending.max(gap);
    }

    pub(crate) fn line_break(&mut self) {
        self.gap(if self.pending >= Gap::Line { Gap::Paragraph } else { Gap::Line });
    }

    /// Adds text in which a line end is just a space, as in HTML.
    pub(crate) fn push_flowing(&mut self, text: &str) {
        self.push(text, false);
    }

    /// Adds text in which line ends count.
    pub(crate) fn push_lines(&mut self, text: &str) {
        self.push(text, true);
    }

    pub(crate) fn push_conditional(&mut self, mut text: Text) {
        let nested = std::mem::take(&mut text.conditional);
        if !text.string.is_empty() || !text.anchors.is_empty() {
            self.conditional.push(text);
        }
        self.conditional.extend(nested);
    }

    pub(crate) fn image_count(&self) -> usize {
        self.image_count
    }

    pub(crate) fn push_image(&mut self) {
        self.image_count += 1;
        self.counts_at_end().image_count += 1;
    }

    /// The counts for the end of the text so far.
    pub(crate) fn counts_at_end(&mut self) -> &mut ContentCounts {
        let offset = self.len();
        if self.counts.last().is_none_or(|last| offset >= last.offset + COUNTS_SPACING) {
            self.counts.push(ContentCounts { offset, ..ContentCounts::default() });
        }
        let last = self.counts.len() - 1;
        &mut self.counts[last]
    }

    fn push(&mut self, text: &str, keep_lines: bool) {
        let bytes = text.as_bytes();
        let mut run_start = 0;
        let mut offset = 0;
        while let Some(&byte) = bytes.get(offset) {
            // Ordinary words with single spaces between them are copied as one run.
            let inner_space =
                || offset > run_start && bytes.get(offset + 1).is_some_and(u8::is_ascii_graphic);
            if byte.is_ascii_graphic() || byte == b' ' && inner_space() {
                offset += 1;
                continue;
            }
            let Some(character) = text[offset..].chars().next() else { break };
            let end = offset + character.len_utf8();
            let is_space = is_blank(character);
            if is_space || is_invisible(character) {
                self.push_run(&text[run_start..offset]);
                run_start = end;
                match character {
                    '\r' if bytes.get(end) == Some(&b'\n') => {}
                    '\n' | '\r' | '\u{2028}' | '\u{2029}' if keep_lines => self.line_break(),
                    _ if is_space => self.gap(Gap::Space),
                    _ => {}
                }
            }
            offset = end;
        }
        self.push_run(&text[run_start..]);
    }

    fn push_run(&mut self, run: &str) {
        if run.is_empty() {
            return;
        }
        if !self.string.is_empty() {
            self.string.push_str(match self.pending {
                Gap::None => "",
                Gap::Space => " ",
                Gap::Line => "\n",
                Gap::Paragraph => "\n\n",
            });
        }
        self.pending = Gap::None;
        self.string.push_str(run);
    }
}

/// A subject or a name as it is shown: on one line, without invisible characters.
pub(crate) fn to_single_line(text: &str) -> String {
    let mut line = Text::default();
    line.push_flowing(text);
    line.string
}

/// White space that is wide enough to separate words, and the letters that are drawn as it.
fn is_blank(character: char) -> bool {
    character.is_whitespace() && character != '\u{200a}'
        || matches!(character, '\u{2800}' | '\u{3164}' | '\u{ffa0}')
}

/// Controls, the hair space, and Unicode's default-ignorable code points.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200a}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{fff0}'..='\u{fffb}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

pub(crate) fn starts_with_ignore_case(text: &[u8], start: &str) -> bool {
    text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}

/// Each line with its line end, and the offset at which it starts.
pub(crate) fn lines_with_offsets(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (offset, &bytes[offset..]);
        let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        offset += length;
        (length > 0).then(|| (start, &rest[..length]))
    })
}

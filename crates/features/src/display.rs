//! Formats sender-controlled text for messages: truncated, with controls escaped and links defanged.

use std::fmt::{self, Display, Write};

use crate::host::Host;

const MAX_CHARACTERS: usize = 100;

/// Displays a host or address as `mail[.]example`, truncated to its last 100 characters.
#[derive(Debug, Clone, Copy)]
pub struct Defanged<'a>(pub &'a str);

/// Displays text in quotation marks with its links defanged, truncated in the middle to 100
/// characters.
#[derive(Debug, Clone, Copy)]
pub struct Quoted<'a>(pub &'a str);

impl Display for Defanged<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.0.char_indices().nth_back(MAX_CHARACTERS).map(|(index, _)| index);
        formatter.write_str(if start.is_some() { "…" } else { "" })?;
        write_escaped(formatter, &self.0[start.unwrap_or(0)..], true)
    }
}

impl Display for Quoted<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The tail is retained because it holds a file name's extension.
        let text = self.0;
        let head =
            text.char_indices().nth(MAX_CHARACTERS / 2).map_or(text.len(), |(index, _)| index);
        let tail = text.char_indices().nth_back(MAX_CHARACTERS / 2).map_or(0, |(index, _)| index);
        let text = if head < tail {
            format!("{}…{}", &text[..head], &text[tail..])
        } else {
            text.to_owned()
        };
        formatter.write_char('"')?;
        for (index, word) in text.split_whitespace().enumerate() {
            formatter.write_str(if index > 0 { " " } else { "" })?;
            let is_link = word.contains(['/', '@']) || Host::from_word(word).is_some();
            write_escaped(formatter, word, is_link)?;
        }
        formatter.write_char('"')
    }
}

pub(crate) fn is_direction_control(character: char) -> bool {
    matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn write_escaped(formatter: &mut fmt::Formatter<'_>, text: &str, is_link: bool) -> fmt::Result {
    text.chars().try_for_each(|character| match character {
        '.' | ':' if is_link => write!(formatter, "[{character}]"),
        _ if character.is_control()
            || matches!(character, '\u{2028}' | '\u{2029}')
            || is_direction_control(character) =>
        {
            write!(formatter, "<U+{:04X}>", u32::from(character))
        }
        _ => formatter.write_char(character),
    })
}

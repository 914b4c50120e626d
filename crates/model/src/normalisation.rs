//! Normalises away differences that a reader does not see, and those that only identify a
//! message's age or source.

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// A longer run of one character is a rule or filler.
const MAX_RUN_LENGTH: usize = 4;
/// The rest of a longer host name is dropped with the path.
const MAX_HOST_BYTES: usize = 37;

/// Appends the folded form of `word`, which holds no white space.
pub fn fold_word(word: &str, output: &mut String) {
    let start = output.len();
    let (mut previous, mut run) = (' ', 0);
    let mut push = |character: char| {
        let character = if character.is_ascii_digit() { '0' } else { character };
        run = if character == previous { run + 1 } else { 1 };
        previous = character;
        if run <= MAX_RUN_LENGTH && !character.is_control() {
            output.push(character);
        }
    };
    if word.is_ascii() {
        word.chars().for_each(push);
    } else {
        let is_significant =
            |&form: &char| form.is_ascii_graphic() || form != ' ' && !is_ignorable(form);
        let forms = word.chars().filter(is_significant).nfkc().filter(is_significant);
        forms.for_each(|form| push(to_ascii_homoglyph(form).unwrap_or(form)));
    }
    // A path is mostly tracking codes, and a long one would dilute the few words of a lure.
    if output[start..].contains(':')
        && let Some(scheme) = output[start..].find("://").map(|offset| start + offset)
    {
        let address = &output[scheme + 3..];
        let end = address.find(|character: char| !character.is_ascii()).unwrap_or(address.len());
        let host = address[..end].find(['/', '?', '#']).unwrap_or(end).min(MAX_HOST_BYTES);
        output.drain(scheme + 3 + host..scheme + 3 + end);
    }
}

/// Invisible characters, loose accents and variation selectors.
fn is_ignorable(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}' | '\u{2800}' | '\u{3164}')
        || character.general_category() == GeneralCategory::Format
}

/// The ASCII character that `character` resembles, ignoring accents. It is the same in every language,
/// so Russian comes out partly in Latin letters: odd to see, but the model always sees it so.
fn to_ascii_homoglyph(character: char) -> Option<char> {
    match character {
        _ if character.is_ascii() => return None,
        '‘' | '’' | '‚' => return Some('\''),
        '“' | '”' | '„' => return Some('"'),
        '‐'..='―' => return Some('-'),
        // Ideographs and syllables have no ASCII homoglyph, and the lookup is slow.
        '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => return None,
        _ => {}
    }
    let base = character.nfd().next().filter(|_| character.is_alphanumeric())?;
    if base.is_ascii() {
        return Some(base);
    }
    let mut buffer = [0; 4];
    let mut skeleton = unicode_security::skeleton(base.encode_utf8(&mut buffer));
    match skeleton.next().filter(char::is_ascii_alphanumeric)? {
        _ if skeleton.any(|rest| !is_ignorable(rest)) => None,
        // The confusables table maps capital I to small L.
        'l' if base.is_uppercase() => Some('I'),
        letter => Some(letter),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_fold_to_their_visible_form() {
        let cases = [
            ("Pаyраl", "Paypal"),
            ("ІNVОІСЕ", "INVOICE"),
            ("pa\u{200b}ss\u{ad}word", "password"),
            ("𝐅ｒée", "Free"),
            ("don’t", "don't"),
            ("$1,234567", "$0,0000"),
            ("---------", "----"),
            ("漢字한글", "漢字한글"),
            ("ｶﾞ\u{1112}\u{1161}\u{11ab}", "ガ한"),
            ("https：//example.com/path", "https://example.com"),
            ("https://example.com/a/very/long/path/with/tracking/codes", "https://example.com"),
        ];
        for (word, expected) in cases {
            let mut folded = String::new();
            super::fold_word(word, &mut folded);
            assert_eq!(folded, expected);
        }
    }
}

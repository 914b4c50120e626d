//! Compares text by its appearance.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};
use unicode_security::skeleton;

/// Small capitals in alphabetical order. Unicode has none for `x`.
const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ";

fn is_invisible(character: char) -> bool {
    character.general_category() == GeneralCategory::Format || character == '\u{34f}'
}

/// Returns the ASCII character that `character` resembles, ignoring accents.
fn to_ascii_equivalent(character: char) -> Option<char> {
    match character {
        _ if character.is_ascii() => return Some(character),
        '‘' | '’' => return Some('\''),
        '‐'..='―' => return Some('-'),
        // Ideographs and syllables resemble nothing, and the lookup is slow.
        '\u{3001}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => return None,
        _ if character.is_whitespace() => return Some(' '),
        _ if !character.is_alphanumeric() => return None,
        _ => {}
    }
    let base = character.nfkd().next()?;
    if base.is_ascii() {
        return Some(base);
    }
    if let Some((_, letter)) = SMALL_CAPITALS.chars().zip('a'..='z').find(|pair| pair.0 == base) {
        return Some(letter);
    }
    match skeleton(base.encode_utf8(&mut [0; 4])).next().filter(char::is_ascii_alphanumeric)? {
        // The confusables table maps capital I to small L.
        'l' if base.is_uppercase() => Some('I'),
        letter => Some(letter),
    }
}

/// Removes invisible characters and accents, and replaces homoglyphs with ASCII.
pub(crate) fn fold_text(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let is_retained = |&character: &char| {
        character.is_ascii()
            || !is_invisible(character) && !('\u{300}'..='\u{36f}').contains(&character)
    };
    let fold = |character| to_ascii_equivalent(character).unwrap_or(character);
    text.chars().filter(is_retained).map(fold).collect()
}

/// Returns a form that is equal for names that look alike, such as `paypal`, `PayPa1` and `раураl`.
pub(crate) fn to_skeleton(name: &str) -> String {
    let fold = |character: char| match character.to_ascii_lowercase() {
        '0' => 'o',
        '1' | 'i' => 'l',
        '3' => 'e',
        '5' => 's',
        other => other,
    };
    // Twice, since some letters resemble Latin ones in one case only.
    let lower = fold_text(name).to_lowercase();
    let letters: String = fold_text(&lower)
        .chars()
        .filter(|character| character.is_alphanumeric())
        .map(fold)
        .collect();
    letters.replace("rn", "m").replace("vv", "w")
}

/// Splits a display name or subject at white space and punctuation.
pub(crate) fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator =
        |character: char| character.is_whitespace() || character.is_ascii_punctuation();
    text.split(is_separator).filter(|word| word.contains(char::is_alphanumeric))
}

/// Returns the skeleton of each word of `text`.
pub(crate) fn to_word_skeletons(text: &str) -> Vec<String> {
    split_words(text).map(to_skeleton).filter(|skeleton| !skeleton.is_empty()).collect()
}

/// Returns whether the Damerau-Levenshtein distance between the byte strings is exactly 1.
pub(crate) fn is_one_edit_apart(left: &str, right: &str) -> bool {
    let prefix_length =
        left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
    match (&left.as_bytes()[prefix_length..], &right.as_bytes()[prefix_length..]) {
        ([], []) => false,
        ([a, b, left @ ..], [c, d, right @ ..]) if (a, b) == (d, c) && left == right => true,
        (left, right) => {
            left.get(1..) == right.get(1..)
                || left.get(1..) == Some(right)
                || right.get(1..) == Some(left)
        }
    }
}

/// Returns the first word of `text` that is spelt to evade filters: Latin letters mixed with
/// Cyrillic or Greek homoglyphs, or split by invisible characters.
pub(crate) fn find_obfuscated_word(text: &str) -> Option<&str> {
    split_words(text).filter(|word| !word.is_ascii()).find(|word| {
        let is_homoglyph = |character: char| {
            matches!(character, '\u{370}'..='\u{58f}' | '\u{13a0}'..='\u{13ff}' | '\u{a4d0}'..='\u{a4ff}')
        };
        let is_latin = |character: char| character.is_ascii_alphabetic();
        let is_split = || {
            // A soft hyphen has a typographic use.
            let mut parts = word.split(|character| character != '\u{ad}' && is_invisible(character));
            parts.by_ref().filter(|part| part.contains(is_latin)).nth(1).is_some()
        };
        let is_mixed = || {
            word.chars().filter(|&character| is_latin(character)).count() >= 2
                && word.contains(is_homoglyph)
                && fold_text(word).chars().filter(|character| character.is_alphabetic()).all(is_latin)
        };
        is_mixed() || is_split()
    })
}

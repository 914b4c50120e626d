//! Cuts text where GPT-2's pattern does; no token spans two chunks:
//! `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

const CONTRACTIONS: [&str; 7] = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"];

#[derive(Clone, Copy, PartialEq)]
enum CharacterClass {
    Letter,
    Number,
    Space,
    Other,
}

fn classify_character(character: char) -> CharacterClass {
    let is_letter = match character.is_ascii() {
        true => character.is_ascii_alphabetic(),
        false => character.general_category_group() == GeneralCategoryGroup::Letter,
    };
    match character {
        _ if is_letter => CharacterClass::Letter,
        _ if character.is_whitespace() => CharacterClass::Space,
        _ if character.is_numeric() => CharacterClass::Number,
        _ => CharacterClass::Other,
    }
}

/// The length in bytes of the first chunk of `text`.
pub fn first_chunk_length(text: &str) -> usize {
    if text.starts_with('\'')
        && let Some(contraction) = CONTRACTIONS.iter().find(|&&ending| text.starts_with(ending))
    {
        return contraction.len();
    }
    let rest = text.strip_prefix(' ').unwrap_or(text);
    let run = rest.chars().next().map_or(CharacterClass::Space, classify_character);
    let Some(end) = rest.find(|character| classify_character(character) != run) else {
        return text.len();
    };
    let end = end + text.len() - rest.len();
    // The last of several spaces belongs to the word that follows.
    let last = text.floor_char_boundary(end - 1);
    if run == CharacterClass::Space && last > 0 { last } else { end }
}

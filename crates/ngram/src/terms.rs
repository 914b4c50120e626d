//! Text to words, and words to hashed features. Stored models depend on every detail here.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

/// The bytes in a character n-gram; the edges of the word count as one each.
const CHARACTER_NGRAM_BYTES: usize = 5;
/// Only this many bytes of a word count.
const MAX_WORD_BYTES: usize = 32;
/// A word's character n-grams together count this much against the word itself.
const CHARACTER_NGRAMS_VALUE: f32 = 1.5;

/// The byte range of each word of `text`: a run of letters and digits, or any other single
/// character but white space. In Chinese and Japanese, which have no spaces, every character is a
/// word.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_word_character = |character: char| {
        character.is_alphanumeric() && !matches!(character, '\u{2e80}'..='\u{9fff}')
    };
    let mut characters = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = characters.find(|(_, character)| !character.is_whitespace())?;
        while is_word_character(first)
            && characters.next_if(|&(_, next)| is_word_character(next)).is_some()
        {}
        Some(start..characters.peek().map_or(text.len(), |&(end, _)| end))
    })
}

/// A word in lower case, between two spaces.
pub(crate) struct Word {
    bytes: [u8; MAX_WORD_BYTES + 8],
    length: usize,
}

impl Word {
    pub fn new(word: &str) -> Self {
        let mut bytes = [b' '; MAX_WORD_BYTES + 8];
        let lower = (!word.is_ascii()).then(|| word.to_lowercase());
        let word = lower.as_deref().unwrap_or(word).as_bytes();
        let length = word.len().min(MAX_WORD_BYTES);
        for (output, byte) in bytes[1..].iter_mut().zip(&word[..length]) {
            *output = byte.to_ascii_lowercase();
        }
        Self { bytes, length: length + 2 }
    }

    pub fn hash(&self) -> u64 {
        xxh3_64(&self.bytes[..self.length])
    }

    /// The hash of each character n-gram, and the value that each has.
    pub fn character_ngrams(&self) -> (impl Iterator<Item = u64>, f32) {
        let count = if self.length > CHARACTER_NGRAM_BYTES {
            self.length - CHARACTER_NGRAM_BYTES + 1
        } else {
            0
        };
        let windows = self.bytes[..self.length].windows(CHARACTER_NGRAM_BYTES).take(count);
        let hashes = windows.map(|window| {
            let mut bytes = [0; 8];
            bytes[..CHARACTER_NGRAM_BYTES].copy_from_slice(window);
            mix(u64::from_le_bytes(bytes))
        });
        (hashes, CHARACTER_NGRAMS_VALUE / (count as f32).sqrt())
    }
}

/// The hash of two words in a row.
fn hash_pair(first: u64, second: u64) -> u64 {
    mix(first.rotate_left(23) ^ second)
}

fn mix(value: u64) -> u64 {
    let value = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (value ^ value >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// The index of a hash in a table of `2^bits` buckets.
pub(crate) fn bucket_index(hash: u64, bits: u32) -> usize {
    (hash >> (64 - bits)) as usize
}

/// A word or a word pair, at one position in a text.
pub(crate) struct Term<'a> {
    pub hash: u64,
    /// The word, unless the term is the pair that ends with it.
    word: Option<&'a Word>,
    /// The byte range of the word, or of the second word of the pair.
    pub span: Range<usize>,
}

impl Term<'_> {
    /// Calls `visit(hash, value)` for each of its features.
    #[inline]
    pub fn features(&self, mut visit: impl FnMut(u64, f32)) {
        visit(self.hash, 1.0);
        if let Some((hashes, value)) = self.word.map(Word::character_ngrams) {
            hashes.for_each(|hash| visit(hash, value));
        }
    }
}

/// The terms of each word: itself, then the pair that it ends.
pub(crate) const TERMS_PER_WORD: usize = 2;

/// Calls `visit` on every term of `text`, in order.
#[inline]
pub(crate) fn for_each_term(text: &str, mut visit: impl FnMut(Term)) {
    let mut previous = 0;
    for span in words(text) {
        let word = Word::new(&text[span.clone()]);
        let hash = word.hash();
        visit(Term { hash, word: Some(&word), span: span.clone() });
        visit(Term { hash: hash_pair(previous, hash), word: None, span });
        previous = hash;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_runs_marks_and_ideographs() {
        let text = " Héllo, w0rld!\n漢字ok";
        let actual: Vec<_> = words(text).map(|span| &text[span]).collect();
        assert_eq!(actual, ["Héllo", ",", "w0rld", "!", "漢", "字", "ok"]);
    }

    #[test]
    fn case_does_not_change_a_hash() {
        assert_eq!(Word::new("ÉTÉ").hash(), Word::new("été").hash());
        assert_ne!(Word::new("Free").hash(), Word::new("Tree").hash());
    }
}

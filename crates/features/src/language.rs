//! Whether a message has enough English text for the wording model.

use phishcheck_mail::Mail;
use whatlang::Lang;

/// A text with fewer words is too short to score.
pub const MIN_WORDS: usize = 8;
/// A message with images and fewer words may carry its content in the images.
const MAX_CAPTION_WORDS: usize = 15;
/// The language is detected from at most this many words and bytes.
const SAMPLE_WORDS: usize = 200;
const SAMPLE_BYTES: usize = 800;
/// Text with this fraction of common English words is English without further detection.
const ENGLISH_FRACTION: f64 = 0.15;

/// Whether the wording model can score a message's own text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Legibility {
    /// It has enough English text.
    Legible,
    /// It has images and almost no text.
    OnlyImages,
    /// It has fewer than [`MIN_WORDS`] words.
    TooLittleText,
    /// It is in the language with this English name.
    Foreign(&'static str),
}

impl Legibility {
    pub(crate) fn of(mail: &Mail) -> Self {
        let text = mail.own_text();
        if mail.image_count() > 0 && !has_words(text, MAX_CAPTION_WORDS) {
            Self::OnlyImages
        } else if !has_words(text, MIN_WORDS) {
            Self::TooLittleText
        } else {
            detect_foreign_language(text).map_or(Self::Legible, Self::Foreign)
        }
    }
}

/// The words of a text, without addresses and numbers, which say nothing of its language or sense.
fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let is_address = |word: &str| word.contains(['@', '=']) || word.contains("://");
    let words = text.split_whitespace().filter(move |word| !is_address(word));
    let words = words.map(|word| word.trim_matches(|letter: char| !letter.is_alphabetic()));
    words.filter(|word| !word.is_empty())
}

/// Whether a text has at least `count` words. In scripts written without spaces, two letters
/// make a word.
pub fn has_words(text: &str, count: usize) -> bool {
    let is_unspaced =
        |letter: &char| matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let mut word_count = 0;
    split_words(text).any(|word| {
        word_count += (word.chars().filter(is_unspaced).count() / 2).max(1);
        word_count >= count
    })
}

/// The English name of a text's language, unless that is English or cannot be detected.
pub fn detect_foreign_language(text: &str) -> Option<&'static str> {
    let sample: Vec<&str> = split_words(text).take(SAMPLE_WORDS).collect();
    let common = sample.iter().filter(|word| is_common_english(word)).count();
    if common as f64 >= ENGLISH_FRACTION * sample.len() as f64 {
        return None;
    }
    let sample = sample.join(" ");
    let sample = &sample[..sample.floor_char_boundary(SAMPLE_BYTES)];
    let guess = whatlang::detect(sample)?;
    if guess.lang() == Lang::Eng {
        return None;
    }
    // Ambiguity between two foreign languages is no reason to take the text for English.
    let pairwise = whatlang::Detector::with_allowlist(vec![guess.lang(), Lang::Eng]);
    pairwise.detect(sample)?.is_reliable().then(|| guess.lang().eng_name())
}

/// Frequent in English, and rare in the other languages of the Latin script.
fn is_common_english(word: &str) -> bool {
    const COMMON: [&str; 28] = [
        "the", "and", "you", "your", "this", "that", "with", "have", "has", "from", "are", "not",
        "it", "be", "our", "can", "please", "if", "or", "to", "of", "for", "will", "would", "but",
        "what", "they", "thanks",
    ];
    COMMON.iter().any(|common| common.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_and_numbers_are_not_words() {
        let text = "See https://example.com/a/b or ada@example.com: 12, 13 - 14";
        assert!(has_words(text, 2) && !has_words(text, 3));
        assert!(has_words("読書会は水曜日の午後三時に始まります。二階の部屋です。", 10));
    }

    #[test]
    fn languages_are_named_unless_english() {
        let cases = [
            ("Could you send me the slides from this morning before the call?", None),
            ("Order shipped. Tracking number below. Estimated delivery: Monday afternoon.", None),
            (
                "Bitte bestätigen Sie Ihre Daten, sonst wird Ihr Konto morgen gesperrt.",
                Some("German"),
            ),
            ("Votre colis est en attente, veuillez régler les frais de livraison.", Some("French")),
            ("読書会は水曜日の午後三時に始まります。二階の部屋です。", Some("Japanese")),
            ("", None),
        ];
        for (text, language) in cases {
            assert_eq!(detect_foreign_language(text), language, "{text}");
        }
    }
}

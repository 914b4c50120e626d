//! The one path from subject and body to the text that is tokenized, for training and inference.

use std::{borrow::Cow, ops::Range};

use phishcheck_bpe::{CLS, SEP};
use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, char::decompose_compatible};

use crate::{banner::banner_length, normalisation::fold_word};

/// Beyond this many bytes of a field, characters with a long decomposition are dropped.
const MAX_UNFILTERED_BYTES: usize = 1 << 16;

/// The longest decomposition that is kept there. U+FDFA, a ligature, has 18 characters.
const MAX_DECOMPOSITION_CHARACTERS: usize = 4;

/// How subject and body become one text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preprocessing {
    /// The subject, an empty line and the body, in NFKC.
    #[default]
    Verbatim,
    /// The subject, a line break and the body. White space is collapsed, digits become 0 and
    /// homoglyphs become ASCII. "External sender" banners, invisible characters and the paths of
    /// URLs are dropped.
    Folded,
}

/// Subject and body as one NFKC text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PreprocessedText {
    /// The text.
    pub text: String,
    /// The byte offset of the body in `text`.
    pub body_offset: usize,
}

/// The byte ranges of a run of characters between white space, before and after preprocessing.
#[cfg_attr(not(feature = "explain"), allow(dead_code, reason = "only highlights read it"))]
pub(crate) struct WordSpan {
    pub is_in_body: bool,
    pub input: Range<usize>,
    pub output: Range<usize>,
}

impl Preprocessing {
    /// The text of a message.
    pub fn apply(self, subject: &str, body: &str) -> String {
        self.preprocess(subject, body).text
    }

    /// The text of a message, with the offset of its body.
    pub fn preprocess(self, subject: &str, body: &str) -> PreprocessedText {
        self.preprocess_with_spans(subject, body, |_| {})
    }

    /// [`Preprocessing::preprocess`], which also calls `visit` on each word in order.
    pub(crate) fn preprocess_with_spans(
        self,
        subject: &str,
        body: &str,
        mut visit: impl FnMut(WordSpan),
    ) -> PreprocessedText {
        let mut text = String::with_capacity(subject.len() + body.len() + 2);
        self.append_field(subject, &mut text, |input, output| {
            visit(WordSpan { is_in_body: false, input, output })
        });
        text.push_str(if self == Self::Verbatim { "\n\n" } else { "\n" });
        let body_offset = text.len();
        self.append_field(body, &mut text, |input, output| {
            visit(WordSpan { is_in_body: true, input, output })
        });
        PreprocessedText { text, body_offset }
    }

    fn append_field(
        self,
        field: &str,
        text: &mut String,
        mut visit: impl FnMut(Range<usize>, Range<usize>),
    ) {
        let field_start = text.len();
        let mut start = if self == Self::Folded { banner_length(field) } else { 0 };
        for chunk in field[start..].split_inclusive(char::is_whitespace) {
            let (word_length, word_start) = (chunk.trim_end().len(), text.len());
            let filtered = limit_expansion(chunk, start);
            match self {
                Self::Verbatim if filtered.is_ascii() => text.push_str(&filtered),
                Self::Verbatim => text.extend(filtered.nfkc()),
                Self::Folded => fold_word(filtered.trim_end(), text),
            }
            if word_length > 0 && text.len() > word_start {
                visit(start..start + word_length, word_start..text.len());
                text.extend((self == Self::Folded).then_some(' '));
            }
            start += chunk.len();
        }
        if self == Self::Folded && text.len() > field_start {
            text.pop();
        }
    }
}

/// Drops the characters of `chunk`, which starts at byte `offset` of its field, that would let
/// normalisation multiply the length of a long field.
fn limit_expansion(chunk: &str, offset: usize) -> Cow<'_, str> {
    let is_allowed = |character: char| {
        let mut count = 0;
        decompose_compatible(character, |_| count += 1);
        count <= MAX_DECOMPOSITION_CHARACTERS
    };
    if offset + chunk.len() <= MAX_UNFILTERED_BYTES
        || chunk.is_ascii()
        || chunk.chars().all(is_allowed)
    {
        return chunk.into();
    }
    chunk.chars().filter(|&character| is_allowed(character)).collect()
}

/// `[CLS]`, as many of `ids` as fit, and `[SEP]`: at most `limit` ids in all.
pub fn frame(ids: &[u32], limit: usize) -> Vec<u32> {
    [&[CLS], &ids[..ids.len().min(limit - 2)], &[SEP]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_preprocessing_joins_subject_and_body_its_own_way() {
        let (subject, body) = (" Bill  7 ", "Pay\r\n\u{200b} ﬁve\n");
        assert_eq!(
            Preprocessing::Verbatim.apply(subject, body),
            " Bill  7 \n\nPay\r\n\u{200b} five\n"
        );
        assert_eq!(Preprocessing::Folded.apply(subject, body), "Bill 0\nPay five");
        assert_eq!(Preprocessing::Folded.apply("", ""), "\n");
    }

    #[test]
    fn ligatures_cannot_multiply_the_length_of_a_long_body_or_hide_what_follows() {
        let body = "ﷺ".repeat(MAX_UNFILTERED_BYTES) + "ﬁve ㌖été";
        assert_eq!(Preprocessing::Verbatim.apply("", &body), "\n\nfive été");
        assert_eq!(Preprocessing::Folded.apply("", &body), "\nfive ete");
        assert_eq!(Preprocessing::Verbatim.apply("ﷺ", "").chars().count(), 18 + 2);
    }

    #[test]
    fn a_frame_keeps_its_closing_token() {
        assert_eq!(frame(&[7, 8, 9], 4), [CLS, 7, 8, SEP]);
    }
}

//! Per-word attributions of the wording score.

use serde::Serialize;

/// The text that was scored, and the words with the largest attributions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    text: Text,
    highlights: Vec<Highlight>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Text {
    subject: String,
    body: String,
}

impl Explanation {
    /// The subject or body that the highlights point into. The body is the text that decided
    /// the wording score: the reported layer without its footers, or an attachment or quotation.
    pub fn text(&self, field: Field) -> &str {
        match field {
            Field::Subject => &self.text.subject,
            Field::Body => &self.text.body,
        }
    }

    /// The attributions, by descending absolute weight. Their spans do not overlap.
    pub fn highlights(&self) -> &[Highlight] {
        &self.highlights
    }

    #[cfg(feature = "explain")]
    pub(crate) fn new(
        subject: &str,
        body: &str,
        mut words: Vec<phishcheck_model::Highlight>,
    ) -> Self {
        /// Bounds the size of the record of a long message.
        const MAX_HIGHLIGHTS: usize = 64;

        words.retain(|word| word.weight != 0.0);
        words.sort_by(|left, right| right.weight.abs().total_cmp(&left.weight.abs()));
        let highlight = |word: phishcheck_model::Highlight| {
            let (field, text) = match word.field {
                phishcheck_model::Field::Subject => (Field::Subject, subject),
                phishcheck_model::Field::Body => (Field::Body, body),
            };
            let start = text[..word.range.start].chars().count();
            let text = text[word.range.clone()].to_owned();
            let end = start + text.chars().count();
            Highlight { field, start, end, first_byte: word.range.start, text, weight: word.weight }
        };
        Self {
            text: Text { subject: subject.to_owned(), body: body.to_owned() },
            highlights: words.into_iter().take(MAX_HIGHLIGHTS).map(highlight).collect(),
        }
    }
}

/// The part of a mail that a [`Highlight`] lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    /// The subject line.
    Subject,
    /// The visible text.
    Body,
}

/// One word and its attribution. In JSON, `start` and `end` count Unicode code points, and
/// `end` is exclusive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Highlight {
    field: Field,
    start: usize,
    end: usize,
    #[serde(skip)]
    first_byte: usize,
    text: String,
    weight: f32,
}

impl Highlight {
    /// Whether the word is in the subject or the body.
    pub fn field(&self) -> Field {
        self.field
    }

    /// The word's span in [`Explanation::text`], in bytes.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.first_byte..self.first_byte + self.text.len()
    }

    /// The word.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Positive towards unwanted, negative towards legitimate.
    pub fn weight(&self) -> f32 {
        self.weight
    }
}

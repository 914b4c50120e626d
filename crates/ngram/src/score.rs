//! Scores a text, and attributes the score to its words.

use std::ops::Range;

use crate::{
    Ngrams, scored_terms::ScoredTerms, shared_prefix_length, sigmoid, table::Pooling, windows,
};

/// The n-grams' score of a text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NgramScore {
    /// The log-odds of unwanted against legitimate.
    pub unwanted: f32,
    /// The log-odds of phishing against spam.
    pub phishing: f32,
    /// The byte range of the window that contributes most to `unwanted`.
    pub span: Range<usize>,
    /// The factor by which the pooling multiplies that window's own log-odds.
    pub(crate) scale: f32,
}

/// The phishing-against-spam log-odds of a text from those of its parts, each given as `(unwanted
/// log-odds, phishing log-odds, length)`. A part is weighted by its expected amount of unwanted
/// text, so that legitimate filler does not affect the class.
pub fn mean_phishing_log_odds(parts: impl Iterator<Item = (f64, f64, usize)>) -> f64 {
    let (mut sum, mut total_weight) = (0.0, 0.0);
    for (unwanted, phishing, length) in parts {
        let weight = sigmoid(unwanted.max(-100.0)) * length.max(1) as f64;
        sum += weight * phishing;
        total_weight += weight;
    }
    sum / total_weight
}

impl Ngrams {
    /// Scores `text`, whose first `body_offset` bytes are the subject. Time is linear in the length
    /// of `text`, and memory is bounded.
    pub fn score(&self, text: &str, body_offset: usize) -> NgramScore {
        match &self.settings.pooling {
            Pooling::Passages(passages) => passages.score(self, text, body_offset),
            Pooling::Windows(windows) => {
                windows.pool(windows::scan(self, &windows.sizes(), text, body_offset))
            }
        }
    }

    /// Whether the model pools [`Windows`](crate::Windows), not [`Passages`](crate::Passages).
    pub fn has_windows(&self) -> bool {
        matches!(self.settings.pooling, Pooling::Windows(_))
    }

    /// The number of bytes at the start of `text` that are scored with every window.
    pub fn prefix_length(&self, text: &str, body_offset: usize) -> usize {
        if self.has_windows() { shared_prefix_length(text, body_offset) } else { body_offset }
    }

    /// Each term's contribution to the log-odds of the window that decided `score`, with the byte
    /// range of its last word. `score` must be that of `text`.
    pub fn attributions(
        &self,
        text: &str,
        body_offset: usize,
        score: &NgramScore,
    ) -> Vec<(Range<usize>, f32)> {
        let prefix_length = self.prefix_length(text, body_offset);
        let terms = ScoredTerms::new(text, prefix_length, score.span.clone(), self.lookup());
        let scale = self.settings.scales[0] * score.scale;
        terms.contributions().map(|(span, value)| (span, value * scale)).collect()
    }

    /// The score of one window alone.
    pub(crate) fn score_window(&self, terms: &ScoredTerms, window: Range<usize>) -> NgramScore {
        let dot_products = terms.dot_products(window.clone());
        let [unwanted, phishing] = [0, 1].map(|output| {
            dot_products[output] * self.settings.scales[output] + self.settings.biases[output]
        });
        NgramScore { unwanted, phishing, span: terms.span(window), scale: 1.0 }
    }
}

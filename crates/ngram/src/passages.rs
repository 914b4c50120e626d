//! The pooling of format 1: the opening of a text, or a passage of a long one at a fixed penalty.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{
    NgramScore, Ngrams,
    scored_terms::{SECTION_BYTES, ScoredTerms, slide_window},
};

/// Which parts of a text are scored, and their penalties. Sizes are in [`words`](crate::words).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Passages {
    /// The size of the opening, which is always scored.
    pub opening: usize,
    /// The sizes of the other passages, which overlap by three quarters.
    pub sizes: Vec<usize>,
    /// They are scored only in a text of at least this size.
    pub from: usize,
    /// Subtracted from their log-odds, since the maximum of many scores is high by chance.
    pub penalty: f32,
    /// Subtracted instead for the passages that start or end the text.
    pub edge_penalty: f32,
    /// Both penalties are discounted by this fraction of the legitimate log-odds of the text's
    /// opening or ending, whichever is more legitimate.
    pub contrast: f32,
}

impl Default for Passages {
    fn default() -> Self {
        Self {
            opening: 600,
            sizes: vec![64, 128],
            from: 1200,
            penalty: 7.0,
            edge_penalty: 1.5,
            contrast: 0.0,
        }
    }
}

impl Passages {
    pub(crate) fn score(&self, ngrams: &Ngrams, text: &str, body_offset: usize) -> NgramScore {
        let score_from = |start: usize| {
            let end = text.floor_char_boundary(start + SECTION_BYTES);
            let terms = ScoredTerms::new(text, body_offset, start..end, ngrams.lookup());
            (self.score_section(ngrams, &terms, start == body_offset), end)
        };
        let (mut worst, mut end) = score_from(body_offset);
        while end < text.len() {
            let score;
            (score, end) = score_from(end);
            if score.unwanted > worst.unwanted {
                worst = score;
            }
        }
        worst
    }

    fn score_section(&self, ngrams: &Ngrams, terms: &ScoredTerms, is_first: bool) -> NgramScore {
        let word_count = terms.word_count();
        let score_passage = |passage: Range<usize>, penalty: f32| {
            let score = ngrams.score_window(terms, passage);
            NgramScore { unwanted: score.unwanted - penalty, ..score }
        };
        let mut opening = score_passage(0..word_count.min(self.opening), 0.0);
        if is_first && word_count < self.from {
            return opening;
        }
        let ending = score_passage(word_count.saturating_sub(self.opening)..word_count, 0.0);
        let discount = -self.contrast * opening.unwanted.min(ending.unwanted).min(0.0);
        let [penalty, edge_penalty] =
            [self.penalty, self.edge_penalty].map(|penalty| (penalty - discount).max(0.0));
        opening.unwanted -= if is_first { 0.0 } else { penalty };
        let sizes = self.sizes.iter().filter(|&&size| size < word_count);
        let scores = sizes.flat_map(|&size| slide_window(word_count, size)).map(|passage| {
            let is_edge = passage.start == 0 || passage.end == word_count;
            score_passage(passage, if is_edge { edge_penalty } else { penalty })
        });
        let worst = scores.chain([opening]).max_by(|a, b| a.unwanted.total_cmp(&b.unwanted));
        worst.expect("the opening is scored")
    }
}

//! The terms of a text with their weights, from which any window's score is a sum.

use std::ops::Range;

use foldhash::HashMap;

use crate::terms::{TERMS_PER_WORD, for_each_term};

/// A longer text is scored in sections of this many bytes, which bounds memory.
pub(crate) const SECTION_BYTES: usize = 1 << 17;

/// Consecutive windows of one size start this many times within that size.
const WINDOWS_PER_SIZE: usize = 4;

struct ScoredTerm {
    span: Range<usize>,
    /// The index of the previous equal term. A term counts once in a window.
    previous_index: Option<u32>,
    /// Whether the prefix has it, so that it counts only there.
    is_in_prefix: bool,
    /// Its two dot products, and its contribution to the squared norm of the feature vector.
    sums: [f32; 3],
}

/// The terms of a prefix, which is part of every window, and of one section of the text after it.
/// A window is a range of word indices in the section.
pub(crate) struct ScoredTerms {
    terms: Vec<ScoredTerm>,
    prefix_term_count: usize,
    prefix_sums: [f32; 3],
    section: Range<usize>,
}

fn add_term(total: [f32; 3], term: &ScoredTerm) -> [f32; 3] {
    [0, 1, 2].map(|index| total[index] + term.sums[index])
}

/// The windows of `size` words that cover `word_count` words. They overlap by three quarters, and
/// the last ends at the last word. A shorter text has one window.
pub(crate) fn slide_window(word_count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    let last_start = word_count.saturating_sub(size);
    let starts = (0..last_start).step_by(size.div_ceil(WINDOWS_PER_SIZE).max(1));
    starts.chain([last_start]).map(move |start| start..word_count.min(start + size))
}

impl ScoredTerms {
    /// `lookup` maps a feature's hash to its unwanted weight, its phishing weight and its IDF.
    pub fn new(
        text: &str,
        prefix_length: usize,
        section: Range<usize>,
        lookup: impl Fn(u64) -> [f32; 3],
    ) -> Self {
        let prefix = 0..text.floor_char_boundary(prefix_length.min(SECTION_BYTES));
        let capacity = (prefix.len() + section.len()) / 2;
        let mut last_indices = HashMap::with_capacity_and_hasher(capacity, <_>::default());
        let mut terms: Vec<ScoredTerm> = Vec::with_capacity(capacity);
        let mut prefix_term_count = 0;
        for (part, is_in_prefix) in [(prefix, true), (section.clone(), false)] {
            prefix_term_count = terms.len();
            for_each_term(&text[part.clone()], |term| {
                let previous_index = last_indices.insert(term.hash, terms.len() as u32);
                let span = part.start + term.span.start..part.start + term.span.end;
                let mut scored = ScoredTerm { span, previous_index, is_in_prefix, sums: [0.0; 3] };
                if let Some(previous) = previous_index.map(|index| &terms[index as usize]) {
                    (scored.is_in_prefix, scored.sums) = (previous.is_in_prefix, previous.sums);
                } else {
                    term.features(|hash, value| {
                        let [unwanted, phishing, idf] = lookup(hash);
                        let value = value * idf;
                        for (sum, factor) in scored.sums.iter_mut().zip([unwanted, phishing, value])
                        {
                            *sum += factor * value;
                        }
                    });
                }
                terms.push(scored);
            });
        }
        let mut scored = Self { terms, prefix_term_count, prefix_sums: [0.0; 3], section };
        scored.prefix_sums = scored.distinct_prefix_terms().fold([0.0; 3], add_term);
        scored
    }

    /// The number of words in the section.
    pub fn word_count(&self) -> usize {
        (self.terms.len() - self.prefix_term_count) / TERMS_PER_WORD
    }

    /// The byte range of `window`, or of the section if it has no words.
    pub fn span(&self, window: Range<usize>) -> Range<usize> {
        match &self.terms[self.term_indices(window)] {
            [first, .., last] => first.span.start..last.span.end,
            _ => self.section.clone(),
        }
    }

    /// The unwanted and phishing weights' dot products with the normalised features of `window`.
    pub fn dot_products(&self, window: Range<usize>) -> [f32; 2] {
        let (sums, inverse_norm) = self.sum_window(window);
        sums.map(|sum| sum * inverse_norm)
    }

    /// The window of `size` words with the highest unwanted dot product.
    pub fn find_worst_window(&self, size: usize) -> Range<usize> {
        slide_window(self.word_count(), size)
            .map(|window| (self.dot_products(window.clone())[0], window))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0..0, |(_, window)| window)
    }

    /// Each term's span, and its contribution to the unwanted dot product of the whole section.
    pub fn contributions(&self) -> impl Iterator<Item = (Range<usize>, f32)> {
        let window = 0..self.word_count();
        let (_, inverse_norm) = self.sum_window(window.clone());
        (self.distinct_prefix_terms().chain(self.distinct_terms(window)))
            .map(move |term| (term.span.clone(), term.sums[0] * inverse_norm))
    }

    fn term_indices(&self, window: Range<usize>) -> Range<usize> {
        let to_index = |word: usize| self.prefix_term_count + word * TERMS_PER_WORD;
        to_index(window.start)..to_index(window.end)
    }

    fn distinct_prefix_terms(&self) -> impl Iterator<Item = &ScoredTerm> {
        self.terms[..self.prefix_term_count].iter().filter(|term| term.previous_index.is_none())
    }

    /// The first occurrence of each term of `window` that the prefix lacks.
    fn distinct_terms(&self, window: Range<usize>) -> impl Iterator<Item = &ScoredTerm> {
        let indices = self.term_indices(window);
        let start = indices.start;
        self.terms[indices].iter().filter(move |term| {
            !term.is_in_prefix && term.previous_index.is_none_or(|index| (index as usize) < start)
        })
    }

    /// The two sums of `window`, and the reciprocal of its feature vector's norm.
    fn sum_window(&self, window: Range<usize>) -> ([f32; 2], f32) {
        let [unwanted, phishing, squared_norm] =
            self.distinct_terms(window).fold(self.prefix_sums, add_term);
        ([unwanted, phishing], squared_norm.max(1.0).sqrt().recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_overlap_and_end_at_the_last_word() {
        assert_eq!(slide_window(13, 8).collect::<Vec<_>>(), [0..8, 2..10, 4..12, 5..13]);
        assert!(slide_window(3, 8).eq(std::iter::once(0..3)));
        assert!(slide_window(0, 8).eq(std::iter::once(0..0)));
    }
}

//! Scores overlapping windows of a text and pools them, so that filler cannot hide a lure.
//!
//! Each window size has three branches: the window that starts the text, the worst window anywhere,
//! and the window that ends the text. A branch is a calibrated log-odds that the text is unwanted,
//! and the text's log-odds is the log-sum-exp of all branches, so it is never below any of them.

use serde::{Deserialize, Serialize};

use crate::{
    BranchSample, NgramScore, Ngrams, fit_branches, log_sum_exp, mean_phishing_log_odds,
    scored_terms::{SECTION_BYTES, ScoredTerms},
    table::Pooling,
};

/// Consecutive sections overlap by this many bytes, so that no boundary splits a short lure.
const SECTION_OVERLAP_BYTES: usize = 4096;

/// Only this much of a subject is part of every window. A longer one would dilute them all.
const MAX_PREFIX_BYTES: usize = 160;

/// The length penalty stops growing at this many words and marks, the range of calibration.
pub const MAX_PENALISED_WORDS: usize = 2500;

/// The window sizes, and the calibration of each branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Windows(Vec<WindowSize>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WindowSize {
    words: usize,
    leading: Branch,
    worst: Branch,
    trailing: Branch,
}

/// `scale * window log-odds - length_penalty * log_length_ratio + bias`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Branch {
    scale: f32,
    length_penalty: f32,
    bias: f32,
}

/// The window that one branch reads.
pub(crate) struct BranchWindow {
    score: NgramScore,
    log_length_ratio: f32,
}

impl BranchWindow {
    /// The values that [`Branch::weights`] multiply.
    fn inputs(&self) -> [f64; 3] {
        [self.score.unwanted.into(), (-self.log_length_ratio).into(), 1.0]
    }
}

impl Branch {
    fn weights(self) -> [f64; 3] {
        [self.scale, self.length_penalty, self.bias].map(f64::from)
    }

    fn from_weights(weights: &[f64]) -> Self {
        Self {
            scale: weights[0] as f32,
            length_penalty: weights[1] as f32,
            bias: weights[2] as f32,
        }
    }
}

/// The logarithm of how many times longer a text is than a window, from 0 up to a bound. The worst
/// of more windows is worse by chance, and calibration corrects for that with this input.
pub fn log_length_ratio(word_count: usize, window_words: usize) -> f32 {
    (word_count.min(MAX_PENALISED_WORDS) as f32 / window_words as f32).max(1.0).ln()
}

/// The number of bytes of the subject `text[..body_offset]` that are part of every window. The rest
/// of a long subject is scored as the start of the body.
pub fn shared_prefix_length(text: &str, body_offset: usize) -> usize {
    if body_offset <= MAX_PREFIX_BYTES {
        return body_offset;
    }
    let end = text.floor_char_boundary(MAX_PREFIX_BYTES);
    text[..end].rfind(' ').map_or(end, |space| space + 1)
}

impl Windows {
    /// Windows of `sizes` [`words`](crate::words), not yet calibrated: the text's odds are the mean
    /// of its branches' odds.
    ///
    /// # Panics
    ///
    /// If `sizes` is empty or contains 0.
    pub fn new(sizes: &[usize]) -> Self {
        let bias = -(3.0 * sizes.len() as f32).ln();
        let branch = Branch { scale: 1.0, length_penalty: 0.0, bias };
        let create =
            |&words| WindowSize { words, leading: branch, worst: branch, trailing: branch };
        let windows = Self(sizes.iter().map(create).collect());
        assert!(windows.is_valid(), "invalid window sizes {sizes:?}");
        windows
    }

    pub(crate) fn is_valid(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|size| (1..=SECTION_BYTES).contains(&size.words))
    }

    pub(crate) fn sizes(&self) -> Vec<usize> {
        self.0.iter().map(|size| size.words).collect()
    }

    fn branches(&self) -> impl Iterator<Item = Branch> {
        self.0.iter().flat_map(|size| [size.leading, size.worst, size.trailing])
    }

    pub(crate) fn pool(&self, windows: Vec<BranchWindow>) -> NgramScore {
        let calibrate = |(branch, window): (Branch, &BranchWindow)| -> f64 {
            branch.weights().iter().zip(window.inputs()).map(|(weight, input)| weight * input).sum()
        };
        let logits: Vec<f64> = self.branches().zip(&windows).map(calibrate).collect();
        let phishing =
            mean_phishing_log_odds(windows.iter().map(|BranchWindow { score, .. }| {
                (score.unwanted.into(), score.phishing.into(), score.span.len())
            }));
        let (_, (branch, worst)) = (logits.iter().zip(self.branches().zip(windows)))
            .max_by(|a, b| a.0.total_cmp(b.0))
            .expect("there is a window size");
        let unwanted = log_sum_exp(&logits) as f32;
        NgramScore {
            unwanted,
            phishing: phishing as f32,
            span: worst.score.span,
            scale: branch.scale,
        }
    }
}

/// The leading, worst and trailing window of each size in `sizes`.
pub(crate) fn scan(
    ngrams: &Ngrams,
    sizes: &[usize],
    text: &str,
    body_offset: usize,
) -> Vec<BranchWindow> {
    let prefix_length = shared_prefix_length(text, body_offset);
    let mut scores: Vec<[NgramScore; 3]> = Vec::with_capacity(sizes.len());
    let (mut start, mut total_words) = (prefix_length, 0);
    loop {
        let end = text.floor_char_boundary(start + SECTION_BYTES);
        let terms = ScoredTerms::new(text, prefix_length, start..end, ngrams.lookup());
        let word_count = terms.word_count();
        total_words += word_count;
        for (index, &size) in sizes.iter().enumerate() {
            let windows = [
                0..size.min(word_count),
                terms.find_worst_window(size),
                word_count.saturating_sub(size)..word_count,
            ];
            let [leading, worst, trailing] =
                windows.map(|window| ngrams.score_window(&terms, window));
            match scores.get_mut(index) {
                None => scores.push([leading, worst, trailing]),
                Some([_, overall_worst, overall_trailing]) => {
                    *overall_trailing = trailing;
                    if worst.unwanted > overall_worst.unwanted {
                        *overall_worst = worst;
                    }
                }
            }
        }
        if end == text.len() {
            break;
        }
        start = text.floor_char_boundary(end - SECTION_OVERLAP_BYTES);
    }
    let to_branches = |(scores, &size): ([NgramScore; 3], &usize)| {
        let log_length_ratio = log_length_ratio(total_words, size);
        scores.map(|score| BranchWindow { score, log_length_ratio })
    };
    scores.into_iter().zip(sizes).flat_map(to_branches).collect()
}

impl Ngrams {
    /// The [`BranchSample::inputs`] of `text` for [`Ngrams::calibrate_windows`] with `sizes`.
    pub fn window_inputs(&self, sizes: &[usize], text: &str, body_offset: usize) -> Vec<f64> {
        scan(self, sizes, text, body_offset).iter().flat_map(BranchWindow::inputs).collect()
    }

    /// The same weights with windows of `sizes`, whose branches are fitted to `samples`.
    ///
    /// # Panics
    ///
    /// If `sizes` is empty or contains 0.
    pub fn calibrate_windows(&self, sizes: &[usize], samples: &[BranchSample]) -> Self {
        let initial: Vec<f64> = Windows::new(sizes).branches().flat_map(Branch::weights).collect();
        let weights = fit_branches(samples, &initial, 3);
        let create = |(&words, weights): (&usize, &[f64])| WindowSize {
            words,
            leading: Branch::from_weights(&weights[..3]),
            worst: Branch::from_weights(&weights[3..6]),
            trailing: Branch::from_weights(&weights[6..]),
        };
        let windows = Windows(sizes.iter().zip(weights.chunks(9)).map(create).collect());
        self.with_pooling(Pooling::Windows(windows))
    }
}

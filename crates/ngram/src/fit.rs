//! Fits the two regressions by AdaGrad.

use std::ops::Range;

use foldhash::HashSet;

use crate::{
    Ngrams, Passages, Windows,
    scored_terms::ScoredTerms,
    table::Pooling,
    terms::{bucket_index, for_each_term},
};

/// The biases' learning rate relative to the weights'. It is small because every example has them.
const BIAS_LEARNING_RATE: f32 = 0.01;

/// Multiplies the accumulated squared gradients in the AdaGrad denominator.
const ACCUMULATOR_SCALE: f32 = 10.0;

/// What an example should score, as probabilities.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// That it is unwanted.
    pub unwanted: f32,
    /// That it is phishing and not spam, if it is known to be one of them.
    pub phishing: Option<f32>,
}

/// A model being fitted. The caller decides the order of examples and the learning rate.
#[derive(Clone)]
pub struct Fit {
    bits: u32,
    buckets: Vec<([f32; 2], u8)>,
    squared_gradients: Vec<[f32; 2]>,
    biases: [f32; 2],
    seen: HashSet<u64>,
    features: Vec<(usize, f32)>,
}

impl Fit {
    /// An untrained model of `2^bits` buckets, with each feature's IDF counted on `texts`.
    pub fn new<'a>(bits: u32, texts: impl Iterator<Item = &'a str>) -> Self {
        let buckets = vec![([0.0; 2], 1); 1 << bits];
        let mut fit = Self {
            bits,
            buckets,
            squared_gradients: vec![[0.0; 2]; 1 << bits],
            biases: [0.0; 2],
            seen: <_>::default(),
            features: Vec::new(),
        };
        let (mut counts, mut total) = (vec![0_u32; 1 << bits], 0);
        for text in texts {
            fit.collect_features(text, || true);
            fit.features.iter().for_each(|&(bucket, _)| counts[bucket] += 1);
            total += 1;
        }
        let idf = |count: u32| ((1 + total) as f32 / (1 + count.min(total)) as f32).ln() + 1.0;
        for ((_, stored), count) in fit.buckets.iter_mut().zip(counts) {
            *stored = (idf(count) / idf(0) * f32::from(u8::MAX)).round() as u8;
        }
        fit
    }

    fn score_features(&mut self) -> [f32; 2] {
        let (mut sums, mut square) = ([0.0; 2], 0.0);
        for (bucket, value) in &mut self.features {
            let (weights, idf) = self.buckets[*bucket];
            *value *= f32::from(idf);
            square += *value * *value;
            sums = [0, 1].map(|output| sums[output] + weights[output] * *value);
        }
        let scale = f32::max(square, 1.0).sqrt().recip();
        self.features.iter_mut().for_each(|(_, value)| *value *= scale);
        [0, 1].map(|output| sums[output] * scale + self.biases[output])
    }

    /// Takes one step on the logistic loss of `text`.
    pub fn learn(&mut self, text: &str, target: Target, learning_rate: f32) {
        self.learn_with_dropout(text, target, learning_rate, || true);
    }

    /// [`Fit::learn`] from only the terms for which `keep` returns `true`; it is called once for
    /// each. Random dropout stops the fit from depending on the few words that identify a source.
    pub fn learn_with_dropout(
        &mut self,
        text: &str,
        target: Target,
        learning_rate: f32,
        keep: impl FnMut() -> bool,
    ) {
        self.collect_features(text, keep);
        let logits = self.score_features();
        for (output, target) in [Some(target.unwanted), target.phishing].into_iter().enumerate() {
            let Some(target) = target else { continue };
            let error = target - (1.0 + (-logits[output]).exp()).recip();
            for &(bucket, value) in &self.features {
                let (gradient, squared) =
                    (error * value, &mut self.squared_gradients[bucket][output]);
                *squared += gradient * gradient;
                self.buckets[bucket].0[output] +=
                    learning_rate * gradient / (1.0 + ACCUMULATOR_SCALE * *squared).sqrt();
            }
            self.biases[output] += learning_rate * error * BIAS_LEARNING_RATE;
        }
    }

    /// The quantised model, which scores a text by penalised `passages`.
    pub fn finish(&self, passages: Passages) -> Ngrams {
        Ngrams::quantised(&self.buckets, self.biases, Pooling::Passages(passages))
    }

    /// The quantised model, which scores a text by pooling `windows`.
    pub fn finish_with_windows(&self, windows: Windows) -> Ngrams {
        Ngrams::quantised(&self.buckets, self.biases, Pooling::Windows(windows))
    }

    /// The byte range of the window of `size` words in `text[body_offset..]` that scores as most
    /// unwanted under the current weights. `text[..body_offset]` is part of every window.
    pub fn find_worst_window(&self, text: &str, body_offset: usize, size: usize) -> Range<usize> {
        let terms = ScoredTerms::new(text, body_offset, body_offset..text.len(), |hash| {
            let ([unwanted, phishing], idf) = self.buckets[bucket_index(hash, self.bits)];
            [unwanted, phishing, idf.into()]
        });
        terms.span(terms.find_worst_window(size))
    }

    fn collect_features(&mut self, text: &str, mut keep: impl FnMut() -> bool) {
        self.seen.clear();
        self.features.clear();
        for_each_term(text, |term| {
            if self.seen.insert(term.hash) && keep() {
                term.features(|hash, value| {
                    self.features.push((bucket_index(hash, self.bits), value))
                });
            }
        });
    }
}

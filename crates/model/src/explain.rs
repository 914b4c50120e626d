//! Attributes a score to the words of a message.

use std::ops::Range;

use phishcheck_ngram::sigmoid;

use crate::{
    Model, ModelError,
    predict::{EncoderInput, ScannedText},
};

/// An encoder input whose branch has a smaller fraction of the odds is not attributed, which
/// saves a backward pass.
const MIN_BRANCH_FRACTION: f64 = 0.02;

/// The part of a message that a highlight lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The subject.
    Subject,
    /// The body.
    Body,
}

/// A word, and its contribution to the log-odds that the message is unwanted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Highlight {
    /// The field that has the word.
    pub field: Field,
    /// Its byte range in that field, before preprocessing.
    pub range: Range<usize>,
    /// Positive for unwanted, negative for legitimate.
    pub weight: f32,
}

/// The contribution of the token or term that ends at byte `end` of the preprocessed text.
struct Attribution {
    end: usize,
    weight: f32,
}

impl Model {
    /// Every word of the windows that decided the score, in reading order: gradient × input for
    /// the encoder if it ran, plus the n-grams' exact contribution. Beyond the preprocessed text,
    /// memory does not grow with the length of the body.
    ///
    /// # Errors
    ///
    /// Returns [`ModelError::NotANumber`] if an output or a gradient is not finite.
    pub fn explain(&self, subject: &str, body: &str) -> Result<Vec<Highlight>, ModelError> {
        let mut attributions = self.attribute(&self.scan_text(subject, body))?;
        if !attributions.iter().all(|attribution| attribution.weight.is_finite()) {
            return Err(ModelError::NotANumber);
        }
        attributions.sort_by_key(|attribution| attribution.end);
        let mut remaining = attributions.into_iter().peekable();
        let mut highlights = Vec::new();
        self.config.preparation.preprocess_with_spans(subject, body, |word| {
            let mut weight = 0.0;
            while let Some(next) = remaining.next_if(|next| next.end <= word.output.end) {
                // A token's leading space is not part of its word, but its last byte always is.
                if next.end > word.output.start {
                    weight += next.weight;
                }
            }
            if weight != 0.0 {
                let field = if word.is_in_body { Field::Body } else { Field::Subject };
                highlights.push(Highlight { field, range: word.input, weight });
            }
        });
        Ok(highlights)
    }

    fn attribute(&self, scanned: &ScannedText) -> Result<Vec<Attribution>, ModelError> {
        let calibration = &self.config.calibration;
        if let Some(early_exit) = self.try_early_exit(scanned).and(calibration.early_exit) {
            return Ok(self.attribute_ngrams(scanned, early_exit.unwanted.ngram));
        }
        let inputs = self.encoder_inputs(scanned);
        // The derivative of a log-sum-exp weights each branch by its fraction of the odds.
        let mut window_fraction = 0.0;
        if calibration.window.is_some() {
            let scores = self.run_encoder(scanned, &inputs)?;
            let opening = calibration.unwanted.apply(scores.opening_inputs());
            let window = calibration.window_log_odds(&scores);
            window_fraction = window.map_or(0.0, |window| sigmoid(window - opening));
        }
        let branches = [
            Some((&inputs.opening, calibration.unwanted, 1.0 - window_fraction)),
            inputs
                .window
                .as_ref()
                .zip(calibration.window)
                .map(|(input, weights)| (input, weights, window_fraction)),
        ];
        let (mut attributions, mut ngram_weight) = (Vec::new(), 0.0);
        for (input, weights, fraction) in branches.into_iter().flatten() {
            ngram_weight += fraction * weights.ngram;
            if fraction >= MIN_BRANCH_FRACTION {
                attributions.extend(self.attribute_encoder(input, fraction * weights.encoder));
            }
        }
        attributions.extend(self.attribute_ngrams(scanned, ngram_weight));
        Ok(attributions)
    }

    fn attribute_encoder(&self, input: &EncoderInput, weight: f64) -> Vec<Attribution> {
        let EncoderInput { skipped, tokens, ids, .. } = input;
        let values = self.classifier.attributions(ids);
        let attributions = tokens.iter().zip(&values[1..]).map(|(token, value)| Attribution {
            end: token.end + if token.end > skipped.start { skipped.len() } else { 0 },
            weight: weight as f32 * value,
        });
        attributions.collect()
    }

    fn attribute_ngrams(&self, scanned: &ScannedText, weight: f64) -> Vec<Attribution> {
        let Some((ngrams, score)) = self.ngrams.as_ref().zip(scanned.ngram.as_ref()) else {
            return Vec::new();
        };
        let text = &scanned.preprocessed;
        (ngrams.attributions(&text.text, text.body_offset, score).into_iter())
            .map(|(span, value)| Attribution { end: span.end, weight: weight as f32 * value })
            .collect()
    }
}

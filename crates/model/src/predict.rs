//! Subject and body to probabilities.

use std::ops::Range;

use phishcheck_bpe::Token;
use phishcheck_encoder::EncoderConfig;
use phishcheck_labels::Probabilities;
use phishcheck_ngram::{MAX_PENALISED_WORDS, NgramScore, words};
use phishcheck_store::Digest;

use crate::{
    ComponentScores, EncoderScore, LogOdds, Model, ModelConfig, ModelError, PreprocessedText, frame,
};

/// No token is longer, so text beyond this many bytes for each position is never tokenized.
const MAX_TOKEN_BYTES: usize = 128;

/// A model's result for one message.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The calibrated probabilities.
    pub probabilities: Probabilities,
    /// Whether the encoder ran. It is skipped where the n-grams alone decide.
    pub used_encoder: bool,
}

/// A [`Prediction`] with each component's own result, for evaluation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComponentPrediction {
    /// The calibrated probabilities, exactly as [`Model::predict`] returns them.
    pub probabilities: Probabilities,
    /// Whether [`Model::predict`] runs the encoder for this message.
    pub used_encoder: bool,
    /// The encoder's own probabilities, from [`ComponentScores::opening`].
    pub encoder: Probabilities,
    /// The n-grams' own probabilities, if the model has them.
    pub ngram: Option<Probabilities>,
    /// The number of tokens behind `encoder`, `[CLS]` and `[SEP]` included.
    pub tokens: usize,
    /// Whether there was more text than those tokens.
    pub truncated: bool,
}

/// The subject and one part of the body, tokenized.
#[cfg_attr(not(feature = "explain"), allow(dead_code, reason = "highlights read the offsets"))]
pub(crate) struct EncoderInput {
    /// The byte range of the text between the subject and that part.
    pub skipped: Range<usize>,
    pub tokens: Vec<Token>,
    /// The ids of `tokens` between `[CLS]` and `[SEP]`.
    pub ids: Vec<u32>,
    is_truncated: bool,
}

/// The inputs of [`ComponentScores::opening`] and [`ComponentScores::window`].
pub(crate) struct EncoderInputs {
    pub opening: EncoderInput,
    pub window: Option<EncoderInput>,
}

/// A preprocessed message with its n-gram score.
pub(crate) struct ScannedText {
    pub preprocessed: PreprocessedText,
    pub ngram: Option<NgramScore>,
}

impl Model {
    /// A short name for the model, which changes with its files, preprocessing and calibration.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The hash that [`Model::id`] abbreviates.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// 3, or 2 for a model that does not tell phishing from spam.
    pub fn classes(&self) -> usize {
        self.classifier.head().classes
    }

    /// The encoder's sizes.
    pub fn shape(&self) -> EncoderConfig {
        self.classifier.config()
    }

    /// The settings and record stored with it.
    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// Scores one message. The result depends on nothing but the message and the model.
    ///
    /// # Errors
    ///
    /// Returns [`ModelError::NotANumber`] if the encoder's output is not finite.
    pub fn predict(&self, subject: &str, body: &str) -> Result<Prediction, ModelError> {
        let scanned = self.scan_text(subject, body);
        if let Some(log_odds) = self.try_early_exit(&scanned) {
            return Ok(Prediction { probabilities: log_odds.probabilities(), used_encoder: false });
        }
        let scores = self.run_encoder(&scanned, &self.encoder_inputs(&scanned))?;
        let probabilities = self.config.calibration.combine(&scores).probabilities();
        Ok(Prediction { probabilities, used_encoder: true })
    }

    /// Scores one message with every component, also where [`Model::predict`] skips the encoder.
    ///
    /// # Errors
    ///
    /// As [`Model::predict`].
    pub fn predict_components(
        &self,
        subject: &str,
        body: &str,
    ) -> Result<ComponentPrediction, ModelError> {
        let scanned = self.scan_text(subject, body);
        let inputs = self.encoder_inputs(&scanned);
        let scores = self.run_encoder(&scanned, &inputs)?;
        let early_result = self.try_early_exit(&scanned);
        let log_odds = early_result.unwrap_or_else(|| self.config.calibration.combine(&scores));
        Ok(ComponentPrediction {
            probabilities: log_odds.probabilities(),
            used_encoder: early_result.is_none(),
            encoder: scores.opening.log_odds.probabilities(),
            ngram: scores.ngram.map(LogOdds::probabilities),
            tokens: scores.opening.token_count,
            truncated: inputs.opening.is_truncated,
        })
    }

    /// Every component's score before calibration, from which calibration is fitted.
    ///
    /// # Errors
    ///
    /// As [`Model::predict`].
    pub fn score_components(
        &self,
        subject: &str,
        body: &str,
    ) -> Result<ComponentScores, ModelError> {
        let scanned = self.scan_text(subject, body);
        self.run_encoder(&scanned, &self.encoder_inputs(&scanned))
    }

    /// The log-odds of [`ComponentScores::opening`] and of [`ComponentScores::ngram`].
    ///
    /// # Errors
    ///
    /// As [`Model::predict`].
    pub fn log_odds(
        &self,
        subject: &str,
        body: &str,
    ) -> Result<(LogOdds, Option<LogOdds>), ModelError> {
        self.score_components(subject, body).map(|scores| (scores.opening.log_odds, scores.ngram))
    }

    pub(crate) fn scan_text(&self, subject: &str, body: &str) -> ScannedText {
        let preprocessed = self.config.preparation.preprocess(subject, body);
        let PreprocessedText { text, body_offset } = &preprocessed;
        let ngram = self.ngrams.as_ref().map(|ngrams| ngrams.score(text, *body_offset));
        ScannedText { preprocessed, ngram }
    }

    pub(crate) fn try_early_exit(&self, scanned: &ScannedText) -> Option<LogOdds> {
        self.config.calibration.try_early_exit(scanned.ngram.as_ref()?.into())
    }

    pub(crate) fn encoder_inputs(&self, scanned: &ScannedText) -> EncoderInputs {
        let PreprocessedText { text, body_offset } = &scanned.preprocessed;
        let tokenize_opening = || self.tokenize(text, *body_offset, *body_offset..text.len());
        let Some((ngrams, score)) = self.ngrams.as_ref().zip(scanned.ngram.as_ref()) else {
            return EncoderInputs { opening: tokenize_opening(), window: None };
        };
        let worst =
            self.tokenize(text, ngrams.prefix_length(text, *body_offset), score.span.clone());
        match ngrams.has_windows() {
            true => EncoderInputs { opening: tokenize_opening(), window: Some(worst) },
            false => EncoderInputs { opening: worst, window: None },
        }
    }

    pub(crate) fn run_encoder(
        &self,
        scanned: &ScannedText,
        inputs: &EncoderInputs,
    ) -> Result<ComponentScores, ModelError> {
        let opening = self.classify(&inputs.opening.ids)?;
        let classify_window = |window: &EncoderInput| match window.ids == inputs.opening.ids {
            true => Ok(opening),
            false => self.classify(&window.ids),
        };
        let window = inputs.window.as_ref().map(classify_window).transpose()?;
        let count_words = |_| words(&scanned.preprocessed.text).take(MAX_PENALISED_WORDS).count();
        let ngram = scanned.ngram.as_ref().map(LogOdds::from);
        Ok(ComponentScores { opening, window, ngram, word_count: window.map_or(0, count_words) })
    }

    fn classify(&self, ids: &[u32]) -> Result<EncoderScore, ModelError> {
        let logits = self.classifier.logits(ids);
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(ModelError::NotANumber);
        }
        Ok(EncoderScore { log_odds: LogOdds::from_logits(&logits), token_count: ids.len() })
    }

    /// Tokenizes `text[..prefix_length]` followed by `text[span]`, up to the encoder's length.
    fn tokenize(&self, text: &str, prefix_length: usize, span: Range<usize>) -> EncoderInput {
        let max_length = self.shape().max_sequence_length;
        let parts = [&text[..prefix_length], &text[span.clone()]]
            .map(|part| &part[..part.floor_char_boundary(max_length * MAX_TOKEN_BYTES)]);
        // One token more than fits shows whether any is left out.
        let mut tokens = self.tokenizer.tokens(&parts.concat(), max_length - 1);
        let skipped = prefix_length..span.start;
        let is_truncated = tokens.len() == max_length - 1
            || !skipped.is_empty()
            || !text[span.end..].trim().is_empty();
        tokens.truncate(max_length - 2);
        let ids = frame(&tokens.iter().map(|token| token.id).collect::<Vec<_>>(), max_length);
        EncoderInput { skipped, tokens, ids, is_truncated }
    }
}

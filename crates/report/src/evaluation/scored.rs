//! Labelled messages with their scores, from which every metric is computed.

use phishcheck::{Advice, Detector};
use phishcheck_corpus::{RawMessage, Row, scored_body};
use phishcheck_labels::{Class, Label, Probabilities};
use phishcheck_model::{ComponentPrediction, Model};
use rayon::prelude::*;

use super::credential_phrases::has_credential_phrase;
use crate::{ReportError, error::Cause};

/// One raw message, scored by the detector.
pub(super) struct Assessed<'a> {
    row: &'a Row,
    label: Label,
    subject: String,
    body: String,
    word_count: usize,
    has_credential_phrase: bool,
    probabilities: Probabilities,
    advice: Advice,
    text_probabilities: Probabilities,
    /// `None` outside the sample that the components are run on.
    components: Option<ComponentPrediction>,
}

impl<'a> Assessed<'a> {
    /// Scores the labelled `rows` in parallel, each from its entry in `messages`. A message that the
    /// parser rejects is logged and left out. The first `component_count` rows, a random sample since a
    /// split is shuffled, also go through each component of `model`.
    pub fn assess_all(
        detector: &Detector,
        model: &Model,
        rows: &'a [Row],
        messages: &[RawMessage],
        component_count: usize,
    ) -> Result<Vec<Self>, ReportError> {
        let assess = |(index, (row, message)): (usize, (&'a Row, &RawMessage))| {
            let label = row.label?;
            let log = |_: &_| tracing::warn!(id = row.id, "the parser rejects a stored message");
            let mail = message.parse().inspect_err(log).ok()?;
            let (subject, body) = (mail.subject().to_owned(), scored_body(&mail));
            let score = || -> Result<Self, Cause> {
                let assessment = detector.assess(&mail)?;
                Ok(Self {
                    row,
                    label,
                    word_count: words(&subject, &body).count(),
                    has_credential_phrase: has_credential_phrase(&subject, &body),
                    probabilities: assessment.probabilities(),
                    advice: assessment.advice(),
                    text_probabilities: assessment.text_probabilities(),
                    components: (index < component_count)
                        .then(|| model.predict_components(&subject, &body))
                        .transpose()?,
                    subject,
                    body,
                })
            };
            Some(score().map_err(failed(&row.id)))
        };
        rows.par_iter().zip(messages).enumerate().filter_map(assess).collect()
    }

    /// The detector's result: wording plus evidence.
    pub fn to_product_score(&self) -> Scored<'_> {
        let (probabilities, advice) = (self.probabilities, Some(self.advice));
        Scored { probabilities, advice, components: None, ..self.to_wording_score() }
    }

    /// The detector's result from the wording alone.
    pub fn to_wording_score(&self) -> Scored<'_> {
        Scored {
            id: &self.row.id,
            source: &self.row.source,
            subject: &self.subject,
            body: &self.body,
            label: self.label,
            cluster: self.row.cluster,
            words: self.word_count,
            has_credential_phrase: self.has_credential_phrase,
            truncated: self.components.map(|prediction| prediction.truncated),
            probabilities: self.text_probabilities,
            advice: None,
            components: self.components.and_then(|prediction| {
                Some(ComponentScores {
                    ensemble: prediction.probabilities.unwanted(),
                    encoder: prediction.encoder.unwanted(),
                    ngrams: prediction.ngram?.unwanted(),
                })
            }),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scored<'a> {
    pub id: &'a str,
    pub source: &'a str,
    pub subject: &'a str,
    pub body: &'a str,
    pub label: Label,
    pub cluster: u64,
    pub words: usize,
    pub has_credential_phrase: bool,
    /// Whether the text is longer than the encoder's window; `None` outside the components' sample.
    pub truncated: Option<bool>,
    pub probabilities: Probabilities,
    /// `None` for the wording model alone.
    pub advice: Option<Advice>,
    /// `None` outside the components' sample, or if the model has only the encoder.
    pub components: Option<ComponentScores>,
}

/// The probability of "unwanted" from each component and from both, on the same text.
#[derive(Clone, Copy)]
pub(super) struct ComponentScores {
    pub ensemble: f64,
    pub encoder: f64,
    pub ngrams: f64,
}

impl Scored<'_> {
    pub fn score(&self) -> f64 {
        self.probabilities.unwanted()
    }

    pub fn is_unwanted(&self) -> bool {
        self.label.is_unwanted()
    }

    pub fn verdict(&self, threshold: f64) -> Class {
        self.probabilities.verdict(threshold)
    }

    pub fn is_flagged(&self, threshold: f64) -> bool {
        self.verdict(threshold).is_unwanted()
    }
}

/// Subject and body to probabilities. Tests substitute a model with known defects.
pub(super) trait Predict: Fn(&str, &str) -> Result<Probabilities, Cause> + Sync {}

impl<F: Fn(&str, &str) -> Result<Probabilities, Cause> + Sync> Predict for F {}

/// For `map_err`: scoring failed on the row `id`.
pub(super) fn failed(id: &str) -> impl Fn(Cause) -> ReportError + Copy {
    move |source| ReportError::Score { id: id.to_owned(), source }
}

pub(super) fn words<'a>(subject: &'a str, body: &'a str) -> impl Iterator<Item = &'a str> {
    subject.split_whitespace().chain(body.split_whitespace())
}

#[cfg(test)]
impl<'a> Scored<'a> {
    /// A message in a cluster of its own, scored with `weights`.
    pub fn example(label: Label, body: &'a str, weights: [f64; 3]) -> Self {
        use std::sync::atomic::{AtomicU64, Ordering};
        static CLUSTERS: AtomicU64 = AtomicU64::new(0);
        Self {
            id: body,
            source: label.name(),
            subject: "",
            body,
            label,
            cluster: CLUSTERS.fetch_add(1, Ordering::Relaxed),
            words: words("", body).count(),
            has_credential_phrase: has_credential_phrase("", body),
            truncated: Some(false),
            probabilities: Probabilities::new(weights),
            advice: None,
            components: None,
        }
    }
}

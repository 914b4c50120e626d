//! How a profile's examples correct a score.
//!
//! A correction falls to zero as a message grows dissimilar to the examples, and there is no bias
//! term, so unrelated mail keeps its score. Nothing is fitted to the model's scores, so a profile
//! works with any model.

use std::{collections::HashMap, ops::Range};

use super::{
    sample::{Fingerprint, Sample},
    stored::{Example, StoredProfile},
    svm,
};
use crate::{Class, Label, Organisation, Probabilities, odds};

/// Over this range of similarity, a message goes from ignoring an unwanted example to taking its
/// label.
const UNWANTED_SIMILARITY: Range<f64> = 0.25..0.55;
/// The same for a legitimate example. It is higher because phishing copies legitimate mail.
const LEGITIMATE_SIMILARITY: Range<f64> = 0.35..0.65;
/// From this similarity to a legitimate example of another verified sender, a message is a copy.
const COPY_SIMILARITY: f64 = 0.7;
/// Short messages with the same words are common, so a copy must share this many.
const MIN_COPY_WORD_COUNT: u32 = 8;
/// The SVM takes effect as a message's similarity to the class that it favours exceeds that to the
/// other class by this much.
const SVM_SIMILARITY_GAP: Range<f64> = 0.03..0.09;
/// The log-odds that the SVM adds for a message as typical of its class as the examples are.
const SVM_LOG_ODDS: f64 = 22.0;
/// With this many examples in the minority class, the SVM has half that strength.
const SVM_HALF_STRENGTH_COUNT: f64 = 10.0;
/// The probability that an example leaves to each class that its label excludes.
const EXCLUDED_PROBABILITY: f64 = 0.001;

/// A profile, indexed for scoring.
pub(crate) struct CorrectionModel {
    pub(super) stored: StoredProfile,
    organisation: Organisation,
    /// In the order of `stored.examples`.
    vectors: Vec<SupportVector>,
    /// For each word hash, the indices of the examples that contain it.
    postings: HashMap<u32, Vec<u32>>,
}

struct SupportVector {
    inverse_norm: f64,
    /// Log-odds towards unwanted per unit of similarity.
    coefficient: f64,
}

/// The result of applying a profile to one message.
pub(crate) struct Corrected {
    pub(crate) probabilities: Probabilities,
    /// The label that the profile stores for this exact message.
    pub(crate) stored_label: Option<Label>,
    /// The verified sender whose legitimate example this message copies from another address.
    pub(crate) copied_sender: Option<String>,
}

impl CorrectionModel {
    pub(super) fn new(stored: StoredProfile) -> Self {
        let mut postings = HashMap::<u32, Vec<u32>>::new();
        let mut rows = Vec::new();
        for (index, (fingerprint, example)) in (0..).zip(&stored.examples) {
            let words: Vec<u32> = fingerprint.words.without_stopwords().collect();
            words.iter().for_each(|&word| postings.entry(word).or_default().push(index));
            rows.push(svm::Row { words, is_unwanted: example.label.is_unwanted() });
        }
        let unwanted_count = rows.iter().filter(|row| row.is_unwanted).count();
        let minority_count = unwanted_count.min(rows.len() - unwanted_count) as f64;
        let strength = SVM_LOG_ODDS * minority_count / (minority_count + SVM_HALF_STRENGTH_COUNT);
        let vectors = (rows.iter().zip(svm::fit_coefficients(&rows)))
            .map(|(row, coefficient)| SupportVector {
                inverse_norm: svm::inverse_norm(row.words.len()),
                coefficient: strength * coefficient,
            })
            .collect();
        let mut organisation = stored.organisation.clone();
        organisation.known_senders = stored.known_senders();
        Self { stored, organisation, vectors, postings }
    }

    /// The stored lists, with the senders that legitimate examples have made known.
    pub(crate) fn organisation(&self) -> &Organisation {
        &self.organisation
    }

    pub(crate) fn has_examples(&self) -> bool {
        !self.vectors.is_empty()
    }

    /// Corrects `probabilities`, the score of `sample`. With `has_evidence_against`, only examples
    /// of the same sender can lower it.
    pub(crate) fn correct(
        &self,
        sample: &Sample,
        probabilities: Probabilities,
        has_evidence_against: bool,
    ) -> Corrected {
        if let Some(label) = self.find_label(sample) {
            let probabilities = interpolate_to_label(probabilities, label, 1.0);
            return Corrected { probabilities, stored_label: Some(label), copied_sender: None };
        }
        let neighbours = self.find_neighbours(sample);
        let class_gap = neighbours.any_unwanted - neighbours.any_legitimate;
        let is_svm_blocked = if neighbours.svm_score > 0.0 {
            sample.is_protected
        } else {
            has_evidence_against || neighbours.resembles_inapplicable
        };
        let svm_fraction = ramp(neighbours.svm_score.signum() * class_gap, SVM_SIMILARITY_GAP);
        let svm_weight = if is_svm_blocked { 0.0 } else { svm_fraction * neighbours.svm_score };
        let probabilities = odds::add_log_odds(probabilities, svm_weight);

        let pull = ramp(neighbours.unwanted, UNWANTED_SIMILARITY)
            - ramp(neighbours.legitimate, LEGITIMATE_SIMILARITY);
        let label = if pull > 0.0 { neighbours.unwanted_label } else { Label::Legitimate };
        let is_cleared = neighbours.legitimate >= LEGITIMATE_SIMILARITY.end;
        Corrected {
            probabilities: interpolate_to_label(probabilities, label, pull.abs()),
            stored_label: None,
            copied_sender: neighbours.copied_sender.filter(|_| !is_cleared),
        }
    }

    /// Returns the label that the profile stores for this exact message.
    pub(crate) fn find_label(&self, sample: &Sample) -> Option<Label> {
        let find = |fingerprint| self.stored.examples.get(fingerprint).map(|example| example.label);
        let is_applicable = |label: &Label| label.is_unwanted() || !sample.is_suspect;
        find(&sample.fingerprint).or_else(|| find(&sample.legacy_fingerprint).filter(is_applicable))
    }

    fn find_neighbours(&self, sample: &Sample) -> Neighbours {
        let (mut shared_counts, mut word_count) = (vec![0_u32; self.vectors.len()], 0);
        for word in sample.fingerprint.words.without_stopwords() {
            word_count += 1;
            for &index in self.postings.get(&word).into_iter().flatten() {
                shared_counts[index as usize] += 1;
            }
        }
        let inverse_norm = svm::inverse_norm(word_count);
        let mut result = Neighbours::new();
        let examples = self.stored.examples.iter().zip(&self.vectors).zip(shared_counts);
        for (((fingerprint, example), vector), shared_count) in examples {
            let cosine = f64::from(shared_count) * inverse_norm * vector.inverse_norm;
            result.svm_score += vector.coefficient * cosine;
            let similarity =
                if fingerprint.words == sample.fingerprint.words { 1.0 } else { cosine };
            if example.label.is_unwanted() {
                result.any_unwanted = result.any_unwanted.max(cosine);
                if similarity > result.unwanted && can_condemn(fingerprint, example, sample) {
                    (result.unwanted, result.unwanted_label) = (similarity, example.label);
                }
                continue;
            }
            result.any_legitimate = result.any_legitimate.max(cosine);
            if can_clear(fingerprint, example, sample) {
                result.legitimate = result.legitimate.max(similarity);
                continue;
            }
            result.resembles_inapplicable |= similarity >= LEGITIMATE_SIMILARITY.start;
            if cosine >= COPY_SIMILARITY
                && shared_count >= MIN_COPY_WORD_COUNT
                && fingerprint.is_verified()
                && !sample.is_protected
                && sample.fingerprint.sender().is_some_and(|own| Some(own) != fingerprint.sender())
            {
                result.copied_sender = fingerprint.sender().map(str::to_owned);
            }
        }
        result
    }
}

/// The similarities of one message to its nearest examples.
struct Neighbours {
    /// To the nearest legitimate example that [`can_clear`] it.
    legitimate: f64,
    /// To the nearest unwanted example that [`can_condemn`] it.
    unwanted: f64,
    unwanted_label: Label,
    any_legitimate: f64,
    any_unwanted: f64,
    /// Whether it is similar to a legitimate example that cannot clear it.
    resembles_inapplicable: bool,
    copied_sender: Option<String>,
    svm_score: f64,
}

impl Neighbours {
    fn new() -> Self {
        Self {
            legitimate: 0.0,
            unwanted: 0.0,
            unwanted_label: Label::Unwanted,
            any_legitimate: 0.0,
            any_unwanted: 0.0,
            resembles_inapplicable: false,
            copied_sender: None,
            svm_score: 0.0,
        }
    }
}

/// Whether a legitimate example applies to `sample`: it must have the same sender, be at least as
/// well verified, and have no sign that the example lacks. A format 1 example has no sender.
fn can_clear(fingerprint: &Fingerprint, example: &Example, sample: &Sample) -> bool {
    let Some(origin) = &fingerprint.origin else { return !sample.is_suspect };
    origin.sender.as_deref() == sample.fingerprint.sender()
        && (sample.fingerprint.is_verified() || !origin.verified)
        && sample.signs.is_subset(&example.signs)
}

/// Whether an unwanted example applies to `sample`. It may be a copy of a protected sender's genuine
/// mail, so it applies to such a sender only if it came from that sender.
fn can_condemn(fingerprint: &Fingerprint, example: &Example, sample: &Sample) -> bool {
    let is_same_sender = fingerprint.sender() == sample.fingerprint.sender();
    !sample.is_protected || is_same_sender && example.signs.is_subset(&sample.signs)
}

/// Returns 0 up to the start of `range`, rising linearly to 1 at its end.
fn ramp(value: f64, range: Range<f64>) -> f64 {
    ((value - range.start) / (range.end - range.start)).clamp(0.0, 1.0)
}

/// Moves `probabilities` by `fraction` of the way to those that `label` implies.
fn interpolate_to_label(
    probabilities: Probabilities,
    label: Label,
    fraction: f64,
) -> Probabilities {
    if fraction == 0.0 {
        return probabilities;
    }
    let prior = |class| probabilities.of(class).max(f64::MIN_POSITIVE);
    let allowed: f64 = Class::ALL.into_iter().filter(|&class| label.allows(class)).map(prior).sum();
    Probabilities::new(Class::ALL.map(|class| {
        let target = if label.allows(class) {
            prior(class) / allowed
        } else {
            prior(class).min(EXCLUDED_PROBABILITY)
        };
        (1.0 - fraction) * prior(class) + fraction * target
    }))
}

//! Fits how the encoder's and the n-grams' scores are combined, on validation messages.

use phishcheck_corpus::{Split, Validation};
use phishcheck_labels::Label;
use phishcheck_model::{Calibration, ComponentScores, EarlyExit, EnsembleWeights, LogOdds, Model};
use phishcheck_ngram::{BranchSample, fit_branches};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    SampleWeighting, TrainError,
    calibration_set::{CalibrationSet, WeightedMessage},
    config::{require, require_fraction, require_nonzero},
};

/// The initial [`EnsembleWeights`] of a branch: the mean of the two components.
const INITIAL_WEIGHTS: [f64; 4] = [0.5, 0.5, 0.0, 0.0];

/// The encoder always runs within this margin, whatever a small validation split suggests.
const MIN_EARLY_EXIT_MARGIN: f64 = 2.0;

/// The `[calibration]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CalibrationConfig {
    /// The prior fraction of unwanted mail that the probabilities assume.
    #[serde(rename = "unwanted_share")]
    pub unwanted_fraction: f64,
    /// How validation rows are weighted.
    pub balance: SampleWeighting,
    /// Fits on a weighted sample of this many validation rows; on all if unset.
    pub rows: Option<usize>,
    /// The number of padded copies, if the n-grams have windows.
    pub padded_rows: usize,
    /// Bounds the magnitude of the unwanted log-odds.
    pub max_log_odds: Option<f64>,
    /// Skips the encoder where the n-grams alone decide, such that at most this weighted fraction
    /// of validation messages changes between legitimate and unwanted. Unset, it always runs.
    pub max_changed_verdicts: Option<f64>,
    /// The same limit for messages labelled phishing or spam that change between those two.
    pub max_changed_classes: f64,
}

impl Default for CalibrationConfig {
    fn default() -> Self {
        Self {
            unwanted_fraction: 0.5,
            balance: SampleWeighting::default(),
            rows: None,
            padded_rows: 4000,
            max_log_odds: None,
            max_changed_verdicts: None,
            max_changed_classes: 0.01,
        }
    }
}

impl CalibrationConfig {
    /// Validates the table.
    ///
    /// # Errors
    ///
    /// Returns [`TrainError::InvalidValue`] for the first value that is out of range.
    pub fn check(&self) -> Result<(), TrainError> {
        let fraction = self.unwanted_fraction;
        require(fraction > 0.0 && fraction < 1.0, "unwanted_share", fraction, "between 0 and 1")?;
        require_nonzero(self.rows, "rows")?;
        if let Some(max) = self.max_log_odds {
            require(max > 0.0 && max.is_finite(), "max_log_odds", max, "a number above 0")?;
        }
        require_fraction(self.max_changed_verdicts.unwrap_or(0.0), "max_changed_verdicts")?;
        require_fraction(self.max_changed_classes, "max_changed_classes")?;
        self.balance.check()
    }
}

struct ScoredMessage {
    scores: ComponentScores,
    label: Label,
    weight: f64,
    is_padded: bool,
}

/// Returns the calibration under which `model`, whatever its own, has the lowest validation loss.
///
/// # Errors
///
/// Fails if `config` is invalid, the model's output is not finite, or `validation` lacks
/// legitimate or unwanted rows, or for a model of three classes, phishing or spam rows.
pub fn calibrate(
    model: &Model,
    validation: &Split<Validation>,
    config: &CalibrationConfig,
) -> Result<Calibration, TrainError> {
    config.check()?;
    let set =
        CalibrationSet::new(validation.rows(), Some(&config.balance), config.unwanted_fraction)?;
    let has_windows = model.score_components("", "")?.window.is_some();
    let messages = set.sample(config.rows, if has_windows { config.padded_rows } else { 0 });
    let score =
        |&WeightedMessage { subject, ref body, label, weight, is_padded }: &WeightedMessage| {
            let scores = model.score_components(subject, body)?;
            Ok(ScoredMessage { scores, label, weight, is_padded })
        };
    let messages = messages.par_iter().map(score).collect::<Result<Vec<_>, TrainError>>()?;
    fit_calibration(&messages, model.classes(), config)
}

fn fit_calibration(
    messages: &[ScoredMessage],
    class_count: usize,
    config: &CalibrationConfig,
) -> Result<Calibration, TrainError> {
    let branches = fit_unwanted(messages, |scores| {
        [scores.opening_inputs()].into_iter().chain(scores.window_inputs()).flatten().collect()
    });
    let mut calibration = Calibration {
        unwanted: branches[0],
        window: branches.get(1).copied(),
        phishing: match class_count {
            3 => fit_phishing(messages, ComponentScores::phishing_inputs)?,
            _ => EnsembleWeights { ngram: 0.0, ..EnsembleWeights::default() },
        },
        early_exit: None,
        max_log_odds: config.max_log_odds,
    };
    let has_ngrams = messages[0].scores.ngram.is_some();
    if let Some(max_changed_verdicts) = config.max_changed_verdicts.filter(|_| has_ngrams) {
        let phishing = match class_count {
            3 => fit_phishing(messages, |scores| without_encoder(scores.phishing_inputs()))?,
            // The constant log-odds with which an encoder of two classes rules out spam.
            _ => EnsembleWeights {
                ngram: 0.0,
                bias: messages[0].scores.opening.log_odds.phishing,
                ..EnsembleWeights::default()
            },
        };
        let max_changed_classes = config.max_changed_classes;
        calibration.early_exit = Some(fit_early_exit(
            messages,
            &calibration,
            phishing,
            max_changed_verdicts,
            max_changed_classes,
        ));
    }
    log_summary(messages, &calibration);
    Ok(calibration)
}

/// The branches whose log-sum-exp best predicts that a message is unwanted.
fn fit_unwanted(
    messages: &[ScoredMessage],
    get_inputs: impl Fn(&ComponentScores) -> Vec<f64>,
) -> Vec<EnsembleWeights> {
    let to_sample = |message: &ScoredMessage| BranchSample {
        inputs: get_inputs(&message.scores),
        is_positive: message.label.is_unwanted(),
        weight: message.weight,
    };
    fit_ensemble(&messages.iter().map(to_sample).collect::<Vec<_>>())
}

/// The weights that best tell phishing from spam, with the two classes weighted equally.
fn fit_phishing(
    messages: &[ScoredMessage],
    get_inputs: impl Fn(&ComponentScores) -> [f64; 4],
) -> Result<EnsembleWeights, TrainError> {
    let mut samples = Vec::new();
    for (label, class) in [(Label::Phishing, "phishing"), (Label::Spam, "spam")] {
        let members = messages.iter().filter(|message| message.label == label);
        let total_weight: f64 = members.clone().map(|message| message.weight).sum();
        if total_weight <= 0.0 {
            return Err(TrainError::MissingValidationClass { class });
        }
        samples.extend(members.map(|message| BranchSample {
            inputs: get_inputs(&message.scores).into(),
            is_positive: label == Label::Phishing,
            weight: message.weight / total_weight,
        }));
    }
    Ok(fit_ensemble(&samples)[0])
}

fn fit_ensemble(samples: &[BranchSample]) -> Vec<EnsembleWeights> {
    let initial = INITIAL_WEIGHTS.repeat(samples[0].inputs.len() / INITIAL_WEIGHTS.len());
    let weights = fit_branches(samples, &initial, INITIAL_WEIGHTS.len());
    let to_weights = |&[encoder, ngram, length_penalty, bias]: &[f64; 4]| EnsembleWeights {
        encoder,
        ngram,
        length_penalty,
        bias,
    };
    weights.as_chunks().0.iter().map(to_weights).collect()
}

fn without_encoder([_, ngram, length, constant]: [f64; 4]) -> [f64; 4] {
    [0.0, ngram, length, constant]
}

/// Calibrates the n-grams' unwanted log-odds alone, and finds the narrowest margins that respect
/// the two limits. `phishing` calibrates their other log-odds.
fn fit_early_exit(
    messages: &[ScoredMessage],
    calibration: &Calibration,
    phishing: EnsembleWeights,
    max_changed_verdicts: f64,
    max_changed_classes: f64,
) -> EarlyExit {
    let unwanted =
        fit_unwanted(messages, |scores| without_encoder(scores.opening_inputs()).into())[0];
    let [unwanted, phishing] =
        [unwanted, phishing].map(|weights| EnsembleWeights { encoder: 0.0, ..weights });
    let early_exit = EarlyExit {
        unwanted,
        phishing,
        legitimate_margin: 0.0,
        unwanted_margin: 0.0,
        class_margin: 0.0,
    };
    // Each message with its log-odds from the n-grams alone, and from all components.
    let results: Vec<(&ScoredMessage, LogOdds, LogOdds)> = (messages.iter())
        .filter_map(|message| {
            Some((
                message,
                early_exit.calibrate(message.scores.ngram?),
                calibration.combine(&message.scores),
            ))
        })
        .collect();

    let total_weight: f64 = messages.iter().map(|message| message.weight).sum();
    let [legitimate_margin, unwanted_margin] = [-1.0, 1.0].map(|sign| {
        let changes = (results.iter())
            .filter(|(_, early, full)| sign * early.unwanted > 0.0 && sign * full.unwanted < 0.0)
            .map(|(message, early, _)| (early.unwanted.abs(), message.weight));
        find_margin(changes.collect(), max_changed_verdicts / 2.0 * total_weight)
            .max(MIN_EARLY_EXIT_MARGIN)
    });
    let classified = results.iter().filter(|(message, ..)| message.label.is_phishing().is_some());
    let classified_weight: f64 = classified.clone().map(|(message, ..)| message.weight).sum();
    let changes = classified
        .filter(|(_, early, full)| {
            early.unwanted > unwanted_margin && early.phishing * full.phishing < 0.0
        })
        .map(|(message, early, _)| (early.phishing.abs(), message.weight));
    let class_margin = find_margin(changes.collect(), max_changed_classes * classified_weight);
    EarlyExit { legitimate_margin, unwanted_margin, class_margin, ..early_exit }
}

/// The smallest margin beyond which the `(magnitude, weight)` pairs weigh at most `max_weight`.
fn find_margin(mut changes: Vec<(f64, f64)>, max_weight: f64) -> f64 {
    changes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut total_weight = 0.0;
    let first_excess = changes.into_iter().find(|(_, weight)| {
        total_weight += weight;
        total_weight > max_weight
    });
    first_excess.map_or(0.0, |(magnitude, _)| magnitude.next_up())
}

/// Emits the weighted rates of the fitted model, for the original and the padded messages.
fn log_summary(messages: &[ScoredMessage], calibration: &Calibration) {
    for is_padded in [false, true] {
        let (mut totals, mut flagged, mut encoder_weight) = ([0.0; 2], [0.0; 2], 0.0);
        for message in messages.iter().filter(|message| message.is_padded == is_padded) {
            let early_result =
                message.scores.ngram.and_then(|ngram| calibration.try_early_exit(ngram));
            let log_odds = early_result.unwrap_or_else(|| calibration.combine(&message.scores));
            let class = usize::from(message.label.is_unwanted());
            totals[class] += message.weight;
            flagged[class] += message.weight * f64::from(log_odds.unwanted >= 0.0);
            encoder_weight += message.weight * f64::from(early_result.is_none());
        }
        if !totals.contains(&0.0) {
            tracing::info!(
                is_padded,
                false_positive_rate = flagged[0] / totals[0],
                recall = flagged[1] / totals[1],
                encoder_fraction = encoder_weight / (totals[0] + totals[1]),
                "calibrated on validation"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use phishcheck_model::EncoderScore;
    use phishcheck_ngram::sigmoid;

    use super::*;

    /// A grid of scores, labelled in proportion to `sigmoid(0.6 * encoder + 0.9 * ngram - 1)`.
    fn create_messages(unwanted_labels: &[Label]) -> Vec<ScoredMessage> {
        let mut messages = Vec::new();
        for (encoder, ngram) in
            (-5..=5).flat_map(|a| (-9..=9).map(move |b| (f64::from(3 * a), f64::from(2 * b))))
        {
            let [encoder, ngram] =
                [encoder, ngram].map(|unwanted| LogOdds { unwanted, phishing: 1.0 });
            let opening = EncoderScore { log_odds: encoder, token_count: 9 };
            let scores =
                ComponentScores { opening, window: None, ngram: Some(ngram), word_count: 0 };
            let probability = sigmoid(0.6 * encoder.unwanted + 0.9 * ngram.unwanted - 1.0);
            let unwanted = unwanted_labels
                .iter()
                .map(|&label| (label, probability / unwanted_labels.len() as f64));
            for (label, weight) in unwanted.chain([(Label::Legitimate, 1.0 - probability)]) {
                messages.push(ScoredMessage { scores, label, weight, is_padded: false });
            }
        }
        messages
    }

    #[test]
    fn the_fit_recovers_the_weights_and_early_exits_respect_their_limit() {
        let messages = create_messages(&[Label::Phishing, Label::Spam]);
        let total_weight: f64 = messages.iter().map(|message| message.weight).sum();
        let exit_counts = [0.0, 0.04].map(|limit| {
            let config = CalibrationConfig {
                max_changed_verdicts: Some(limit),
                max_changed_classes: 1.0,
                ..Default::default()
            };
            let calibration = fit_calibration(&messages, 3, &config).unwrap();
            let EnsembleWeights { encoder, ngram, bias, .. } = calibration.unwanted;
            let errors = [encoder - 0.6, ngram - 0.9, bias + 1.0];
            assert!(errors.iter().all(|error| error.abs() < 0.02), "{calibration:?}");

            let (mut exit_count, mut changed_weight) = (0, 0.0);
            for ScoredMessage { scores, weight, .. } in &messages {
                let Some(early) = calibration.try_early_exit(scores.ngram.unwrap()) else {
                    continue;
                };
                exit_count += 1;
                changed_weight +=
                    weight * f64::from(early.unwanted * calibration.combine(scores).unwanted < 0.0);
            }
            assert!(changed_weight <= limit * total_weight, "{changed_weight}");
            exit_count
        });
        assert!(0 < exit_counts[0] && exit_counts[0] < exit_counts[1], "{exit_counts:?}");
    }

    #[test]
    fn three_classes_cannot_be_calibrated_without_spam() {
        let (messages, config) =
            (create_messages(&[Label::Phishing]), CalibrationConfig::default());
        let error = fit_calibration(&messages, 3, &config).unwrap_err();
        assert!(error.to_string().contains("no spam row"), "{error}");
    }

    #[test]
    fn an_early_exit_of_two_classes_keeps_the_encoders_class() {
        let config = CalibrationConfig { max_changed_verdicts: Some(0.01), ..Default::default() };
        let calibration =
            fit_calibration(&create_messages(&[Label::Unwanted]), 2, &config).unwrap();
        let actual = calibration.try_early_exit(LogOdds { unwanted: 20.0, phishing: -9.0 });
        assert_eq!(actual.unwrap().phishing, 1.0);
    }
}

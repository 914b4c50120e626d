//! Combines the encoder's and the n-grams' scores into probabilities.

use phishcheck_labels::Probabilities;
use phishcheck_ngram::{
    NgramScore, log_length_ratio, log_sum_exp, mean_phishing_log_odds, sigmoid,
};
use serde::{Deserialize, Serialize};

/// Three probabilities as two binary decisions, the form in which components are combined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogOdds {
    /// Unwanted against legitimate.
    pub unwanted: f64,
    /// Phishing against spam.
    pub phishing: f64,
}

/// A finite log-odds whose probability rounds to 1.
const CERTAIN: f64 = 80.0;

/// A text of at most this many words has no length penalty on the encoder's window.
const UNPENALISED_WORDS: usize = 64;

impl LogOdds {
    const ZERO: Self = Self { unwanted: 0.0, phishing: 0.0 };

    /// From a classifier's logits. With two classes, all unwanted mail is called phishing.
    pub(crate) fn from_logits(logits: &[f32]) -> Self {
        let [legitimate, phishing] = [logits[0], logits[1]].map(f64::from);
        let Some(&spam) = logits.get(2) else {
            return Self { unwanted: phishing - legitimate, phishing: CERTAIN };
        };
        let spam = f64::from(spam);
        Self { unwanted: log_sum_exp(&[phishing, spam]) - legitimate, phishing: phishing - spam }
    }

    /// The probabilities of the three classes.
    pub fn probabilities(self) -> Probabilities {
        let unwanted = sigmoid(self.unwanted);
        let [phishing, spam] =
            [self.phishing, -self.phishing].map(|value| unwanted * sigmoid(value));
        Probabilities::new([sigmoid(-self.unwanted), phishing, spam])
    }
}

impl From<&NgramScore> for LogOdds {
    fn from(score: &NgramScore) -> Self {
        Self { unwanted: score.unwanted.into(), phishing: score.phishing.into() }
    }
}

/// The encoder's score of one part of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EncoderScore {
    /// The uncalibrated log-odds.
    pub log_odds: LogOdds,
    /// The number of tokens read, `[CLS]` and `[SEP]` included.
    pub token_count: usize,
}

/// Every component's score of one message: the input of a [`Calibration`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ComponentScores {
    /// The encoder on the opening, or on the passage chosen by n-grams that have no windows.
    pub opening: EncoderScore,
    /// The encoder on the n-grams' worst window, if they have windows.
    pub window: Option<EncoderScore>,
    /// The n-grams, if the model has them.
    pub ngram: Option<LogOdds>,
    /// The number of words and marks in the text, counted only with `window` and up to a bound.
    pub word_count: usize,
}

impl ComponentScores {
    /// The values that the [`EnsembleWeights`] of the opening branch multiply.
    pub fn opening_inputs(&self) -> [f64; 4] {
        [self.opening.log_odds.unwanted, self.ngram.unwrap_or(LogOdds::ZERO).unwanted, 0.0, 1.0]
    }

    /// The values that the [`EnsembleWeights`] of the window branch multiply.
    pub fn window_inputs(&self) -> Option<[f64; 4]> {
        let length = f64::from(log_length_ratio(self.word_count, UNPENALISED_WORDS));
        Some([self.window?.log_odds.unwanted, self.ngram?.unwanted, -length, 1.0])
    }

    /// The values that the [`EnsembleWeights`] of phishing against spam multiply.
    pub fn phishing_inputs(&self) -> [f64; 4] {
        let encoder =
            self.window.map_or(self.opening.log_odds.phishing, |window| {
                mean_phishing_log_odds([self.opening, window].into_iter().map(|score| {
                    (score.log_odds.unwanted, score.log_odds.phishing, score.token_count)
                }))
            });
        [encoder, self.ngram.unwrap_or(LogOdds::ZERO).phishing, 0.0, 1.0]
    }
}

/// A log-odds as a weighted sum of the components' log-odds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EnsembleWeights {
    /// The encoder's weight.
    pub encoder: f64,
    /// The n-grams' weight.
    pub ngram: f64,
    /// Multiplies the logarithm of the text's length, and is subtracted. Only the window branch
    /// uses it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub length_penalty: f64,
    /// Added to the sum.
    pub bias: f64,
}

fn is_zero(value: &f64) -> bool {
    *value == 0.0
}

impl Default for EnsembleWeights {
    /// The sum of both components.
    fn default() -> Self {
        Self { encoder: 1.0, ngram: 1.0, length_penalty: 0.0, bias: 0.0 }
    }
}

impl EnsembleWeights {
    /// The weighted sum of `inputs`, which are in the order of the fields.
    pub fn apply(&self, [encoder, ngram, length, constant]: [f64; 4]) -> f64 {
        self.encoder * encoder
            + self.ngram * ngram
            + self.length_penalty * length
            + self.bias * constant
    }
}

/// Skips the encoder for a message that the n-grams alone decide.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EarlyExit {
    /// Calibrates the n-grams' unwanted log-odds. Its `encoder` weight is unused.
    pub unwanted: EnsembleWeights,
    /// Calibrates the n-grams' phishing log-odds. Its `encoder` weight is unused.
    pub phishing: EnsembleWeights,
    /// A message exits if its calibrated unwanted log-odds is below the negative of this.
    pub legitimate_margin: f64,
    /// A message exits if its calibrated unwanted log-odds is above this, and its class is clear.
    pub unwanted_margin: f64,
    /// The class is clear if the magnitude of the calibrated phishing log-odds is at least this.
    pub class_margin: f64,
}

impl EarlyExit {
    /// The n-grams' calibrated log-odds.
    pub fn calibrate(&self, ngram: LogOdds) -> LogOdds {
        LogOdds {
            unwanted: self.unwanted.apply([0.0, ngram.unwanted, 0.0, 1.0]),
            phishing: self.phishing.apply([0.0, ngram.phishing, 0.0, 1.0]),
        }
    }

    /// Whether the result of [`EarlyExit::calibrate`] is outside the margins.
    pub fn is_decisive(&self, LogOdds { unwanted, phishing }: LogOdds) -> bool {
        unwanted < -self.legitimate_margin
            || (unwanted > self.unwanted_margin && phishing.abs() >= self.class_margin)
    }
}

/// How the components are combined. The default gives an encoder without n-grams its own softmax.
///
/// The model identifier hashes the serialised form, so a field that format 1 lacks is omitted when
/// it is unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// Unwanted against legitimate, from [`ComponentScores::opening`].
    pub unwanted: EnsembleWeights,
    /// Phishing against spam.
    pub phishing: EnsembleWeights,
    /// Unwanted against legitimate, from [`ComponentScores::window`]. The result is the
    /// log-sum-exp of this branch and `unwanted`, so a harmless opening cannot lower it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<EnsembleWeights>,
    /// When the encoder is skipped; never if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub early_exit: Option<EarlyExit>,
    /// The unwanted log-odds `x` becomes `max * tanh(x / max)`, so that other evidence can
    /// outweigh a confident text score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_log_odds: Option<f64>,
}

impl Calibration {
    /// The calibrated log-odds of all components, whether or not the message would exit early.
    pub fn combine(&self, scores: &ComponentScores) -> LogOdds {
        let opening = self.unwanted.apply(scores.opening_inputs());
        let window = self.window_log_odds(scores);
        let unwanted = window.map_or(opening, |window| log_sum_exp(&[opening, window]));
        self.bound(LogOdds { unwanted, phishing: self.phishing.apply(scores.phishing_inputs()) })
    }

    /// The calibrated log-odds of the n-grams alone, if they decide the message.
    pub fn try_early_exit(&self, ngram: LogOdds) -> Option<LogOdds> {
        let early_exit = self.early_exit?;
        let log_odds = early_exit.calibrate(ngram);
        early_exit.is_decisive(log_odds).then(|| self.bound(log_odds))
    }

    pub(crate) fn window_log_odds(&self, scores: &ComponentScores) -> Option<f64> {
        Some(self.window?.apply(scores.window_inputs()?))
    }

    fn bound(&self, log_odds: LogOdds) -> LogOdds {
        let bound = |max: f64| max * (log_odds.unwanted / max).tanh();
        let max = self.max_log_odds.filter(|&max| max > 0.0);
        LogOdds { unwanted: max.map_or(log_odds.unwanted, bound), ..log_odds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_scores(opening: LogOdds, window: Option<LogOdds>) -> ComponentScores {
        let to_score = |log_odds| EncoderScore { log_odds, token_count: 50 };
        let ngram = window.map(|_| LogOdds::ZERO);
        ComponentScores {
            opening: to_score(opening),
            window: window.map(to_score),
            ngram,
            word_count: 50,
        }
    }

    #[test]
    fn without_calibration_the_result_is_the_softmax() {
        let scores = create_scores(LogOdds::from_logits(&[0.5, -1.0, 2.0]), None);
        let actual = Calibration::default().combine(&scores).probabilities().to_array();
        let expected = Probabilities::from_logits([0.5, -1.0, 2.0]).to_array();
        assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{actual:?}");
    }

    #[test]
    fn two_classes_leave_nothing_to_spam() {
        let [legitimate, phishing, spam] =
            LogOdds::from_logits(&[1.0, 1.0]).probabilities().to_array();
        assert_eq!((legitimate, phishing), (0.5, 0.5));
        assert!(spam < 1e-30);
    }

    #[test]
    fn a_harmless_opening_changes_neither_the_score_nor_the_class_of_a_lure() {
        let calibration =
            Calibration { window: Some(EnsembleWeights::default()), ..Calibration::default() };
        let lure = LogOdds { unwanted: 4.0, phishing: 3.0 };
        let filler = LogOdds { unwanted: -30.0, phishing: -9.0 };
        let actual = calibration.combine(&create_scores(filler, Some(lure)));
        assert!((actual.unwanted - 4.0).abs() < 1e-6 && (actual.phishing - 3.0).abs() < 1e-6);
    }

    #[test]
    fn a_message_exits_early_only_outside_the_margins_and_its_log_odds_are_bounded() {
        let weights = EnsembleWeights::default();
        let early_exit = EarlyExit {
            unwanted: weights,
            phishing: weights,
            legitimate_margin: 2.0,
            unwanted_margin: 3.0,
            class_margin: 1.0,
        };
        let calibration = Calibration {
            early_exit: Some(early_exit),
            max_log_odds: Some(8.0),
            ..Calibration::default()
        };
        let try_exit =
            |unwanted, phishing| calibration.try_early_exit(LogOdds { unwanted, phishing });
        for (unwanted, phishing, expected) in [
            (-2.1, 0.0, true),
            (-1.9, 5.0, false),
            (2.9, 5.0, false),
            (3.1, 0.9, false),
            (3.1, -1.1, true),
        ] {
            assert_eq!(try_exit(unwanted, phishing).is_some(), expected, "{unwanted}, {phishing}");
        }
        assert!((7.9..=8.0).contains(&try_exit(50.0, 5.0).unwrap().unwanted));
    }

    #[test]
    fn a_calibration_of_format_1_serialises_as_it_did() {
        let weights = r#"{"encoder":0.5,"ngram":0.25,"bias":-1.0}"#;
        let json = format!(r#"{{"unwanted":{weights},"phishing":{weights}}}"#);
        let calibration: Calibration = serde_json::from_str(&json).unwrap();
        assert_eq!(serde_json::to_string(&calibration).unwrap(), json);
    }
}

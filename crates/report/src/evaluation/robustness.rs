//! How far the wording's verdicts move when validation mail is perturbed.

use phishcheck_labels::Label;
use phishcheck_metrics::Estimate;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    EvaluationConfig, Perturbation,
    scored::{Predict, Scored, failed},
};
use crate::ReportError;

/// The minimum word count of a long message.
const MIN_LONG_WORDS: usize = 500;
/// The maximum word count of a message that is padded or placed above a quotation.
const MAX_SHORT_WORDS: usize = 80;
const PADDING_WORD_COUNTS: [usize; 4] = [60, 200, 800, 2000];
/// The recall that a perturbation may cost.
const MAX_RECALL_LOSS: f64 = 0.03;
/// The false positive rate that a perturbation may add.
const MAX_FALSE_POSITIVE_GAIN: f64 = 0.01;

/// The effect of one perturbation. A group of messages that was not tried is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Robustness {
    /// The change made to each message.
    #[serde(rename = "disguise")]
    pub perturbation: Perturbation,
    /// The number of words added, for padding.
    #[serde(default)]
    pub padding_words: Option<usize>,
    /// On unwanted messages; for padding and quotations, on short phishing.
    pub recall: Option<Shift>,
    /// On legitimate messages; for padding and quotations, on short ones.
    #[serde(rename = "false_alarms")]
    pub false_positives: Option<Shift>,
    /// On legitimate messages of 500 words or more.
    #[serde(rename = "long_false_alarms")]
    pub long_false_positives: Option<Shift>,
}

/// The fraction of a sample that is flagged, before and after a perturbation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shift {
    /// The size of the sample.
    #[serde(rename = "mails")]
    pub messages: u64,
    /// How many of them are flagged before.
    pub flagged_before: u64,
    /// How many of those are still flagged after.
    #[serde(default)]
    pub still_flagged: Option<u64>,
    /// What the perturbation adds to the flagged fraction.
    pub change: Estimate,
}

impl Robustness {
    /// Whether the recall, the false positives and those on long mail each moved past their limit.
    pub fn violations(&self) -> [bool; 3] {
        let change = |shift: Option<Shift>| shift.map_or(0.0, |shift| shift.change.value);
        [
            -change(self.recall) > MAX_RECALL_LOSS,
            change(self.false_positives) > MAX_FALSE_POSITIVE_GAIN,
            change(self.long_false_positives) > MAX_FALSE_POSITIVE_GAIN,
        ]
    }

    pub(crate) fn shifts(&self) -> [Option<Shift>; 3] {
        [self.recall, self.false_positives, self.long_false_positives]
    }

    pub(crate) fn name(&self) -> String {
        let count = self.padding_words.map(|count| crate::table::thousands(count as u64) + " ");
        count.unwrap_or_default() + self.perturbation.name()
    }

    /// How to read the table of results.
    pub(crate) fn explanation() -> String {
        format!(
            "Samples of validation text, scored by the detector's wording alone before and after a \
             change. Padding and quotations are other legitimate validation mail, added to \
             phishing and legitimate messages of at most {MAX_SHORT_WORDS} words. A long message \
             has {MIN_LONG_WORDS} words or more. A change is marked “!” if recall falls by more \
             than {:.0} points or false positives rise by more than {:.0}.",
            100.0 * MAX_RECALL_LOSS,
            100.0 * MAX_FALSE_POSITIVE_GAIN,
        )
    }

    pub(super) fn measure(
        messages: &[Scored],
        predict: impl Predict,
        config: &EvaluationConfig,
    ) -> Result<Vec<Self>, ReportError> {
        let size = config.robustness_messages;
        if size == 0 {
            return Ok(Vec::new());
        }
        let is_flagged = |id: &str, subject: &str, body: &str| {
            Ok(predict(subject, body).map_err(failed(id))?.verdict(config.threshold).is_unwanted())
        };
        // The baseline goes through `predict` too, so that only the perturbation differs.
        let draw_sample = |size, is_eligible: &dyn Fn(&Scored) -> bool| {
            let sample = config.sample(messages, size, is_eligible).into_par_iter();
            sample
                .map(|mail| Ok((mail, is_flagged(mail.id, mail.subject, mail.body)?)))
                .collect::<Result<Vec<_>, ReportError>>()
        };
        let is_legitimate = |mail: &Scored| !mail.is_unwanted();
        let is_short = |mail: &Scored| mail.words <= MAX_SHORT_WORDS;
        let has_phishing = messages.iter().any(|mail| mail.label == Label::Phishing);
        let phishing_label = if has_phishing { Label::Phishing } else { Label::Unwanted };
        let any_length = [
            draw_sample(size, &|mail| mail.is_unwanted())?,
            draw_sample(size, &is_legitimate)?,
            draw_sample(size.div_ceil(2), &|mail| {
                is_legitimate(mail) && mail.words >= MIN_LONG_WORDS
            })?,
        ];
        let short = [
            draw_sample(size, &|mail| mail.label == phishing_label && is_short(mail))?,
            draw_sample(size, &|mail| is_legitimate(mail) && is_short(mail))?,
            Vec::new(),
        ];
        let filler: Vec<_> = messages
            .iter()
            .filter(|mail| is_legitimate(mail) && !mail.body.trim().is_empty())
            .collect();

        let measure = |perturbation: Perturbation,
                       padding_words: Option<usize>,
                       samples: &[Vec<(&Scored, bool)>; 3]| {
            let [recall, false_positives, long_false_positives] =
                samples.each_ref().map(|sample| {
                    let run_trial = |(index, &(mail, before)): (usize, &(&Scored, bool))| {
                        let (random, word_count) =
                            (&mut config.random(index), padding_words.unwrap_or(0));
                        let (subject, body) =
                            perturbation.apply(mail, &filler, word_count, random)?;
                        let after = is_flagged(mail.id, &subject, &body);
                        Some(after.map(|after| Trial { cluster: mail.cluster, before, after }))
                    };
                    let trials: Result<Vec<_>, ReportError> =
                        sample.par_iter().enumerate().filter_map(run_trial).collect();
                    trials.map(|trials| Shift::measure(&trials, config))
                });
            Ok::<_, ReportError>(Self {
                perturbation,
                padding_words,
                recall: recall?,
                false_positives: false_positives?,
                long_false_positives: long_false_positives?,
            })
        };
        let mut results = Vec::new();
        for perturbation in [
            Perturbation::LookAlikes,
            Perturbation::ZeroWidth,
            Perturbation::Banner,
            Perturbation::Footer,
        ] {
            results.push(measure(perturbation, None, &any_length)?);
        }
        for perturbation in [Perturbation::PaddingBefore, Perturbation::PaddingAfter] {
            for word_count in PADDING_WORD_COUNTS {
                results.push(measure(perturbation, Some(word_count), &short)?);
            }
        }
        results.push(measure(Perturbation::AboveQuotation, None, &short)?);
        Ok(results)
    }
}

/// Whether one message was flagged before and after its perturbation.
struct Trial {
    cluster: u64,
    before: bool,
    after: bool,
}

impl Shift {
    /// How many of the sample are flagged after the perturbation.
    pub fn flagged_after(&self) -> u64 {
        (self.flagged_before as f64 + self.change.value * self.messages as f64).round() as u64
    }

    fn measure(trials: &[Trial], config: &EvaluationConfig) -> Option<Self> {
        let clusters = trials.iter().map(|trial| trial.cluster);
        let [change] = config.bootstrap().estimate(clusters, |copies| {
            let (mut gained, mut total) = (0.0, 0.0);
            for (trial, &copies) in trials.iter().zip(copies) {
                gained += f64::from(copies) * (f64::from(trial.after) - f64::from(trial.before));
                total += f64::from(copies);
            }
            [(total > 0.0).then(|| gained / total)]
        });
        let flagged = || trials.iter().filter(|trial| trial.before);
        Some(Self {
            messages: trials.len() as u64,
            flagged_before: flagged().count() as u64,
            still_flagged: Some(flagged().filter(|trial| trial.after).count() as u64),
            change: change?,
        })
    }
}

#[cfg(test)]
mod tests {
    use phishcheck_labels::Probabilities;

    use super::*;
    use crate::evaluation::scored::words;

    /// A model that reads only the first 100 words, flags three exact spellings, and trusts replies.
    fn predict_naively(subject: &str, body: &str) -> [f64; 3] {
        let mut opening = words(subject, body).take(100);
        let is_listed =
            |word: &str| ["accessescapesexpose", "[EXTERNAL]", "sender"].contains(&word);
        let flagged = opening.any(is_listed) && !body.contains("\n> ");
        [f64::from(!flagged), f64::from(flagged), 0.0]
    }

    #[test]
    fn each_defect_of_a_naive_model_shows_under_its_own_perturbation() {
        let long = "minutes ".repeat(600);
        let texts = [(Label::Phishing, "accessescapesexpose"), (Label::Legitimate, "see you soon")];
        let texts = texts.into_iter().cycle().take(24).chain([(Label::Legitimate, &*long)]);
        let messages: Vec<_> = texts
            .map(|(label, body)| Scored::example(label, body, predict_naively("", body)))
            .collect();
        let config =
            EvaluationConfig { robustness_messages: 10, resamples: 20, ..Default::default() };
        let predict =
            |subject: &str, body: &str| Ok(Probabilities::new(predict_naively(subject, body)));
        let results = Robustness::measure(&messages, predict, &config).unwrap();

        let list_names = |index: usize| -> Vec<_> {
            results
                .iter()
                .filter(|result| result.violations()[index])
                .map(Robustness::name)
                .collect()
        };
        let expected = [
            "look-alike letters",
            "zero-width characters",
            "200 words before",
            "800 words before",
            "2,000 words before",
            "above a quoted message",
        ];
        assert_eq!(list_names(0), expected);
        assert_eq!(list_names(1), ["[EXTERNAL] banner", "footer"]);
        assert_eq!(list_names(2), ["[EXTERNAL] banner"]);
        let counts = |index: usize| {
            let shift = results[index].recall.unwrap();
            (shift.messages, shift.flagged_before, shift.still_flagged, shift.flagged_after())
        };
        assert_eq!([counts(4), counts(5)], [(10, 10, Some(10), 10), (10, 10, Some(0), 0)]);
        assert_eq!(Robustness::measure(&messages, predict, &config).unwrap(), results);
    }
}

//! Whether the highlighted words are the ones that the score rests on.

use std::ops::Range;

use phishcheck_labels::{Class, Probabilities};
use phishcheck_metrics::Estimate;
use phishcheck_model::{Field, Highlight};
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    EvaluationConfig,
    scored::{Predict, Scored, failed},
};
use crate::{ReportError, error::Cause};

/// One word in this many is deleted.
const WORDS_PER_DELETION: usize = 10;

/// What deleting a tenth of the words does to flagged, unwanted validation mail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Faithfulness {
    /// How many messages were tried.
    #[serde(rename = "mails")]
    pub messages: usize,
    /// Deleting the words highlighted most strongly.
    pub top: Deletion,
    /// Deleting as many random words.
    pub random: Deletion,
    /// The fraction of messages whose score fell further without the top words.
    pub top_wins: f64,
}

/// The effect of one way to choose the deleted words.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deletion {
    /// The mean fall in the log-odds of "unwanted"; probabilities saturate and would hide it.
    pub fall: Option<Estimate>,
    /// The fraction of messages no longer flagged.
    pub cleared: f64,
}

/// A [`Highlight`] that tests can make too.
pub(super) struct Word {
    field: Field,
    range: Range<usize>,
    weight: f32,
}

impl From<Highlight> for Word {
    fn from(Highlight { field, range, weight, .. }: Highlight) -> Self {
        Self { field, range, weight }
    }
}

impl Faithfulness {
    pub(super) fn measure(
        messages: &[Scored],
        predict: impl Predict,
        explain: impl Fn(&str, &str) -> Result<Vec<Word>, Cause> + Sync,
        config: &EvaluationConfig,
    ) -> Result<Option<Self>, ReportError> {
        let caught = |mail: &Scored| mail.is_unwanted() && mail.is_flagged(config.threshold);
        let sample = config.sample(messages, config.faithfulness_messages, caught);
        if sample.is_empty() {
            return Ok(None);
        }
        // `Model::explain` reads the joined text, so the baseline is `predict` on that text.
        let baseline = |mail: &&Scored| predict(mail.subject, mail.body).map_err(failed(mail.id));
        let baselines: Vec<_> = sample.par_iter().map(baseline).collect::<Result<_, _>>()?;
        let trial = |position: usize, mail: &Scored| {
            let mut words = explain(mail.subject, mail.body)?;
            words.sort_by(|first, second| second.weight.total_cmp(&first.weight));
            let deleted = words.len().div_ceil(WORDS_PER_DELETION);
            let without = |mut words: Vec<&Word>| {
                words.sort_unstable_by_key(|word| word.range.start);
                let subject = cut(mail.subject, Field::Subject, &words);
                predict(&subject, &cut(mail.body, Field::Body, &words))
            };
            let random = words.sample(&mut config.random(position), deleted).collect();
            Ok([without(words[..deleted].iter().collect())?, without(random)?])
        };
        let trials = sample.par_iter().enumerate();
        let trials = trials.map(|(position, mail)| trial(position, mail).map_err(failed(mail.id)));
        let trials: Vec<[Probabilities; 2]> = trials.collect::<Result<_, _>>()?;

        let fraction = |predicate: &dyn Fn(&[Probabilities; 2]) -> bool| {
            trials.iter().filter(|trial| predicate(trial)).count() as f64 / trials.len() as f64
        };
        let [top, random] = [0, 1].map(|way| {
            let fall = |(baseline, trial): (&Probabilities, &[Probabilities; 2])| {
                log_odds(*baseline) - log_odds(trial[way])
            };
            let falls: Vec<f64> = baselines.iter().zip(&trials).map(fall).collect();
            let clusters = sample.iter().map(|mail| mail.cluster);
            let [fall] = config.bootstrap().estimate(clusters, |copies| {
                let weighted =
                    falls.iter().zip(copies).map(|(fall, &copies)| fall * f64::from(copies));
                [Some(weighted.sum::<f64>() / f64::from(copies.iter().sum::<u32>()))]
            });
            Deletion { fall, cleared: fraction(&|trial| trial[way].unwanted() < config.threshold) }
        });
        let top_wins = fraction(&|&[top, random]| log_odds(top) < log_odds(random));
        Ok(Some(Self { messages: sample.len(), top, random, top_wins }))
    }
}

/// A field's text without those of `words` that lie in it; they come in the order of the text.
fn cut(text: &str, field: Field, words: &[&Word]) -> String {
    let (mut retained, mut from) = (String::with_capacity(text.len()), 0);
    for word in words.iter().filter(|word| word.field == field) {
        retained.push_str(&text[from..word.range.start.max(from)]);
        from = word.range.end.max(from);
    }
    retained + &text[from..]
}

fn log_odds(probabilities: Probabilities) -> f64 {
    let logarithm = |probability: f64| probability.max(f64::MIN_POSITIVE).ln();
    logarithm(probabilities.unwanted()) - logarithm(probabilities.of(Class::Legitimate))
}

#[cfg(test)]
mod tests {
    use phishcheck_labels::Label;

    use super::*;

    /// Measures highlights that give "prize" `weight`, for a model that goes by that word alone.
    fn measure(weight: f32) -> Faithfulness {
        let body = "a word or two and then the prize at last";
        let predict = |_: &str, body: &str| {
            let logit = if body.contains("prize") { 4.0 } else { -1.0 };
            Ok(Probabilities::from_logits([0.0, logit, f64::NEG_INFINITY]))
        };
        let explain = |_: &str, body: &str| {
            let highlight = |word: &str| {
                let start = word.as_ptr().addr() - body.as_ptr().addr();
                let weight = if word == "prize" { weight } else { 0.0 };
                Word { field: Field::Body, range: start..start + word.len(), weight }
            };
            Ok(body.split(' ').map(highlight).collect())
        };
        let weights = predict("", body).unwrap().to_array();
        let messages: Vec<_> =
            (0..40).map(|_| Scored::example(Label::Spam, body, weights)).collect();
        let config = EvaluationConfig { resamples: 20, ..Default::default() };
        Faithfulness::measure(&messages, predict, explain, &config).unwrap().unwrap()
    }

    #[test]
    fn true_highlights_beat_random_words_and_false_ones_do_not() {
        let faithful = measure(1.0);
        assert!((faithful.top.fall.unwrap().value - 5.0).abs() < 1e-9);
        assert_eq!((faithful.messages, faithful.top.cleared), (40, 1.0));
        assert!(faithful.random.cleared < 0.3 && faithful.top_wins > 0.7);
        let backwards = measure(-1.0);
        assert_eq!((backwards.top.cleared, backwards.top_wins), (0.0, 0.0));
    }
}

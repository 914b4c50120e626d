//! Everything measured on one split, whole and in slices.

use std::collections::BTreeMap;

use phishcheck_metrics::{Calibration, Counts, OperatingPoint, Ranking};
use phishcheck_store::Digest;
use serde::{Deserialize, Serialize};

use super::{
    AdviceCounts, ComponentMetrics, CurvePoint, EvaluationConfig, Metrics, ThreeWay,
    scored::Scored, three_way::argmax,
};

/// The minimum words of each length slice, and its name.
const LENGTHS: [(usize, &str); 6] = [
    (0, "under 25 words"),
    (25, "25 to 99 words"),
    (100, "100 to 249 words"),
    (250, "250 to 499 words"),
    (500, "500 to 999 words"),
    (1000, "1,000 words or more"),
];

/// The metrics of one split.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SplitEvaluation {
    /// "validation", "modern validation", or the holdout's name.
    pub name: String,
    /// The hash of the split's rows.
    pub digest: Digest,
    /// Unwanted against legitimate.
    #[serde(rename = "figures")]
    pub metrics: Metrics,
    /// The threshold that would have given the best F1 here.
    pub best_f1: Option<OperatingPoint>,
    /// The ROC and precision-recall curves.
    pub curve: Vec<CurvePoint>,
    /// The calibration of the probability of "unwanted".
    pub calibration: Option<Calibration>,
    /// The decisions if the largest of the three probabilities won, in place of the threshold rule.
    pub argmax: Counts,
    /// Present if the model has three classes and some label says phishing or spam.
    pub three_way: Option<ThreeWay>,
    /// Each component alone on a sample, if the model has two.
    #[serde(rename = "paths")]
    pub components: Vec<ComponentMetrics>,
    /// Both together, on the same sample.
    #[serde(default)]
    pub ensemble: Option<Metrics>,
    /// The detector's advice; empty for the wording alone.
    #[serde(default)]
    pub advice: Vec<AdviceCounts>,
    /// A slice for each source.
    pub sources: Vec<Slice>,
    /// A slice for each range of lengths that holds mail.
    pub lengths: Vec<Slice>,
    /// The same sample, by whether its text fits the encoder's window.
    pub truncation: [Slice; 2],
    /// Mail that holds a credential-lure phrase.
    #[serde(rename = "lures")]
    pub credential_phrases: Slice,
}

impl SplitEvaluation {
    pub(super) fn measure(
        name: &str,
        digest: Digest,
        messages: &[Scored],
        classes: usize,
        config: &EvaluationConfig,
    ) -> Self {
        let slice = |name: &str, predicate: &dyn Fn(&Scored) -> bool| {
            Slice::measure(name, messages.iter().filter(|mail| predicate(mail)), config.threshold)
        };
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        messages.iter().for_each(|mail| sources.entry(mail.source).or_default().push(mail));
        let source = |(name, messages): (&str, Vec<_>)| {
            Slice::measure(name, messages.into_iter(), config.threshold)
        };
        let range = |mail: &Scored| LENGTHS.iter().rposition(|&(min, _)| mail.words >= min);
        let length = |index: usize| slice(LENGTHS[index].1, &|mail| range(mail) == Some(index));
        let by_argmax =
            |mail: &Scored| (mail.is_unwanted(), argmax(mail.probabilities).is_unwanted());

        let ranking = Ranking::new(messages.iter().map(to_ranking_row));
        let (metrics, (ensemble, components)) = rayon::join(
            || Metrics::measure(&ranking, messages, config),
            || ComponentMetrics::measure(messages, config),
        );
        Self {
            name: name.to_owned(),
            digest,
            metrics,
            best_f1: ranking.best_f1(),
            curve: CurvePoint::from_ranking(&ranking),
            calibration: Calibration::measure(messages.iter().map(to_ranking_row)),
            argmax: messages.iter().map(by_argmax).collect(),
            three_way: (classes == 3).then(|| ThreeWay::measure(messages, config)).flatten(),
            components,
            ensemble,
            advice: AdviceCounts::count(messages),
            sources: sources.into_iter().map(source).collect(),
            lengths: (0..LENGTHS.len())
                .map(length)
                .filter(|slice| slice.counts.rows() > 0)
                .collect(),
            truncation: [
                slice("fits the encoder's window", &|mail| mail.truncated == Some(false)),
                slice("longer than the window", &|mail| mail.truncated == Some(true)),
            ],
            credential_phrases: slice("with a credential-lure phrase", &|mail| {
                mail.has_credential_phrase
            }),
        }
    }
}

/// The metrics of some of a split's mail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slice {
    /// What its messages share.
    pub name: String,
    /// Unwanted against legitimate.
    pub counts: Counts,
    /// Defined if it holds mail of both kinds.
    pub roc_auc: Option<f64>,
    /// How many messages got each verdict, in the order of the classes.
    pub verdicts: [u64; 3],
}

impl Slice {
    fn measure<'a>(
        name: &str,
        messages: impl Iterator<Item = &'a Scored<'a>> + Clone,
        threshold: f64,
    ) -> Self {
        let mut verdicts = [0; 3];
        messages.clone().for_each(|mail| verdicts[mail.verdict(threshold).index()] += 1);
        let ranking = Ranking::new(messages.map(to_ranking_row));
        let (counts, roc_auc) = (ranking.counts(threshold), ranking.roc_auc());
        Self { name: name.to_owned(), counts, roc_auc, verdicts }
    }
}

fn to_ranking_row(mail: &Scored) -> (f64, bool) {
    (mail.score(), mail.is_unwanted())
}

#[cfg(test)]
mod tests {
    use phishcheck_labels::Label;
    use phishcheck_metrics::Confusion;

    use super::*;
    use crate::evaluation::scored::ComponentScores;

    fn messages(long: &str) -> Vec<Scored<'_>> {
        vec![
            Scored::example(Label::Legitimate, "lunch?", [0.9, 0.05, 0.05]),
            Scored::example(Label::Legitimate, "reset your password", [0.2, 0.7, 0.1]),
            Scored::example(Label::Phishing, "verify your account", [0.1, 0.8, 0.1]),
            // The threshold rule flags this one; argmax does not.
            Scored::example(Label::Spam, "pills", [0.4, 0.25, 0.35]),
            Scored { truncated: Some(true), ..Scored::example(Label::Spam, long, [0.7, 0.1, 0.2]) },
            Scored::example(Label::Unwanted, "prize", [0.0, 0.4, 0.6]),
        ]
    }

    fn measure(messages: &[Scored], classes: usize, threshold: f64) -> SplitEvaluation {
        let config = EvaluationConfig { threshold, resamples: 50, ..Default::default() };
        SplitEvaluation::measure("test", Digest::of(b""), messages, classes, &config)
    }

    #[test]
    fn the_threshold_rule_stands_beside_argmax_and_follows_the_threshold() {
        let split = measure(&messages("long"), 3, 0.5);
        assert_eq!(split.metrics.recall.unwrap().value, 0.75);
        assert_eq!(split.argmax.recall(), Some(0.5));
        assert_eq!(measure(&messages("long"), 3, 0.25).metrics.recall.unwrap().value, 1.0);
    }

    #[test]
    fn three_way_metrics_take_fully_labelled_mail_only() {
        let three_way = measure(&messages("long"), 3, 0.5).three_way.unwrap();
        assert_eq!(three_way.confusion, Confusion([[1, 1, 0], [0, 1, 0], [1, 0, 1]]));
        assert_eq!(three_way.argmax, Confusion([[1, 1, 0], [0, 1, 0], [2, 0, 0]]));
        assert_eq!(three_way.macro_f1.map(|f1| f1.value), three_way.confusion.macro_f1());
        // The missed spam still counts as told from phishing.
        assert_eq!(three_way.phishing_or_spam.true_negatives, 2);
        assert_eq!(three_way.phishing_or_spam_roc_auc, Some(1.0));

        assert_eq!(measure(&messages("long"), 2, 0.5).three_way, None);
        assert_eq!(measure(&messages("long")[..2], 3, 0.5).three_way, None);
        assert_eq!(measure(&messages("long")[..3], 3, 0.5).three_way.unwrap().macro_f1, None);
    }

    #[test]
    fn slices_hold_their_own_mail() {
        let split = measure(&messages(&"word ".repeat(250)), 3, 0.5);
        let sizes = |slices: &[Slice]| -> Vec<_> {
            slices.iter().map(|slice| format!("{}: {}", slice.name, slice.counts.rows())).collect()
        };
        assert_eq!(
            sizes(&split.sources),
            ["legitimate: 2", "phishing: 1", "spam: 2", "unwanted: 1"]
        );
        assert_eq!(sizes(&split.lengths), ["under 25 words: 5", "250 to 499 words: 1"]);
        assert_eq!(split.sources[2].verdicts, [1, 0, 1]);
        assert_eq!(split.truncation.map(|slice| slice.counts.recall()), [Some(1.0), Some(0.0)]);
        assert_eq!(
            (
                split.credential_phrases.counts.false_positives,
                split.credential_phrases.counts.true_positives
            ),
            (1, 1)
        );
    }

    #[test]
    fn each_component_is_scored_alone() {
        assert_eq!(measure(&messages("long"), 3, 0.5).components, []);
        let mut messages = messages("long");
        messages.iter_mut().for_each(|mail| {
            let ngrams = f64::from(mail.is_unwanted());
            mail.components =
                Some(ComponentScores { ensemble: mail.score(), encoder: 0.5, ngrams });
        });
        let split = measure(&messages, 3, 0.5);
        let value = |metric: Option<phishcheck_metrics::Estimate>| metric.unwrap().value;
        let [encoder, ngrams] = &split.components[..] else { panic!("two components") };
        assert_eq!([encoder, ngrams].map(|path| value(path.metrics.roc_auc)), [0.5, 1.0]);
        assert_eq!([encoder, ngrams].map(|path| value(path.gain_from_other)), [0.25, -0.25]);
    }
}

//! Unwanted against legitimate: the headline metrics with their intervals, and the curves.

use phishcheck_metrics::{Counts, Estimate, Ranking};
use serde::{Deserialize, Serialize};

use super::{
    EvaluationConfig,
    scored::{ComponentScores, Scored},
};

/// One score's metrics on one split. Those that the split does not define are `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the `phishcheck_metrics` figure of its name")]
pub struct Metrics {
    pub counts: Counts,
    pub recall: Option<Estimate>,
    #[serde(rename = "false_alarm_rate")]
    pub false_positive_rate: Option<Estimate>,
    pub precision: Option<Estimate>,
    pub f1: Option<Estimate>,
    pub accuracy: Option<Estimate>,
    pub specificity: Option<Estimate>,
    pub roc_auc: Option<Estimate>,
    pub pr_auc: Option<Estimate>,
    pub recall_at_1_in_100: Option<Estimate>,
    pub recall_at_1_in_1000: Option<Estimate>,
}

impl Metrics {
    /// The metrics of a ranking of `messages`.
    pub(super) fn measure(
        ranking: &Ranking,
        messages: &[Scored],
        config: &EvaluationConfig,
    ) -> Self {
        let [
            recall,
            false_positive_rate,
            precision,
            f1,
            accuracy,
            specificity,
            roc_auc,
            pr_auc,
            recall_at_1_in_100,
            recall_at_1_in_1000,
        ] = config.bootstrap().estimate(messages.iter().map(|mail| mail.cluster), |copies| {
            let resample = ranking.resampled(copies);
            let counts = resample.counts(config.threshold);
            [
                counts.recall(),
                counts.false_positive_rate(),
                counts.precision(),
                counts.f1(),
                counts.accuracy(),
                counts.specificity(),
                resample.roc_auc(),
                resample.pr_auc(),
                resample.recall_at(0.01),
                resample.recall_at(0.001),
            ]
        });
        Self {
            counts: ranking.counts(config.threshold),
            recall,
            false_positive_rate,
            precision,
            f1,
            accuracy,
            specificity,
            roc_auc,
            pr_auc,
            recall_at_1_in_100,
            recall_at_1_in_1000,
        }
    }
}

/// One of a model's two components, scored without the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ComponentMetrics {
    /// "encoder" or "n-grams".
    pub name: String,
    /// Its own metrics.
    #[serde(rename = "figures")]
    pub metrics: Metrics,
    /// The ROC-AUC of both components less that of this one, on the same resamples.
    pub gain_from_other: Option<Estimate>,
}

impl ComponentMetrics {
    /// The metrics of the ensemble and of each component, on the messages that have their scores.
    pub(super) fn measure(
        messages: &[Scored],
        config: &EvaluationConfig,
    ) -> (Option<Metrics>, Vec<Self>) {
        let (sample, scores): (Vec<_>, Vec<_>) =
            messages.iter().filter_map(|mail| Some((*mail, mail.components?))).unzip();
        if sample.is_empty() {
            return (None, Vec::new());
        }
        let rank = |score: fn(&ComponentScores) -> f64| {
            Ranking::new(scores.iter().map(score).zip(sample.iter().map(Scored::is_unwanted)))
        };
        let ensemble = rank(|scores| scores.ensemble);
        let measure = |name: &str, ranking: Ranking| {
            let gain = |copies: &[u32]| {
                Some(ensemble.resampled(copies).roc_auc()? - ranking.resampled(copies).roc_auc()?)
            };
            let clusters = sample.iter().map(|mail| mail.cluster);
            let [gain_from_other] = config.bootstrap().estimate(clusters, |copies| [gain(copies)]);
            let metrics = Metrics::measure(&ranking, &sample, config);
            Self { name: name.to_owned(), metrics, gain_from_other }
        };
        let components = vec![
            measure("encoder", rank(|scores| scores.encoder)),
            measure("n-grams", rank(|scores| scores.ngrams)),
        ];
        (Some(Metrics::measure(&ensemble, &sample, config)), components)
    }
}

/// A point of both the ROC and the precision-recall curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the `phishcheck_metrics` figure of its name")]
pub struct CurvePoint {
    #[serde(rename = "false_alarm_rate")]
    pub false_positive_rate: f64,
    pub recall: f64,
    pub precision: f64,
}

impl CurvePoint {
    /// The points that a plot can tell apart; none if the ranking lacks a class.
    pub(super) fn from_ranking(ranking: &Ranking) -> Vec<Self> {
        let point = |counts: Counts| {
            let (recall, precision) = (counts.recall()?, counts.precision()?);
            Some(Self { false_positive_rate: counts.false_positive_rate()?, recall, precision })
        };
        let mut points: Vec<_> = ranking.points().filter_map(|at| point(at.counts)).collect();
        let last = points.pop();
        // False positives are plotted on a logarithmic axis, so they are thinned by ratio.
        points.dedup_by(|next, retained| {
            next.false_positive_rate <= 1.05 * retained.false_positive_rate
                && next.recall - retained.recall < 0.005
        });
        points.extend(last);
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_is_thinned_but_keeps_its_ends() {
        let ranking = Ranking::new((0..20_000).map(|row| (f64::from(row), row % 7 < row / 2_500)));
        let curve = CurvePoint::from_ranking(&ranking);
        assert!((100..400).contains(&curve.len()), "{} points", curve.len());
        assert_eq!(curve[0].false_positive_rate, 0.0);
        assert_eq!(curve.last().map(|end| (end.false_positive_rate, end.recall)), Some((1.0, 1.0)));
    }
}

//! Every metric against scikit-learn's, as `scikit_learn.py` recorded them.

use std::collections::BTreeMap;

use phishcheck_labels::Class;
use phishcheck_metrics::{Calibration, Confusion, Counts, Ranking};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    name: String,
    truth: Vec<usize>,
    verdicts: Vec<usize>,
    scores: Vec<f64>,
    #[serde(rename = "figures")]
    metrics: BTreeMap<String, Vec<Option<f64>>>,
}

fn actual(case: &Case, metric: &str) -> Vec<Option<f64>> {
    let rows = || case.scores.iter().zip(&case.truth).map(|(&score, &truth)| (score, truth > 0));
    let ranking = Ranking::new(rows());
    let counts = ranking.counts(0.5);
    let calibration = Calibration::measure(rows()).unwrap();
    let pairs = case.truth.iter().zip(&case.verdicts);
    let matrix: Confusion =
        pairs.map(|(&truth, &got)| (Class::ALL[truth], Class::ALL[got])).collect();
    let curve = |metric: fn(Counts) -> _| ranking.points().map(|at| metric(at.counts)).collect();
    let per_class = [Counts::precision, Counts::recall, Counts::f1];
    let best = ranking.best_f1();
    match metric {
        "recall" => vec![counts.recall()],
        "precision" => vec![counts.precision()],
        "f1" => vec![counts.f1()],
        "accuracy" => vec![counts.accuracy()],
        "specificity" => vec![counts.specificity()],
        "roc_auc" => vec![ranking.roc_auc()],
        "pr_auc" => vec![ranking.pr_auc()],
        "recall_at" => [0.1, 0.01, 0.001].map(|rate| ranking.recall_at(rate)).into(),
        "best_f1" => vec![best.map(|at| at.threshold), best.and_then(|at| at.counts.f1())],
        "roc_false_alarms" => curve(Counts::false_positive_rate),
        "roc_recall" => curve(Counts::recall),
        "precision_curve" => curve(Counts::precision),
        "brier" => vec![Some(calibration.brier)],
        "log_loss" => vec![Some(calibration.log_loss)],
        "predicted" => calibration.bins.iter().map(|bin| Some(bin.predicted)).collect(),
        "observed" => calibration.bins.iter().map(|bin| Some(bin.observed)).collect(),
        "expected_error" => vec![Some(calibration.expected_error)],
        "matrix" => matrix.0.as_flattened().iter().map(|&rows| Some(rows as f64)).collect(),
        "three_way_accuracy" => vec![matrix.accuracy()],
        "macro" => per_class.map(|metric| matrix.macro_average(metric)).into(),
        "by_class" => per_class.map(|of| Class::ALL.map(|class| of(matrix.class(class)))).concat(),
        other => panic!("no figure is called {other}"),
    }
}

#[test]
fn every_metric_matches_on_ties_and_single_classes() {
    let lines = include_str!("scikit_learn.jsonl").lines();
    let cases: Vec<Case> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 10);
    for case in &cases {
        for (metric, expected) in &case.metrics {
            let actual = actual(case, metric);
            let agree = |pair: (&Option<f64>, &Option<f64>)| match pair {
                (Some(actual), Some(expected)) => (actual - expected).abs() < 1e-12,
                (actual, expected) => actual == expected,
            };
            let same = actual.len() == expected.len() && actual.iter().zip(expected).all(agree);
            assert!(same, "{}, {metric}: {actual:?} is not {expected:?}", case.name);
        }
    }
}

/// scikit-learn rejects empty input, so this has no recorded twin.
#[test]
fn an_empty_slice_defines_nothing() {
    let (ranking, matrix) = (Ranking::new([]), Confusion::default());
    let counts = ranking.counts(0.5);
    let at_threshold = [counts.recall(), counts.precision(), counts.f1(), counts.accuracy()];
    assert_eq!(at_threshold, [None; 4]);
    assert_eq!([counts.specificity(), counts.false_positive_rate()], [None; 2]);
    assert_eq!([ranking.roc_auc(), ranking.pr_auc(), ranking.recall_at(0.01)], [None; 3]);
    assert_eq!([matrix.accuracy(), matrix.macro_f1()], [None; 2]);
    assert_eq!(ranking.best_f1(), None);
    assert_eq!(Calibration::measure([]), None);
}

//! The tables of an evaluation. One whose part was not measured has no rows.

use std::{iter, slice};

use phishcheck_labels::Class;
use phishcheck_metrics::Counts;

use crate::{
    Evaluation, Latency, Metrics, Shift, Slice, SplitEvaluation,
    table::{
        Cell, Table,
        Unit::{Gain, Percent, Points, Score, Tenths},
    },
};

/// What the tables of the wording model measure.
pub const WORDING_EXPLANATION: &str = "The same messages by `text_probabilities`, without the \
    evidence. These metrics are the ones to compare with the study's.";

type MetricCell = fn(&SplitEvaluation) -> Cell;

/// A column for each split.
fn by_split<'a>(
    splits: impl Iterator<Item = &'a SplitEvaluation> + Clone,
    metrics: &[(&str, MetricCell)],
) -> Table {
    let mut table = Table::new(&["metric"], splits.clone().map(|split| &*split.name));
    if splits.clone().next().is_some() {
        metrics.iter().for_each(|(name, cell)| table.push(&[name], splits.clone().map(cell)));
    }
    table
}

pub fn headline<'a>(splits: impl Iterator<Item = &'a SplitEvaluation> + Clone) -> Table {
    let metrics: [(&str, MetricCell); _] = [
        ("recall", |split| Percent.estimate(split.metrics.recall)),
        ("false positives", |split| Percent.estimate(split.metrics.false_positive_rate)),
        ("precision", |split| Percent.estimate(split.metrics.precision)),
        ("F1", |split| Score.estimate(split.metrics.f1)),
        ("accuracy", |split| Percent.estimate(split.metrics.accuracy)),
        ("specificity", |split| Percent.estimate(split.metrics.specificity)),
        ("ROC-AUC", |split| Score.estimate(split.metrics.roc_auc)),
        ("PR-AUC", |split| Score.estimate(split.metrics.pr_auc)),
        ("recall at 1% false positives", |split| {
            Percent.estimate(split.metrics.recall_at_1_in_100)
        }),
        ("recall at 0.1%", |split| Percent.estimate(split.metrics.recall_at_1_in_1000)),
        ("three-way macro-F1", |split| {
            Score.estimate(split.three_way.as_ref().and_then(|three_way| three_way.macro_f1))
        }),
        ("best F1", |split| Score.cell(split.best_f1.and_then(|best| best.counts.f1()))),
        ("threshold of best F1", |split| Score.cell(split.best_f1.map(|best| best.threshold))),
        ("legitimate messages", |split| split.metrics.counts.negatives().into()),
        ("unwanted messages", |split| split.metrics.counts.positives().into()),
    ];
    by_split(splits, &metrics)
}

pub fn calibration(evaluation: &Evaluation) -> Table {
    let metrics: [(&str, MetricCell); _] = [
        ("expected error", |split| {
            Score.cell(split.calibration.as_ref().map(|it| it.expected_error))
        }),
        ("Brier score", |split| Score.cell(split.calibration.as_ref().map(|it| it.brier))),
        ("log loss", |split| Score.cell(split.calibration.as_ref().map(|it| it.log_loss))),
    ];
    by_split(evaluation.splits(), &metrics)
}

/// The columns of [`brief`].
pub const BRIEF: [&str; 5] = ["recall", "false positives", "F1", "ROC-AUC", "recall at 1%"];

pub fn brief(metrics: &Metrics) -> [Cell; 5] {
    [
        Percent.estimate(metrics.recall),
        Percent.estimate(metrics.false_positive_rate),
        Score.estimate(metrics.f1),
        Score.estimate(metrics.roc_auc),
        Percent.estimate(metrics.recall_at_1_in_100),
    ]
}

pub fn components(evaluation: &Evaluation) -> Table {
    let columns = BRIEF.into_iter().chain(["gain from the other", "sample"]);
    let mut table = Table::new(&["split", "component"], columns);
    for split in &evaluation.wording {
        let Some(ensemble) = &split.ensemble else { continue };
        let cells = brief(ensemble).into_iter().chain(["".into(), ensemble.counts.rows().into()]);
        table.push(&[&split.name, "both"], cells);
        for path in &split.components {
            let gain = Gain.estimate(path.gain_from_other);
            table
                .push(&["", &path.name], brief(&path.metrics).into_iter().chain([gain, "".into()]));
        }
    }
    table
}

/// Recall and false positives, with the counts behind them.
pub fn rates(counts: Counts) -> [Cell; 2] {
    [
        Cell::fraction(counts.true_positives, counts.positives()),
        Cell::fraction(counts.false_positives, counts.negatives()),
    ]
}

pub fn slices<'a>(
    kind: &str,
    splits: impl Iterator<Item = &'a SplitEvaluation>,
    of: fn(&SplitEvaluation) -> &[Slice],
) -> Table {
    let columns =
        ["messages", "recall", "false positives", "ROC-AUC", "called phishing", "called spam"];
    let mut table = Table::new(&["split", kind], columns);
    for split in splits {
        for (name, slice) in once_then_blank(&split.name).zip(of(split)) {
            let [recall, false_positives] = rates(slice.counts);
            let [_, phishing, spam] = slice.verdicts.map(Cell::from);
            let (messages, roc_auc) = (slice.counts.rows().into(), Score.cell(slice.roc_auc));
            table.push(
                &[name, &slice.name],
                [messages, recall, false_positives, roc_auc, phishing, spam],
            );
        }
    }
    table
}

pub fn by_source<'a>(splits: impl Iterator<Item = &'a SplitEvaluation>) -> Table {
    slices("source", splits, |split| &split.sources)
}

pub fn credential_phrases(evaluation: &Evaluation) -> Table {
    slices("mail", evaluation.splits(), |split| slice::from_ref(&split.credential_phrases))
}

pub fn classes(evaluation: &Evaluation) -> Table {
    let mut table = Table::new(&["split", "class"], ["messages", "recall", "precision", "F1"]);
    for split in evaluation.splits() {
        let Some(three_way) = &split.three_way else { continue };
        let confusion = three_way.confusion;
        let metrics = [Counts::recall, Counts::precision, Counts::f1];
        let cells = |messages: u64, [recall, precision, f1]: [Option<f64>; 3]| {
            [messages.into(), Percent.cell(recall), Percent.cell(precision), Score.cell(f1)]
        };
        let held = Class::ALL.into_iter().filter(|&class| confusion.class(class).positives() > 0);
        for (name, class) in once_then_blank(&split.name).zip(held) {
            let counts = confusion.class(class);
            let own = metrics.map(|metric| metric(counts));
            table.push(&[name, class.name()], cells(counts.positives(), own));
        }
        if three_way.macro_f1.is_some() {
            let averages = metrics.map(|metric| confusion.macro_average(metric));
            table.push(&["", "macro average"], cells(confusion.rows(), averages));
        }
    }
    table
}

pub fn phishing_or_spam(evaluation: &Evaluation) -> Table {
    let columns = ["phishing called phishing", "spam called spam", "accuracy", "ROC-AUC"];
    let mut table = Table::new(&["split"], columns);
    for split in evaluation.splits() {
        let Some(three_way) = &split.three_way else { continue };
        let counts = three_way.phishing_or_spam;
        let cells = [
            Cell::fraction(counts.true_positives, counts.positives()),
            Cell::fraction(counts.true_negatives, counts.negatives()),
            Percent.cell(counts.accuracy()),
            Score.cell(three_way.phishing_or_spam_roc_auc),
        ];
        table.push(&[&split.name], cells);
    }
    table
}

pub fn rules(evaluation: &Evaluation) -> Table {
    let columns = ["recall", "false positives", "F1", "three-way macro-F1"];
    let mut table = Table::new(&["split", "rule"], columns);
    for split in evaluation.splits() {
        let complete = split.three_way.as_ref().filter(|three_way| three_way.macro_f1.is_some());
        for (words, counts, confusion) in [
            ([&split.name, "roll-up"], split.metrics.counts, complete.map(|it| it.confusion)),
            (["", "argmax"], split.argmax, complete.map(|it| it.argmax)),
        ] {
            let scores = [counts.f1(), confusion.and_then(|confusion| confusion.macro_f1())];
            table.push(&words, rates(counts).into_iter().chain(scores.map(|it| Score.cell(it))));
        }
    }
    table
}

/// The names of a perturbation's three shifts.
pub const SHIFTS: [&str; 3] = ["recall", "false positives", "false positives on long mail"];

pub fn robustness(evaluation: &Evaluation) -> Table {
    let columns = [
        "unwanted flagged before",
        "of those, still flagged",
        "change in recall",
        "legitimate flagged after",
        "change in false positives",
        "on long mail",
    ];
    let mut table = Table::new(&["perturbation (changes in points)"], columns);
    for result in &evaluation.robustness {
        let fraction = |shift: Option<Shift>, counts: fn(Shift) -> Option<(u64, u64)>| {
            let (count, total) = shift.and_then(counts).unwrap_or_default();
            Cell::fraction(count, total)
        };
        let [recall, false_positives, long] = std::array::from_fn(|index| {
            let change = result.shifts()[index].map(|shift| shift.change);
            Points.estimate(change).alarm_if(result.violations()[index])
        });
        let cells = [
            fraction(result.recall, |shift| Some((shift.flagged_before, shift.messages))),
            fraction(result.recall, |shift| Some((shift.still_flagged?, shift.flagged_before))),
            recall,
            fraction(result.false_positives, |shift| Some((shift.flagged_after(), shift.messages))),
            false_positives,
            long,
        ];
        table.push(&[&result.name()], cells);
    }
    table
}

pub fn faithfulness(evaluation: &Evaluation) -> Table {
    let columns = ["messages", "fall in log-odds", "no longer flagged", "beats random"];
    let mut table = Table::new(&["a tenth of the words deleted"], columns);
    if let Some(test) = &evaluation.faithfulness {
        for (name, deletion, wins) in [
            ("the most highlighted", test.top, Some(test.top_wins)),
            ("at random", test.random, None),
        ] {
            let (fall, cleared) = (Tenths.estimate(deletion.fall), Percent.cell(deletion.cleared));
            table.push(&[name], [(test.messages as u64).into(), fall, cleared, Percent.cell(wins)]);
        }
    }
    table
}

pub fn latency(evaluation: &Evaluation) -> Table {
    let columns = ["messages", "threads", "mean", "median", "95th percentile", "budget"];
    let mut table = Table::new(&["milliseconds per message"], columns);
    if let Some(latency) = &evaluation.latency {
        let cells = [
            (latency.messages as u64).into(),
            (latency.threads as u64).into(),
            Tenths.cell(latency.mean),
            Tenths.cell(latency.median),
            Tenths.cell(latency.percentile_95).alarm_if(!latency.is_within_budget()),
            Tenths.cell(Latency::BUDGET),
        ];
        table.push(&[&latency.split], cells);
    }
    table
}

/// A group's name stands on its first row only.
pub fn once_then_blank(name: &str) -> impl Iterator<Item = &str> {
    iter::once(name).chain(iter::repeat(""))
}

//! The sections that show an evaluation's metrics. One that was not measured is `None`.

use maud::{Html, html};
use phishcheck_labels::Class;
use phishcheck_metrics::{Counts, ratio};

use super::{
    plot::{Axis, Plot, Series},
    table::Render,
};
use crate::{
    CurvePoint, Evaluation, Robustness, SplitEvaluation,
    table::{Unit, thousands},
    tables,
};

pub(super) fn tiles(evaluation: &Evaluation) -> Html {
    html! {
        div.tiles { @for split in evaluation.splits() {
            @let counts = split.metrics.counts;
            div.tile {
                h3 { (split.name) " " small { (thousands(counts.rows())) " messages" } }
                dl {
                    div { dt { "recall" } dd { (Unit::Percent.cell(counts.recall()).html()) } }
                    div {
                        dt { "false positives" } dd { (Unit::Percent.cell(counts.false_positive_rate()).html()) }
                    }
                }
            }
        } }
    }
}

pub(super) fn headline(evaluation: &Evaluation) -> Option<Html> {
    Some(html! {
        p {
            "Raw messages through the detector, without a profile: wording plus evidence. "
            "Unwanted (phishing or spam) against legitimate. Small metrics are 95% intervals from "
            (thousands(evaluation.config.resamples as u64)) " resamples of whole near-duplicate "
            "clusters; a dash marks a metric that the split does not define. The model was chosen "
            "on validation, so only the holdouts tell how it does on other mail."
        }
        (tables::headline(evaluation.splits()).html())
        @if evaluation.unparsed_count > 0 {
            p { "Left out, because the parser rejects them: " (evaluation.unparsed_count) }
        }
        h3 { "The threshold rule beside plain argmax" }
        p {
            "The threshold rule flags a mail when phishing and spam together reach the threshold. "
            "Argmax takes the largest of the three probabilities."
        }
        (tables::rules(evaluation).html())
        @if evaluation.splits().any(|split| split.three_way.is_some()) {
            h3 { "By class" }
            p { "On mail whose label names one class." }
            (tables::classes(evaluation).html())
            h3 { "Phishing or spam" }
            p { "The larger of the two on unwanted mail, whether or not it was flagged." }
            (tables::phishing_or_spam(evaluation).html())
        }
    })
}

pub(super) fn advice(evaluation: &Evaluation) -> Option<Html> {
    let by_label = tables::advice_by_label(evaluation);
    (!by_label.is_empty()).then(|| {
        html! {
            p { (tables::ADVICE_EXPLANATION) }
            (by_label.html())
            h3 { "By source" }
            (tables::advice_by_source(evaluation).html())
        }
    })
}

pub(super) fn wording(evaluation: &Evaluation) -> Option<Html> {
    (!evaluation.wording.is_empty()).then(|| {
        html! {
            p { (tables::WORDING_EXPLANATION) }
            (tables::headline(evaluation.wording.iter()).html())
            h3 { "By source" }
            (tables::by_source(evaluation.disjoint_wording_splits()).html())
        }
    })
}

pub(super) fn matrices(evaluation: &Evaluation) -> Option<Html> {
    let binary = |counts: Counts| {
        [
            [counts.true_negatives, counts.false_positives],
            [counts.false_negatives, counts.true_positives],
        ]
    };
    Some(html! {
        p { "A row for each label and a column for each verdict, shaded by its share of the row." }
        div.matrices {
            @for split in evaluation.splits() {
                (matrix(&split.name, ["legitimate", "unwanted"], binary(split.metrics.counts)))
            }
            @for split in evaluation.splits() { @if let Some(three_way) = &split.three_way {
                @let title = format!("{}, by class", split.name);
                (matrix(&title, Class::ALL.map(Class::name), three_way.confusion.0))
            } }
        }
    })
}

fn matrix<const N: usize>(title: &str, names: [&str; N], rows: [[u64; N]; N]) -> Html {
    html! {
        figure {
            figcaption { (title) }
            table.matrix {
                tr { td {} @for name in names { th scope="col" { (name) } } }
                @for (truth, row) in rows.iter().enumerate() { tr {
                    th scope="row" { (names[truth]) }
                    @for (verdict, &messages) in row.iter().enumerate() {
                        @let fraction = ratio(messages, row.iter().sum());
                        // The root keeps a rare error visible.
                        @let shade = format!("--shade: {:.0}%", 50.0 * fraction.unwrap_or(0.0).sqrt());
                        td.wrong[truth != verdict] style=(shade) {
                            (thousands(messages)) " " small { (Unit::Percent.cell(fraction).html()) }
                        }
                    }
                } }
            }
        }
    }
}

fn by_split(
    evaluation: &Evaluation,
    points: impl Fn(&SplitEvaluation) -> Vec<[f64; 2]>,
) -> Vec<Series> {
    let series =
        |split: &SplitEvaluation| Series { name: split.name.clone(), points: points(split) };
    evaluation.splits().map(series).collect()
}

pub(super) fn curves(evaluation: &Evaluation) -> Option<Html> {
    let plot = |title, x, y, point: fn(&CurvePoint) -> [f64; 2]| {
        let series = &by_split(evaluation, |split| split.curve.iter().map(point).collect());
        Plot { title, x, y: Axis::percent(y), series, diagonal: false }.html()
    };
    let false_positives = Axis::rare_percent("false positives (logarithmic)");
    let recall = Axis::percent("recall");
    Some(html! {
        p { "What every other threshold would give." }
        div.plots {
            (plot("ROC", false_positives, "recall", |at| [at.false_positive_rate, at.recall]))
            (plot("Precision and recall", recall, "precision", |at| [at.recall, at.precision]))
        }
    })
}

pub(super) fn calibration(evaluation: &Evaluation) -> Option<Html> {
    let series = &by_split(evaluation, |split| {
        let bins = split.calibration.iter().flat_map(|calibration| &calibration.bins);
        bins.map(|bin| [bin.predicted, bin.observed]).collect()
    });
    let (x, y) = (Axis::percent("probability of unwanted"), Axis::percent("unwanted in truth"));
    Some(html! {
        p {
            "On the diagonal, a probability means what it says. A confident model puts most mail "
            "in the two outer bins, so the points between rest on few. In the table, lower is "
            "better."
        }
        div.plots {
            (Plot { title: "Reliability", x, y, series, diagonal: true }.html())
            (tables::calibration(evaluation).html())
        }
    })
}

pub(super) fn components(evaluation: &Evaluation) -> Option<Html> {
    let table = tables::components(evaluation);
    Some(html! {
        @if table.is_empty() {
            p { "The model has only the encoder, or no sample was scored." }
        } @else {
            p {
                "The last column is the ROC-AUC of both components less that of this one. Where its "
                "interval holds zero, the other component adds nothing that can be measured."
            }
            (table.html())
        }
    })
}

pub(super) fn sources(evaluation: &Evaluation) -> Option<Html> {
    Some(html! {
        (tables::by_source(evaluation.disjoint_splits()).html())
        h3 { "Credential lures" }
        p {
            "Mail with a phrase such as “verify your account”. Genuine account notices use "
            "them too."
        }
        (tables::credential_phrases(evaluation).html())
    })
}

pub(super) fn robustness(evaluation: &Evaluation) -> Option<Html> {
    let table = tables::robustness(evaluation);
    (!table.is_empty()).then(|| html! { p { (Robustness::explanation()) } (table.html()) })
}

pub(super) fn faithfulness(evaluation: &Evaluation) -> Option<Html> {
    evaluation.faithfulness.as_ref()?;
    Some(html! {
        p {
            "If highlights are faithful, deleting the highlighted words of a flagged validation "
            "mail lowers its score far more than deleting as many at random."
        }
        (tables::faithfulness(evaluation).html())
    })
}

pub(super) fn latency(evaluation: &Evaluation) -> Option<Html> {
    evaluation.latency.as_ref()?;
    Some(html! {
        p { "From raw bytes to an assessment, one mail at a time." }
        (tables::latency(evaluation).html())
    })
}

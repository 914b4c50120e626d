//! The error analysis: the only section that quotes mail.

use maud::{Html, html};
use phishcheck_labels::Class;

use super::{Report, table::Render};
use crate::{
    Evaluation, Misclassifications,
    evaluation::{Misclassification, SplitMisclassifications},
    table::{Unit, thousands},
    tables,
};

pub(super) fn section(
    evaluation: &Evaluation,
    misclassifications: Option<&Misclassifications>,
    report: &Report,
) -> Html {
    html! {
        h3 { "By length" }
        (tables::slices("length", evaluation.splits(), |split| &split.lengths).html())
        h3 { "By truncation" }
        (tables::slices("mail", evaluation.splits(), |split| &split.truncation).html())
        h3 { "Most confident misclassifications" }
        @match misclassifications.filter(|misclassifications| misclassifications.model == evaluation.model) {
            Some(misclassifications) if is_empty(misclassifications) => { p { "None is listed." } }
            Some(misclassifications) => {
                p {
                    "These quote mail, hostile addresses included: do not publish this page. "
                    "Improve a model from its validation misclassifications only; a holdout that shapes "
                    "data or rules no longer tests them."
                }
                @for split in &misclassifications.splits { (lists(split)) }
            }
            None => (report.notice("This copy of the report quotes no mail.", "evaluate")),
        }
    }
}

fn is_empty(misclassifications: &Misclassifications) -> bool {
    misclassifications.splits.iter().flat_map(kinds).all(|(_, list)| list.is_empty())
}

fn kinds(split: &SplitMisclassifications) -> [(&'static str, &[Misclassification]); 3] {
    [
        ("missed", &split.missed),
        ("false positives", &split.false_positives),
        ("phishing and spam confused", &split.confused),
    ]
}

fn lists(split: &SplitMisclassifications) -> Html {
    html! {
        @for (kind, misclassifications) in kinds(split) { @if !misclassifications.is_empty() {
            details {
                summary { (split.name) ": " (kind) " " small { (misclassifications.len()) " shown" } }
                @for misclassification in misclassifications { (quotation(misclassification)) }
            }
        } }
    }
}

fn quotation(misclassification: &Misclassification) -> Html {
    html! {
        article.mail {
            h4 dir="auto" {
                @if misclassification.subject.is_empty() { "(no subject)" } @else { (misclassification.subject) }
            }
            p dir="auto" { (misclassification.excerpt) }
            small {
                "labelled " b { (misclassification.label.name()) }
                @for class in Class::ALL {
                    " · " (class.name()) " " (Unit::Percent.write(misclassification.probabilities.of(class)))
                }
                " · " (thousands(misclassification.words as u64)) " words · " code { (misclassification.id) }
            }
        }
    }
}

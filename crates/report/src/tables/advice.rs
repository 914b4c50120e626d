//! The tables of the detector's advice.

use phishcheck::Advice;
use phishcheck_labels::Label;

use super::once_then_blank;
use crate::{
    AdviceCounts, Evaluation,
    table::{Cell, Table},
};

/// How to read both tables.
pub const ADVICE_EXPLANATION: &str = "The advice that `phishcheck scan` gives each raw message, \
    without a profile. The label “unwanted” is phishing or spam that its source does not tell apart.";

pub fn advice_by_label(evaluation: &Evaluation) -> Table {
    let mut table = new_table(&["split", "label"]);
    for split in evaluation.splits() {
        let sum = |is_included: &dyn Fn(Label) -> bool| {
            let groups = split.advice.iter().filter(|group| is_included(group.label));
            groups
                .map(AdviceCounts::to_array)
                .reduce(|sum, next| std::array::from_fn(|index| sum[index] + next[index]))
        };
        let labels = Label::ALL.map(|label| (label.name(), sum(&|other| other == label)));
        let rows = labels.into_iter().chain([("all unwanted", sum(&Label::is_unwanted))]);
        let rows = rows.filter_map(|(label, counts)| Some((label, counts?)));
        for (name, (label, counts)) in once_then_blank(&split.name).zip(rows) {
            table.push(&[name, label], to_cells(counts));
        }
    }
    table
}

pub fn advice_by_source(evaluation: &Evaluation) -> Table {
    let mut table = new_table(&["split", "source", "label"]);
    for split in evaluation.disjoint_splits() {
        for (name, group) in once_then_blank(&split.name).zip(&split.advice) {
            table.push(&[name, &group.source, group.label.name()], to_cells(group.to_array()));
        }
    }
    table
}

fn new_table(text_columns: &[&'static str]) -> Table {
    Table::new(text_columns, ["messages"].into_iter().chain(Advice::ALL.map(Advice::name)))
}

fn to_cells(counts: [u64; 4]) -> impl Iterator<Item = Cell> {
    let total: u64 = counts.iter().sum();
    [total.into()]
        .into_iter()
        .chain(counts.map(|count| Cell::fraction(count, total).without_note()))
}

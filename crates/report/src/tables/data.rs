//! The tables of a corpus.

use std::collections::BTreeMap;

use phishcheck_corpus::Manifest;
use phishcheck_labels::Label;

use super::once_then_blank;
use crate::table::{Cell, Table};

/// Rows by split, source and label.
pub fn splits(manifest: &Manifest) -> Table {
    let labels: Vec<_> = Label::ALL.into_iter().map(Some).chain([None]).collect();
    let names = labels.iter().map(|label| label.map_or("unlabelled", Label::name));
    let mut table = Table::new(&["split", "source"], names);
    for split in &manifest.splits {
        let mut sources = BTreeMap::<&str, BTreeMap<_, _>>::new();
        for count in &split.counts {
            sources.entry(&count.source).or_default().insert(count.label, count.rows);
        }
        for (name, (source, counts)) in once_then_blank(&split.name).zip(sources) {
            let cell = |label| counts.get(label).map_or_else(Cell::default, |&rows| rows.into());
            table.push(&[name, source], labels.iter().map(cell));
        }
    }
    table
}

pub fn sources(manifest: &Manifest) -> Table {
    let mut table = Table::new(&["source", "use", "credit and terms"], ["read", "kept"]);
    for source in &manifest.sources {
        let purpose = match (&source.holdout, source.synthetic) {
            (Some(_), _) => "holdout",
            (None, true) => "training, synthetic",
            (None, false) => "training",
        };
        let credit = source.credit.as_deref().unwrap_or("not recorded");
        table.push(&[&source.name, purpose, credit], [source.read.into(), source.kept.into()]);
    }
    table
}

pub fn removals(manifest: &Manifest) -> Table {
    let mut totals = BTreeMap::<_, u64>::new();
    for (&reason, rows) in manifest.sources.iter().flat_map(|source| &source.removed) {
        *totals.entry(reason).or_default() += rows;
    }
    let mut table = Table::new(&["reason"], ["rows"]);
    totals
        .into_iter()
        .for_each(|(reason, rows)| table.push(&[reason.description()], [rows.into()]));
    table
}

pub fn checks(manifest: &Manifest) -> Table {
    let mut table = Table::new(&["check", "rule"], ["by the study's rules", "by all rules"]);
    for check in manifest.checks.iter() {
        let rule = if check.allowed { "only counted" } else { "must be 0" };
        let count = Cell::from(check.count).alarm_if(check.count > 0 && !check.allowed);
        table.push(
            &[&check.name, rule],
            [check.study.map_or_else(Cell::default, Cell::from), count],
        );
    }
    table
}

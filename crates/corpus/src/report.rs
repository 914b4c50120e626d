//! The data report: Markdown whose tables also line up in a terminal.

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Formatter},
};

use phishcheck_labels::Label;
use phishcheck_metrics::table::{Cell, Table};

use crate::{Checks, Manifest, Row, SourceSummary};

/// Rows as text for a terminal: id and label, then subject and body, indented so that no mail can
/// pass for the start of another. Control characters are spelled out.
pub fn preview(rows: &[Row]) -> String {
    let mut text = String::new();
    for row in rows {
        let label = row.label.map_or("unlabelled", Label::name);
        text += &format!(
            "{} ({label})\n    Subject: {}\n\n",
            printable(&row.id),
            printable(&row.subject)
        );
        row.body.lines().for_each(|line| text += &format!("    {}\n", printable(line)));
        text.push('\n');
    }
    text
}

/// One line with its control, direction-changing and invisible characters spelled out.
pub(crate) fn printable(line: &str) -> String {
    let chunks = line.split_inclusive(['"', '\'', '\\']).map(|chunk| {
        let text = chunk.trim_end_matches(['"', '\'', '\\']);
        format!("{}{}", text.escape_debug(), &chunk[text.len()..])
    });
    chunks.collect()
}

pub(crate) fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

impl Display for Checks {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(&["Check"], ["Study's rules", "All rules", "Result"]);
        for check in self.iter() {
            let result = match (check.allowed, check.count) {
                (true, _) => "allowed",
                (false, 0) => "pass",
                (false, _) => "FAIL",
            };
            let study = check.study.map(Cell::from).unwrap_or_default();
            table.push(&[&check.name], [study, check.count.into(), result.into()]);
        }
        table.fmt(out)
    }
}

impl Display for Manifest {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let spam = format!("{:?}", self.spam).to_lowercase();
        write!(out, "# Data report\n\nCorpus {:.12}, seed {}, ", self.digest(), self.seed)?;
        writeln!(out, "spam policy `{spam}`, shingle cap {}.", self.shingle_cap)?;
        write!(out, "Built and checked in {:.1} s", self.seconds)?;
        if let Some(bytes) = self.peak_memory_bytes {
            write!(out, ", in at most {} MiB", bytes >> 20)?;
        }
        writeln!(out, ".\n\n## Splits\n\n{}", self.splits_table())?;
        writeln!(out, "## Rows by source and label\n\n{}", self.counts_table())?;
        writeln!(out, "## What became of each source\n\n{}", self.sources_table())?;
        writeln!(
            out,
            "\"Other scripts\" are kept rows that the study's `[a-z0-9]` would have dropped.\n"
        )?;
        writeln!(out, "## Removals\n\n{}", self.removals_table())?;
        write!(out, "## Checks\n\n{}", self.checks)
    }
}

impl Manifest {
    fn splits_table(&self) -> Table {
        let header = Label::ALL.map(Label::name).into_iter();
        let mut table =
            Table::new(&["Split"], header.chain(["Rows", "Clusters", "Largest cluster"]));
        for split in &self.splits {
            let labels = Label::ALL.map(|label| {
                let counts = split.counts.iter().filter(|count| count.label == Some(label));
                counts.map(|count| count.rows).sum::<u64>()
            });
            table.push(
                &[&split.name],
                labels
                    .into_iter()
                    .chain([split.rows, split.clusters, split.largest_cluster])
                    .map(Cell::from),
            );
        }
        table
    }

    fn counts_table(&self) -> Table {
        let mut table =
            Table::new(&["Source and label"], self.splits.iter().map(|split| &*split.name));
        for source in &self.sources {
            for label in Label::ALL.map(Some).into_iter().chain([None]) {
                let cells = self.splits.iter().map(|split| {
                    let mut counts = split.counts.iter();
                    let count =
                        counts.find(|count| count.source == source.name && count.label == label);
                    count.map(|count| Cell::from(count.rows)).unwrap_or_default()
                });
                if cells.clone().any(|cell| !cell.text.is_empty()) {
                    let label = label.map_or("unlabelled", Label::name);
                    let mark = if source.synthetic { " (synthetic)" } else { "" };
                    table.push(&[&format!("{}, {label}{mark}", source.name)], cells);
                }
            }
        }
        table
    }

    fn sources_table(&self) -> Table {
        let header = ["Read", "Removed", "Kept", "Text changed", "Other scripts"];
        let mut table = Table::new(&["Source"], header);
        for SourceSummary { name, read, removed, kept, changed, other_scripts, .. } in &self.sources
        {
            table.push(
                &[name],
                [*read, removed.values().sum(), *kept, *changed, *other_scripts].map(Cell::from),
            );
        }
        table
    }

    fn removals_table(&self) -> Table {
        let mut table = Table::new(&["Reason, then source"], ["Rows"]);
        let reasons: BTreeSet<_> = self.sources.iter().flat_map(|one| one.removed.keys()).collect();
        for reason in reasons {
            let counts =
                self.sources.iter().filter_map(|one| Some((one, one.removed.get(reason)?)));
            let total: u64 = counts.clone().map(|(_, rows)| rows).sum();
            table.push(&[&format!("**{}**", reason.description())], [total.into()]);
            counts.for_each(|(source, &rows)| table.push(&[&source.name], [rows.into()]));
        }
        table
    }
}

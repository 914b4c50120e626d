//! What a new source would bring to a corpus.

use std::{
    collections::{BTreeMap, HashSet},
    fmt::{self, Display, Formatter},
    path::Path,
};

use phishcheck_metrics::table::{Cell, Table};

use crate::{
    Corpus, CorpusConfig, CorpusError, LabelLeakToken, Overlap, Removal, SourceConfig,
    check::Written,
    label_leaks::{self, Listing},
    read,
    report::{percent, printable},
};

/// A source beside a built corpus. `Display` gives it as Markdown that is safe for a terminal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Vetting {
    /// The source's name.
    pub source: String,
    /// Messages and table rows read.
    pub read: u64,
    /// Rows left out of the comparison, by reason.
    pub removed: BTreeMap<Removal, u64>,
    /// Each split's name, and the source's rows that match it.
    pub overlaps: Vec<(String, Overlap)>,
    /// What gives its label away after scrubbing, beside the train split's other sources. Rows
    /// that match a holdout take no part, so that no rule is written from a holdout's words.
    pub label_leaks: Vec<LabelLeakToken>,
}

/// Reads `source` as a build with `config` would, keeps one copy of each body, and compares it
/// with every split of `corpus`. The source need not be listed in `config`. Nothing is written.
///
/// # Errors
/// If `source` is unreadable, malformed or empty, or a split is unreadable.
pub fn vet(
    corpus: &Corpus,
    config: &CorpusConfig,
    source: &SourceConfig,
    data: &Path,
) -> Result<Vetting, CorpusError> {
    let read::SourceReadResult { mut entries, read, mut removed } =
        read::read_source(config, source, data)?;
    let mut bodies = HashSet::new();
    let copies =
        entries.extract_if(.., |entry| !bodies.insert(entry.fingerprint.stored.identity()));
    copies.for_each(|_| *removed.entry(Removal::Duplicate).or_default() += 1);

    let (mut overlaps, mut held_out) = (Vec::new(), HashSet::new());
    for split in &corpus.manifest().splits {
        let written = Written::read(corpus.directory(), split)?;
        let overlap =
            Overlap::between(&entries, &written.fingerprints(), corpus.manifest().shingle_cap);
        if split.holdout {
            held_out.extend(overlap.matching.iter().cloned());
        }
        overlaps.push((written.name, overlap));
    }

    let rows = entries.iter().map(|entry| &entry.record.row);
    let rows: Vec<_> = rows.filter(|row| !held_out.contains(&row.id)).collect();
    let train = corpus.train()?;
    let background: Vec<_> = train.rows().iter().filter(|row| row.source != source.name).collect();
    let label_leaks = label_leaks::find(&rows, &background);
    Ok(Vetting { source: source.name.clone(), read, removed, overlaps, label_leaks })
}

impl Display for Vetting {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let compared = self.read - self.removed.values().sum::<u64>();
        writeln!(
            out,
            "{}: {} rows read, {compared} compared.",
            printable(&self.source),
            self.read
        )?;
        for (reason, rows) in &self.removed {
            writeln!(out, "- {rows} left out: {}", reason.description())?;
        }
        let header = ["Study's keys", "Study's shingles", "Keys", "Shingles", "Any", "Share"];
        let mut table = Table::new(&["Its rows that match"], header);
        for (split, overlap) in &self.overlaps {
            let Overlap { study_keys, study_shingles, keys, shingles, .. } = *overlap;
            let counts =
                [study_keys, study_shingles, keys, shingles, overlap.matching.len() as u64];
            table.push(
                &[split],
                counts.into_iter().map(Cell::from).chain([percent(overlap.fraction()).into()]),
            );
        }
        write!(out, "\n{table}\n{}", Listing(&self.label_leaks))
    }
}

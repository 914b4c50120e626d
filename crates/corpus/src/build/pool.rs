//! Every row of a build, and where each is going.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    CorpusConfig, Removal, Row, SourceConfig,
    fingerprint::Fingerprint,
    read::{Entry, SourceReadResult},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SplitAssignment {
    Pretraining,
    Train,
    Validation,
    /// By position in [`Pool::holdouts`].
    Holdout(usize),
    Removed(Removal),
}

/// A row is its position in `entries`, `origins` and `fates`. None is ever taken out, so each is
/// counted once at the end.
pub(super) struct Pool<'a> {
    pub config: &'a CorpusConfig,
    pub sources: Vec<&'a SourceConfig>,
    /// For each source, the counts from reading it.
    pub read_results: Vec<SourceReadResult>,
    pub holdouts: Vec<&'a str>,
    pub entries: Vec<Entry>,
    /// The position of each row's source.
    pub origins: Vec<usize>,
    pub assignments: Vec<SplitAssignment>,
}

impl<'a> Pool<'a> {
    pub fn new(
        config: &'a CorpusConfig,
        sources: Vec<&'a SourceConfig>,
        mut read_results: Vec<SourceReadResult>,
    ) -> Self {
        let mut entries =
            Vec::with_capacity(read_results.iter().map(|one| one.entries.len()).sum());
        let (mut holdouts, mut origins, mut assignments) = (Vec::new(), Vec::new(), Vec::new());
        for (origin, (source, read_result)) in sources.iter().zip(&mut read_results).enumerate() {
            let holdout = source.holdout.as_deref().map(|name| {
                SplitAssignment::Holdout(
                    holdouts.iter().position(|&known| known == name).unwrap_or_else(|| {
                        holdouts.push(name);
                        holdouts.len() - 1
                    }),
                )
            });
            for mut entry in std::mem::take(&mut read_result.entries) {
                let row = &mut entry.record.row;
                row.cluster = entry.fingerprint.as_read().opening().unwrap_or_default();
                assignments.push(holdout.unwrap_or(
                    row.label.map_or(SplitAssignment::Pretraining, |_| SplitAssignment::Train),
                ));
                origins.push(origin);
                entries.push(entry);
            }
        }
        Self { config, sources, read_results, holdouts, entries, origins, assignments }
    }

    pub fn select_assigned(&self, assignments: &[SplitAssignment]) -> Vec<usize> {
        (0..self.assignments.len())
            .filter(|&row| assignments.contains(&self.assignments[row]))
            .collect()
    }

    pub fn row(&self, row: usize) -> &Row {
        &self.entries[row].record.row
    }

    pub fn source(&self, row: usize) -> &SourceConfig {
        self.sources[self.origins[row]]
    }

    pub fn fingerprints(&self, rows: &[usize]) -> Vec<&Fingerprint> {
        rows.iter().map(|&row| &self.entries[row].fingerprint).collect()
    }

    pub fn remove(&mut self, rows: impl IntoIterator<Item = usize>, reason: Removal) {
        rows.into_iter().for_each(|row| self.assignments[row] = SplitAssignment::Removed(reason));
    }

    /// The rows by cluster.
    pub fn clusters(&self, rows: &[usize]) -> Vec<Vec<usize>> {
        let mut rows: Vec<_> = rows.iter().map(|&row| (self.row(row).cluster, row)).collect();
        rows.sort_unstable();
        let clusters = rows.chunk_by(|left, right| left.0 == right.0);
        clusters.map(|cluster| cluster.iter().map(|member| member.1).collect()).collect()
    }

    /// A place in a random order that depends only on the seed, the purpose and the thing's own
    /// hash, so that other rows coming and going do not move it.
    pub fn rank(&self, purpose: &str, hash: u64) -> u64 {
        xxh3_64_with_seed(
            &hash.to_le_bytes(),
            xxh3_64_with_seed(purpose.as_bytes(), self.config.seed),
        )
    }
}

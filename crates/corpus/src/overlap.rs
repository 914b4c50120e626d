//! How much of one data set is in another.

use std::path::Path;

use crate::{
    CorpusConfig, CorpusError, SourceConfig,
    fingerprint::Fingerprint,
    matching::{Comparison, MatchResult},
    read::{self, Entry},
};

/// The rows of one data set that match rows of another. A row may match in several ways.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overlap {
    /// Rows compared.
    pub rows: u64,
    /// Rows that match by the study's keys.
    pub study_keys: u64,
    /// Rows that match by the study's shingles.
    pub study_shingles: u64,
    /// Rows that match by key, in any script.
    pub keys: u64,
    /// Rows that match by shingles, at any offset and in any script.
    pub shingles: u64,
    /// The id of each row that matches in any way.
    pub matching: Vec<String>,
}

/// Finds the rows of `source` that are copies or near copies of rows of `reference`, by the rules
/// that keep a holdout out of training. Paths are relative to the current directory.
///
/// # Errors
/// If either source is unreadable, malformed or empty.
pub fn overlap(source: &SourceConfig, reference: &SourceConfig) -> Result<Overlap, CorpusError> {
    let config = CorpusConfig::default();
    let read = |source| {
        read::read_source(&config, source, Path::new("")).map(|read_result| read_result.entries)
    };
    let (rows, reference) = (read(source)?, read(reference)?);
    Ok(Overlap::between(&rows, &fingerprints(&reference), config.shingle_cap))
}

impl Overlap {
    pub(crate) fn between(entries: &[Entry], reference: &[&Fingerprint], cap: u32) -> Self {
        let rows = fingerprints(entries);
        let mut comparison = Comparison::new(reference, &rows, cap);
        let find = |row| (comparison.by_key(row), comparison.by_shingles(row));
        let matches: Vec<_> = (0..rows.len()).map(find).collect();
        let (study_keys, keys) = MatchResult::count(matches.iter().map(|matches| matches.0));
        let (study_shingles, shingles) =
            MatchResult::count(matches.iter().map(|matches| matches.1));
        let matching =
            entries.iter().zip(matches).filter(|(_, (key, near))| key.at_all || near.at_all);
        let matching = matching.map(|(entry, _)| entry.record.row.id.clone()).collect();
        Self { rows: rows.len() as u64, study_keys, study_shingles, keys, shingles, matching }
    }

    /// The fraction of rows that match in any way.
    pub fn fraction(&self) -> f64 {
        self.matching.len() as f64 / self.rows.max(1) as f64
    }
}

fn fingerprints(entries: &[Entry]) -> Vec<&Fingerprint> {
    entries.iter().map(|entry| &entry.fingerprint).collect()
}

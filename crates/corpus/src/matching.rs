//! Which rows of one set match rows of another, in time linear in both.

use std::{collections::HashSet, iter};

use rayon::prelude::*;

use crate::fingerprint::{Fingerprint, HashSignature, Rules};

/// Shingles that two rows must share to be near duplicates.
const SHARED: u8 = 3;

/// A finding under the study's rules, and under those and the stricter ones together.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MatchResult {
    pub study: bool,
    pub at_all: bool,
}

impl MatchResult {
    /// How many rows the study's rules find, and how many are found at all.
    pub fn count(rows: impl Iterator<Item = Self>) -> (u64, u64) {
        rows.fold((0, 0), |(study, at_all), row| {
            (study + u64::from(row.study), at_all + u64::from(row.at_all))
        })
    }
}

/// The hashes that a set of rows holds.
pub(crate) struct KeySet {
    kind: KeyKind,
    study: HashSet<u64>,
    strict: HashSet<u64>,
}

#[derive(Clone, Copy)]
pub(crate) enum KeyKind {
    Full,
    All,
}

impl KeyKind {
    fn of(self, row: &Fingerprint, rules: Rules) -> impl Iterator<Item = u64> {
        let full = move |signatures: &HashSignature| {
            matches!(self, Self::Full).then(|| signatures.full_keys())
        };
        let all =
            move |signatures: &HashSignature| matches!(self, Self::All).then(|| signatures.keys());
        row.signatures(rules)
            .filter_map(full)
            .flatten()
            .chain(row.signatures(rules).filter_map(all).flatten())
    }
}

impl KeySet {
    pub fn new(rows: &[&Fingerprint], kind: KeyKind) -> Self {
        let keys = |rules| rows.iter().flat_map(|row| kind.of(row, rules)).collect();
        Self { kind, study: keys(Rules::Study), strict: keys(Rules::Strict) }
    }

    pub fn find(&self, row: &Fingerprint) -> MatchResult {
        let contains =
            |keys: &HashSet<_>, rules| self.kind.of(row, rules).any(|key| keys.contains(&key));
        let study = contains(&self.study, Rules::Study);
        MatchResult { study, at_all: study || contains(&self.strict, Rules::Strict) }
    }
}

/// Keys, shingles and sketches of some rows against those of a reference set.
pub(crate) struct Comparison<'a> {
    rows: &'a [&'a Fingerprint],
    keys: KeySet,
    sketches: HashSet<u64>,
    study: Links,
    strict: Links,
}

impl<'a> Comparison<'a> {
    pub fn new(reference: &[&Fingerprint], rows: &'a [&'a Fingerprint], cap: u32) -> Self {
        Self {
            rows,
            keys: KeySet::new(reference, KeyKind::All),
            sketches: reference.iter().flat_map(|row| sketches(row)).collect(),
            study: Links::new(reference, rows, Rules::Study, cap),
            strict: Links::new(reference, rows, Rules::Strict, cap),
        }
    }

    pub fn by_key(&self, row: usize) -> MatchResult {
        self.keys.find(self.rows[row])
    }

    pub fn by_shingles(&mut self, row: usize) -> MatchResult {
        let study = !self.study.of(row).is_empty();
        let sketched = || sketches(self.rows[row]).any(|sketch| self.sketches.contains(&sketch));
        MatchResult { study, at_all: study || sketched() || !self.strict.of(row).is_empty() }
    }

    /// Stops counting a row towards the cap, which may bring a shingle back under it.
    pub fn forget(&mut self, row: usize) {
        self.study.forget(row);
        self.strict.forget(row);
    }
}

fn sketches(row: &Fingerprint) -> impl Iterator<Item = u64> {
    row.text_fingerprints().filter_map(|text_fingerprint| text_fingerprint.sketches).flatten()
}

/// The reference rows with which each of some rows shares enough shingles. A shingle is ignored if
/// more than `cap` rows hold it on either side, which also bounds the work for each row.
pub(crate) struct Links {
    index: Index,
    cap: u32,
    /// For each row, where its shingles start in the index.
    hits: Vec<Vec<u32>>,
    /// For each such start, how many rows hit it.
    holders: Vec<u32>,
    /// Scratch: shingles shared with each reference row, and the rows that have any.
    shared: Vec<u8>,
    touched: Vec<u32>,
}

impl Links {
    pub fn new(reference: &[&Fingerprint], rows: &[&Fingerprint], rules: Rules, cap: u32) -> Self {
        Self::over(reference, rows, cap, |row| row.signatures(rules))
    }

    /// Compares only the marks that `marks` picks from each row.
    pub fn over<'a, Picked: Iterator<Item = &'a HashSignature>>(
        reference: &[&'a Fingerprint],
        rows: &[&'a Fingerprint],
        cap: u32,
        signatures: impl Fn(&'a Fingerprint) -> Picked + Sync,
    ) -> Self {
        let shingles =
            |row| signatures(row).flat_map(|signatures| signatures.shingles.iter().copied());
        let mut entries = Vec::new();
        for (number, row) in iter::zip(0_u32.., reference) {
            entries
                .extend(shingles(row).map(|shingle| u64::from(shingle) << 32 | u64::from(number)));
        }
        let index = Index::new(entries, cap);
        let hits: Vec<_> = rows
            .par_iter()
            .map(|row| {
                let mut hits: Vec<_> = shingles(row).filter_map(|one| index.start(one)).collect();
                hits.sort_unstable();
                hits.dedup();
                hits
            })
            .collect();
        let mut holders = vec![0; index.entries.len()];
        hits.iter().flatten().for_each(|&start| holders[start as usize] += 1);
        Self { index, cap, hits, holders, shared: vec![0; reference.len()], touched: Vec::new() }
    }

    /// The positions in the reference of the row's near duplicates.
    pub fn of(&mut self, row: usize) -> &[u32] {
        self.touched.clear();
        for &start in &self.hits[row] {
            if self.holders[start as usize] > self.cap {
                continue;
            }
            for other in self.index.rows(start) {
                let shared = &mut self.shared[other as usize];
                if *shared == 0 {
                    self.touched.push(other);
                }
                *shared = shared.saturating_add(1);
            }
        }
        self.touched.retain(|&other| std::mem::take(&mut self.shared[other as usize]) >= SHARED);
        &self.touched
    }

    fn forget(&mut self, row: usize) {
        self.hits[row].drain(..).for_each(|start| self.holders[start as usize] -= 1);
    }
}

/// Sorted (shingle, row) pairs, each in a word. Shingles are evenly spread hashes, so their top
/// bits lead almost straight to them.
struct Index {
    entries: Vec<u64>,
    directory: Vec<u32>,
    shift: u32,
}

impl Index {
    fn new(mut all: Vec<u64>, cap: u32) -> Self {
        all.par_sort_unstable();
        all.dedup();
        let mut entries = Vec::with_capacity(all.len());
        let runs = all.chunk_by(|left, right| left >> 32 == right >> 32);
        runs.filter(|run| run.len() <= cap as usize).for_each(|run| entries.extend_from_slice(run));
        let bits = (entries.len() + 2).ilog2();
        let shift = 32 - bits;
        let mut directory = vec![0; (1 << bits) + 1];
        entries.iter().for_each(|entry| directory[(entry >> 32 >> shift) as usize + 1] += 1);
        (1..directory.len()).for_each(|slot| directory[slot] += directory[slot - 1]);
        Self { entries, directory, shift }
    }

    fn start(&self, shingle: u32) -> Option<u32> {
        let slot = (shingle >> self.shift) as usize;
        let mut starts = self.directory[slot]..self.directory[slot + 1];
        starts.find(|&start| self.entries[start as usize] >> 32 == u64::from(shingle))
    }

    fn rows(&self, start: u32) -> impl Iterator<Item = u32> {
        let run = &self.entries[start as usize..];
        run.iter().take_while(|&entry| entry >> 32 == run[0] >> 32).map(|&entry| entry as u32)
    }
}

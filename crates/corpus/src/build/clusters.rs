//! Clusters of near copies.

use std::iter;

use rayon::prelude::*;

use super::pool::Pool;
use crate::{
    fingerprint::{HashSignature, Rules},
    matching::Links,
};

/// Joins rows that share a key, a sketch or three of the study's shingles, and names each cluster
/// after the least opening hash in it.
///
/// Shift-proof shingles stay out of it, and so does scrubbed text: through signatures, quotations
/// and footers they would chain a whole mailing list into one cluster. The sketches find the
/// shifted copies.
pub(super) fn assign(pool: &mut Pool, rows: &[usize]) {
    let fingerprints = pool.fingerprints(rows);
    let mut sets = Sets((0..rows.len()).collect());

    let mut hashes = Vec::new();
    for (index, row) in fingerprints.iter().enumerate() {
        let keys = row.signatures(Rules::Strict).flat_map(HashSignature::keys);
        hashes.extend(
            keys.chain(row.stored.sketches.into_iter().flatten()).map(|hash| (hash, index)),
        );
    }
    hashes.par_sort_unstable();
    hashes
        .windows(2)
        .filter(|pair| pair[0].0 == pair[1].0)
        .for_each(|pair| sets.join(pair[0].1, pair[1].1));

    let mut links = Links::over(&fingerprints, &fingerprints, pool.config.shingle_cap, |row| {
        iter::once(row.stored.signatures(Rules::Study))
    });
    for index in 0..rows.len() {
        links.of(index).iter().for_each(|&other| sets.join(index, other as usize));
    }

    let mut names = vec![u64::MAX; rows.len()];
    for (index, &row) in rows.iter().enumerate() {
        let name = &mut names[sets.root(index)];
        *name = pool.row(row).cluster.min(*name);
    }
    for (index, &row) in rows.iter().enumerate() {
        pool.entries[row].record.row.cluster = names[sets.root(index)];
    }
}

/// Disjoint sets: each element's parent.
struct Sets(Vec<usize>);

impl Sets {
    fn root(&mut self, mut element: usize) -> usize {
        while self.0[element] != element {
            self.0[element] = self.0[self.0[element]];
            element = self.0[element];
        }
        element
    }

    fn join(&mut self, left: usize, right: usize) {
        let (left, right) = (self.root(left), self.root(right));
        self.0[left.max(right)] = left.min(right);
    }
}

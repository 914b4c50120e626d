//! Label noise, and one copy of each body.

use phishcheck_labels::{Class, Label};

use super::pool::{Pool, SplitAssignment};
use crate::{
    Removal,
    fingerprint::{Fingerprint, TextFingerprint},
};

/// Works among the rows of one assignment only, so that no training label decides what a holdout holds.
pub(super) fn remove(pool: &mut Pool, assignment: SplitAssignment) {
    let versions: [fn(&Fingerprint) -> &TextFingerprint; 2] =
        [Fingerprint::as_read, |row| &row.stored];
    // A holdout's rows depend on their full text only, not on the rules for boilerplate.
    let versions =
        &versions[..if matches!(assignment, SplitAssignment::Holdout(_)) { 1 } else { 2 }];
    for &version in versions {
        for copies in group_copies(pool, assignment, version) {
            let real = || copies.iter().map(|&row| pool.row(row)).filter(|row| !row.synthetic);
            let all = || copies.iter().map(|&row| pool.row(row));
            // A synthetic row's label never overrules a real one.
            let labels: Vec<Label> = match real().next() {
                Some(_) => real().filter_map(|row| row.label).collect(),
                None => all().filter_map(|row| row.label).collect(),
            };
            if !Class::ALL.iter().any(|&class| labels.iter().all(|label| label.allows(class))) {
                pool.remove(copies, Removal::ConflictingLabels);
            }
        }
    }
    for &version in versions {
        for mut copies in group_copies(pool, assignment, version) {
            let ranking_key =
                |row| (pool.row(row).synthetic, pool.row(row).label == Some(Label::Unwanted));
            copies.sort_by_key(|&row| ranking_key(row));
            pool.remove(copies.into_iter().skip(1), Removal::Duplicate);
        }
    }
}

/// The groups of two or more rows with the same body, each in reading order.
fn group_copies(
    pool: &Pool,
    assignment: SplitAssignment,
    version: fn(&Fingerprint) -> &TextFingerprint,
) -> Vec<Vec<usize>> {
    let identity = |row: usize| (version(&pool.entries[row].fingerprint).identity(), row);
    let mut rows: Vec<_> = pool.select_assigned(&[assignment]).into_iter().map(identity).collect();
    rows.sort_unstable();
    let groups = rows.chunk_by(|left, right| left.0 == right.0).filter(|group| group.len() > 1);
    groups.map(|group| group.iter().map(|copy| copy.1).collect()).collect()
}

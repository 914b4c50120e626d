//! Removes the rows that would carry one split's text into another.

use super::pool::{Pool, SplitAssignment};
use crate::{
    Removal,
    matching::{Comparison, KeyKind, KeySet},
};

pub(super) fn separate_from_earlier_holdouts(pool: &mut Pool, holdout: usize) {
    let earlier: Vec<_> = (0..holdout).map(SplitAssignment::Holdout).collect();
    let (earlier, rows) = (
        pool.select_assigned(&earlier),
        pool.select_assigned(&[SplitAssignment::Holdout(holdout)]),
    );
    pool.remove(filter_sharing_keys(pool, rows, &earlier, KeyKind::All), Removal::OtherHoldout);
}

/// Removes every other row that matches a holdout by key or by shingles.
pub(super) fn remove_holdout_matches(pool: &mut Pool) {
    let rows = pool.select_assigned(&[
        SplitAssignment::Pretraining,
        SplitAssignment::Train,
        SplitAssignment::Validation,
    ]);
    let fingerprints = pool.fingerprints(&rows);
    let mut comparisons: Vec<_> = (0..pool.holdouts.len())
        .map(|holdout| {
            pool.fingerprints(&pool.select_assigned(&[SplitAssignment::Holdout(holdout)]))
        })
        .map(|holdout| Comparison::new(&holdout, &fingerprints, pool.config.shingle_cap))
        .collect();
    let (mut remaining, mut removed): (Vec<_>, _) = ((0..rows.len()).collect(), Vec::new());
    // Removing rows can bring a shingle under the cap, and the check would then count its links.
    for round in 0.. {
        let before = removed.len();
        remaining.retain(|&index| {
            let reasons = comparisons
                .iter_mut()
                .filter_map(|holdout| find_removal_reason(holdout, index, round == 0));
            reasons.min().map(|reason| removed.push((index, reason))).is_none()
        });
        if removed.len() == before {
            break;
        }
        for &(index, _) in &removed[before..] {
            comparisons.iter_mut().for_each(|holdout| holdout.forget(index));
        }
    }
    removed.into_iter().for_each(|(index, reason)| pool.remove([rows[index]], reason));
}

fn find_removal_reason(holdout: &mut Comparison, row: usize, with_keys: bool) -> Option<Removal> {
    let key = if with_keys { holdout.by_key(row) } else { Default::default() };
    if key.study {
        return Some(Removal::HoldoutKey);
    }
    let shingles = holdout.by_shingles(row);
    if shingles.study {
        return Some(Removal::HoldoutShingles);
    }
    (key.at_all || shingles.at_all).then_some(Removal::HoldoutStricter)
}

/// Clusters keep real labelled rows apart already, except where only the study's keys see a match.
pub(super) fn separate_from_validation(pool: &mut Pool) {
    let (mut removable, mut train) = (
        pool.select_assigned(&[SplitAssignment::Pretraining]),
        pool.select_assigned(&[SplitAssignment::Train]),
    );
    removable.extend(train.extract_if(.., |row| pool.row(*row).synthetic));
    let validation = pool.select_assigned(&[SplitAssignment::Validation]);
    pool.remove(filter_sharing_keys(pool, validation, &train, KeyKind::Full), Removal::NearTrain);
    let validation = pool.select_assigned(&[SplitAssignment::Validation]);
    pool.remove(
        filter_sharing_keys(pool, removable, &validation, KeyKind::All),
        Removal::NearValidation,
    );
}

fn filter_sharing_keys(
    pool: &Pool,
    mut rows: Vec<usize>,
    with: &[usize],
    kind: KeyKind,
) -> Vec<usize> {
    let keys = KeySet::new(&pool.fingerprints(with), kind);
    rows.retain(|&row| keys.find(&pool.entries[row].fingerprint).at_all);
    rows
}

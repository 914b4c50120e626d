//! Sets rows aside for validation, by each source's rule, in whole clusters.

use std::collections::{BTreeMap, HashMap, HashSet};

use phishcheck_labels::Label;

use super::pool::{Pool, SplitAssignment};
use crate::{Removal, ValidationRule, read::Placement};

/// A cluster or a group of one source's rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Unit {
    origin: usize,
    is_group: bool,
    hash: u64,
}

pub(super) fn select_rows(pool: &mut Pool, rows: &[usize]) {
    let picked = pick_units(pool, rows);
    for cluster in pool.clusters(rows) {
        let is_selected = |&row: &usize| match unit(pool, row) {
            Some(unit) => picked.contains(&unit),
            None => pool.entries[row].placement == Placement::Validation,
        };
        let mut selected: Vec<_> = cluster.iter().copied().filter(is_selected).collect();
        if 2 * selected.len() >= cluster.len() {
            cluster.into_iter().for_each(|row| pool.assignments[row] = SplitAssignment::Validation);
        } else {
            // Its cluster trains, but a source, sender or year that is left out must not.
            selected.retain(|&row| pool.entries[row].placement != Placement::ByCluster);
            pool.remove(selected, Removal::NearTrain);
        }
    }
}

fn unit(pool: &Pool, row: usize) -> Option<Unit> {
    let origin = pool.origins[row];
    match pool.entries[row].placement {
        Placement::ByCluster => Some(Unit { origin, is_group: false, hash: pool.row(row).cluster }),
        Placement::ByGroup(hash) => Some(Unit { origin, is_group: true, hash }),
        Placement::Validation | Placement::Train => None,
    }
}

/// Takes the source's share from each source and label. A unit counts under its commonest label.
fn pick_units(pool: &Pool, rows: &[usize]) -> HashSet<Unit> {
    let mut units: HashMap<Unit, [usize; Label::ALL.len()]> = HashMap::new();
    for &row in rows {
        if let (Some(unit), Some(label)) = (unit(pool, row), pool.row(row).label) {
            units.entry(unit).or_default()[label as usize] += 1;
        }
    }
    let mut strata: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (unit, labels) in units {
        let label = (0..labels.len()).max_by_key(|&label| labels[label]);
        let stratum = strata.entry((unit.origin, unit.is_group, label)).or_default();
        stratum.push((pool.rank("validation", unit.hash), labels.iter().sum::<usize>(), unit));
    }
    let mut picked = HashSet::new();
    for ((origin, ..), mut stratum) in strata {
        let fraction = pool.sources[origin].validation.as_ref().and_then(ValidationRule::fraction);
        stratum.sort_unstable();
        picked.extend(pick(&stratum, fraction.unwrap_or(pool.config.validation_fraction)));
    }
    picked
}

/// The first units in rank order that make up the fraction. One that would be over a third of it is
/// passed over, as it would speak for the whole source, unless there is none smaller.
fn pick(ranked: &[(u64, usize, Unit)], fraction: f64) -> impl Iterator<Item = Unit> {
    let sizes = || ranked.iter().map(|&(_, rows, _)| rows);
    let target = (fraction * sizes().sum::<usize>() as f64).round() as usize;
    let largest = sizes().min().unwrap_or_default().max(target / 3);
    let mut taken = 0;
    // The last unit always trains: a stratum must not go whole to validation.
    let fitting =
        ranked.iter().filter(move |&&(_, rows, _)| rows <= largest).take(ranked.len() - 1);
    fitting.map_while(move |&(_, rows, unit)| {
        let is_nearer = target > 0 && (taken == 0 || taken + rows / 2 < target);
        taken += rows;
        is_nearer.then_some(unit)
    })
}

//! Carves the three-way holdout from the train split.

use std::collections::HashSet;

use phishcheck_labels::{Class, Label};

use super::{
    leaks,
    pool::{Pool, SplitAssignment},
};
use crate::{
    CorpusError,
    fingerprint::{Fingerprint, Rules},
    matching::Links,
    split::THREE_WAY,
};

/// No cluster may be more than this part of its class, so that none speaks for it.
const MIN_CLUSTERS_PER_CLASS: usize = 50;

/// Takes whole clusters of one class that have no shingle link to any other row, so that keeping
/// the other splits clean of them costs those splits next to nothing.
pub(super) fn carve(pool: &mut Pool) -> Result<(), CorpusError> {
    let mut remaining = pool.config.three_way.quotas();
    if remaining == [0; 3] {
        return Ok(());
    }
    let mut clusters = pool.clusters(&pool.select_assigned(&[SplitAssignment::Train]));
    clusters.retain(|cluster| {
        find_cluster_class(pool, cluster).is_some_and(|class| {
            cluster.len() <= remaining[class.index()].div_ceil(MIN_CLUSTERS_PER_CLASS)
        })
    });
    let linked = find_linked_clusters(pool, &clusters.concat());
    clusters.retain(|cluster| !linked.contains(&pool.row(cluster[0]).cluster));
    clusters.sort_by_cached_key(|cluster| pool.rank(THREE_WAY, pool.row(cluster[0]).cluster));

    let assignment = SplitAssignment::Holdout(pool.holdouts.len());
    pool.holdouts.push(THREE_WAY);
    for cluster in clusters {
        let Some(class) = find_cluster_class(pool, &cluster) else { continue };
        let Some(left) = remaining[class.index()].checked_sub(cluster.len()) else { continue };
        remaining[class.index()] = left;
        for row in cluster {
            pool.assignments[row] = assignment;
            // A holdout is scored as mail arrives: unscrubbed.
            let entry = &mut pool.entries[row];
            let message = entry.message.as_ref().expect("a real, labelled row has its message");
            entry.record.set_holdout_text(&message.parse()?);
            entry.fingerprint = Fingerprint::of(&entry.record);
        }
    }
    leaks::separate_from_earlier_holdouts(pool, pool.holdouts.len() - 1);
    Ok(())
}

/// The one class of a cluster whose every row may be taken.
fn find_cluster_class(pool: &Pool, cluster: &[usize]) -> Option<Class> {
    let class = pool.row(cluster[0]).label.and_then(Label::class)?;
    let may_go = |&row: &usize| {
        let source = pool.source(row);
        let is_offered = source.three_way.as_ref().is_none_or(|classes| classes.contains(&class));
        is_offered && !source.synthetic && pool.row(row).label == Some(class.into())
    };
    cluster.iter().all(may_go).then_some(class)
}

fn find_linked_clusters(pool: &Pool, candidates: &[usize]) -> HashSet<u64> {
    let mut rows = pool.select_assigned(&[
        SplitAssignment::Pretraining,
        SplitAssignment::Train,
        SplitAssignment::Validation,
    ]);
    rows.retain(|&row| !pool.row(row).synthetic);
    let (reference, fingerprints) = (pool.fingerprints(candidates), pool.fingerprints(&rows));
    let clusters: Vec<_> = candidates.iter().map(|&row| pool.row(row).cluster).collect();
    let mut is_linked = vec![false; candidates.len()];
    for rules in [Rules::Study, Rules::Strict] {
        let mut links = Links::new(&reference, &fingerprints, rules, pool.config.shingle_cap);
        for (index, &row) in rows.iter().enumerate() {
            let own =
                (pool.assignments[row] == SplitAssignment::Train).then(|| pool.row(row).cluster);
            for &other in links.of(index) {
                is_linked[other as usize] |= own != Some(clusters[other as usize]);
            }
        }
    }
    clusters.into_iter().zip(is_linked).filter_map(|(cluster, is)| is.then_some(cluster)).collect()
}

//! Writes the splits, and counts what became of every row.

use std::{collections::BTreeMap, path::Path};

use phishcheck_store::Digest;
use rayon::prelude::*;

use super::pool::{Pool, SplitAssignment};
use crate::{
    CorpusError, Count, LeakageGuard, MessageFile, SourceSummary, SplitSummary,
    fingerprint::Rules,
    message::write_messages,
    split::{PRETRAINING, TRAIN, VALIDATION},
    storage,
};

/// Takes the pool, so that its memory is free before the check reads the files back.
pub(super) fn write_splits(
    pool: Pool,
    directory: &Path,
) -> Result<(Vec<SplitSummary>, Vec<SourceSummary>), CorpusError> {
    let mut splits = vec![
        (PRETRAINING, SplitAssignment::Pretraining),
        (TRAIN, SplitAssignment::Train),
        (VALIDATION, SplitAssignment::Validation),
    ];
    splits.extend(
        pool.holdouts
            .iter()
            .enumerate()
            .map(|(index, &name)| (name, SplitAssignment::Holdout(index))),
    );
    let guarded: Vec<_> = splits[2..].iter().map(|&(_, assignment)| assignment).collect();
    LeakageGuard::write(directory, pool.fingerprints(&pool.select_assigned(&guarded)).into_iter())?;
    let written = splits
        .par_iter()
        .map(|&(name, assignment)| write_split(&pool, directory, name, assignment));
    Ok((written.collect::<Result<_, _>>()?, summarise_sources(&pool)))
}

fn write_split(
    pool: &Pool,
    directory: &Path,
    name: &str,
    assignment: SplitAssignment,
) -> Result<SplitSummary, CorpusError> {
    let mut rows = pool.select_assigned(&[assignment]);
    rows.sort_by_cached_key(|&row| {
        pool.rank("order", pool.entries[row].fingerprint.as_read().identity().unwrap_or_default())
    });
    let holdout = matches!(assignment, SplitAssignment::Holdout(_));
    let file = format!("{}{name}.parquet", if holdout { "holdout-" } else { "" });
    let path = directory.join(&file);
    storage::write(&path, &Vec::from_iter(rows.iter().map(|&row| &pool.entries[row].record)))?;
    let is_evaluated = holdout || assignment == SplitAssignment::Validation;
    let messages = is_evaluated.then(|| write_message_file(pool, &rows, directory, &file));

    let mut counts = BTreeMap::new();
    for &row in &rows {
        *counts.entry((pool.origins[row], pool.row(row).label)).or_default() += 1;
    }
    let counts = counts.into_iter().map(|((origin, label), rows)| Count {
        source: pool.sources[origin].name.clone(),
        label,
        rows,
    });
    let clusters = pool.clusters(&rows);
    Ok(SplitSummary {
        name: name.to_owned(),
        holdout,
        file,
        digest: Digest::of_file(&path)?,
        messages: messages.transpose()?,
        rows: rows.len() as u64,
        clusters: clusters.len() as u64,
        largest_cluster: clusters.iter().map(Vec::len).max().unwrap_or_default() as u64,
        counts: counts.collect(),
    })
}

fn write_message_file(
    pool: &Pool,
    rows: &[usize],
    directory: &Path,
    split_file: &str,
) -> Result<MessageFile, CorpusError> {
    let file = format!("messages-{split_file}");
    let messages = rows.iter().map(|&row| {
        pool.entries[row].message.as_ref().expect("a real, labelled row has its message")
    });
    write_messages(&directory.join(&file), &messages.collect::<Vec<_>>())?;
    Ok(MessageFile { digest: Digest::of_file(&directory.join(&file))?, file })
}

fn summarise_sources(pool: &Pool) -> Vec<SourceSummary> {
    let summaries =
        pool.sources.iter().zip(&pool.read_results).map(|(source, read_result)| SourceSummary {
            name: source.name.clone(),
            holdout: source.holdout.clone(),
            synthetic: source.synthetic,
            modern_raw: source.modern_raw,
            credit: source.credit.clone(),
            read: read_result.read,
            kept: 0,
            changed: 0,
            other_scripts: 0,
            removed: read_result.removed.clone(),
        });
    let mut summaries: Vec<_> = summaries.collect();
    for (row, entry) in pool.entries.iter().enumerate() {
        let summary = &mut summaries[pool.origins[row]];
        if let SplitAssignment::Removed(reason) = pool.assignments[row] {
            *summary.removed.entry(reason).or_default() += 1;
        } else {
            summary.kept += 1;
            summary.changed += u64::from(entry.record.original.is_some());
            summary.other_scripts +=
                u64::from(entry.fingerprint.stored.signatures(Rules::Study).is_too_short());
        }
    }
    summaries
}

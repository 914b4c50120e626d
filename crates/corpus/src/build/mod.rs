//! Sources to splits.

mod clusters;
mod copies;
mod leaks;
mod pool;
mod three_way;
mod validation;
mod write;

use std::{fs, path::Path, time::Instant};

use pool::{Pool, SplitAssignment};
use rayon::prelude::*;
use serde::Deserialize;

use crate::{
    CorpusConfig, CorpusError, Manifest, SourceConfig, check, input_digest, leakage_guard,
    manifest, read, synthetic,
};

const REPORT_FILE: &str = "report.md";

/// Builds the corpus that `config` describes from the files under `data`, checks it as
/// [`check`](crate::check()) does, and only then puts it in place of the directory `out`.
///
/// # Errors
/// If a source is unreadable, malformed or empty, `out` holds other files, or a check fails.
pub fn build(config: &CorpusConfig, data: &Path, out: &Path) -> Result<Manifest, CorpusError> {
    let started = Instant::now();
    config.validate()?;
    reject_other_files(out)?;
    let inputs = input_digest(config, data)?;

    let read_results: Vec<_> =
        config.sources.par_iter().map(|one| read::read_source(config, one, data)).collect();
    let mut read_results = read_results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut sources: Vec<_> = config.sources.iter().collect();
    let name = synthetic::SOURCE.to_owned();
    let templates = SourceConfig { name, synthetic: true, ..SourceConfig::default() };
    if config.template_rows > 0 {
        let rows = synthetic::template_rows(config.template_rows, config.seed);
        read_results.push(read::read_rows(config, &templates, &rows)?);
        sources.push(&templates);
    }

    let mut pool = Pool::new(config, sources, read_results);
    assign_splits(&mut pool)?;
    phishcheck_store::replace_directory(out, |directory| {
        let (splits, sources) = write::write_splits(pool, directory)?;
        let mut manifest = Manifest {
            version: manifest::VERSION,
            inputs,
            seed: config.seed,
            spam: config.spam,
            shingle_cap: config.shingle_cap,
            splits,
            sources,
            checks: Default::default(),
            seconds: 0.0,
            peak_memory_bytes: None,
        };
        manifest.checks = check::recount(directory, &manifest)?.passed(out)?;
        manifest.seconds = started.elapsed().as_secs_f64();
        manifest.peak_memory_bytes = peak_memory_bytes();
        phishcheck_store::write_json(&directory.join(manifest::FILE), &manifest)?;
        phishcheck_store::write(&directory.join(REPORT_FILE), manifest.to_string())?;
        Ok(manifest)
    })
}

/// Decides every row's assignment. Synthetic rows take no part in placing real ones.
fn assign_splits(pool: &mut Pool) -> Result<(), CorpusError> {
    for holdout in 0..pool.holdouts.len() {
        copies::remove(pool, SplitAssignment::Holdout(holdout));
        leaks::separate_from_earlier_holdouts(pool, holdout);
        clusters::assign(pool, &pool.select_assigned(&[SplitAssignment::Holdout(holdout)]));
    }
    copies::remove(pool, SplitAssignment::Train);
    copies::remove(pool, SplitAssignment::Pretraining);
    leaks::remove_holdout_matches(pool);

    let train = pool.select_assigned(&[SplitAssignment::Train]);
    let (synthetic, real): (Vec<_>, Vec<_>) =
        train.iter().partition(|&&row| pool.row(row).synthetic);
    clusters::assign(pool, &synthetic);
    clusters::assign(pool, &real);
    validation::select_rows(pool, &real);
    leaks::separate_from_validation(pool);
    three_way::carve(pool)?;
    leaks::remove_holdout_matches(pool);
    Ok(())
}

/// A build replaces its directory whole, so the directory must not be one that holds something else.
fn reject_other_files(out: &Path) -> Result<(), CorpusError> {
    /// As much of a manifest as every version of the format has.
    #[derive(Deserialize)]
    struct Listing {
        splits: Vec<Listed>,
    }
    #[derive(Deserialize)]
    struct Listed {
        file: String,
        messages: Option<Box<Listed>>,
    }

    let mut own_files = vec![".DS_Store".to_owned()];
    if let Ok(Listing { splits }) = phishcheck_store::read_json(&out.join(manifest::FILE)) {
        own_files.extend([manifest::FILE, REPORT_FILE, leakage_guard::FILE].map(String::from));
        for Listed { file, messages } in splits {
            own_files.push(file);
            own_files.extend(messages.map(|messages| messages.file));
        }
    }
    let mut names =
        fs::read_dir(out).into_iter().flatten().flatten().map(|entry| entry.file_name());
    if out.is_file() || names.any(|name| own_files.iter().all(|own_files| name != **own_files)) {
        return Err(CorpusError::Occupied { directory: out.to_owned() });
    }
    Ok(())
}

/// Linux tells it in a file; elsewhere that file is absent.
fn peak_memory_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

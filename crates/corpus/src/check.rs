//! Recounts leaks from a corpus's written files, trusting nothing that the build worked out.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use phishcheck_labels::Label;
use phishcheck_store::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    CorpusError, Manifest, Row, SpamPolicy, SplitSummary,
    fingerprint::Fingerprint,
    matching::{Comparison, KeyKind, KeySet, MatchResult},
    split::THREE_WAY,
    split::{PRETRAINING, TRAIN, VALIDATION},
    storage,
};

/// Every check of a corpus. `Display` gives a Markdown table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks(Vec<Check>);

/// One count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// What is counted.
    pub name: String,
    /// The count under the study's rules alone, for a check that compares text.
    pub study: Option<u64>,
    /// The count under the study's rules and the stricter ones together.
    pub count: u64,
    /// Whether the count may be above zero.
    pub allowed: bool,
}

/// Recounts every kind of leak from the files in `directory`, on the stored and on the unscrubbed
/// text. Any count that must be zero and is not gives [`CorpusError::Leak`], which names them all.
///
/// # Errors
/// [`CorpusError::Leak`], or an error that names an unreadable file.
pub fn check(directory: &Path) -> Result<Checks, CorpusError> {
    recount(directory, &Manifest::load(directory)?)?.passed(directory)
}

impl Checks {
    /// The checks, in the order of the report.
    pub fn iter(&self) -> impl Iterator<Item = &Check> {
        self.0.iter()
    }

    pub(crate) fn passed(self, directory: &Path) -> Result<Self, CorpusError> {
        let failed = self.iter().filter(|check| check.count > 0 && !check.allowed);
        let failures: Vec<_> =
            failed.map(|check| format!("{}: {}", check.name, check.count)).collect();
        if failures.is_empty() {
            return Ok(self);
        }
        Err(CorpusError::Leak { directory: directory.to_owned(), failures: failures.join("; ") })
    }

    fn matches(&mut self, name: String, allowed: bool, rows: impl Iterator<Item = MatchResult>) {
        let (study, count) = MatchResult::count(rows);
        self.0.push(Check { name, study: Some(study), count, allowed });
    }

    fn violations(&mut self, name: &str, count: usize) {
        self.0.push(Check { name: name.into(), study: None, count: count as u64, allowed: false });
    }

    fn keys(&mut self, rows: &Written, reference: &Written, kind: KeyKind, allowed: bool) {
        let keys = KeySet::new(&reference.fingerprints(), kind);
        let by = if matches!(kind, KeyKind::Full) { "full key" } else { "key" };
        let name = format!("{} rows matching {} by {by}", rows.name, reference.name);
        self.matches(name, allowed, rows.fingerprints.iter().map(|row| keys.find(row)));
    }
}

/// A split as its file has it. The rows have lost their text, which the fingerprints stand for.
pub(crate) struct Written {
    pub name: String,
    pub holdout: bool,
    rows: Vec<Row>,
    fingerprints: Vec<Fingerprint>,
}

impl Written {
    pub fn read(directory: &Path, split: &SplitSummary) -> Result<Self, CorpusError> {
        let (mut rows, mut fingerprints) = (Vec::new(), Vec::new());
        storage::read_records(&directory.join(&split.file), |records| {
            fingerprints.par_extend(records.par_iter().map(Fingerprint::of));
            let bare = |row| Row { subject: String::new(), body: String::new(), ..row };
            rows.extend(records.into_iter().map(|record| bare(record.row)));
        })?;
        Ok(Self { name: split.name.clone(), holdout: split.holdout, rows, fingerprints })
    }

    pub fn fingerprints(&self) -> Vec<&Fingerprint> {
        self.fingerprints.iter().collect()
    }
}

pub(crate) fn recount(directory: &Path, manifest: &Manifest) -> Result<Checks, CorpusError> {
    let splits = manifest.splits.par_iter().map(|split| Written::read(directory, split));
    let splits = splits.collect::<Result<Vec<_>, _>>()?;
    let named = |name| {
        splits.iter().find(|split| split.name == name).ok_or_else(|| CorpusError::File {
            path: directory.join(crate::manifest::FILE),
            problem: format!("it lists no {name} split"),
        })
    };
    let (pretraining, train, validation) = (named(PRETRAINING)?, named(TRAIN)?, named(VALIDATION)?);
    let holdouts: Vec<_> = splits.iter().filter(|split| split.holdout).collect();
    let mut checks = Checks::default();

    // The cap counts a shingle's holders over these three splits together, as the build did.
    let learners = [train, validation, pretraining];
    let fingerprints = learners.map(Written::fingerprints).concat();
    for (index, holdout) in holdouts.iter().enumerate() {
        let mut comparison =
            Comparison::new(&holdout.fingerprints(), &fingerprints, manifest.shingle_cap);
        let mut rows = 0..0;
        for split in learners {
            rows = rows.end..rows.end + split.rows.len();
            let name = |by| format!("{} rows matching {} by {by}", split.name, holdout.name);
            checks.matches(name("key"), false, rows.clone().map(|row| comparison.by_key(row)));
            checks.matches(
                name("shingles"),
                false,
                rows.clone().map(|row| comparison.by_shingles(row)),
            );
        }
        holdouts[..index]
            .iter()
            .for_each(|earlier| checks.keys(holdout, earlier, KeyKind::All, false));
    }
    checks.keys(train, validation, KeyKind::Full, false);
    checks.keys(pretraining, validation, KeyKind::All, false);
    count_violations(&mut checks, manifest, &splits);
    let mut changed = 0;
    for split in &manifest.splits {
        changed += usize::from(Digest::of_file(&directory.join(&split.file))? != split.digest);
        if let Some(messages) = &split.messages {
            changed +=
                usize::from(Digest::of_file(&directory.join(&messages.file))? != messages.digest);
        }
    }
    checks.violations("files changed since the build", changed);

    let rows = pretraining.fingerprints();
    let mut comparison = Comparison::new(&validation.fingerprints(), &rows, manifest.shingle_cap);
    let linked = (0..rows.len()).map(|row| comparison.by_shingles(row));
    checks.matches("pretraining rows matching validation by shingles".into(), true, linked);
    checks.keys(train, pretraining, KeyKind::All, true);
    Ok(checks)
}

/// The checks that need no text.
fn count_violations(checks: &mut Checks, manifest: &Manifest, splits: &[Written]) {
    let rows = || splits.iter().flat_map(|split| split.rows.iter().map(move |row| (split, row)));

    let held = manifest.sources.iter().filter(|source| source.holdout.is_some());
    let held: HashMap<_, _> = held.map(|source| (&source.name, source.holdout.as_ref())).collect();
    let strays = rows().filter(|(split, row)| {
        held.get(&row.source).is_some_and(|&home| home != Some(&split.name))
    });
    checks.violations("rows of a holdout's source in another split", strays.count());

    let mut ids = HashSet::new();
    checks.violations("ids written twice", rows().filter(|(_, row)| !ids.insert(&row.id)).count());

    let in_train = rows().filter(|(split, _)| split.name == TRAIN);
    let clusters: HashSet<_> = in_train.map(|(_, row)| row.cluster).collect();
    let torn = rows().filter(|(split, row)| {
        [VALIDATION, THREE_WAY].contains(&&*split.name) && clusters.contains(&row.cluster)
    });
    checks.violations("validation and three-way rows whose cluster is also in train", torn.count());

    let violations = rows().filter(|(split, row)| match row.label {
        None => split.name != PRETRAINING,
        Some(_) if split.name == PRETRAINING => true,
        Some(Label::Unwanted) => split.name == THREE_WAY,
        Some(label) => label == Label::Spam && manifest.spam != SpamPolicy::Positive,
    });
    checks.violations("rows whose label their split does not allow", violations.count());
    let synthetic = rows().filter(|(split, row)| row.synthetic && split.name != TRAIN);
    checks.violations("synthetic rows outside train", synthetic.count());
}

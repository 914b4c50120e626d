//! A guard against learning from validation or holdout text.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    CorpusError, Row,
    fingerprint::{self, Fingerprint, TextFingerprint},
    manifest::VERSION,
};

pub(crate) const FILE: &str = "tripwire.json";

/// The hashes of every validation and holdout body, scrubbed and as read. Types keep those splits
/// from a learner; this catches their text when it comes by another way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeakageGuard {
    version: u32,
    /// Sorted.
    bodies: Vec<u64>,
}

impl LeakageGuard {
    /// Fails, naming the first such row, if any row has a guarded body. Case, spacing and
    /// punctuation do not hide one.
    ///
    /// # Errors
    /// [`CorpusError::GuardedText`] for that row.
    pub fn inspect(&self, rows: &[Row]) -> Result<(), CorpusError> {
        let is_guarded = |row: &&Row| {
            fingerprint::identity(&row.subject, &row.body)
                .is_some_and(|body| self.bodies.binary_search(&body).is_ok())
        };
        match rows.par_iter().find_first(is_guarded) {
            Some(row) => Err(CorpusError::GuardedText { id: row.id.clone() }),
            None => Ok(()),
        }
    }

    pub(crate) fn write<'a>(
        directory: &Path,
        guarded: impl Iterator<Item = &'a Fingerprint>,
    ) -> Result<(), CorpusError> {
        let text_fingerprints = guarded.flat_map(Fingerprint::text_fingerprints);
        let mut bodies: Vec<_> = text_fingerprints.filter_map(TextFingerprint::identity).collect();
        bodies.sort_unstable();
        bodies.dedup();
        Ok(phishcheck_store::write_json(&directory.join(FILE), &Self { version: VERSION, bodies })?)
    }

    pub(crate) fn load(directory: &Path) -> Result<Self, CorpusError> {
        Ok(phishcheck_store::read_versioned(&directory.join(FILE), VERSION)?)
    }
}

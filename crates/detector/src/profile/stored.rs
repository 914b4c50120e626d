//! The contents of `profile.json`, in the current format and in format 1.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::Path,
    time::SystemTime,
};

use phishcheck_features::KnownSender;
use phishcheck_store::{self as store, StoreError};
use serde::{Deserialize, Serialize};

use super::{
    Change, ProfileError,
    sample::{Fingerprint, Sample},
    words::Words,
};
use crate::{Label, Organisation};

pub(super) const FILE_NAME: &str = "profile.json";
/// Covers the layout of the file, and how a [`Sample`] is computed.
const FORMAT_VERSION: u32 = 2;

/// Detects cheaply whether the file has been replaced. `None` if it does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileVersion(Option<(SystemTime, u64)>);

impl FileVersion {
    pub(super) fn read(directory: &Path) -> Result<Self, ProfileError> {
        let path = directory.join(FILE_NAME);
        match fs::metadata(&path).and_then(|file| Ok((file.modified()?, file.len()))) {
            Ok(version) => Ok(Self(Some(version))),
            Err(_) if !directory.is_dir() => Err(ProfileError::NoDirectory),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(StoreError::reading(&path)(error).into())
            }
            Err(_) if path.is_symlink() => Err(ProfileError::DanglingSymlink),
            Err(_) => Ok(Self(None)),
        }
    }

    pub(super) fn exists(self) -> bool {
        self.0.is_some()
    }
}

/// What a profile stores about one message besides its [`Fingerprint`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Example {
    pub(super) label: Label,
    /// See [`Sample::signs`].
    pub(super) signs: BTreeSet<u32>,
    /// The verified sender of a legitimate example.
    pub(super) known_sender: Option<KnownSender>,
    /// The message's `Date`, by which a user recognises the example in a listing.
    pub(super) date: Option<String>,
}

/// Everything in a profile. The examples are sorted, so the order of learning has no effect.
#[derive(Default)]
pub(super) struct StoredProfile {
    /// Its `known_senders` is empty: they are derived from `examples`.
    pub(super) organisation: Organisation,
    pub(super) examples: BTreeMap<Fingerprint, Example>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileLayout<O, E> {
    format: u32,
    organisation: O,
    examples: Vec<E>,
}

impl StoredProfile {
    /// Reads the profile in `directory`. Format 1 is migrated in memory; the file is not changed.
    pub(super) fn read(directory: &Path) -> Result<Self, ProfileError> {
        if !FileVersion::read(directory)?.exists() {
            return Ok(Self::default());
        }
        let path = directory.join(FILE_NAME);
        let bytes = store::read(&path)?;
        if store::check_format(&bytes, &path, 1..=FORMAT_VERSION)? == FORMAT_VERSION {
            let FileLayout::<_, (Fingerprint, Example)> { organisation, examples, .. } =
                store::parse_json(&bytes, &path)?;
            return Ok(Self { organisation, examples: examples.into_iter().collect() });
        }
        let FileLayout { organisation, examples, .. } = store::parse_json(&bytes, &path)?;
        let migrate = |(label, words): (Label, Words)| {
            let example = Example { label, signs: BTreeSet::new(), known_sender: None, date: None };
            (Fingerprint { words, origin: None }, example)
        };
        Ok(Self { organisation, examples: examples.into_iter().map(migrate).collect() })
    }

    pub(super) fn write(&self, directory: &Path) -> Result<FileVersion, ProfileError> {
        let layout = FileLayout {
            format: FORMAT_VERSION,
            organisation: &self.organisation,
            examples: self.examples.iter().collect(),
        };
        let json = serde_json::to_vec(&layout).expect("the layout has no map keys");
        store::write_private(&directory.join(FILE_NAME), json)?;
        FileVersion::read(directory)
    }

    /// Stores `sample` with `label`. It replaces a format 1 example of the same message.
    pub(super) fn insert(&mut self, sample: Sample, label: Label) -> Change {
        if sample.fingerprint.words.is_empty() {
            return Change::NoWords;
        }
        let example = Example {
            label,
            signs: sample.signs,
            known_sender: sample.verified_sender.filter(|_| !label.is_unwanted()),
            date: sample.date,
        };
        let legacy = self.examples.remove(&sample.legacy_fingerprint);
        match self.examples.insert(sample.fingerprint, example).or(legacy) {
            None => Change::Added,
            Some(previous) if previous.label == label => Change::Unchanged,
            Some(_) => Change::Relabelled,
        }
    }

    /// Removes the example of `sample`. Without an exact match, removes those with the same words
    /// and sender: a later release or another gateway list may read the rest of it differently.
    pub(super) fn remove(&mut self, sample: &Sample) -> Change {
        let fingerprint = &sample.fingerprint;
        if fingerprint.words.is_empty() && sample.legacy_fingerprint.words.is_empty() {
            return Change::NoWords;
        }
        let initial_count = self.examples.len();
        self.examples.remove(&sample.legacy_fingerprint);
        if self.examples.remove(fingerprint).is_none() {
            self.examples.retain(|stored, _| {
                stored.words != fingerprint.words || stored.sender() != fingerprint.sender()
            });
        }
        if self.examples.len() < initial_count { Change::Removed } else { Change::Unchanged }
    }

    /// The distinct verified senders of the legitimate examples, sorted by address.
    pub(super) fn known_senders(&self) -> Vec<KnownSender> {
        let senders = self.examples.values().filter_map(|example| example.known_sender.as_ref());
        let by_key: BTreeMap<_, _> =
            senders.map(|sender| ((&sender.address, &sender.name), sender)).collect();
        by_key.into_values().cloned().collect()
    }
}

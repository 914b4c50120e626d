//! One client's corrections, domains, staff, vendors and gateways, stored in a directory.

mod corrections;
mod directory;
mod edit;
mod import;
mod sample;
mod stored;
mod svm;
mod words;

use std::{
    borrow::Borrow,
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

use phishcheck_store::{DirectoryLock, StoreError};
use serde::Serialize;

use crate::{Error, Label, Mail, Organisation, cues::default_domain_table, layers::LayerTree};
pub(crate) use corrections::CorrectionModel;
pub use edit::{Correction, ProfileEdit, ProfileListing};
pub(crate) use sample::Sample;
use stored::{FILE_NAME, FileVersion, StoredProfile};

/// What [`Detector::learn`](crate::Detector::learn) or [`Profile::forget`] did with one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// Nothing, since it has no words to identify it.
    NoWords,
    /// Nothing, since the profile was already in the requested state.
    Unchanged,
    /// It is new to the profile.
    Added,
    /// The profile had it under another label.
    Relabelled,
    /// It was removed from the profile.
    Removed,
}

/// The source of an [`Error::Profile`].
#[derive(Debug, thiserror::Error)]
enum ProfileError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("there is no such directory")]
    NoDirectory,
    #[error("the directory has other files and no {FILE_NAME}; check the path")]
    NotAProfile,
    #[error(
        "it does not exist, but {} does; check the path, or create an empty directory for a new \
         profile",
        .0.display()
    )]
    Mistyped(PathBuf),
    #[error("{FILE_NAME} is a symbolic link to a file that does not exist")]
    DanglingSymlink,
}

/// One client's corrections, domains, staff, vendors and gateways, stored in a directory.
///
/// It stores word hashes and senders, no readable text and nothing of the model, so it works with
/// any model. Every change is saved at once, atomically. Threads and processes may share a profile,
/// and each sees the others' changes. Clones share one cache.
///
/// ```
/// # #[cfg(feature = "builtin")] {
/// use phishcheck::{Class, Detector, Label, Mail, Profile};
///
/// # let directory = tempfile::tempdir()?;
/// let detector = Detector::options().profile(Profile::create(&directory)?).build()?;
/// let mail = Mail::from_text("Toner", "Cartridges are half price for our customers this week.");
/// detector.learn(Label::Spam, [&mail])?;
/// assert_eq!(detector.assess(&mail)?.verdict(), Class::Spam);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Profile {
    directory: PathBuf,
    cache: Arc<RwLock<Cache>>,
}

struct Cache {
    /// The version of the file that `model` was built from.
    version: FileVersion,
    model: Arc<CorrectionModel>,
}

impl Profile {
    /// Opens the profile in `directory`. An empty directory is an empty profile.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if `directory` is missing, has other files and no profile, or its profile
    /// is unreadable, corrupt or of a newer format.
    pub fn open(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let directory = directory.as_ref();
        directory::check_is_profile(directory).map_err(wrap_error(directory))?;
        Self::load(directory)
    }

    /// Opens the profile in `directory`, and creates both if needed, readable by the owner only.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if the profile cannot be created, or exists and cannot be read.
    pub fn create(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let directory = directory.as_ref();
        directory::create_private(directory).map_err(wrap_error(directory))?;
        let profile = Self::load(directory)?;
        if !FileVersion::read(directory).map_err(wrap_error(directory))?.exists() {
            profile.update(|_| Ok(()))?;
        }
        Ok(profile)
    }

    /// As [`Profile::create`], for a path that a person typed.
    ///
    /// # Errors
    ///
    /// As [`Profile::open`] if `directory` exists. If it does not, [`Error::Profile`] when a profile
    /// beside it has nearly the same name.
    pub fn open_or_create(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let directory = directory.as_ref();
        if directory.exists() {
            return Self::open(directory);
        }
        directory::check_is_not_mistyped(directory).map_err(wrap_error(directory))?;
        Self::create(directory)
    }

    /// Calls [`Profile::open_or_create`], then [`Profile::edit`]. An invalid `edit` creates nothing.
    ///
    /// # Errors
    ///
    /// As those two functions.
    pub fn create_with(directory: impl AsRef<Path>, edit: &ProfileEdit) -> Result<Self, Error> {
        let directory = directory.as_ref();
        if !directory.exists() {
            StoredProfile::default().apply_edit(edit)?;
        }
        let profile = Self::open_or_create(directory)?;
        profile.edit(edit)?;
        Ok(profile)
    }

    /// Returns the number of corrections of each label.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if the file has changed and cannot be read.
    pub fn counts(&self) -> Result<BTreeMap<Label, usize>, Error> {
        let mut counts: BTreeMap<_, _> = Label::ALL.into_iter().map(|label| (label, 0)).collect();
        for example in self.current()?.stored.examples.values() {
            *counts.entry(example.label).or_default() += 1;
        }
        Ok(counts)
    }

    /// Returns the client's domains, staff, vendors, gateways and known senders.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if the file has changed and cannot be read.
    pub fn organisation(&self) -> Result<Organisation, Error> {
        Ok(self.current()?.organisation().clone())
    }

    /// Returns every entry and correction, in the form that [`ProfileEdit::remove`] accepts.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if the file has changed and cannot be read.
    pub fn list(&self) -> Result<ProfileListing, Error> {
        Ok(self.current()?.stored.list())
    }

    /// Applies `edit` and saves the profile. On an error, nothing changes.
    ///
    /// # Errors
    ///
    /// As [`Profile::edit_organisation`]; [`Error::NotListed`] for an entry to remove that the profile
    /// lacks; [`Error::Import`] for a file that cannot be imported.
    pub fn edit(&self, edit: &ProfileEdit) -> Result<(), Error> {
        self.update(|stored| stored.apply_edit(edit))
    }

    /// Changes the client's domains, staff, vendors and gateways. Domains are stored in lower-case
    /// ASCII, and duplicates are dropped. Known senders follow from the corrections and cannot be set.
    ///
    /// # Errors
    ///
    /// [`Error::Domain`], [`Error::FreeMailDomain`], [`Error::FileName`] or [`Error::Gateway`] for an
    /// invalid new entry; [`Error::Profile`] if the profile cannot be read or saved.
    pub fn edit_organisation(&self, edit: impl FnOnce(&mut Organisation)) -> Result<(), Error> {
        self.update(|stored| stored.edit_organisation(edit))
    }

    /// Removes the corrections made with `emails`, and returns the change for each.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if the profile cannot be read or saved.
    pub fn forget(
        &self,
        emails: impl IntoIterator<Item = impl Borrow<Mail>>,
    ) -> Result<Vec<Change>, Error> {
        let model = self.current()?;
        let sample_layers = |mail: &Mail| {
            let tree = LayerTree::new(mail, model.organisation(), default_domain_table());
            (0..tree.len()).map(|index| Sample::new(&tree, index)).collect()
        };
        let samples = emails.into_iter().map(|mail| sample_layers(mail.borrow())).collect();
        self.change_examples(samples, |stored, sample| stored.remove(&sample))
    }

    /// Stores the samples of each message with `label`, and returns the change for each message.
    pub(crate) fn learn(
        &self,
        label: Label,
        samples: Vec<Vec<Sample>>,
    ) -> Result<Vec<Change>, Error> {
        self.change_examples(samples, |stored, sample| stored.insert(sample, label))
    }

    /// Returns the profile as it is on disk now.
    pub(crate) fn current(&self) -> Result<Arc<CorrectionModel>, Error> {
        let to_error = wrap_error(&self.directory);
        let version = FileVersion::read(&self.directory).map_err(to_error)?;
        if let cache = self.cache.read().unwrap_or_else(PoisonError::into_inner)
            && cache.version == version
        {
            return Ok(Arc::clone(&cache.model));
        }
        let mut cache = self.cache.write().unwrap_or_else(PoisonError::into_inner);
        if FileVersion::read(&self.directory).map_err(to_error)? != cache.version {
            *cache = Cache::load(&self.directory).map_err(to_error)?;
        }
        Ok(Arc::clone(&cache.model))
    }

    fn load(directory: &Path) -> Result<Self, Error> {
        let cache = Cache::load(directory).map_err(wrap_error(directory))?;
        Ok(Self { directory: directory.to_owned(), cache: Arc::new(RwLock::new(cache)) })
    }

    fn change_examples(
        &self,
        samples: Vec<Vec<Sample>>,
        change: impl Fn(&mut StoredProfile, Sample) -> Change,
    ) -> Result<Vec<Change>, Error> {
        self.update(|stored| {
            let change_message = |layers: Vec<Sample>| {
                let changes = layers.into_iter().map(|sample| change(stored, sample));
                changes.max().unwrap_or(Change::NoWords)
            };
            Ok(samples.into_iter().map(change_message).collect())
        })
    }

    /// Reads the file again under the directory lock, so that no other writer's change is lost.
    fn update<T>(
        &self,
        edit: impl FnOnce(&mut StoredProfile) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let to_error = wrap_error(&self.directory);
        let _lock = DirectoryLock::wait(&self.directory).map_err(|error| to_error(error.into()))?;
        let mut stored = StoredProfile::read(&self.directory).map_err(to_error)?;
        let result = edit(&mut stored)?;
        let version = stored.write(&self.directory).map_err(to_error)?;
        tracing::debug!(example_count = stored.examples.len(), "profile saved");
        let cache = Cache { version, model: Arc::new(CorrectionModel::new(stored)) };
        *self.cache.write().unwrap_or_else(PoisonError::into_inner) = cache;
        Ok(result)
    }
}

impl Cache {
    /// Reads the version first: if a writer intervenes, the next access loads the file again.
    fn load(directory: &Path) -> Result<Self, ProfileError> {
        let version = FileVersion::read(directory)?;
        let stored = StoredProfile::read(directory)?;
        tracing::debug!(example_count = stored.examples.len(), "profile loaded");
        Ok(Self { version, model: Arc::new(CorrectionModel::new(stored)) })
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Profile").field(&self.directory).finish()
    }
}

fn wrap_error(directory: &Path) -> impl Fn(ProfileError) -> Error + Copy {
    move |error| Error::Profile { directory: directory.to_owned(), source: error.into() }
}

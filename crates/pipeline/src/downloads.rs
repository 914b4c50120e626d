//! Lists the Hub data sets that a build needs. This crate never uses the network.

use std::path::{Path, PathBuf};

use phishcheck_corpus::HubFiles;
use walkdir::WalkDir;

use crate::{Pipeline, error::Result};

/// Files of a Hub data set that the caller must download before the corpus is built.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// `owner/name`.
    pub repository: String,
    /// A commit hash.
    pub revision: String,
    /// The directory that the download replaces.
    pub directory: PathBuf,
    /// The file patterns of every source that reads from `directory`.
    pub patterns: Vec<String>,
}

impl Pipeline {
    /// Lists each data set of which a requested file is not under the data directory yet.
    ///
    /// # Errors
    /// If the sources file is invalid, or no data directory is configured.
    pub fn list_missing_downloads(&self) -> Result<Vec<Download>> {
        let (config, data) = (self.load_corpus_config()?, self.data_directory()?);
        let (requested, mut downloads) = (config.hub_files(), Vec::<Download>::new());
        for files in requested.iter().filter(|files| !is_downloaded(files, &data)) {
            let directory = files.directory(&data);
            if downloads.iter().all(|download| download.directory != directory) {
                let sharing = requested.iter().filter(|other| other.directory(&data) == directory);
                downloads.push(Download {
                    repository: files.repository.clone(),
                    revision: files.revision.clone(),
                    patterns: sharing.flat_map(|other| other.files.clone()).collect(),
                    directory,
                });
            }
        }
        Ok(downloads)
    }
}

/// Whether each of the patterns matches a file on disk.
fn is_downloaded(files: &HubFiles, data: &Path) -> bool {
    let directory = files.directory(data);
    let paths: Vec<_> = (WalkDir::new(&directory).into_iter().flatten())
        .filter(|entry| entry.path().is_file())
        .filter_map(|entry| {
            Some(entry.path().strip_prefix(&directory).ok()?.to_str()?.replace('\\', "/"))
        })
        .collect();
    files.files.iter().all(|pattern| {
        let mut single = files.clone();
        single.files = vec![pattern.clone()];
        paths.iter().any(|path| single.is_requested(path))
    })
}

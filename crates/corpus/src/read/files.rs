//! Finds a source's files.

use std::path::{Path, PathBuf};

use phishcheck_store::{Digest, StoreError};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::table::Format;
use crate::{CorpusConfig, CorpusError, Labelling, Root, SourceConfig, manifest::VERSION};

pub(super) struct SourceFiles {
    root: PathBuf,
    /// Every file at or under the root, in name order.
    all: Vec<PathBuf>,
}

impl SourceFiles {
    pub fn find(
        config: &CorpusConfig,
        source: &SourceConfig,
        data: &Path,
    ) -> Result<Self, CorpusError> {
        let path = source.path.as_deref().unwrap_or(Path::new(&source.name));
        let root = match (&source.hub, source.root) {
            (Some(hub), _) => hub.directory(data),
            (None, Root::Data) => data.join(path),
            (None, Root::Config) => config.file.with_file_name("").join(path),
        };
        root.metadata().map_err(StoreError::reading(&root))?;
        let mut files = Self { root, all: Vec::new() };
        let walk = WalkDir::new(&files.root).follow_links(true);
        for entry in walk.sort_by(|left, right| left.file_name().cmp(right.file_name())) {
            let entry = entry.map_err(CorpusError::reading(&files.root))?;
            let selected =
                source.hub.as_ref().is_none_or(|hub| hub.is_requested(&files.name(entry.path())));
            if entry.file_type().is_file() && selected {
                files.all.push(entry.into_path());
            }
        }
        Ok(files)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A file's name in ids: its path under the root, with `/` on every system.
    pub fn name(&self, file: &Path) -> String {
        let inside = file.strip_prefix(&self.root).ok().filter(|inside| !inside.is_empty());
        let inside = inside.unwrap_or(Path::new(file.file_name().unwrap_or_default()));
        inside.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    /// The paths to read. A directory goes whole to the mail reader, which knows what mail clients
    /// keep beside the mail.
    pub fn readable(&self, source: &SourceConfig) -> Vec<&Path> {
        let is_hidden = |part: &str| part.starts_with('.') || part == "__MACOSX";
        let mut visible: Vec<_> = self.all.iter().map(PathBuf::as_path).collect();
        visible.retain(|file| !self.name(file).split('/').any(is_hidden));
        // Only a table has a label column, so anything else beside one is a note, not mail.
        let is_table = |file: &&Path| Format::of(file).is_some();
        if source.label == Labelling::ByColumn && visible.iter().any(is_table) {
            visible.retain(|file| is_table(file) || describe_unsupported_format(file).is_some());
            return visible;
        }
        if source.hub.is_some() { visible } else { vec![&self.root] }
    }
}

/// What to do with a file that holds many messages in a form that is not read. It must not pass for
/// one unreadable message.
pub(super) fn describe_unsupported_format(path: &Path) -> Option<&'static str> {
    match &*path.extension()?.to_str()?.to_ascii_lowercase() {
        "xlsx" | "xls" | "ods" | "numbers" => Some("a workbook is not read; save it as UTF-8 CSV"),
        "zip" | "gz" | "tgz" | "bz2" | "xz" | "tar" | "7z" | "rar" => {
            Some("an archive is not read; unpack it, and move it out of the source")
        }
        "zst" if Format::of(&path.with_extension("")).is_some() => {
            Some("a packed table is not read; unpack it, and move it out of the source")
        }
        "arrow" | "feather" => Some("an Arrow file is not read; save it as Parquet"),
        "pst" | "ost" | "olm" => Some("an Outlook store is not read; export it as mbox or .msg"),
        _ => None,
    }
}

/// The hash of a configuration and of every file that it names. While it equals a manifest's
/// `inputs`, the same program would build the same corpus again.
///
/// # Errors
/// If a source is missing or unreadable.
pub fn input_digest(config: &CorpusConfig, data: &Path) -> Result<Digest, CorpusError> {
    let mut digests = Vec::new();
    for source in &config.sources {
        let files = SourceFiles::find(config, source, data)?;
        let named = |file: &PathBuf| Ok((files.name(file), Digest::of_file(file)?));
        digests.push(files.all.par_iter().map(named).collect::<Result<Vec<_>, StoreError>>()?);
    }
    Ok(Digest::of_value(&(VERSION, config, digests)))
}

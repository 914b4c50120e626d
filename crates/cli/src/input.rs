//! The paths that a command reads messages from.

use std::{
    io,
    path::{Path, PathBuf},
    thread,
};

use glob::MatchOptions;
use indicatif::ProgressBar;
use phishcheck::{Messages, RawMessage};

/// Flatten this into a command's arguments.
#[derive(Clone, clap::Args)]
pub struct InputArgs {
    /// A message (.eml, .emlx, .msg or text), an mbox, a Maildir, a zip or gzip file of mail, a
    /// directory, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

impl InputArgs {
    /// Returns the paths, with wildcards expanded.
    pub fn expand_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.paths.iter().flat_map(|path| expand_wildcards(path))
    }

    /// Returns every message, in order.
    pub fn read_messages(&self) -> impl Iterator<Item = RawMessage> {
        self.expand_paths().flat_map(|path| match path.to_str() {
            Some("-") => Messages::from_reader("-", io::stdin()),
            _ => Messages::from_path(path),
        })
    }

    /// Counts the messages on another thread, and then sets the length of a visible `bar`. Does
    /// nothing if an input is a stream, which can be read only once.
    pub fn spawn_message_counter(&self, bar: &ProgressBar) {
        let is_rereadable = |path: &Path| {
            path != "-"
                && !path.starts_with("/dev")
                && (path.is_file() || path.is_dir() || !path.exists())
        };
        if bar.is_hidden() || !self.paths.iter().all(|path| is_rereadable(path)) {
            return;
        }
        let (input, bar) = (self.clone(), bar.clone());
        thread::spawn(move || bar.set_length(input.read_messages().count() as u64));
    }
}

/// Expands `*` and `?`, which Windows shells leave to the program. Brackets are literal, since
/// messages are saved under subjects such as `[EXTERNAL] Invoice`. Returns `path` itself if it
/// exists or matches nothing.
fn expand_wildcards(path: &Path) -> Vec<PathBuf> {
    let find_matches = || {
        let pattern = path.to_str().filter(|text| text.contains(['*', '?']) && !path.exists())?;
        let options = MatchOptions { case_sensitive: !cfg!(windows), ..MatchOptions::new() };
        let entries = glob::glob_with(&pattern.replace('[', "[[]"), options).ok()?;
        // An unreadable directory stays in the list, so that reading it reports the error.
        let paths: Vec<_> =
            entries.map(|entry| entry.unwrap_or_else(|error| error.path().to_owned())).collect();
        (!paths.is_empty()).then_some(paths)
    };
    find_matches().unwrap_or_else(|| vec![path.to_owned()])
}

//! Opens files and walks directories. This is the crate's only access to the file system.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::Messages;
use super::stream::{self, UnpackMeter};
use crate::{MailError, format, outlook};

/// Lowercase names that version control, file managers and mail clients keep beside mail.
const METADATA_NAMES: [&str; 13] = [
    ".git",
    ".hg",
    ".svn",
    ".bzr",
    ".jj",
    ".ds_store",
    ".appledouble",
    ".notmuch",
    "__macosx",
    "thumbs.db",
    "desktop.ini",
    "info.plist",
    "table_of_contents",
];
const MAILDIR_METADATA_PREFIXES: [&str; 4] = ["dovecot", "courier", "maildir", "subscriptions"];
const MAIL_EXTENSIONS: [&str; 9] =
    ["eml", "emlx", "msg", "mbox", "txt", "html", "zip", "gz", "zst"];

pub(super) fn read_path(path: &Path) -> Messages {
    if !path.is_dir() {
        return read_file(path);
    }
    let root = path.to_owned();
    let mut visited_directories = HashSet::new();
    let entries = WalkDir::new(path)
        .follow_links(true)
        .sort_by(|left, right| left.file_name().cmp(right.file_name()))
        .into_iter()
        .filter_entry(move |entry| {
            // Several symbolic links may lead to one directory.
            let is_revisited =
                |path| fs::canonicalize(path).is_ok_and(|path| !visited_directories.insert(path));
            (entry.depth() == 0 || !is_skipped(entry))
                && !(entry.file_type().is_dir() && Some(entry.path()).is_some_and(is_revisited))
        });
    let messages = entries
        .filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_type().is_file()))
        .flat_map(move |entry| match entry {
            Ok(entry) => read_file(entry.path()),
            Err(error) => {
                let source = error.path().unwrap_or(&root).display().to_string();
                Messages::from_error(source, io::Error::from(error).into())
            }
        });
    Messages::from_nonempty(messages, path.display().to_string(), MailError::EmptyDirectory)
}

fn read_file(path: &Path) -> Messages {
    let source = path.display().to_string();
    match File::open(path).and_then(|file| Ok((file.metadata()?, file))) {
        Ok((metadata, file)) if metadata.is_file() => {
            let meter = UnpackMeter::from_input_size(metadata.len());
            stream::stop_at_limit(stream::read_seekable(source, file, &meter))
        }
        // A pipe or a device has no size, and cannot seek.
        Ok((_, file)) => Messages::from_reader(source, file),
        Err(error) => Messages::from_error(source, error.into()),
    }
}

/// Whether a file or directory of this name never holds mail. `._*` is a macOS resource fork.
pub(super) fn is_metadata_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    METADATA_NAMES.contains(&&*name) || name.starts_with("._") || name.ends_with(".msf")
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
    let is_in_maildir = || entry.path().parent().is_some_and(is_maildir);
    if is_metadata_name(&name) {
        return true;
    }
    if entry.file_type().is_dir() {
        // A Maildir's `tmp` holds incomplete deliveries.
        return name == "tmp" && is_in_maildir();
    }
    // Mail is often saved under its subject, which may start with a dot. Other hidden files are
    // configuration. The subfolders of a Maildir start with a dot and are not hidden.
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && !is_maildir(path)
    };
    MAILDIR_METADATA_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && is_in_maildir()
        || entry.path().ancestors().take(entry.depth()).any(is_hidden)
            && entry.file_type().is_file()
            && !is_mail_file(entry.path(), &name)
}

fn is_maildir(directory: &Path) -> bool {
    directory.join("cur").is_dir() && directory.join("new").is_dir()
}

/// Whether the lowercase `name` or the content is that of mail.
fn is_mail_file(path: &Path, name: &str) -> bool {
    let has_mail_extension =
        name.rsplit_once('.').is_some_and(|(_, extension)| MAIL_EXTENSIONS.contains(&extension));
    has_mail_extension
        || File::open(path).map_err(MailError::Io).and_then(stream::read_head).is_ok_and(|head| {
            format::is_message(&head)
                || stream::detect_framing(&head).is_some()
                || head.starts_with(outlook::MSG_MAGIC)
        })
}

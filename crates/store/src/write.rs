//! Atomic replacement of files and directories.

use std::{
    borrow::Cow,
    fs::{self, File, Metadata},
    io::{self, BufWriter, ErrorKind, Write},
    path::Path,
    thread,
    time::Duration,
};

use serde::Serialize;
use tempfile::Builder;

use crate::StoreError;

const PARTIAL_PREFIX: &str = ".partial-";
/// An empty partial file that is younger than this may be one that its writer is about to lock.
const LOCK_GRACE_PERIOD: Duration = Duration::from_secs(60);
/// The delays before each retry of a rename that an open handle blocked.
const RENAME_RETRY_DELAYS_MS: [u64; 5] = [5, 20, 50, 150, 400];

/// Replaces the file at `path` with `bytes`, as [`write_with`] does.
///
/// # Errors
/// [`StoreError::Write`] on any I/O error.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), StoreError> {
    write_with(path, |file| file.write_all(bytes.as_ref()))
}

/// Like [`write()`], but on Unix a new file has mode 0600 from its creation. It also removes the
/// partial files that killed writers left beside the file, since they hold the same private data.
///
/// # Errors
/// [`StoreError::Write`] on any I/O error.
pub fn write_private(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), StoreError> {
    let target = resolve_symlink(path).map_err(StoreError::writing(path))?;
    remove_partial_files(create_parent(&target).map_err(StoreError::writing(path))?)?;
    replace_file(&target, 0o600, |file| file.write_all(bytes.as_ref()))
        .map_err(StoreError::writing(path))
}

/// Replaces the file at `path` with the indented JSON of `value`, as [`write_with`] does.
///
/// # Errors
/// [`StoreError::Write`] on any I/O error, or if `value` has no JSON form.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), StoreError> {
    write_with(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        writeln!(file)
    })
}

/// Replaces the file at `path` with what `fill` writes, creating its directory if needed. After a
/// crash or a full disk, the file is either the old one or the new one. A symbolic link is
/// followed. An existing file keeps its permissions and, where the process may set them, its owner
/// and group.
///
/// # Errors
/// [`StoreError::Write`] on any I/O error, an error of `fill`, or a dangling symbolic link.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), StoreError> {
    resolve_symlink(path)
        .and_then(|target| replace_file(&target, 0o666, fill))
        .map_err(StoreError::writing(path))
}

/// `new_file_mode`, less the umask, is the Unix mode of a file that does not exist yet.
fn replace_file(
    path: &Path,
    new_file_mode: u32,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let mode = if existing.is_some() { 0o600 } else { new_file_mode };
    let mut partial = (Builder::new().prefix(PARTIAL_PREFIX))
        .make_in(create_parent(path)?, |path| create_new_file(path, mode))?;
    // Marks the file as active. Where locks are unsupported, `remove_partial_files` removes nothing.
    let _ = partial.as_file().lock();
    if let Some(existing) = existing {
        copy_owner(&existing, partial.as_file());
        partial.as_file().set_permissions(existing.permissions())?;
    }
    let mut buffered = BufWriter::new(partial.as_file());
    fill(&mut buffered)?;
    buffered.into_inner()?.sync_all()?;
    if cfg!(windows) {
        // A Windows lock is mandatory, and would block readers of the renamed file.
        let _ = partial.as_file().unlock();
    }
    rename(partial.path(), path)?;
    partial.disable_cleanup(true);
    Ok(())
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has file modes"))]
fn create_new_file(path: &Path, mode: u32) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    options.read(true).write(true).create_new(true).open(path)
}

/// Only root may change a file's owner, while any member of a group may set that group.
#[cfg(unix)]
fn copy_owner(existing: &Metadata, file: &File) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(existing.uid()), Some(existing.gid()))
        .or_else(|_| fchown(file, None, Some(existing.gid())));
}

#[cfg(not(unix))]
fn copy_owner(_: &Metadata, _: &File) {}

fn resolve_symlink(path: &Path) -> io::Result<Cow<'_, Path>> {
    if !path.is_symlink() {
        return Ok(path.into());
    }
    fs::canonicalize(path).map(Cow::Owned).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot follow the symbolic link: {error}"))
    })
}

/// `fs::rename`, retried briefly: on Windows it fails while a reader or a virus scanner has either
/// path open.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let is_blocked = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy)
            || cfg!(windows) && error.raw_os_error() == Some(ERROR_SHARING_VIOLATION)
    };
    for delay in RENAME_RETRY_DELAYS_MS {
        match fs::rename(from, to) {
            Err(error) if is_blocked(&error) => thread::sleep(Duration::from_millis(delay)),
            result => return result,
        }
    }
    fs::rename(from, to)
}

/// Removes the partial files that killed writers left directly in `directory`. It is safe beside
/// active writers, which hold a lock on theirs.
///
/// # Errors
/// [`StoreError::Read`] if `directory` exists and cannot be listed. A file that cannot be removed
/// is logged and skipped.
pub fn remove_partial_files(directory: &Path) -> Result<(), StoreError> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(StoreError::reading(directory))?,
    };
    for entry in entries.flatten() {
        if entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX)
            && entry.metadata().is_ok_and(|metadata| is_abandoned(&entry.path(), &metadata))
            && let Err(error) = fs::remove_file(entry.path())
        {
            tracing::warn!(path = %entry.path().display(), %error, "cannot remove a partial file");
        }
    }
    Ok(())
}

fn is_abandoned(path: &Path, metadata: &Metadata) -> bool {
    let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
    metadata.is_file()
        && (metadata.len() > 0 || age.is_some_and(|age| age > LOCK_GRACE_PERIOD))
        && File::open(path).is_ok_and(|file| file.try_lock().is_ok())
}

/// Replaces the directory at `path` with one that `fill` builds beside it. If `fill` fails, the old
/// directory stays; a reader never finds a half-written one under `path`.
///
/// # Errors
/// An error of `fill`, or [`StoreError::Write`] on any I/O error.
pub fn replace_directory<T, E: From<StoreError>>(
    path: &Path,
    fill: impl FnOnce(&Path) -> Result<T, E>,
) -> Result<T, E> {
    let failed = StoreError::writing(path);
    let parent = create_parent(path).map_err(failed)?;
    let scratch =
        Builder::new().prefix(&scratch_prefix(path)).tempdir_in(parent).map_err(failed)?;
    let (new, old) = (scratch.path().join("new"), scratch.path().join("old"));
    fs::create_dir(&new).map_err(failed)?;
    let result = fill(&new)?;
    if path.exists() {
        rename(path, &old).map_err(failed)?;
    }
    if let Err(error) = rename(&new, path) {
        if old.exists() && rename(&old, path).is_err() {
            let _ = scratch.keep();
            let message = format!("{error}; the old directory is now {}", old.display());
            return Err(failed(io::Error::new(error.kind(), message)).into());
        }
        return Err(failed(error).into());
    }
    Ok(result)
}

/// Removes what a killed [`replace_directory`] left of a new `path`. The caller must exclude other
/// writers of `path`.
///
/// # Errors
/// [`StoreError::Write`] on any I/O error.
pub fn remove_stale_temp_directories(path: &Path) -> Result<(), StoreError> {
    let attempt = || {
        for entry in fs::read_dir(create_parent(path)?)? {
            let entry = entry?;
            let is_scratch = entry.file_name().to_string_lossy().starts_with(&scratch_prefix(path));
            // A kill between the two renames leaves the only copy of the old directory there.
            if is_scratch && (path.exists() || !entry.path().join("old").exists()) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    };
    attempt().map_err(StoreError::writing(path))
}

fn scratch_prefix(path: &Path) -> String {
    format!("{PARTIAL_PREFIX}{}~", path.file_name().unwrap_or_default().display())
}

fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().filter(|parent| !parent.is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    Ok(parent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Digest, read};

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing_behind() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        write(&path, "old").unwrap();
        let error = write_with(&path, |file| {
            file.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(error.unwrap_err().to_string().contains("file"));
        assert_eq!(Digest::of_file(&path).unwrap(), Digest::of(b"old"));
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_private_file_stays_private() {
        use std::os::unix::fs::PermissionsExt;
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        write(&path, "new").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn cleanup_skips_other_targets_and_the_only_old_copy() {
        let root = tempfile::tempdir().unwrap();
        let names = [".partial-model~a/new", ".partial-model~b/old", ".partial-corpus~c/new"];
        let paths = names.map(|name| root.path().join(name));
        paths.iter().for_each(|path| fs::create_dir_all(path).unwrap());
        remove_stale_temp_directories(&root.path().join("model")).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [false, true, true]);
    }

    #[test]
    fn a_directory_is_replaced_atomically() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("model");
        replace_directory(&path, |new| write(&new.join("first"), "1")).unwrap();
        replace_directory(&path, |new| read(&new.join("absent"))).unwrap_err();
        assert!(path.join("first").exists());
        replace_directory(&path, |new| write(&new.join("second"), "2")).unwrap();
        assert!(path.join("second").exists() && !path.join("first").exists());
    }

    #[cfg(unix)]
    #[test]
    fn a_private_write_creates_mode_0600_and_keeps_an_existing_mode_and_owner() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        write_private(&path, "old").unwrap();
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o660)).unwrap();
        // Only root can give a file away; for any other user the owner is the process's own.
        let _ = chown(&path, Some(4321), Some(4322));
        let before = fs::metadata(&path).unwrap();
        write_private(&path, "new").unwrap();
        let after = fs::metadata(&path).unwrap();
        assert_eq!(
            (after.mode(), after.uid(), after.gid()),
            (before.mode(), before.uid(), before.gid())
        );
    }

    #[cfg(unix)]
    #[test]
    fn a_write_follows_symbolic_links_and_rejects_a_dangling_one() {
        use std::os::unix::fs::symlink;
        let directory = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "elsewhere/target"].map(|name| directory.path().join(name));
        symlink("elsewhere/target", &link).unwrap();
        assert!(matches!(write(&link, "lost"), Err(StoreError::Write { .. })));
        write(&target, "old").unwrap();
        write_private(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(read(&target).unwrap(), b"new");
    }

    #[test]
    fn cleanup_removes_an_abandoned_partial_file_and_skips_an_active_one() {
        let directory = tempfile::tempdir().unwrap();
        let [abandoned, path] = [".partial-a1b2c3", "file"].map(|name| directory.path().join(name));
        fs::write(&abandoned, "half").unwrap();
        write_with(&path, |file| {
            file.write_all(b"complete")?;
            file.flush()?;
            remove_partial_files(directory.path()).map_err(io::Error::other)
        })
        .unwrap();
        assert!(!abandoned.exists());
        assert_eq!(read(&path).unwrap(), b"complete");

        fs::write(&abandoned, "half").unwrap();
        write_private(&path, "new").unwrap();
        assert!(!abandoned.exists());
    }
}

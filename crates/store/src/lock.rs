//! One writer per directory.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
};

use crate::StoreError;

/// Holds a directory for one writer until dropped. The system releases it if the process dies.
#[derive(Debug)]
pub struct DirectoryLock {
    _file: File,
}

impl DirectoryLock {
    /// Locks `directory` without blocking, creating it if needed.
    ///
    /// # Errors
    /// [`StoreError::Locked`] if another writer holds it, or [`StoreError::Write`] on an I/O error.
    pub fn acquire(directory: &Path) -> Result<Self, StoreError> {
        let file = open_lock_file(directory)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked { path: directory.to_owned() }),
            Err(TryLockError::Error(error)) => Err(StoreError::writing(directory)(error)),
        }
    }

    /// Locks `directory`, creating it if needed, and blocks while another writer holds it.
    ///
    /// # Errors
    /// [`StoreError::Write`] on an I/O error.
    pub fn wait(directory: &Path) -> Result<Self, StoreError> {
        let file = open_lock_file(directory)?;
        file.lock().map_err(StoreError::writing(directory))?;
        Ok(Self { _file: file })
    }
}

fn open_lock_file(directory: &Path) -> Result<File, StoreError> {
    fs::create_dir_all(directory)
        .and_then(|()| File::create(directory.join(".lock")))
        .map_err(StoreError::writing(directory))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_writer_is_rejected_until_the_first_releases_the_lock() {
        let directory = tempfile::tempdir().unwrap();
        let first = DirectoryLock::acquire(directory.path()).unwrap();
        assert!(matches!(DirectoryLock::acquire(directory.path()), Err(StoreError::Locked { .. })));
        drop(first);
        assert!(DirectoryLock::acquire(directory.path()).is_ok());
    }
}

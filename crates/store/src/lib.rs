//! Atomic writes, content hashes and directory locks: what every stored artefact needs.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("notes/counts.json");
//! phishcheck_store::write_json(&path, &[1, 2, 3])?;
//! assert_eq!(phishcheck_store::read_json::<Vec<u8>>(&path)?, [1, 2, 3]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod digest;
mod error;
mod lock;
mod read;
mod settings;
mod write;

pub use digest::Digest;
pub use error::StoreError;
pub use lock::DirectoryLock;
pub use read::{check_format, parse_json, parse_versioned, read, read_json, read_versioned};
pub use settings::Settings;
pub use write::{
    remove_partial_files, remove_stale_temp_directories, replace_directory, write, write_json,
    write_private, write_with,
};

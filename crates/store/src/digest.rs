//! Content hashes, by which an artefact names its inputs.

use std::{
    fmt,
    fs::File,
    io::{BufRead, BufReader},
    num::ParseIntError,
    path::Path,
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::StoreError;

/// A 128-bit XXH3 hash, written as 32 hexadecimal digits. It detects change, not forgery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(u128);

impl Digest {
    /// The hash of some bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(xxh3_128(bytes))
    }

    /// The hash of a value's JSON form.
    ///
    /// # Panics
    /// If the value has no JSON form, as a map whose keys are not strings.
    pub fn of_value(value: &impl Serialize) -> Self {
        Self::of(&serde_json::to_vec(value).expect("the value has a JSON form"))
    }

    /// The hash of a file's content, read in chunks; the same as [`Digest::of`] gives.
    ///
    /// # Errors
    /// [`StoreError::Read`] on an I/O error.
    pub fn of_file(path: &Path) -> Result<Self, StoreError> {
        let failed = StoreError::reading(path);
        let mut reader = BufReader::with_capacity(1 << 18, File::open(path).map_err(failed)?);
        let mut hasher = Xxh3::new();
        while let chunk @ [_, ..] = reader.fill_buf().map_err(failed)? {
            hasher.update(chunk);
            let length = chunk.len();
            reader.consume(length);
        }
        Ok(Self(hasher.digest128()))
    }
}

impl fmt::Display for Digest {
    /// A precision shortens it: `{:.12}`.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{:032x}", self.0))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

//! Reads whose errors name the file, and the version check of every stored format.

use std::{fs, ops::RangeInclusive, path::Path};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::StoreError;

/// Reads the file at `path`.
///
/// # Errors
/// [`StoreError::Read`] on any I/O error.
pub fn read(path: &Path) -> Result<Vec<u8>, StoreError> {
    fs::read(path).map_err(StoreError::reading(path))
}

/// Reads and parses the JSON file at `path`.
///
/// # Errors
/// As [`read`] and [`parse_json`].
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, StoreError> {
    parse_json(&read(path)?, path)
}

/// Parses JSON `bytes`, ignoring a leading byte-order mark. `path` names them in errors.
///
/// # Errors
/// If `bytes` are not the JSON of a `T`.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T, StoreError> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes).map_err(StoreError::parsing(path))
}

/// The one field that every version of a stored format has, under either of its names.
#[derive(Deserialize)]
struct Header {
    #[serde(alias = "version")]
    format: u32,
}

impl Header {
    fn check(self, path: &Path, supported: RangeInclusive<u32>) -> Result<u32, StoreError> {
        if supported.contains(&self.format) {
            return Ok(self.format);
        }
        Err(StoreError::UnsupportedFormat { path: path.to_owned(), actual: self.format, supported })
    }
}

/// Returns the top-level `format` or `version` of the JSON `bytes`. Call it before parsing the
/// rest, since another version may have changed any other field. `path` names the bytes in errors.
///
/// # Errors
/// [`StoreError::UnsupportedFormat`] if the version is not in `supported`; otherwise as
/// [`parse_json`].
pub fn check_format(
    bytes: &[u8],
    path: &Path,
    supported: RangeInclusive<u32>,
) -> Result<u32, StoreError> {
    parse_json::<Header>(bytes, path)?.check(path, supported)
}

/// Reads and parses the JSON file at `path`, whose `version` must be `supported_version`.
///
/// # Errors
/// As [`read`] and [`check_format`].
pub fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    supported_version: u32,
) -> Result<T, StoreError> {
    parse_versioned(read_json(path)?, path, supported_version)
}

/// [`read_versioned`] for a `value` that has been read from `path` already.
///
/// # Errors
/// As [`check_format`].
pub fn parse_versioned<T: DeserializeOwned>(
    value: Value,
    path: &Path,
    supported_version: u32,
) -> Result<T, StoreError> {
    let header = Header::deserialize(&value).map_err(StoreError::parsing(path))?;
    header.check(path, supported_version..=supported_version)?;
    T::deserialize(value).map_err(StoreError::parsing(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_check_reads_either_key_and_names_the_supported_range() {
        let check = |json: &str| check_format(json.as_bytes(), Path::new("file.json"), 1..=2);
        assert_eq!(check(r#"{"other": [], "format": 2}"#).unwrap(), 2);
        assert_eq!(check("\u{feff}{\"version\": 1}").unwrap(), 1);
        assert_eq!(
            check(r#"{"format": 3}"#).unwrap_err().to_string(),
            "file.json has format 3, and this program reads formats 1 to 2"
        );
        assert!(check(r#"{"format": "1"}"#).is_err() && check("{}").is_err());
    }
}

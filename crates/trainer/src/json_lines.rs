//! Reads JSON Lines.

use std::path::Path;

use phishcheck_store::StoreError;
use serde::de::DeserializeOwned;

use crate::TrainError;

/// The rows of a JSON Lines file, if it exists, without a last one that a crash cut short.
pub(crate) fn read_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, TrainError> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    serde_json::Deserializer::from_slice(&phishcheck_store::read(path)?)
        .into_iter()
        .take_while(|row| !row.as_ref().is_err_and(serde_json::Error::is_eof))
        .collect::<Result<_, _>>()
        .map_err(|source| StoreError::parsing(path)(source).into())
}

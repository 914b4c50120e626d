//! JSON Lines: an object a line.

use std::path::Path;

use serde_json::{Map, Value};

use super::table::{self, Column, Line, Visit};
use crate::CorpusError;

pub(super) fn read(path: &Path, columns: &[Column], visit: &mut Visit) -> Result<(), CorpusError> {
    for (number, line) in (1..).zip(super::read_text(path)?.lines()) {
        let cells = if line.trim().is_empty() { Ok(None) } else { cells(line, columns).map(Some) };
        cells.and_then(&mut *visit).map_err(|problem| Line(number).error(path, problem))?;
    }
    Ok(())
}

fn cells(line: &str, columns: &[Column]) -> Result<Vec<String>, String> {
    let object: Map<String, Value> = serde_json::from_str(line)
        .map_err(|error| format!("this is not one JSON object (see column {})", error.column()))?;
    let (names, values): (Vec<_>, Vec<_>) =
        object.iter().map(|(name, value)| (&**name, value)).unzip();
    let cell = |index: Option<usize>| match index.map(|index| (names[index], values[index])) {
        None | Some((_, Value::Null)) => Ok(String::new()),
        Some((_, Value::String(text))) => Ok(text.clone()),
        Some((name, Value::Array(_) | Value::Object(_))) => Err(format!("{name:?} is not text")),
        Some((_, other)) => Ok(other.to_string()),
    };
    table::locate(columns, &names)?.into_iter().map(cell).collect()
}

//! What the table formats have in common.

use std::path::Path;

use super::{delimited, json_lines, parquet_table};
use crate::CorpusError;

/// Takes each row's cells, in the order of the columns asked for, or `None` for a row that holds
/// no data. An error says what is wrong with the row; the reader adds where it is.
pub(super) type Visit<'a> = dyn FnMut(Option<Vec<String>>) -> Result<(), String> + 'a;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Delimited,
    JsonLines,
    Parquet,
}

impl Format {
    /// The format that a file's extension names; `None` for mail.
    pub fn of(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "csv" | "tsv" => Some(Self::Delimited),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }

    pub fn read(
        self,
        path: &Path,
        columns: &[Column],
        visit: &mut Visit,
    ) -> Result<(), CorpusError> {
        match self {
            Self::Delimited => delimited::read(path, columns, visit),
            Self::JsonLines => json_lines::read(path, columns, visit),
            Self::Parquet => parquet_table::read(path, columns, visit),
        }
    }
}

/// A column to read. One without a name is not looked for, and its cells are empty.
pub(super) struct Column<'a>(Option<&'a str>);

impl<'a> Column<'a> {
    pub fn named(name: &'a str) -> Self {
        Self(Some(name).filter(|name| !name.is_empty()))
    }
}

/// Where each column is in a header.
pub(super) fn locate(columns: &[Column], header: &[&str]) -> Result<Vec<Option<usize>>, String> {
    let position = |name| {
        let mut matches = (0..header.len()).filter(|&index| is_same_word(header[index], name));
        match (matches.next(), matches.next()) {
            (Some(index), None) => Ok(index),
            (Some(_), Some(_)) => Err(format!("two columns are named {name:?}")),
            (None, _) => {
                let short = |name: &&str| name.chars().take(30).collect::<String>();
                let names: Vec<_> = header.iter().take(12).map(short).collect();
                Err(format!("no column is named {name:?} among {names:?}; name it under `columns`"))
            }
        }
    };
    columns.iter().map(|column| column.0.map(position).transpose()).collect()
}

/// How many of the columns a row names, were it the header.
pub(super) fn count_named_columns(columns: &[Column], header: &[&str]) -> usize {
    let names = columns.iter().filter_map(|column| column.0);
    names.filter(|name| header.iter().any(|cell| is_same_word(cell, name))).count()
}

/// Whether two names or labels differ only as typing and spreadsheets make them differ.
pub(super) fn is_same_word(left: &str, right: &str) -> bool {
    let letters = |word: &'_ str| {
        let word = word.trim().trim_start_matches('\u{feff}');
        word.chars().take(200).flat_map(char::to_lowercase).collect::<String>()
    };
    let number = |word: &str| word.trim().parse::<f64>().ok();
    letters(left) == letters(right) || number(left).is_some_and(|left| Some(left) == number(right))
}

/// A line of a text file, from 1.
#[derive(Clone, Copy)]
pub(super) struct Line(pub u64);

impl Line {
    pub fn error(self, path: &Path, problem: impl Into<String>) -> CorpusError {
        let location = format!("line {}", self.0);
        CorpusError::Row { path: path.to_owned(), location, problem: problem.into() }
    }
}

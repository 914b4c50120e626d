//! TOML files and `--set` overrides, with errors of one line that name the key.

use std::{fmt, fs, path::Path, str::FromStr};

use phishcheck_store::StoreError;
use serde::{Serialize, de::DeserializeOwned};
use toml::{Table, Value};

use crate::{PipelineError, error::Result};

/// A TOML file's value. An error names the file, the line and the key.
pub(crate) fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read_to_string(path).map_err(StoreError::reading(path))?;
    toml::from_str(&text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        invalid!("{}, line {line}: {}", path.display(), describe_error(error))
    })
}

/// The value of `table` once `overrides` are applied to it, in order.
pub(crate) fn apply_overrides<'a, T: DeserializeOwned>(
    mut table: Table,
    overrides: impl IntoIterator<Item = &'a Override>,
) -> Result<T> {
    for change in overrides {
        change.apply(&mut table)?;
    }
    table.try_into().map_err(|error| PipelineError::Invalid(describe_error(error)))
}

/// Settings as JSON, in which an f32 reads as it was typed and not as its f64 expansion.
pub(crate) fn to_json(settings: &impl Serialize) -> serde_json::Value {
    (serde_json::to_vec(settings).and_then(|text| serde_json::from_slice(&text)))
        .expect("settings have a JSON form")
}

fn describe_error(mut error: toml::de::Error) -> String {
    // Without its input, the error gives the key's path in place of an excerpt of the line.
    error.set_input(None);
    error.to_string().trim_end().replace('\n', ", ")
}

/// A new value for one key of a config, or its removal.
#[derive(Clone, Debug)]
pub struct Override {
    key: String,
    value: Option<Value>,
}

impl Override {
    /// Sets a dotted key.
    pub fn set(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: Some(value.into()) }
    }

    /// Removes a dotted key, or a whole table.
    pub fn unset(key: impl Into<String>) -> Self {
        Self { key: key.into(), value: None }
    }

    fn apply(&self, mut table: &mut Table) -> Result<()> {
        let mut names = self.key.split('.');
        let last = names.next_back().expect("a split has at least one item");
        for name in names {
            table = (table.entry(name).or_insert_with(|| Table::new().into()).as_table_mut())
                .ok_or_else(|| invalid!("cannot change `{}`: `{name}` is not a table", self.key))?;
        }
        match &self.value {
            Some(value) => drop(table.insert(last.to_owned(), value.clone())),
            None if table.remove(last).is_some() => {}
            None => {
                return Err(invalid!("cannot unset `{}`: the config does not set it", self.key));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Override {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.key)?;
        self.value.iter().try_for_each(|value| write!(formatter, "={value}"))
    }
}

impl FromStr for Override {
    type Err = PipelineError;

    /// Reads `table.key=value`. A value that is not TOML is a string, as the shell removes quotes.
    fn from_str(text: &str) -> Result<Self> {
        let (key, value) = text
            .split_once('=')
            .ok_or_else(|| invalid!("invalid override {text:?}: expected table.key=value"))?;
        let value = value.trim();
        Ok(Self::set(key.trim(), value.parse().unwrap_or_else(|_| Value::from(value))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply_to_example(overrides: &[Override]) -> Result<Table> {
        apply_overrides("[train]\nrate = 0.1\n[extra]\n".parse().unwrap(), overrides)
    }

    #[test]
    fn overrides_take_numbers_bare_words_and_new_tables() {
        let overrides = ["train.rate=3e-5", "train.loss = focal", "new.sizes=[1, 2]"];
        let mut overrides = overrides.map(|text| text.parse().unwrap()).to_vec();
        overrides.push(Override::unset("extra"));
        let expected = "train = { rate = 3e-5, loss = 'focal' }\nnew = { sizes = [1, 2] }";
        assert_eq!(apply_to_example(&overrides).unwrap(), expected.parse().unwrap());
    }

    #[test]
    fn an_override_that_cannot_apply_names_its_key() {
        for change in [Override::set("train.rate.peak", 1), Override::unset("train.rat")] {
            let error = apply_to_example(std::slice::from_ref(&change)).unwrap_err();
            assert!(error.to_string().contains(&change.key), "{error}");
        }
    }
}

//! A fingerprint of everything that decides a result, by name, so that a rejected resume or a rerun
//! can report what differs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Digest;

/// Named hyperparameters and hashes, as a flat map of dotted keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, Value>);

impl Settings {
    /// Adds a value; the fields of a struct become `name.field`, or `field` under an empty name.
    ///
    /// # Panics
    /// If `value` has no JSON form, such as a map whose keys are not strings.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        // Through text, so that an f32 keeps the digits that were typed.
        let value = serde_json::to_vec(&value).and_then(|text| serde_json::from_slice(&text));
        match value.expect("a setting has a JSON form") {
            Value::Object(fields) => fields.iter().fold(self, |settings, (field, value)| {
                settings.with(format!("{name}.{field}").trim_start_matches('.'), value)
            }),
            Value::Null => self,
            value => {
                self.0.insert(name.to_owned(), value);
                self
            }
        }
    }

    /// Returns the value of the dotted key `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Removes the dotted keys `names`.
    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    /// Every name with its value, as text.
    pub fn pairs(&self) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.0.iter().map(|(name, value)| (name.clone(), text(value))).collect()
    }

    /// One phrase for each setting that is not as it was in `earlier`.
    pub fn differences(&self, earlier: &Self) -> Vec<String> {
        let show = |value: Option<&Value>| value.map_or("unset".to_owned(), Value::to_string);
        let is_hash =
            |value: &Value| Digest::deserialize(value).is_ok_and(|hash| *value == hash.to_string());
        let names: BTreeSet<_> = self.0.keys().chain(earlier.0.keys()).collect();
        (names.into_iter().map(|name| (name, earlier.0.get(name), self.0.get(name))))
            .filter(|(_, was, is)| was != is)
            .map(|(name, was, is)| match is.or(was) {
                Some(value) if is_hash(value) => format!("{name} changed"),
                _ => format!("{name} was {}, now {}", show(was), show(is)),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_difference_is_named_by_its_key_and_omits_hash_values() {
        let settings = |training: Value, text: &str| {
            Settings::default()
                .with("training", training)
                .with("corpus", Digest::of(text.as_bytes()))
        };
        let old = settings(json!({"rate": 0.1, "seed": 1, "layers": 2}), "old");
        let new = settings(json!({"rate": 0.2, "seed": 1, "layers": null}), "new");
        assert_eq!(old.differences(&old), [""; 0]);
        assert_eq!(
            new.differences(&old),
            [
                "corpus changed",
                "training.layers was 2, now unset",
                "training.rate was 0.1, now 0.2"
            ]
        );
    }
}

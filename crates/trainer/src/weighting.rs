//! How much each training row counts. Without weights, large sources dominate the loss.

use std::collections::{BTreeMap, HashMap};

use phishcheck_corpus::{Manifest, Row};
use phishcheck_labels::Label;
use serde::{Deserialize, Serialize};

use crate::{
    TrainError,
    config::{require, require_fraction},
};

/// The `[balance.*]` tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SampleWeighting {
    /// A cluster of `n` near copies counts as `n ^ cluster_power` rows.
    pub cluster_power: f32,
    /// A source's rows of one label, counting `n`, together weigh `n ^ source_power`.
    pub source_power: f32,
    /// Further factors, by `source` or by `source/label`; 0 leaves those rows out.
    pub sources: BTreeMap<String, f32>,
}

impl Default for SampleWeighting {
    fn default() -> Self {
        Self { cluster_power: 0.3, source_power: 0.5, sources: BTreeMap::new() }
    }
}

impl SampleWeighting {
    /// Validates the table.
    ///
    /// # Errors
    ///
    /// Returns [`TrainError::InvalidValue`] for the first value that is out of range.
    pub fn check(&self) -> Result<(), TrainError> {
        require_fraction(self.cluster_power.into(), "cluster_power")?;
        require_fraction(self.source_power.into(), "source_power")?;
        let is_valid = |factor| (0.0..f32::MAX).contains(factor);
        require(self.sources.values().all(is_valid), "sources", &self.sources, "factors from 0 up")
    }

    /// Validates the keys of `sources` against `corpus`.
    ///
    /// # Errors
    ///
    /// Returns [`TrainError::InvalidValue`] for a key that matches no training or validation row.
    pub fn check_names(&self, corpus: &Manifest) -> Result<(), TrainError> {
        let counts =
            corpus.splits.iter().filter(|split| !split.holdout).flat_map(|split| &split.counts);
        self.sources.keys().try_for_each(|name| {
            // Unlabelled mail may be learned as legitimate.
            let label = |label: Option<Label>| label.or(Some(Label::Legitimate));
            let is_known =
                counts.clone().any(|count| is_named(&count.source, label(count.label), name));
            require(is_known, "balance.sources", name, "the name of a source that is trained on")
        })
    }

    /// A weight for each row, such that legitimate and unwanted mail each add up to one.
    ///
    /// # Errors
    ///
    /// Fails if [`SampleWeighting::check`] does.
    pub fn weights<'a>(
        &self,
        rows: impl Iterator<Item = &'a Row> + Clone,
    ) -> Result<Vec<f32>, TrainError> {
        self.check()?;
        let mut weights = vec![1.0; rows.clone().count()];
        let group = |row: &'a Row| (&row.source, row.label);
        raise_group_totals(
            &mut weights,
            rows.clone().map(|row| (group(row), row.cluster)),
            self.cluster_power,
        );
        raise_group_totals(&mut weights, rows.clone().map(group), self.source_power);
        for (weight, row) in weights.iter_mut().zip(rows.clone()) {
            let factors =
                self.sources.iter().filter(|(name, _)| is_named(&row.source, row.label, name));
            *weight *= factors.map(|(_, factor)| factor).product::<f32>();
        }
        raise_group_totals(
            &mut weights,
            rows.map(|row| row.label.is_some_and(Label::is_unwanted)),
            0.0,
        );
        Ok(weights)
    }
}

fn is_named(source: &str, label: Option<Label>, name: &str) -> bool {
    name == source
        || label.is_some_and(|label| name.rsplit_once('/') == Some((source, label.name())))
}

/// Scales each group's weights so that their total is raised to `power`.
fn raise_group_totals<K: Eq + std::hash::Hash>(
    weights: &mut [f32],
    groups: impl Iterator<Item = K> + Clone,
    power: f32,
) {
    let mut totals = HashMap::<K, f64>::new();
    for (&weight, group) in weights.iter().zip(groups.clone()) {
        *totals.entry(group).or_default() += f64::from(weight);
    }
    for (weight, group) in weights.iter_mut().zip(groups).filter(|(weight, _)| **weight > 0.0) {
        *weight *= totals[&group].powf(f64::from(power) - 1.0) as f32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_sources_and_clusters_are_down_weighted_and_the_classes_are_balanced() {
        let row = |source: &str, label, cluster| Row {
            source: source.into(),
            label: Some(label),
            cluster,
            ..Row::default()
        };
        let mut rows: Vec<Row> =
            [0, 0, 1, 2, 3].map(|cluster| row("big", Label::Spam, cluster)).into();
        rows.extend([row("small", Label::Phishing, 4), row("good", Label::Legitimate, 5)]);
        let mut weighting =
            SampleWeighting { cluster_power: 0.0, source_power: 0.5, ..SampleWeighting::default() };
        let twelfths = |weighting: &SampleWeighting| -> Vec<f32> {
            weighting
                .weights(rows.iter())
                .unwrap()
                .iter()
                .map(|weight| (weight * 12.0).round())
                .collect()
        };
        assert_eq!(twelfths(&weighting), [1.0, 1.0, 2.0, 2.0, 2.0, 4.0, 12.0]);
        weighting.sources.insert("small/phishing".into(), 2.0);
        assert_eq!(twelfths(&weighting)[5], 6.0);
        weighting.sources.insert("big".into(), 0.0);
        assert_eq!(twelfths(&weighting), [0.0, 0.0, 0.0, 0.0, 0.0, 12.0, 12.0]);
        weighting.sources.insert("big".into(), -1.0);
        assert!(weighting.weights(rows.iter()).unwrap_err().to_string().contains("from 0 up"));
    }
}

//! Weighted validation messages and padded copies of them, on which pooling and calibration are
//! fitted.

use std::borrow::Cow;

use phishcheck_corpus::Row;
use phishcheck_labels::Label;
use rand::{
    Rng, RngExt,
    distr::{Distribution, weighted::WeightedIndex},
    seq::IndexedRandom,
};

use crate::{SampleWeighting, TrainError, random::Purpose};

/// The amounts of filler, in words.
const PADDING_WORDS: [usize; 4] = [60, 200, 800, 2000];

/// A row is copied at most this often on average, which bounds the work on a small split.
const MAX_COPIES_PER_ROW: usize = 4;

/// The padded copies' fraction of the total weight.
const PADDED_WEIGHT: f64 = 0.25;

/// A validation row, or a padded copy of one.
pub(crate) struct WeightedMessage<'a> {
    pub subject: &'a str,
    pub body: Cow<'a, str>,
    pub label: Label,
    pub weight: f64,
    pub is_padded: bool,
}

/// The labelled validation rows, with weights that add up to 1.
pub(crate) struct CalibrationSet<'a> {
    rows: Vec<(&'a Row, Label, f64)>,
}

impl<'a> CalibrationSet<'a> {
    /// Weights `rows` so that the unwanted ones add up to `unwanted_fraction`.
    pub fn new(
        rows: &'a [Row],
        weighting: Option<&SampleWeighting>,
        unwanted_fraction: f64,
    ) -> Result<Self, TrainError> {
        let uniform =
            SampleWeighting { cluster_power: 1.0, source_power: 1.0, ..SampleWeighting::default() };
        let weights = weighting.unwrap_or(&uniform).weights(rows.iter())?;
        let weigh = |(row, weight): (&'a Row, f32)| {
            let label = row.label.filter(|_| weight > 0.0)?;
            let fraction =
                if label.is_unwanted() { unwanted_fraction } else { 1.0 - unwanted_fraction };
            Some((row, label, fraction * f64::from(weight)))
        };
        let rows: Vec<_> = rows.iter().zip(weights).filter_map(weigh).collect();
        for (is_unwanted, class) in [(false, "legitimate"), (true, "unwanted")] {
            if !rows.iter().any(|(_, label, _)| label.is_unwanted() == is_unwanted) {
                return Err(TrainError::MissingValidationClass { class });
            }
        }
        Ok(Self { rows })
    }

    /// At most `max_rows` of the rows, followed by up to `padded_count` padded copies. The weights
    /// add up to about 1, and the result depends on no run's seed.
    pub fn sample(&self, max_rows: Option<usize>, padded_count: usize) -> Vec<WeightedMessage<'a>> {
        let mut random = Purpose::Padding.generator(0, 0);
        let padded_count = padded_count.min(MAX_COPIES_PER_ROW * self.rows.len());
        let original_weight = if padded_count == 0 { 1.0 } else { 1.0 - PADDED_WEIGHT };
        // Priority sampling, which keeps the expected weight of every subset.
        let mut rows: Vec<_> =
            self.rows.iter().map(|row| (row.2 / (1.0 - random.random::<f64>()), row)).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let count = max_rows.unwrap_or(usize::MAX);
        let min_weight = rows.get(count).map_or(0.0, |(priority, _)| *priority);
        let originals =
            rows.into_iter().take(count).map(|(_, &(row, label, weight))| WeightedMessage {
                subject: &row.subject,
                body: Cow::Borrowed(&row.body),
                label,
                weight: original_weight * weight.max(min_weight),
                is_padded: false,
            });
        originals.chain(self.sample_padded(padded_count, &mut random)).collect()
    }

    /// Rows of both classes with legitimate filler before, after or around their bodies.
    fn sample_padded(&self, count: usize, random: &mut impl Rng) -> Vec<WeightedMessage<'a>> {
        let all =
            WeightedIndex::new(self.rows.iter().map(|row| row.2)).expect("weights are positive");
        let filler_weights = self.rows.iter().map(|&(row, label, weight)| {
            if label.is_unwanted() || row.body.trim().is_empty() { 0.0 } else { weight }
        });
        // Without any legitimate body there is nothing to pad with.
        let Ok(fillers) = WeightedIndex::new(filler_weights) else { return Vec::new() };
        let pad = |index: usize| {
            let (row, label, _) = self.rows[all.sample(random)];
            let word_count = PADDING_WORDS[index % PADDING_WORDS.len()];
            let bodies = (&fillers).sample_iter(&mut *random).map(|index| &self.rows[index].0.body);
            let words: Vec<&str> =
                bodies.flat_map(|body| body.split_whitespace()).take(word_count).collect();
            let split =
                *[0, 0, word_count / 2, word_count].choose(random).expect("it is not empty");
            let body = format!(
                "{}\n\n{}\n\n{}",
                words[..split].join(" "),
                row.body,
                words[split..].join(" ")
            );
            let weight = PADDED_WEIGHT / count as f64;
            WeightedMessage {
                subject: &row.subject,
                body: body.into(),
                label,
                weight,
                is_padded: true,
            }
        };
        (0..count).map(pad).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_rows(labels: &[Label]) -> Vec<Row> {
        let create = |(index, &label): (usize, &Label)| Row {
            body: if label.is_unwanted() { "lure" } else { "harmless words" }.into(),
            label: Some(label),
            cluster: index as u64,
            ..Row::default()
        };
        labels.iter().enumerate().map(create).collect()
    }

    #[test]
    fn both_classes_are_padded_with_legitimate_text_at_every_length_and_position() {
        let rows = create_rows(&[Label::Legitimate, Label::Legitimate, Label::Spam].repeat(100));
        let messages = CalibrationSet::new(&rows, None, 0.4).unwrap().sample(Some(100), 200);
        let unwanted = messages.iter().filter(|message| message.label.is_unwanted());
        let unwanted_weight: f64 = unwanted.map(|message| message.weight).sum();
        assert!((unwanted_weight - 0.4).abs() < 0.08, "{unwanted_weight}");
        assert_eq!(messages.len(), 300);

        let mut placements = std::collections::BTreeSet::new();
        for message in &messages[100..] {
            let words: Vec<_> = message.body.split_whitespace().collect();
            let lure_count = words.iter().filter(|word| **word == "lure").count();
            assert_eq!(lure_count, usize::from(message.label.is_unwanted()));
            placements.extend(
                words.iter().position(|word| *word == "lure").map(|index| (words.len() - 1, index)),
            );
        }
        let expected = PADDING_WORDS
            .into_iter()
            .flat_map(|count| [0, count / 2, count].map(|index| (count, index)));
        assert!(placements.into_iter().eq(expected));
    }

    #[test]
    fn a_missing_class_is_an_error() {
        let rows = create_rows(&[Label::Spam, Label::Phishing]);
        let error = CalibrationSet::new(&rows, None, 0.5).err().unwrap();
        assert!(error.to_string().contains("no legitimate row"), "{error}");
    }
}

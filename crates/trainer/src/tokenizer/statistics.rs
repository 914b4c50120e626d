//! How long each split's mail is in tokens.

use std::{collections::BTreeMap, fmt, path::Path};

use phishcheck_bpe::{Tokenizer, UNK};
use phishcheck_corpus::Row;
use phishcheck_labels::Label;
use phishcheck_metrics::{
    quantile,
    table::{Cell, Table},
};
use phishcheck_model::Preprocessing;
use phishcheck_store::{self as store, StoreError};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::TrainError;

const VERSION: u32 = 1;
const FILE: &str = "statistics.json";

/// What the tokenizer makes of each split. It displays as a Markdown table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenizerStatistics {
    version: u32,
    /// The tokens learned, special ones included.
    pub vocabulary: usize,
    /// The documents they were learned from.
    pub documents: usize,
    /// Pretraining, train and validation, unless empty.
    pub splits: Vec<SplitStatistics>,
}

/// Token counts of whole messages, without `[CLS]` and `[SEP]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SplitStatistics {
    /// The split.
    pub name: String,
    /// The rows measured.
    pub rows: usize,
    /// The mean count.
    pub mean: f64,
    /// The median count.
    pub median: f64,
    /// The 95th percentile.
    pub percentile_95: f64,
    /// Characters of prepared text for each token.
    pub characters_per_token: f64,
    /// The fraction of rows with more than 512 tokens.
    pub share_over_512: f64,
    /// The fraction of tokens that are `[UNK]`.
    pub unknown_rate: f64,
    /// The mean count for each label.
    pub mean_by_label: BTreeMap<Label, f64>,
    /// Rows by count, in bins that double, shortest first.
    pub histogram: Vec<LengthBin>,
}

/// The rows that are too long for the bin before, up to a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LengthBin {
    /// The maximum number of tokens.
    pub up_to: usize,
    /// How many rows.
    pub rows: usize,
}

struct Measured {
    label: Option<Label>,
    tokens: usize,
    characters: usize,
    unknown: usize,
}

impl SplitStatistics {
    /// `None` without rows.
    pub(super) fn measure(
        name: &str,
        rows: &[&Row],
        tokenizer: &Tokenizer,
        preprocessing: Preprocessing,
    ) -> Option<Self> {
        let measure = |row: &&Row| {
            let text = preprocessing.apply(&row.subject, &row.body);
            let ids = tokenizer.encode(&text);
            let unknown = ids.iter().filter(|&&id| id == UNK).count();
            Measured {
                label: row.label,
                tokens: ids.len(),
                characters: text.chars().count(),
                unknown,
            }
        };
        Self::of(name, rows.par_iter().map(measure).collect())
    }

    fn of(name: &str, mut rows: Vec<Measured>) -> Option<Self> {
        rows.sort_unstable_by_key(|row| row.tokens);
        let lengths: Vec<f64> = rows.iter().map(|row| row.tokens as f64).collect();
        let total = |part: fn(&Measured) -> usize| rows.iter().map(part).sum::<usize>() as f64;
        let tokens = total(|row| row.tokens);
        let mean_of = |label: Label| {
            let own = || rows.iter().filter(|row| row.label == Some(label));
            let (sum, count) = (own().map(|row| row.tokens).sum::<usize>(), own().count());
            (count > 0).then(|| (label, sum as f64 / count as f64))
        };
        let within = |length: usize| rows.partition_point(|row| row.tokens <= length);
        let bins = (0..=rows.last()?.tokens.next_power_of_two().ilog2()).map(|power| {
            let shorter = if power == 0 { 0 } else { within(1 << (power - 1)) };
            LengthBin { up_to: 1 << power, rows: within(1 << power) - shorter }
        });
        Some(Self {
            name: name.to_owned(),
            rows: rows.len(),
            mean: tokens / rows.len() as f64,
            median: quantile(&lengths, 0.5)?,
            percentile_95: quantile(&lengths, 0.95)?,
            characters_per_token: total(|row| row.characters) / tokens.max(1.0),
            share_over_512: (rows.len() - within(512)) as f64 / rows.len() as f64,
            unknown_rate: total(|row| row.unknown) / tokens.max(1.0),
            mean_by_label: Label::ALL.into_iter().filter_map(mean_of).collect(),
            histogram: bins.skip_while(|bin| bin.rows == 0).collect(),
        })
    }

    fn cells(&self) -> [String; 8] {
        let by_label = self.mean_by_label.iter().map(|(label, mean)| format!("{label} {mean:.0}"));
        [
            self.rows.to_string(),
            format!("{:.0}", self.mean),
            format!("{:.0}", self.median),
            format!("{:.0}", self.percentile_95),
            format!("{:.2}", self.characters_per_token),
            format!("{:.1}%", 100.0 * self.share_over_512),
            format!("{:.2}%", 100.0 * self.unknown_rate),
            by_label.collect::<Vec<_>>().join(", "),
        ]
    }
}

impl TokenizerStatistics {
    pub(super) fn new(vocabulary: usize, documents: usize, splits: Vec<SplitStatistics>) -> Self {
        Self { version: VERSION, vocabulary, documents, splits }
    }

    /// Reads what the tokenizer stage wrote to `directory`.
    ///
    /// # Errors
    ///
    /// Fails if `statistics.json` is unreadable, malformed or of a newer format.
    pub fn read(directory: &Path) -> Result<Self, TrainError> {
        Ok(phishcheck_store::read_versioned(&directory.join(FILE), VERSION)?)
    }

    pub(super) fn write(&self, directory: &Path) -> Result<(), StoreError> {
        store::write_json(&directory.join(FILE), self)
    }
}

impl fmt::Display for TokenizerStatistics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "{} tokens learned from {} documents",
            self.vocabulary, self.documents
        )?;
        let header = "Rows,Mean,Median,95th,Characters a token,Over 512,[UNK],Mean by label";
        let mut table = Table::new(&["Split"], header.split(','));
        self.splits
            .iter()
            .for_each(|split| table.push(&[&split.name], split.cells().map(Cell::from)));
        table.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_match_known_values() {
        let rows =
            [(600, Label::Spam), (100, Label::Legitimate), (512, Label::Spam), (38, Label::Spam)]
                .map(|(tokens, label)| Measured {
                    label: Some(label),
                    tokens,
                    characters: 1250,
                    unknown: 5,
                });
        let actual = SplitStatistics::of("train", rows.into()).unwrap();
        let by_label = "legitimate 100, spam 383";
        assert_eq!(actual.cells(), ["4", "312", "306", "587", "4.00", "25.0%", "1.60%", by_label]);
        let bins: Vec<_> = actual.histogram.iter().map(|bin| (bin.up_to, bin.rows)).collect();
        assert_eq!(bins, [(64, 1), (128, 1), (256, 0), (512, 1), (1024, 1)]);
        assert_eq!(SplitStatistics::of("empty", Vec::new()), None);
    }
}

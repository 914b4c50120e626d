//! The tokenizer stage, and the path from a corpus row to token ids.

mod statistics;

use std::{path::Path, slice};

use phishcheck_bpe::{Tokenizer, TokenizerConfig};
use phishcheck_corpus::{Row, TrainingData};
use phishcheck_model::{Preprocessing, TOKENIZER_FILE};
use phishcheck_store::{self as store, Digest};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{TrainError, config::require_nonzero, sample::sample_stratified};
pub use statistics::{LengthBin, SplitStatistics, TokenizerStatistics};

const ESTIMATED_MAX_TOKEN_BYTES: usize = 10;

/// The `[tokenizer]` table. The defaults are the study's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TokenizerStageConfig {
    /// The maximum number of tokens, special ones included. Little text gives fewer.
    pub vocabulary: usize,
    /// How often a pair must occur to be merged.
    pub minimum_frequency: u64,
    /// Also learns from the train split's synthetic rows.
    pub synthetic: bool,
    /// Learns from a fixed sample of this many rows of each of the two splits.
    pub training_rows: Option<usize>,
    /// Learns from no more than this of each document's start.
    pub characters_per_document: Option<usize>,
    /// Measures a fixed sample of this many rows of each split.
    pub statistics_rows: Option<usize>,
}

impl Default for TokenizerStageConfig {
    fn default() -> Self {
        let TokenizerConfig { vocabulary, minimum_frequency } = TokenizerConfig::default();
        Self {
            vocabulary,
            minimum_frequency,
            synthetic: false,
            training_rows: None,
            characters_per_document: None,
            statistics_rows: None,
        }
    }
}

/// A tokenizer with the preprocessing that its text must have.
#[derive(Debug)]
pub struct MailTokenizer {
    tokenizer: Tokenizer,
    preprocessing: Preprocessing,
}

impl MailTokenizer {
    /// Loads `tokenizer.json` from a directory.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or is not a supported tokenizer.
    pub fn load(directory: &Path, preprocessing: Preprocessing) -> Result<Self, TrainError> {
        let path = directory.join(TOKENIZER_FILE);
        let tokenizer = Tokenizer::from_json(&store::read(&path)?);
        Ok(Self { tokenizer: tokenizer.map_err(TrainError::loading(path))?, preprocessing })
    }

    /// The tokenizer itself.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// Identifies the tokenizer and the preprocessing together.
    pub fn digest(&self) -> Digest {
        Digest::of_value(&(Digest::of(self.tokenizer.to_json().as_bytes()), self.preprocessing))
    }

    /// A row's first `limit` tokens, without `[CLS]` and `[SEP]`.
    pub fn ids(&self, row: &Row, limit: usize) -> Vec<u32> {
        let encode = |body: &str| {
            self.tokenizer.encode_first(&self.preprocessing.apply(&row.subject, body), limit)
        };
        // Neither preprocessing nor tokens reach across the end of a word, so a long body's first
        // words give the same tokens for less work.
        (first_words(&row.body, limit.saturating_mul(ESTIMATED_MAX_TOKEN_BYTES)).map(encode))
            .filter(|ids| ids.len() == limit)
            .unwrap_or_else(|| encode(&row.body))
    }
}

/// The whole words within the first `bytes`, if there are some and the text goes on.
fn first_words(text: &str, bytes: usize) -> Option<&str> {
    let (words, _) = text[..text.floor_char_boundary(bytes)].rsplit_once([' ', '\n'])?;
    Some(words.trim_end()).filter(|words| !words.is_empty() && text.len() > bytes)
}

/// Learns a tokenizer from the pretraining and train splits, and writes `tokenizer.json` and
/// `statistics.json` to `directory`.
///
/// # Errors
///
/// Fails if `config` is invalid, there is no text, a text is also in validation or a holdout, or a
/// file cannot be read or written.
pub fn train_tokenizer(
    corpus: &TrainingData,
    preprocessing: Preprocessing,
    config: &TokenizerStageConfig,
    directory: &Path,
) -> Result<TokenizerStatistics, TrainError> {
    for (key, limit) in [
        ("training_rows", config.training_rows),
        ("characters_per_document", config.characters_per_document),
        ("statistics_rows", config.statistics_rows),
    ] {
        require_nonzero(limit, key)?;
    }
    let (pretraining, train) = (corpus.pretraining()?, corpus.train()?);
    let rows = [pretraining.rows(), train.rows()]
        .map(|rows| sample(rows, config.synthetic, config.training_rows))
        .concat();
    let leakage_guard = corpus.leakage_guard()?;
    rows.par_iter().try_for_each(|row| leakage_guard.inspect(slice::from_ref(row)))?;
    if rows.is_empty() {
        return Err(TrainError::TooLittleData("the corpus has no pretraining or train text"));
    }
    let text = |row: &&Row| {
        let mut text = preprocessing.apply(&row.subject, &row.body);
        let end = config.characters_per_document.and_then(|limit| text.char_indices().nth(limit));
        text.truncate(end.map_or(text.len(), |(end, _)| end));
        text
    };
    let TokenizerStageConfig { vocabulary, minimum_frequency, .. } = *config;
    let learned = TokenizerConfig { vocabulary, minimum_frequency };
    let tokenizer = Tokenizer::train(rows.iter().map(text), &learned)?;

    let validation = corpus.validation()?;
    let splits = [
        (pretraining.name(), pretraining.rows()),
        (train.name(), train.rows()),
        (validation.name(), validation.rows()),
    ];
    let measure = |(name, rows)| {
        let rows = sample(rows, config.synthetic, config.statistics_rows);
        SplitStatistics::measure(name, &rows, &tokenizer, preprocessing)
    };
    let splits = splits.into_iter().filter_map(measure).collect();
    let statistics = TokenizerStatistics::new(tokenizer.vocabulary(), rows.len(), splits);
    store::write(&directory.join(TOKENIZER_FILE), tokenizer.to_json())?;
    statistics.write(directory)?;
    Ok(statistics)
}

fn sample(rows: &[Row], synthetic: bool, limit: Option<usize>) -> Vec<&Row> {
    let used = (0..rows.len()).filter(|&index| synthetic || !rows[index].synthetic).collect();
    sample_stratified(rows, used, limit).into_iter().map(|index| &rows[index]).collect()
}

//! Learns a vocabulary from text.

use serde::{Deserialize, Serialize};
use tokenizers::{
    AddedToken,
    models::{
        TrainerWrapper,
        bpe::{BPE, BpeTrainer},
    },
    normalizers::NFKC,
    pre_tokenizers::byte_level::ByteLevel,
};

use crate::{SPECIAL_NAMES, Tokenizer, TokenizerError};

/// What to learn. The defaults are the study's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TokenizerConfig {
    /// The maximum number of tokens, special ones included. Little text gives fewer.
    pub vocabulary: usize,
    /// How often a pair must occur to be merged.
    pub minimum_frequency: u64,
}

impl Default for TokenizerConfig {
    fn default() -> Self {
        Self { vocabulary: 32_768, minimum_frequency: 2 }
    }
}

impl Tokenizer {
    /// Learns a byte-level BPE on NFKC text, keeping case.
    ///
    /// # Errors
    ///
    /// Fails if `config.vocabulary` cannot hold the bytes and special tokens, or training fails.
    pub fn train<S: AsRef<str> + Send>(
        texts: impl Iterator<Item = S> + Send,
        config: &TokenizerConfig,
    ) -> Result<Self, TokenizerError> {
        let alphabet = ByteLevel::alphabet();
        let minimum = alphabet.len() + SPECIAL_NAMES.len();
        if config.vocabulary < minimum {
            return Err(TokenizerError::VocabularyTooSmall {
                requested: config.vocabulary,
                minimum,
            });
        }
        let trainer = BpeTrainer::builder()
            .show_progress(false)
            .vocab_size(config.vocabulary)
            .min_frequency(config.minimum_frequency)
            .special_tokens(SPECIAL_NAMES.map(|name| AddedToken::from(name, true)).into())
            .initial_alphabet(alphabet.into_iter().collect())
            .build();
        let bytes = ByteLevel::new(false, false, true);
        let mut inner = tokenizers::Tokenizer::new(BPE::default());
        inner.with_normalizer(Some(NFKC)).map_err(TokenizerError::Train)?;
        inner.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
        inner.train(&mut TrainerWrapper::from(trainer), texts).map_err(TokenizerError::Train)?;
        Self::from_json(inner.to_string(false).map_err(TokenizerError::Train)?.as_bytes())
    }
}

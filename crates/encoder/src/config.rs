//! The sizes of a network.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The encoder's sizes. The defaults are the study's 337M model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EncoderConfig {
    /// The number of transformer blocks.
    pub layers: usize,
    /// The size of each hidden state. Its key in files is `width`.
    #[serde(rename = "width")]
    pub hidden_size: usize,
    /// The number of attention heads. It must divide `hidden_size`.
    pub heads: usize,
    /// The intermediate size of the feed-forward layer.
    pub ffn: usize,
    /// The number of token ids.
    pub vocabulary: usize,
    /// The longest sequence, `[CLS]` and `[SEP]` included. Its key in files is `positions`.
    #[serde(rename = "positions")]
    pub max_sequence_length: usize,
}

impl Default for EncoderConfig {
    fn default() -> Self {
        Self {
            layers: 24,
            hidden_size: 1024,
            heads: 16,
            ffn: 4096,
            vocabulary: 32_768,
            max_sequence_length: 512,
        }
    }
}

/// An invalid [`EncoderConfig`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EncoderConfigError(String);

impl EncoderConfig {
    /// Checks sizes that come from a file or an argument.
    ///
    /// # Errors
    /// If a size is below its minimum, or `heads` does not divide `hidden_size`.
    pub fn validate(&self) -> Result<(), EncoderConfigError> {
        let Self { layers, hidden_size, heads, ffn, vocabulary, max_sequence_length } = *self;
        let limits = [
            ("layers", layers, 1),
            ("width", hidden_size, 1),
            ("heads", heads, 1),
            ("ffn", ffn, 1),
            ("vocabulary", vocabulary, 6),
            ("positions", max_sequence_length, 3),
        ];
        if let Some((name, size, minimum)) = limits.iter().find(|(_, size, minimum)| size < minimum)
        {
            return Err(EncoderConfigError(format!(
                "{name} is {size}, but must be at least {minimum}"
            )));
        }
        if hidden_size % heads != 0 {
            return Err(EncoderConfigError(format!(
                "{heads} heads do not divide a width of {hidden_size}"
            )));
        }
        Ok(())
    }
}

impl FromStr for EncoderConfig {
    type Err = EncoderConfigError;

    /// Reads `LAYERS,WIDTH,HEADS,FFN,VOCABULARY`, with 512 positions.
    fn from_str(text: &str) -> Result<Self, EncoderConfigError> {
        let sizes: Result<Vec<usize>, _> =
            text.split(',').map(|size| size.trim().parse()).collect();
        let Ok(&[layers, hidden_size, heads, ffn, vocabulary]) = sizes.as_deref() else {
            return Err(EncoderConfigError(format!(
                "{text:?} is not LAYERS,WIDTH,HEADS,FFN,VOCABULARY"
            )));
        };
        let shape = Self { layers, hidden_size, heads, ffn, vocabulary, ..Self::default() };
        shape.validate().map(|()| shape)
    }
}

/// The classifier's head. The defaults are the study's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Head {
    /// 3 for legitimate, phishing and spam; 2 for legitimate and unwanted.
    pub classes: usize,
    /// How the hidden states are pooled.
    pub pooling: Pooling,
}

impl Default for Head {
    fn default() -> Self {
        Self { classes: 3, pooling: Pooling::First }
    }
}

/// How a sequence's positions become one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    /// The `[CLS]` position.
    #[default]
    First,
    /// The mean over all tokens.
    Mean,
}

//! Trains, loads and applies the byte-level BPE tokenizer.
//!
//! The `tokenizers` library learns the vocabulary and defines the file format. Applying it is done
//! here, where it can stop at the last token needed; the tests compare the ids of both.
//!
//! ```
//! use phishcheck_bpe::{Tokenizer, TokenizerConfig};
//!
//! let config = TokenizerConfig { vocabulary: 300, minimum_frequency: 2 };
//! let tokenizer = Tokenizer::train(["reset your password", "your password"].iter(), &config)?;
//! assert_eq!(tokenizer.encode(" password").len(), 1);
//! # Ok::<(), phishcheck_bpe::TokenizerError>(())
//! ```

mod apply;
mod file;
mod pretokenize;
#[cfg(feature = "train")]
mod train;

pub use apply::{Token, Tokenizer};
#[cfg(feature = "train")]
pub use train::TokenizerConfig;

/// Stands for unknown text; a byte-level vocabulary never needs it.
pub const UNK: u32 = 1;
/// Opens a sequence.
pub const CLS: u32 = 2;
/// Closes a sequence or a document.
pub const SEP: u32 = 3;
/// Replaces a token that the model must predict.
pub const MASK: u32 = 4;
/// How many special tokens there are; ordinary ids start here.
pub const SPECIAL_TOKENS: u32 = 5;

const SPECIAL_NAMES: [&str; SPECIAL_TOKENS as usize] =
    ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"];

/// A tokenizer could not be trained or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum TokenizerError {
    #[error("a vocabulary of {requested} is too small: bytes and special tokens need {minimum}")]
    VocabularyTooSmall { requested: usize, minimum: usize },
    #[error("cannot train the tokenizer")]
    Train(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("not a tokenizer file")]
    Parse(#[from] serde_json::Error),
    #[error("the tokenizer does not have {name} at id {id}")]
    SpecialToken { name: &'static str, id: u32 },
    #[error("the tokenizer has {0}, which is not supported")]
    Unsupported(&'static str),
    #[error("the tokenizer's vocabulary lacks {0:?}")]
    MissingToken(String),
}

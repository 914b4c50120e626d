//! Reads the `tokenizer.json` of the `tokenizers` library.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;

use crate::{
    SPECIAL_NAMES, Tokenizer, TokenizerError,
    apply::{Merge, pair_key},
};

/// Borrows from the file where it can: loading counts towards the time to a first verdict.
#[derive(Deserialize, PartialEq, Eq, Hash)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::borrow::Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[derive(Deserialize)]
struct File<'a> {
    normalizer: Option<Step>,
    pre_tokenizer: Option<Step>,
    #[serde(borrow)]
    model: Model<'a>,
}

#[derive(Deserialize)]
struct Step {
    r#type: String,
    #[serde(default, alias = "normalizers", alias = "pretokenizers")]
    steps: Vec<Step>,
    #[serde(default)]
    add_prefix_space: bool,
    use_regex: Option<bool>,
}

impl Step {
    /// A sequence of one step is that step.
    fn unwrapped(&self) -> &Self {
        if let [only] = &self.steps[..] { only.unwrapped() } else { self }
    }
}

#[derive(Deserialize)]
struct Model<'a> {
    #[serde(borrow)]
    vocab: HashMap<Text<'a>, u32>,
    #[serde(borrow)]
    merges: Vec<Pair<'a>>,
}

/// The library wrote a merge as one string until its version 0.20.
#[derive(Deserialize)]
#[serde(untagged)]
enum Pair<'a> {
    Array(#[serde(borrow)] Text<'a>, #[serde(borrow)] Text<'a>),
    SpaceSeparated(#[serde(borrow)] Text<'a>),
}

/// The printable character that stands for each byte in the file.
fn byte_characters() -> [char; 256] {
    let mut unused_characters = '\u{100}'..;
    std::array::from_fn(|byte| match byte as u8 {
        byte @ (b'!'..=b'~' | 0xa1..=0xac | 0xae..=0xff) => char::from(byte),
        _ => unused_characters.next().expect("the range is endless"),
    })
}

impl Tokenizer {
    /// Loads a byte-level BPE whose first five ids are the special tokens.
    ///
    /// # Errors
    ///
    /// Fails if `json` is malformed, lacks a token, or is not an NFKC byte-level BPE with those
    /// ids.
    pub fn from_json(json: &[u8]) -> Result<Self, TokenizerError> {
        let File { normalizer, pre_tokenizer, model } = serde_json::from_slice(json)?;
        if normalizer.is_none_or(|step| step.unwrapped().r#type != "NFKC") {
            return Err(TokenizerError::Unsupported("a normaliser other than NFKC"));
        }
        let splitter = pre_tokenizer.as_ref().map(Step::unwrapped);
        let splitter = splitter
            .filter(|step| step.r#type == "ByteLevel" && step.use_regex != Some(false))
            .ok_or(TokenizerError::Unsupported("a pre-tokenizer other than byte-level"))?;
        let id = |token: &str| {
            let id = model.vocab.get(token).copied();
            id.ok_or_else(|| TokenizerError::MissingToken(token.to_owned()))
        };
        for (name, expected) in SPECIAL_NAMES.into_iter().zip(0..) {
            if id(name).ok() != Some(expected) {
                return Err(TokenizerError::SpecialToken { name, id: expected });
            }
        }
        let mut byte_ids = [0; 256];
        for (byte_id, character) in byte_ids.iter_mut().zip(byte_characters()) {
            *byte_id = id(character.encode_utf8(&mut [0; 4]))?;
        }
        let mut merges = HashMap::with_capacity_and_hasher(model.merges.len(), <_>::default());
        let mut joined = String::new();
        for (pair, rank) in model.merges.iter().zip(0..) {
            let (left, right) = match pair {
                Pair::Array(left, right) => (&*left.0, &*right.0),
                Pair::SpaceSeparated(both) => both.0.split_once(' ').unwrap_or((&both.0, "")),
            };
            joined.clear();
            joined.extend([left, right]);
            merges.insert(pair_key(id(left)?, id(right)?), Merge { rank, id: id(&joined)? });
        }
        Ok(Self {
            json: String::from_utf8_lossy(json).into_owned(),
            vocabulary: model.vocab.values().max().map_or(0, |&last| last as usize + 1),
            add_prefix_space: splitter.add_prefix_space,
            byte_ids,
            merges,
        })
    }

    /// The file that [`Tokenizer::from_json`] reads.
    pub fn to_json(&self) -> &str {
        &self.json
    }
}

//! Text to token ids.

use std::{borrow::Cow, fmt};

use foldhash::HashMap;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use crate::pretokenize::first_chunk_length;

/// Merging is quadratic in a chunk's length, so a longer run is cut at this many bytes.
const MAX_CHUNK_BYTES: usize = 1024;

/// A byte-level BPE vocabulary. Text never yields a special token, even if it spells one.
#[derive(Clone)]
pub struct Tokenizer {
    pub(crate) json: String,
    pub(crate) vocabulary: usize,
    pub(crate) add_prefix_space: bool,
    pub(crate) byte_ids: [u32; 256],
    pub(crate) merges: HashMap<u64, Merge>,
}

/// One token of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// Its index in the vocabulary.
    pub id: u32,
    /// Where it ends, in bytes of the text's NFKC form. It starts where the one before ends.
    pub end: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Merge {
    pub rank: u32,
    pub id: u32,
}

const NO_MERGE: Merge = Merge { rank: u32::MAX, id: 0 };

pub(crate) fn pair_key(left: u32, right: u32) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}

impl Tokenizer {
    /// The number of ids, special ones included.
    pub fn vocabulary(&self) -> usize {
        self.vocabulary
    }

    /// The ids of all of `text`.
    pub fn encode(&self, text: &str) -> Vec<u32> {
        self.encode_first(text, usize::MAX)
    }

    /// The first `limit` ids of `text`.
    pub fn encode_first(&self, text: &str, limit: usize) -> Vec<u32> {
        self.tokens(text, limit).iter().map(|token| token.id).collect()
    }

    /// The first `limit` tokens of `text`, with their end offsets.
    pub fn tokens(&self, text: &str, limit: usize) -> Vec<Token> {
        let mut text = match text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes {
            true => Cow::Borrowed(text),
            false => Cow::Owned(text.nfkc().collect()),
        };
        let added = self.add_prefix_space && !text.is_empty() && !text.starts_with(' ');
        if added {
            text.to_mut().insert(0, ' ');
        }
        let (mut tokens, mut merges) = (Vec::with_capacity(limit.min(text.len() / 3)), Vec::new());
        let mut start = 0;
        while start < text.len() && tokens.len() < limit {
            let end = start
                + first_chunk_length(
                    &text[start..text.floor_char_boundary(start + MAX_CHUNK_BYTES)],
                );
            let first = tokens.len();
            tokens.extend((start..end).map(|position| Token {
                id: self.byte_ids[usize::from(text.as_bytes()[position])],
                end: position + 1 - usize::from(added),
            }));
            self.merge(&mut tokens, first, &mut merges);
            start = end;
        }
        tokens.truncate(limit);
        tokens
    }

    /// The bytes that each id stands for. A special token has none.
    pub fn token_bytes(&self) -> Vec<Vec<u8>> {
        let mut token_bytes = vec![Vec::new(); self.vocabulary];
        (0..=u8::MAX).zip(self.byte_ids).for_each(|(byte, id)| token_bytes[id as usize].push(byte));
        let mut merges: Vec<_> = self.merges.iter().collect();
        merges.sort_by_key(|(_, merge)| merge.rank);
        for (&pair, merge) in merges {
            let halves = [pair >> 32, pair].map(|id| &token_bytes[id as u32 as usize][..]);
            token_bytes[merge.id as usize] = halves.concat();
        }
        token_bytes
    }

    /// Merges `tokens[first..]`, earliest-learned pair first. `merges` is only a reused buffer.
    fn merge(&self, tokens: &mut Vec<Token>, first: usize, merges: &mut Vec<Merge>) {
        let find = |pair: &[Token]| {
            self.merges.get(&pair_key(pair[0].id, pair[1].id)).copied().unwrap_or(NO_MERGE)
        };
        merges.clear();
        merges.extend(tokens[first..].windows(2).map(find));
        while let Some((index, &merge)) =
            merges.iter().enumerate().min_by_key(|(_, merge)| merge.rank)
            && merge.rank != NO_MERGE.rank
        {
            let position = first + index;
            tokens.remove(position);
            tokens[position].id = merge.id;
            merges.remove(index);
            if index > 0 {
                merges[index - 1] = find(&tokens[position - 1..]);
            }
            if index < merges.len() {
                merges[index] = find(&tokens[position..]);
            }
        }
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Tokenizer({} tokens)", self.vocabulary)
    }
}

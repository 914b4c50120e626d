//! The text of a message as a profile stores it: an unordered set of word hashes.

use std::{collections::HashSet, sync::LazyLock};

use phishcheck_model::Preprocessing;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A longer text is sampled by keeping its smallest hashes.
const MAX_WORD_COUNT: usize = 2000;

/// Words that unrelated messages share: common English, and the wording of list footers and gateway
/// banners.
const STOPWORDS: &str = "
    a about after all also am an and any are as at back be because been before being below best but
    by can could d day dear did do does don even first for from get go good had has have he hello
    her here hi him his how i if in into is it its just know let like ll m make many may me more
    most much must my need new no not now of on one only or other our out over please re regards s
    same see sent she should so some such t take than thank thanks that the their them then there
    these they this those through time to too two up us use using ve very want was way we well were
    what when where which while who why will with would you your yours
    com e email emails fw fwd html http https mail mailto message net org www
    list mailing policy privacy received reserved rights unsubscribe
    attachments careful caution click clicking content expecting external links open opening
    organisation organization originated outside recognise recognize safe sender unless warning";

/// The distinct word hashes of a text, in ascending order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Words(Vec<u32>);

impl Words {
    pub(super) fn new(subject: &str, body: &str) -> Self {
        let mut hashes = hash_words(subject, body);
        hashes.sort_unstable();
        hashes.dedup();
        hashes.truncate(MAX_WORD_COUNT);
        hashes.shrink_to_fit();
        Self(hashes)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn without_stopwords(&self) -> impl Iterator<Item = u32> {
        static STOPWORD_HASHES: LazyLock<HashSet<u32>> =
            LazyLock::new(|| hash_words("", STOPWORDS).into_iter().collect());
        self.0.iter().copied().filter(|hash| !STOPWORD_HASHES.contains(hash))
    }
}

/// The hash function is part of the profile format.
pub(super) fn hash_word(word: &str) -> u32 {
    xxh3_64(word.as_bytes()) as u32
}

fn hash_words(subject: &str, body: &str) -> Vec<u32> {
    let text = Preprocessing::Folded.apply(subject, body).to_lowercase();
    let words = phishcheck_ngram::words(&text).map(|span| &text[span]);
    words.filter(|word| word.starts_with(char::is_alphabetic)).map(hash_word).collect()
}

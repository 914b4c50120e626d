//! Text to the hashes by which copies are found, under the study's rules and under stricter ones.

use std::iter;

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

use crate::row::Record;

/// Letters and digits under which a text is too short to keep, or to have a key.
const MIN_CHARACTERS: usize = 20;
const PREFIX: usize = 300;
const SHINGLE: usize = 50;
const STRIDE: usize = 25;
const SHINGLED: usize = 1_500;
const SKETCHES: usize = 6;
const MINIMA_PER_SKETCH: usize = 6;

/// Whose rules to compare by.
#[derive(Clone, Copy)]
pub(crate) enum Rules {
    /// `[a-z0-9]`, and a shingle every 25 characters.
    Study,
    /// Letters and digits of all scripts, and shingles that the content picks.
    Strict,
}

/// A row's marks: of its stored text, and of its text as read if that differs.
#[derive(Default)]
pub(crate) struct Fingerprint {
    pub stored: TextFingerprint,
    pub original: Option<Box<TextFingerprint>>,
}

#[derive(Default)]
pub(crate) struct TextFingerprint {
    study: HashSignature,
    strict: HashSignature,
    /// MinHash bands. Texts that share nearly all their shingles share a band, so these still
    /// find a template that is common enough for the cap to ignore its shingles.
    pub sketches: Option<[u64; SKETCHES]>,
}

#[derive(Default)]
pub(crate) struct HashSignature {
    body: Option<Keys>,
    combined: Option<Keys>,
    pub shingles: Box<[u32]>,
}

#[derive(Clone, Copy)]
struct Keys {
    full: u64,
    prefix: u64,
}

impl Fingerprint {
    pub fn of(record: &Record) -> Self {
        let original = record.original.as_ref();
        Self {
            stored: TextFingerprint::of(&record.row.subject, &record.row.body),
            original: original.map(|text| Box::new(TextFingerprint::of(&text.subject, &text.body))),
        }
    }

    pub fn text_fingerprints(&self) -> impl Iterator<Item = &TextFingerprint> {
        iter::once(&self.stored).chain(self.original.as_deref())
    }

    pub fn signatures(&self, rules: Rules) -> impl Iterator<Item = &HashSignature> {
        self.text_fingerprints().map(move |text_fingerprint| text_fingerprint.signatures(rules))
    }

    pub fn as_read(&self) -> &TextFingerprint {
        self.original.as_deref().unwrap_or(&self.stored)
    }
}

impl TextFingerprint {
    fn of(subject: &str, body: &str) -> Self {
        let (mut text, body_start) = normalise_message(subject, body);
        let mut hashes = shingle_hashes(&text[body_start..]);
        let strict = HashSignature::new(&text, body_start, winnow(&hashes));
        let body_start = text[..body_start].bytes().filter(u8::is_ascii).count();
        if !text.is_ascii() {
            text.retain(|letter| letter.is_ascii());
            hashes = shingle_hashes(&text[body_start..]);
        }
        let study =
            HashSignature::new(&text, body_start, hashes.into_iter().step_by(STRIDE).collect());
        Self { study, sketches: sketches(&strict.shingles), strict }
    }

    pub fn signatures(&self, rules: Rules) -> &HashSignature {
        match rules {
            Rules::Study => &self.study,
            Rules::Strict => &self.strict,
        }
    }

    /// What "the same body" means: the body's key or, as many different messages have a body such as
    /// "Thanks", that of subject and body if the body is short. `None` if both are too short.
    pub fn identity(&self) -> Option<u64> {
        self.strict.identifying_keys().map(|keys| keys.full)
    }

    /// Like the identity, but unmoved by a change far down the text.
    pub fn opening(&self) -> Option<u64> {
        self.strict.identifying_keys().map(|keys| keys.prefix)
    }
}

impl HashSignature {
    fn new(text: &str, body_start: usize, mut shingles: Vec<u32>) -> Self {
        shingles.sort_unstable();
        shingles.dedup();
        let (body, combined) = (Keys::of(&text[body_start..]), Keys::of(text));
        Self { body, combined, shingles: shingles.as_slice().into() }
    }

    fn identifying_keys(&self) -> Option<Keys> {
        self.body.or(self.combined)
    }

    pub fn is_too_short(&self) -> bool {
        self.combined.is_none()
    }

    /// The hashes of the body, and of subject and body.
    pub fn full_keys(&self) -> impl Iterator<Item = u64> + use<> {
        [self.body, self.combined].into_iter().flatten().map(|keys| keys.full)
    }

    /// The full keys, and those of the first 300 characters of each.
    pub fn keys(&self) -> impl Iterator<Item = u64> + use<> {
        [self.body, self.combined].into_iter().flatten().flat_map(|keys| [keys.full, keys.prefix])
    }
}

impl Keys {
    fn of(normal: &str) -> Option<Self> {
        normal.chars().nth(MIN_CHARACTERS - 1)?;
        let prefix =
            &normal[..normal.char_indices().nth(PREFIX).map_or(normal.len(), |index| index.0)];
        Some(Self { full: xxh3_64(normal.as_bytes()), prefix: xxh3_64(prefix.as_bytes()) })
    }
}

/// [`TextFingerprint::identity`], without the rest of the print.
pub(crate) fn identity(subject: &str, body: &str) -> Option<u64> {
    let (text, body_start) = normalise_message(subject, body);
    HashSignature::new(&text, body_start, Vec::new()).identifying_keys().map(|keys| keys.full)
}

/// The normal form of subject and body together, and where the body starts in it.
fn normalise_message(subject: &str, body: &str) -> (String, usize) {
    let mut text = Vec::with_capacity(subject.len() + body.len());
    push_normal(&mut text, subject);
    let body_start = text.len();
    push_normal(&mut text, body);
    (String::from_utf8(text).expect("only whole characters were pushed"), body_start)
}

/// NFKC, lower case, letters and digits. Runs of ASCII, nearly all of the text, go by table.
fn push_normal(normal: &mut Vec<u8>, mut text: &str) {
    while !text.is_empty() {
        // A combining mark may join the last ASCII letter, so that one takes the slow way too.
        let foreign = text.bytes().position(|byte| !byte.is_ascii());
        let (ascii, rest) =
            text.split_at(foreign.map_or(text.len(), |index| index.saturating_sub(1)));
        let mut end = normal.len();
        normal.resize(end + ascii.len(), 0);
        for byte in ascii.bytes() {
            let folded = FOLDED[usize::from(byte)];
            normal[end] = folded;
            end += usize::from(folded != 0);
        }
        normal.truncate(end);

        let run = rest.bytes().skip(1).position(|byte| byte.is_ascii());
        let (other, rest) = rest.split_at(run.map_or(rest.len(), |index| index + 1));
        let letters = other.nfkc().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric());
        letters.for_each(|letter| normal.extend(letter.encode_utf8(&mut [0; 4]).bytes()));
        text = rest;
    }
}

/// Each ASCII letter or digit in lower case; 0 for every other byte.
const FOLDED: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0_u8;
    while byte.is_ascii() {
        if byte.is_ascii_alphanumeric() {
            table[byte as usize] = byte.to_ascii_lowercase();
        }
        byte += 1;
    }
    table
};

/// A rolling hash of the 50 characters at each position.
fn shingle_hashes(normal: &str) -> Vec<u32> {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    const LEAVING: u64 = BASE.wrapping_pow(SHINGLE as u32 + 1);
    let roll = |hash: u64, letter: u32| hash.wrapping_add(letter.into()).wrapping_mul(BASE);
    let mut letters = Vec::with_capacity(SHINGLED);
    letters.extend(normal.chars().take(SHINGLED).map(u32::from));
    let Some((first, entering)) = letters.split_at_checked(SHINGLE) else { return Vec::new() };
    let mut hash = first.iter().copied().fold(0, roll);
    let start = (hash >> 32) as u32;
    let rolled = iter::zip(entering, &letters).map(|(&entering, &leaving)| {
        hash = roll(hash, entering).wrapping_sub(LEAVING.wrapping_mul(leaving.into()));
        (hash >> 32) as u32
    });
    iter::once(start).chain(rolled).collect()
}

/// Winnowing: the smallest hash of every 25 in a row. The choice depends on content alone, so two
/// texts that share 124 characters, at whatever offsets, share three shingles.
fn winnow(hashes: &[u32]) -> Vec<u32> {
    let width = STRIDE.min(hashes.len()).max(1);
    let mut picked = Vec::with_capacity(hashes.len() / 10);
    let mut ahead = [u32::MAX; STRIDE];
    // A window is the end of one block and the start of the next, so block-wise running minima
    // give every window's in linear time.
    for start in (0..(hashes.len() + 1).saturating_sub(width)).step_by(width) {
        let (block, next) = hashes[start..].split_at(width);
        let mut min = u32::MAX;
        for (slot, &hash) in iter::zip(&mut ahead[..width], block).rev() {
            min = min.min(hash);
            *slot = min;
        }
        min = u32::MAX;
        for (&rest, &entering) in iter::zip(&ahead[..width], iter::once(&u32::MAX).chain(next)) {
            min = min.min(entering);
            let smallest = min.min(rest);
            if picked.last() != Some(&smallest) {
                picked.push(smallest);
            }
        }
    }
    // Minima are small numbers, and the index wants them spread evenly.
    picked.iter_mut().for_each(|hash| *hash = mix_bits(*hash));
    picked
}

fn mix_bits(hash: u32) -> u32 {
    let hash = (hash ^ (hash >> 16)).wrapping_mul(0x7feb_352d);
    let hash = (hash ^ (hash >> 15)).wrapping_mul(0x846c_a68b);
    hash ^ (hash >> 16)
}

fn sketches(shingles: &[u32]) -> Option<[u64; SKETCHES]> {
    shingles.first()?;
    let mut order = 0;
    let mut minimum = || {
        order += 1;
        // Each odd multiplier puts the evenly spread hashes in another order.
        let multiplier = mix_bits(order) | 1;
        shingles.iter().fold(u32::MAX, |min, shingle| min.min(shingle.wrapping_mul(multiplier)))
    };
    Some([(); SKETCHES].map(|()| {
        xxh3_64([(); MINIMA_PER_SKETCH].map(|()| minimum().to_le_bytes()).as_flattened())
    }))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 128, rng_seed: RngSeed::Fixed(42), failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_fast_normal_form_is_the_plain_one(text in "[aeZ9 .é\u{301}ßİﬁＡ①Я中ᄀ\u{1161}\u{200b}]{0,40}") {
            let plain = text.nfkc().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric());
            prop_assert_eq!(normalise_message("", &text).0, plain.collect::<String>());
        }

        #[test]
        fn winnowing_picks_each_windows_minimum(hashes in prop::collection::vec(any::<u32>(), 1..120)) {
            let minima = hashes.windows(STRIDE.min(hashes.len())).flat_map(|all| all.iter().min());
            let mut expected: Vec<_> = minima.copied().map(mix_bits).collect();
            expected.dedup();
            prop_assert_eq!(winnow(&hashes), expected);
        }

        #[test]
        fn a_passage_of_124_characters_gives_three_shingles_at_any_offset(
            passage in "[a-zа-я]{124}", before in "[a-z]{0,200}", after in "[a-z]{0,200}",
        ) {
            let alone = TextFingerprint::of("", &passage).strict.shingles;
            let inside = TextFingerprint::of("", &format!("{before}{passage}{after}")).strict.shingles;
            prop_assert!(alone.iter().filter(|shingle| inside.contains(shingle)).count() >= 3);
        }
    }
}

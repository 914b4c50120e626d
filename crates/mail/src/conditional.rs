//! Reduces the text that only some clients or views display to what it adds to the body.

use foldhash::HashSet;

use crate::text::{Anchor, Gap, Text};

/// A candidate with fewer new words differs from the body only in formatting.
const MIN_NEW_WORDS: usize = 4;

/// Returns the sentences of `candidates` that are mostly not in `body`. A word is in `body` if it
/// forms a bigram of `body` with one of its neighbours.
pub(crate) fn subtract_body(candidates: &[Text], body: &Text) -> Text {
    let mut difference = Text::default();
    let is_same =
        |candidate: &Text| candidate.as_str().is_empty() || candidate.as_str() == body.as_str();
    let mut bigrams = HashSet::default();
    if !candidates.iter().all(is_same) {
        bigrams.reserve(body.len().min(1 << 20) / 6);
        insert_bigrams(body.as_str(), &mut bigrams);
    }
    for candidate in candidates.iter().filter(|candidate| !is_same(candidate)) {
        for sentence in find_new_sentences(candidate.as_str(), &bigrams) {
            difference.gap(Gap::Line);
            difference.push_lines(sentence);
            insert_bigrams(sentence, &mut bigrams);
        }
        difference.gap(Gap::Paragraph);
    }
    difference
}

/// Appends the anchors of `candidates` whose targets `body` lacks to `output`, with their text.
pub(crate) fn push_new_anchors(candidates: &[Text], body: &Text, output: &mut Text) {
    if candidates.iter().all(|candidate| candidate.anchors.is_empty()) {
        return;
    }
    let mut targets: HashSet<&str> = body.anchors.iter().map(|anchor| &*anchor.target).collect();
    for candidate in candidates {
        for anchor in candidate.anchors.iter().filter(|anchor| targets.insert(&anchor.target)) {
            let start = output.len();
            output.gap(Gap::Paragraph);
            output.push_flowing(&candidate.as_str()[anchor.span.clone()]);
            output
                .anchors
                .push(Anchor { span: start..output.len(), target: anchor.target.clone() });
        }
    }
}

fn insert_bigrams(text: &str, bigrams: &mut HashSet<[u32; 2]>) {
    let mut previous = 0;
    for_each_word(text, |word| {
        bigrams.insert([previous, word]);
        previous = word;
    });
}

fn find_new_sentences<'a>(text: &'a str, bigrams: &HashSet<[u32; 2]>) -> Vec<&'a str> {
    // For each word, whether it is in a known bigram; for each sentence, its range of words.
    let mut is_known: Vec<bool> = Vec::new();
    let mut sentences = Vec::new();
    let mut previous = 0;
    for sentence in split_sentences(text) {
        let start = is_known.len();
        for_each_word(sentence, |word| {
            let is_known_bigram = bigrams.contains(&[previous, word]);
            if let Some(is_previous_known) = is_known.last_mut() {
                *is_previous_known |= is_known_bigram;
            }
            is_known.push(is_known_bigram);
            previous = word;
        });
        sentences.push((sentence, start..is_known.len()));
    }
    let mut total_new_count = 0;
    sentences.retain(|(_, words)| {
        let new_count = is_known[words.clone()].iter().filter(|&&is_known| !is_known).count();
        let is_new = 2 * new_count >= words.len();
        total_new_count += if is_new { new_count } else { 0 };
        is_new
    });
    if total_new_count < MIN_NEW_WORDS {
        return Vec::new();
    }
    // A line without words, such as a URL, stays only directly after a new sentence.
    let mut end = None;
    sentences.retain(|(_, words)| {
        let is_retained = !words.is_empty() || end == Some(words.start);
        end = (!words.is_empty()).then_some(words.end);
        is_retained
    });
    sentences.into_iter().map(|(sentence, _)| sentence).collect()
}

/// Splits `text` after each line end and each sentence-final punctuation mark.
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split_inclusive(move |character| {
        let is_end = character == '\n'
            || character == '。'
            || character == ' ' && matches!(previous, '.' | '!' | '?');
        previous = character;
        is_end
    })
}

/// Calls `visit` with the case-insensitive FNV-1a hash of each word. Numbers and URLs are skipped: a
/// plain alternative spells out the list markers and links of the HTML. Each CJK character is
/// a word.
fn for_each_word(text: &str, mut visit: impl FnMut(u32)) {
    const OFFSET_BASIS: u32 = 0x811c_9dc5;
    let mut hash = OFFSET_BASIS;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if character == ':' && characters.as_str().starts_with("//") {
            let rest = characters.as_str();
            characters =
                rest[memchr::memchr2(b' ', b'\n', rest.as_bytes()).unwrap_or(rest.len())..].chars();
            hash = OFFSET_BASIS;
            continue;
        }
        let is_letter = character.is_alphabetic();
        if is_letter {
            hash = (hash ^ u32::from(character.to_ascii_lowercase())).wrapping_mul(0x0100_0193);
        }
        if hash != OFFSET_BASIS && (!is_letter || matches!(character, '\u{3040}'..='\u{9fff}')) {
            visit(std::mem::replace(&mut hash, OFFSET_BASIS));
        }
    }
    if hash != OFFSET_BASIS {
        visit(hash);
    }
}

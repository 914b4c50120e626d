//! Finds the request patterns in a text.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::phrases::{PATTERNS, Request};

/// The maximum distance between the two halves of a pattern.
const MAX_GAP_BYTES: usize = 40;
/// These turn "send us your password" into a reassurance.
const NEGATIONS: [&str; 5] = ["never ", "will not ask", "won't ask", "do not ", "don't "];
/// A sentence with one of these is small print about gift cards, not a request for them.
const GIFT_CARD_TERMS: [&str; 12] = [
    "not apply",
    "not valid",
    "exclud",
    "exclusion",
    "cannot be",
    "can't be",
    "may not be",
    "not be used",
    "not eligible",
    "not redeemable",
    "% off",
    "terms",
];
/// A sentence with one of these warns of payment fraud.
const FRAUD_WARNINGS: [&str; 9] = [
    "will never",
    "would never",
    "will not change",
    "not notify",
    "not inform",
    "if you receive",
    "should you receive",
    "beware",
    "purporting",
];

struct PhraseRole {
    pattern_index: usize,
    is_first_half: bool,
}

static PHRASES: LazyLock<(AhoCorasick, Vec<PhraseRole>)> = LazyLock::new(|| {
    let halves = PATTERNS.iter().enumerate().flat_map(|(index, pattern)| {
        [(pattern.first, index, true), (pattern.second, index, false)]
    });
    let (phrases, roles): (Vec<&str>, Vec<_>) = halves
        .flat_map(|(list, pattern_index, is_first_half)| {
            list.split_terminator('|')
                .map(move |phrase| (phrase, PhraseRole { pattern_index, is_first_half }))
        })
        .unzip();
    // This kind builds many times faster than a DFA, and the first verdict waits for it.
    let automaton =
        AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(phrases);
    (automaton.expect("the phrases are few and constant"), roles)
});

/// Returns the first match of each request in `lower`, which is folded and in lower case.
pub(super) fn find_requests(lower: &str) -> Vec<(Request, Range<usize>)> {
    let (automaton, roles) = &*PHRASES;
    let bytes: Vec<u8> =
        lower.bytes().map(|byte| if byte == b'\n' { b' ' } else { byte }).collect();
    let is_alphanumeric = |index: Option<usize>| {
        index.and_then(|index| bytes.get(index)).is_some_and(u8::is_ascii_alphanumeric)
    };
    let mut first_halves: Vec<Option<Range<usize>>> = vec![None; PATTERNS.len()];
    let mut matches: Vec<(Request, Range<usize>)> = Vec::new();
    for phrase in automaton.find_overlapping_iter(&bytes) {
        if is_alphanumeric(phrase.start().checked_sub(1)) || is_alphanumeric(Some(phrase.end())) {
            continue;
        }
        let PhraseRole { pattern_index, is_first_half } = roles[phrase.pattern()];
        let pattern = &PATTERNS[pattern_index];
        let start = match &first_halves[pattern_index] {
            _ if is_first_half => {
                first_halves[pattern_index] = Some(phrase.range());
                continue;
            }
            _ if pattern.first.is_empty() => phrase.start(),
            Some(half) if lower.get(half.end..phrase.start()).is_some_and(is_same_clause) => {
                half.start
            }
            _ => continue,
        };
        let span = start..phrase.end();
        if matches.iter().all(|(request, _)| *request != pattern.request)
            && is_affirmed(pattern.request, lower, &span)
        {
            matches.push((pattern.request, span));
        }
    }
    matches
}

fn is_same_clause(gap: &str) -> bool {
    gap.len() <= MAX_GAP_BYTES
        && !["\n\n", ". ", ".\n", "!", "?"].iter().any(|end| gap.contains(end))
}

/// Returns `span` of `text` with up to `margin` bytes on each side.
pub(super) fn widen<'a>(text: &'a str, span: &Range<usize>, margin: usize) -> &'a str {
    &text[text.floor_char_boundary(span.start.saturating_sub(margin))
        ..text.floor_char_boundary(span.end + margin)]
}

/// Whether the match at `span` is a request, and not its negation or small print about it.
fn is_affirmed(request: Request, text: &str, span: &Range<usize>) -> bool {
    let find_prefix = |margin: usize, ends: &[char]| {
        let before = &text[text.floor_char_boundary(span.start.saturating_sub(margin))..span.start];
        before.rsplit(ends).next().unwrap_or_default().replace('\n', " ")
    };
    let clause = find_prefix(MAX_GAP_BYTES, &['.', '!', '?', ',']);
    // "whenever" does not contain the word "never".
    let is_word_start = |(index, _)| !clause[..index].ends_with(char::is_alphabetic);
    let is_negated =
        NEGATIONS.iter().flat_map(|negation| clause.match_indices(negation)).any(is_word_start);
    let sentence_start = find_prefix(160, &['.', '!', '?']);
    match request {
        Request::GiftCards => {
            let after = &text[span.end..text.floor_char_boundary(span.end + 80)];
            let sentence = [
                &sentence_start,
                &text[span.clone()],
                after.split(['.', '!', '?']).next().unwrap_or_default(),
            ]
            .concat();
            !is_negated && !GIFT_CARD_TERMS.iter().any(|term| sentence.contains(term))
        }
        // "Do not use the old account" still announces a change.
        Request::BankChange => {
            let is_warning = FRAUD_WARNINGS.iter().any(|warning| sentence_start.contains(warning));
            !is_warning
                && !text[span.clone()].contains(" not ")
                && !text[span.clone()].contains("never")
        }
        _ => !is_negated || clause.contains("if you"),
    }
}

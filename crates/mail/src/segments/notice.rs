//! Recognises gateway banners, disclaimers and list footers, one sentence at a time.
//!
//! A sentence is boilerplate only if nearly all its words are in the lexicon and it requests
//! nothing, so a sender cannot hide a request by placing it in a disclaimer.

use std::ops::Range;

use super::lexicon::{Class, Token, Tokenizer};
use super::{SegmentKind, Span};

/// A longer sentence is never boilerplate.
const MAX_SENTENCE_BYTES: usize = 1200;
/// A longer paragraph is classified in parts, which bounds memory.
const MAX_PARAGRAPH_SENTENCES: usize = 64;
/// Unknown words that a sentence may have, at one per `KNOWN_WORDS_PER_UNKNOWN` known words. A legal
/// or banner term counts as two.
const MAX_UNKNOWN_WORDS: usize = 5;
const KNOWN_WORDS_PER_UNKNOWN: usize = 3;
const MIN_CONTINUATION_WORDS: usize = 3;
/// Capitalised unknown words that a sentence may have: a company's name and address.
const MAX_NAME_WORDS: usize = 10;
/// The line lengths at which mail clients wrap plain text.
const WRAPPED_LINE_BYTES: Range<usize> = 56..101;

/// What a sentence is, without regard to its neighbours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// Boilerplate wherever it stands.
    Anchor(SegmentKind),
    /// Boilerplate if it is next to an anchor.
    Continuation,
    /// Boilerplate if it follows a disclaimer in its paragraph: "Thank you."
    Closing,
    /// Has no request word, but too little evidence of boilerplate.
    Unrecognised,
    Request,
}

/// Appends the spans of `text[range]`, which has no quoted lines, to `spans`.
pub(super) fn push_spans(
    text: &str,
    range: Range<usize>,
    tokenizer: &mut Tokenizer,
    spans: &mut Vec<Span>,
) {
    let mut paragraph = Vec::new();
    let mut start = range.start;
    while start < range.end {
        let end = start + find_sentence_end(&text[..range.end], start, tokenizer);
        let sentence = &text[start..end];
        let verdict = if sentence.len() > MAX_SENTENCE_BYTES {
            Verdict::Request
        } else {
            match classify_sentence(tokenizer.tokenize(sentence)) {
                Verdict::Closing | Verdict::Continuation if sentence.contains('?') => {
                    Verdict::Request
                }
                verdict => verdict,
            }
        };
        paragraph.push((start..end, verdict));
        if sentence.ends_with("\n\n")
            || end == range.end
            || paragraph.len() == MAX_PARAGRAPH_SENTENCES
        {
            push_paragraph(&paragraph, spans);
            paragraph.clear();
        }
        start = end;
    }
}

fn push_paragraph(sentences: &[(Range<usize>, Verdict)], spans: &mut Vec<Span>) {
    let anchor_kind = |(_, verdict): &(_, Verdict)| match *verdict {
        Verdict::Anchor(kind) => Some(kind),
        _ => None,
    };
    let is_recognised =
        |(_, verdict): &(_, Verdict)| matches!(verdict, Verdict::Anchor(_) | Verdict::Continuation);
    let last_recognised = sentences.iter().rposition(is_recognised);
    // The kind of the notice that the previous sentence belongs to.
    let mut current = spans
        .last()
        .map(|span| span.kind)
        .filter(|kind| *kind != SegmentKind::Own && *kind != SegmentKind::Quoted);
    let mut has_anchor = false;
    for (index, (range, verdict)) in sentences.iter().enumerate() {
        let next = || {
            let following = sentences[index..].iter();
            following.take_while(|sentence| is_recognised(sentence)).find_map(anchor_kind)
        };
        let is_inside = has_anchor && last_recognised.is_some_and(|last| index < last);
        let (kind, is_scored) = match *verdict {
            Verdict::Anchor(kind) => (Some(kind), false),
            Verdict::Continuation => (current.or_else(next), false),
            Verdict::Closing if has_anchor && current != Some(SegmentKind::Banner) => {
                (current, false)
            }
            Verdict::Closing | Verdict::Unrecognised if is_inside => (current, true),
            _ => (None, true),
        };
        has_anchor |= kind.is_some();
        if kind.is_some() || !is_inside {
            current = kind;
        }
        let span = match kind {
            Some(kind) => Span { kind, range: range.clone(), is_scored },
            None => Span::own(range.clone()),
        };
        span.push_onto(spans);
    }
}

/// Returns the length of the sentence at `text[start..]`, with the white space after it.
fn find_sentence_end(text: &str, start: usize, tokenizer: &mut Tokenizer) -> usize {
    let rest = &text[start..];
    let bytes = rest.as_bytes();
    for (index, &byte) in bytes.iter().enumerate() {
        let is_spaced = || bytes.get(index + 1).is_some_and(u8::is_ascii_whitespace);
        let is_end = match byte {
            b'!' | b'?' => is_spaced(),
            b']' => bytes[0] == b'[' && is_spaced(),
            b'.' => is_spaced() && !is_abbreviation(&rest[..index], &rest[index + 1..]),
            b'\n' => !is_soft_break(text, start + index, tokenizer),
            _ => false,
        };
        if is_end {
            return rest.len() - rest[index + 1..].trim_ascii_start().len();
        }
    }
    rest.len()
}

/// Whether the full stop between `before` and `after` ends an abbreviation and not a sentence.
fn is_abbreviation(before: &str, after: &str) -> bool {
    let word = before.rsplit([' ', '\n', '.', '(']).next().unwrap_or_default();
    let is_before_number =
        after.trim_ascii_start().starts_with(|first: char| first.is_ascii_digit());
    word.len() == 1
        || word.len() <= 3 && is_before_number
        || ["Corp", "Inc", "Ltd", "etc"].contains(&word)
            && after
                .trim_ascii_start()
                .starts_with(|first: char| first.is_lowercase() || first == '(')
        || ["co", "pvt", "reg", "bzw", "ggf", "art", "lgs", "tel"]
            .iter()
            .any(|abbreviation| word.eq_ignore_ascii_case(abbreviation))
}

/// Whether the line break at `offset` only wraps a sentence.
fn is_soft_break(text: &str, offset: usize, tokenizer: &mut Tokenizer) -> bool {
    let line = text[..offset].rsplit('\n').next().unwrap_or_default();
    let next = &text[offset + 1..];
    let is_unfinished = line
        .ends_with(|last: char| last.is_alphanumeric() || ",;-)/'\"".contains(last))
        || line.strip_suffix('.').is_some_and(|before| is_abbreviation(before, next));
    is_unfinished
        && line.contains(' ')
        && (next.starts_with(char::is_lowercase) && line.len() >= WRAPPED_LINE_BYTES.start / 2
            || next.starts_with(|first: char| first.is_alphanumeric() || first == '(')
                && WRAPPED_LINE_BYTES.contains(&line.len())
                && !line.contains('|')
                && !starts_sentence(next, tokenizer))
}

/// Whether `text` starts with a word in title case that is not a name: a word of the lexicon, or
/// one that a function word follows.
fn starts_sentence(text: &str, tokenizer: &mut Tokenizer) -> bool {
    let head = &text[..text.floor_char_boundary(WRAPPED_LINE_BYTES.start)];
    let word = head.split(|character: char| !character.is_alphabetic()).next().unwrap_or_default();
    word.starts_with(char::is_uppercase)
        && word.ends_with(char::is_lowercase)
        && !head[word.len()..].starts_with(['.', ','])
        && match tokenizer.tokenize(head) {
            [first, second, ..] => !first.is(Class::Capitalised) || second.is(Class::Function),
            _ => false,
        }
}

fn classify_sentence(tokens: &[Token]) -> Verdict {
    let count = |class| tokens.iter().filter(|token| token.is(class)).count();
    if count(Class::Request) > 0
        || count(Class::Url) > 0 && count(Class::Link) == 0
        || has_unguarded_action(tokens)
    {
        return Verdict::Request;
    }
    let known_count =
        tokens.iter().filter(|token| is_content_word(**token)).count() + count(Class::Strong);
    let name_count = count(Class::Capitalised);
    let name_limit = MAX_NAME_WORDS.min(known_count + 3 * count(Class::Strong));
    let unknown_count = count(Class::Unknown) + name_count.saturating_sub(name_limit);
    let term_count = count(Class::Legal) + count(Class::Banner);
    if unknown_count > MAX_UNKNOWN_WORDS.min((known_count + term_count) / KNOWN_WORDS_PER_UNKNOWN)
        || tokens.split(|token| is_clause_boundary(*token)).any(is_foreign_clause)
    {
        return Verdict::Unrecognised;
    }
    let weight = |class| {
        let terms = tokens.iter().filter(|token| token.is(class));
        terms.map(|token| 1 + usize::from(token.is(Class::Strong))).sum::<usize>()
    };
    let (banner, disclaimer) = (weight(Class::Banner), weight(Class::Legal) + weight(Class::List));
    let words = || tokens.iter().filter(|token| !token.is_punctuation());
    // One weak term, or a warning such as "Do not open attachments", is little evidence, so the
    // rest of the sentence must be more familiar than an anchor's.
    let is_familiar = known_count >= MIN_CONTINUATION_WORDS
        && count(Class::Unknown) + name_count <= known_count / (2 * KNOWN_WORDS_PER_UNKNOWN);
    let is_closing =
        |token: &Token| token.is_any(&[Class::SignOff, Class::Conjunction, Class::Email]);
    match banner.max(disclaimer) {
        2.. if banner >= disclaimer => Verdict::Anchor(SegmentKind::Banner),
        2.. => Verdict::Anchor(SegmentKind::Disclaimer),
        1 if banner == 1 && words().count() == 1 => Verdict::Anchor(SegmentKind::Banner),
        1 if is_familiar || words().all(|token| is_content_word(*token)) => Verdict::Continuation,
        // A rule of dashes has no words.
        0 if words().count() == 0 || is_familiar && count(Class::Action) > 0 => {
            Verdict::Continuation
        }
        0 if words().all(is_closing) => Verdict::Closing,
        _ => Verdict::Unrecognised,
    }
}

fn is_content_word(token: Token) -> bool {
    use Class::*;
    token.is_any(&[Vocabulary, Legal, Banner, List, Action, Condition, Negation])
        && !token.is(Function)
}

fn is_clause_boundary(token: Token) -> bool {
    token.is_punctuation() || token.is(Class::Conjunction)
}

/// Whether a clause is mostly unknown words, as one spliced into a copied sentence is.
fn is_foreign_clause(clause: &[Token]) -> bool {
    let count = |class| clause.iter().filter(|token| token.is(class)).count();
    let known_count = clause.iter().filter(|token| is_content_word(**token)).count();
    count(Class::Unknown) > known_count.max(1)
}

/// Whether an `Action` token is outside the scope of every negation and condition.
fn has_unguarded_action(tokens: &[Token]) -> bool {
    let last_disjunction = tokens.iter().rposition(|token| token.is(Class::Disjunction));
    let (mut is_guarded, mut is_pending) = (false, false);
    for (index, token) in tokens.iter().enumerate() {
        // "Do not reply, click links or open attachments" is one clause.
        let is_in_list = token.is(Class::Comma)
            && last_disjunction.is_some_and(|last| index < last && last - index <= 8);
        if is_clause_boundary(*token) && !is_in_list {
            if is_pending {
                return true;
            }
            is_guarded = false;
        }
        is_guarded |= token.is_any(&[Class::Negation, Class::Condition]);
        is_pending =
            !token.is(Class::Negation) && (is_pending || token.is(Class::Action) && !is_guarded);
    }
    is_pending
}

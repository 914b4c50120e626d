//! Recognises signature blocks and mail clients' footers, one line at a time.

use std::ops::Range;

use super::lexicon::{Class, Token, Tokenizer};
use super::{SegmentKind, Span};

const MAX_SIGNATURE_LINES: usize = 24;
const MAX_LINE_BYTES: usize = 400;
/// Lines such as a slogan, which stay in the scored text.
const MAX_UNRECOGNISED_LINES: usize = 2;
const MAX_UNRECOGNISED_TOKENS: usize = 16;
const MAX_NAME_TOKENS: usize = 5;
/// Words in one field of a line: a name, a title or a street address.
const MAX_FIELD_NAME_WORDS: usize = 8;
const PHONE_DIGITS: Range<usize> = 7..24;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LineKind {
    /// `--`, or a rule.
    Delimiter,
    /// "Kind regards,"
    SignOff,
    /// "Sent from my phone"
    ClientFooter,
    Name,
    /// Has a job title, a company form or a phone number.
    Identity {
        starts_with_name: bool,
    },
    /// Has an email address or a URL.
    Address,
    /// Any other line of names, numbers and signature words.
    Detail,
    Unrecognised,
    /// Own text, which no signature extends over.
    Prose,
}

/// Appends `text[range]` to `spans` as own text, less the signature at its end.
pub(super) fn push_spans(
    text: &str,
    range: Range<usize>,
    tokenizer: &mut Tokenizer,
    spans: &mut Vec<Span>,
) {
    let mut lines = Vec::new();
    let mut end = range.end;
    while end > range.start && lines.len() < MAX_SIGNATURE_LINES {
        let content = text[range.start..end].trim_end();
        let start = content.rfind('\n').map_or(0, |index| index + 1);
        lines.push((range.start + start..end, classify_line(&content[start..], tokenizer)));
        end = range.start + start;
    }
    lines.reverse();
    let kinds: Vec<LineKind> = lines.iter().map(|(_, kind)| *kind).collect();
    // One paragraph of own text may follow a signature: a postscript or a request.
    let block = (0..kinds.len()).find_map(|start| {
        let is_first_line = start == 0 && end == range.start;
        Some(start..start + measure_block(&kinds, start, is_first_line)?)
    });
    Span::own(range.start..end).push_onto(spans);
    for (index, (range, kind)) in lines.into_iter().enumerate() {
        let is_in_block = block.as_ref().is_some_and(|block| block.contains(&index));
        let span = if is_in_block || kind == LineKind::ClientFooter {
            Span { kind: SegmentKind::Signature, range, is_scored: kind == LineKind::Unrecognised }
        } else {
            Span::own(range)
        };
        span.push_onto(spans);
    }
}

/// Returns the line count of the signature that starts at `kinds[start]`, if one does.
fn measure_block(kinds: &[LineKind], start: usize, is_first_line: bool) -> Option<usize> {
    use LineKind::*;
    let mut unrecognised_count = 0;
    let length = kinds[start..].iter().position(|kind| {
        unrecognised_count += usize::from(*kind == Unrecognised);
        *kind == Prose || unrecognised_count > MAX_UNRECOGNISED_LINES
    });
    let mut block = &kinds[start..length.map_or(kinds.len(), |length| start + length)];
    while let [rest @ .., Unrecognised] = block
        && (length.is_some() || rest.len() < 3)
    {
        block = rest;
    }
    let identity_count = block.iter().filter(|kind| matches!(kind, Identity { .. })).count();
    let contact_count = identity_count + block.iter().filter(|kind| **kind == Address).count();
    let follows_sign_off = start > 0 && kinds[start - 1] == SignOff;
    let is_signature = match block {
        [Delimiter, Name | Identity { .. } | SignOff, ..] => contact_count > 0 || length.is_none(),
        [Name | Identity { .. }, ..] if follows_sign_off => contact_count > 0,
        [Name, second, ..] if !matches!(second, Unrecognised | SignOff) => {
            identity_count > usize::from(is_first_line || length.is_some())
        }
        [Identity { starts_with_name: true }, ..] => contact_count > 1 && length.is_none(),
        _ => false,
    };
    is_signature.then_some(block.len())
}

fn classify_line(line: &str, tokenizer: &mut Tokenizer) -> LineKind {
    use Class::*;
    if line.len() > MAX_LINE_BYTES {
        return LineKind::Prose;
    }
    if !line.contains(char::is_alphanumeric) {
        return LineKind::Delimiter;
    }
    let mut tokens: Vec<Token> = Vec::new();
    let mut has_long_field = false;
    for field in line.split(['|', '•', '·', ',']) {
        let field = strip_label(field);
        let field_tokens = tokenizer.tokenize(field);
        has_long_field |= field_tokens.iter().filter(|token| token.is(Capitalised)).count()
            > MAX_FIELD_NAME_WORDS;
        tokens.extend(field_tokens.iter().filter(|token| !token.is_punctuation()));
    }
    let count = |classes: &[Class]| tokens.iter().filter(|token| token.is_any(classes)).count();
    let lowercase_count = count_lowercase_words(line);
    let is_capitalised = lowercase_count == 0;
    // "New York" and "First Bank" are names; "pay the new account" is not.
    if count(&[Request]) > 0 || count(&[Action]) > usize::from(is_capitalised) || has_long_field {
        return LineKind::Prose;
    }
    if tokens.first().is_some_and(|token| token.is(Mobile))
        && count(&[Device]) > 0
        && count(&[Unknown, Capitalised]) <= 2
    {
        return LineKind::ClientFooter;
    }
    if tokens.first().is_some_and(|token| token.is(SignOff))
        && count(&[SignOff, Conjunction]) == tokens.len()
    {
        return LineKind::SignOff;
    }
    let has_phone = has_phone_number(line);
    let is_sentence = line.ends_with(['.', '!', '?']) && lowercase_count > 1;
    let free_count = count(&[Unknown]) + count(&[Vocabulary]).min(lowercase_count) / 2;
    let is_field_list = lowercase_count <= 1 || free_count <= 1 && count(&[Signature, Title]) > 0;
    let has_signature_word = count(&[Signature, Title]) > 0;
    let is_title_case_sentence = !has_signature_word
        && (count(&[Function]) > 2 || count(&[Number]) == 0 && tokens.len() > MAX_FIELD_NAME_WORDS);
    if !is_field_list
        || is_title_case_sentence
        || line.ends_with(['?', ':']) && tokens.len() > 2
        || is_sentence && count(&[Signature]) < 2
    {
        let is_slogan =
            tokens.len() <= MAX_UNRECOGNISED_TOKENS && count(&[Url, Email]) == 0 && !has_phone;
        return if is_slogan { LineKind::Unrecognised } else { LineKind::Prose };
    }
    let starts_with_name = tokens.first().is_some_and(|token| token.is(Capitalised));
    if has_phone || count(&[Title]) > 0 {
        LineKind::Identity { starts_with_name }
    } else if count(&[Url, Email]) > 0 {
        LineKind::Address
    } else if count(&[Capitalised]) > 0
        && count(&[Number, Action]) == 0
        && is_capitalised
        && tokens.len() <= MAX_NAME_TOKENS
        && !line.ends_with([',', ':', '!', '?'])
    {
        LineKind::Name
    } else {
        LineKind::Detail
    }
}

fn has_phone_number(line: &str) -> bool {
    let is_number_part =
        |character: char| character.is_ascii_digit() || " +-.()".contains(character);
    let is_iso_date =
        |run: &str| run.split(' ').any(|part| part.split('-').map(str::len).eq([4, 2, 2]));
    line.split(|character| !is_number_part(character)).any(|run| {
        PHONE_DIGITS.contains(&run.bytes().filter(u8::is_ascii_digit).count()) && !is_iso_date(run)
    })
}

/// Removes a one-letter label such as the `M` of `M: 555 0143`, which is not a word.
fn strip_label(field: &str) -> &str {
    let field = field.trim_start();
    match field.as_bytes() {
        [letter, b':' | b'.' | b' ', ..] if letter.is_ascii_alphabetic() && *letter != b'I' => {
            &field[2..]
        }
        _ => field,
    }
}

/// Counts the words of more than three letters that are all lowercase, which excludes the
/// particles of names and titles: "van", "of", "and".
fn count_lowercase_words(line: &str) -> usize {
    let words = line.split(' ').map(|word| word.trim_end_matches([',', '.', '!', '?']));
    words.filter(|word| word.len() > 3 && word.chars().all(char::is_lowercase)).count()
}

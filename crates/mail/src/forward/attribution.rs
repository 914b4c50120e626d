//! The line above a quoted or forwarded message: "On 9 March 2026, Ada <ada@example.com> wrote:".

use linkify::{LinkFinder, LinkKind};

use super::values::{address, find_year, has_time, is_prose};
use super::{Boundary, BoundaryKind, count_quote_marks, measure_next_depth, strip_quote_marks};
use crate::{Address, Mail};

const MAX_LINE_BYTES: usize = 400;
/// A shorter line was not wrapped by a mail client.
const MIN_WRAPPED_LINE_BYTES: usize = 40;
const MAX_NAME_WORDS: usize = 6;
/// Stems of "wrote". A line with both an address and a timestamp needs none.
const VERBS: [&str; 24] = [
    "wrote",
    "writes",
    "schrieb",
    "écrit",
    "escribió",
    "scritto",
    "schreef",
    "geschreven",
    "skrev",
    "kirjoitti",
    "kirjutas",
    "napsal",
    "napísal",
    "napisa",
    "pisze",
    "escreveu",
    "írta",
    "yazdı",
    "scris",
    "написа",
    "пишет",
    "写道",
    "寫道",
    "έγραψε",
];

/// Whether `line`, without its `>` marks, has the form of an attribution.
pub(crate) fn is_attribution(line: &str) -> bool {
    let Some(line) = line.strip_suffix([':', '：']).filter(|line| line.len() <= MAX_LINE_BYTES)
    else {
        return false;
    };
    let has_bracketed_address = line.contains('@') && line.contains(['<', '[', '(']);
    has_verb(line) || has_bracketed_address && has_time(line) && is_dated(line)
}

fn has_verb(text: &str) -> bool {
    VERBS.iter().any(|verb| text.contains(verb))
}

fn is_dated(text: &str) -> bool {
    let words = text.split(' ').filter(|word| !word.contains('@'));
    words.flat_map(str::bytes).filter(u8::is_ascii_digit).count() > 2
}

/// Parses the attribution at `text[start..]`, which may be wrapped over two lines.
pub(super) fn parse(text: &str, start: usize) -> Option<Boundary> {
    let mut lines = text[start..].split_inclusive('\n');
    let first_line = lines.next()?;
    let (first, depth) = (strip_quote_marks(first_line), count_quote_marks(first_line));
    let (line, length) = if is_attribution(first) {
        (first.to_owned(), first_line.len())
    } else {
        let is_wrapped = first.ends_with('<')
            || (MIN_WRAPPED_LINE_BYTES..MAX_LINE_BYTES).contains(&first.len())
                && !first.ends_with(['.', '!', '?', ':']);
        let second_line = lines.next().filter(|_| is_wrapped)?;
        let second = strip_quote_marks(second_line);
        let is_joined = second.ends_with(':')
            && count_quote_marks(second_line) == depth
            && (find_year(first).is_some() || has_time(first))
            && !is_dated(second);
        let line =
            is_joined.then(|| format!("{first} {second}")).filter(|line| is_attribution(line))?;
        (line, first_line.len() + second_line.len())
    };
    let end = start + length;
    let is_body_quoted = measure_next_depth(&text[end..]) > depth
        || text[end..].split('\n').take(3).any(|line| count_quote_marks(line) > depth);
    if !(is_body_quoted || is_dated(&line) || line.contains('@')) {
        return None;
    }
    let has_prose = line.split(|character: char| character.is_ascii_digit()).any(is_prose);
    Some(Boundary {
        range: start..end,
        mail: Mail { sender: find_author(&line), year: find_year(&line), ..Mail::default() },
        kind: BoundaryKind::Attribution,
        quote_depth: depth + usize::from(is_body_quoted),
        retained: has_prose.then_some(start..end).into_iter().collect(),
    })
}

fn find_author(line: &str) -> Option<Address> {
    let email = LinkFinder::new().kinds(&[LinkKind::Email]).links(line).last();
    let mailbox = match &email {
        Some(email) => address(&line[..email.end()])?,
        None => Address { name: Some(line.trim_end_matches([':', ' ']).to_owned()), address: None },
    };
    let name = mailbox.name.as_deref().and_then(extract_name);
    (name.is_some() || mailbox.address.is_some()).then_some(Address { name, ..mailbox })
}

/// Returns the display name at the end of `text`, without the date and the verbs around it.
fn extract_name(text: &str) -> Option<String> {
    if let Some((_, quoted)) = text.split_once(['"', '«', '„', '“']) {
        let name = quoted.split(['"', '»', '”', '“']).next()?.trim();
        return (!name.is_empty()).then(|| name.to_owned());
    }
    let is_date_part = |word: &&str| {
        word.starts_with(|first: char| first.is_ascii_digit() || "+-".contains(first))
            || is_time_zone(word.trim_end_matches(','))
            || ["AM", "PM", "Uhr", "UTC"].contains(&word.trim_end_matches(','))
    };
    let words: Vec<&str> = text.split(' ').collect();
    let after_date = words.rsplit(is_date_part).next()?;
    let is_name_part = |word: &&str| {
        !word.starts_with(char::is_lowercase)
            && !has_verb(word)
            && word.contains(char::is_alphabetic)
    };
    let name = &after_date
        [after_date.iter().position(is_name_part)?..=after_date.iter().rposition(is_name_part)?];
    (name.len() <= MAX_NAME_WORDS).then(|| name.join(" ").trim_end_matches(',').to_owned())
}

/// Matches `CET`, `PDT` and the like.
fn is_time_zone(word: &str) -> bool {
    matches!(word.len(), 3 | 4)
        && word.ends_with('T')
        && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

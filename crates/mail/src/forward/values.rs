//! Recognises addresses, dates and prose by their shape, in any language.

use linkify::{LinkFinder, LinkKind};

use crate::Address;
use crate::segments::has_request_word;

/// More words than this, besides addresses, are not one mailbox.
const MAX_NAME_WORDS: usize = 9;
/// A shorter text is a name even if it has a word such as "Billing".
const MIN_REQUEST_WORDS: usize = 5;
/// A name has few lowercase words of more than three letters.
const MAX_LOWERCASE_WORDS: usize = 3;
const MAX_DATE_WORDS: usize = 14;

/// Parses `Name <a@example.com>`, `Name [mailto:a@example.com]`, or either half alone.
pub(crate) fn address(value: &str) -> Option<Address> {
    // The last one, because a name can imitate an address.
    let email = LinkFinder::new().kinds(&[LinkKind::Email]).links(value).last();
    let address = email.as_ref().map(|email| email.as_str());
    let before = &value[..email.as_ref().map_or(value.len(), |email| email.start())];
    let before = before.trim_end_matches("mailto:").trim_end_matches(['<', '[', '(', ' ']);
    // Outlook's plain text repeats the address: `Name <a@example.com<mailto:a@example.com>>`.
    let name = address.and_then(|address| before.strip_suffix(address)).unwrap_or(before);
    let name = name
        .trim_end_matches(['<', '['])
        .trim_matches([' ', '"', '\'', '*', '«', '»', '„', '“', '”']);
    let name = (!name.is_empty()).then(|| name.to_owned());
    (name.is_some() || address.is_some())
        .then(|| Address { name, address: address.map(str::to_owned) })
}

/// Splits a list of mailboxes. A comma separates only after an address, as a name may have one.
pub(super) fn split_mailboxes(list: &str) -> impl Iterator<Item = &str> {
    let mut has_address = false;
    list.split(move |character| {
        let is_separator = character == ';' || character == ',' && has_address;
        has_address = !is_separator && (has_address || character == '@');
        is_separator
    })
}

/// Whether `value` ends with an email address.
pub(super) fn is_mailbox_list(value: &str) -> bool {
    let last_word = value.trim_end_matches(['>', ']', ')', ',', ';', ' ']).rsplit(' ').next();
    last_word.is_some_and(|word| word.contains('@')) && !is_prose(value)
}

pub(super) fn find_year(date: &str) -> Option<u16> {
    let numbers = date.split(|character: char| !character.is_ascii_digit());
    numbers.filter_map(|number| number.parse().ok()).find(|year| (1970..2200).contains(year))
}

/// Whether `text` has a time of day, `9:30` or `09.30`.
pub(super) fn has_time(text: &str) -> bool {
    text.as_bytes().array_windows().any(|[hour, separator, tens, units]| {
        matches!(separator, b':' | b'.')
            && [hour, tens, units].iter().all(|digit| digit.is_ascii_digit())
    })
}

/// Whether `value` is short, and has a year and a time of day.
pub(super) fn is_timestamp(value: &str) -> bool {
    let digit_count = value.bytes().filter(u8::is_ascii_digit).count();
    has_time(value)
        && (find_year(value).is_some() || digit_count >= 8)
        && !value.contains('@')
        && value.split(' ').count() <= MAX_DATE_WORDS
}

/// Whether `value` has a URL or a sentence where names, addresses or a date are expected.
pub(super) fn is_prose(value: &str) -> bool {
    let is_sentence = |entry: &str| {
        let words = collect_words(entry);
        let is_lowercase = |word: &&&str| word.len() > 3 && word.chars().all(char::is_lowercase);
        words.len() > MAX_NAME_WORDS
            || words.iter().filter(is_lowercase).count() > MAX_LOWERCASE_WORDS
    };
    let is_request = |mailbox: &str| {
        let words = collect_words(mailbox);
        words.len() >= MIN_REQUEST_WORDS && has_request_word(&words.join(" "))
    };
    has_url(value)
        || value.split([',', ';', '>']).any(is_sentence)
        || value.split_inclusive('@').any(is_request)
}

/// Returns the words of `text` that start with a letter and are not addresses.
fn collect_words(text: &str) -> Vec<&str> {
    let is_word = |word: &&str| !word.contains('@') && word.starts_with(char::is_alphabetic);
    text.split([' ', ',', ';', '"']).filter(is_word).collect()
}

pub(super) fn has_url(text: &str) -> bool {
    let is_url = |word: &str| {
        let host = word.split_once('/').map_or("", |(host, _)| host);
        word.contains("://")
            || word.starts_with("www.")
            || host.contains('.') && !host.contains('@')
    };
    text.split([' ', '<']).any(is_url)
}

//! Finds phone numbers and cryptocurrency addresses in a text.

use std::ops::Range;

/// Returns the spans of `text` that have the form of a phone number: 10 to 15 digits in groups,
/// or after a `+`. The letter O counts as a zero inside a group, as callback scams write it.
pub(super) fn find_phone_numbers(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut spans = Vec::new();
    let mut index = 0;
    while index < bytes.len() {
        let follows_token = index > 0
            && (bytes[index - 1].is_ascii_alphanumeric() || b"#$/=_".contains(&bytes[index - 1]));
        if !(bytes[index].is_ascii_digit() || bytes[index] == b'+') || follows_token {
            index += 1;
            continue;
        }
        let start = index;
        let (mut end, mut digit_count, mut group_count, mut gap) = (index + 1, 0, 0, 1);
        index += usize::from(bytes[start] == b'+');
        while let Some(&byte) = bytes.get(index).filter(|_| gap <= 3) {
            let is_letter_zero = matches!(byte, b'O' | b'o') && gap == 0;
            if byte.is_ascii_digit() || is_letter_zero {
                group_count += usize::from(gap > 0);
                (end, gap) = (index + 1, 0);
                digit_count += 1;
            } else if b" -.()[]{}~*".contains(&byte) {
                gap += 1;
            } else {
                break;
            }
            index += 1;
        }
        index = end;
        let number = &text[start..end];
        let is_date = number.len() > 5
            && (number.starts_with("19") || number.starts_with("20"))
            && matches!(bytes[start + 4], b'-' | b'.');
        let is_ip = number.parse::<std::net::Ipv4Addr>().is_ok();
        let precedes_token =
            bytes.get(end).is_some_and(|byte| byte.is_ascii_alphanumeric() || b":/".contains(byte));
        let is_grouped =
            (2..=6).contains(&group_count) || bytes[start] == b'+' || digit_count <= 11;
        if (10..=15).contains(&digit_count) && is_grouped && !is_date && !is_ip && !precedes_token {
            spans.push(start..end);
        }
    }
    spans
}

/// Returns the digits of a phone number, after its `+` if it has one.
pub(super) fn normalise_phone_number(number: &str) -> String {
    number
        .replace(['O', 'o'], "0")
        .chars()
        .filter(|character| character.is_ascii_digit() || *character == '+')
        .collect()
}

/// Returns the words of `text` that have the form of a Bitcoin, Litecoin or Ethereum address.
pub(super) fn find_wallets(text: &str) -> impl Iterator<Item = &str> {
    let words = text
        .split_whitespace()
        .map(|word| word.trim_matches(|character: char| !character.is_ascii_alphanumeric()));
    words
        .filter(|word| {
            (26..=62).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
        .filter(|word| {
            let is_base58 = word.len() <= 35
                && word.starts_with(['1', '3', 'L'])
                && !word.contains(['0', 'O', 'I', 'l'])
                && word.contains(char::is_uppercase)
                && word.contains(char::is_lowercase);
            let is_ethereum = word.strip_prefix("0x").is_some_and(|digits| {
                digits.len() == 40 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
            });
            is_base58
                || is_ethereum
                || word.len() >= 39 && (word.starts_with("bc1") || word.starts_with("ltc1"))
        })
}

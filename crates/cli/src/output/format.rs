//! Formats values for a person.

use phishcheck::{
    Explanation,
    text::{defang_text, escape_controls},
};

/// The maximum number of highlighted words that are listed for each direction.
const MAX_LISTED_WORDS: usize = 8;

/// Lists the distinct words with the largest attribution towards unwanted if `is_unwanted`, else
/// towards legitimate.
pub fn list_top_words(explanation: &Explanation, is_unwanted: bool) -> String {
    let mut words: Vec<&str> = Vec::new();
    for highlight in explanation.highlights() {
        // The list is comma-separated.
        let text = highlight.text().trim_end_matches([',', '.', ';', ':']);
        let is_new = !text.is_empty() && !words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if is_new && (highlight.weight() > 0.0) == is_unwanted && words.len() < MAX_LISTED_WORDS {
            words.push(text);
        }
    }
    defang_text(&words.join(", "))
}

/// Formats `probability` as an integer percentage, and never as 0% or 100%.
pub fn format_percent(probability: f64) -> String {
    match 100.0 * probability {
        ..1.0 => "<1%".to_owned(),
        99.0.. => ">99%".to_owned(),
        percent => format!("{percent:.0}%"),
    }
}

/// Escapes a file name, address or Message-ID, which must stay searchable. It is defanged only if
/// it looks like a URL.
pub fn escape_identifier(text: &str) -> String {
    let is_url = text.contains("://") || text.to_ascii_lowercase().contains("www.");
    if is_url { defang_text(text) } else { escape_controls(text) }
}

/// Removes the start of `text` if it exceeds `max_chars`: the end of an address names its domain.
pub fn truncate_start(text: &str, max_chars: usize) -> String {
    match text.chars().count().checked_sub(max_chars) {
        None | Some(0) => text.to_owned(),
        Some(excess) => format!("…{}", text.chars().skip(excess + 1).collect::<String>()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_is_defanged_only_if_it_is_a_url() {
        assert_eq!(escape_identifier("https://a.example/b"), "hxxps://a[.]example/b");
        assert_eq!(escape_identifier("invoice.pdf"), "invoice.pdf");
    }

    #[test]
    fn a_truncated_address_keeps_its_domain() {
        assert_eq!(truncate_start("ada@b.example", 13), "ada@b.example");
        assert_eq!(truncate_start("àda@b.example", 12), "…a@b.example");
    }
}

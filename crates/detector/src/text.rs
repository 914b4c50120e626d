//! Escapes text from a message for a terminal, a ticket or a spreadsheet.

use linkify::LinkFinder;

/// Whether `character` can control a terminal, break a line or reorder displayed text.
pub fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns `text` on one line, with each control character written as `<U+202E>`.
pub fn escape_controls(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => line.push(' '),
            _ if is_control(character) => {
                line.push_str(&format!("<U+{:04X}>", u32::from(character)));
            }
            _ => line.push(character),
        }
    }
    line
}

/// Returns `url` in a form that no terminal or ticket system links: `hxxps://login[.]example/`.
pub fn defang_url(url: &str) -> String {
    const WEB_SCHEMES: [(&str, &str); 2] = [("http://", "hxxp://"), ("https://", "hxxps://")];
    let url = escape_controls(url).replace('.', "[.]");
    let mut defanged = String::with_capacity(url.len());
    for chunk in url.split_inclusive("://") {
        let lowercase = chunk.to_ascii_lowercase();
        match WEB_SCHEMES.into_iter().find(|(scheme, _)| lowercase.ends_with(scheme)) {
            Some((scheme, replacement)) => {
                defanged.extend([&chunk[..chunk.len() - scheme.len()], replacement]);
            }
            None => defanged.push_str(&chunk.replace("://", "[://]")),
        }
    }
    defanged
}

/// Applies [`escape_controls`] to `text`, and [`defang_url`] to each URL, host and address in it.
pub fn defang_text(text: &str) -> String {
    let mut finder = LinkFinder::new();
    let spans = finder.url_must_have_scheme(false).spans(text);
    let escape = |span: linkify::Span| match span.kind() {
        None if !span.as_str().contains("://") => escape_controls(span.as_str()),
        _ => defang_url(span.as_str()),
    };
    spans.map(escape).collect()
}

/// Inserts an apostrophe before anything that would start a spreadsheet formula: at the start of
/// `cell`, or after a semicolon, which is the delimiter in many locales.
pub fn escape_formulas(cell: &str) -> String {
    let escape = |chunk: &str| {
        let start = chunk.trim_start_matches(|first: char| first.is_whitespace() || first == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{chunk}") } else { chunk.to_owned() }
    };
    cell.split_inclusive(';').map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text() {
        let cases = [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("a;-2", "a;'-2"),
            ("a=b; c", "a=b; c"),
        ];
        for (cell, expected) in cases {
            assert_eq!(escape_formulas(cell), expected);
        }
    }

    #[test]
    fn control_characters_are_escaped() {
        let actual = escape_controls("a\x1b[2J\u{9b}b\r\nfdp\u{202e}.exe é");
        assert_eq!(actual, "a<U+001B>[2J<U+009B>b  fdp<U+202E>.exe é");
    }

    #[test]
    fn urls_are_defanged_at_any_position() {
        let cases = [
            (
                "See HTTPS://a.example/?u=http://b.test now.",
                "See hxxps://a[.]example/?u=hxxp://b[.]test now.",
            ),
            ("ftp://192.0.2.1/a", "ftp[://]192[.]0[.]2[.]1/a"),
            ("www.a.example, ada@b.example", "www[.]a[.]example, ada@b[.]example"),
            ("Costs 1.50. Fine.", "Costs 1.50. Fine."),
        ];
        for (text, expected) in cases {
            assert_eq!(defang_text(text), expected);
        }
    }
}

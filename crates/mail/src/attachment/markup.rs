//! Finds the active content of an attached web page, which a browser runs and a mail client does
//! not. Scripts are matched as text and never executed.

use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;

use super::embedded::LENIENT_BASE64;

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

/// Whether `source` has a script element, an event handler, a `javascript:` URL or a refresh.
pub(super) fn has_script(source: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(
            r#"(?ix) <(?:[a-z0-9]+:)?script[\s>/] | <[a-z][^<>]*[\s/"']on[a-z]{3,}\s*=
               | =\s*["']?\s*javascript: | http-equiv\s*=\s*["']?refresh"#,
        )
    });
    PATTERN.is_match(source)
}

/// Also matches an input that is hidden until a script reveals it, or that a script writes.
pub(super) fn has_password_input(source: &str) -> bool {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| compile_pattern(r#"(?i)input[\s/][^<>]*type\s*=\s*\\?["']?password"#));
    PATTERN.is_match(source)
}

/// The URLs of form actions, frames, refreshes and script navigation, and URLs encoded in base64.
pub(super) fn find_navigation_targets(source: &str) -> impl Iterator<Item = String> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern(
            r#"(?x)
               (?i: (?: action | location (?:\.href)? | \burl | <(?:iframe|frame|embed|script)\s[^<>]*?src ) \s*[=:]
                  | \b(?: replace | assign | open | fetch | post ) \s*\( | \b(?:var|let|const)\s+[a-z0-9_$]+\s*= )
               \s* ["'`]? \s* (?<url> (?i:https?):// [^\s"'`<>]+ )
             | (?<base64> aHR0c[A-Za-z0-9+/]{8,} )"#,
        )
    });
    PATTERN.captures_iter(source).filter_map(|captures| match captures.name("base64") {
        Some(encoded) => String::from_utf8(LENIENT_BASE64.decode(encoded.as_str()).ok()?)
            .ok()
            .filter(|url| url.contains("://") && !url.contains(char::is_whitespace)),
        None => Some(captures["url"].replace("&amp;", "&"))
            .filter(|url| !url.starts_with("http://www.w3.org/")),
    })
}

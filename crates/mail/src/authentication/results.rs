//! The grammar of `Authentication-Results` (RFC 8601) and `Received-SPF` (RFC 7208).

use std::net::IpAddr;

use super::Check;

/// The authserv-id that Microsoft 365 writes when it writes one.
const MICROSOFT_AUTHSERV_ID: &str = "mx.microsoft.com";

/// One `method=result` clause.
#[derive(Debug)]
pub(super) struct MethodResult {
    pub(super) method: String,
    pub(super) check: Check,
    properties: Vec<(String, String)>,
}

impl MethodResult {
    pub(super) fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The domain that was checked, if the clause names it.
    pub(super) fn domain(&self) -> Option<&str> {
        let names: &[&str] = match &*self.method {
            "spf" => &["smtp.mailfrom", "smtp.mail", "envelope-from", "smtp.helo", "helo"],
            "dkim" => &["header.d", "header.i"],
            _ => &["header.from"],
        };
        let mut values = names.iter().filter_map(|name| self.property(name));
        values.find_map(|value| {
            let domain = value.rsplit('@').next()?.trim_matches(['<', '>', '.']);
            domain.contains('.').then_some(domain)
        })
    }

    /// Whether this is an SPF result for the HELO name and not for the envelope sender.
    pub(super) fn is_helo(&self) -> bool {
        self.property("identity") == Some("helo")
            || self.property("smtp.helo").is_some() && self.property("smtp.mailfrom").is_none()
    }
}

/// A parsed field. All its text is lowercase.
#[derive(Debug, Default)]
pub(super) struct ResultsField {
    pub(super) authserv_id: String,
    /// The `i=` tag of an `ARC-Authentication-Results` field.
    pub(super) instance: Option<u8>,
    pub(super) results: Vec<MethodResult>,
    pub(super) client_ip: Option<IpAddr>,
}

impl ResultsField {
    pub(super) fn parse(value: &str) -> Self {
        let value = value.to_ascii_lowercase();
        let mut field = Self { client_ip: find_client_ip(&value), ..Self::default() };
        let (clauses, is_well_formed) = split_clauses(&value);
        for words in clauses {
            let Some(equals) = words.iter().position(|word| word == "=") else {
                if field.authserv_id.is_empty() && field.results.is_empty() {
                    field.authserv_id = words.into_iter().next().unwrap_or_default();
                }
                continue;
            };
            let (Some(method), Some(result)) = (words[..equals].first(), words.get(equals + 1))
            else {
                continue;
            };
            let check = parse_check(result);
            if method == "i" {
                field.instance = field.instance.or(result.parse().ok());
            } else if is_well_formed || check != Check::Pass {
                // A method may have a version: `dmarc/1=fail`.
                let method = method.split('/').next().unwrap_or_default().to_owned();
                let properties = parse_properties(&words[equals + 2..]);
                field.results.push(MethodResult { method, check, properties });
            }
        }
        let is_microsoft = |result: &MethodResult| {
            result.method == "compauth" || result.property("action").is_some()
        };
        if field.authserv_id.is_empty() && field.results.iter().any(is_microsoft) {
            field.authserv_id = MICROSOFT_AUTHSERV_ID.to_owned();
        }
        field
    }

    /// Parses a `Received-SPF` value as a field with one result and no authserv-id.
    pub(super) fn parse_received_spf(value: &str) -> Self {
        let value = value.to_ascii_lowercase();
        let words = split_clauses(&value).0.concat();
        let mut properties = parse_properties(&words);
        // Microsoft and Google name the envelope sender only in the comment.
        let commented = value
            .split_once("domain of ")
            .and_then(|(_, rest)| rest.trim_start_matches("transitioning ").split(' ').next());
        properties.extend(commented.map(|sender| ("envelope-from".to_owned(), sender.to_owned())));
        let check = words.first().map_or(Check::Inconclusive, |word| parse_check(word));
        Self {
            results: vec![MethodResult { method: "spf".to_owned(), check, properties }],
            client_ip: find_client_ip(&value),
            ..Self::default()
        }
    }
}

fn parse_check(result: &str) -> Check {
    match result {
        "pass" => Check::Pass,
        "fail" | "hardfail" => Check::Fail,
        "softfail" => Check::SoftFail,
        _ => Check::Inconclusive,
    }
}

fn parse_properties(words: &[String]) -> Vec<(String, String)> {
    let pairs = words.array_windows().filter(|[_, equals, _]| equals == "=");
    pairs.map(|[name, _, value]| (name.clone(), value.clone())).collect()
}

/// Splits `value` at `;` into clauses of words and `=` signs, without comments and quotes.
///
/// The flag is false if a comment or quoted string is not terminated. The sender chooses parts of
/// the value, so the delimiters are then read as ordinary characters and hide no later clause.
fn split_clauses(value: &str) -> (Vec<Vec<String>>, bool) {
    match tokenize(value, true) {
        Some(clauses) => (clauses, true),
        None => (tokenize(value, false).unwrap_or_default(), false),
    }
}

fn tokenize(value: &str, has_delimiters: bool) -> Option<Vec<Vec<String>>> {
    let (mut clauses, mut words, mut word) = (Vec::new(), Vec::<String>::new(), String::new());
    let (mut comment_depth, mut is_quoted) = (0_usize, false);
    let mut characters = value.chars().chain([';']);
    while let Some(character) = characters.next() {
        let is_in_value = words.last().is_some_and(|last| last == "=");
        match character {
            '\\' if comment_depth > 0 => _ = characters.next(),
            '\\' if is_quoted => word.extend(characters.next()),
            '"' if has_delimiters && comment_depth == 0 => is_quoted = !is_quoted,
            _ if is_quoted => word.push(character),
            '(' if has_delimiters => comment_depth += 1,
            ')' if comment_depth > 0 => comment_depth -= 1,
            _ if comment_depth > 0 => {}
            // An address may contain `=`.
            '=' if is_in_value => word.push(character),
            ' ' | '\t' | '\r' | '\n' | ';' | '=' => {
                if !word.is_empty() {
                    words.push(std::mem::take(&mut word));
                }
                match character {
                    '=' => words.push("=".to_owned()),
                    ';' if !words.is_empty() => clauses.push(std::mem::take(&mut words)),
                    _ => {}
                }
            }
            _ => word.push(character),
        }
    }
    (comment_depth == 0 && !is_quoted).then_some(clauses)
}

fn find_client_ip(value: &str) -> Option<IpAddr> {
    ["sender ip is ", "client-ip=", "remote-ip=", " designates ", " designate ", " checking "]
        .iter()
        .find_map(|prefix| {
            let (_, rest) = value.split_once(prefix)?;
            rest.trim_start_matches('"').split([' ', ';', ')', '"']).next()?.parse().ok()
        })
}

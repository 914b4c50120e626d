//! Removes what gives a label away, and the quoted tails of pretraining text.

use std::{borrow::Cow, sync::LazyLock};

use phishcheck_mail::Mail;
use regex::Regex;
use serde::{Deserialize, Serialize};

/// Letters and digits that must remain for a tail to be cut.
const MIN_CHARACTERS_BEFORE_TAIL: usize = 200;

/// A regular expression that is replaced in subject and body. In a sources file it is a string,
/// whose matches are removed, or `{ pattern = "…", with = "…" }`, where `${1}` is the first group.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Scrub {
    pattern: Regex,
    with: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a pattern, or { pattern, with }")]
enum Written {
    Remove(String),
    Replace { pattern: String, with: String },
}

impl TryFrom<Written> for Scrub {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (pattern, with) = match written {
            Written::Remove(pattern) => (pattern, String::new()),
            Written::Replace { pattern, with } => (pattern, with),
        };
        let compiled = Regex::new(&pattern).map_err(|error| {
            let error = error.to_string();
            format!("scrub pattern {pattern:?}: {}", error.lines().last().unwrap_or_default())
        })?;
        Ok(Self { pattern: compiled, with })
    }
}

impl From<Scrub> for Written {
    fn from(scrub: Scrub) -> Self {
        Self::Replace { pattern: scrub.pattern.as_str().to_owned(), with: scrub.with }
    }
}

/// The text after each pattern in turn; `None` if none matched.
pub(crate) fn apply_patterns(patterns: &[&Scrub], text: &str) -> Option<String> {
    let mut changed: Option<String> = None;
    for Scrub { pattern, with } in patterns {
        if let Cow::Owned(new) = pattern.replace_all(changed.as_deref().unwrap_or(text), with) {
            changed = Some(new);
        }
    }
    changed.map(|text| text.trim().to_owned())
}

/// The scored text up to the first forward or quotation that has enough text before it.
pub(crate) fn remove_tail(mail: &Mail) -> String {
    static TAIL: LazyLock<Regex> = LazyLock::new(|| {
        let starts = [
            "-{2,} ?(?i:Original Message|Forwarded (by|message))",
            "On .{5,100} wrote:",
            r"From: .*\n+(Sent|Date|To): ",
            r"To:.*\n(.*\n){0,5}?[ \t]*cc:",
        ];
        Regex::new(&format!(r"\n[ \t]*(?:{})", starts.join("|"))).expect("the pattern is valid")
    });
    let (mut kept, mut letters) = (Vec::new(), 0);
    for body in crate::row::list_scored_texts(mail) {
        let mut counted = 0;
        let tails = TAIL.find_iter(body).map(|tail| tail.start());
        let end = tails.chain([body.len()]).find(|&end| {
            letters += body[counted..end].chars().filter(|c| c.is_alphanumeric()).count();
            counted = end;
            letters >= MIN_CHARACTERS_BEFORE_TAIL
        });
        kept.push(body[..counted].trim_end());
        if end.is_some() {
            break;
        }
    }
    kept.join("\n\n")
}

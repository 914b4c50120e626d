//! The verdict headers of spam filters. A sender can write them too, so only a verdict against
//! the message is reported, and the worst of several.

use crate::Mail;

/// Microsoft's lowest spam confidence level for spam.
const MIN_SPAM_CONFIDENCE_LEVEL: u8 = 5;
const MAX_SPAM_CONFIDENCE_LEVEL: u8 = 9;

/// What a filter classified a message as, in order of severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FilterCategory {
    /// Mass mail.
    Bulk,
    /// Spam.
    Spam,
    /// A forged sender.
    Spoof,
    /// An imitation of a user, domain or brand.
    Impersonation,
    /// Phishing.
    Phishing,
    /// Malware.
    Malware,
}

/// What spam filters recorded against a message. The default value is no evidence of safety.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilterVerdict {
    /// Microsoft's spam confidence level, if it is one of spam: 5 to 9.
    pub spam_confidence_level: Option<u8>,
    /// Microsoft's category.
    pub category: Option<FilterCategory>,
    /// Whether Microsoft, SpamAssassin or rspamd marked it as spam or worse.
    pub is_flagged: bool,
}

impl FilterVerdict {
    fn add_confidence_level(&mut self, value: &str) {
        let spam_levels = MIN_SPAM_CONFIDENCE_LEVEL..=MAX_SPAM_CONFIDENCE_LEVEL;
        let level = value.trim().parse().ok().filter(|level| spam_levels.contains(level));
        self.spam_confidence_level = self.spam_confidence_level.max(level);
    }

    fn add_microsoft_report(&mut self, value: &str) {
        for (key, value) in value.split(';').filter_map(|entry| entry.split_once(':')) {
            match key.trim() {
                "SCL" => self.add_confidence_level(value),
                "SFV" => self.is_flagged |= matches!(value.trim(), "SPM" | "SKS" | "SKB" | "BLK"),
                "CAT" => self.category = self.category.max(parse_category(value.trim())),
                _ => {}
            }
        }
    }
}

fn parse_category(code: &str) -> Option<FilterCategory> {
    Some(match code {
        "BULK" => FilterCategory::Bulk,
        "SPM" | "HSPM" | "OSPM" => FilterCategory::Spam,
        "SPOOF" => FilterCategory::Spoof,
        "UIMP" | "DIMP" | "GIMP" | "BIMP" => FilterCategory::Impersonation,
        "PHSH" | "HPHSH" | "HPHISH" | "INTOS" => FilterCategory::Phishing,
        "MALW" | "AMP" | "SAP" => FilterCategory::Malware,
        _ => return None,
    })
}

impl Mail {
    /// What the headers of Microsoft 365, SpamAssassin and rspamd say against this message.
    pub fn filter_verdict(&self) -> FilterVerdict {
        let mut verdict = FilterVerdict::default();
        for (name, value) in self.headers().filter(|(name, _)| name.starts_with(['x', 'X'])) {
            let starts_with = |prefixes: &[&str]| {
                let value = value.trim_start().as_bytes();
                prefixes.iter().any(|prefix| crate::text::starts_with_ignore_case(value, prefix))
            };
            match &*name.to_ascii_lowercase() {
                "x-ms-exchange-organization-scl" => verdict.add_confidence_level(value),
                "x-forefront-antispam-report" => verdict.add_microsoft_report(value),
                "x-spam" | "x-spam-flag" | "x-spam-status" => {
                    verdict.is_flagged |= starts_with(&["yes", "true"]);
                }
                "x-spamd-result" => verdict.is_flagged |= starts_with(&["default: true"]),
                "x-rspamd-action" => {
                    verdict.is_flagged |= starts_with(&["reject", "add header", "rewrite subject"]);
                }
                _ => {}
            }
        }
        verdict.is_flagged |= verdict.spam_confidence_level.is_some()
            || verdict.category > Some(FilterCategory::Bulk);
        verdict
    }
}

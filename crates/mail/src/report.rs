//! Report wrappers, which a report button or a feedback loop puts around a message, and the
//! headers of phishing simulations.

use std::collections::HashSet;

use crate::text::starts_with_ignore_case;
use crate::{Address, Enclosure, Mail, forward};

/// Lowercase subject prefixes of Microsoft's Report button and of add-ins.
const SUBJECT_PREFIXES: [&str; 8] = [
    "phishing:",
    "junk:",
    "not junk:",
    "notjunk:",
    "spam:",
    "reported:",
    "reported email",
    "reported phish",
];
/// Words that make a bracketed subject tag a report's: `[Phish Alert]`, `[PhishAlarm]`.
const TAG_WORDS: [&str; 3] = ["phish", "report", "suspicious"];
/// Phrases of a report's fixed text.
const BODY_PHRASES: [&str; 7] = [
    "was reported as",
    "has been reported as",
    "has reported",
    "reported by",
    "report button",
    "phish alert",
    "abuse report",
];
/// Labels of a report's fields.
const FIELD_LABELS: [&str; 15] = [
    "reporter",
    "reported by",
    "reported at",
    "reported from folder",
    "disposition",
    "report type",
    "folder",
    "feedback-type",
    "user-agent",
    "version",
    "source-ip",
    "arrival-date",
    "original-mail-from",
    "original-rcpt-to",
    "reported-domain",
];
const MAX_FIELD_WORDS: usize = 7;
/// Labels of the text that the reporter typed.
const COMMENT_LABELS: [&str; 4] = ["user comments", "reporter comments", "comments", "comment"];
/// All the words of a report's fixed sentences.
const FIXED_WORDS: &str = "a about abuse add alert am an analysis and arf as at attached attachment be been below button by \
    e email employee following for format from has in included information investigation ip is it junk mail malicious marked message more none not of on \
    original outlook phish phishing please pm potential received report reported reporter review security see spam submitted \
    suspected suspicious team the this to user using via was \
    mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec gmt utc";
/// A line is a copy of the reported message if each run of this many words is in that message.
const SHINGLE_WORDS: usize = 3;
/// Parts of the names of header fields that phishing simulators add.
const SIMULATION_NAMES: [&str; 11] = [
    "phishtest",
    "phish-test",
    "phish-crid",
    "phishsim",
    "phish-sim",
    "phishing-sim",
    "phishme",
    "phishthreat",
    "threatsim",
    "gophish",
    "phishingtackle",
];

/// A layer that only reports the message attached to it.
///
/// Anyone can imitate a report, so score its [`remaining_text`](Self::remaining_text) as well.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    reporter: Option<Address>,
    remaining_text: String,
}

impl Report {
    /// Who reported the message: the report's sender, or the recipient of the reported message
    /// that a `Reporter:` line names.
    pub fn reporter(&self) -> Option<&Address> {
        self.reporter.as_ref()
    }

    /// The report's [scored text](Mail::scored_text) without its fixed sentences and fields, and
    /// without any copy of the reported message. It is usually empty, or the reporter's comment.
    pub fn remaining_text(&self) -> &str {
        &self.remaining_text
    }
}

impl Mail {
    /// Returns the report if this layer is the wrapper of Outlook's Report button, of a reporting
    /// add-in or of a feedback loop (RFC 5965), and has a message attached.
    pub fn report(&self) -> Option<Report> {
        let is_attached = |inner: &&Mail| inner.enclosure() == Some(Enclosure::Attached);
        let reported: Vec<&Mail> =
            self.forwarded().iter().filter(is_attached).flat_map(Mail::layers).collect();
        if reported.is_empty() || !self.has_report_format() {
            return None;
        }
        let named = self.body().lines().find_map(|line| {
            let (label, value) = line.split_once(':')?;
            ["reporter", "reported by"]
                .contains(&&*label.to_ascii_lowercase())
                .then(|| forward::address(value))?
        });
        let was_recipient = |named: &Address| {
            let mut addresses = reported[0].recipients().iter().filter_map(Address::address);
            named
                .address()
                .is_some_and(|named| addresses.any(|other| other.eq_ignore_ascii_case(named)))
        };
        Some(Report {
            reporter: named.filter(was_recipient).or_else(|| self.sender().cloned()),
            remaining_text: strip_report_text(self.scored_text(), &reported),
        })
    }

    fn has_report_format(&self) -> bool {
        let subject = self.subject().to_lowercase();
        let tag = subject.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let body = self.body().to_ascii_lowercase();
        let content_type = self.header("content-type").unwrap_or_default().to_ascii_lowercase();
        content_type.contains("feedback-report")
            || SUBJECT_PREFIXES.iter().any(|prefix| subject.starts_with(prefix))
            // Microsoft's `ACTION|ID|IP|SENDER|(SUBJECT)`.
            || matches!(subject.as_bytes(), [b'1'..=b'3', b'|', ..])
            || tag.is_some_and(|(tag, _)| TAG_WORDS.iter().any(|word| tag.contains(word)))
            || self.attachments().iter().any(|file| starts_with_ignore_case(file.name().as_bytes(), "phish_alert"))
            || body.starts_with("reporter:")
            || BODY_PHRASES.iter().any(|phrase| body.contains(phrase)) && split_sentences(&body).next().is_some_and(is_fixed_sentence)
    }

    /// Whether a header field says that the message is a phishing simulation. Any sender can add
    /// such a field, so it is no evidence of safety.
    pub fn is_simulation(&self) -> bool {
        self.headers().filter(|(name, _)| name.starts_with(['x', 'X'])).any(|(name, value)| {
            let name = name.to_ascii_lowercase();
            SIMULATION_NAMES.iter().any(|part| name.contains(part)) && !name.contains("report")
                || name == "x-mailer" && value.trim().eq_ignore_ascii_case("gophish")
        })
    }
}

fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split_inclusive(". ")).map(str::trim)
}

/// Whether `sentence` has only fixed words, numbers and addresses. Only ARF's has a URL.
fn is_fixed_sentence(sentence: &str) -> bool {
    let allows_url = sentence.contains("about this format");
    let chunks = sentence.split(' ').filter(|chunk| {
        !(chunk.contains('@') && !chunk.contains('/') || allows_url && chunk.contains("://"))
    });
    chunks.flat_map(|chunk| chunk.split(|character: char| !character.is_alphabetic())).all(|word| {
        word.is_empty() || FIXED_WORDS.split(' ').any(|fixed| fixed.eq_ignore_ascii_case(word))
    })
}

fn strip_report_text(text: &str, reported: &[&Mail]) -> String {
    if text.is_empty() {
        return String::new();
    }
    let bodies = || reported.iter().map(|layer| layer.body());
    let words: Vec<&str> = bodies().flat_map(str::split_whitespace).collect();
    let shingles: HashSet<&[&str]> =
        (1..=SHINGLE_WORDS).flat_map(|length| words.windows(length)).collect();
    let is_copied = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        words.windows(words.len().clamp(1, SHINGLE_WORDS)).all(|shingle| shingles.contains(shingle))
    };
    let sentences = text.lines().filter(|line| !is_copied(line)).flat_map(split_sentences);
    let remaining = sentences.filter_map(|sentence| {
        let (label, value) = sentence.split_once(':').unwrap_or_default();
        let (label, value) = (label.to_ascii_lowercase(), value.trim());
        let is_field = FIELD_LABELS.contains(&&*label)
            && value.split(' ').count() <= MAX_FIELD_WORDS
            && !value.contains("://");
        let sentence = if COMMENT_LABELS.contains(&&*label) { value } else { sentence };
        (!is_field && !is_fixed_sentence(sentence)).then_some(sentence)
    });
    remaining.collect::<Vec<_>>().join("\n")
}

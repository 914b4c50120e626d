//! One message or table row to what a build works on.

use std::sync::LazyLock;

use phishcheck_labels::Label;
use phishcheck_mail::{Address, Mail, MailError};
use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    CorpusConfig, RawMessage, Removal, Row, Scrub, SourceConfig, SpamPolicy, ValidationRule,
    fingerprint::Fingerprint,
    row::{Record, Text, scored_body},
    scrub,
};

pub(super) struct Pending {
    pub id: String,
    pub label: Option<Label>,
    pub content: Content,
}

pub(super) enum Content {
    Message(Vec<u8>),
    /// `group` is the cell that the source's validation rule reads.
    Cells {
        subject: String,
        body: String,
        group: Option<String>,
    },
}

/// Why a pending row does not become an [`Entry`].
pub(super) enum Rejection {
    Removed(Removal),
    /// A table under a name that is not a table's. Counting it as one message would lose its rows.
    Table {
        id: String,
        format: &'static str,
    },
}

pub(crate) struct Entry {
    pub record: Record,
    pub fingerprint: Fingerprint,
    pub placement: Placement,
    /// `None` for an unlabelled or synthetic row.
    pub message: Option<RawMessage>,
}

/// What its source's validation rule says of a row.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    ByCluster,
    /// By the hash of its sender, domain or column value.
    ByGroup(u64),
    Validation,
    Train,
}

pub(super) struct Preparer<'a> {
    source: &'a SourceConfig,
    spam: SpamPolicy,
    patterns: Vec<&'a Scrub>,
}

impl<'a> Preparer<'a> {
    pub fn new(config: &'a CorpusConfig, source: &'a SourceConfig) -> Self {
        let patterns = source.scrub.iter().chain(&config.scrub).collect();
        Self { source, spam: config.spam, patterns }
    }

    pub fn prepare(&self, Pending { id, label, content }: Pending) -> Result<Entry, Rejection> {
        let label = match (label, self.spam) {
            (Some(Label::Spam), SpamPolicy::Omit) => {
                return Err(Rejection::Removed(Removal::SpamPolicy));
            }
            (Some(Label::Spam), SpamPolicy::Legitimate) => Some(Label::Legitimate),
            _ => label,
        };
        // Only a real, labelled row can end up in validation or a holdout.
        let may_be_evaluated = label.is_some() && !self.source.synthetic;
        let (mail, message, cell) = match content {
            Content::Message(bytes) => {
                let mail = Mail::parse(&bytes).map_err(|error| match error {
                    MailError::Table(format) => Rejection::Table { id: id.clone(), format },
                    _ => Rejection::Removed(Removal::Unreadable),
                })?;
                (mail, may_be_evaluated.then(|| RawMessage::from_bytes(&id, &bytes)), None)
            }
            Content::Cells { subject, body, group } => {
                let message =
                    may_be_evaluated.then(|| RawMessage::from_cells(&id, &subject, &body));
                (Mail::from_text(&subject, &body), message, group)
            }
        };
        let (source, synthetic) = (self.source.name.clone(), self.source.synthetic);
        let row = Row { id, source, label, synthetic, ..Row::default() };
        let mut record = Record { row, original: None };
        if self.source.holdout.is_some() {
            record.set_holdout_text(&mail);
        } else {
            let body = if label.is_some() { scored_body(&mail) } else { scrub::remove_tail(&mail) };
            let [subject, body] = [mail.subject().to_owned(), body]
                .map(|text| scrub::apply_patterns(&self.patterns, &text).unwrap_or(text));
            record.set_text(&mail, Text { subject, body });
        }
        let fingerprint = Fingerprint::of(&record);
        if fingerprint
            .text_fingerprints()
            .any(|text_fingerprint| text_fingerprint.identity().is_none())
        {
            return Err(Rejection::Removed(Removal::TooShort));
        }
        let placement = self.placement(&mail, cell.as_deref()).unwrap_or(Placement::ByCluster);
        Ok(Entry { record, fingerprint, placement, message })
    }

    fn placement(&self, mail: &Mail, cell: Option<&str>) -> Option<Placement> {
        let group = |name: &str| Placement::ByGroup(xxh3_64(name.trim().to_lowercase().as_bytes()));
        let address = || match cell {
            Some(cell) => cell.split([' ', '<', '>', '"']).rfind(|word| word.contains('@')),
            None => mail.sender().and_then(Address::address),
        };
        Some(match self.source.validation.as_ref()? {
            ValidationRule::Cluster { .. } => Placement::ByCluster,
            ValidationRule::Source {} => Placement::Validation,
            ValidationRule::Column { .. } => group(cell?),
            ValidationRule::Sender { .. } => group(address()?),
            ValidationRule::SenderDomain { .. } => {
                // `mail.example.com` and `news.example.com` are one sender.
                let host = address()?.rsplit_once('@')?.1.to_lowercase();
                group(psl::domain_str(&host).unwrap_or(&host))
            }
            ValidationRule::Year { from } => match cell.map_or(mail.year(), parse_year)? {
                year if year >= *from => Placement::Validation,
                _ => Placement::Train,
            },
        })
    }
}

/// The year of a date in any order that spells it with four digits.
fn parse_year(date: &str) -> Option<u16> {
    static YEAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(19|20)[0-9]{2}\b").expect("the pattern is valid"));
    YEAR.find(date)?.as_str().parse().ok()
}

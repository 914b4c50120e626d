//! The `details` field: what the page shows of a message in addition to its record.

use std::time::Duration;

use phishcheck::{Address, Assessment, Mail, Reason};
use serde::Serialize;

/// An assessment, with `details` next to its fields if they were requested.
#[derive(Serialize)]
pub(crate) struct DetailedAssessment {
    #[serde(flatten)]
    pub(crate) assessment: Assessment,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) details: Option<Details>,
}

/// `sender`, `reply_to` and `links` belong to the reported layer, `attachments` to all layers.
#[derive(Serialize)]
pub(crate) struct Details {
    milliseconds: f64,
    /// Whether some layer is a MIME source, as opposed to text that may start with typed headers.
    is_source: bool,
    reasons: Vec<Reason>,
    sender: Option<Mailbox>,
    reply_to: Option<Mailbox>,
    links: Vec<Link>,
    attachments: Vec<String>,
}

#[derive(Serialize)]
struct Mailbox {
    name: Option<String>,
    address: Option<String>,
}

#[derive(Serialize)]
struct Link {
    text: Option<String>,
    target: String,
}

impl Details {
    pub(crate) fn new(mail: &Mail, assessment: &Assessment, elapsed: Duration) -> Self {
        let layer = assessment.layer().of(mail).unwrap_or(mail);
        let attachments = mail.layers().flat_map(Mail::attachments);
        Self {
            milliseconds: elapsed.as_micros() as f64 / 1000.0,
            is_source: mail.layers().any(has_transport_headers),
            reasons: assessment.reasons(),
            sender: layer.sender().map(Mailbox::from),
            reply_to: layer.reply_to().map(Mailbox::from),
            links: layer.links().iter().map(Link::from).collect(),
            attachments: attachments.map(|attachment| attachment.name().to_owned()).collect(),
        }
    }
}

fn has_transport_headers(layer: &Mail) -> bool {
    ["Content-Type", "MIME-Version", "Received"].iter().any(|name| layer.header(name).is_some())
}

impl From<&Address> for Mailbox {
    fn from(address: &Address) -> Self {
        Self { name: address.name().map(Into::into), address: address.address().map(Into::into) }
    }
}

impl From<&phishcheck::Link> for Link {
    fn from(link: &phishcheck::Link) -> Self {
        Self { text: link.text().map(Into::into), target: link.target().into() }
    }
}

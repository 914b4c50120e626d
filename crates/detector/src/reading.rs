//! What the detector reads in a message.

use std::net::IpAddr;

use phishcheck_mail::SegmentKind;
use serde::Serialize;

use crate::{Address, Attachment, AttachmentSummary, AuthenticationSummary, Link, Mail, report};

/// A message in the JSON form of a `read` record: its headers, text, segments, links and
/// attachments, and the same for each message in `forwarded`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading(Mail);

impl From<Mail> for Reading {
    fn from(mail: Mail) -> Self {
        Self(mail)
    }
}

impl Serialize for Reading {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        LayerFields::new(&self.0).serialize(serializer)
    }
}

#[derive(Serialize)]
struct LayerFields<'mail> {
    subject: &'mail str,
    body: &'mail str,
    sender: Option<&'mail str>,
    sender_name: Option<&'mail str>,
    reply_to: Option<&'mail str>,
    recipients: Vec<String>,
    date: Option<&'mail str>,
    message_id: Option<&'mail str>,
    authentication: AuthenticationSummary,
    sending_ip: Option<IpAddr>,
    /// The reporter's address, if this layer is a report wrapper.
    reporter: Option<String>,
    segments: Vec<SegmentFields<'mail>>,
    conditional_text: &'mail str,
    links: Vec<&'mail str>,
    attachments: Vec<&'mail str>,
    attachment_details: Vec<AttachmentFields<'mail>>,
    unread: Option<String>,
    forwarded: Vec<Self>,
}

#[derive(Serialize)]
struct SegmentFields<'mail> {
    kind: &'static str,
    text: &'mail str,
}

#[derive(Serialize)]
struct AttachmentFields<'mail> {
    #[serde(flatten)]
    summary: AttachmentSummary,
    kind: &'static str,
    text: &'mail str,
    member_names: &'mail [String],
}

impl<'mail> LayerFields<'mail> {
    fn new(mail: &'mail Mail) -> Self {
        let segments = mail.segments().iter().map(|segment| SegmentFields {
            kind: match segment.kind {
                SegmentKind::Banner => "banner",
                SegmentKind::Signature => "signature",
                SegmentKind::Disclaimer => "disclaimer",
                SegmentKind::Quoted => "quoted",
                _ => "own",
            },
            text: &mail.body()[segment.range.clone()],
        });
        let attachment_details = mail.attachments().iter().map(|attachment| AttachmentFields {
            summary: attachment.into(),
            kind: attachment.kind().as_str(),
            text: attachment.text(),
            member_names: attachment.member_names(),
        });
        Self {
            subject: mail.subject(),
            body: mail.body(),
            sender: mail.sender().and_then(Address::address),
            sender_name: mail.sender().and_then(Address::name),
            reply_to: mail.reply_to().and_then(Address::address),
            recipients: report::list_recipients(mail),
            date: mail.date(),
            message_id: mail.message_id(),
            authentication: (&mail.authentication()).into(),
            sending_ip: mail.sending_ip(),
            reporter: mail.report().and_then(|wrapper| report::find_reporter(mail, Some(&wrapper))),
            segments: segments.collect(),
            conditional_text: mail.conditional_text(),
            links: mail.links().iter().map(Link::target).collect(),
            attachments: mail.attachments().iter().map(Attachment::name).collect(),
            attachment_details: attachment_details.collect(),
            unread: mail.unread().map(|reason| reason.to_string()),
            forwarded: mail.forwarded().iter().map(Self::new).collect(),
        }
    }
}

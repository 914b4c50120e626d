//! Indicators of compromise: the values that a technician blocks or searches for.

use std::collections::HashSet;

use serde::Serialize;

use crate::{context::Context, wording::Requests};

/// What an [`Indicator`] identifies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IndicatorKind {
    /// The IP address that delivered the message, or that a link leads to.
    Ip,
    /// The `From` or `Reply-To` address.
    Address,
    /// The host of the sender, the reply address or a link.
    Domain,
    /// A link's target.
    Url,
    /// A phone number that the reader is told to call: digits, after an optional `+`.
    Phone,
    /// A cryptocurrency address.
    Wallet,
    /// The SHA-256 of an attachment, in hexadecimal.
    Sha256,
}

impl IndicatorKind {
    /// The name used in JSON, such as `sha256`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ip => "ip",
            Self::Address => "address",
            Self::Domain => "domain",
            Self::Url => "url",
            Self::Phone => "phone",
            Self::Wallet => "wallet",
            Self::Sha256 => "sha256",
        }
    }
}

/// A value from a message. It is not defanged, and is no claim that the value is malicious.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Indicator {
    /// What it identifies.
    pub kind: IndicatorKind,
    /// The value.
    pub value: String,
}

/// Returns the distinct indicators, ordered by kind and then by position in the message.
pub(crate) fn collect(context: &Context, requests: &Requests) -> Vec<Indicator> {
    let mut indicators = Vec::new();
    let mut seen = HashSet::new();
    let mut add = |kind, value: &str| {
        let indicator = Indicator { kind, value: value.to_owned() };
        if seen.insert(indicator.clone()) {
            indicators.push(indicator);
        }
    };
    if let Some(ip) = context.mail.sending_ip() {
        add(IndicatorKind::Ip, &ip.to_string());
    }
    for mailbox in context.sender.iter().chain(&context.reply_to) {
        add(IndicatorKind::Address, mailbox.address);
        add(IndicatorKind::Domain, mailbox.host.as_str());
    }
    for link in &context.links {
        add(IndicatorKind::Url, link.link.target());
        for host in link.host.iter().chain(&link.hinted_host) {
            add(IndicatorKind::Domain, host.as_str());
        }
        if link.is_public_ip() {
            add(
                IndicatorKind::Ip,
                link.url.host_str().unwrap_or_default().trim_matches(['[', ']']),
            );
        }
    }
    requests.phone_numbers.iter().for_each(|number| add(IndicatorKind::Phone, number));
    requests.wallets.iter().for_each(|wallet| add(IndicatorKind::Wallet, wallet));
    for digest in context.mail.attachments().iter().filter_map(|attachment| attachment.sha256()) {
        add(IndicatorKind::Sha256, digest);
    }
    indicators.sort_by_key(|indicator| indicator.kind);
    indicators
}

//! The parsed sender, recipients and links that every check reads.

use std::collections::HashMap;

use phishcheck_mail::{Address, Authentication, Link, Mail, SenderStatus};
use url::Url;

use crate::{
    DomainTable, Organisation, Reputation,
    host::Host,
    parties::{Parties, Partner, Relation},
};

/// Bounds the comparisons between links and recipients.
const MAX_RECIPIENTS: usize = 20;

/// An address with a usable domain.
#[derive(Debug, Clone)]
pub(crate) struct Mailbox<'a> {
    pub address: &'a str,
    pub host: Host,
    pub reputation: Reputation,
}

impl<'a> Mailbox<'a> {
    fn parse(address: &'a Address, table: &DomainTable) -> Option<Self> {
        let host = Host::parse(address.domain()?)?;
        Some(Self { address: address.address()?, reputation: table.classify_sender(&host), host })
    }

    pub(crate) fn local_part(&self) -> &str {
        self.address.rsplit_once('@').map_or("", |(local_part, _)| local_part)
    }
}

/// A link that a browser would follow.
pub(crate) struct WebLink<'a> {
    pub link: &'a Link,
    pub url: Url,
    /// `None` for an IP address or a host without a dot.
    pub host: Option<Host>,
    /// The host that a wrapper hints at. It can raise a finding, but never clear one.
    pub hinted_host: Option<Host>,
    pub reputation: Reputation,
    /// Whether it leads to the sender's own domain, or to a domain in the profile.
    pub is_related: bool,
}

impl WebLink<'_> {
    /// Whether it leads to a public IP address. Technical mail is full of private ones.
    pub(crate) fn is_public_ip(&self) -> bool {
        match self.url.host() {
            Some(url::Host::Ipv4(ip)) => {
                !(ip.is_private() || ip.is_loopback() || ip.is_link_local() || ip.is_unspecified())
            }
            Some(url::Host::Ipv6(ip)) => {
                !(ip.is_loopback()
                    || ip.is_unicast_link_local()
                    || ip.is_unique_local()
                    || ip.is_unspecified())
            }
            _ => false,
        }
    }

    /// Whether it leads to a third party about which nothing good is known.
    pub(crate) fn is_unvouched(&self) -> bool {
        let is_routable = self.host.is_some() || self.is_public_ip();
        is_routable
            && !self.is_related
            && !self.reputation.is_ranked()
            && self.reputation != Reputation::Redirector
    }
}

pub(crate) struct Context<'a> {
    pub mail: &'a Mail,
    pub table: &'a DomainTable,
    pub parties: Parties<'a>,
    pub authentication: Authentication,
    pub sender: Option<Mailbox<'a>>,
    pub reply_to: Option<Mailbox<'a>>,
    pub recipients: Vec<Mailbox<'a>>,
    pub links: Vec<WebLink<'a>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        mail: &'a Mail,
        organisation: &'a Organisation,
        table: &'a DomainTable,
    ) -> Self {
        let parse = |address| Mailbox::parse(address, table);
        let authentication = mail.authentication_with(&organisation.gateways);
        let mut context = Self {
            mail,
            table,
            parties: Parties::new(organisation, table),
            authentication,
            sender: mail.sender().and_then(parse),
            reply_to: mail.reply_to().and_then(parse),
            recipients: mail.recipients().iter().take(MAX_RECIPIENTS).filter_map(parse).collect(),
            links: Vec::new(),
        };
        context.links = context.parse_links();
        context
    }

    fn parse_links(&self) -> Vec<WebLink<'a>> {
        let mut hosts: HashMap<String, Option<(Host, Reputation, bool)>> = HashMap::new();
        let mut classify = |domain: &str| {
            let entry = hosts.entry(domain.to_owned()).or_insert_with(|| {
                let host = Host::parse(domain)?;
                let reputation = self.table.classify_link(&host);
                let is_related = self.is_related(&host, reputation);
                Some((host, reputation, is_related))
            });
            entry.clone()
        };
        let parse = |link: &'a Link| {
            let url = parse_target(link.target()).filter(|url| {
                matches!(url.scheme(), "http" | "https" | "ftp" | "file") && url.has_host()
            })?;
            let hinted_host = link.hinted_host().and_then(Host::parse);
            let (host, reputation, is_related) = match url.domain().and_then(&mut classify) {
                Some((host, ..)) if hinted_host.is_some() || link.is_opaque() => {
                    (Some(host), Reputation::Redirector, false)
                }
                Some((host, reputation, is_related)) => (Some(host), reputation, is_related),
                None => (None, Reputation::Unknown, false),
            };
            Some(WebLink { link, url, host, hinted_host, reputation, is_related })
        };
        self.mail.links().iter().filter_map(parse).collect()
    }

    /// Whether `host` belongs to the sender or to a party in the profile.
    pub(crate) fn is_related(&self, host: &Host, reputation: Reputation) -> bool {
        self.parties.find_partner(host).is_some()
            || !reputation.is_shared() && self.is_senders(host)
    }

    /// Whether `host` is on the sender's registered domain, or is a ranked sister of it.
    pub(crate) fn is_senders(&self, host: &Host) -> bool {
        self.sender.as_ref().filter(|sender| sender.reputation != Reputation::FreeMail).is_some_and(
            |sender| {
                let (name, other) = (sender.host.name(), host.name());
                let is_sister = || {
                    name.len().min(other.len()) >= 4
                        && (name.contains(other) || other.contains(name))
                        && sender.reputation.is_ranked()
                        && self.table.has_rank(host)
                };
                sender.host.domain() == host.domain() || is_sister()
            },
        )
    }

    pub(crate) fn sender_name(&self) -> Option<&'a str> {
        /// No mail client shows more of a display name.
        const MAX_NAME_BYTES: usize = 256;
        let name = self.mail.sender()?.name()?;
        Some(&name[..name.floor_char_boundary(MAX_NAME_BYTES)])
    }

    pub(crate) fn sender_partner(&self) -> Option<&Partner> {
        self.parties.find_partner(&self.sender.as_ref()?.host)
    }

    pub(crate) fn sender_reputation(&self) -> Reputation {
        self.sender.as_ref().map_or(Reputation::Unknown, |sender| sender.reputation)
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.authentication.status == SenderStatus::Verified && self.sender.is_some()
    }

    pub(crate) fn is_forged(&self) -> bool {
        self.authentication.status == SenderStatus::Forged
    }

    /// Whether the sender is verified, and is in the profile.
    pub(crate) fn is_known_sender(&self) -> bool {
        let is_known_address = || {
            self.sender.as_ref().is_some_and(|sender| self.parties.is_known_address(sender.address))
        };
        self.is_verified() && (self.sender_partner().is_some() || is_known_address())
    }

    /// Whether `From` is at the client's or the recipient's own domain, and no check disputes it.
    pub(crate) fn is_internal(&self) -> bool {
        let is_own = self.sender_partner().is_some_and(|partner| partner.relation == Relation::Own);
        (is_own || self.is_from_recipient_domain()) && !self.is_forged()
    }

    pub(crate) fn is_from_recipient_domain(&self) -> bool {
        self.sender.as_ref().filter(|sender| sender.reputation != Reputation::FreeMail).is_some_and(
            |sender| {
                self.recipients
                    .iter()
                    .any(|recipient| recipient.host.domain() == sender.host.domain())
            },
        )
    }

    /// Whether the display name says that a list or platform relays someone else's message.
    pub(crate) fn is_relayed(&self) -> bool {
        self.sender_name().is_some_and(|name| name.contains(" via ") || name.contains("(via "))
    }

    /// Whether the sender is verified and ranked, and under a fifth of its links are unvouched, as
    /// a survey or a partner's offer is among a retailer's many links.
    pub(crate) fn is_reputable_newsletter(&self) -> bool {
        let unvouched_count = self.links.iter().filter(|link| link.is_unvouched()).count();
        self.is_verified()
            && self.sender_reputation().is_ranked()
            && 5 * unvouched_count < self.links.len()
    }

    /// Whether the message has something to click or open.
    pub(crate) fn has_action(&self) -> bool {
        !self.links.is_empty() || !self.mail.attachments().is_empty() || self.mail.image_count() > 0
    }

    pub(crate) fn find_unvouched_link(&self) -> Option<&WebLink<'a>> {
        self.links.iter().find(|link| link.is_unvouched())
    }
}

/// Parses a link target, supplying the scheme where a mail client would.
pub(crate) fn parse_target(target: &str) -> Option<Url> {
    Url::parse(target).ok().or_else(|| {
        let rest = target.trim_start_matches('/');
        let has_host = target.starts_with("//")
            || !target.starts_with(['/', '#', '.']) && Host::from_word(rest).is_some();
        has_host.then(|| Url::parse(&format!("http://{rest}")).ok())?
    })
}

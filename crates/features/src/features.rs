//! Runs every check on one layer of a message.

use std::collections::BTreeSet;

use phishcheck_mail::{Authentication, Mail, SenderStatus};

use crate::{
    DomainTable, Finding, FindingKind, Indicator, Legibility, Organisation, Reputation, Topic,
    attachments, authentication, context::Context, display_name, evasion, filters,
    finding::Findings, indicators, links, sender, trust, wording,
};

/// The facts about one layer of a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Features {
    findings: Findings,
    indicators: Vec<Indicator>,
    authentication: Authentication,
    sender_reputation: Reputation,
    verified_sender: Option<String>,
    is_known_sender: bool,
    is_bulk: bool,
    legibility: Legibility,
    link_domains: Vec<String>,
}

impl Features {
    /// Extracts the facts of `layer`, without the messages that it forwards.
    pub fn extract(layer: &Mail, organisation: &Organisation, table: &DomainTable) -> Self {
        let context = Context::new(layer, organisation, table);
        let legibility = Legibility::of(layer);
        let mut findings = Findings::default();
        // Later checks read the findings of earlier ones.
        let requests = wording::check(&context, &mut findings);
        authentication::check(&context, &mut findings);
        sender::check_domain(&context, &mut findings);
        display_name::check(&context, &mut findings);
        sender::check_reply_to(&context, &mut findings);
        sender::check_recipients(&context, &mut findings);
        links::check(&context, &requests, &mut findings);
        attachments::check(layer, &mut findings);
        evasion::check(&context, legibility, &mut findings);
        filters::check(layer, &mut findings);
        trust::check(&context, &mut findings);

        let verified_sender =
            context.sender.as_ref().filter(|_| context.is_verified()).map(|sender| {
                if sender.reputation.is_shared() {
                    sender.address.to_lowercase()
                } else {
                    sender.host.domain().to_owned()
                }
            });
        let link_hosts =
            context.links.iter().flat_map(|link| link.host.iter().chain(&link.hinted_host));
        let link_domains: BTreeSet<&str> = link_hosts.map(|host| host.domain()).collect();
        Self {
            findings,
            indicators: indicators::collect(&context, &requests),
            sender_reputation: context.sender_reputation(),
            verified_sender,
            is_known_sender: context.is_known_sender(),
            is_bulk: layer.header("List-Unsubscribe").is_some(),
            legibility,
            link_domains: link_domains.into_iter().map(str::to_owned).collect(),
            authentication: context.authentication,
        }
    }

    /// The findings, at most one of each kind.
    pub fn findings(&self) -> &[Finding] {
        self.findings.as_slice()
    }

    /// Whether there is a finding of `kind`.
    pub fn has(&self, kind: FindingKind) -> bool {
        self.findings.has(kind)
    }

    /// Whether a finding has the severity of an alarm.
    pub fn has_alarm(&self) -> bool {
        self.findings.has_alarm()
    }

    /// The values to block or search for, ordered by kind.
    pub fn indicators(&self) -> &[Indicator] {
        &self.indicators
    }

    /// The receiver's sender checks, read with the organisation's gateways.
    pub fn authentication(&self) -> &Authentication {
        &self.authentication
    }

    /// Whether the receiver's checks contradict the `From` domain.
    pub fn has_failed_authentication(&self) -> bool {
        self.authentication.status == SenderStatus::Forged
    }

    /// The reputation of the `From` domain, whether or not it is verified.
    pub fn sender_reputation(&self) -> Reputation {
        self.sender_reputation
    }

    /// The sender's identity, if the receiver verified it: the registered domain, or the whole
    /// address if the domain is shared.
    pub fn verified_sender(&self) -> Option<&str> {
        self.verified_sender.as_deref()
    }

    /// Whether the sender is verified, and is the organisation, a vendor or a known sender.
    pub fn is_known_sender(&self) -> bool {
        self.is_known_sender
    }

    /// Whether the sender is verified and known or ranked, and no finding withholds trust.
    pub fn is_trusted(&self) -> bool {
        self.findings().iter().any(|finding| finding.kind().topic() == Topic::SenderTrust)
    }

    /// Whether the message has a `List-Unsubscribe` field, which any sender can write.
    pub fn is_bulk(&self) -> bool {
        self.is_bulk
    }

    /// Whether the wording model can score the layer's own text.
    pub fn legibility(&self) -> Legibility {
        self.legibility
    }

    /// The distinct registered domains of the links, sorted.
    pub fn link_domains(&self) -> &[String] {
        &self.link_domains
    }
}

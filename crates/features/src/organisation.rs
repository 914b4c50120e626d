//! A client's domains, staff, vendors and gateways.

use serde::{Deserialize, Serialize};

/// The parties that a client's mail can come from or impersonate.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Organisation {
    /// The client's own mail and web domains, including their subdomains.
    pub domains: Vec<String>,
    /// The names of its staff, as they appear in `From`.
    pub staff: Vec<String>,
    /// The domains of its vendors, including their subdomains.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vendors: Vec<String>,
    /// The `authserv-id` of each server whose `Authentication-Results` field is trusted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gateways: Vec<String>,
    /// The verified senders of messages that were labelled legitimate.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub known_senders: Vec<KnownSender>,
}

/// The verified sender of a message that was labelled legitimate. Its registered domain becomes
/// known, or only its address if the domain is [shared](crate::DomainTable::is_shared).
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownSender {
    /// The `From` address, or its domain.
    pub address: String,
    /// The display name that the sender used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// Extracts the ASCII domain from a domain, address or URL that a user typed. Returns `None` if
/// `input` has no registrable domain.
pub fn parse_domain(input: &str) -> Option<String> {
    let input = input.trim();
    let rest = input.split_once("://").map_or(input, |(_, rest)| rest);
    let host = rest.split('/').next()?.rsplit('@').next()?;
    let host = host.trim_start_matches(['*', '.']).trim_end_matches('.');
    let host = idna::domain_to_ascii_strict(host).ok()?;
    let domain = host.strip_prefix("www.").unwrap_or(&host);
    // A public suffix such as `co.uk` has no single owner.
    psl::domain_str(domain).map(|_| domain.to_owned())
}

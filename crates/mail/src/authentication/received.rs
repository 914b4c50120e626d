//! The hosts and the address in a `Received` field.

use std::net::IpAddr;

/// Registered domains whose hosts belong to one mail provider.
const PROVIDERS: [&[&str]; 3] = [
    &["microsoft.com", "outlook.com", "office365.com", "exchangelabs.com", "office365.us"],
    &["google.com", "gmail.com"],
    &["icloud.com", "me.com", "apple.com"],
];
/// Registered domains of inbound gateways that rewrite messages and relay them.
const GATEWAYS: [&str; 8] = [
    "pphosted.com",
    "ppe-hosted.com",
    "mimecast.com",
    "mimecast.co.za",
    "iphmx.com",
    "barracuda.com",
    "messagelabs.com",
    "hornetsecurity.com",
];

/// One `Received` field. Host names are lowercase.
#[derive(Debug, Default)]
pub(super) struct Hop {
    /// The name that the client gave, which it chooses freely.
    helo: String,
    /// The name that the server looked up for the client's address.
    reverse_name: Option<String>,
    pub(super) client_ip: Option<IpAddr>,
    pub(super) server: String,
}

impl Hop {
    pub(super) fn parse(value: &str) -> Self {
        let value = format!(" {}", value.to_ascii_lowercase().replace('\t', " "));
        let (client, server) = value.split_once(" by ").unwrap_or((&value, ""));
        let server = server.split_whitespace().next().unwrap_or_default();
        let server = server.trim_end_matches(';').to_owned();
        let Some(client) = client.trim_start().strip_prefix("from ") else {
            return Self { server, ..Self::default() };
        };
        let words = client.split([' ', '(', ')', '[', ']']).filter(|word| !word.is_empty());
        let words: Vec<&str> =
            words.take_while(|word| !matches!(*word, "using" | "helo=")).collect();
        let parse_ip = |word: &str| word.trim_start_matches("ipv6:").parse::<IpAddr>().ok();
        // The HELO name may be an address literal too, so the last address is the server's record.
        let ip_index = words.iter().rposition(|word| parse_ip(word).is_some());
        Self {
            helo: words.first().copied().unwrap_or_default().to_owned(),
            reverse_name: (ip_index == Some(2)).then(|| words[1].trim_end_matches('.').to_owned()),
            client_ip: ip_index.and_then(|index| parse_ip(words[index])),
            server,
        }
    }

    /// Whether the client has a public address and belongs to another operator than the server.
    pub(super) fn is_external(&self) -> bool {
        let is_public = |address: IpAddr| match address.to_canonical() {
            IpAddr::V4(address) => {
                !(address.is_private() || address.is_loopback() || address.is_link_local())
            }
            IpAddr::V6(address) => {
                !(address.is_unique_local()
                    || address.is_loopback()
                    || address.is_unicast_link_local())
            }
        };
        let client = self.reverse_name.as_ref().unwrap_or(&self.helo);
        self.client_ip.is_some_and(is_public) && !is_same_operator(client, &self.server)
    }

    /// Whether the server identified its client as a well-known inbound gateway.
    pub(super) fn is_from_gateway(&self) -> bool {
        self.reverse_name.as_ref().is_some_and(|name| GATEWAYS.contains(&registered_domain(name)))
    }
}

pub(super) fn registered_domain(host: &str) -> &str {
    psl::domain_str(host).unwrap_or(host)
}

pub(super) fn is_same_operator(left: &str, right: &str) -> bool {
    let (left, right) = (registered_domain(left), registered_domain(right));
    left == right
        || PROVIDERS.iter().any(|domains| domains.contains(&left) && domains.contains(&right))
}

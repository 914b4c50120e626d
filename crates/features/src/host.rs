//! Host names, split at the registered domain.

use std::fmt;

use crate::Defanged;

/// Top-level domains that make a word a host name even without `www.`.
const COMMON_TLDS: &str =
    "com net org gov edu info biz app dev online shop bank example test invalid";
/// Country codes that are more often a file extension or a word after a full stop.
const AMBIGUOUS_TLDS: &str =
    "ac am as by cc do in is it md mk ml no pl pm ps py rs sh so st to ai sv mm gz bz";
/// RFC 2606, 6761, 6762 and 8375, and the usual suffixes of private networks.
const RESERVED_DOMAINS: &str = "example test invalid localhost local localdomain internal lan home.arpa \
    example.com example.net example.org example.edu";
/// No longer name resolves, and IDNA conversion takes quadratic time.
const MAX_HOST_BYTES: usize = 1024;

/// Returns whether the whitespace-separated `list` contains `word`.
pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// A host name in lower-case ASCII, with at least two labels.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Host {
    text: String,
    domain_offset: usize,
    suffix_offset: usize,
    suffix_type: Option<psl::Type>,
}

impl Host {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.trim_end_matches('.');
        if text.is_ascii() && !text.contains('.') {
            return None;
        }
        let text = (text.len() <= MAX_HOST_BYTES).then(|| idna::domain_to_ascii(text).ok())??;
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            return None;
        }
        let suffix_type = psl::suffix(text.as_bytes()).and_then(|suffix| suffix.typ());
        // A host such as `github.io` is itself a public suffix.
        let domain = psl::domain_str(&text).unwrap_or(&text);
        let (_, suffix) = domain.split_once('.')?;
        let (domain_offset, suffix_offset) = (text.len() - domain.len(), text.len() - suffix.len());
        Some(Self { text, domain_offset, suffix_offset, suffix_type })
    }

    /// Parses a word that a reader would take for a site: `https://a.example/b`, `www.a.example`,
    /// `a.com`.
    pub(crate) fn from_word(word: &str) -> Option<Self> {
        let word = word.trim_matches(|character: char| !character.is_alphanumeric());
        let after_scheme = word.split_once("://").map(|(_, rest)| rest);
        let text = after_scheme.unwrap_or(word).split(['/', '?', '#', ':']).next()?;
        let host = text.contains('.').then(|| Self::parse(text))??;
        let tld = host.tld();
        let is_unambiguous = after_scheme.is_some()
            || host.text.starts_with("www.")
            || tld.len() > 2 && word.contains('/')
            || tld.len() == 2 && !is_listed(AMBIGUOUS_TLDS, tld);
        (is_listed(COMMON_TLDS, tld) || host.has_known_tld() && is_unambiguous).then_some(host)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// `example.co.uk` in `www.example.co.uk`.
    pub(crate) fn domain(&self) -> &str {
        &self.text[self.domain_offset..]
    }

    /// `example` in `www.example.co.uk`.
    pub(crate) fn name(&self) -> &str {
        &self.text[self.domain_offset..self.suffix_offset - 1]
    }

    /// `co.uk` in `www.example.co.uk`.
    pub(crate) fn suffix(&self) -> &str {
        &self.text[self.suffix_offset..]
    }

    /// `uk` in `www.example.co.uk`.
    pub(crate) fn tld(&self) -> &str {
        self.text.rsplit('.').next().unwrap_or_default()
    }

    /// `www.` in `www.example.co.uk`.
    pub(crate) fn subdomains(&self) -> &str {
        &self.text[..self.domain_offset]
    }

    /// `www.example` in `www.example.co.uk`.
    pub(crate) fn without_suffix(&self) -> &str {
        &self.text[..self.suffix_offset - 1]
    }

    /// The host and each of its parent domains that has two labels or more, longest first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |host| {
            host.split_once('.').map(|(_, parent)| parent).filter(|parent| parent.contains('.'))
        })
    }

    pub(crate) fn is_under(&self, domain: &str) -> bool {
        self.text.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    pub(crate) fn is_under_any(&self, list: &str) -> bool {
        list.split_ascii_whitespace().any(|domain| self.is_under(domain))
    }

    pub(crate) fn is_punycode(&self) -> bool {
        self.text.split('.').any(|label| label.starts_with("xn--"))
    }

    pub(crate) fn is_reserved(&self) -> bool {
        self.is_under_any(RESERVED_DOMAINS)
    }

    pub(crate) fn has_known_tld(&self) -> bool {
        self.suffix_type.is_some()
    }

    /// Whether a company, not a registry, allocates the names under its suffix, as on `github.io`.
    pub(crate) fn has_private_suffix(&self) -> bool {
        self.suffix_type == Some(psl::Type::Private)
    }

    /// Whether only governments or universities can register under its suffix.
    pub(crate) fn has_restricted_suffix(&self) -> bool {
        let mut labels = self.text.rsplit('.');
        match (labels.next(), labels.next()) {
            (Some("gov" | "mil" | "edu" | "int"), _) => true,
            (Some(country), Some("gov" | "gouv" | "gob" | "mil" | "nhs" | "edu" | "ac")) => {
                country.len() == 2 && self.suffix().contains('.')
            }
            _ => false,
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Defanged(&self.text).fmt(formatter)
    }
}

/// Returns the registered domain of `host` in lower-case ASCII, by the Public Suffix List.
pub fn to_registered_domain(host: &str) -> Option<String> {
    Some(Host::parse(host)?.domain().to_owned())
}

//! The hashed domain table: ranks, host categories and brand names in one binary fuse filter.

mod brands;
mod build;

use std::{borrow::Cow, fmt};

use xorf::{BinaryFuse8, BinaryFuse8Ref, DmaSerializable, Filter, FilterRef};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) use self::brands::{Brand, BrandGrade};
pub use self::build::DomainLists;
use crate::{TableError, host::Host, parse_domain};

/// The file starts with this signature, whose last byte is the format version.
const SIGNATURE: &[u8; 8] = b"PHDOMTB\x01";
const HEADER_BYTES: usize = SIGNATURE.len() + BinaryFuse8::DESCRIPTOR_LEN;

/// Domains under which a provider gives each customer a default mail domain.
const TENANT_DOMAINS: &str =
    "onmicrosoft.com onmicrosoft.de onmicrosoft.us test-google-a.com awsapps.com azurecomm.net";
/// Mailing services that redirect every link through themselves. They
/// supplement the bulk mailer list, which has few entries.
const REDIRECTORS: &str = "list-manage.com mailchi.mp mandrillapp.com sendgrid.net rs6.net hubspotlinks.com awstrack.me \
    createsend.com createsend1.com cmail19.com cmail20.com mjt.lu mailgun.org sparkpostmail.com klclick.com klclick1.com \
    klclick2.com klclick3.com kmail-lists.com exct.net pstmrk.it substack.com beehiiv.com convertkit-mail.com \
    convertkit-mail2.com mlsend.com aweber.com govdelivery.com ngpvan.com everyaction.com actionnetwork.org";

/// A set of strings in the table. The discriminant seeds the hash, so it is part of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Set {
    Established = 0,
    Ranked = 1,
    RankedLow = 2,
    FreeMail = 3,
    OpenHost = 4,
    Shortener = 5,
    Redirector = 6,
    AbusedSuffix = 7,
    BrandSkeleton = 8,
    ProminentBrand = 9,
    MajorBrand = 10,
    OrdinaryBrand = 11,
    MinorBrand = 12,
}

impl Set {
    /// Returns the filter keys of `entry`. Each key matches falsely with probability 1/256.
    fn hash_entry(self, entry: &[u8]) -> impl Iterator<Item = u64> {
        // A look-alike search makes hundreds of brand lookups for one host.
        let key_count = if self as u64 >= Self::BrandSkeleton as u64 { 3 } else { 2 };
        (0..key_count).map(move |index| xxh3_64_with_seed(entry, (self as u64) << 8 | index))
    }
}

/// What the table knows about who controls a host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reputation {
    /// A listed high-trust sender, or among the 100,000 most linked hosts.
    Established,
    /// Elsewhere in the ranking, or under a government or university suffix.
    Ranked,
    /// Anyone can have a mailbox at it.
    FreeMail,
    /// A provider's default domain for a customer, such as `contoso.onmicrosoft.com`.
    Tenant,
    /// Anyone can publish on it or send through it.
    OpenHost,
    /// A URL shortener.
    Shortener,
    /// A click tracker or gateway that redirects to an unknown destination.
    Redirector,
    /// Unranked, and under an often abused top-level domain.
    AbusedTld,
    /// In no list.
    Unranked,
    /// Reserved or unresolvable, or the table is empty: no evidence either way.
    Unknown,
}

impl Reputation {
    /// Whether the host has one owner and a rank.
    pub fn is_ranked(self) -> bool {
        matches!(self, Self::Established | Self::Ranked)
    }

    /// Whether unrelated parties share the host, so that its rank says nothing about a message.
    pub fn is_shared(self) -> bool {
        matches!(
            self,
            Self::FreeMail | Self::Tenant | Self::OpenHost | Self::Shortener | Self::Redirector
        )
    }
}

/// Ranks and categories of domains, and the brand names derived from them. Only hashes are
/// stored; a lookup matches falsely with probability 1/65,536. The default table is empty and
/// gives no evidence.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct DomainTable {
    bytes: Cow<'static, [u8]>,
}

impl DomainTable {
    /// Opens the output of [`as_bytes`](Self::as_bytes) in constant time, without copying.
    ///
    /// # Errors
    ///
    /// Fails if the signature is wrong or the length does not match the header.
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self, TableError> {
        let bytes = bytes.into();
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        if !bytes.starts_with(SIGNATURE) || bytes.len() < HEADER_BYTES {
            return Err(TableError::Signature);
        }
        // The descriptor is a 64-bit seed and three 32-bit fields.
        let (fields, _) = bytes[SIGNATURE.len() + 8..HEADER_BYTES].as_chunks::<4>();
        let [segment_length, mask, indexed_length] =
            [0, 1, 2].map(|index| u64::from(u32::from_le_bytes(fields[index])));
        let expected = HEADER_BYTES as u64 + indexed_length + 2 * segment_length;
        if !segment_length.is_power_of_two()
            || mask + 1 != segment_length
            || indexed_length == 0
            || !indexed_length.is_multiple_of(segment_length)
            || bytes.len() as u64 != expected
        {
            return Err(TableError::Length { actual: bytes.len(), expected });
        }
        Ok(Self { bytes })
    }

    /// The serialised table.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether this is the default table, which has no entries.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The reputation of `domain` as a sender, or `None` if it is not a host name.
    pub fn reputation(&self, domain: &str) -> Option<Reputation> {
        Some(self.classify_sender(&Host::parse(&parse_domain(domain)?)?))
    }

    /// Whether anyone can have a mailbox at `domain`.
    pub fn is_free_mail(&self, domain: &str) -> bool {
        self.reputation(domain) == Some(Reputation::FreeMail)
    }

    /// Whether `domain` is free mail, a default tenant domain or a shared platform.
    pub fn is_shared(&self, domain: &str) -> bool {
        self.reputation(domain).is_some_and(Reputation::is_shared)
    }

    pub(crate) fn classify_sender(&self, host: &Host) -> Reputation {
        if host.is_reserved() {
            Reputation::Unknown
        } else if host.is_under_any(TENANT_DOMAINS) {
            Reputation::Tenant
        } else if self.contains(Set::FreeMail, host.as_str()) {
            Reputation::FreeMail
        } else if self.contains(Set::FreeMail, host.domain()) {
            // Some providers put customers' mailboxes on subdomains, others their own notices.
            Reputation::OpenHost
        } else {
            self.classify_link(host)
        }
    }

    pub(crate) fn classify_link(&self, host: &Host) -> Reputation {
        let is_under = |set| host.ancestors().any(|ancestor| self.contains(set, ancestor));
        if host.is_reserved() {
            Reputation::Unknown
        } else if host.is_under_any(REDIRECTORS) || is_under(Set::Redirector) {
            Reputation::Redirector
        } else if self.is_empty() || !host.has_known_tld() {
            Reputation::Unknown
        } else if is_under(Set::Shortener) {
            Reputation::Shortener
        } else if is_under(Set::OpenHost) {
            Reputation::OpenHost
        } else if self.contains(Set::Established, host.domain()) {
            Reputation::Established
        } else if self.contains(Set::Ranked, host.domain()) {
            Reputation::Ranked
        } else if self.has_abused_suffix(host) && !host.has_private_suffix() {
            // Link farms lift throwaway domains into the tail of the ranking. Country codes are
            // exempt, since that tail holds most of a country's businesses.
            let is_national = host.tld().len() == 2 && self.contains(Set::RankedLow, host.domain());
            if is_national { Reputation::Ranked } else { Reputation::AbusedTld }
        } else if self.contains(Set::RankedLow, host.domain()) || host.has_restricted_suffix() {
            Reputation::Ranked
        } else if host.has_private_suffix() {
            Reputation::OpenHost
        } else {
            Reputation::Unranked
        }
    }

    /// Whether the registered domain of `host` is in the ranking, whatever its category.
    pub(crate) fn has_rank(&self, host: &Host) -> bool {
        [Set::Established, Set::Ranked, Set::RankedLow]
            .into_iter()
            .any(|set| self.contains(set, host.domain()))
    }

    pub(crate) fn has_abused_suffix(&self, host: &Host) -> bool {
        self.contains(Set::AbusedSuffix, host.suffix())
            || !host.has_restricted_suffix() && self.contains(Set::AbusedSuffix, host.tld())
    }

    fn contains(&self, set: Set, entry: impl AsRef<[u8]>) -> bool {
        self.bytes.split_at_checked(HEADER_BYTES).is_some_and(|(header, fingerprints)| {
            let filter = BinaryFuse8Ref::from_dma(&header[SIGNATURE.len()..], fingerprints);
            set.hash_entry(entry.as_ref()).all(|key| filter.contains(&key))
        })
    }
}

impl fmt::Debug for DomainTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("DomainTable").field("byte_count", &self.bytes.len()).finish()
    }
}

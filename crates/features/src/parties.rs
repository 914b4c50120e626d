//! The parties that a message can impersonate: the client, its vendors and brands.

use std::fmt;

use crate::{
    DomainTable, Organisation, Quoted, Reputation,
    confusable::{is_one_edit_apart, to_skeleton},
    host::{Host, is_listed},
    parse_domain,
    service_words::is_service_word,
    table::{Brand, BrandGrade},
};

/// A shorter name is one edit from too many others.
const MIN_TYPO_BYTES: usize = 6;
/// Country codes that are sold to anyone as generic top-level domains.
const GENERIC_COUNTRY_CODES: &str = "cc cf co ga gq ml pw su tk ws";

/// How a profile relates to a domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Own,
    Vendor,
    KnownSender,
}

/// A domain from the profile.
#[derive(Debug)]
pub(crate) struct Partner {
    pub relation: Relation,
    pub host: Host,
    /// The skeleton of its registered name.
    pub skeleton: String,
    /// Whether it is one customer's subdomain of a platform, so that the name is the platform's.
    pub is_hosted: bool,
}

/// Someone who is impersonated.
#[derive(Debug, Clone)]
pub(crate) enum Party<'a> {
    Partner(&'a Partner),
    Brand(Brand),
}

impl fmt::Display for Party<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Partner(Partner { relation, host, .. }) => match relation {
                Relation::Own => write!(formatter, "your own {host}"),
                Relation::Vendor => write!(formatter, "your vendor {host}"),
                Relation::KnownSender => write!(formatter, "your known sender {host}"),
            },
            Self::Brand(brand) => write!(formatter, "the brand {}", Quoted(&brand.name)),
        }
    }
}

/// How a host imitates a party.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Imitation {
    /// It contains the name: `paypal-help.example`.
    BorrowsName,
    /// It is made to be misread: `paypa1.example`, `paypal.com.example`.
    Lookalike,
}

/// The labels of a host in Unicode, prepared once for comparison with every party.
struct Labels {
    name_skeleton: String,
    /// The words between its dots and hyphens, without the suffix.
    words: Vec<LabelWord>,
}

struct LabelWord {
    text: String,
    skeleton: String,
}

impl Labels {
    fn new(host: &Host) -> Self {
        let to_unicode = |text| idna::domain_to_unicode(text).0;
        let to_word = |text: &str| LabelWord { text: text.to_owned(), skeleton: to_skeleton(text) };
        Self {
            name_skeleton: to_skeleton(&to_unicode(host.name())),
            words: to_unicode(host.without_suffix()).split(['.', '-']).map(to_word).collect(),
        }
    }
}

pub(crate) struct Parties<'a> {
    pub table: &'a DomainTable,
    pub organisation: &'a Organisation,
    pub partners: Vec<Partner>,
    /// Known mailboxes on shared domains.
    addresses: Vec<&'a str>,
}

impl<'a> Parties<'a> {
    pub(crate) fn new(organisation: &'a Organisation, table: &'a DomainTable) -> Self {
        let own = organisation.domains.iter().map(|entry| (Relation::Own, entry));
        let vendors = organisation.vendors.iter().map(|entry| (Relation::Vendor, entry));
        let known = organisation
            .known_senders
            .iter()
            .map(|sender| (Relation::KnownSender, &sender.address));
        let (mut partners, mut addresses) = (Vec::new(), Vec::new());
        for (relation, entry) in own.chain(vendors).chain(known) {
            let Some(host) = parse_domain(entry).and_then(|domain| Host::parse(&domain)) else {
                continue;
            };
            let reputation = table.classify_sender(&host);
            let is_shared = reputation.is_shared();
            let is_hosted = is_shared && !host.subdomains().is_empty();
            if is_shared && entry.contains('@') && relation != Relation::Own {
                addresses.push(entry.trim());
            } else if !is_shared
                || is_hosted
                || relation == Relation::Own && reputation != Reputation::FreeMail
            {
                let is_widened = relation == Relation::KnownSender && !is_hosted;
                let host = is_widened.then(|| Host::parse(host.domain())).flatten().unwrap_or(host);
                let skeleton = to_skeleton(&idna::domain_to_unicode(host.name()).0);
                partners.push(Partner { relation, host, skeleton, is_hosted });
            }
        }
        Self { table, organisation, partners, addresses }
    }

    pub(crate) fn find_partner(&self, host: &Host) -> Option<&Partner> {
        self.partners.iter().find(|partner| host.is_under(partner.host.as_str()))
    }

    pub(crate) fn is_known_address(&self, address: &str) -> bool {
        self.addresses.iter().any(|known| known.eq_ignore_ascii_case(address))
    }

    /// Finds the partner or well-known brand that owns `host`.
    pub(crate) fn find_owner(&self, host: &Host) -> Option<Party<'_>> {
        self.find_partner(host).map(Party::Partner).or_else(|| {
            let brand = self
                .table
                .find_brand(host.name())
                .filter(|brand| brand.grade >= BrandGrade::Ordinary)?;
            self.table.has_rank(host).then_some(Party::Brand(brand))
        })
    }

    /// Whether `host` is plausibly a domain of the brand called `name`: a ranked domain that
    /// contains the name, or the same name under a national or classic suffix.
    pub(crate) fn is_sister_domain(&self, host: &Host, name: &str) -> bool {
        let host_name = host.name().replace('-', "");
        let tld = host.tld();
        let is_classic = is_listed("com net org", tld)
            || tld.len() == 2 && !is_listed(GENERIC_COUNTRY_CODES, tld);
        let is_national = host_name == name && is_classic && !host.has_private_suffix();
        let is_brand_tld = tld == name && host.has_known_tld();
        is_national || is_brand_tld || host_name.contains(name) && self.table.has_rank(host)
    }

    /// Finds the party that `host` imitates most closely. A partner's host imitates nobody.
    pub(crate) fn find_imitation(&self, host: &Host) -> Option<(Imitation, Party<'_>)> {
        if self.find_partner(host).is_some() {
            return None;
        }
        let reputation = self.table.classify_link(host);
        let has_rank = self.table.has_rank(host) || host.has_restricted_suffix();
        // On a platform, only the subdomain is the sender's choice.
        let is_hosted = reputation == Reputation::OpenHost && !host.subdomains().is_empty();
        if has_rank && !is_hosted || self.table.classify_sender(host) == Reputation::FreeMail {
            return None;
        }
        let labels = Labels::new(host);
        let partners =
            self.partners.iter().filter(|partner| !partner.is_hosted).filter_map(|partner| {
                Some((match_partner(partner, host, &labels, has_rank)?, Party::Partner(partner)))
            });
        let brand = self
            .match_brand(host, &labels, has_rank)
            .map(|(imitation, brand)| (imitation, Party::Brand(brand)));
        partners.chain(brand).min_by_key(|(imitation, _)| std::cmp::Reverse(*imitation))
    }

    fn match_brand(
        &self,
        host: &Host,
        labels: &Labels,
        has_rank: bool,
    ) -> Option<(Imitation, Brand)> {
        let table = self.table;
        let name = host.name().replace('-', "");
        let is_foreign = |brand: &Brand| !self.is_sister_domain(host, &brand.name);
        let is_distinctive = |brand: &Brand| brand.grade >= BrandGrade::Major && is_foreign(brand);
        let same_skeleton =
            table.find_brand_by_skeleton(&labels.name_skeleton).filter(|_| !has_rank);
        let homoglyph = same_skeleton.clone().filter(|brand| {
            // Short names and common words collide by chance, unless a digit or another script
            // stands in for a letter.
            let is_substituted = host.is_punycode() || name.contains(['0', '1', '3', '5']);
            let is_deliberate = match brand.grade {
                BrandGrade::Prominent => true,
                BrandGrade::Major => {
                    brand.name.len() >= 6 || is_substituted && brand.name.len() >= 4
                }
                BrandGrade::Ordinary => is_substituted && brand.name.len() >= 5,
                BrandGrade::Minor => false,
            };
            brand.name != name && is_deliberate && is_foreign(brand)
        });
        let typo = || {
            let is_candidate = !has_rank
                && same_skeleton.is_none()
                && labels.name_skeleton.len() >= MIN_TYPO_BYTES;
            let brand = is_candidate.then(|| table.find_brand_by_typo(&labels.name_skeleton))??;
            let min_length = if brand.grade == BrandGrade::Prominent { MIN_TYPO_BYTES } else { 10 };
            (brand.name.len() >= min_length && is_distinctive(&brand)).then_some(brand)
        };
        let mut word_brands: Vec<(&LabelWord, Brand)> = labels
            .words
            .iter()
            .filter(|word| !is_service_word(&word.skeleton))
            .filter_map(|word| Some((word, table.find_brand_by_skeleton(&word.skeleton)?)))
            .filter(|(_, brand)| brand.grade >= BrandGrade::Ordinary && is_foreign(brand))
            .collect();
        let disguised_word = || {
            word_brands.iter().find_map(|(word, brand)| {
                let is_respelt = word.text != brand.name && brand.grade == BrandGrade::Prominent;
                let is_decoy = brand.grade >= BrandGrade::Major
                    && has_decoy_prefix(host, &format!("{}.com", brand.name));
                (is_respelt || is_decoy).then(|| brand.clone())
            })
        };
        if let Some(brand) = homoglyph.or_else(typo).or_else(disguised_word) {
            return Some((Imitation::Lookalike, brand));
        }
        if has_rank {
            return None;
        }

        let name_words: Vec<&str> = host.name().split('-').collect();
        word_brands.retain(|(word, brand)| {
            let mut others = name_words.iter().filter(|other| **other != word.text);
            let is_service_name =
                name_words.len() > 1 && others.all(|other| is_service_word(&to_skeleton(other)));
            name_words.contains(&word.text.as_str())
                && (brand.grade == BrandGrade::Prominent
                    || is_service_name && brand.grade == BrandGrade::Major)
        });
        let compound = || {
            let splits = (1..name.len()).map(|index| name.split_at(index));
            splits.flat_map(|(head, tail)| [(head, tail), (tail, head)]).find_map(|(part, rest)| {
                let brand = table.find_brand(part).filter(is_distinctive)?;
                (part.len() >= 5 && is_service_word(&to_skeleton(rest))).then_some(brand)
            })
        };
        let brand = word_brands.into_iter().next().map(|(_, brand)| brand).or_else(compound)?;
        Some((Imitation::BorrowsName, brand))
    }
}

/// Whether `domain` appears whole among the subdomains of `host`, as in `a.com.lure.example`.
fn has_decoy_prefix(host: &Host, domain: &str) -> bool {
    format!(".{}.", host.without_suffix())
        .replace('-', ".")
        .contains(&format!(".{}.", domain.replace('-', ".")))
        && host.subdomains().contains(domain.split('.').next().unwrap_or(domain))
}

fn match_partner(
    partner: &Partner,
    host: &Host,
    labels: &Labels,
    has_rank: bool,
) -> Option<Imitation> {
    let (name, skeleton) = (partner.host.name(), partner.skeleton.as_str());
    let is_same_name = host.name() == name;
    let is_homoglyph = labels.name_skeleton == skeleton && name.len() > 3;
    let is_typo = || {
        name.len() >= MIN_TYPO_BYTES
            && labels.name_skeleton.bytes().next() == skeleton.bytes().next()
            && is_one_edit_apart(&labels.name_skeleton, skeleton)
    };
    let is_respelt = |word: &LabelWord| {
        word.skeleton == skeleton && word.text != name && name.len() > 4 && name.is_ascii()
    };
    // `.co` for `.com` is the commonest suffix swap in invoice fraud.
    let is_suffix_typo = is_same_name
        && is_one_edit_apart(host.suffix(), partner.host.suffix())
        && host.suffix().len() != partner.host.suffix().len();
    if !is_same_name && !has_rank && (is_homoglyph || is_typo())
        || labels.words.iter().any(is_respelt)
        || is_suffix_typo
        || labels.words.iter().any(|word| word.skeleton == skeleton)
            && has_decoy_prefix(host, partner.host.as_str())
    {
        return Some(Imitation::Lookalike);
    }
    let is_hyphenated = host.name().split('-').any(|word| word == name);
    let is_embedded = name.len() >= MIN_TYPO_BYTES && labels.name_skeleton.contains(skeleton);
    (!has_rank && (is_same_name || is_hyphenated || is_embedded)).then_some(Imitation::BorrowsName)
}

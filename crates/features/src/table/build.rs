//! Builds a [`DomainTable`] from plain-text lists.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use xorf::{BinaryFuse8, DmaSerializable};

use super::{BrandGrade, DomainTable, HEADER_BYTES, SIGNATURE, Set, brands::NameStatistics};
use crate::{TableError, confusable::to_skeleton, host::Host};

/// Hosts ranked above this are established.
const MAX_ESTABLISHED_RANK: usize = 100_000;
/// Below this rank, a domain under an abused top-level domain counts as unranked.
const MAX_RELIABLE_RANK: usize = 300_000;

const RANKING_FILE: &str = "majestic-million.txt";
const HIGH_TRUST_FILE: &str = "high_trust_sender_root_domains.txt";
const FREE_MAIL_FILE: &str = "free_email_providers.txt";
const OPEN_HOST_FILES: [&str; 4] = [
    "free_file_hosts.txt",
    "free_subdomain_hosts.txt",
    "self_service_creation_platform_domains.txt",
    "social_landing_hosts.txt",
];
const SHORTENER_FILE: &str = "url_shorteners.txt";
const REDIRECTOR_FILE: &str = "bulk_mailer_url_root_domains.txt";
const ABUSED_TLD_FILE: &str = "suspicious_tlds.txt";

/// The input of a [`DomainTable`]. Each list has one entry per line; blank lines and `#` comments
/// are ignored.
#[derive(Debug, Clone, Default)]
pub struct DomainLists {
    /// Hosts, best rank first. Subdomains are skipped.
    pub ranking: String,
    /// Domains of established senders.
    pub high_trust: String,
    /// Domains of free and disposable mail.
    pub free_mail: String,
    /// Hosts on which anyone can publish.
    pub open_hosts: String,
    /// Hosts of URL shorteners.
    pub shorteners: String,
    /// Hosts of click trackers.
    pub redirectors: String,
    /// Often abused public suffixes.
    pub abused_tlds: String,
}

impl DomainLists {
    /// The files in `directory` that [`read`](Self::read) opens. Each list is `NAME.txt`, or
    /// `NAME.txt.zst` if only that exists.
    pub fn paths(directory: &Path) -> Vec<PathBuf> {
        let names = [
            RANKING_FILE,
            HIGH_TRUST_FILE,
            FREE_MAIL_FILE,
            SHORTENER_FILE,
            REDIRECTOR_FILE,
            ABUSED_TLD_FILE,
        ];
        names.into_iter().chain(OPEN_HOST_FILES).map(|name| resolve_path(directory, name)).collect()
    }

    /// Reads the lists in `directory`.
    ///
    /// # Errors
    ///
    /// Fails if a list is missing, is not UTF-8, is empty, or if over 0.1% of its lines are not
    /// one name.
    pub fn read(directory: &Path) -> Result<Self, TableError> {
        let read = |name| read_list(&resolve_path(directory, name));
        Ok(Self {
            ranking: read(RANKING_FILE)?,
            high_trust: read(HIGH_TRUST_FILE)?,
            free_mail: read(FREE_MAIL_FILE)?,
            open_hosts: OPEN_HOST_FILES
                .into_iter()
                .map(read)
                .collect::<Result<Vec<_>, _>>()?
                .join("\n"),
            shorteners: read(SHORTENER_FILE)?,
            redirectors: read(REDIRECTOR_FILE)?,
            abused_tlds: read(ABUSED_TLD_FILE)?,
        })
    }
}

impl DomainTable {
    /// Builds the table from the lists in `directory`. Equal lists give equal bytes.
    ///
    /// # Errors
    ///
    /// Fails as [`DomainLists::read`] and [`from_lists`](Self::from_lists) do.
    pub fn build(directory: &Path) -> Result<Self, TableError> {
        Self::from_lists(&DomainLists::read(directory)?)
    }

    /// Builds the table from lists in memory.
    ///
    /// # Errors
    ///
    /// Fails if the filter cannot be constructed, which has negligible probability.
    pub fn from_lists(lists: &DomainLists) -> Result<Self, TableError> {
        let mut keys = Vec::new();
        let mut insert = |set: Set, entry: &str| keys.extend(set.hash_entry(entry.as_bytes()));
        for (set, list) in [
            (Set::FreeMail, &lists.free_mail),
            (Set::OpenHost, &lists.open_hosts),
            (Set::Shortener, &lists.shorteners),
            (Set::Redirector, &lists.redirectors),
        ] {
            split_entries(list).filter_map(Host::parse).for_each(|host| insert(set, host.as_str()));
        }
        for suffix in
            split_entries(&lists.abused_tlds).filter_map(|entry| idna::domain_to_ascii(entry).ok())
        {
            insert(Set::AbusedSuffix, suffix.trim_start_matches('.'));
        }

        let mut names: HashMap<String, NameStatistics> = HashMap::new();
        let high_trust = split_entries(&lists.high_trust).map(|entry| (None, entry));
        let ranking =
            split_entries(&lists.ranking).enumerate().map(|(rank, entry)| (Some(rank), entry));
        for (rank, entry) in ranking.chain(high_trust) {
            let Some(host) =
                Host::parse(entry).filter(|host| matches!(host.subdomains(), "" | "www."))
            else {
                continue;
            };
            // One customer's page on a hosting platform inherits links, not an identity.
            if host.is_reserved()
                || host.has_private_suffix() && !host.has_restricted_suffix() && rank.is_some()
            {
                continue;
            }
            let set = match rank {
                None | Some(..MAX_ESTABLISHED_RANK) => Set::Established,
                Some(..MAX_RELIABLE_RANK) => Set::Ranked,
                Some(_) => Set::RankedLow,
            };
            insert(set, host.domain());
            let name = host.name().replace('-', "");
            let (length, best_rank) = (name.len(), rank.unwrap_or(usize::MAX));
            let initial =
                NameStatistics { rank: best_rank, is_high_trust: false, compound_count: 0, length };
            names.entry(name).or_insert(initial).is_high_trust |= rank.is_none();
        }
        for (name, grade) in grade_names(&names) {
            insert(grade.set(), name);
            insert(Set::BrandSkeleton, &to_skeleton(name));
        }

        keys.sort_unstable();
        keys.dedup();
        if keys.is_empty() {
            return Ok(Self::default());
        }
        let filter = BinaryFuse8::try_from_iterator(keys.iter().copied())
            .map_err(TableError::Construction)?;
        let mut bytes = SIGNATURE.to_vec();
        bytes.resize(HEADER_BYTES, 0);
        filter.dma_copy_descriptor_to(&mut bytes[SIGNATURE.len()..]);
        bytes.extend_from_slice(filter.dma_fingerprints());
        tracing::debug!(key_count = keys.len(), byte_count = bytes.len(), "built the domain table");
        Self::from_bytes(bytes)
    }
}

/// Counts the compounds of each candidate name, and returns the names that are brands.
fn grade_names(
    names: &HashMap<String, NameStatistics>,
) -> impl Iterator<Item = (&str, BrandGrade)> {
    let mut candidates: HashMap<&str, NameStatistics> = names
        .iter()
        .filter(|(_, statistics)| {
            statistics.is_high_trust || statistics.rank < BrandGrade::MAX_RANK
        })
        .filter(|(name, _)| name.contains(char::is_alphabetic))
        .map(|(name, statistics)| (name.as_str(), *statistics))
        .collect();
    for name in names.keys() {
        for (prefix, suffix) in (1..name.len()).map(|index| name.split_at(index)) {
            for part in [prefix, suffix] {
                if let Some(statistics) = candidates.get_mut(part) {
                    statistics.compound_count += 1;
                }
            }
        }
    }
    candidates
        .into_iter()
        .filter_map(|(name, statistics)| Some((name, BrandGrade::from_statistics(statistics)?)))
}

fn strip_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_start_matches('\u{feff}').trim()
}

fn split_entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(['\n', '\r']).map(strip_comment).filter(|entry| !entry.is_empty())
}

fn resolve_path(directory: &Path, name: &str) -> PathBuf {
    let (plain, compressed) = (directory.join(name), directory.join(format!("{name}.zst")));
    if !plain.exists() && compressed.exists() { compressed } else { plain }
}

fn read_list(path: &Path) -> Result<String, TableError> {
    let text = if path.extension().is_some_and(|extension| extension == "zst") {
        File::open(path).and_then(zstd::Decoder::new).and_then(io::read_to_string)
    } else {
        fs::read_to_string(path)
    };
    let text = text.map_err(|source| TableError::Read { path: path.to_owned(), source })?;
    let is_separator = |character: char| {
        character.is_whitespace() || character.is_control() || ",;/\"".contains(character)
    };
    let entry_count = split_entries(&text).count();
    if entry_count == 0 {
        return Err(TableError::EmptyList { path: path.to_owned() });
    }
    let invalid: Vec<&str> =
        split_entries(&text).filter(|entry| entry.contains(is_separator)).collect();
    if let Some(entry) = invalid.first() {
        // Public lists have a few stray lines; more means that the file has another format.
        if invalid.len() * 1000 > entry_count {
            return Err(TableError::Entry {
                path: path.to_owned(),
                entry: entry.chars().take(80).collect(),
            });
        }
        tracing::warn!(path = %path.display(), count = invalid.len(), "skipped invalid list entries");
    }
    Ok(text)
}

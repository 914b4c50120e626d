//! Adding, removing, validating and listing the entries of a profile.

use std::{collections::BTreeSet, path::PathBuf};

use phishcheck_features::parse_domain;
use serde::Serialize;

use super::{import, stored::StoredProfile};
use crate::{Error, Label, Organisation, cues::default_domain_table};

/// Extensions of the files that a user may mistake `--staff` or `--vendor` to accept.
const TABLE_EXTENSIONS: [&str; 8] = ["csv", "tsv", "txt", "xls", "xlsx", "ods", "json", "vcf"];

/// Changes to a profile, which [`Profile::edit`](crate::Profile::edit) applies atomically. Removals
/// are applied first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProfileEdit {
    /// The client's own domains to add. A URL or an address stands for its domain.
    pub domains: Vec<String>,
    /// The names of staff to add.
    pub staff: Vec<String>,
    /// The vendors to add: a domain, or a whole address for a vendor on free mail.
    pub vendors: Vec<String>,
    /// The `authserv-id`s of the client's receiving servers to add.
    pub gateways: Vec<String>,
    /// The entries, known senders and correction ids to remove, as [`ProfileListing`] gives them.
    pub remove: Vec<String>,
    /// CSV files of vendors and staff to add.
    pub imports: Vec<PathBuf>,
}

/// The contents of a profile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ProfileListing {
    /// The client's own domains.
    pub domains: Vec<String>,
    /// The names of its staff.
    pub staff: Vec<String>,
    /// The domains or addresses of its vendors.
    pub vendors: Vec<String>,
    /// The `authserv-id`s of its receiving servers.
    pub gateways: Vec<String>,
    /// The verified addresses of its legitimate corrections.
    pub known_senders: Vec<String>,
    /// Its corrections, by sender and then date.
    pub corrections: Vec<Correction>,
}

/// One message that a profile was taught.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Correction {
    /// The identifier by which [`ProfileEdit::remove`] removes it.
    pub id: String,
    /// Its label.
    pub label: Label,
    /// The sender's domain, or address on free mail. `None` if the message had no sender, or was
    /// taught in profile format 1.
    pub sender: Option<String>,
    /// Whether `sender` was verified.
    pub verified: bool,
    /// The message's `Date`, in RFC 3339 form.
    pub date: Option<String>,
}

impl StoredProfile {
    pub(super) fn list(&self) -> ProfileListing {
        let mut corrections: Vec<_> = (self.examples.iter())
            .map(|(fingerprint, example)| Correction {
                id: fingerprint.id(),
                label: example.label,
                sender: fingerprint.sender().map(str::to_owned),
                verified: fingerprint.is_verified(),
                date: example.date.clone(),
            })
            .collect();
        corrections.sort_by_cached_key(|entry| (entry.sender.clone(), entry.date.clone()));
        let mut known_senders: Vec<_> =
            self.known_senders().into_iter().map(|sender| sender.address).collect();
        known_senders.dedup();
        let Organisation { domains, staff, vendors, gateways, .. } = self.organisation.clone();
        ProfileListing { domains, staff, vendors, gateways, known_senders, corrections }
    }

    pub(super) fn apply_edit(&mut self, edit: &ProfileEdit) -> Result<(), Error> {
        for entry in edit.remove.iter().collect::<BTreeSet<_>>() {
            if !self.remove_entry(entry) {
                return Err(Error::NotListed(entry.clone()));
            }
        }
        self.edit_organisation(|organisation| {
            organisation.domains.extend_from_slice(&edit.domains);
            organisation.staff.extend_from_slice(&edit.staff);
            organisation.vendors.extend_from_slice(&edit.vendors);
            organisation.gateways.extend_from_slice(&edit.gateways);
        })?;
        for path in &edit.imports {
            let imported = import::read_file(path, &self.organisation.domains)?;
            self.edit_organisation(|organisation| {
                organisation.domains.extend(imported.domains);
                organisation.staff.extend(imported.staff);
                organisation.vendors.extend(imported.vendors);
                organisation.gateways.extend(imported.gateways);
            })?;
        }
        Ok(())
    }

    /// Applies `edit`, then validates the new entries and sorts each list. Entries that were stored
    /// before are not validated again, so a stricter rule never locks a profile.
    pub(super) fn edit_organisation(
        &mut self,
        edit: impl FnOnce(&mut Organisation),
    ) -> Result<(), Error> {
        let previous = self.organisation.clone();
        let organisation = &mut self.organisation;
        edit(organisation);
        organisation.known_senders.clear();
        normalise_list(&mut organisation.domains, &previous.domains, parse_own_domain)?;
        normalise_list(&mut organisation.staff, &previous.staff, parse_staff_name)?;
        normalise_list(&mut organisation.vendors, &previous.vendors, parse_vendor)?;
        normalise_list(&mut organisation.gateways, &previous.gateways, parse_gateway)
    }

    /// Removes `entry` from every list. A known sender is removed with the legitimate examples that
    /// made it known. Returns whether anything matched.
    fn remove_entry(&mut self, entry: &str) -> bool {
        let typed = collapse_whitespace(entry).to_lowercase();
        let domain = parse_domain(&typed).filter(|_| !typed.contains('@'));
        let is_match =
            |listed: &str| listed.to_lowercase() == typed || Some(listed) == domain.as_deref();
        let Organisation { domains, staff, vendors, gateways, .. } = &mut self.organisation;
        let mut removed_count = 0;
        for list in [domains, staff, vendors, gateways] {
            removed_count += list.extract_if(.., |listed| is_match(listed)).count();
        }
        let initial_count = self.examples.len();
        self.examples.retain(|fingerprint, example| {
            let is_sender = example.known_sender.as_ref().is_some_and(|sender| {
                sender.address == typed
                    || removed_count == 0 && fingerprint.sender().is_some_and(is_match)
            });
            !is_sender && fingerprint.id() != typed
        });
        removed_count > 0 || self.examples.len() < initial_count
    }
}

fn normalise_list(
    list: &mut Vec<String>,
    previous: &[String],
    parse: fn(&str) -> Result<String, Error>,
) -> Result<(), Error> {
    let previous: BTreeSet<_> = previous.iter().collect();
    for entry in list.iter_mut().filter(|entry| !previous.contains(&**entry)) {
        *entry = parse(entry)?;
    }
    list.retain(|entry| !entry.is_empty());
    list.sort_by_cached_key(|entry| entry.to_lowercase());
    list.dedup_by_key(|entry| entry.to_lowercase());
    Ok(())
}

fn collapse_whitespace(text: &str) -> String {
    text.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn reject_file_name(typed: &str) -> Result<(), Error> {
    let extension = typed.trim().rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    let is_table = extension.is_some_and(|extension| TABLE_EXTENSIONS.contains(&&*extension));
    if is_table && !typed.contains("://") {
        return Err(Error::FileName(typed.to_owned()));
    }
    Ok(())
}

fn parse_any_domain(typed: &str) -> Result<String, Error> {
    reject_file_name(typed)?;
    parse_domain(typed).ok_or_else(|| Error::Domain(typed.to_owned()))
}

pub(super) fn parse_own_domain(typed: &str) -> Result<String, Error> {
    let domain = parse_any_domain(typed)?;
    if default_domain_table().is_free_mail(&domain) {
        return Err(Error::FreeMailDomain(domain));
    }
    Ok(domain)
}

/// Returns the vendor's domain, or its whole address if that is on free mail.
pub(super) fn parse_vendor(typed: &str) -> Result<String, Error> {
    match (parse_own_domain(typed), typed.trim().rsplit_once('@')) {
        (Err(Error::FreeMailDomain(domain)), Some((local_part, _))) if !local_part.is_empty() => {
            Ok(format!("{}@{domain}", local_part.to_lowercase()))
        }
        (result, _) => result,
    }
}

pub(super) fn parse_staff_name(typed: &str) -> Result<String, Error> {
    reject_file_name(typed)?;
    let name = collapse_whitespace(typed);
    if !name.contains(' ') && name.contains(['/', '\\']) {
        return Err(Error::FileName(name));
    }
    Ok(name)
}

/// An `authserv-id` is any token (RFC 8601), and need not be a registered domain.
pub(super) fn parse_gateway(typed: &str) -> Result<String, Error> {
    reject_file_name(typed)?;
    let id = typed.trim().trim_end_matches([';', '.']).to_lowercase();
    let is_token = |character: char| character.is_alphanumeric() || "-._".contains(character);
    if id.is_empty() || !id.chars().all(is_token) {
        return Err(Error::Gateway(typed.to_owned()));
    }
    Ok(id)
}

//! Each finding, and the harmless message that is nearest to it. Messages and lists are
//! model-written. A reserved domain has no rank, so tests of ranks use invented `.com` names.

mod attachments;
mod links;
mod senders;
mod table;
mod trust;
mod wording;

use std::{cmp::Reverse, sync::LazyLock};

use phishcheck_features::{DomainLists, DomainTable, Features, KnownSender, Organisation};
use phishcheck_mail::Mail;

static TABLE: LazyLock<DomainTable> =
    LazyLock::new(|| DomainTable::from_lists(&create_lists()).unwrap());

fn create_lists() -> DomainLists {
    let leading = "google.com microsoft.com paypal.com amazon.com facebook.com apple.com netflix.com aka.ms \
        office365.com outlook.com dropbox.com sharepoint.com gmail.com github.io fernhillgarden.com docs.google.com";
    let famous = "wellsfargo.com chase.com";
    let compounds: String = (0..60)
        .map(|index| format!("chase{index}.com {index}apple.com {index}amazon.com "))
        .collect();
    let tail = format!("{compounds} paypal-communication.com paypal.co.uk brindlepressworks.com");
    // A line that is no host still takes up a rank.
    let skip_ranks = |count| "- ".repeat(count);
    let ranking = [leading, &skip_ranks(2_000), famous, &skip_ranks(100_000), &tail].join(" ");
    let to_lines = |list: &str| list.split_whitespace().collect::<Vec<_>>().join("\n");
    DomainLists {
        ranking: to_lines(&ranking),
        high_trust: to_lines("chase.com wellsfargo.com docusign.net"),
        free_mail: to_lines("gmail.com outlook.com example.com"),
        open_hosts: to_lines("dropbox.com sharepoint.com docs.google.com amazonaws.com"),
        shorteners: to_lines("bit.ly"),
        redirectors: to_lines("quillmailer.com"),
        abused_tlds: to_lines("top es"),
    }
}

fn create_organisation() -> Organisation {
    let mut organisation = Organisation::default();
    organisation.domains =
        vec!["larkfield.example".into(), " https://www.Larkfield-Group.example/ ".into()];
    organisation.staff = vec!["Zoë Ashgrove".into(), String::new()];
    organisation.vendors = vec![
        "tolliversupply.example".into(),
        "orchardrow.com".into(),
        "hal.plots@gmail.com".into(),
    ];
    let name = Some("Whitlock Dental Lab".into());
    organisation.known_senders =
        vec![KnownSender { address: "dana@mail.whitlock.example".into(), name }];
    organisation
}

fn extract_features(source: &str) -> Features {
    Features::extract(&Mail::parse(source.as_bytes()).unwrap(), &create_organisation(), &TABLE)
}

/// Asserts the identifiers of the findings that are cues, the most severe first.
#[track_caller]
fn assert_cues(source: &str, expected: &str) {
    let features = extract_features(source);
    let mut kinds: Vec<_> = features
        .findings()
        .iter()
        .map(|finding| finding.kind())
        .filter(|kind| kind.severity().is_some())
        .collect();
    kinds.sort_by_key(|kind| (Reverse(kind.severity()), *kind));
    assert_eq!(
        kinds.iter().map(|kind| kind.id()).collect::<Vec<_>>().join(" "),
        expected,
        "{source}"
    );
}

/// Asserts the identifiers of the findings that are only evidence terms.
#[track_caller]
fn assert_terms(source: &str, expected: &str) {
    let features = extract_features(source);
    let mut kinds: Vec<_> = features
        .findings()
        .iter()
        .map(|finding| finding.kind())
        .filter(|kind| kind.severity().is_none())
        .collect();
    kinds.sort();
    assert_eq!(
        kinds.iter().map(|kind| kind.id()).collect::<Vec<_>>().join(" "),
        expected,
        "{source}"
    );
}

/// Returns header fields in which the receiver verifies `address`.
fn format_verified(name: &str, address: &str) -> String {
    let (_, domain) = address.split_once('@').unwrap();
    format!(
        "Authentication-Results: mx.larkfield.example; spf=pass smtp.mailfrom={domain}; dmarc=pass header.from={domain}\n\
         From: {name} <{address}>\nTo: nora@larkfield.example\n"
    )
}

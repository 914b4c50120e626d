//! Building and opening a domain table.

use std::{fs, path::Path};

use phishcheck_features::{DomainLists, DomainTable, Reputation};

use crate::{TABLE, create_lists};

fn write_lists(directory: &Path) {
    for (index, path) in DomainLists::paths(directory).iter().enumerate() {
        fs::write(path, format!("\u{feff}# A comment\r\n\r\n  Entry{index}.com \r\n")).unwrap();
    }
}

#[test]
fn lists_are_read_plain_or_compressed() {
    let directory = tempfile::tempdir().unwrap();
    write_lists(directory.path());
    let plain = DomainTable::build(directory.path()).unwrap();
    assert_eq!(plain.reputation("mail.entry0.com"), Some(Reputation::Established));
    assert!(
        plain.is_free_mail("entry2.com")
            && plain.is_shared("a.entry6.com")
            && !plain.is_shared("entry0.com")
    );

    let ranking = directory.path().join("majestic-million.txt");
    let compressed = zstd::encode_all(&*fs::read(&ranking).unwrap(), 1).unwrap();
    fs::write(ranking.with_extension("txt.zst"), compressed).unwrap();
    fs::remove_file(ranking).unwrap();
    assert_eq!(DomainTable::build(directory.path()).unwrap(), plain);
}

#[test]
fn an_unusable_list_is_named() {
    for (content, expected) in [
        (Some("1,google.com\n"), "invalid entry \"1,google.com\""),
        (Some("\n"), "no entries"),
        (None, "cannot read"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        write_lists(directory.path());
        let path = directory.path().join("majestic-million.txt");
        content
            .map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))
            .unwrap();
        let message = DomainTable::build(directory.path()).unwrap_err().to_string();
        assert!(
            message.contains(expected) && message.contains("majestic-million.txt"),
            "{message}"
        );
    }
}

#[test]
fn the_table_is_reproducible_and_has_no_name_in_clear() {
    let bytes = TABLE.as_bytes();
    assert_eq!(DomainTable::from_lists(&create_lists()).unwrap().as_bytes(), bytes);
    assert_eq!(DomainTable::from_bytes(bytes.to_vec()).unwrap(), *TABLE);
    assert!(!bytes.windows(6).any(|window| window == b"paypal"));
}

#[test]
fn false_matches_are_below_a_thousandth() {
    let is_false_match =
        |index: &u32| TABLE.reputation(&format!("qz{index}.com")) != Some(Reputation::Unranked);
    assert!((0..20_000).filter(is_false_match).count() < 20);
}

#[test]
fn a_corrupt_header_is_rejected_or_harmless() {
    let bytes = TABLE.as_bytes();
    for length in [1, 8, 27, 28, bytes.len() - 1] {
        assert!(DomainTable::from_bytes(bytes[..length].to_vec()).is_err(), "{length}");
    }
    for index in 0..28 {
        let mut corrupt = bytes.to_vec();
        corrupt[index] ^= 0x10;
        let is_seed = (8..16).contains(&index);
        let reputation =
            DomainTable::from_bytes(corrupt).map(|table| table.reputation("paypal.com"));
        assert_eq!(reputation.is_ok(), is_seed, "{index}");
    }
}

#[test]
fn an_empty_table_gives_no_rank_evidence() {
    assert_eq!(DomainTable::default().reputation("qzfarm.top"), Some(Reputation::Unknown));
}

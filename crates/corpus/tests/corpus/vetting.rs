//! Vetting a source, and synthetic rows with their audit.

use std::collections::BTreeSet;

use phishcheck_corpus::{
    Labelling, Row, SourceConfig, audit, overlap, preview, template_rows, vet,
};

use crate::support::{CorpusFixture, prose, proses};

#[test]
fn vetting_shows_overlaps_and_give_aways_but_no_word_of_a_holdout() {
    let fixture = CorpusFixture::new();
    let held = || (900..906).map(|seed| format!("heldword {}", prose(seed)));
    fixture.bodies("held/ham.jsonl", held());
    fixture.bodies("mail/ham.jsonl", (0..9).map(|seed| format!("{} regards", prose(seed))));
    let text = "validation_share = 0
        source = [
          { name = 'held', label = 'by-file', holdout = 'binary' },
          { name = 'mail', label = 'by-file' },
        ]";
    let corpus = fixture.build(text);
    let marked = (50..58).map(|seed| format!("{} regards \u{1b}[2J Acmelist", prose(seed)));
    let path = fixture
        .bodies("new\u{202e}.jsonl", marked.chain(held()).chain([format!("abc {}", prose(0))]));

    let source = SourceConfig::new(&path, "spam".parse().unwrap());
    let vetting = vet(&corpus, &fixture.config(text).unwrap(), &source, fixture.data()).unwrap();
    let counts = vetting
        .overlaps
        .iter()
        .map(|(split, actual)| (&**split, actual.keys, actual.study_shingles, actual.shingles));
    let expected = [
        ("pretraining", 0, 0, 0),
        ("train", 0, 0, 1),
        ("validation", 0, 0, 0),
        ("binary", 6, 6, 6),
    ];
    assert_eq!(Vec::from_iter(counts), expected);
    assert_eq!(
        Vec::from_iter(vetting.label_leaks.iter().map(|one| &*one.token)),
        ["2j", "acmelist"]
    );
    let shown = vetting.to_string();
    assert!(shown.contains("40.0%") && !shown.contains(['\u{1b}', '\u{202e}']), "{shown}");
}

#[test]
fn two_data_sets_are_compared_without_a_corpus() {
    let fixture = CorpusFixture::new();
    let source = |path: std::path::PathBuf| SourceConfig::new(&path, Labelling::Unlabelled);
    let test = source(fixture.bodies("test.jsonl", [prose(20), format!("Hi! {}", prose(3))]));
    let actual = overlap(&test, &source(fixture.bodies("train.jsonl", proses(0..9)))).unwrap();
    assert_eq!((actual.fraction(), actual.matching), (0.5, vec!["test/test.jsonl#1".to_owned()]));
}

#[test]
fn the_templates_are_varied_balanced_and_clean() {
    let rows = template_rows(2_000, 42);
    let audit = audit(&rows);
    assert!(audit.is_clean(), "{audit}");
    assert_eq!(audit.rows, [1_000, 1_000]);
    let kinds: BTreeSet<_> = rows.iter().map(|row| row.id.split('#').next()).collect();
    assert_eq!(kinds.len(), 16);
    assert_eq!(crate::support::bodies(&rows).len(), 2_000);
    assert!(rows.iter().all(|row| !format!("{}{}", row.subject, row.body).contains(['{', '}'])));
    assert_eq!(template_rows(16, 42), rows[..16]);
    assert_ne!(template_rows(16, 43), rows[..16]);
}

#[test]
fn the_audit_fails_on_each_kind_of_shortcut() {
    let with = |text: &str, unwanted_only: bool| {
        let mut rows = template_rows(320, 42);
        let marked =
            rows.iter_mut().filter(|row| !unwanted_only || row.label.unwrap().is_unwanted());
        marked.for_each(|row| row.body += text);
        let audit = audit(&rows);
        assert!(!audit.is_clean());
        audit
    };
    assert_eq!(with(" kindly", true).label_leaks[0].token, "kindly");
    let lengths = with(&" the".repeat(100), true).median_length;
    assert!(lengths[1] > lengths[0] + 350);
    let domains = with(" http://example.com.evil.zz/ me@mail.example.org", false).real_domains;
    assert_eq!(domains, ["example.com.evil.zz".to_owned()].into());
    assert_eq!(with(" 202-555-0299", false).real_phone_numbers, ["202-555-0299".to_owned()].into());
}

#[test]
fn templates_are_off_by_default_and_only_ever_train() {
    let fixture = CorpusFixture::new();
    fixture.bodies("mail/ham.jsonl", proses(0..10));
    let config = "three_way = { phishing = 5 }\nsource = [{ name = 'mail', label = 'by-file' }]";
    for (rows, setting) in [(0, ""), (64, "template_rows = 64")] {
        let train = fixture.build(&format!("{setting}\n{config}")).train().unwrap();
        assert_eq!(train.rows().iter().filter(|row| row.synthetic).count(), rows);
    }
}

#[test]
fn a_preview_spells_out_control_characters() {
    let body = "It's \"fine\" \\ café\nnext\u{1b}[2J\u{202e}\rx".into();
    let row = Row { id: "a#0".into(), subject: "Hi\u{9b}\nb#1".into(), body, ..Row::default() };
    let expected = "a#0 (unlabelled)\n    Subject: Hi\\u{9b}\\nb#1\n\n    It's \"fine\" \\ café\n    \
                    next\\u{1b}[2J\\u{202e}\\rx\n\n";
    assert_eq!(preview(&[row]), expected);
}

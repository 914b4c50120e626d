//! Every format of source, and tables as people save them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, LargeStringArray, RecordBatch};
use phishcheck_corpus::{Removal, Row};
use phishcheck_labels::Label;

use crate::support::{CorpusFixture, prose, removed, write_parquet};

const CLEAN: &str = "subject,body,label\n\
    Lunch,\"Shall we meet at the café, at noon?\nBring the \"\"plan\"\".\",legitimate\n\
    Sale,The cheapest watches; only today,spam\n";

fn config(path: &str, more: &str) -> String {
    format!("validation_share = 0\n[[source]]\nname = 'mail'\npath = '{path}'\n{more}")
}

fn table(name: &str, bytes: impl AsRef<[u8]>) -> Vec<Row> {
    let fixture = CorpusFixture::new();
    fixture.write(name, bytes);
    let train = fixture.build(&config(name, "label = 'by-column'")).train().unwrap();
    train.rows().iter().map(|row| Row { id: row.id.replace(name, ""), ..row.clone() }).collect()
}

fn labelled_ids(rows: &[Row]) -> Vec<(&str, Label)> {
    let mut ids: Vec<_> = rows.iter().map(|row| (&*row.id, row.label.unwrap())).collect();
    ids.sort();
    ids
}

#[test]
fn a_table_as_people_save_it_gives_the_same_rows() {
    let clean = table("a.csv", CLEAN);
    assert_eq!(labelled_ids(&clean), [("mail/#0", Label::Legitimate), ("mail/#1", Label::Spam)]);
    assert!(
        clean
            .iter()
            .any(|row| row.body == "Shall we meet at the café, at noon?\nBring the \"plan\".")
    );
    let with = |delimiter: &str| {
        let quoted = CLEAN
            .replace("The cheapest watches; only today", "\"The cheapest watches; only today\"");
        quoted.replace(", ", "\0").replace(',', delimiter).replace('\0', ", ")
    };
    let texts = [
        with(";"),
        with("\t"),
        format!("sep=|\n{}", with("|")),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("subject,body,label", "SUBJECT, Body ,Label"),
        CLEAN.replace(",legitimate", ",Ham").replace(",spam", ", SPAM "),
        format!(
            "Mail export, body and all\n,,\n\n{}\n,,\n",
            CLEAN.replace("\nSale", "\n,,\n\nSale")
        ),
        CLEAN.replace("\nSale", "\nsubject,body,label\nSale"),
        CLEAN.replace("label\n", "label,,\n").replace("spam\n", "spam,,"),
    ];
    for text in texts {
        assert_eq!(table("a.CSV", &text), clean, "{text:?}");
    }
    let utf16 = format!("\u{feff}{}", with("\t"));
    assert_eq!(
        table("a.tsv", Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes))),
        clean
    );
    let lines = "{\"Subject\": \"Lunch\", \"label\": \"ham\", \
        \"body\": \"Shall we meet at the café, at noon?\\nBring the \\\"plan\\\".\"}\r\n\r\n\
        {\"subject\": \"Sale\", \"body\": \"The cheapest watches; only today\", \"label\": \"spam\"}";
    assert_eq!(table("a.jsonl", format!("\u{feff}{lines}")), clean);
}

#[test]
fn title_and_blank_rows_are_counted() {
    let fixture = CorpusFixture::new();
    fixture.write("a.csv", format!("Export\n{CLEAN},,\n"));
    let corpus = fixture.build(&config("a.csv", "label = 'by-column'"));
    assert_eq!(removed(&corpus, "mail"), [(Removal::NotData, 2)]);
}

#[test]
fn a_bad_table_gets_a_line_with_file_location_and_cause() {
    let after = |rows: &str| format!("{CLEAN}\n{rows}").into_bytes();
    let cases = [
        ("a.csv", after("Hi,Some text,maybe\n"), "a.csv, line 6: \"maybe\" is not a label"),
        ("a.csv", after("Hi,Some text,1\n"), "a.csv, line 6: \"1\" is not a label"),
        (
            "a.csv",
            after("Hi,Some, text,spam\n"),
            "a.csv, line 6: the header has 3 cells and this row 4",
        ),
        ("a.csv", after("Total 2\n"), "a.csv, line 6: the header has 3 cells and this row 1"),
        (
            "a.csv",
            after("Hi,\"Open,spam\nHo,\"Shut\",spam\n"),
            "a.csv, line 6: a quote is not closed",
        ),
        (
            "a.csv",
            b"subject,body,label\nHi,caf\xe9,ham".to_vec(),
            "a.csv, line 2: this is not UTF-8",
        ),
        (
            "a.csv",
            CLEAN.replace("body", "text").into(),
            "a.csv, line 1: no column is named \"body\"",
        ),
        (
            "a.csv",
            CLEAN.replace("label", "label,Body").into(),
            "line 1: two columns are named \"body\"",
        ),
        ("a.csv", "subject,body,label\ra,b,spam\rc,d,spma\r".into(), "a.csv, line 3"),
        ("a.csv", Vec::new(), "source mail has no rows: 0 read from"),
        ("a.jsonl", b"\n{\"subject\": ".to_vec(), "a.jsonl, line 2: this is not one JSON object"),
        ("a.parquet", CLEAN.into(), "a.parquet: Parquet error"),
        ("a.xlsx", CLEAN.into(), "a.xlsx: a workbook is not read; save it as UTF-8 CSV"),
        ("a.txt", CLEAN.into(), "a.txt: the source uses columns, but this is not a .csv"),
    ];
    for (name, bytes, expected) in cases {
        let fixture = CorpusFixture::new();
        fixture.write(name, bytes);
        let failure = fixture.failure(&config(name, "label = 'by-column'"));
        assert!(failure.contains(expected), "{failure}");
    }
}

#[test]
fn directories_maildirs_and_mailboxes_take_labels_from_their_names() {
    let fixture = CorpusFixture::new();
    let message = |seed| format!("From: a@example.com\nSubject: Hello\n\n{}\n", prose(seed));
    fixture.write("in/Ham/2024/one.eml", message(1));
    fixture.write("in/Ham/.DS_Store", message(2));
    fixture.write("in/Ham/photo.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\0\0\x01\0\x01\0\0");
    for (directory, seed) in [("cur", 3), ("new", 4), ("tmp", 5)] {
        fixture.write(&format!("in/.Junk/{directory}/170"), message(seed));
    }
    let separated = |seed| format!("From a Thu Jan  1 00:00:00 1970\n{}\n", message(seed));
    fixture.write("in/phishing.mbox", separated(6) + &separated(7));

    assert!(
        fixture
            .failure(&config("in", "label = 'by-file'"))
            .contains("170: neither it nor its directory")
    );
    let corpus = fixture.build(&config("in", "label = 'by-file'\nlabels = { junk = 'unwanted' }"));
    let expected = [
        ("mail/.Junk/cur/170#0", Label::Unwanted),
        ("mail/.Junk/new/170#0", Label::Unwanted),
        ("mail/Ham/2024/one.eml#0", Label::Legitimate),
        ("mail/phishing.mbox#0", Label::Phishing),
        ("mail/phishing.mbox#1", Label::Phishing),
    ];
    assert_eq!(labelled_ids(corpus.train().unwrap().rows()), expected);
    assert_eq!(removed(&corpus, "mail"), [(Removal::Unreadable, 1)]);
}

#[test]
fn a_table_beside_a_maildir_changes_nothing_in_how_that_is_read() {
    let fixture = CorpusFixture::new();
    for (file, seed) in [("cur/1", 1), ("new/2", 2), ("tmp/3", 3), ("dovecot-uidlist", 4)] {
        fixture.write(&format!("in/.Spam/{file}"), prose(seed));
    }
    fixture.write("in/ham.msf", prose(5));
    fixture.bodies("in/ham.jsonl", [prose(6)]);
    let corpus = fixture.build(&config("in", "label = 'by-file'"));
    let expected = [
        ("mail/.Spam/cur/1#0", Label::Spam),
        ("mail/.Spam/new/2#0", Label::Spam),
        ("mail/ham.jsonl#0", Label::Legitimate),
    ];
    assert_eq!(labelled_ids(corpus.train().unwrap().rows()), expected);
}

#[test]
fn a_workbook_or_an_archive_is_not_passed_over_as_one_bad_message() {
    for (name, label) in [
        ("spam.XLSX", "by-column"),
        ("spam.mbox.gz", "by-file"),
        ("a.pst", "spam"),
        ("spam.csv.zst", "by-column"),
    ] {
        let fixture = CorpusFixture::new();
        fixture.write("in/ham.csv", CLEAN);
        fixture.write(&format!("in/{name}"), b"PK\x03\x04\0\0");
        let failure = fixture.failure(&config("in", &format!("label = '{label}'")));
        assert!(failure.contains(name) && failure.contains("is not read"), "{failure}");
    }
}

#[test]
fn a_corrupt_mailbox_stops_the_build() {
    let fixture = CorpusFixture::new();
    fixture.write("ham.mbox.zst", b"\x28\xb5\x2f\xfd cut short");
    assert!(
        fixture.failure(&config("ham.mbox.zst", "label = 'by-file'")).contains("ham.mbox.zst: ")
    );
}

#[test]
fn the_studys_sources_build_from_files_laid_out_as_a_downloader_leaves_them() {
    let fixture = CorpusFixture::new();
    let config = phishcheck_corpus::CorpusConfig::load(&crate::support::project(
        "config/sources/study.toml",
    ))
    .unwrap();
    let [seven, nazario, fraud, enron] = config.hub_files()[..] else { panic!("{config:?}") };
    assert!(seven.is_requested("data/train-0.parquet") && !seven.is_requested("README.md"));
    let location = |hub: &phishcheck_corpus::HubFiles, name: &str| {
        fixture.write(hub.directory(fixture.data()).join(name).to_str().unwrap(), "")
    };
    let text = |cells: Vec<String>| Arc::new(LargeStringArray::from(cells)) as ArrayRef;
    let names = ["TREC-05", "TREC-06", "TREC-07", "CEAS-08", "Enron", "Assassin", "Ling"];
    for (label, file) in [(0, "data/train.parquet"), (1, "data/test.parquet")] {
        let batch = RecordBatch::try_from_iter([
            ("dataset_name", text(names.map(String::from).to_vec())),
            ("label", Arc::new(Int64Array::from(vec![label; 7]))),
            ("text", text((0..7).map(|index| prose(index + 10 * label as u64)).collect())),
            ("subject", Arc::new(LargeStringArray::new_null(7))),
        ]);
        write_parquet(&location(seven, file), &[batch.unwrap()]);
    }
    let batch = RecordBatch::try_from_iter([
        ("subject", text(vec!["Hi".into()])),
        ("body", text(vec![prose(50)])),
    ]);
    write_parquet(&location(enron, "data/train.parquet"), &[batch.unwrap()]);
    for (hub, name, seed) in [(nazario, "Nazario.csv", 60), (fraud, "raw/Nigerian_Fraud.csv", 61)] {
        std::fs::write(location(hub, name), format!("subject,body\nHi,{}\n", prose(seed))).unwrap();
    }

    let manifest = phishcheck_corpus::build(&config, fixture.data(), &fixture.out()).unwrap();
    let counts = |split| {
        let counts = manifest.split(split).unwrap().counts.iter();
        Vec::from_iter(
            counts.map(|count| format!("{} {}", count.source, count.label.map_or("", Label::name))),
        )
    };
    assert_eq!(counts("binary"), ["trec06 legitimate", "trec06 unwanted"]);
    assert_eq!(counts("pretraining"), ["enron "]);
    assert!(counts("three-way").contains(&"enron-spam spam".into()));
    assert!(counts("train").contains(&"enron-spam legitimate".into()));
    assert_eq!(manifest.sources.iter().map(|source| source.kept).sum::<u64>(), 15 + 2_000);
    assert_eq!(manifest.sources[0].removed[&Removal::Filtered], 12);
}

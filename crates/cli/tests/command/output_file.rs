//! `scan --output`.

use std::{collections::HashMap, fs};

use crate::{PHISHING, TestDirectory};

#[test]
fn a_csv_file_has_a_byte_order_mark_crlf_and_cells_that_excel_can_hold() {
    let directory = TestDirectory::new();
    let subject = format!("Café 🎣 {}", "é ".repeat(20_000));
    let headers =
        format!("From: zoe@b.example\nDate: Tue, 3 Mar 2026 08:14:00 +0100\nSubject: {subject}");
    directory
        .write("long.eml", format!("{headers}\nContent-Type: text/plain; charset=utf-8\n\nHi"));
    let run = directory.run("scan long.eml missing.eml --output Report.CSV");
    assert_eq!((run.status, run.stdout.as_str(), run.stderr.lines().count()), (1, "", 1));
    let text = directory.read("Report.CSV");
    assert!(text.starts_with("\u{feff}source,index,"));
    assert_eq!((text.matches("\r\n").count(), text.matches('\n').count()), (3, 3));
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    let rows: Vec<HashMap<String, String>> = rows.map(Result::unwrap).collect();
    assert!(rows[0]["subject"].starts_with("Café 🎣 é"));
    assert!(rows[0]["subject"].encode_utf16().count() <= 32_767);
    assert_eq!([&rows[0]["sender"], &rows[0]["outer_sender"]], ["zoe@b.example"; 2]);
    assert!(rows[0]["date"].starts_with("2026-03-03T0"), "{}", rows[0]["date"]);
    assert!(rows[1]["error"].starts_with("missing.eml"));
}

#[test]
fn other_formats_match_standard_output() {
    let directory = TestDirectory::new();
    directory.write("café.eml", PHISHING.replace("Account", "Café 🎣"));
    for (file_options, stdout_options) in [
        ("out.jsonl", "--format jsonl"),
        ("out.txt", "--format text"),
        ("out.csv --format jsonl", "--format jsonl"),
    ] {
        assert_eq!(directory.run(&format!("scan café.eml both.mbox -o {file_options}")).status, 0);
        let expected = directory.run(&format!("scan café.eml both.mbox {stdout_options}")).stdout;
        assert_eq!(directory.read(file_options.split(' ').next().unwrap()), expected);
    }
}

#[test]
fn a_second_run_does_not_scan_the_output_of_the_first() {
    let directory = TestDirectory::new();
    directory.write("inbox/a.eml", PHISHING);
    for _ in 0..2 {
        assert_eq!(directory.run("scan inbox --output inbox/report.csv").status, 0);
        assert_eq!(directory.read("inbox/report.csv").lines().count(), 2);
    }
    assert_eq!(fs::read_dir(directory.0.path().join("inbox")).unwrap().count(), 2);
}

#[test]
fn a_failed_run_overwrites_nothing() {
    let directory = TestDirectory::new();
    directory.write("saved/Inbox", PHISHING);
    directory.write("report.csv", "old");
    for (arguments, expected) in [
        ("--output phishing.eml legitimate.eml", "names a mail file"),
        ("saved/Inbox --output ./saved/Inbox", "also an input"),
        ("phishing.eml --output saved", "not a regular file"),
        ("phishing.eml --output report.csv --model missing", "missing"),
        ("phishing.eml --output report.csv/below.csv", "below.csv"),
    ] {
        let run = directory.run(&format!("scan {arguments}"));
        assert!(run.status == 1 && run.stderr.contains(expected), "{arguments}: {}", run.stderr);
    }
    let actual = ["phishing.eml", "saved/Inbox", "report.csv"].map(|name| directory.read(name));
    assert_eq!(actual, [PHISHING, PHISHING, "old"]);
}

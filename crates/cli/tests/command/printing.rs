use phishcheck::{Detector, Mail, Record};
use serde_json::json;

use crate::{LEGITIMATE, PHISHING, TestDirectory};

#[test]
fn scan_prints_the_librarys_record_for_each_message_in_order() {
    let run = TestDirectory::new().run("scan both.mbox - --format jsonl --threads 2");
    let records = run.parse_records();
    let actual =
        records.iter().map(|record| json!([record["source"], record["index"], record["advice"]]));
    let expected = json!([
        ["both.mbox", 0, "dangerous"],
        ["both.mbox", 1, "looks_safe"],
        ["-", 0, "dangerous"]
    ]);
    assert_eq!((run.status, actual.collect()), (0, expected));
    let assessment =
        Detector::builtin().unwrap().assess(&Mail::parse(PHISHING.as_bytes()).unwrap());
    assert_eq!(records[2], serde_json::to_value(Record::new("-", 0, assessment)).unwrap());
    for field in [
        "model",
        "subject",
        "verdict",
        "probabilities/spam",
        "unwanted",
        "cues/0/id",
        "cues/0/message",
    ] {
        assert!(records[0].pointer(&format!("/{field}")).is_some(), "{field}");
    }
    assert!(records[0].get("highlights").is_none());
}

#[test]
fn read_prints_what_the_detector_sees() {
    let directory = TestDirectory::new();
    directory
        .write("forward.eml", format!("Subject: Fwd\nContent-Type: message/rfc822\n\n{PHISHING}"));
    let record = &directory.run("read forward.eml").parse_records()[0];
    assert_eq!((&record["source"], &record["attachments"]), (&json!("forward.eml"), &json!([])));
    let original = &record["forwarded"][0];
    assert_eq!(original["sender"], "desk@outside.example");
    assert_eq!(original["links"], json!(["https://verify.example/login"]));
    assert!(original["body"].as_str().unwrap().starts_with("Dear customer"));
}

#[test]
fn one_mail_gets_a_full_result_and_many_get_a_table() {
    let directory = TestDirectory::new();
    let detail = directory.run("scan phishing.eml --explain").stdout;
    for fragment in
        ["DANGEROUS", "Account suspended", "towards unwanted", "hxxps://verify[.]example/login"]
    {
        assert!(detail.contains(fragment), "{fragment} in {detail}");
    }
    let table = directory.run("scan both.mbox").stdout;
    assert!(table.lines().nth(2).unwrap().ends_with("both.mbox#1"), "{table}");
    assert!(
        table.ends_with("2 messages: 1 dangerous, 0 junk, 0 unsure, 1 looks safe\n"),
        "{table}"
    );
    let coloured = directory
        .build_command("scan phishing.eml")
        .env_remove("NO_COLOR")
        .env("CLICOLOR_FORCE", "1")
        .output();
    assert!(coloured.unwrap().stdout.starts_with(b"\x1b["));
}

#[test]
fn mail_text_and_file_names_stay_text_in_every_format() {
    let directory = TestDirectory::new();
    let name = "=a\u{202e}b.eml";
    directory.write(
        name,
        "From: \"=?utf-8?q?A=1B[31m=C2=9B?=\" <a@b.example>\n\
         Subject: =?utf-8?q?=3DHYPERLINK(\"http://x.example\")=1B]0;t=07=E2=80=AE?=\n\
         Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html; charset=utf-8\n\n\
         <a href='https://x.example/\x1b[2J'>www.bank.example\u{202e}\u{9b}</a>\n--b\n\
         Content-Disposition: attachment; filename*=utf-8''a%E2%80%AEfdp.exe\n\nMZ\n--b--\n",
    );
    for arguments in [
        "scan @ --explain",
        "scan @ @ gone@",
        "scan @ --format csv",
        "scan @ --format jsonl",
        "read @",
    ] {
        let run = directory.run(&arguments.replace('@', name));
        let actual = run.stdout + &run.stderr;
        assert!(
            !actual.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{arguments}: {actual:?}"
        );
        assert!(actual.starts_with('{') || !actual.contains("http"), "{arguments}: {actual}");
    }
    assert_eq!(directory.run(&format!("read {name}")).parse_records()[0]["source"], name);
    let csv_text = directory.run(&format!("scan {name} --format csv")).stdout;
    let row = csv::Reader::from_reader(csv_text.as_bytes()).into_records().next().unwrap().unwrap();
    assert!(row[0].starts_with("'=a") && row[3].starts_with("'=HYPERLINK"), "{row:?}");
}

#[test]
fn csv_rows_are_as_wide_as_the_header_even_for_failures() {
    let csv_text =
        TestDirectory::new().run("scan phishing.eml missing.eml --format csv --explain").stdout;
    let mut reader = csv::Reader::from_reader(csv_text.as_bytes());
    let rows = reader.deserialize::<std::collections::HashMap<String, String>>();
    let rows: Vec<_> = rows.map(Result::unwrap).collect();
    assert!(rows[0]["verdict"] == "phishing" && !rows[0]["highlights"].is_empty());
    assert!(rows[1]["verdict"].is_empty() && rows[1]["error"].starts_with("missing.eml"));
}

#[test]
fn the_text_output_has_the_facts_and_reasons_of_the_record() {
    let directory = TestDirectory::new();
    directory.write(
        "files.eml",
        "Authentication-Results: mx.office.example; spf=fail smtp.mailfrom=outside.example\n\
         From: desk@outside.example\nTo: ann@office.example\nDate: Tue, 3 Mar 2026 08:14:00 +0000\n\
         Message-ID: <17@outside.example>\nSubject: Notes\nContent-Type: multipart/mixed; boundary=b\n\n\
         --b\n\nHere are the notes from the meeting on Tuesday.\n\
         --b\nContent-Disposition: attachment; filename=notes.pdf.exe\n\nMZ\0\0\0\0\n--b--\n",
    );
    let detail = directory.run("scan files.eml").stdout;
    let record = &directory.run("scan files.eml --format jsonl").parse_records()[0];
    let pointers =
        ["/summary", "/action", "/date", "/message_id", "/cues/0/message", "/attachments/0/sha256"];
    let values = pointers.map(|pointer| record.pointer(pointer).unwrap().as_str().unwrap());
    for expected in values.into_iter().chain([
        "Against it",
        "ann@office[.]example",
        "SPF fail",
        "notes.pdf.exe (6 B, not read",
    ]) {
        assert!(detail.contains(expected), "{expected} in {detail}");
    }
}

#[test]
fn every_format_names_the_outer_sender_of_a_typed_forward() {
    let directory = TestDirectory::new();
    let block = "From: Ada Byrne <ada@acme.example>\nSent: Monday\nTo: Bo\nSubject: Rota";
    let body = LEGITIMATE.split_once("\n\n").unwrap().1;
    directory
        .write("typed.eml", format!("From: sam@other.example\nSubject: Rota\n\n{block}\n\n{body}"));
    for options in ["", " typed.eml", " --format csv", " --format jsonl"] {
        let actual = directory.run(&format!("scan typed.eml{options}")).stdout.replace("[.]", ".");
        assert!(actual.contains("sam@other.example"), "{actual}");
    }
}

#[test]
fn several_attached_messages_each_get_a_line() {
    let directory = TestDirectory::new();
    let parts = [LEGITIMATE, PHISHING]
        .map(|message| format!("--b\nContent-Type: message/rfc822\n\n{message}"));
    let headers =
        "From: bo@office.example\nSubject: Two\nContent-Type: multipart/mixed; boundary=b";
    directory.write("report.eml", format!("{headers}\n\n{}--b--\n", parts.concat()));
    for arguments in ["scan report.eml", "scan report.eml phishing.eml"] {
        let actual = directory.run(arguments).stdout;
        let line = actual.lines().find(|line| line.contains("Re: patch"));
        assert!(line.is_some_and(|line| line.contains("looks safe")), "{actual}");
    }
}

#[test]
fn wildcards_are_expanded_and_brackets_are_literal() {
    let directory = TestDirectory::new();
    for name in ["[EXTERNAL] a.eml", "[EXTERNAL] b.eml", "E c.eml"] {
        directory.write(name, PHISHING);
    }
    let records = directory.run("read [EXTERNAL]*.eml ?ph*.eml").parse_records();
    let sources: Vec<_> = records.iter().map(|record| &record["source"]).collect();
    assert_eq!(sources, ["[EXTERNAL] a.eml", "[EXTERNAL] b.eml", "?ph*.eml"]);
    assert!(records[2]["error"].is_string());
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    let directory = TestDirectory::new();
    for command in ["", "scan ", "read ", "learn ", "forget ", "profile "] {
        assert!(directory.run(&format!("{command}--help")).stdout.contains("Example"), "{command}");
    }
    for shell in ["bash", "powershell"] {
        assert!(directory.run(&format!("completions {shell}")).stdout.contains("--fail-on"));
    }
}

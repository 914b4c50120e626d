//! The fixtures of malformed mail, each with its expected reading.

use std::path::{Path, PathBuf};

use phishcheck_mail::{Mail, Messages};
use serde_json::{Value, json};

use crate::{attachment_names, sender, targets};

/// The fields of a case that are not compared for equality.
const OTHER_FIELDS: [&str; 7] =
    ["file", "kind", "note", "body_contains", "body_lacks", "links", "may_be_unread"];

pub fn get_fixture_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/mail-cases")
}

fn check_directory(directory: &Path) {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(directory.join("cases.json")).unwrap()).unwrap();
    assert!(!cases.is_empty());
    for case in &cases {
        let file = case["file"].as_str().unwrap();
        let source = Messages::from_path(directory.join(file));
        let messages: Vec<Mail> = source.map(|message| message.parse().expect(file)).collect();
        let (mail, inner) = (&messages[0], messages[0].forwarded().first());
        let actual = json!({
            "subject": mail.subject(),
            "sender": sender(mail).1,
            "attachments": attachment_names(mail),
            "inner_subject": inner.map(Mail::subject),
            "inner_sender": inner.and_then(|inner| sender(inner).1),
            "messages": messages.len(),
            "subjects": messages.iter().map(Mail::subject).collect::<Vec<_>>(),
        });
        for (field, expected) in case.as_object().unwrap() {
            match actual.get(field) {
                Some(value) => assert_eq!(value, expected, "{field} of {file}"),
                None => {
                    assert!(OTHER_FIELDS.contains(&&**field), "unknown field {field:?} for {file}")
                }
            }
        }
        let is_unparsed = mail.layers().any(|layer| layer.unread().is_some());
        assert!(!is_unparsed || case["may_be_unread"] == true, "{file} is partly unparsed");
        let list =
            |field| case[field].as_array().into_iter().flatten().map(|item| item.as_str().unwrap());
        let text = mail.full_text().split_whitespace().collect::<Vec<_>>().join(" ");
        list("body_contains").for_each(|expected| {
            assert!(text.contains(expected), "{file}: {expected:?} in {text:?}")
        });
        list("body_lacks").for_each(|forbidden| {
            assert!(!text.contains(forbidden), "{file}: {forbidden:?} in {text:?}")
        });
        let links: Vec<&str> = mail.layers().flat_map(targets).collect();
        list("links")
            .for_each(|link| assert!(links.contains(&link), "{file}: {link} among {links:?}"));
    }
}

/// `MAIL_CASES` can name another directory with a `cases.json`, to be checked as well.
#[test]
fn every_case_reads_as_expected() {
    check_directory(&get_fixture_directory());
    if let Some(other) = std::env::var_os("MAIL_CASES") {
        check_directory(other.as_ref());
    }
}

#[test]
#[should_panic(expected = "unknown field \"subjcet\"")]
fn a_misspelt_field_fails() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("a.eml"), "Subject: a\n\nb").unwrap();
    std::fs::write(directory.path().join("cases.json"), r#"[{"file": "a.eml", "subjcet": "a"}]"#)
        .unwrap();
    check_directory(directory.path());
}

//! Row text without boilerplate, and the raw messages beside it.

use phishcheck_corpus::{CorpusError, RawMessage, Removal, check};

use crate::support::{CorpusFixture, bodies, prose, proses, removed};

const DISCLAIMER: &str = "This email and any attachments are confidential and intended solely for \
    the addressee. If you have received it in error, please notify the sender and delete it.";
const SOURCES: &str = "validation_share = 0\nsource = [
    { name = 'held', label = 'legitimate', holdout = 'binary' },
    { name = 'mail', label = 'legitimate' },
]";

#[test]
fn rows_omit_boilerplate_and_a_copy_of_a_holdout_is_removed_with_or_without_it() {
    let fixture = CorpusFixture::new();
    let add_footer = |body: &str| format!("{body}\n\n{DISCLAIMER}");
    let [first, second] =
        ["The van is booked for Tuesday morning", "Lunch has moved to the small room"];
    fixture.bodies("held/a.jsonl", [add_footer(first), second.into()]);
    fixture.bodies("mail/a.jsonl", [first.into(), add_footer(second)]);
    let expected = [(Removal::HoldoutKey, 2)];
    let corpus = fixture.build(SOURCES);
    assert_eq!(
        bodies(corpus.holdout("binary").unwrap().rows()),
        [first.into(), second.into()].into()
    );
    assert_eq!(removed(&corpus, "mail"), expected);

    fixture.bodies("held/a.jsonl", [prose(1)]);
    fixture.bodies("mail/a.jsonl", [add_footer(&prose(2))]);
    assert_eq!(bodies(fixture.build(SOURCES).train().unwrap().rows()), [prose(2)].into());
}

#[test]
fn boilerplate_does_not_decide_which_rows_a_holdout_has() {
    let fixture = CorpusFixture::new();
    let with_footer = format!("{}\n\n{DISCLAIMER}", prose(1));
    fixture.bodies("held/a.jsonl", [prose(1), with_footer, format!("Thanks\n\n{DISCLAIMER}")]);
    fixture.bodies("mail/a.jsonl", [prose(2)]);
    assert_eq!(fixture.build(SOURCES).holdout("binary").unwrap().rows().len(), 3);
}

#[test]
fn validation_keeps_unscrubbed_messages_in_row_order_and_detects_a_change_to_them() {
    let fixture = CorpusFixture::new();
    for seed in 0..4 {
        let headers = format!("From: sender{seed}@example.com\nSubject: [tag] {seed}");
        fixture.write(&format!("raw/{seed}.eml"), format!("{headers}\n\n{}\n", prose(seed)));
    }
    fixture.bodies("raw/table.jsonl", proses(4..6));
    let corpus = fixture.build(
        r"source = [{ name = 'raw', label = 'spam', validation = { by = 'source' }, scrub = ['\[tag\] '] }]",
    );
    let validation = corpus.validation().unwrap();
    let messages = corpus.messages(&validation).unwrap();
    assert!(messages.iter().map(RawMessage::id).eq(validation.rows().iter().map(|row| &row.id)));
    assert_eq!(messages.iter().filter(|message| message.is_table_row()).count(), 2);
    for (row, message) in validation.rows().iter().zip(&messages) {
        let mail = message.parse().unwrap();
        assert_eq!(mail.body(), row.body);
        if !message.is_table_row() {
            assert_eq!(mail.subject(), format!("[tag] {}", row.subject));
            assert_eq!(mail.header("From"), Some(&*format!("sender{}@example.com", row.subject)));
        }
    }
    fixture.write("out/messages-validation.parquet", "other");
    assert!(matches!(corpus.messages(&validation), Err(CorpusError::Changed { .. })));
    assert!(check(&fixture.out()).is_err());
}

#[test]
fn a_table_under_another_extension_is_an_error_and_not_one_row() {
    let objects: Vec<_> =
        proses(0..12).map(|body| serde_json::json!({"subject": "Hi", "body": body})).collect();
    let csv: String = proses(0..12).map(|body| format!("Hi,{body}\n")).collect();
    for (name, text) in [
        ("rows.json", serde_json::to_string_pretty(&objects).unwrap()),
        ("rows.txt", format!("subject,body\n{csv}")),
        ("rows.dat", format!("subject,body\n{csv}").replace(',', "\t")),
    ] {
        let fixture = CorpusFixture::new();
        fixture.write(&format!("mail/{name}"), text);
        let error = fixture.failure("source = [{ name = 'mail', label = 'spam' }]");
        assert!(error.contains(name) && error.contains("table, not one message"), "{error}");
    }
}

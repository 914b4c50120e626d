//! Input past each limit is rejected, and input just inside it is read.

use std::io::{Cursor, Read, repeat};

use phishcheck_mail::{Limit, MAX_MESSAGE_BYTES, Mail, MailError, Messages, UnparsedReason};

use crate::links::google_link;
use crate::{html_message, multipart, parse, sender};

#[track_caller]
fn assert_rejected(source: impl AsRef<[u8]>, limit: Limit) {
    match Mail::parse(source.as_ref()) {
        Err(MailError::Limit(actual)) => assert_eq!(actual, limit),
        other => panic!("expected {limit:?}, got {:?}", other.map(|mail| mail.body().len())),
    }
}

#[test]
fn a_mailbox_continues_after_an_oversized_message() {
    let separator = "\nFrom - Tue Mar 10 09:30:00 2026\n";
    let huge = repeat(b'a').take(MAX_MESSAGE_BYTES as u64 + 1);
    let mailbox = Cursor::new(separator)
        .chain(huge)
        .chain(Cursor::new(format!("{separator}Subject: next\n")));
    let actual: Vec<_> =
        Messages::from_reader("-", mailbox).map(|message| message.parse()).collect();
    assert!(
        matches!(&actual[..], [Err(MailError::Limit(Limit::Size)), Ok(next)] if next.subject() == "next")
    );
    assert_eq!(
        actual[0].as_ref().unwrap_err().to_string(),
        "is refused: over the limit of 64 MiB a message"
    );
}

#[test]
fn an_endless_message_is_rejected() {
    let actual: Vec<_> =
        Messages::from_reader("-", repeat(b'a')).map(|message| message.bytes).collect();
    assert!(matches!(actual[..], [Err(MailError::Limit(Limit::Size))]));
}

#[test]
fn nesting_is_limited() {
    let max = Limit::Nesting.maximum();
    let parts =
        |depth| (0..depth).fold("\ntext".to_owned(), |inner, _| multipart("mixed", &[&inner]));
    let messages = |depth| "Content-Type: message/rfc822\n\n".repeat(depth) + "text";
    assert_eq!((parse(parts(max)).body(), &*parse(messages(max)).full_text()), ("text", "text"));
    assert_rejected(parts(max + 1), Limit::Nesting);
    assert_rejected(messages(10_000), Limit::Nesting);
}

#[test]
fn parts_and_links_are_limited() {
    assert_rejected(multipart("mixed", &vec!["\na"; Limit::Parts.maximum() + 1]), Limit::Parts);
    assert_rejected("a://b ".repeat(Limit::Links.maximum() + 1), Limit::Links);
}

#[test]
fn html_is_limited_in_depth_and_style() {
    let max = Limit::HtmlDepth.maximum();
    let nested =
        format!("<div hidden>{}{}filler</div>text", "<span>".repeat(max - 1), "</b>".repeat(max));
    assert_eq!(parse(html_message(&nested)).body(), "text");
    assert_rejected(html_message(&"<div>".repeat(max + 1)), Limit::HtmlDepth);
    assert_rejected(format!(r"{{\rtf1{}", "{".repeat(max)), Limit::HtmlDepth);
    assert_rejected(html_message(&format!("<style>{}", " ".repeat(3 << 20))), Limit::StyleSize);
    let rules =
        format!("<style>{}{{display:none}}</style>", ".a".repeat(40_000).replace(".a", ".a.b"));
    assert_rejected(html_message(&(rules + &"<br class=b>".repeat(2000))), Limit::StyleWork);
}

#[test]
fn redirects_are_limited() {
    let wrapped =
        |depth| (0..depth).fold("https://a.example/".to_owned(), |link, _| google_link(&link));
    let max = Limit::Redirects.maximum();
    assert_eq!(parse(wrapped(max)).body(), "https://a.example/");
    assert_rejected(wrapped(max + 1), Limit::Redirects);
}

#[test]
fn long_header_fields_are_parsed_up_to_the_size_of_a_block() {
    let padding = "=?aa?q?x ".repeat(1000);
    let mail = parse(format!(
        "From: {padding}<a@b.example>\nSubject: {padding}\nContent-Type: text/html; a={padding}\n\n<p>text"
    ));
    assert_eq!((mail.body(), mail.unread(), sender(&mail).1), ("text", None, Some("a@b.example")));
    let mail = parse(format!(
        "Subject: a\nX-Padding: {}\nContent-Type: text/html\n\ntext",
        "a".repeat(1 << 20)
    ));
    assert_eq!(mail.unread(), Some(UnparsedReason::OverLimit));
    assert!(mail.body().ends_with("text"));
}

#[test]
fn layers_are_limited_over_all_attached_messages() {
    let attached = "Content-Type: message/rfc822\n\nSubject: a\n\nnote\n\nFrom: Bo <b@c.example>\nSubject: b\n\ntext";
    let max = Limit::Layers.maximum();
    let mut parts = vec![attached; (max - 2) / 2];
    parts.push("Content-Type: message/rfc822\n\nSubject: a\n\ntext");
    assert_eq!(parse(multipart("mixed", &parts)).layers().count(), max);
    assert_rejected(multipart("mixed", &vec![attached; max / 2]), Limit::Layers);
}

#[test]
fn text_expansion_is_limited_for_raw_messages_and_for_text() {
    // U+FDFA normalises from 3 bytes to 33.
    let max_count = Limit::TextExpansion.maximum() / 30;
    assert_eq!(Mail::from_text("", &"\u{fdfa}".repeat(max_count)).unread(), None);
    let text = "\u{fdfa}".repeat(max_count + 1);
    assert_rejected(format!("Subject: a\n\n{text}"), Limit::TextExpansion);
    assert!(matches!(Mail::try_from_text(&text, ""), Err(MailError::Limit(Limit::TextExpansion))));
    let mail = Mail::from_text("a", &text);
    assert_eq!((mail.subject(), mail.unread()), ("a", Some(UnparsedReason::OverLimit)));
    assert!(!mail.body().is_empty() && mail.body().len() < text.len());
}

#[test]
fn text_has_the_limits_of_a_raw_message() {
    let result = Mail::try_from_text("a", &"b".repeat(MAX_MESSAGE_BYTES));
    assert!(matches!(result, Err(MailError::Limit(Limit::Size))));
    let link = (0..=Limit::Redirects.maximum())
        .fold("https://a.example/".to_owned(), |link, _| google_link(&link));
    assert!(matches!(Mail::try_from_text("a", &link), Err(MailError::Limit(Limit::Redirects))));
}

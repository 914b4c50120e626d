//! A seeded mutation fuzz of every parser. `FUZZ_ROUNDS` makes it run longer.

use std::io::Cursor;

use phishcheck_mail::{MailError, Messages};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::links::{google_link, safe_link};
use crate::{cases, html_message, mime, outlook};

const FRAGMENTS: [&[u8]; 24] = [
    b"\n",
    b"\n\n",
    b"\r",
    b"--",
    b"=",
    b"=?",
    b"?=",
    b"<",
    b">",
    b"\"",
    b"{",
    b"}",
    b"\\",
    b"*",
    b":",
    b"://",
    b"\0",
    b"\xff\xff\xff\x7f",
    "é".as_bytes(),
    "：".as_bytes(),
    b"\n> ",
    b"<table>",
    b"</a>",
    b"\nFrom: a\nSubject: b\n",
];

/// Overwrites, inserts, deletes, copies or cuts.
fn mutate(bytes: &mut Vec<u8>, (kind, at, from, byte): (u8, Index, Index, u8)) {
    let (at, start) = (at.index(bytes.len() + 1), from.index(bytes.len() + 1));
    let span = |start: usize| start..bytes.len().min(start + usize::from(byte % 64));
    let (range, replacement) = match kind {
        0..4 => (at..bytes.len().min(at + 1), vec![byte]),
        4..7 => (at..at, from.get(&FRAGMENTS).to_vec()),
        7..9 => (span(at), Vec::new()),
        9..12 => (at..at, bytes[span(start)].to_vec()),
        _ => (at..bytes.len(), Vec::new()),
    };
    bytes.splice(range, replacement);
}

/// Mutates `seeds`, and reads each after `prefix`. No reading may panic or hold a control character.
fn fuzz(prefix: &str, seeds: Vec<Vec<u8>>) {
    let cases = std::env::var("FUZZ_ROUNDS").map_or(1000, |rounds| rounds.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    };
    let inputs =
        (select(seeds), vec((0..13_u8, any::<Index>(), any::<Index>(), any::<u8>()), 1..8));
    let result = TestRunner::new(config).run(&inputs, |(mut bytes, mutations)| {
        mutations.into_iter().for_each(|mutation| mutate(&mut bytes, mutation));
        for message in Messages::from_reader("-", Cursor::new([prefix.as_bytes(), &bytes].concat()))
        {
            let parsed = message.parse();
            prop_assert!(!matches!(parsed, Err(MailError::Internal)));
            for layer in parsed.iter().flat_map(|mail| mail.layers()) {
                prop_assert!(!layer.subject().contains(char::is_control));
                prop_assert!(
                    !layer
                        .body()
                        .contains(|character: char| character.is_control() && character != '\n')
                );
            }
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn mime_mbox_emlx_and_calendars() {
    let files = std::fs::read_dir(cases::get_fixture_directory())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|actual| actual != "json" && actual != "md"))
        .collect();
    files.sort();
    fuzz("", files.iter().map(|path| std::fs::read(path).unwrap()).collect());
}

#[test]
fn html_and_css() {
    let page = "<!doctype html><style>@media screen and (min-width:9em){div>.a,#b [class='c']:not(i){display:none!important}}\
        p{font:0/0 a;color:rgb(1,2,3);clip:rect(0,0,0,0)}</style><base href=https://a.example><div><p class=a>é<font color=red>b<p>c</font>\
        <table bgcolor=red><tr><td><a href=x>d<div>www.e.example</a><li>f<area href=y></table><form action=z><input type=password>\
        <p>From: <a href=mailto:a@b.example>a</a><br>Subject: b<pre>\n> g</pre><svg><g/></svg>";
    fuzz(&html_message(""), vec![page.into()]);
}

#[test]
fn forwards_and_redirects() {
    let link =
        safe_link(&google_link("https://urldefense.com/v3/__https://a.example/*b**Ac__;I8Op!!x$"));
    let text = format!(
        "é\nBegin forwarded message:\n\n> *From:* A <a@b.example<mailto:a@b.example>>\n> To: b,\n> c\n> Subject: d\n>\n> a.example<{link}>\n\
         note\n发件人：E\n主题：f\n\nhttps://urldefense.com/v3/__https://a.example/*b**Ac__;I8Op!!x$ https://urldefense.com/v2/url?u=a-3A__b"
    );
    fuzz("", vec![text.into()]);
}

#[test]
fn smime() {
    fuzz("Content-Type: application/pkcs7-mime\n\n", vec![mime::STREAMED_SIGNED_DATA.into()]);
}

#[test]
fn rtf() {
    fuzz("", vec![outlook::RICH_TEXT.into(), outlook::WRAPPED_HTML.into()]);
}

#[test]
fn msg_and_tnef() {
    fuzz("", vec![outlook::forward(), outlook::winmail()]);
}

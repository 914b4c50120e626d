//! Seeded properties: the text is the same in every encoding and markup.

use std::io::Cursor;

use phishcheck_mail::{Mail, Messages};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::links::{google_link, safe_link};
use crate::{base64_part, parse, parse_html, targets};

const WORDS: &str = "[a-zéд中=<&]{1,8}( [a-zéд中=<&]{1,8}){0,12}";

fn escape_bytes(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("={byte:02X}")).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn encodings_round_trip_at_any_line_length(text in WORDS, width in 1..20_usize) {
        let chunks: Vec<String> = text.as_bytes().chunks(width).map(escape_bytes).collect();
        let subject = format!("=?utf-8?q?{}?=", chunks.join("?=\n =?utf-8?q?"));
        let mail = parse(format!("Subject: {subject}\nContent-Transfer-Encoding: quoted-printable\n\n{}", chunks.join("=\n")));
        prop_assert_eq!((mail.subject(), mail.body()), (&*text, &*text));
        let mail = parse(base64_part("text/plain", text.as_bytes()).trim_end_matches('='));
        prop_assert_eq!(mail.body(), text);
    }

    #[test]
    fn line_ends_and_notepad_s_encodings_change_nothing(subject in WORDS, lines in vec(WORDS, 1..5)) {
        let clean = format!("From: a@example.com\nSubject: {subject}\nContent-Type: text/plain\n\n{}\n", lines.join("\n"));
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        let utf32 = |order: fn(u32) -> [u8; 4]| windows.chars().map(u32::from).flat_map(order).collect::<Vec<u8>>();
        for saved in [utf32(u32::to_le_bytes), utf32(u32::to_be_bytes).split_off(4), utf16(u16::to_le_bytes).split_off(2), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into(), clean.replace('\n', "\r").into()] {
            prop_assert_eq!(parse(saved), parse(&clean));
        }
    }

    #[test]
    fn invisible_markup_changes_nothing(
        text in WORDS,
        noise in vec(select(vec!["", "\u{200b}", "&shy;", "<b>", "</b>", "<!--x-->", "<i hidden>x y</i>", "<x-y>"]), 120),
    ) {
        let html: String = text.chars().zip(noise).map(|(letter, noise)| format!("&#{};{noise}", letter as u32)).collect();
        let mail = parse_html(&html);
        prop_assert_eq!(mail.body(), text);
    }

    #[test]
    fn reading_a_body_again_changes_nothing(text in "(\\PC|[ \n\r\t\u{200b}\u{1b}]){0,60}") {
        let once = Mail::from_text(&text, &text);
        prop_assert_eq!(Mail::from_text(once.subject(), once.body()), once);
    }

    #[test]
    fn nested_link_wrappers_are_removed(path in "[a-z%+&=?#é]{0,12}", wrappers in vec(any::<bool>(), 0..5)) {
        let target = format!("https://a.example/{path}");
        let wrapped = wrappers.iter().fold(target.clone(), |link, &safe| if safe { safe_link(&link) } else { google_link(&link) });
        let mail = parse_html(&format!("<a href='{}'>x</a>", wrapped.replace('&', "&amp;")));
        prop_assert_eq!(targets(&mail), [target]);
    }

    #[test]
    fn an_mbox_round_trips(messages in vec(vec(">{0,2}(From - Tue Mar 10 09:30:00 2026|From |a|)\n", 0..5), 1..5)) {
        let quote = |line: &String| if line.contains("From ") { format!(">{line}") } else { line.clone() };
        let stored = messages.iter().map(|lines| "From -\n".to_owned() + &lines.iter().map(quote).collect::<String>());
        let actual: Vec<_> = Messages::from_reader("-", Cursor::new(stored.collect::<String>())).map(|message| message.bytes.unwrap()).collect();
        prop_assert_eq!(actual, messages.iter().map(|lines| lines.concat().into_bytes()).collect::<Vec<_>>());
    }
}

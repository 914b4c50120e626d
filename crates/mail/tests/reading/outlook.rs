//! `.msg` files and `winmail.dat`, built by the tests.

use std::io::{Cursor, Write};
use std::path::Path;

use phishcheck_mail::{Check, Mail, MailError, UnparsedReason};

use crate::mime::STREAMED_SIGNED_DATA;
use crate::{attachment_names, base64_part, multipart, parse, sender, targets};

pub const WRAPPED_HTML: &str = r#"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0 Arial;}}{\*\htmltag <p>}caf\'e9 \htmlrtf {\b placeholder}\htmlrtf0 {\*\htmltag84 <a href="https://a.example/">}1 < 2{\*\htmltag </a><i hidden>}filler}"#;
pub const RICH_TEXT: &str = r#"{\rtf1\ansi{\fonttbl{\f1\froman\fcharset204 A;}{\f2\fcharset128 B;}}{\colortbl;\red0;}{\*\generator x;}{\f1\'e4\'e0} {\f2\'82\'a0} \u8364?\u-10179?\u-8704?{\v fil}{\fs2 ler}\par {\field{\*\fldinst{HYPERLINK "https://a.example/?b&c"}}{\fldrslt{here}}} \{x\}{\pict\bin2 }}}}"#;

/// A compound file with these streams.
fn build_compound_file(streams: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut file =
        cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (path, bytes) in streams {
        file.create_storage_all(Path::new(path).parent().unwrap()).unwrap();
        file.create_stream(path).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

fn build_property(storage: &str, tag: u32, bytes: &[u8]) -> (String, Vec<u8>) {
    (format!("{storage}/__substg1.0_{tag:08X}"), bytes.to_vec())
}

fn build_unicode_property(storage: &str, id: u32, text: &str) -> (String, Vec<u8>) {
    build_property(
        storage,
        id << 16 | 0x1f,
        &text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
}

fn build_integer_properties(values: &[(u32, u32)]) -> (String, Vec<u8>) {
    let records = values
        .iter()
        .flat_map(|&(id, value)| [id << 16 | 3, 0, value, 0])
        .flat_map(u32::to_le_bytes);
    ("/__properties_version1.0".into(), [0; 32].into_iter().chain(records).collect())
}

fn build_rtf_property(source: &str) -> (String, Vec<u8>) {
    build_property("", 0x1009_0102, &compressed_rtf::compress_rtf(source).unwrap())
}

const FIRST_ATTACHMENT: &str = "/__attach_version1.0_#00000000";
const SECOND_ATTACHMENT: &str = "/__attach_version1.0_#00000001";

pub fn forward() -> Vec<u8> {
    let inner = format!("{SECOND_ATTACHMENT}/__substg1.0_3701000D");
    build_compound_file(&[
        build_unicode_property("", 0x0037, "FW: Café"),
        build_unicode_property("", 0x0c1a, "Bo"),
        build_unicode_property("", 0x0c1f, "/O=EXAMPLE/CN=BO"),
        build_unicode_property("", 0x5d01, "bo@example.com"),
        build_rtf_property(RICH_TEXT),
        build_unicode_property(FIRST_ATTACHMENT, 0x3704, "INVOIC~1.EXE"),
        build_unicode_property(FIRST_ATTACHMENT, 0x3707, "invoice.pdf.exe"),
        build_unicode_property(&inner, 0x0037, "Café"),
        build_unicode_property(
            &inner,
            0x007d,
            "Authentication-Results: mx; spf=fail\r\nFrom: a@b.example\r\nReply-To: c@d.example\r\n",
        ),
        build_unicode_property(&inner, 0x1000, "placeholder"),
        build_property(&inner, 0x1013_0102, b"<p>Sign in"),
    ])
}

#[test]
fn a_msg_gives_its_fields_files_and_embedded_message() {
    let mail = parse(forward());
    assert_eq!((mail.subject(), sender(&mail)), ("FW: Café", (Some("Bo"), Some("bo@example.com"))));
    assert_eq!(attachment_names(&mail), ["invoice.pdf.exe"]);
    let inner = &mail.forwarded()[0];
    assert_eq!(
        (inner.subject(), inner.body(), sender(inner).1),
        ("Café", "Sign in", Some("a@b.example"))
    );
    assert_eq!(
        (inner.reply_to().unwrap().domain(), inner.authentication().spf),
        (Some("d.example"), Some(Check::Fail))
    );

    let cover = parse(multipart(
        "mixed",
        &["\nSee", &base64_part("application/octet-stream; name=a.msg", &forward())],
    ));
    assert_eq!(cover.layers().map(Mail::subject).collect::<Vec<_>>(), ["", "FW: Café", "Café"]);
}

#[test]
fn ansi_strings_follow_the_code_page_or_else_the_locale() {
    for (values, bytes, text) in [
        (&[(0x3ffd, 1251), (0x3fde, 65001)][..], &b"\xe4\xe0\0"[..], "да"),
        (&[(0x3ff1, 0x0404)], b"\xa4\xa4", "中"),
        (&[(0x3fde, 50220)], b"\x82\xa0", "あ"),
        (&[(0x3ff1, 0x0407), (0x3fde, 65001)], b"\xf6", "ö"),
    ] {
        let mail = parse(build_compound_file(&[
            build_integer_properties(values),
            build_property("", 0x0037_001e, bytes),
            build_property("", 0x1000_001e, bytes),
        ]));
        assert_eq!((mail.subject(), mail.body()), (text, text));
    }
}

#[test]
fn rtf_bodies_give_text_and_links() {
    let mail = parse(build_compound_file(&[
        build_rtf_property(WRAPPED_HTML),
        build_unicode_property("", 0x1000, "placeholder"),
    ]));
    assert_eq!((mail.body(), targets(&mail)), ("café 1 < 2", vec!["https://a.example/"]));
    let mail = parse(build_compound_file(&[
        build_rtf_property(RICH_TEXT),
        build_unicode_property("", 0x1013, "<p>An older conversion"),
    ]));
    assert_eq!(
        (mail.body(), mail.hidden_characters(), mail.image_count()),
        ("да あ €😀\nhere {x}", 6, 1)
    );
    assert_eq!(
        (mail.links()[0].target(), mail.links()[0].text()),
        ("https://a.example/?b&c", Some("here"))
    );
    assert_eq!(
        parse(build_compound_file(&[build_property("", 0x1009_0102, b"short")])).unread(),
        Some(UnparsedReason::Malformed)
    );
}

#[test]
fn a_signed_msg_is_read_from_its_attachment() {
    for data in [STREAMED_SIGNED_DATA, multipart("signed", &["\nsigned"]).as_bytes()] {
        let mail = parse(build_compound_file(&[
            build_unicode_property("", 0x001a, "IPM.Note.SMIME"),
            build_property(FIRST_ATTACHMENT, 0x3701_0102, data),
        ]));
        assert_eq!(mail.body(), "signed");
    }
}

#[test]
fn other_office_files_and_truncated_ones_are_errors() {
    let document = build_compound_file(&[("/WordDocument".into(), vec![1])]);
    assert!(matches!(Mail::parse(&document), Err(MailError::NotMail(_))));
    let Err(MailError::Outlook(cause)) = Mail::parse(&forward()[..1000]) else {
        panic!("expected an Outlook error")
    };
    assert_eq!(cause.to_string(), "the file is truncated or corrupt: save the message again");
}

fn build_tnef(attributes: &[(u32, &[u8])]) -> Vec<u8> {
    let mut file = b"\x78\x9f\x3e\x22\x01\0".to_vec();
    for (id, value) in attributes {
        file.extend(
            [&[1][..], &id.to_le_bytes(), &(value.len() as u32).to_le_bytes(), value, &[0, 0]]
                .concat(),
        );
    }
    file
}

/// A named number, which must be skipped, and one value of varying length.
fn build_property_list(tag: u32, value: &[u8]) -> Vec<u8> {
    let words = [2, 0x8001_0003, 0, 0, 0, 0, 0, 7, 42, tag, 1, value.len() as u32];
    [&words.map(u32::to_le_bytes).concat(), value, &vec![0; value.len().wrapping_neg() % 4]]
        .concat()
}

pub fn winmail() -> Vec<u8> {
    let inner =
        [&[0; 16][..], &build_tnef(&[(0x8004, b"Inner\0"), (0x800c, b"Inner text\0")])].concat();
    build_tnef(&[
        (
            0x9003,
            &build_property_list(
                0x1009_0102,
                &compressed_rtf::compress_rtf(r"{\rtf1 Outer text}").unwrap(),
            ),
        ),
        (0x9002, b""),
        (0x8010, b"SHORT.TXT\0"),
        (0x9005, &build_property_list(0x3707_001e, b"long name.txt\0")),
        (0x9002, b""),
        (0x9005, &build_property_list(0x3701_000d, &inner)),
    ])
}

#[test]
fn winmail_dat_is_opened_and_its_text_is_not_doubled() {
    let carrier = |plain, bytes| {
        parse(multipart("mixed", &[plain, &base64_part("a/b; name=winmail.dat", bytes)]))
    };
    let bytes = winmail();
    for plain in ["\n", "\nOuter text"] {
        let mail = carrier(plain, &bytes);
        assert_eq!(
            (&*mail.full_text(), attachment_names(&mail)),
            ("Outer text\n\nInner text", vec!["long name.txt"])
        );
    }
    assert_eq!(carrier("\n", &bytes[..40]).unread(), Some(UnparsedReason::Malformed));
}

#[test]
fn a_truncated_winmail_dat_keeps_its_sender_and_files() {
    let sender_attribute = b"\x04\0\x24\0\x04\0\x14\0Ada\0SMTP:ada@lure.test\0\0";
    let bytes = build_tnef(&[
        (0x8000, sender_attribute),
        (0x9002, b""),
        (0x8010, b"a.exe\0"),
        (0x800f, b"0123456789"),
    ]);
    for (bytes, expected) in [
        (&bytes[..], None),
        (&bytes[..bytes.len() - 2], None),
        (&bytes[..bytes.len() - 5], Some(UnparsedReason::Malformed)),
        (&[&bytes[..], &[0xff; 20]].concat(), Some(UnparsedReason::Malformed)),
    ] {
        let mail = parse(bytes);
        assert_eq!(
            (sender(&mail), attachment_names(&mail)),
            ((Some("Ada"), Some("ada@lure.test")), vec!["a.exe"])
        );
        assert_eq!(mail.unread(), expected);
    }
}

#[test]
fn the_native_body_and_then_rtf_in_sync_choose_the_body() {
    for (values, expected) in [
        (&[][..], "rich"),
        (&[(0x0e1f, 1)], "rich"),
        (&[(0x0e1f, 0)], "html"),
        (&[(0x1016, 1)], "plain"),
        (&[(0x1016, 2), (0x0e1f, 0)], "rich"),
        (&[(0x1016, 3), (0x0e1f, 1)], "html"),
    ] {
        let bodies = [
            build_rtf_property(r"{\rtf1 rich}"),
            build_unicode_property("", 0x1013, "<p>html"),
            build_unicode_property("", 0x1000, "plain"),
        ];
        assert_eq!(
            parse(build_compound_file(
                &[&bodies[..], &[build_integer_properties(values)]].concat()
            ))
            .body(),
            expected,
            "{values:?}"
        );
    }
}

#[test]
fn compressed_rtf_is_read_past_a_nul_a_dictionary_wrap_and_up_to_a_truncation() {
    let words: Vec<_> = (0..900).map(|index| format!("w{}", index * 37 % 701)).collect();
    let (path, bytes) =
        build_rtf_property(&format!("{{\\rtf1{{\\pict\\bin2 \0\0}}{}}}", words.join(" ")));
    let mail = parse(build_compound_file(&[(path.clone(), bytes.clone())]));
    assert_eq!((mail.body(), mail.unread()), (&*words.join(" "), None));
    let mail = parse(build_compound_file(&[(path, bytes[..bytes.len() / 2].to_vec())]));
    assert!(mail.body().starts_with("w0 w37 w74"));
    assert_eq!(mail.unread(), Some(UnparsedReason::Malformed));
}

#[test]
fn rtf_field_switches_and_markup_code_pages_are_respected() {
    for instruction in
        [r#"\\o "tip" "https://a.example/""#, r#"\\h \\t "_top" https://a.example/ \\l "top""#]
    {
        let source =
            format!(r"{{\rtf1{{\field{{\*\fldinst HYPERLINK {instruction}}}{{\fldrslt here}}}}}}");
        assert_eq!(targets(&parse(source)), ["https://a.example/"], "{instruction}");
    }
    let source = r"{\rtf1\ansicpg1252\fromhtml1{\fonttbl{\f1\fcharset204 A;}}\f1{\*\htmltag <p>caf\'e9 }\'e4\'e0}";
    assert_eq!(parse(source).body(), "café да");
    assert_eq!(parse(format!(r"{{\rtf1{}text", "{".repeat(19_999))).body(), "text");
}

#[test]
fn a_name_is_paired_with_the_address_of_the_same_party() {
    let directory_name = "/O=EXAMPLE/CN=ADA";
    for (properties, expected) in [
        (
            &[
                (0x0042, "Ada"),
                (0x5d02, "ada@a.example"),
                (0x0c1a, "Bot"),
                (0x5d01, "bot@b.example"),
            ][..],
            ("Ada", Some("ada@a.example")),
        ),
        (
            &[
                (0x0042, "Ada"),
                (0x0065, directory_name),
                (0x0c1a, "Bot"),
                (0x5d01, "bot@b.example"),
            ],
            ("Bot", Some("bot@b.example")),
        ),
        (
            &[(0x0c1a, "Ada"), (0x0c1f, directory_name), (0x5d0a, "ada@a.example")],
            ("Ada", Some("ada@a.example")),
        ),
        (&[(0x0c1a, "Ada"), (0x3ff8, "Bo"), (0x5d0a, "bo@a.example")], ("Ada", None)),
        (&[(0x007d, "From: Ada\r\n"), (0x5d01, "ada@a.example")], ("Ada", Some("ada@a.example"))),
    ] {
        let streams: Vec<_> =
            properties.iter().map(|&(id, text)| build_unicode_property("", id, text)).collect();
        assert_eq!(
            sender(&parse(build_compound_file(&streams))),
            (Some(expected.0), expected.1),
            "{properties:?}"
        );
    }
}

#[test]
fn properties_supply_the_envelope_and_cloud_attachments() {
    let uid = b"\x81\x2b\x1f\xa4\xbe\xa3\x10\x19\x9d\x6e\x00\xdd\x01\x0f\x54\x02";
    let entry = [&[0; 4][..], uid, &[0; 4], b"Ada\0SMTP\0ada@reply.test\0"].concat();
    let list = [&[1, 0, entry.len() as u32].map(u32::to_le_bytes).concat()[..], &entry].concat();
    let submit_time = [0x0039_0040, 133_000_000_000_000_000_u64].map(u64::to_le_bytes).concat();
    let mail = parse(build_compound_file(&[
        build_property("", 0x004f_0102, &list),
        build_unicode_property("", 0x0050, "decoy@a.example"),
        build_unicode_property("", 0x1035, "<1@a.example>"),
        ("/__properties_version1.0".into(), [&[0; 32][..], &submit_time].concat()),
        build_unicode_property("/__recip_version1.0_#00000000", 0x39fe, "bo@b.example"),
        build_unicode_property(FIRST_ATTACHMENT, 0x3707, "Rota.xlsx"),
        build_unicode_property(FIRST_ATTACHMENT, 0x370d, "https://files.example/Rota.xlsx"),
    ]));
    assert_eq!(mail.reply_to().unwrap().address(), Some("ada@reply.test"));
    assert_eq!(
        (mail.message_id(), mail.date(), mail.year()),
        (Some("1@a.example"), Some("2022-06-18T04:26:40Z"), Some(2022))
    );
    assert_eq!(mail.recipients()[0].address(), Some("bo@b.example"));
    assert_eq!(
        (targets(&mail), mail.attachments()[0].size()),
        (vec!["https://files.example/Rota.xlsx"], None)
    );
}

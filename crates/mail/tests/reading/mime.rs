//! Headers, encodings and the choice among parts.

use phishcheck_mail::{Mail, MailError, UnparsedReason};

use crate::{attachment_names, base64_part, multipart, parse, parse_html, sender};

const PLAIN: &str = "Content-Type: text/plain\n\nplain";
const HTML: &str = "Content-Type: text/html\n\n<p>rich";

#[test]
fn subjects_decode() {
    for (raw, subject) in [
        (&b"=?utf-8?q?caf=C3?= =?UTF-8?B?qQ?= bar"[..], "café bar"),
        (b"a=?iso-8859-2?q?=B3_?=\n =?koi8-r?b?xME=?=b", "ał даb"),
        (b"=?utf-8*en?q?a=0Ab=1B?= =?x?y?z?= 1=?", "a b =?x?y?z?= 1=?"),
        (b"=?utf-8?q?Real?_Sure??= x", "Real? Sure? x"),
        (b"=?cp932?q?=93=FA?=", "日"),
        (b"=?utf-7?q?+AKM-1?=", "£1"),
        (b"\xe4\xe0 \xe2\x80", "да вЂ"),
        ("pay\u{200b}pal café".as_bytes(), "paypal café"),
    ] {
        let source = [b"Content-Type: text/plain; charset=windows-1251\nsubject : ", raw].concat();
        assert_eq!(parse(source).subject(), subject);
    }
}

#[test]
fn senders_parse() {
    for (raw, name, address) in [
        ("=?utf-8?q?Zo=C3=AB?= <z@a.example>", Some("Zoë"), Some("z@a.example")),
        ("\"help@bank.example\" <z@a.example>", Some("help@bank.example"), Some("z@a.example")),
        ("Pell, Ada <z@a.example>", Some("Pell, Ada"), Some("z@a.example")),
        ("z@a.example (Ada)", Some("Ada"), Some("z@a.example")),
        ("Ada [mailto:z@a.example]", Some("Ada"), Some("z@a.example")),
        ("<help@bank.example> <z@a.example>", Some("<help@bank.example>"), Some("z@a.example")),
        ("\"Help Desk\" <>", Some("Help Desk"), None),
        ("Help Desk z@a.example", Some("Help Desk"), Some("z@a.example")),
        ("z@a.example y@a.example", None, Some("z@a.example")),
        ("Ada <z @ a . example>", Some("Ada"), Some("z@a.example")),
        ("Ada <z@a(comment). example>", Some("Ada (comment)"), Some("z@a.example")),
        ("Help Desk", Some("Help Desk"), None),
    ] {
        let mail =
            parse(format!("From: {raw}\nReply-To: {raw}\nDate: 9 Mar 2026 10:00 +0000\n\ntext"));
        assert_eq!(sender(&mail), (name, address));
        assert_eq!((mail.reply_to(), mail.year()), (mail.sender(), Some(2026)));
    }
}

#[test]
fn malformed_encodings_lose_no_text() {
    for (headers, body, text) in [
        (
            "Content-Transfer-Encoding: BASE64",
            &b"Y2Fm\nw6k\n\n____\nA list's footer"[..],
            "café\n\n____\nA list's footer",
        ),
        ("Content-Transfer-Encoding: base64", b"Y2!Fm*\nw6k=\nIQ==", "café!"),
        ("Content-Transfer-Encoding: base64", b"Never encoded, at all.", "Never encoded, at all."),
        ("Content-Transfer-Encoding: Quoted-Printable", b"a==41=zz= \r\nb\xc3\xa9=4", "a=A=zzbé=4"),
        ("Content-Type: text/plain; charset=us-ascii", b"caf\xc3\xa9", "café"),
        ("Content-Type: text/plain; charset=unheard-of", b"caf\xe9", "café"),
        ("Content-Type: text/html", b"<meta charset=\"koi8-r\">\xc4\xc1", "да"),
        ("Content-Type: text", b"plain", "plain"),
        ("Content-Type: text/x-unheard-of", b"plain", "plain"),
        ("Content-Type: text/html charset=utf-8", b"<b>rich", "rich"),
        ("Content-Type: application/xhtml+xml", b"<html>rich", "rich"),
        ("Content-Type: text/plain; charset=utf-8", b"caf\xe9 \x80", "café €"),
        ("Content-Type: text/plain; charset=utf-8", b"caf\xc3\xa9 \x80", "café \u{fffd}"),
        ("Content-Type: text/plain; charset=windows-1251", b"caf\xc3\xa9", "café"),
        (
            "Content-Transfer-Encoding: base64",
            b"Y2Fm\nw6kg YmFy\n\nUnsubscribe:\nx",
            "café bar\n\nUnsubscribe:\nx",
        ),
        ("Content-Transfer-Encoding: base64", b"Hello,\n\nnot encoded", "Hello,\n\nnot encoded"),
        ("Content-Type: multipart/mixed; boundary=a", b"no parts", "no parts"),
        (
            "Content-Type: multipart/mixed; boundary=a",
            b"--b\nContent-Type: text/html\n\n<p>rich\n--b--",
            "rich",
        ),
        (
            "Content-Type: multipart/mixed; boundary=a",
            b"--a \nno headers\n--ab\n--a--\nafter",
            "no headers\n--ab",
        ),
        ("Content-Type: text/plain; format=flowed", b"> a \n> b\nc \nd", "> a b\nc d"),
        ("X-Long: a\nunfolded line\nContent-Type: text/html", b"<p>rich", "rich"),
    ] {
        assert_eq!(
            parse([b"Subject: x\n", headers.as_bytes(), b"\n\n", body].concat()).body(),
            text,
            "{headers}"
        );
    }
}

#[test]
fn the_richest_non_empty_alternative_is_the_body() {
    let related = multipart(
        "related",
        &[HTML, "Content-Type: image/png; name=logo.png\nContent-ID: <a>\n\n"],
    );
    for (source, text) in [
        (multipart("alternative", &[HTML, PLAIN]), "rich"),
        (multipart("alternative", &[PLAIN, &related]), "rich"),
        (multipart("alternative", &[PLAIN, "Content-Type: text/html\n\n<p>"]), "plain"),
        (multipart("alternative", &[PLAIN, "Content-Type: text/html\n\n<img src=a>"]), ""),
        (
            multipart("mixed", &[&multipart("alternative", &[PLAIN, HTML]), "\nfooter"]),
            "rich\n\nfooter",
        ),
        (
            multipart(
                "signed",
                &[PLAIN, "Content-Type: application/pkcs7-signature; name=smime.p7s\n\n"],
            ),
            "plain",
        ),
    ] {
        let mail = parse(&source);
        assert_eq!((mail.body(), attachment_names(&mail)), (text, vec![]), "{source}");
    }
}

#[test]
fn attachments_are_named_and_not_read_as_the_body() {
    let mail = parse(multipart(
        "mixed",
        &[
            PLAIN,
            "Content-Disposition: attachment; filename*0*=utf-8''r%C3%A9; filename*1=sum.txt\n\nnotes",
            "Content-Type: image/png; name=\"=?utf-8?q?a=E2=80=AEgnp.exe?=\"\nContent-ID: <a>\n\n",
            "Content-Type: text/html; name=login.html\n\nform <input type=password>",
        ],
    ));
    assert_eq!(attachment_names(&mail), ["résum.txt", "a\u{202e}gnp.exe", "login.html"]);
    assert_eq!((mail.body(), mail.has_password_field()), ("plain", true));
    assert_eq!(attachment_names(&parse("Content-Type: text/plain; name=a.vbs\n\nrun")), ["a.vbs"]);
}

/// As Outlook signs: indefinite lengths, and the content in chunks.
pub const STREAMED_SIGNED_DATA: &[u8] = b"\x30\x80\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02\xa0\x80\x30\x80\x02\x01\x01\
    \x31\x00\x30\x80\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01\xa0\x80\x24\x80\x04\x04\nsig\x04\x03ned\0\0";

#[test]
fn signed_content_is_read_and_encrypted_content_is_reported() {
    let smime = |bytes| base64_part("application/pkcs7-mime", bytes);
    for (source, text, unread) in [
        (smime(STREAMED_SIGNED_DATA), "signed", None),
        (smime(&STREAMED_SIGNED_DATA[..30]), "", Some(UnparsedReason::Malformed)),
        (
            smime(b"\x30\x80\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x03"),
            "",
            Some(UnparsedReason::Encrypted),
        ),
        (multipart("encrypted", &[PLAIN]), "", Some(UnparsedReason::Encrypted)),
        (
            "Subject: x\n\n-----BEGIN PGP MESSAGE-----\nhQEM".into(),
            "",
            Some(UnparsedReason::Encrypted),
        ),
        (
            multipart("mixed", &[PLAIN, "Content-Type: a/b; name=message.rpmsg\n\n"]),
            "plain",
            Some(UnparsedReason::Encrypted),
        ),
    ] {
        let mail = parse(&source);
        assert_eq!((mail.body(), mail.unread()), (text, unread), "{source}");
    }
}

#[test]
fn pasted_text_keeps_every_line() {
    for (text, subject, body) in [
        ("Warning: pay now\nor else", "", "Warning: pay now\nor else"),
        ("2026\nwas a year", "", "2026\nwas a year"),
        ("From April we open at six.", "", "From April we open at six."),
        ("Subject: Hi\nDear Bo,\n\npay", "Hi", "Dear Bo,\n\npay"),
        ("Subject: Hi\nAmount: 500\n\npay", "Hi", "Amount: 500\n\npay"),
        ("Subject: Hi\nhttps://a.example/", "Hi", "https://a.example/"),
        ("From: Bo\n\nTo: Cy\n\nSubject: Hi\n\npay", "Hi", "pay"),
        ("From:\tBo\nSent:\tMonday\nSubject:\tHi\n\npay", "Hi", "pay"),
        ("From: Bo\nSubject: Hi\npay\nDate: today", "Hi", "pay\nDate: today"),
        ("Von: Bo\nDate: Mo.\nSubject: Hi\n\npay", "Hi", "pay"),
        ("  From: Bo\n  Subject: Hi\n\n  pay", "Hi", "pay"),
        ("From:\nBo\nSent:\nMonday\nSubject:\nHi\n\npay", "Hi", "pay"),
        ("De: Bo\nAsunto: Hi\nImportancia: Alta\n\npay", "Hi", "pay"),
        ("<html><p>pay</p>", "", "pay"),
    ] {
        let mail = parse(text);
        assert_eq!(
            (mail.subject(), mail.body(), mail.forwarded().len()),
            (subject, body, 0),
            "{text}"
        );
    }
    let note = "Good morning. Our accountant had this one today, and it looks odd.";
    let mail = parse(format!("{note}\n\nSubject: Hi\n{HTML}"));
    assert_eq!((mail.body(), mail.forwarded()[0].body()), (note, "rich"));
}

#[test]
fn non_mail_input_is_an_error() {
    assert!(matches!(Mail::parse(b"\xef\xbb\xbf \r\n"), Err(MailError::Empty)));
    let tar = [&[b'a'; 8][..], &[0; 249], b"ustar\0"].concat();
    for (bytes, expected) in [
        (&b"\x89PNG\r\n\x1a\n\0\0"[..], "is binary data"),
        (b"%PDF-1.7\n1 0 obj", "is a PDF document, not mail"),
        (b"<?xml version='1.0'?>\n<!-- a -->\n<svg><text>Pay now</text></svg>", "is an SVG image"),
        (b"PK\x03\x04\x14\x01", "is a zip archive, not mail: unpack it"),
        (b"\xfd7zXZ\0\0", "is a xz archive"),
        (&tar, "is a tar archive"),
        (b"subject,body\nHi,\"Pay now,\nor else\"\n", "is a CSV table"),
        (b"\xef\xbb\xbf,Email Text,Email Type\r\n0,Pay now,Phishing\r\n", "is a CSV table"),
        (b"sep=;\nBetreff;Inhalt\na;b\n", "is a CSV table"),
        (b"Betreff;Inhalt\na;b\nc;d\ne;f\n", "is a CSV table"),
        (b"file,message\n1,\"a\nMessage-ID: <a@b>\nFrom: a@b\n\nc\"\n2,b\n3,c\n", "is a CSV table"),
        (b"label\ttext\nspam\tPay now\n", "is a TSV table"),
        (b"{\"subject\":\"a\"}\n{\"subject\":\"b\"}\n", "is a JSON Lines table"),
        (b"[\n  {\"subject\": \"a\"}\n]", "is a JSON table"),
    ] {
        let message = Mail::parse(bytes).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{expected:?} in {message:?}");
    }
    for prose in [
        "Hello, Ada\nThanks, Bo\nSee you, then\nBye, now",
        "Dear email user, message follows\nPay now",
        "[External] {name} pay now",
        "<p>See <svg></svg> this",
        "Subject: Rows\n\nsubject,body\na,b\n",
    ] {
        assert!(!parse(prose).body().is_empty(), "{prose}");
    }
    let mailbox = "From - Tue Mar 10 09:30:00 2026\nSubject: a\n\n".repeat(2);
    assert!(matches!(Mail::parse(mailbox.as_bytes()), Err(MailError::Mailbox)));
}

#[test]
fn every_invitation_adds_the_lines_that_the_body_lacks() {
    let invitation =
        |lines: &str| format!("Content-Type: text/calendar\n\nSUMMARY:Review\n{lines}");
    let lure = invitation("DESCRIPTION:See https://lure.example/");
    let body = "\nReview of the quarter, with all the figures, in the usual room on Monday";
    let mail = parse(multipart("mixed", &[body, &invitation(""), &lure, &lure]));
    assert_eq!(mail.body(), format!("{}\n\nSee https://lure.example/", body.trim()));
}

#[test]
fn a_forward_named_after_a_domain_is_no_program() {
    let forward =
        "Content-Type: message/rfc822; name=\"Order from example.com\"\n\nSubject: a\n\nb";
    let mail = parse(multipart("mixed", &["\nSee this", forward]));
    assert_eq!(attachment_names(&mail), ["Order from example.com.eml"]);
}

#[test]
fn invalid_base64_characters_do_not_cut_the_body() {
    for text in [
        "Thanks for the notes from the planning meeting. Sign in with your password to view the file.",
        "Спасибо за заметки. Войдите с паролем, чтобы открыть файл.",
        "Thanks for the notes. \u{10}\u{10}\u{10}\u{10}\u{10}\u{10}\u{10}\u{10}sign in with your password to view the file",
    ] {
        let part = base64_part("text/plain; charset=utf-8", text.as_bytes());
        let body_start = part.find("\n\n").unwrap() + 2;
        for offset in body_start..part.trim_end_matches('=').len() {
            for noise in [" ", "\n.\n", ":\n", "\n--\n", "\n__"] {
                let source = format!("{}{noise}{}", &part[..offset], &part[offset..]);
                let mail = parse(&source);
                assert!(
                    mail.body() == text.replace('\u{10}', "")
                        || text.contains('\u{10}') && mail.unread().is_some(),
                    "{source}"
                );
            }
        }
    }
}

#[test]
fn an_undecodable_body_is_reported() {
    let noise: Vec<u8> = (0..=255).collect();
    for part in [
        "Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n!!!! ???? $$$$".to_owned(),
        base64_part("text/plain", &noise),
        "Content-Type: image/png\nContent-Type: text/html\n\n<p>Pay now".to_owned(),
    ] {
        assert_eq!(
            parse(multipart("mixed", &[PLAIN, &part])).unread(),
            Some(UnparsedReason::Malformed),
            "{part}"
        );
    }
}

#[test]
fn inline_pgp_is_reported_at_any_position() {
    let armor = "-----BEGIN PGP MESSAGE-----\n\nhQEMA5Zx\n-----END PGP MESSAGE-----";
    let mail = parse(format!("Subject: x\n\nbefore\n{armor}\nafter"));
    assert_eq!((mail.body(), mail.unread()), ("before\nafter", Some(UnparsedReason::Encrypted)));
    for mail in [
        parse_html(&format!("<p>before {armor}")),
        Mail::from_text("x", &format!("before\n{armor}")),
    ] {
        assert_eq!(mail.unread(), Some(UnparsedReason::Encrypted));
    }
    assert_eq!(parse("Subject: x\n\nIt starts with -----BEGIN PGP MESSAGE-----.").unread(), None);
}

#[test]
fn attachments_in_every_alternative_are_listed() {
    let program = "Content-Type: application/octet-stream; name=invoice.pdf.exe\n\nMZ";
    for (parts, body) in [
        ([HTML, &multipart("mixed", &["Content-Type: text/html\n\n<p>last", program])], "last"),
        ([&multipart("mixed", &[PLAIN, program]), HTML], "rich"),
        ([HTML, "Content-Type: application/pgp-signature; name=invoice.pdf.exe\n\nMZ"], "rich"),
    ] {
        let mail = parse(multipart("alternative", &parts));
        assert_eq!((mail.body(), attachment_names(&mail)), (body, vec!["invoice.pdf.exe"]));
    }
}

#[test]
fn unlabelled_charsets_are_detected() {
    for (encoding, text) in [
        (encoding_rs::SHIFT_JIS, "お客様のアカウントは一時的に停止されました。"),
        (encoding_rs::ISO_2022_JP, "お客様のアカウントは一時的に停止されました。"),
        (encoding_rs::GBK, "您的邮箱即将停用，请立即验证您的账户信息。"),
        (encoding_rs::KOI8_R, "Ваш почтовый ящик будет закрыт, подтвердите пароль."),
        (encoding_rs::WINDOWS_1252, "Dear Brand® member, pay £4,000 for Brand® today."),
        (encoding_rs::WINDOWS_1252, "Votre boîte est pleine, vérifiez l’accès."),
    ] {
        let bytes = encoding.encode(text).0;
        for header in ["X-Label: none", "Content-Type: text/plain; charset=unknown-8bit"] {
            let mail =
                parse([b"Subject: ", &*bytes, b"\n", header.as_bytes(), b"\n\n", &bytes].concat());
            assert_eq!((mail.subject(), mail.body()), (text, text));
        }
    }
}

#[test]
fn only_a_meta_tag_declares_the_charset_of_html() {
    for (head, expected) in [
        ("<META HTTP-EQUIV=Content-Type CONTENT='text/html; CHARSET=KOI8-R'>", "да"),
        ("<link href='a?charset=big5'><meta charset = koi8-r />", "да"),
        ("<meta content='0;url=a?charset=big5'><meta charset=iso-8859-7>", "ΔΑ"),
    ] {
        assert_eq!(
            parse([b"Content-Type: text/html\n\n", head.as_bytes(), b"\xc4\xc1"].concat()).body(),
            expected
        );
    }
}

#[test]
fn date_message_id_and_recipients_are_exposed() {
    let mail = parse(
        "Date: Mon, 9 Mar 2026 10:00:00 -0500\nMessage-ID:\n <1@a.example>\n\
         To: Team: Ada <a@b.example>, b@b.example;\nCc: =?utf-8?q?Zo=C3=AB?= <z@b.example>\nX-Note: one\n two\n\ntext",
    );
    assert_eq!(
        (mail.date(), mail.message_id()),
        (Some("2026-03-09T10:00:00-05:00"), Some("1@a.example"))
    );
    let recipients: Vec<_> = mail
        .recipients()
        .iter()
        .map(|mailbox| (mailbox.name(), mailbox.address().unwrap()))
        .collect();
    assert_eq!(
        recipients,
        [(Some("Ada"), "a@b.example"), (None, "b@b.example"), (Some("Zoë"), "z@b.example")]
    );
    assert_eq!((mail.header("x-note"), mail.headers().count()), (Some("one two"), 5));
    let mail = parse("Date: yesterday\nTo: undisclosed-recipients:;\nSubject: x\n\ntext");
    assert_eq!((mail.date(), mail.message_id(), mail.recipients()), (None, None, &[][..]));
}

#[test]
fn parse_rfc822_detects_no_format() {
    let separator = "From - Tue Mar 10 09:30:00 2026";
    let mail =
        Mail::parse_rfc822(format!("{separator}\nSubject: a\n\n{separator}").as_bytes()).unwrap();
    assert_eq!((mail.subject(), mail.body()), ("a", separator));
    assert_eq!(Mail::parse_rfc822(b"X-Spam: no\n\n%PDF-1.7").unwrap().body(), "%PDF-1.7");
    assert_eq!(Mail::parse_rfc822(b"no headers").unwrap().body(), "no headers");
    assert!(matches!(Mail::parse_rfc822(b"\r\n"), Err(MailError::Empty)));
}

#[test]
fn an_inline_image_named_after_its_content_id_is_not_listed() {
    let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    for (name, content, is_listed) in [
        ("1@a.example.com", png, false),
        ("1@a.example.com", "TVqQAAMA", true),
        ("1@a.hta", png, true),
    ] {
        let image = format!(
            "Content-Type: image/png; name=\"{name}\"\nContent-ID: <{name}>\nContent-Transfer-Encoding: base64\n\n{content}"
        );
        let mail = parse(multipart("related", &[HTML, &image]));
        assert_eq!(attachment_names(&mail) == [name], is_listed, "{name} with {content}");
    }
}

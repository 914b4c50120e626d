//! Attachments and inline images, through `Mail::parse`. The sample files are model-written.
#![cfg(feature = "attachments")]

#[path = "../../../extract/tests/extract/fixtures.rs"]
mod fixtures;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::ImageFormat;
use phishcheck_mail::{
    Attachment, AttachmentKind, Enclosure, LinkOrigin, Mail, UnparsedReason, UnreadReason,
};

use self::fixtures::{
    build_office_package, build_pdf, build_zip, encode_image, mark_encrypted, render_qr_code,
};

const URL: &str = "https://login.example/a";
const MESSAGE: &[u8] = b"Received: by mx.example\nFrom: bo@b.example\nSubject: Inner\nMessage-ID: <1@b.example>\n\nInner text";

fn parse_with_part(headers: &str, bytes: &[u8]) -> Mail {
    let source = format!(
        "Subject: Outer\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee attached.\n--b\n\
         {headers}\nContent-Transfer-Encoding: base64\n\n{}\n--b--\n",
        BASE64_STANDARD.encode(bytes)
    );
    Mail::parse(source.as_bytes()).unwrap()
}

fn parse_with_file(name: &str, bytes: &[u8]) -> Mail {
    parse_with_part(
        &format!(
            "Content-Type: application/octet-stream\nContent-Disposition: attachment; filename=\"{name}\""
        ),
        bytes,
    )
}

fn read_attachment(name: &str, bytes: &[u8]) -> Attachment {
    parse_with_file(name, bytes).attachments()[0].clone()
}

fn list_links(mail: &Mail) -> Vec<(&str, LinkOrigin)> {
    mail.links().iter().map(|link| (link.target(), link.origin())).collect()
}

fn build_qr_png(payload: &str) -> Vec<u8> {
    encode_image(render_qr_code(payload, 3, 4), ImageFormat::Png)
}

#[test]
fn size_and_digest_are_those_of_the_decoded_bytes() {
    let attachment = read_attachment("a.txt", b"abc");
    assert_eq!(
        (attachment.size(), attachment.media_type()),
        (Some(3), Some("application/octet-stream"))
    );
    assert_eq!(
        attachment.sha256(),
        Some("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    );
}

#[test]
fn each_format_gives_text_and_links_whatever_its_name() {
    let relationships = format!(
        r#"<r><Relationship Target="{URL}" TargetMode="External"/><Relationship Target="file:///C:/a.dotx" TargetMode="External"/></r>"#
    );
    let text = format!("Sign in {URL}");
    for (bytes, kind) in [
        (
            build_pdf(
                b"BT/F 9 Tf(Sign in)Tj ET",
                "",
                &format!("/Annots[<</A<</URI({URL})>>>>]"),
                &[],
            ),
            AttachmentKind::Pdf,
        ),
        (
            build_office_package(&[
                ("word/document.xml", b"<t>Sign in</t>"),
                ("word/_rels/a.rels", relationships.as_bytes()),
            ]),
            AttachmentKind::Document,
        ),
        (
            format!(r"{{\rtf1{{\field{{\*\fldinst HYPERLINK {URL}}}{{\fldrslt Sign in}}}}}}")
                .into(),
            AttachmentKind::Rtf,
        ),
        (format!("<html><a href='{URL}'>Sign in</a>").into(), AttachmentKind::Html),
        (
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            AttachmentKind::Text,
        ),
        (
            build_zip(&[("a.zip", &build_zip(&[("a.txt", text.as_bytes())]))]),
            AttachmentKind::Archive,
        ),
    ] {
        let mail = parse_with_file("report.dat", &bytes);
        let attachment = &mail.attachments()[0];
        assert_eq!((attachment.kind(), attachment.unread_reason()), (kind, None));
        assert!(attachment.text().starts_with("Sign in"), "{kind:?}: {}", attachment.text());
        assert_eq!(
            (mail.body(), list_links(&mail)),
            ("See attached.", vec![(URL, LinkOrigin::Attachment)]),
            "{kind:?}"
        );
    }
}

#[test]
fn an_unread_attachment_has_a_reason_and_the_message_a_result() {
    let encrypted_zip = mark_encrypted(build_zip(&[("a.exe", b"ciphertext")]));
    for (bytes, kind, reason) in [
        (&encrypted_zip[..], AttachmentKind::Archive, UnreadReason::Encrypted),
        (
            &build_zip(&[("a.png", &build_qr_png(URL)), ("b.zip", &encrypted_zip)]),
            AttachmentKind::Archive,
            UnreadReason::Encrypted,
        ),
        (&build_qr_png(URL), AttachmentKind::Image, UnreadReason::ImageOnly),
        (b"%PDF-1.4\n", AttachmentKind::Pdf, UnreadReason::Malformed),
        (b"Rar!\x1a\x07\0", AttachmentKind::Archive, UnreadReason::UnsupportedFormat),
        (b"MZ\x90\0", AttachmentKind::Executable, UnreadReason::UnsupportedFormat),
        (b"<script>document.write(1)</script>", AttachmentKind::Html, UnreadReason::ScriptOnly),
    ] {
        let mail = parse_with_file("a.txt", bytes);
        let attachment = &mail.attachments()[0];
        assert_eq!(
            (attachment.kind(), attachment.unread_reason(), attachment.is_read()),
            (kind, Some(reason), false)
        );
        assert_eq!((mail.body(), mail.unread()), ("See attached.", None));
    }
    assert_eq!(
        parse_with_file("a.txt.gpg", b"\x85\x01\0").unread(),
        Some(UnparsedReason::Encrypted)
    );
}

#[test]
fn a_limit_marks_only_that_attachment_unread() {
    let nested_zip = (0..7).fold(b"text".to_vec(), |bytes, _| build_zip(&[("a", &bytes)]));
    let nested_message = "Content-Type: message/rfc822\n\n".repeat(40) + "text";
    for (bytes, expected) in [
        (nested_zip, "it is over the limit of 6 levels of nesting"),
        ("word ".repeat(60_000).into(), "it is over the limit of 262144 bytes of text"),
        (
            build_zip(&[("a.eml", format!("Subject: a\n{nested_message}").as_bytes())]),
            "it is over the limit of 32 levels of nesting",
        ),
    ] {
        let mail = parse_with_file("a", &bytes);
        assert_eq!(mail.attachments()[0].unread_reason().unwrap().to_string(), expected);
        assert!(mail.attachments()[0].text().len() <= 256 << 10);
        assert_eq!(mail.body(), "See attached.");
    }
}

#[test]
fn archive_members_are_listed_and_messages_become_layers() {
    let inner = build_zip(&[("run.pdf", b"MZ\x90\0"), ("mail", MESSAGE)]);
    let mail = parse_with_file("a.zip", &build_zip(&[("a/b.zip", &inner)]));
    let attachment = &mail.attachments()[0];
    assert_eq!(attachment.member_names(), ["a/b.zip", "run.pdf", "mail"]);
    assert!(attachment.has_executable());
    let layer = &mail.forwarded()[0];
    assert_eq!((layer.body(), layer.enclosure()), ("Inner text", Some(Enclosure::Attached)));
}

#[test]
fn a_message_is_a_layer_and_only_a_declared_one_is_renamed() {
    let headers = &MESSAGE[..MESSAGE.len() - "\nInner text".len()];
    for (content_type, bytes, expected_names) in [
        ("application/octet-stream; name=report", MESSAGE, &["report"][..]),
        ("application/octet-stream; name=run.js", MESSAGE, &["run.js"]),
        ("message/rfc822; name=\"Notes on Node.js\"", MESSAGE, &["Notes on Node.js.eml"]),
        ("text/rfc822-headers", headers, &[]),
    ] {
        let mail = parse_with_part(&format!("Content-Type: {content_type}"), bytes);
        assert_eq!(
            mail.attachments().iter().map(Attachment::name).collect::<Vec<_>>(),
            expected_names
        );
        assert_eq!(mail.forwarded()[0].subject(), "Inner", "{content_type}");
    }
}

#[test]
fn a_qr_code_is_a_link_wherever_its_image_is() {
    let png = build_qr_png(URL);
    let data_uri = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(&png));
    let hex: String = png.iter().map(|byte| format!("{byte:02x}")).collect();
    for (mail, attachment_count) in [
        (parse_with_part("Content-Type: image/png\nContent-ID: <a>", &png), 0),
        (
            parse_with_part(
                "Content-Type: text/html",
                format!("<img src='{data_uri}'>").as_bytes(),
            ),
            0,
        ),
        (parse_with_file("a.svg", format!("<svg><image href='{data_uri}'/></svg>").as_bytes()), 1),
        (parse_with_file("a.docx", &build_office_package(&[("word/media/a.png", &png)])), 1),
        (
            parse_with_file(
                "a.rtf",
                format!(r"{{\rtf1{{\*\shppict{{\pict\pngblip {hex}}}}}}}").as_bytes(),
            ),
            1,
        ),
    ] {
        assert_eq!(
            (list_links(&mail), mail.attachments().len()),
            (vec![(URL, LinkOrigin::QrCode)], attachment_count)
        );
    }
    assert_eq!(
        list_links(&parse_with_file("a", &build_qr_png("a.example/b"))),
        [("http://a.example/b", LinkOrigin::QrCode)]
    );
    assert_eq!(
        read_attachment("a", &build_qr_png("Call 202 555 0100")).text(),
        "Call 202 555 0100"
    );
}

#[test]
fn a_program_declared_as_an_inline_image_is_listed() {
    for (name, bytes) in [("logo.png", &b"MZ\x90\0"[..]), ("logo.com", b"\xeb\0")] {
        let mail = parse_with_part(
            &format!("Content-Type: image/png; name={name}\nContent-ID: <a>"),
            bytes,
        );
        assert_eq!(mail.attachments()[0].name(), name);
    }
}

#[test]
fn forms_and_redirects_in_web_pages_are_links() {
    let encoded = BASE64_STANDARD.encode(URL);
    for (name, source, has_script) in [
        ("a.htm", format!("<form action=\"{URL}\"><input type=password>"), false),
        ("a.htm", format!("GIF89a\0<body><meta http-equiv=refresh content='0;url={URL}'>"), true),
        (
            "a.svg",
            format!(
                "<svg xmlns='http://www.w3.org/2000/svg'><script>location.href='{URL}'</script></svg>"
            ),
            true,
        ),
        ("a.svg", format!("<svg onload='open(atob(\"{encoded}\"))'/>"), true),
    ] {
        let mail = parse_with_file(name, source.as_bytes());
        assert_eq!(list_links(&mail), [(URL, LinkOrigin::Attachment)], "{source}");
        assert_eq!(
            (mail.attachments()[0].has_script(), mail.has_password_field()),
            (has_script, !has_script),
            "{source}"
        );
    }
}

#[test]
fn files_in_an_invitation_are_attachments() {
    let page = BASE64_STANDARD.encode("<html>Sign in");
    let invitation = format!(
        "BEGIN:VCALENDAR\nSUMMARY:Review\nATTACH:{URL}\nATTACH;ENCODING=BASE64;X-FILENAME=\"a;b.html\":{}\n {}\n",
        &page[..5],
        &page[5..]
    );
    let mail = parse_with_part("Content-Type: text/calendar", invitation.as_bytes());
    assert_eq!(
        (mail.body(), list_links(&mail)),
        ("See attached.\n\nReview", vec![(URL, LinkOrigin::Attachment)])
    );
    assert_eq!(
        (mail.attachments()[0].name(), mail.attachments()[0].text()),
        ("a;b.html", "Sign in")
    );
}

#[test]
fn a_uuencoded_file_is_an_attachment_and_prose_is_not() {
    let mail =
        Mail::parse(b"Subject: a\n\nBefore\nbegin 644 cat.txt\n#0V%T\n`\nend\nAfter").unwrap();
    let attachment = &mail.attachments()[0];
    assert_eq!(
        (mail.body(), attachment.name(), attachment.text()),
        ("Before\nAfter", "cat.txt", "Cat")
    );
    for prose in ["begin 100 days ago\nMEET ME AT NOON", "begin 644 a\nSign in"] {
        let mail = Mail::parse(format!("Subject: a\n\n{prose}").as_bytes()).unwrap();
        assert_eq!((mail.body(), mail.attachments().len()), (prose, 0));
    }
}

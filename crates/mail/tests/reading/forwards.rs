//! Messages inside messages.

use phishcheck_mail::{Enclosure, Mail, UnparsedReason};

use crate::{attachment_names, base64_part, multipart, parse, parse_html, sender, targets};

const ORIGINAL: &str = "From: Ada Pell <ada@bank.example>\nSubject: Your account\n\nSign in at https://lure.example/ now";

#[track_caller]
fn assert_forward(mail: &Mail, enclosure: Enclosure) {
    assert_eq!(
        (mail.body(), mail.links().len(), mail.forwarded().len()),
        ("Is this real?", 0, 1),
        "{mail:#?}"
    );
    let inner = &mail.forwarded()[0];
    assert_eq!(
        (inner.subject(), inner.body()),
        ("Your account", "Sign in at https://lure.example/ now")
    );
    assert_eq!(sender(inner), (Some("Ada Pell"), Some("ada@bank.example")));
    assert_eq!(
        (targets(inner), inner.enclosure()),
        (vec!["https://lure.example/"], Some(enclosure))
    );
}

#[test]
fn plain_text_forward_of_each_client_is_a_layer() {
    for block in [
        "-----Original Message-----\nFrom: Ada Pell [mailto:ada@bank.example]\nSent: 9 March 2026\nTo: Bo; Cy;\n Di\nSubject: Your account\nImportance: High\n",
        "From: Ada Pell <ada@bank.example<mailto:ada@bank.example>>\nSent: 9 March 2026\nSubject: Your account",
        "---------- Forwarded message ---------\nFrom: Ada Pell <ada@bank.example>\nDate: Mon, 9 Mar 2026\nSubject: Your account\nTo: <bo@example.com>\n\n",
        "-------- Forwarded Message --------\nSubject: \tYour account\nDate: \t9 Mar 2026\nFrom: \tAda Pell <ada@bank.example>\nTo: \tbo@example.com\n",
        "*From:* \"Ada Pell\" <ada@bank.example>\n\n*Sent:* 9 March 2026\n\n*Subject:* Your account\n",
        "From: list@example.com On Behalf Of Ada Pell <ada@bank.example>\nSent: 2026-03-09\nSubject: Your account",
        "From: list <list@example.com>\nOn Behalf Of Ada Pell\n<ada@bank.example>\nSent: 2026-03-09\nSubject: Your account",
        "Inicio del mensaje reenviado:\n\nDe: Ada Pell <ada@bank.example>\nFecha: 2026\nAsunto: Your account\nPara: Bo <bo@example.com>,\nCy <cy@example.com>\n",
        "Von: list@example.com Im Auftrag von Ada Pell <\nada@bank.example>\nGesendet: 2026\nBetreff: Your account\nPriorität: Hoch\n",
        "Von: Ada Pell <ada@bank.example>\nGesendet: 9. März 2026\nAn: Bo\nBetreff: Your account\n",
        "De\u{a0}: Ada Pell <ada@bank.example>\nEnvoyé\u{a0}: 9 mars 2026\nÀ\u{a0}: Bo\nObjet\u{a0}: Your account\n",
    ] {
        let mail = Mail::from_text(
            "Fwd: x",
            &format!("Is this real?\n\n{block}\nSign in at https://lure.example/ now"),
        );
        assert_forward(&mail, Enclosure::Inline);
        assert_eq!(mail.forwarded()[0].year(), Some(2026));
    }
}

#[test]
fn text_under_a_quoted_forward_belongs_to_the_outer_layer() {
    let quoted: String = ORIGINAL.lines().map(|line| format!("> {line}\n")).collect();
    let mail =
        Mail::from_text("Fwd: x", &format!("Begin forwarded message:\n\n{quoted}\nIs this real?"));
    assert_forward(&mail, Enclosure::Inline);
}

#[test]
fn an_html_forward_gives_its_links_images_and_forms_to_the_original() {
    for block in [
        "<hr><div><b>From:</b> Ada Pell &lt;<a href='mailto:ada@bank.example'>ada@bank.example</a>&gt;<br><b>Subject:</b> Your account</div>",
        "<blockquote><div>Begin forwarded message:</div><br><div><b>From: </b>Ada Pell &lt;ada@bank.example&gt;<br></div><div><b>Subject: </b>Your account<br></div><br>",
        "<table><tr><th>Subject:<td>Your account<tr><th>From:<td>Ada Pell &lt;ada@bank.example&gt;</table>",
    ] {
        let original = "<img src=a><p>Sign in at <a href='https://lure.example/'>https://lure.example/</a> now<input type=password>";
        let mail = parse_html(&format!("<p>Is this real?</p>{block}{original}"));
        assert_forward(&mail, Enclosure::Inline);
        let marks: Vec<_> =
            mail.layers().map(|layer| (layer.image_count(), layer.has_password_field())).collect();
        assert_eq!(marks, [(0, false), (1, true)]);
    }
}

#[test]
fn an_attached_message_is_a_layer_however_it_is_labelled() {
    for part in [
        format!("Content-Type: message/rfc822\n\n{ORIGINAL}"),
        base64_part("message/rfc822", ORIGINAL.as_bytes()),
        base64_part("application/octet-stream; name=mail.EML", ORIGINAL.as_bytes()),
        multipart("digest", &[&format!("\n{ORIGINAL}")]),
    ] {
        assert_forward(
            &parse(multipart("mixed", &["\nIs this real?", &part])),
            Enclosure::Attached,
        );
    }
}

#[test]
fn malformed_attachment_leaves_the_outer_layer_readable() {
    let mail = parse(multipart(
        "mixed",
        &["\nSee this", &base64_part("application/x; name=a.msg", b"\0\x01")],
    ));
    assert_eq!((mail.body(), mail.unread()), ("See this", Some(UnparsedReason::Malformed)));
}

#[test]
fn history_under_a_reply_is_quoted_and_forwards_nest() {
    assert_forward(
        &Mail::from_text("[EXT] RE: x", &format!("Is this real?\n{ORIGINAL}")),
        Enclosure::Quoted,
    );
    let mail = Mail::from_text(
        "Fwd: x",
        &format!("One\nFrom: Bo\nSubject: FW: y\n\nIs this real?\n{ORIGINAL}"),
    );
    assert_forward(&mail.forwarded()[0], Enclosure::Inline);
    assert_eq!(mail.full_text(), "One\n\nIs this real?\n\nSign in at https://lure.example/ now");
}

#[test]
fn reply_is_separated_from_the_quotation_above_or_below_it() {
    for (quotation, expected_sender) in [
        (
            "On Mon, 9 Mar 2026, Ada <\nada@example.com> wrote:\n> Lunch?",
            (Some("Ada"), Some("ada@example.com")),
        ),
        (
            "On Mon, Mar 9, 2026 at 4:02 PM Ada van Pell <ada@example.com>\nwrote:\n\n> Lunch?",
            (Some("Ada van Pell"), Some("ada@example.com")),
        ),
        ("Am 09.03.2026 um 10:00 schrieb Ada:\n\n> Lunch?", (Some("Ada"), None)),
        ("On Mon, Mar 9, 2026 at 07:00:00AM PDT, Ada wrote:\n> Lunch?", (Some("Ada"), None)),
        ("Ada wrote:\n> Lunch?", (Some("Ada"), None)),
    ] {
        for text in [format!("Pay now\n\n{quotation}"), format!("{quotation}\n\nPay now")] {
            let mail = Mail::from_text("Re: x", &text);
            let layers: Vec<_> =
                mail.layers().map(|layer| (layer.body(), layer.enclosure())).collect();
            assert_eq!(layers, [("Pay now", None), ("Lunch?", Some(Enclosure::Quoted))]);
            assert_eq!(sender(&mail.forwarded()[0]), expected_sender);
        }
    }
    let mail = parse_html("Pay now<div>Le 9 mars 2026, Ada a écrit&nbsp;:</div><blockquote>Lunch?");
    assert_eq!((mail.body(), mail.forwarded().len()), ("Pay now", 1));
}

#[test]
fn each_line_of_an_interleaved_reply_belongs_to_its_author() {
    let text = "On 9 March 2026, Ada wrote:\nSee https://a.example/\n> Bo wrote:\n> > Lunch?\n> When?\n\nAt one.\n\n> Where?";
    let mail = Mail::from_text("Re: x", text);
    let bodies: Vec<_> = mail.layers().map(Mail::body).collect();
    assert_eq!(bodies, ["See https://a.example/\n\nAt one.", "When?\n\nWhere?", "Lunch?"]);
    assert_eq!(targets(&mail), ["https://a.example/"]);
}

/// The labels of the sender, date, recipient and subject. The last four languages are not listed
/// in the crate, so they are recognised by shape alone.
const LOCALE_LABELS: [[&str; 4]; 20] = [
    ["From", "Sent", "To", "Subject"],
    ["Od", "Datum", "Komu", "Předmět"],
    ["Fra", "Dato", "Til", "Emne"],
    ["De ", "Envoyé ", "À ", "Objet "],
    ["Lähettäjä", "Päivämäärä", "Vastaanottaja", "Aihe"],
    ["Šalje", "Datum", "Prima", "Naslov"],
    ["Feladó", "Dátum", "Címzett", "Tárgy"],
    ["Mittente", "Data", "A", "Oggetto"],
    ["Nadawca", "Data", "Adresat", "Temat"],
    ["De la", "Dată", "Către", "Subiect"],
    ["Отправитель", "Дата", "Кому", "Тема"],
    ["Від кого", "Дата", "Кому", "Тема"],
    ["Från", "Skickat", "Till", "Ämne"],
    ["Kimden", "Tarih", "Kime", "Konu"],
    ["Saatja", "Date", "To", "Subject"],
    ["Van", "Verzonden", "Aan", "Onderwerp"],
    ["Dari", "Tanggal", "Kepada", "Perihal"],
    ["Oddi wrth", "Anfonwyd", "At", "Pwnc"],
    ["Nuo", "Išsiųsta", "Kam", "Tema"],
    ["Từ", "Đã gửi", "Đến", "Chủ đề"],
];

#[test]
fn every_client_layout_is_recognised_in_every_language() {
    let body = "Sign in at https://lure.example/ now";
    for [from, date, to, subject] in LOCALE_LABELS {
        let from = format!("{from}: Ada Pell <ada@bank.example>");
        let date = format!("{date}: 9. 3. 2026 16:02:11 CET");
        let to = format!("{to}: \"Lind, Bo\" <bo@example.com>");
        let subject = format!("{subject}: Your account");
        for forward in [
            format!(
                "> Neges a anfonwyd ymlaen:\n>\n> {from}\n> {subject}\n> {date}\n> {to}\n>\n> {body}"
            ),
            format!(
                "---------- Pesan terusan ---------\n{from}\n{date}\n{subject}\n{to}\n\n{body}"
            ),
            format!("{from}\n{date}\n{to}\n{subject}\n\n{body}"),
            format!("-------- Pesan terusan --------\n{subject}\n{date}\n{from}\n{to}\n\n\n{body}"),
            format!("Forwarded message:\n\n> {from}\n> {to}\n> {subject}\n> {date}\n>\n> {body}"),
            format!(
                "---------- Forwarded message ----------\n{from}\n{date}\n{to}\n{subject}\n\n> {body}"
            ),
        ] {
            let mail = Mail::from_text("Fwd: x", &format!("Is this real?\n\n{forward}"));
            assert_forward(&mail, Enclosure::Inline);
            let recipients: Vec<_> =
                mail.forwarded()[0].recipients().iter().map(|to| to.address()).collect();
            assert_eq!(recipients, [Some("bo@example.com")], "{forward}");
        }
    }
}

#[test]
fn fields_on_one_line_are_split() {
    for [from, date, to, subject] in &LOCALE_LABELS[..16] {
        for (before_marker, in_address) in [("\n", ""), (" ", ""), ("\n", "\n")] {
            let text = format!(
                "Is this real?{before_marker}----- Forwarded Message ----- {from}: Ada Pell <{in_address}ada@bank.example>\
                 {to}: bo@example.com <bo@example.com>{date}: 9 March 2026, 04:02:11 PM GMT{subject}: Your account\n\
                 Sign in at https://lure.example/ now"
            );
            assert_forward(&Mail::from_text("Fw: x", &text), Enclosure::Inline);
        }
    }
}

#[test]
fn body_on_the_subject_line_stays_in_the_body() {
    let text = format!("Your account {}at https://lure.example/", "Sign in ".repeat(600));
    let mail = Mail::from_text(
        "Fw: x",
        &format!(
            "See ----- Forwarded Message ----- From: Ada <ada@bank.example>To: BoSubject: {text}"
        ),
    );
    let inner = &mail.forwarded()[0];
    assert_eq!((inner.body(), inner.subject().split(' ').count()), (&*text, 24));
    assert_eq!(
        (sender(inner).1, targets(inner)),
        (Some("ada@bank.example"), vec!["https://lure.example/"])
    );
}

#[test]
fn forward_under_an_attribution_names_its_sender() {
    for attribution in [
        "On 09/03/2026, 16:02, \"Ada Pell\" <ada@bank.example> wrote:",
        "Il giorno 09/03/2026, 16:02 \"Ada Pell\" <ada@bank.example> ha scritto:",
        "Le 09/03/2026 16:02, « Ada Pell » <ada@bank.example> a écrit :",
        "Op 09-03-2026 16:02 heeft Ada Pell <ada@bank.example> geschreven:",
        "Ada Pell <ada@bank.example> kirjoitti 9.3.2026 16.02:",
        "Dnia 9/03/2026, 16:02 użytkownik „Ada Pell” <ada@bank.example> napisał:",
        "09.03.2026, 16:02 пользователь \"Ada Pell\" <ada@bank.example> написал:",
        "2026. 03. 09. 16:02 időpontban Ada Pell (ada@bank.example) ezt írta:",
        "Pada 9 Mar 2026 16.02, Ada Pell <ada@bank.example> menulis:",
    ] {
        let text =
            format!("Is this real?\n\n{attribution}\n\n    Sign in at https://lure.example/ now");
        assert_forward(&Mail::from_text("FW: Your account", &text), Enclosure::Inline);
    }
}

#[test]
fn prose_in_header_lines_stays_in_the_text() {
    for prose in [
        "Your mailbox is full and will be closed within 24 hours, click here to keep it",
        "Your Mailbox Is Full, Verify Your Password",
        "lure.example/login",
    ] {
        for lines in [
            format!("From: Bo <bo@example.com>\nTo: {prose}\nSubject: x"),
            format!(
                "From: Bo <bo@example.com>\nTo: cy@example.com,\n{prose} <di@example.com>\nSubject: x"
            ),
            format!("From: Bo <bo@example.com>\nSent: {prose}\nSubject: x"),
            format!("From: Bo <bo@example.com>\nNote: {prose}\nSubject: x"),
            format!("From: {prose}\nSubject: x"),
            format!("----- {prose} -----\nFrom: Bo\nSubject: x"),
            format!("On 9 March 2026, {prose} wrote:"),
        ] {
            let mail = Mail::from_text("x", &format!("Hello\n{lines}\n\nThanks"));
            assert!(mail.full_text().contains(prose), "{lines}");
        }
    }
}

#[test]
fn thread_past_the_layer_limit_keeps_its_text_and_its_innermost_message() {
    let text = "From: Bo\nSubject: y\n\nword\n".repeat(200) + ORIGINAL;
    let mail = Mail::from_text("x", &text);
    let innermost = mail.layers().last().unwrap();
    assert_eq!((mail.layers().count(), mail.full_text().matches("word").count()), (64, 200));
    assert_eq!(
        (innermost.subject(), innermost.body()),
        ("Your account", "Sign in at https://lure.example/ now")
    );
}

#[test]
fn a_block_needs_no_subject_and_can_name_files() {
    let mail = Mail::from_text(
        "Fwd:",
        "See\nFrom: a@example.com\nSent: Monday\nAttachments: a.pdf; b.exe\n\nPay",
    );
    let inner = &mail.forwarded()[0];
    assert_eq!((inner.body(), attachment_names(inner)), ("Pay", vec!["a.pdf", "b.exe"]));
}

#[test]
fn text_that_only_resembles_a_header_block_is_kept() {
    for text in [
        "Hello\nFrom: IT\nYour mailbox is full.\nSend us your password today.\nSubject: x",
        "On page 3 she wrote this:\nAs Ada wrote:\nkeep it short",
        "Your flight\nFrom: London\nTo: Oslo\nDate: 9 March",
        "New enquiry:\nName: Ada\nEmail: ada@example.com\nReceived: 9 March 2026 16:02\nMessage: Hello",
        "Organiser: ada@example.com\nWhen: 9 March 2026 16:02\nWhere: Room 4",
    ] {
        assert_eq!(Mail::from_text("x", text).body(), text);
    }
}

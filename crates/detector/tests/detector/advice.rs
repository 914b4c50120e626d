use phishcheck::{Advice, Class, Label, ProfileEdit, UnsureReason};

use crate::{
    Client, ORDINARY, PHISHING, assess, build_forward, build_message, build_multipart,
    build_verified, has_cue, has_term,
};

const HEADERS: &str = "From: sender@outside.example\nSubject: Re: patch";
const GERMAN: &str = "Hallo Anna, die Besprechung wurde auf Donnerstag verschoben. Bitte bring die \
    Unterlagen mit, damit wir alles gemeinsam durchgehen können.";
const BANNER: &str = "CAUTION: This email originated from outside of the organization. Do not click \
    links or open attachments unless you recognize the sender and know the content is safe.";

fn build_file_part(name: &str, content: &str) -> String {
    format!(
        "Content-Type: application/octet-stream\nContent-Disposition: attachment; filename={name}\n\n{content}"
    )
}

#[test]
fn unclassifiable_mail_is_unsure_with_a_reason_even_inside_a_forward() {
    let image = "Subject: Notes\nContent-Type: text/html\n\n<img src='https://a.example/p.png'>";
    let encrypted = "Subject: Notes\nContent-Transfer-Encoding: base64\n\
        Content-Type: application/pkcs7-mime; smime-type=enveloped-data; name=smime.p7m\n\nMIAGCSqGSIb3DQEHA6CA";
    let cases = [
        (build_message("Re: lunch", "Yes, see you there."), UnsureReason::TooLittleText),
        (
            build_message("Re: lunch", &format!("{BANNER}\n\nYes, see you.")),
            UnsureReason::TooLittleText,
        ),
        (build_message("Besprechung", GERMAN), UnsureReason::UnknownLanguage("German")),
        (image.to_owned(), UnsureReason::OnlyPictures),
        (encrypted.to_owned(), UnsureReason::UnreadContent),
    ];
    for (raw, expected) in cases {
        for assessment in [assess(&raw), assess(&build_forward(ORDINARY, &raw))] {
            assert_eq!(assessment.doubt(), Some(expected), "{raw}");
            let record = serde_json::to_value(&assessment).unwrap();
            assert_eq!(record["reason"]["check"], expected.check());
        }
    }
}

#[test]
fn a_disguised_program_makes_ordinary_wording_dangerous_in_advice_and_verdict() {
    let assessment =
        assess(&build_multipart(HEADERS, ORDINARY, &[build_file_part("results.pdf.exe", "MZ")]));
    assert!(assessment.text_probabilities().unwanted() < 0.5);
    assert_eq!((assessment.verdict(), assessment.advice()), (Class::Phishing, Advice::Dangerous));
    assert!(assessment.summary().contains("results"), "{}", assessment.summary());
}

#[test]
fn a_short_foreign_reply_is_not_cleared_by_the_english_that_it_quotes() {
    let reply = "Bitte schicken Sie mir die Unterlagen noch heute an meine neue Adresse.";
    let history =
        format!("From: Ann <ann@office.example>\nSent: Monday\nSubject: patch\n\n{ORDINARY}");
    let assessment = assess(&build_message("Re: patch", &format!("{reply}\n\n{history}")));
    assert_eq!(assessment.doubt(), Some(UnsureReason::UnknownLanguage("German")));
}

#[test]
fn foreign_mail_is_decided_by_its_sender() {
    let client = Client::new();
    let from_colleague = client.assess(&build_verified("bo@office.example", "Besprechung", GERMAN));
    assert_eq!(from_colleague.advice(), Advice::LooksSafe, "{from_colleague:#?}");
    let from_lookalike = client.assess(&build_verified("bo@0ffice.example", "Besprechung", GERMAN));
    assert_eq!(from_lookalike.advice(), Advice::Dangerous, "{from_lookalike:#?}");
}

#[test]
fn a_change_of_bank_details_never_looks_safe() {
    let client = Client::new();
    client
        .profile()
        .edit(&ProfileEdit { vendors: vec!["vendor.example".into()], ..Default::default() })
        .unwrap();
    let requests = [
        (
            "ap@vendor.example",
            "We have changed our bank details, so please use the new account for the next invoice.",
        ),
        (
            "bo@office.example",
            "I would like to update my direct deposit details before the next payroll is run.",
        ),
    ];
    for (sender, request) in requests {
        let raw = build_verified(sender, "Re: patch", &format!("{ORDINARY}\n\n{request}"));
        assert_eq!(client.assess(&raw).doubt(), Some(UnsureReason::PaymentChange), "{request}");
        client.learn(Label::Legitimate, &raw);
        assert_eq!(client.assess(&raw).doubt(), Some(UnsureReason::PaymentChange), "{request}");
    }
}

#[test]
fn an_unread_attachment_looks_safe_only_from_a_verified_known_sender() {
    let client = Client::new();
    let build = |sender| {
        let verified = build_verified(sender, "Re: patch", "");
        build_multipart(
            verified.trim_end(),
            ORDINARY,
            &[build_file_part("scan.pdf", "%PDF-1.4 truncated")],
        )
    };
    let from_stranger = client.assess(&build("bo@outside.example"));
    assert_eq!(from_stranger.doubt(), Some(UnsureReason::UnreadAttachment));
    let attachment = &from_stranger.attachments()[0];
    assert_eq!(
        (attachment.name.as_str(), attachment.size, attachment.read),
        ("scan.pdf", Some(18), false)
    );
    assert_eq!(client.assess(&build("bo@office.example")).advice(), Advice::LooksSafe);
}

#[cfg(feature = "attachments")]
#[test]
fn phishing_text_is_scored_wherever_the_recipient_can_see_it() {
    let alternative = format!(
        "{HEADERS}\nContent-Type: multipart/alternative; boundary=b\n\n--b\n\n{PHISHING}\n--b\n\
         Content-Type: text/html\n\n<p>{ORDINARY}</p>\n--b--\n"
    );
    let cases = [
        (
            build_multipart(HEADERS, ORDINARY, &[build_file_part("notice.txt", PHISHING)]),
            "attachment_text",
        ),
        (alternative, "conditional_text"),
        (build_message("Re: patch", &format!("{ORDINARY}\n\n> {PHISHING}")), "quoted_text"),
        (
            build_message(
                "Re: patch",
                &format!("{ORDINARY}\n\nOn Monday, Bo wrote:\n> {PHISHING}"),
            ),
            "quoted_text",
        ),
    ];
    for (raw, expected_term) in cases {
        let assessment = assess(&raw);
        assert!(has_term(&assessment, expected_term), "{assessment:#?}");
        assert_ne!(assessment.advice(), Advice::LooksSafe, "{raw}");
    }
}

#[test]
fn dangerous_advice_without_a_warning_names_the_link_to_check() {
    let body = "Dear friend, I am a barrister and my late client left 12 million dollars unclaimed. \
        You are named as next of kin and beneficiary of this fund: https://claims.example/kin";
    let assessment = assess(&build_message("Confidential inheritance", body));
    assert_eq!(assessment.advice(), Advice::Dangerous);
    assert!(has_cue(&assessment, "phishing_wording"), "{assessment:#?}");
    assert!(assessment.summary().contains("claims[.]example"), "{}", assessment.summary());
}

#[cfg(feature = "attachments")]
#[test]
fn attachments_past_the_scoring_limit_count_as_unread() {
    let note = build_file_part("note.txt", "The rota for next week is on the board by the door.");
    let mut parts = vec![note; 100];
    parts.push(build_file_part(
        "notice.txt",
        "You have won our lottery, so claim the cash prize today.",
    ));
    let assessment = assess(&build_multipart(HEADERS, ORDINARY, &parts));
    assert_eq!(assessment.doubt(), Some(UnsureReason::UnreadAttachment));
}

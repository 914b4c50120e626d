use phishcheck::{Advice, Assessment, Change, Class, Label, Layer};

use crate::{
    Client, ORDINARY, PHISHING, assess, build_forward, build_message, build_multipart,
    build_verified, has_cue, has_term, parse, to_attached_part,
};

fn build_typed_block(sender: &str, subject: &str, body: &str) -> String {
    format!(
        "From: {sender}\nSent: Monday 9 March 2026\nTo: bo@office.example\nSubject: {subject}\n\n{body}"
    )
}

#[test]
fn a_forwarded_message_is_reported_with_its_reporter() {
    let inner = build_message("Account suspended", PHISHING);
    let raw = build_forward(ORDINARY, &inner);
    let assessment = assess(&raw);
    assert_eq!(assessment.probabilities(), assess(&inner).probabilities());
    assert_eq!(
        (assessment.subject(), assessment.layer().name()),
        ("Fwd: this", "forwarded message")
    );
    assert_eq!(assessment.sender(), Some("sender@outside.example"));
    assert_eq!([assessment.reporter(), assessment.outer_sender()], [Some("ann@office.example"); 2]);
    assert_eq!(assessment.layer().of(&parse(&raw)).unwrap().subject(), "Account suspended");
}

#[test]
fn phishing_above_a_harmless_message_is_flagged_even_if_it_poses_as_a_report() {
    let inner = [to_attached_part(&build_message("Re: patch", ORDINARY))];
    let question = format!("Is this a scam? No. {PHISHING}");
    for (subject, cover) in
        [("Fwd: this", PHISHING), ("Fwd: this", &question), ("[Phish Alert] Re: patch", PHISHING)]
    {
        let headers = format!("From: ann@office.example\nSubject: {subject}");
        let assessment = assess(&build_multipart(&headers, cover, &inner));
        assert!(assessment.verdict().is_unwanted(), "{subject}: {cover}");
        assert_eq!((assessment.layer().name(), assessment.reporter()), ("outer message", None));
    }
}

#[test]
fn a_users_report_does_not_flag_a_harmless_original() {
    let note = "Is this a scam? It wants me to click a link and verify my account. I have not \
        entered my password or bank details. Please help, it is urgent!";
    let assessment = assess(&build_forward(note, &build_message("Re: patch", ORDINARY)));
    assert_eq!((assessment.verdict(), assessment.advice()), (Class::Legitimate, Advice::LooksSafe));
    assert_eq!(assessment.cues(), []);
}

#[test]
fn a_report_wrapper_is_set_aside_with_its_cues() {
    let headers = "Authentication-Results: mx.example; dmarc=fail\nFrom: ann@office.example\n\
        Subject: [Phish Alert] Re: patch";
    let cover = "Reporter: Bo Lind <bo@office.example>\nDisposition: Phish\nUser Comments:";
    let inner = format!("To: bo@office.example\n{}", build_message("Re: patch", ORDINARY));
    let assessment = assess(&build_multipart(headers, cover, &[to_attached_part(&inner)]));
    assert_eq!((assessment.advice(), assessment.cues()), (Advice::LooksSafe, &[][..]));
    assert_eq!(assessment.reporter(), Some("bo@office.example"));
    assert_eq!(assessment.outer_sender(), Some("ann@office.example"));
}

#[test]
fn several_attached_messages_each_get_a_result() {
    let inner = [("Re: patch", ORDINARY), ("Account suspended", PHISHING), ("Re: lunch", "Yes.")];
    let parts = inner.map(|(subject, body)| to_attached_part(&build_message(subject, body)));
    let raw = build_multipart("From: ann@office.example\nSubject: Three of them", "FYI", &parts);
    let assessment = assess(&raw);
    assert_eq!(
        (assessment.advice(), assessment.layer().subject()),
        (Advice::Dangerous, "Account suspended")
    );
    let actual: Vec<_> = assessment.reported().iter().map(Assessment::advice).collect();
    assert_eq!(actual, [Advice::LooksSafe, Advice::Dangerous, Advice::Unsure]);
    for (result, (subject, _)) in assessment.reported().iter().zip(inner) {
        assert_eq!(result.layer().of(&parse(&raw)).unwrap().subject(), subject);
        assert_eq!((result.subject(), result.reporter()), (subject, Some("ann@office.example")));
    }
    assert_eq!(assess(&build_forward("FYI", &build_message("Re: patch", ORDINARY))).reported(), []);
}

#[test]
fn a_reply_is_reported_and_learned_as_the_reply() {
    let client = Client::new();
    let history = build_typed_block("ann@office.example", "patch", ORDINARY);
    let raw = build_message("RE: patch", &format!("See https://files.test/get\n\n{history}"));
    let assessment = client.assess(&raw);
    assert_eq!(
        (assessment.sender(), assessment.reporter()),
        (Some("sender@outside.example"), None)
    );
    assert_ne!(assessment.advice(), Advice::LooksSafe);
    assert_eq!(assessment.layers().iter().map(Layer::counted).collect::<Vec<_>>(), [true, false]);
    assert!(
        assessment.indicators().iter().any(|indicator| indicator.value == "https://files.test/get")
    );

    assert_eq!(client.learn(Label::Phishing, &raw), Change::Added);
    assert_eq!(client.assess(&raw).advice(), Advice::Dangerous);
    assert!(!has_term(&client.assess(&build_message("patch", ORDINARY)), "correction"));
}

#[test]
fn a_short_reply_looks_safe_only_if_it_asks_for_nothing() {
    let history = build_typed_block("ann@office.example", "patch", ORDINARY);
    let assess_reply =
        |reply| assess(&build_message("Re: patch", &format!("{reply}\n\n{history}")));
    assert_eq!(assess_reply("Thanks!").advice(), Advice::LooksSafe);
    let request = assess_reply("Buy five gift cards, send codes.");
    assert!(has_cue(&request, "asks_gift_cards") && request.advice() != Advice::LooksSafe);
}

#[test]
fn a_typed_sender_earns_nothing_and_never_hides_the_true_one() {
    let client = Client::new();
    let block = build_typed_block("Ann <ann@office.example>", "patch", ORDINARY);
    for subject in ["patch", "Fwd: patch"] {
        let assessment = client.assess(&build_message(subject, &block));
        assert_eq!(
            [assessment.sender(), assessment.outer_sender()],
            [Some("sender@outside.example"); 2]
        );
        assert!(assessment.evidence().iter().all(|term| term.weight > 0.0), "{assessment:#?}");
    }
    let forward = client.assess(&build_verified("bo@office.example", "Fwd: patch", &block));
    assert!(forward.sender_is_typed() && !has_term(&forward, "sender_known"));
    assert_eq!(
        (forward.sender(), forward.reporter()),
        (Some("ann@office.example"), Some("bo@office.example"))
    );
}

#[test]
fn the_headers_of_an_attached_message_count_only_if_the_client_attached_it() {
    let client = Client::new();
    let inner = [to_attached_part(&build_verified("bo@office.example", "Re: patch", ORDINARY))];
    for (forwarder, expected) in [("ann@office.example", true), ("sender@outside.example", false)] {
        let headers = format!("From: {forwarder}\nSubject: [Phish Alert] Re: patch");
        let assessment = client.assess(&build_multipart(&headers, "FYI", &inner));
        assert_eq!(has_term(&assessment, "sender_known"), expected, "{forwarder}");
        assert_eq!(assessment.authentication().verified_domain.is_some(), expected, "{forwarder}");
    }
}

#[test]
fn the_attachments_of_an_inline_forward_count_against_the_forwarded_message() {
    let body = build_typed_block("sender@outside.example", "patch", ORDINARY);
    let file = "Content-Disposition: attachment; filename=results.pdf.exe\n\nMZ".to_owned();
    let assessment =
        assess(&build_multipart("From: ann@office.example\nSubject: Fwd: patch", &body, &[file]));
    assert_eq!(
        (assessment.advice(), assessment.sender()),
        (Advice::Dangerous, Some("sender@outside.example"))
    );
    assert!(assessment.indicators().iter().any(|indicator| indicator.kind == "sha256"));
}

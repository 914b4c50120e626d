//! Report wrappers and simulation headers.

use phishcheck_mail::Mail;

const ORIGINAL_BODY: &str =
    "Hi Owen,\n\nThe rota for next week is on the board by the kitchen door.";
const DISCLAIMER: &str = "This email is confidential and intended solely for the addressee.";

fn parse_wrapper(subject: &str, media_type: &str, text: &str) -> Mail {
    let source = format!(
        "From: desk@acme.example\nSubject: {subject}\nContent-Type: {media_type}; boundary=b\n\n\
         --b\n\n{text}\n--b\nContent-Type: message/rfc822\n\n\
         From: bo@supplier.example\nTo: owen@acme.example\nSubject: Rota\n\n{ORIGINAL_BODY}\n--b--\n"
    );
    Mail::parse(source.as_bytes()).unwrap()
}

#[test]
fn fixed_text_of_each_report_format_is_removed() {
    let feedback = "multipart/report; report-type=feedback-report";
    for (subject, media_type, text) in [
        ("Phishing: Rota", "multipart/mixed", String::new()),
        ("3|1a2b|192.0.2.9|bo@supplier.example|(Rota)", "multipart/mixed", DISCLAIMER.to_owned()),
        ("[Phish Alert] Rota", "multipart/mixed", format!("Disposition: Phish\nUser Comments:\n\n{ORIGINAL_BODY}")),
        ("Rota", "multipart/mixed", format!("This email was reported as phishing using the report button. Reporter comments: none.\n\n{DISCLAIMER}")),
        ("FW: Rota", feedback, "This is an email abuse report for an email message received from IP 192.0.2.9 on Mon, 4 Jan 2027. For more information about this format please see https://arf.example/.".to_owned()),
    ] {
        let report = parse_wrapper(subject, media_type, &text).report().expect(subject);
        assert_eq!((report.reporter().unwrap().address(), report.remaining_text()), (Some("desk@acme.example"), ""));
    }
}

#[test]
fn request_in_an_imitated_report_remains() {
    let request = "Please see the report at https://lure.example/ to review the message.";
    for text in [
        request.to_owned(),
        format!("User Comments: {request}"),
        format!("This email was reported as phishing. {request}"),
    ] {
        let report = parse_wrapper("Phishing: Rota", "multipart/mixed", &text).report().unwrap();
        assert_eq!(report.remaining_text(), request);
    }
}

#[test]
fn reporter_line_counts_only_if_it_names_a_recipient() {
    for (named, expected) in
        [("owen@acme.example", "owen@acme.example"), ("eve@other.example", "desk@acme.example")]
    {
        let mail = parse_wrapper("Rota", "multipart/mixed", &format!("Reporter: Owen <{named}>"));
        assert_eq!(mail.report().unwrap().reporter().unwrap().address(), Some(expected));
    }
}

#[test]
fn ordinary_forward_and_bare_subject_are_not_reports() {
    assert_eq!(
        parse_wrapper("FW: Rota", "multipart/mixed", "Priya has reported a clash on Monday.")
            .report(),
        None
    );
    assert_eq!(
        Mail::from_text("Phishing: Rota", "This email was reported as phishing.").report(),
        None
    );
}

#[test]
fn simulation_is_recognised_by_its_header() {
    for (header, expected) in [
        ("X-PHISHTEST: yes", true),
        ("X-ThreatSim-ID: 1", true),
        ("X-Mailer: gophish", true),
        ("X-PhishMe-Reporter: 1", false),
        ("X-Mailer: other", false),
    ] {
        let source = format!(
            "From: a@example.com\nMessage-ID: <1@example.com>\n{header}\n\nX-PHISHTEST: text"
        );
        assert_eq!(Mail::parse(source.as_bytes()).unwrap().is_simulation(), expected, "{header}");
    }
}

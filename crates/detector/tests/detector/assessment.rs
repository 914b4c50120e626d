use std::path::Path;

use phishcheck::{Advice, Cancellation, Class, Detector, Error, Mail, Messages, Reading};
use serde_json::json;

use crate::{DETECTOR, ORDINARY, PHISHING, assess, build_message, build_verified, has_term, parse};

#[test]
fn phishing_is_dangerous_and_ordinary_mail_looks_safe() {
    let phishing = assess(&build_message("Account suspended", PHISHING));
    assert_eq!((phishing.verdict(), phishing.advice()), (Class::Phishing, Advice::Dangerous));
    let ordinary = assess(&build_message("Re: patch", ORDINARY));
    assert_eq!((ordinary.verdict(), ordinary.advice()), (Class::Legitimate, Advice::LooksSafe));
}

#[test]
fn headers_change_the_probabilities_and_not_the_text_probabilities() {
    let raw = build_message("Re: patch", ORDINARY);
    let plain = assess(&raw);
    let forged = assess(&format!("Authentication-Results: mx.example; dmarc=fail\n{raw}"));
    assert_eq!(forged.text_probabilities(), plain.text_probabilities());
    assert!(has_term(&forged, "dmarc_failed") && forged.unwanted() > plain.unwanted());
    let reasons = forged.reasons();
    assert_eq!(reasons.iter().filter(|reason| reason.id == "dmarc_failed").count(), 1);
    assert!(reasons[0].is_against && reasons[0].weight > 0.0);
}

#[test]
fn scan_and_read_records_have_the_facts_of_the_message() {
    let raw = build_verified(
        "bo@vendor.example",
        "Re: patch",
        &format!("{ORDINARY}\nhttps://vendor.example/log"),
    );
    let raw =
        format!("Date: Mon, 4 Jan 2027 09:07:00 +0000\nMessage-ID: <7@vendor.example>\n{raw}");
    let scan_record = serde_json::to_value(assess(&raw)).unwrap();
    let read_record = serde_json::to_value(Reading::from(parse(&raw))).unwrap();
    for record in [&scan_record, &read_record] {
        assert_eq!(record["sender"], "bo@vendor.example");
        assert_eq!(record["recipients"], json!(["ann@office.example"]));
        assert!(record["date"].as_str().unwrap().starts_with("2027-01-04T09:07:00"));
        assert!(record["message_id"].as_str().unwrap().contains("7@vendor.example"));
        let expected = json!({"spf": null, "dkim": "pass", "dmarc": "pass", "verified_domain": "vendor.example"});
        assert_eq!(record["authentication"], expected);
        assert_eq!(record["reporter"], json!(null));
    }
    let expected = json!({"kind": "url", "value": "https://vendor.example/log"});
    assert!(scan_record["indicators"].as_array().unwrap().contains(&expected));
    assert_eq!(read_record["segments"][0]["kind"], "own");
}

#[test]
fn single_batch_and_stream_assessments_agree_on_any_thread_count() {
    let raw = [build_message("Account suspended", PHISHING), build_message("Re: patch", ORDINARY)];
    let expected = raw.each_ref().map(|raw| assess(raw));
    let detector = Detector::options().threads(3).build().unwrap();
    assert_eq!(detector.thread_count(), 3);
    let emails = raw.each_ref().map(|raw| parse(raw));
    assert!(detector.assess_all(&emails).into_iter().map(Result::unwrap).eq(expected.clone()));
    let mailbox = raw.map(|raw| format!("From a@b.example Mon Jan  5 10:00:00 2026\n{raw}\n"));
    let messages = Messages::from_reader("box", std::io::Cursor::new(mailbox.concat()));
    assert!(detector.scan(messages).map(|record| record.outcome.unwrap()).eq(expected));
}

#[test]
fn a_loaded_model_is_shared_and_scores_as_the_built_in_one() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("builtin");
    let model = std::sync::Arc::new(phishcheck_model::Model::load(&directory).unwrap());
    let detector = Detector::options().loaded_model(model.clone()).build().unwrap();
    let profile_directory = tempfile::tempdir().unwrap();
    let client = detector.with_profile(phishcheck::Profile::open(&profile_directory).unwrap());
    assert_eq!(std::sync::Arc::strong_count(&model), 3);
    let raw = build_message("Account suspended", PHISHING);
    assert_eq!(client.assess(&parse(&raw)).unwrap(), assess(&raw));
}

#[test]
fn a_dropped_guard_cancels_only_its_own_detector() {
    let cancellation = Cancellation::new();
    let (detector, guard) =
        (DETECTOR.with_cancellation(cancellation.clone()), cancellation.cancel_on_drop());
    let mail = Mail::from_text("Re: patch", ORDINARY);
    assert!(detector.assess(&mail).is_ok());
    drop(guard);
    assert!(matches!(detector.assess(&mail), Err(Error::Cancelled)));
    assert!(DETECTOR.assess(&mail).is_ok());
}

#[test]
fn the_threshold_moves_the_verdict_and_must_be_a_probability() {
    let assess_at = |threshold, body| {
        let detector = Detector::options().threshold(threshold).build().unwrap();
        detector.assess(&Mail::from_text("Re: patch", body)).unwrap()
    };
    let assessment = assess_at(0.0, ORDINARY);
    assert!(assessment.verdict().is_unwanted() && assessment.advice() != Advice::LooksSafe);
    assert_eq!(assess_at(1.0, PHISHING).verdict(), Class::Legitimate);
    for threshold in [-0.1, 50.0, f64::NAN] {
        let result = Detector::options().threshold(threshold).build();
        assert!(matches!(result, Err(Error::Threshold(_))));
    }
}

#[cfg(feature = "explain")]
#[test]
fn highlights_index_the_deciding_text_in_bytes_and_in_code_points() {
    let inner = build_message("Café account 🔒 suspended", &format!("Zoë 🔒 {PHISHING}"));
    let assessment = DETECTOR.explain(&parse(&crate::build_forward("FYI", &inner))).unwrap();
    let explanation = assessment.explanation().unwrap();
    assert!(explanation.highlights().len() > 10);
    for highlight in explanation.highlights() {
        assert_eq!(&explanation.text(highlight.field())[highlight.range()], highlight.text());
    }
    let record = serde_json::to_value(&assessment).unwrap();
    for highlight in record["highlights"].as_array().unwrap() {
        let text = record["text"][highlight["field"].as_str().unwrap()].as_str().unwrap();
        let [start, end] = ["start", "end"].map(|key| highlight[key].as_u64().unwrap() as usize);
        assert_eq!(text.chars().take(end).skip(start).collect::<String>(), highlight["text"]);
    }
}

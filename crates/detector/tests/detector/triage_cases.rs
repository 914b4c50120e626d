//! Runs `fixtures/triage-cases`.

use std::fs;

use phishcheck::{Address, Label, Mail, Profile, ProfileEdit};
use rayon::prelude::*;
use serde::Deserialize;

use crate::{DETECTOR, assess_mail, fixture_path, has_cue};

/// Cases that the built-in wording model fails. The test fails if one of them passes.
const EXPECTED_FAILURES: &[&str] = &["padding/lure-then-130-words.eml"];

const DOMAINS: [&str; 2] = ["larkfield.example", "harbourdental.example"];
const STAFF: [&str; 2] = ["Ada Byrne", "Priya Lindqvist"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    file: String,
    note: String,
    profile: bool,
    learn: Vec<(Label, String)>,
    advice_in: Option<Vec<String>>,
    cues_include: Vec<String>,
    cues_lack: Vec<String>,
    layer: Option<usize>,
    subject: Option<String>,
    sender: Option<String>,
    reply_to: Option<String>,
    attachments: Option<Vec<String>>,
    inner_subject: Option<String>,
    inner_sender: Option<String>,
    body_contains: Vec<String>,
    body_lacks: Vec<String>,
    links: Vec<String>,
    link_hosts: Vec<String>,
}

fn read_mail(file: &str) -> Mail {
    let bytes = fs::read(fixture_path("triage-cases").join(file)).unwrap();
    Mail::parse(&bytes).unwrap_or_else(|error| panic!("{file} {error}"))
}

fn find_reading_mismatches(case: &Case, mail: &Mail) -> Vec<String> {
    let inner = mail.layers().nth(1);
    let fields = [
        ("subject", &case.subject, Some(mail.subject())),
        ("sender", &case.sender, mail.sender().and_then(Address::address)),
        ("reply_to", &case.reply_to, mail.reply_to().and_then(Address::address)),
        ("inner_subject", &case.inner_subject, inner.map(Mail::subject)),
        (
            "inner_sender",
            &case.inner_sender,
            inner.and_then(Mail::sender).and_then(Address::address),
        ),
    ];
    let mut mismatches: Vec<_> = (fields.into_iter())
        .filter(|(_, expected, actual)| expected.is_some() && expected.as_deref() != *actual)
        .map(|(key, _, actual)| format!("{key} is {actual:?}"))
        .collect();
    let names: Vec<_> = mail.attachments().iter().map(|file| file.name().to_owned()).collect();
    if case.attachments.as_ref().is_some_and(|expected| *expected != names) {
        mismatches.push(format!("attachments are {names:?}"));
    }

    let words = mail.layers().flat_map(|layer| layer.body().split_whitespace());
    let body = words.collect::<Vec<_>>().join(" ");
    let targets: Vec<_> = mail.layers().flat_map(Mail::links).map(|link| link.target()).collect();
    let has_host = |host: &str| {
        let mut urls = targets.iter().filter_map(|target| url::Url::parse(target).ok());
        urls.any(|url| url.host_str() == Some(host))
    };
    mismatches
        .extend(list_failures("body_contains", &case.body_contains, |text| body.contains(text)));
    mismatches.extend(list_failures("body_lacks", &case.body_lacks, |text| !body.contains(text)));
    mismatches.extend(list_failures("links", &case.links, |target| targets.contains(&target)));
    mismatches.extend(list_failures("link_hosts", &case.link_hosts, has_host));
    mismatches
}

fn list_failures(key: &str, values: &[String], holds: impl Fn(&str) -> bool) -> Vec<String> {
    let failures = values.iter().filter(|value| !holds(value));
    failures.map(|value| format!("{key} fails for {value:?}")).collect()
}

fn find_mismatches(case: &Case) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    let mut detector = DETECTOR.clone();
    if case.profile {
        let (domains, staff) = (DOMAINS.map(String::from).into(), STAFF.map(String::from).into());
        let edit = ProfileEdit { domains, staff, ..Default::default() };
        detector = detector.with_profile(Profile::create_with(&directory, &edit).unwrap());
    }
    for (label, file) in &case.learn {
        detector.learn(*label, [read_mail(file)]).unwrap();
    }
    let mail = read_mail(&case.file);
    let assessment = assess_mail(&detector, &mail);
    let mut mismatches = find_reading_mismatches(case, &mail);
    mismatches
        .extend(list_failures("cues_include", &case.cues_include, |id| has_cue(&assessment, id)));
    mismatches.extend(list_failures("cues_lack", &case.cues_lack, |id| !has_cue(&assessment, id)));
    let advice = assessment.advice().name();
    if case.advice_in.as_ref().is_some_and(|allowed| allowed.iter().all(|name| name != advice)) {
        let reasons = assessment.reasons().into_iter();
        let reasons: Vec<_> =
            reasons.map(|reason| format!("{} {:.1}", reason.id, reason.weight)).collect();
        mismatches.push(format!("advice is {advice}: {:?}, {reasons:?}", assessment.doubt()));
    }
    let layer = assessment.layers().element_offset(assessment.layer());
    if case.layer.is_some() && case.layer != layer {
        mismatches.push(format!("layer is {layer:?}"));
    }
    mismatches
}

#[test]
fn every_triage_case_passes() {
    let cases: Vec<Case> =
        phishcheck_store::read_json(&fixture_path("triage-cases/cases.json")).unwrap();
    assert_eq!(cases.len(), 138);
    for file in EXPECTED_FAILURES {
        assert!(cases.iter().any(|case| case.file == *file), "{file} is not a case");
    }
    let check_case = |case: &Case| {
        let mismatches = find_mismatches(case).join("; ");
        match (mismatches.is_empty(), EXPECTED_FAILURES.contains(&case.file.as_str())) {
            (true, true) => {
                Some(format!("{}: passes; remove it from EXPECTED_FAILURES", case.file))
            }
            (false, false) => Some(format!("{}: {mismatches} ({})", case.file, case.note)),
            _ => None,
        }
    };
    let failures: Vec<_> = cases.par_iter().filter_map(check_case).collect();
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn a_misspelt_case_key_is_rejected() {
    assert!(serde_json::from_str::<Case>(r#"{"file": "a.eml", "advice": ["junk"]}"#).is_err());
}

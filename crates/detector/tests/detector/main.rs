//! Tests of the library's public API. The messages are blatant, so that any valid model agrees.
#![cfg(feature = "builtin")]

mod advice;
mod assessment;
mod boilerplate;
mod corrections;
mod forwards;
mod profile;
mod reference;
#[cfg(feature = "attachments")]
mod triage_cases;

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use phishcheck::{Assessment, Detector, Mail, Probabilities, Profile, ProfileEdit};
use tempfile::TempDir;

const PHISHING: &str = "Dear customer, we detected unusual activity and your account has been \
    suspended. Click here to verify your password and billing information within 24 hours, or your \
    account will be closed permanently.";
const ORDINARY: &str = "Hi Tom, I reran the script with the patch you sent and the error is gone. \
    I think the problem was the old config file. Could we go over the results at Thursday's \
    meeting? Thanks, Ann";

static DETECTOR: LazyLock<Detector> = LazyLock::new(|| Detector::builtin().unwrap());

fn fixture_path(relative_path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(relative_path)
}

fn parse(raw: &str) -> Mail {
    Mail::parse(raw.as_bytes()).unwrap()
}

fn to_log_odds(probabilities: Probabilities) -> f64 {
    let [legitimate, phishing, spam] = probabilities.to_array();
    ((phishing + spam) / legitimate).ln()
}

/// Assesses `mail`, and checks the invariants of every assessment.
fn assess_mail(detector: &Detector, mail: &Mail) -> Assessment {
    use phishcheck::Advice;
    let assessment = detector.assess(mail).unwrap();
    let total: f64 = assessment.evidence().iter().map(|term| term.weight).sum();
    let difference =
        to_log_odds(assessment.probabilities()) - to_log_odds(assessment.text_probabilities());
    assert!((total - difference).abs() < 1e-6, "the evidence does not add up: {assessment:#?}");
    assert_eq!(assessment.doubt().is_some(), assessment.advice() == Advice::Unsure);
    if assessment.advice() != Advice::Unsure {
        let is_unwanted = assessment.advice() != Advice::LooksSafe;
        assert_eq!(assessment.verdict().is_unwanted(), is_unwanted, "{assessment:#?}");
    }
    if assessment.advice() == Advice::Dangerous {
        let mut reasons = assessment.reasons().into_iter();
        assert!(
            reasons.any(|reason| reason.is_against && reason.id != "wording"),
            "{assessment:#?}"
        );
    }
    assessment
}

fn assess(raw: &str) -> Assessment {
    assess_mail(&DETECTOR, &parse(raw))
}

fn has_term(assessment: &Assessment, id: &str) -> bool {
    assessment.evidence().iter().any(|term| term.id == id)
}

fn has_cue(assessment: &Assessment, id: &str) -> bool {
    assessment.cues().iter().any(|cue| cue.id() == id)
}

fn build_message(subject: &str, body: &str) -> String {
    format!("From: sender@outside.example\nSubject: {subject}\n\n{body}\n")
}

/// Builds a message to the office whose `From` domain passed DMARC.
fn build_verified(address: &str, subject: &str, body: &str) -> String {
    let domain = address.rsplit('@').next().unwrap();
    format!(
        "Authentication-Results: mx.office.example; dkim=pass header.d={domain};\n \
         dmarc=pass header.from={domain}\nFrom: {address}\nTo: ann@office.example\n\
         Subject: {subject}\n\n{body}\n"
    )
}

/// Builds a message with `headers`, the text `body`, and MIME `parts` that include their headers.
fn build_multipart(headers: &str, body: &str, parts: &[String]) -> String {
    let parts: String = parts.iter().map(|part| format!("--b\n{part}\n")).collect();
    format!("{headers}\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\n{body}\n{parts}--b--\n")
}

fn to_attached_part(message: &str) -> String {
    format!("Content-Type: message/rfc822\n\n{message}")
}

/// Builds a forward from the office, with `inner` attached under the note `cover`.
fn build_forward(cover: &str, inner: &str) -> String {
    build_multipart(
        "From: ann@office.example\nSubject: Fwd: this",
        cover,
        &[to_attached_part(inner)],
    )
}

/// A detector with a temporary profile that has the domain `office.example`.
struct Client {
    detector: Detector,
    directory: TempDir,
}

impl Client {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let edit = ProfileEdit { domains: vec!["office.example".into()], ..Default::default() };
        let profile = Profile::create_with(&directory, &edit).unwrap();
        Self { detector: DETECTOR.with_profile(profile), directory }
    }

    fn profile(&self) -> &Profile {
        self.detector.profile().unwrap()
    }

    fn assess(&self, raw: &str) -> Assessment {
        assess_mail(&self.detector, &parse(raw))
    }

    fn learn(&self, label: phishcheck::Label, raw: &str) -> phishcheck::Change {
        self.detector.learn(label, [parse(raw)]).unwrap()[0]
    }
}

use phishcheck_report::{ExperimentResults, Report, TrainingRun};
use phishcheck_store::Digest;
use serde_json::{from_value, json};

use crate::fixture::{FIXTURE, HOSTILE};

/// Every piece is there, and every name that a caller gives is hostile.
fn build_full_report() -> Report {
    let name = || HOSTILE.to_owned();
    let validation =
        |step| json!({"kind": "validation", "step": step, "loss": 1.0, "accuracy": 0.5});
    let tokenizer = json!({"version": 1, "vocabulary": 9, "documents": 9, "splits": []});
    let log = from_value(json!([validation(1), validation(2)])).unwrap();
    Report {
        title: name(),
        arguments: name(),
        manifest: Some(FIXTURE.corpus.manifest().clone()),
        tokenizer: Some(from_value(tokenizer).unwrap()),
        training: vec![TrainingRun { name: name(), log }],
        experiments: ExperimentResults::default(),
        evaluation: Some(FIXTURE.evaluation.clone()),
        misclassifications: Some(FIXTURE.misclassifications.clone()),
    }
}

fn evaluated() -> Report {
    let Report { manifest, evaluation, misclassifications, .. } = build_full_report();
    Report { manifest, evaluation, misclassifications, ..Report::default() }
}

#[test]
fn mail_text_stays_text() {
    let page = evaluated().html();
    assert!(page.contains("&lt;/h4&gt;&lt;script&gt;alert('xyzzy')&lt;/script&gt;"));
    assert!(!page.contains('\u{202E}'));
}

#[test]
fn a_report_shows_every_input_and_loads_nothing() {
    let page = build_full_report().html();
    assert!(page.contains("cargo xtask experiments"));
    assert!(page.matches("cargo xtask").count() == 1 && !page.contains("NaN"));
    for outside in ["<script", "<img", "<link", "<iframe", "url(", "@import"] {
        assert!(!page.contains(outside), "{outside}");
    }
    assert_eq!(page.matches("href=").count(), page.matches("href=\"#").count());
    // ROC, precision and recall, reliability, and the two training curves.
    assert_eq!(page.matches("<svg").count(), 5);
}

#[test]
fn a_missing_piece_names_its_command() {
    let page = Report { arguments: "--config mine.toml".into(), ..Report::default() }.html();
    for command in ["corpus", "tokenizer", "pipeline", "experiments", "evaluate"] {
        assert!(page.contains(&format!("cargo xtask {command} --config mine.toml")), "{command}");
    }
}

#[test]
fn no_mail_is_quoted_without_this_models_misclassifications() {
    assert!(!Report { misclassifications: None, ..evaluated() }.html().contains("xyzzy"));
    let mut stale = evaluated();
    stale.misclassifications.as_mut().unwrap().model = "another".into();
    assert!(!stale.html().contains("xyzzy"));
}

#[test]
fn metrics_from_an_earlier_corpus_are_marked() {
    let mut report = evaluated();
    assert!(!report.html().contains("another corpus"));
    report.evaluation.as_mut().unwrap().holdouts[0].digest = Digest::of(b"earlier");
    assert!(report.html().contains("another corpus"));
}

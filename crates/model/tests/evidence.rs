//! Evidence terms, their fit, and their storage in a model directory.

use std::{
    error::Error,
    fs,
    path::{Path, PathBuf},
};

use phishcheck_features::{DomainLists, DomainTable, Features, FindingKind, Organisation};
use phishcheck_mail::Mail;
use phishcheck_model::{
    CONFIG_FILE, DOMAINS_FILE, DeviceChoice, EvidenceRow, EvidenceWeights, Model, ModelFiles,
};

const TEXT: &str = "The statement for this month is ready, and you can read it on the site.";
const VERIFIED: &str = "Authentication-Results: mx.example; dmarc=pass header.from=fernhillgarden.com\n\
    From: a@fernhillgarden.com\n";

fn get_fixture_path(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../fixtures/format-{format}/model"))
}

fn create_table() -> DomainTable {
    let (ranking, abused_tlds) = ("paypal.com\nfernhillgarden.com".into(), "top".into());
    DomainTable::from_lists(&DomainLists { ranking, abused_tlds, ..DomainLists::default() })
        .unwrap()
}

fn extract_features(table: &DomainTable, headers: &str, body: &str) -> Features {
    let mail = Mail::parse(format!("{headers}Subject: Statement\n\n{body}").as_bytes()).unwrap();
    Features::extract(&mail, &Organisation::default(), table)
}

fn compute_total(headers: &str, body: &str, wording: f64) -> f64 {
    let terms = EvidenceWeights::default()
        .evaluate(&extract_features(&create_table(), headers, body), wording);
    wording + terms.iter().map(|term| term.weight).sum::<f64>()
}

fn list_term_ids(model: &Model, headers: &str, body: &str, wording: f64) -> Vec<&'static str> {
    let features = extract_features(model.domains(), headers, body);
    model.evidence(&features, wording).iter().map(|term| term.id).collect()
}

#[test]
fn a_message_without_findings_keeps_its_wording_score() {
    for wording in [-12.0, 0.0, 12.0] {
        assert_eq!(compute_total("", TEXT, wording), wording);
    }
}

#[test]
fn a_genuine_notice_and_its_copy_are_separated_at_any_wording_score() {
    let copy_headers = "From: Fernhill Garden Billing <a@qzfarm.top>\n";
    for wording in [-10.0, -3.0, 0.0, 3.0, 10.0] {
        assert!(
            compute_total(VERIFIED, &format!("{TEXT} https://fernhillgarden.com/"), wording) < -2.5
        );
        assert!(compute_total(copy_headers, &format!("{TEXT} https://qzlure.com/"), wording) > 2.5);
    }
}

#[test]
fn a_small_sender_with_ordinary_wording_stays_legitimate() {
    assert!(
        compute_total("From: a@qzfarm.com\n", &format!("{TEXT} https://qzfarm.com/"), -4.0) < -2.0
    );
}

#[test]
fn the_total_rises_with_the_wording_and_with_each_further_sign() {
    let additions = [
        "",
        "https://qzlure.com/",
        "Verify your account.",
        "https://paypa1.com/",
        "We have changed banks.",
    ];
    for headers in ["", VERIFIED, "From: a@qzfarm.top\n"] {
        for body in
            [TEXT, "Bitte lesen Sie die neue Abrechnung, die wir Ihnen heute geschickt haben."]
        {
            let totals_by_wording = [-9.0, -2.0, 0.0, 2.0, 9.0].map(|wording| {
                let totals: Vec<f64> = (1..=additions.len())
                    .map(|count| {
                        compute_total(
                            headers,
                            &format!("{body} {}", additions[..count].join(" ")),
                            wording,
                        )
                    })
                    .collect();
                assert!(totals.is_sorted(), "{headers} {body} {wording}: {totals:?}");
                totals[0]
            });
            assert!(totals_by_wording.is_sorted(), "{headers} {body}: {totals_by_wording:?}");
        }
    }
}

#[test]
fn findings_of_one_topic_count_once() {
    let headers =
        "Authentication-Results: mx.example; spf=fail; dkim=fail; dmarc=fail\nFrom: a@paypal.com\n";
    let features = extract_features(&create_table(), headers, TEXT);
    assert!(features.has(FindingKind::DmarcFailed) && features.has(FindingKind::SpfFailed));
    let terms = EvidenceWeights::default().evaluate(&features, 0.0);
    assert_eq!(terms.iter().map(|term| term.id).collect::<Vec<_>>(), ["sender_forged"]);
}

#[test]
fn a_fit_follows_the_labels_within_the_bounds() {
    let features = extract_features(
        &create_table(),
        "From: a@qzfarm.com\nX-Spam-Flag: YES\n",
        &format!("{TEXT} Verify your account."),
    );
    let prior = EvidenceWeights::default();
    let fit = |wording, is_unwanted| {
        EvidenceWeights::fit(&vec![EvidenceRow::new(&features, wording, is_unwanted, 1.0); 500])
    };
    let (raised, lowered) = (fit(-3.0, true), fit(-3.0, false));
    let mean = prior.weight(FindingKind::AsksCredentials);
    assert!((1.1 * mean..=1.31 * mean).contains(&raised.weight(FindingKind::AsksCredentials)));
    assert!((0.69 * mean..=0.9 * mean).contains(&lowered.weight(FindingKind::AsksCredentials)));
    for kind in [FindingKind::FilterFlagged, FindingKind::LinkUnranked] {
        assert_eq!(lowered.weight(kind), prior.weight(kind), "{kind:?}");
    }
    assert_eq!(fit(f64::NAN, true), prior);
    assert_eq!(EvidenceWeights::fit(&[]), prior);
}

#[test]
fn stored_weights_must_be_known_bounded_and_of_the_right_sign() {
    let prior = EvidenceWeights::default();
    assert_eq!(
        serde_json::from_value::<EvidenceWeights>(serde_json::to_value(&prior).unwrap()).unwrap(),
        prior
    );
    for (json, expected) in [
        (r#"{"sender_known": 1}"#, "invalid weight 1 for sender_known"),
        (r#"{"filter_flagged": -1}"#, "invalid weight -1 for filter_flagged"),
        (r#"{"filter_flagged": 7}"#, "invalid weight 7 for filter_flagged"),
        (r#"{"filter_flaged": 1}"#, "unknown evidence term \"filter_flaged\""),
    ] {
        let message = serde_json::from_str::<EvidenceWeights>(json).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_format_1_model_has_no_evidence_until_it_is_added() {
    let original = Model::load(&get_fixture_path(1)).unwrap();
    assert!(original.domains().is_empty());
    assert!(list_term_ids(&original, "X-Spam-Flag: YES\n", TEXT, 0.0).is_empty());

    let directory = tempfile::tempdir().unwrap();
    let files = ModelFiles::read(&get_fixture_path(1)).unwrap();
    let annotated = files.clone().with_record("a note".into()).unwrap();
    assert_eq!(Model::from_files(annotated, DeviceChoice::Cpu).unwrap().id(), original.id());
    files
        .with_evidence(&create_table(), EvidenceWeights::default())
        .unwrap()
        .write(directory.path())
        .unwrap();
    let upgraded = Model::load(directory.path()).unwrap();
    assert_ne!(upgraded.id(), original.id());
    assert_eq!(upgraded.predict("Hi", TEXT).unwrap(), original.predict("Hi", TEXT).unwrap());
    assert_eq!(list_term_ids(&upgraded, VERIFIED, TEXT, 0.0), ["sender_established"]);

    let path = directory.path().join(DOMAINS_FILE);
    fs::write(&path, &fs::read(&path).unwrap()[1..]).unwrap();
    let error = Model::load(directory.path()).unwrap_err();
    assert!(
        error.to_string().contains(DOMAINS_FILE)
            && error.source().unwrap().to_string().contains(CONFIG_FILE)
    );
}

#[test]
fn the_stored_format_2_model_gives_its_recorded_terms() {
    let model = Model::load(&get_fixture_path(2)).unwrap();
    assert_eq!(model.id(), "db96714dcf2a");
    assert_eq!(list_term_ids(&model, VERIFIED, TEXT, 1.0), ["sender_established"]);
    let body = format!("{TEXT} https://paypa1.top/");
    assert_eq!(list_term_ids(&model, "", &body, 1.0), ["link_lookalike", "link_abused_tld"]);
}

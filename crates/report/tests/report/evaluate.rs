use phishcheck::{Advice, Detector, Mail};
use phishcheck_corpus::Row;
use phishcheck_metrics::Counts;
use phishcheck_report::{Evaluation, EvaluationConfig, Misclassifications, evaluate};

use crate::fixture::{FIXTURE, config};

#[test]
fn the_metrics_are_those_of_the_named_model_on_the_named_splits() {
    let (evaluation, holdout) = (&FIXTURE.evaluation, FIXTURE.corpus.holdout("binary").unwrap());
    assert_eq!(evaluation.model, FIXTURE.model.id());
    assert_eq!(evaluation.holdouts[0].digest, holdout.digest());
    assert!(evaluation.is_of(FIXTURE.corpus.manifest()));
    let expected =
        Counts { true_negatives: 30, false_positives: 4, false_negatives: 0, true_positives: 60 };
    assert_eq!(evaluation.wording.last().unwrap().metrics.counts, expected);

    let latency = evaluation.latency.as_ref().unwrap();
    assert_eq!((latency.split.as_str(), latency.messages), ("binary", 5));
    assert!(0.0 < latency.median && latency.median <= latency.percentile_95);
}

#[test]
fn holdout_verdicts_and_advice_are_the_detectors() {
    let detector = Detector::options().loaded_model(FIXTURE.model.clone()).build().unwrap();
    let holdout = FIXTURE.corpus.holdout("binary").unwrap();
    let assess = |row: &Row| {
        (row.label.unwrap(), detector.assess(&Mail::from_text(&row.subject, &row.body)).unwrap())
    };
    let assessed: Vec<_> = holdout.rows().iter().map(assess).collect();
    let verdicts =
        assessed.iter().map(|(label, it)| (label.is_unwanted(), it.verdict().is_unwanted()));
    let actual = &FIXTURE.evaluation.holdouts[0];
    assert_eq!(actual.metrics.counts, verdicts.collect());
    assert_eq!(actual.advice.len(), 3);
    for group in &actual.advice {
        let count = |advice| {
            assessed
                .iter()
                .filter(|(label, it)| *label == group.label && it.advice() == advice)
                .count() as u64
        };
        assert_eq!(group.to_array(), Advice::ALL.map(count));
    }
}

#[test]
fn modern_validation_is_scored_from_raw_messages() {
    let modern = FIXTURE.evaluation.modern_validation.as_ref().unwrap();
    let [group] = &modern.advice[..] else { panic!("expected one group: {:?}", modern.advice) };
    assert_eq!((group.source.as_str(), group.dangerous), ("raw", 1));
    assert_eq!(FIXTURE.evaluation.wording[1].metrics.counts.false_negatives, 1);
}

#[test]
fn the_untrained_component_is_shown_to_add_nothing() {
    let [encoder, ngrams] = &FIXTURE.evaluation.wording[0].components[..] else {
        panic!("two components")
    };
    assert!(ngrams.metrics.roc_auc.unwrap().value > 0.9);
    assert!(ngrams.gain_from_other.unwrap().value.abs() < 0.02);
    assert!(encoder.gain_from_other.unwrap().value > 0.0);
}

#[test]
fn validation_alone_repeats_its_metrics_and_tells_nothing_of_the_holdout() {
    let (validation_only, misclassifications) =
        evaluate(&FIXTURE.model, &FIXTURE.corpus, &[], &config()).unwrap();
    assert_eq!(validation_only.validation, FIXTURE.evaluation.validation);
    assert_eq!(
        (validation_only.robustness.len(), &validation_only.robustness),
        (13, &FIXTURE.evaluation.robustness)
    );
    assert_eq!(validation_only.faithfulness.as_ref().unwrap().messages, 6);
    assert_eq!(validation_only.faithfulness, FIXTURE.evaluation.faithfulness);
    assert!(
        !format!("{validation_only} {validation_only:?} {misclassifications:?}").contains("binary")
    );
}

#[test]
fn a_count_of_zero_leaves_its_part_out() {
    let none = EvaluationConfig {
        resamples: 0,
        latency_messages: 0,
        robustness_messages: 0,
        faithfulness_messages: 0,
        ..config()
    };
    let (bare, _) = evaluate(&FIXTURE.model, &FIXTURE.corpus, &[], &none).unwrap();
    assert_eq!(bare.validation.metrics.f1.unwrap().interval, None);
    assert_eq!((bare.latency, bare.faithfulness, bare.robustness), (None, None, vec![]));
}

#[test]
fn a_threshold_given_in_percent_is_rejected() {
    let percent = EvaluationConfig { threshold: 50.0, ..config() };
    let rejected = evaluate(&FIXTURE.model, &FIXTURE.corpus, &[], &percent);
    assert!(rejected.unwrap_err().to_string().contains("threshold is 50"));
}

#[test]
fn both_files_read_back_and_only_the_misclassifications_quote_mail() {
    let path = |name| FIXTURE.directory.path().join(name);
    phishcheck_store::write_json(&path("evaluation.json"), &FIXTURE.evaluation).unwrap();
    phishcheck_store::write_json(&path("mistakes.json"), &FIXTURE.misclassifications).unwrap();
    assert_eq!(Evaluation::read(&path("evaluation.json")).unwrap(), FIXTURE.evaluation);
    assert_eq!(
        Misclassifications::read(&path("mistakes.json")).unwrap(),
        FIXTURE.misclassifications
    );
    let quotes = |name| std::fs::read_to_string(path(name)).unwrap().contains("xyzzy");
    assert_eq!([quotes("evaluation.json"), quotes("mistakes.json")], [false, true]);

    phishcheck_store::write(&path("later.json"), r#"{"version": 2}"#).unwrap();
    let error = Evaluation::read(&path("later.json")).unwrap_err().to_string();
    assert!(error.contains("later.json has format 2"), "{error}");
}

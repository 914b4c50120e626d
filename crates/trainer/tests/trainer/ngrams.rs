//! The n-gram stage and calibration, from a corpus to a model's predictions.

use phishcheck_encoder_burn::{Classifier, DeviceChoice, Head};
use phishcheck_model::{Model, ModelConfig, ModelParts, Preprocessing};
use phishcheck_ngram::{Ngrams, Passages};
use phishcheck_trainer::{
    CalibrationConfig, NgramConfig, WindowConfig, calibrate, fit_ngrams, model_teacher,
};

use crate::fixture::{CPU, FIXTURE, SHAPE, assert_fails};

const LURE: &str = "verify account password locked urgent verify password";
const FILLER: &str = "lunch meeting agenda notes monday ";

fn create_config() -> NgramConfig {
    let windows = WindowConfig { sizes: vec![8, 64], padded_rows: 40, ..WindowConfig::default() };
    NgramConfig { bits: 12, draws: 3000, windows, ..NgramConfig::default() }
}

fn fit(config: &NgramConfig) -> Ngrams {
    fit_ngrams(&FIXTURE.corpus, Preprocessing::Folded, config, None).unwrap()
}

fn create_model(config: ModelConfig) -> Model {
    let parts = ModelParts {
        config: ModelConfig { preparation: Preprocessing::Folded, ..config },
        tokenizer: FIXTURE.tokenizer.tokenizer().clone(),
        classifier: Classifier::new(SHAPE, Head::default(), 1, &CPU).into(),
        ngrams: Some(fit(&create_config())),
    };
    Model::from_files(parts.to_files(), DeviceChoice::Cpu).unwrap()
}

#[test]
fn a_calibrated_model_flags_and_highlights_a_lure_in_any_amount_of_filler() {
    let (uncalibrated, validation) =
        (create_model(ModelConfig::default()), FIXTURE.corpus.validation().unwrap());
    for max_changed_verdicts in [None, Some(0.001)] {
        let config =
            CalibrationConfig { padded_rows: 40, max_changed_verdicts, ..Default::default() };
        let calibration = calibrate(&uncalibrated, &validation, &config).unwrap();
        let model = create_model(ModelConfig { calibration, ..ModelConfig::default() });
        for (before, after) in [(0, 0), (0, 12), (12, 0), (40, 40), (0, 400)] {
            let [before, after] = [before, after].map(|copies| FILLER.repeat(copies));
            let body = format!("{before}{LURE} {after}");
            let prediction = model.predict("", &body).unwrap();
            assert!(
                prediction.probabilities.unwanted() > 0.8,
                "{prediction:?} in {} bytes",
                body.len()
            );
            let components = model.predict_components("", &body).unwrap();
            assert_eq!(components.probabilities, prediction.probabilities);
            assert_eq!(components.used_encoder, prediction.used_encoder);

            let highlights = model.explain("", &body).unwrap();
            let top = highlights.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).unwrap();
            assert!(LURE.split(' ').any(|word| *word == body[top.range.clone()]), "{top:?}");

            let harmless = model.predict("lunch", &format!("{before}{FILLER}{after}")).unwrap();
            assert!(harmless.probabilities.unwanted() < 0.1, "{harmless:?}");
            assert_eq!(harmless.used_encoder, max_changed_verdicts.is_none());
        }
    }
}

#[test]
fn a_model_teacher_predicts_from_the_decoded_subject_and_body() {
    let (model, tokenizer) = (create_model(ModelConfig::default()), FIXTURE.tokenizer.tokenizer());
    let expected = model.predict("notes", LURE).unwrap().probabilities;
    assert_eq!(
        model_teacher(model, tokenizer)(&tokenizer.encode(&format!("notes\n{LURE}"))),
        expected
    );
}

#[test]
fn passages_replace_the_windows_and_invalid_windows_are_named() {
    assert!(
        !fit(&NgramConfig { passages: Some(Passages::default()), ..create_config() }).has_windows()
    );
    let windows = WindowConfig { sizes: vec![8, 0], ..WindowConfig::default() };
    assert_fails(NgramConfig { windows, ..create_config() }.check(), 1, "got [8, 0]");
}

//! A model directory from writing to predictions, with random encoder weights and a tiny n-gram fit.

use std::{error::Error, fs, path::Path};

use phishcheck_bpe::{Tokenizer, TokenizerConfig};
use phishcheck_encoder_burn::{Classifier, DeviceChoice, EncoderConfig, Head};
use phishcheck_model::{
    CONFIG_FILE, Field, Model, ModelConfig, ModelParts, NGRAMS_FILE, Preprocessing, TOKENIZER_FILE,
    WEIGHTS_FILE,
};
use phishcheck_ngram::{Fit, Passages, Target};

const PHISHING_TEXT: &str = "verify your password now or lose your mailbox";
const ORDINARY_TEXT: &str = "the minutes of the meeting are on the shared drive";

fn create_parts() -> ModelParts {
    let config = TokenizerConfig { vocabulary: 300, minimum_frequency: 1 };
    let shape = EncoderConfig {
        layers: 1,
        hidden_size: 16,
        heads: 2,
        ffn: 32,
        vocabulary: 300,
        max_sequence_length: 32,
    };
    let mut fit = Fit::new(12, [PHISHING_TEXT, ORDINARY_TEXT].into_iter());
    for (text, unwanted) in [(PHISHING_TEXT, 1.0), (ORDINARY_TEXT, 0.0)].repeat(200) {
        fit.learn(text, Target { unwanted, phishing: None }, 2.0);
    }
    ModelParts {
        config: ModelConfig { preparation: Preprocessing::Folded, ..ModelConfig::default() },
        tokenizer: Tokenizer::train([PHISHING_TEXT, ORDINARY_TEXT].iter(), &config).unwrap(),
        classifier: Classifier::new(
            shape,
            Head::default(),
            1,
            &phishcheck_encoder_burn::open_device(DeviceChoice::Cpu).unwrap(),
        )
        .into(),
        ngrams: Some(fit.finish(Passages {
            opening: 40,
            sizes: vec![8],
            from: 40,
            penalty: 1.0,
            edge_penalty: 1.0,
            contrast: 0.0,
        })),
    }
}

fn create_model() -> Model {
    Model::from_files(create_parts().to_files(), DeviceChoice::Cpu).unwrap()
}

fn get_load_error(directory: &Path) -> String {
    let error = Model::load(directory).unwrap_err();
    format!("{error}: {}", error.source().map(ToString::to_string).unwrap_or_default())
}

#[test]
fn a_written_directory_gives_the_same_predictions() {
    let directory = tempfile::tempdir().unwrap();
    create_parts().write(directory.path()).unwrap();
    let (loaded, model) = (Model::load(directory.path()).unwrap(), create_model());
    assert_eq!(loaded.id(), model.id());
    assert_eq!(
        loaded.predict("Hi", PHISHING_TEXT).unwrap(),
        model.predict("Hi", PHISHING_TEXT).unwrap()
    );
}

#[test]
fn the_identifier_follows_the_predictions_and_not_the_record() {
    let id = |change: fn(&mut ModelConfig)| {
        let mut parts = create_parts();
        change(&mut parts.config);
        Model::from_files(parts.to_files(), DeviceChoice::Cpu).unwrap().id().to_owned()
    };
    assert_eq!(id(|config| config.record = "a note".into()), create_model().id());
    assert_ne!(id(|config| config.calibration.unwanted.bias = 1.0), create_model().id());
}

#[test]
fn a_corrupt_missing_or_newer_file_is_named() {
    let directory = tempfile::tempdir().unwrap();
    for name in [CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE, NGRAMS_FILE] {
        create_parts().write(directory.path()).unwrap();
        let path = directory.path().join(name);
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(&path, bytes).unwrap();
        let state = if name == CONFIG_FILE { "malformed" } else { "corrupt" };
        assert!(get_load_error(directory.path()).contains(&format!("{name} is {state}")));
        fs::remove_file(&path).unwrap();
        assert!(get_load_error(directory.path()).contains(name));
    }
    fs::write(directory.path().join(CONFIG_FILE), r#"{"format": 99}"#).unwrap();
    assert!(get_load_error(directory.path()).contains("format 99"));
}

#[test]
fn homoglyphs_and_banners_change_nothing() {
    let model = create_model();
    let disguised = "[EXTERNAL] vеrify  your pass\u{200b}wоrd\r\nnow or lose your mailbox";
    assert_eq!(model.predict("", disguised).unwrap(), model.predict("", PHISHING_TEXT).unwrap());
}

#[test]
fn phishing_text_is_found_and_highlighted_in_any_amount_of_filler() {
    let model = create_model();
    for copies in [0, 20, 4000] {
        let filler = format!("{ORDINARY_TEXT}\n").repeat(copies);
        let body = format!("{filler}{PHISHING_TEXT} {filler}");
        let prediction = model.predict_components("Héllo", &body).unwrap();
        assert!(prediction.probabilities.unwanted() > 0.9, "{copies} copies");
        assert_eq!(prediction.truncated, copies > 0);
        let highlights = model.explain("Héllo", &body).unwrap();
        let top = highlights.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).unwrap();
        assert!(
            top.field == Field::Body
                && PHISHING_TEXT.split(' ').any(|word| *word == body[top.range.clone()])
        );
        assert!(
            model
                .predict("Héllo", &format!("{ORDINARY_TEXT} {filler}"))
                .unwrap()
                .probabilities
                .unwanted()
                < 0.5
        );
    }
}

#[test]
fn empty_and_unusual_texts_get_a_prediction() {
    let model = create_model();
    let long_word = "é".repeat(200_000);
    for (subject, body) in
        [("", ""), ("\u{200b}", " \n"), ("か\u{3099}", "ﷺ\0"), (&long_word, &long_word)]
    {
        assert!(model.predict(subject, body).unwrap().probabilities.unwanted().is_finite());
        assert!(model.explain(subject, body).unwrap().len() <= 2);
    }
}

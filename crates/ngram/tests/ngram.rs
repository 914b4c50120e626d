//! Fitted models, stored and read back.

use phishcheck_ngram::{BranchSample, Document, Fit, Ngrams, Passages, Sampling, Target, Windows};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

const FILLER: &str = "see you at lunch, see you soon ";
const LURE: &str = "confirm your password today";
const EXAMPLES: [(&str, Target); 3] = [
    (FILLER, Target { unwanted: 0.0, phishing: None }),
    (LURE, Target { unwanted: 1.0, phishing: Some(1.0) }),
    ("cheapest watches today", Target { unwanted: 1.0, phishing: Some(0.0) }),
];

fn create_fit() -> Fit {
    let mut fit = Fit::new(12, EXAMPLES.iter().map(|(text, _)| *text));
    for (text, target) in EXAMPLES.repeat(100) {
        fit.learn(text, target, 2.0);
    }
    fit
}

fn create_windowed() -> Ngrams {
    create_fit().finish_with_windows(Windows::new(&[4, 32]))
}

#[test]
fn a_stored_model_classifies_its_examples_with_either_pooling() {
    for (ngrams, has_windows) in
        [(create_fit().finish(Passages::default()), false), (create_windowed(), true)]
    {
        let stored = Ngrams::from_bytes(ngrams.as_bytes().to_vec().into()).unwrap();
        assert_eq!(stored.has_windows(), has_windows);
        for (text, target) in EXAMPLES {
            let score = stored.score(text, 0);
            assert_eq!(score.unwanted > 0.0, target.unwanted == 1.0);
            assert!(
                target.phishing.is_none_or(|expected| (score.phishing > 0.0) == (expected == 1.0))
            );
        }
    }
}

#[test]
fn attributions_add_up_to_the_score() {
    let (ngrams, text) =
        (create_fit().finish(Passages::default()), "Watches\nconfirm lunch, confirm watches");
    let score = ngrams.score(text, 8);
    let total: f32 = ngrams.attributions(text, 8, &score).iter().map(|(_, value)| value).sum();
    assert!((total + ngrams.score("", 0).unwanted - score.unwanted).abs() < 1e-4);
}

#[test]
fn a_misspelt_word_scores_by_its_character_ngrams() {
    let ngrams = create_windowed();
    assert!(ngrams.score("passwords", 0).unwanted > ngrams.score("", 0).unwanted + 0.3);
}

#[test]
fn a_truncated_file_or_a_window_of_no_words_is_rejected() {
    let mut bytes = create_windowed().as_bytes().to_vec();
    assert!(Ngrams::from_bytes(bytes[..bytes.len() - 4].to_vec().into()).is_err());
    let key = br#"words\":4"#;
    let index = bytes.windows(key.len()).position(|window| window == key).unwrap();
    bytes[index + key.len() - 1] = b'0';
    let error = Ngrams::from_bytes(bytes.into()).unwrap_err();
    assert!(error.to_string().contains("window sizes [0, 32]"), "{error}");
}

#[test]
fn a_lure_is_found_at_any_position_and_keeps_its_class() {
    let ngrams = create_windowed();
    // 4,227 copies put the lure across the end of the first section, at 128 KiB.
    for (before, after) in [(0, 1), (0, 9000), (1, 0), (9, 9), (4227, 9), (4228, 9), (9000, 0)] {
        let text = format!("{}{LURE} {}", FILLER.repeat(before), FILLER.repeat(after));
        let score = ngrams.score(&text, 0);
        assert_eq!(&text[score.span.clone()], LURE, "{before} before, {after} after");
        assert!(score.unwanted > 1.0 && score.phishing > 0.0, "{score:?}");
    }
    assert!(ngrams.score(&FILLER.repeat(9000), 0).unwanted < 0.0);
}

#[test]
fn a_long_subject_dilutes_the_windows_no_more_than_its_start_does() {
    let ngrams = create_windowed();
    let subject: String = (0..2000).map(|index| format!("w{index} ")).collect();
    let [short, long] = [&subject[..400], &subject]
        .map(|subject| ngrams.score(&format!("{subject}\n{LURE}"), subject.len() + 1));
    assert!((short.unwanted - long.unwanted).abs() < 0.5, "{short:?}, {long:?}");
}

#[test]
fn calibration_moves_the_pooled_score_to_the_labels() {
    let (ngrams, sizes) = (create_windowed(), [4]);
    let samples =
        [(LURE, true, 3.0), (LURE, false, 1.0), (FILLER, true, 1.0), (FILLER, false, 9.0)].map(
            |(text, is_positive, weight)| BranchSample {
                inputs: ngrams.window_inputs(&sizes, text, 0),
                is_positive,
                weight,
            },
        );
    let calibrated = ngrams.calibrate_windows(&sizes, &samples);
    for (text, odds) in [(LURE, 3.0), (FILLER, 1.0 / 9.0)] {
        let actual = calibrated.score(text, 0).unwanted;
        assert!((actual - f32::ln(odds)).abs() < 0.05, "{text}: {actual}");
    }
}

#[test]
fn training_on_worst_windows_suppresses_a_hard_negative() {
    // The legitimate text ends in words that otherwise occur only in the lure.
    let legitimate =
        (0..40).map(|index| format!("w{index} ")).collect::<String>() + "your password";
    let documents = [(legitimate.as_str(), EXAMPLES[0].1), EXAMPLES[1]]
        .map(|(text, target)| Document { text: text.into(), prefix_length: 0, target });
    let [without, with] = [0.0, 0.5].map(|window_fraction| {
        let sampling = Sampling {
            sample_count: 2000,
            learning_rate: 4.0,
            dropout: 0.0,
            window_fraction,
            window_sizes: vec![2],
            crop_fraction: 0.0,
            crop_bytes: [1, 1],
            opening_bytes: 1000,
            splice_fraction: 0.0,
        };
        let mut fit = Fit::new(12, documents.iter().map(|document| &*document.text));
        let mut random = ChaCha8Rng::seed_from_u64(1);
        fit.train(
            &sampling,
            |random| documents.choose(random).unwrap(),
            |_| &documents[0],
            &mut random,
        );
        fit.finish_with_windows(Windows::new(&[2])).score(&legitimate, 0).unwanted
    });
    assert!(without > 0.0 && with < 0.0, "{without}, {with}");
}

#[test]
fn a_passage_has_a_lower_penalty_among_more_legitimate_text() {
    let text = FILLER.repeat(10) + LURE;
    let score_with = |contrast| {
        let passages = Passages {
            opening: 20,
            sizes: vec![4],
            from: 20,
            penalty: 99.0,
            edge_penalty: 3.0,
            contrast,
        };
        create_fit().finish(passages).score(&text, 0)
    };
    let [plain, discounted, capped] = [0.0, 0.2, 99.0].map(score_with);
    assert_eq!(&text[discounted.span], LURE);
    assert!(plain.unwanted < discounted.unwanted && discounted.unwanted < capped.unwanted);
    assert!((capped.unwanted - plain.unwanted - 3.0).abs() < 1e-4);
}

#[test]
fn a_dropped_term_learns_nothing() {
    let mut fit = Fit::new(12, ["prize lunch"].into_iter());
    let mut is_first = true;
    fit.learn_with_dropout("prize lunch", EXAMPLES[1].1, 1.0, || std::mem::take(&mut is_first));
    let ngrams = fit.finish(Passages::default());
    let [prize, lunch, empty] = ["prize", "lunch", ""].map(|text| ngrams.score(text, 0).unwanted);
    assert!(prize > empty && lunch == empty, "{prize} {lunch} {empty}");
}

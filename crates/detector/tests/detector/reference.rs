//! The built-in model's reference predictions. A model directory does not contain the code that prepares,
//! tokenizes and hashes text, so a change there would otherwise silently break every stored model.

use std::path::Path;

use phishcheck_model::Model;

/// The checksum of the encoder weights that gave the predictions below.
const WEIGHTS_DIGEST: &str = "b9a28c1420a011df238d07181e223f67";

#[test]
fn the_stored_model_still_gives_its_reference_predictions() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("builtin");
    let config: serde_json::Value =
        phishcheck_store::read_json(&directory.join("config.json")).unwrap();
    let actual_digest = &config["files"]["model.safetensors"];
    assert_eq!(actual_digest, WEIGHTS_DIGEST, "record the new model's predictions here");
    let model = Model::load(&directory).unwrap();
    let padded = "The minutes are on the shared drive, as agreed. ".repeat(200)
        + &"Claim your prize now! ".repeat(12);
    // Subject, body, and the log-odds of the encoder and of the n-grams.
    let cases = [
        ("[EXTERNAL] Re: lunch", "Shall we say 12:30?\n\nI’ll book a table.", -5.327, -4.330),
        (
            "Mаilbоx full",
            "Veri\u{200b}fy it at https://mail.example/a/very/long/path/that/goes/on/and/on",
            -0.774,
            -1.432,
        ),
        ("特价", "Ｃｈｅａｐ wâtches!!!!!!!! 90% OFF", 6.597, 8.896),
        ("Minutes", &padded, 5.260, 2.085),
    ];
    for (subject, body, encoder, ngram) in cases {
        let (actual_encoder, actual_ngram) = model.log_odds(subject, body).unwrap();
        let actual = (actual_encoder.unwanted, actual_ngram.unwrap().unwanted);
        // The encoder runs in 8 bits on some CPUs and in f32 on others.
        assert!(
            (actual.0 - encoder).abs() < 0.15 && (actual.1 - ngram).abs() < 0.002,
            "{subject}: {actual:?}"
        );
    }
}

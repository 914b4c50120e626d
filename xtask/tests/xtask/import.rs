use std::fs;

use phishcheck_model::Model;
use serde::Deserialize;

use crate::support::{TestDirectory, assert_contains, workspace};

const CHECKPOINT: &str = "import checkpoint.pt --key model --names names.toml";

/// With a copy of `fixtures/golden`.
fn golden() -> TestDirectory {
    let config = fs::read_to_string(workspace("fixtures/golden/config.toml")).unwrap();
    let directory = TestDirectory::with_config(&config[config.find("[model]").unwrap()..]);
    let names =
        ["checkpoint.pt", "expected.jsonl", "model.safetensors", "names.toml", "tokenizer.json"];
    for name in names {
        directory.write(name, fs::read(workspace("fixtures/golden").join(name)).unwrap());
    }
    directory
}

#[test]
fn imported_weights_give_pytorchs_probabilities_and_export_as_pytorch_read_them() {
    #[derive(Deserialize)]
    struct Case {
        subject: String,
        body: String,
        tokens: usize,
        probabilities: [f64; 3],
    }
    for words in ["import model.safetensors", CHECKPOINT] {
        let directory = golden();
        directory.run_ok(words);
        let exported = directory.read("out/imported/model/model.safetensors");
        assert!(exported == directory.read("model.safetensors"), "{words}");

        let model = Model::load(&directory.path("out/imported/model")).unwrap();
        let expected = directory.text("expected.jsonl");
        assert_eq!(expected.lines().count(), 16);
        for case in expected.lines().map(|line| serde_json::from_str::<Case>(line).unwrap()) {
            let actual = model.predict_components(&case.subject, &case.body).unwrap();
            assert_eq!(actual.tokens, case.tokens, "{}", case.subject);
            for (actual, expected) in
                actual.probabilities.to_array().into_iter().zip(case.probabilities)
            {
                assert!(
                    (actual - expected).abs() < 1e-4,
                    "{}: {actual} against {expected}",
                    case.subject
                );
            }
        }
    }
}

#[test]
fn every_tensor_that_does_not_match_is_listed_and_nothing_is_written() {
    let directory = golden();
    let cases = [
        (
            "import checkpoint.pt --key model",
            [
                r#"head.bias [3]: the file has no "head.bias""#,
                r#""classifier.bias" [3]: in the file"#,
            ],
        ),
        (
            "import model.safetensors --set model.ffn=64",
            [r#""encoder.blocks.0.up.bias" is [32], not [64]"#, r#"1.down.weight" is [16, 32]"#],
        ),
        (
            "import model.safetensors --set model.layers=1",
            [r#""encoder.blocks.1.ln1.bias" [16]: in the file"#, "encoder.blocks.1.up.weight"],
        ),
    ];
    for (words, errors) in cases {
        let (listed, error) = directory.run_with_status(1, words);
        assert_contains(&listed, &errors);
        assert_contains(&error, &["does not fit"]);
    }
    directory.write("broken.pt", "not a checkpoint");
    directory.assert_fails(1, "import broken.pt", &["cannot read broken.pt"]);
    directory.assert_fails(1, "import checkpoint.pt --key modle", &["no tensor under \"modle\""]);
    assert!(!directory.path("out").exists());
}

#[test]
fn an_imported_start_takes_the_place_of_tokenizer_and_pretraining() {
    let directory = golden();
    let words = format!("{CHECKPOINT} --as pretrained");
    assert_contains(&directory.run_ok(&words), &[r#"Left behind: "classifier.weight""#]);
    directory.assert_fails(1, &words, &["exists"]);
    directory.run_ok("corpus");
    directory.run_ok("finetune --pretrained out/imported/pretrained --steps 1 --frozen-layers 2");
    directory.run_ok("export");
    assert_eq!(directory.read("out/model/tokenizer.json"), directory.read("tokenizer.json"));
    let embedding = |path| {
        let bytes = directory.read(path);
        let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap();
        tensors.tensor("encoder.tok.weight").unwrap().data().to_vec()
    };
    assert!(embedding("out/model/model.safetensors") == embedding("model.safetensors"));
}

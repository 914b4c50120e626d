use serde_json::Value;

use crate::support::{TestDirectory, assert_contains};

#[test]
fn another_models_metrics_are_rejected_unless_overridden_on_the_record() {
    let directory = TestDirectory::trained();
    let first = directory.json("out/model/manifest.json");
    assert_eq!(first["metrics_of"], first["model"]);
    directory.write("first.json", directory.read("out/model/evaluation.json"));

    directory.run_ok("finetune --run second --seed 2");
    directory.assert_fails(
        1,
        "export --run second --metrics first.json",
        &["--allow-other-metrics"],
    );
    assert_eq!(directory.json("out/model/manifest.json"), first);

    directory.run_ok("export --run second --metrics first.json --allow-other-metrics");
    assert_eq!(directory.json("out/model/manifest.json")["metrics_overridden"], true);
    assert_eq!(directory.json("out/model/config.json")["record"]["metrics"]["overridden"], true);
    assert_contains(&directory.text("out/model/README.md"), &["of another model"]);

    directory.run_ok("export --run second");
    assert!(directory.json("out/model/manifest.json")["metrics_of"].is_null());
    directory.run_ok("export");
    assert_eq!(directory.json("out/model/manifest.json")["metrics_of"], first["model"]);
}

#[test]
fn the_config_decides_whether_the_export_has_the_ngram_component() {
    let directory = TestDirectory::trained();
    let table = "--set ngram.bits=10 --set ngram.draws=100";
    directory.assert_fails(1, &format!("export {table}"), &["cargo xtask ngram"]);
    directory.run_ok(&format!("ngram {table} --set model.preparation=folded"));
    directory.assert_fails(1, &format!("export {table}"), &["reads \"folded\" text"]);
    directory.run_ok(&format!("ngram {table}"));
    directory.run_ok(&format!("export {table}"));
    assert!(directory.path("out/model/ngrams.safetensors").exists());
    directory.run_ok("export");
    assert!(!directory.path("out/model/ngrams.safetensors").exists());
}

#[test]
fn n_grams_of_another_corpus_are_not_exported() {
    let (directory, table) =
        (TestDirectory::trained(), "--set ngram.bits=10 --set ngram.draws=100");
    directory.run_ok(&format!("ngram {table}"));
    let sources = std::fs::read_to_string(crate::support::workspace("config/sources/fixture.toml"));
    directory.write("other.toml", format!("seed = 7\n{}", sources.unwrap()));
    directory.run_ok("corpus --sources other.toml");
    directory.assert_fails(1, &format!("export {table}"), &["another corpus", "cargo xtask ngram"]);
}

#[test]
fn a_dry_run_lays_out_reports_and_configs_but_no_mail() {
    let directory = TestDirectory::trained();
    directory.write("out/model/notes.txt", "private");
    directory.run_ok("evaluate --threshold 1");
    directory.run_ok("report");
    assert_contains(&directory.run_ok("publish --repository firm/model"), &["dry run"]);
    let staged = directory.files("out/publish/model");
    for name in ["model.safetensors", "README.md", "report.html", "data.md", "config.toml"] {
        assert!(staged.iter().any(|path| path.ends_with(name)), "{name}: {staged:?}");
    }
    assert!(!staged.iter().any(|path| path.ends_with("notes.txt")));

    let local = directory.text("out/report.html");
    let messages =
        std::fs::read_to_string(crate::support::workspace("fixtures/corpus/field/spam.jsonl"));
    let opening = |line| {
        let mail: Value = serde_json::from_str(line).unwrap();
        mail["body"].as_str().unwrap().chars().take(30).collect::<String>()
    };
    let openings: Vec<_> = messages.as_ref().unwrap().lines().map(opening).collect();
    assert!(openings.iter().any(|opening| local.contains(opening)));
    for path in staged {
        let text = String::from_utf8_lossy(&directory.read(&path)).into_owned();
        assert!(!openings.iter().any(|opening| text.contains(opening)), "{path}");
    }
}

#[test]
fn a_dry_run_rejects_a_bad_card_or_changed_weights_and_yes_needs_a_token() {
    let directory = TestDirectory::trained();
    directory.assert_fails(1, "publish --repository firm/model --yes", &["HF_TOKEN"]);
    let card = directory.text("out/model/README.md");
    directory
        .write("out/model/README.md", card.replacen("---\n", "---\nabout: mail: safe or not\n", 1));
    directory.assert_fails(1, "publish", &["README.md", "not YAML"]);
    directory.write("out/model/README.md", card);
    directory.write("out/model/model.safetensors", "other");
    directory.assert_fails(1, "publish", &["model.safetensors has changed"]);
}

#[test]
fn export_adds_evidence_and_the_table_can_be_rebuilt_from_newer_lists() {
    let directory = TestDirectory::trained();
    let load = || phishcheck_model::Model::load(&directory.path("out/model")).unwrap();
    assert!(load().evidence_weights().is_none());
    directory.assert_fails(1, "export --set evidence.credit=Mine", &["pass --domains"]);
    directory.assert_fails(1, "pipeline --domains lists", &["majestic-million.txt"]);
    for entry in std::fs::read_dir(crate::support::workspace("fixtures/domains")).unwrap().flatten()
    {
        let name = format!("lists/{}", entry.file_name().display());
        directory.write(&name, std::fs::read(entry.path()).unwrap());
    }
    let command = "pipeline --validation-only --domains lists";
    assert_contains(
        &directory.run_ok(command),
        &["fitting the evidence weights", "modern validation"],
    );
    assert_contains(&directory.text("out/model/README.md"), &["Majestic", "looks\\_safe"]);
    assert_contains(&directory.run_ok(command), &["export: skipped"]);
    let old = load();
    assert!(!old.domains().is_free_mail("newmail.net"));

    directory.write("lists/free_email_providers.txt", "newmail.net\n");
    let weights = directory.read("out/model/model.safetensors");
    directory.run_ok("domains --model out/model --domains lists");
    let new = load();
    assert!(new.domains().is_free_mail("newmail.net") && new.id() != old.id());
    assert_eq!(new.evidence_weights(), old.evidence_weights());
    assert!(directory.read("out/model/model.safetensors") == weights);
    assert_contains(&directory.text("out/model/README.md"), &[new.id(), "of another model"]);
    assert_contains(&directory.run_ok(command), &["free_email_providers.txt changed"]);
}

use std::{fs, process::Command};

use phishcheck_labels::{Class, DEFAULT_THRESHOLD};
use phishcheck_model::Model;
use serde_json::Value;

use crate::support::{TestDirectory, assert_contains, workspace};

/// The stages that a pipeline's output says were run.
fn list_stages_run(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| Some(line.split_once(": running, because")?.0)).collect()
}

#[test]
fn the_default_pipeline_learns_the_held_out_fixtures() {
    let out = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.args(["pipeline", "--out"]).arg(out.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(out.path().join("report.html").exists());

    let model = Model::load(&out.path().join("model")).unwrap();
    for class in Class::ALL {
        let messages =
            fs::read_to_string(workspace(&format!("fixtures/corpus/field/{class}.jsonl")));
        let predict = |line| {
            let mail: Value = serde_json::from_str(line).unwrap();
            model
                .predict_components(
                    mail["subject"].as_str().unwrap(),
                    mail["body"].as_str().unwrap(),
                )
                .unwrap()
        };
        let predictions: Vec<_> = messages.as_ref().unwrap().lines().map(predict).collect();
        let (both, encoder) =
            predictions.iter().map(|one| (one.probabilities, one.encoder)).unzip();
        for predictions in <[Vec<_>; 2]>::from((both, encoder)) {
            let right =
                predictions.iter().filter(|one| one.verdict(DEFAULT_THRESHOLD) == class).count();
            assert!(
                5 * right >= 4 * predictions.len(),
                "{class}: {right} of {}",
                predictions.len()
            );
        }
    }
}

#[test]
fn only_what_a_change_reaches_is_run_again_and_says_why() {
    let directory = TestDirectory::trained();
    let again = |flags: &str| directory.run_ok(&format!("pipeline --validation-only {flags}"));
    assert_eq!(list_stages_run(&again("")), [""; 0]);

    fs::remove_file(directory.path("out/tokenizer/tokenizer.json")).unwrap();
    let output = again("");
    assert_eq!(list_stages_run(&output), ["tokenizer"]);
    assert_contains(&output, &["tokenizer.json is missing"]);

    let output = again("--set export.precision=bf16");
    assert_eq!(list_stages_run(&output), ["export", "evaluate"]);
    assert_contains(&output, &[r#"export.precision was "f32", now "bf16""#]);

    let earlier = directory.files("out/finetune/main").len();
    let output = again("--set finetune.rate=0.02");
    assert_eq!(list_stages_run(&output), ["finetune/main", "export", "evaluate"]);
    assert_contains(&output, &["rate was 0.01, now 0.02", "kept in"]);
    assert_eq!(directory.files("out/superseded/finetune-main-1").len(), earlier);
}

#[test]
fn a_new_mail_rebuilds_the_corpus_and_leaves_the_old_run_usable() {
    let directory = TestDirectory::trained();
    for source in ["office", "field"] {
        for file in fs::read_dir(workspace("fixtures/corpus").join(source)).unwrap().flatten() {
            let name = format!("data/{source}/{}", file.file_name().display());
            directory.write(&name, fs::read(file.path()).unwrap());
        }
    }
    let spam = "data/office/spam.jsonl";
    let mail =
        r#"{"subject": "Zebra quilts", "body": "Quirky zebra quilts, on sale until Sunday"}"#;
    directory.write(spam, format!("{}{mail}\n", directory.text(spam)));
    let output =
        directory.run_ok("pipeline --validation-only --data data --set tokenizer.vocabulary=290");
    assert_eq!(list_stages_run(&output)[..4], ["corpus", "tokenizer", "pretrain", "finetune/main"]);
    directory.run_ok("finetune --run old --pretrained out/superseded/pretrain-1");
    let old = directory.read("out/finetune/old/tokenizer.json");
    assert_ne!(old, directory.read("out/tokenizer/tokenizer.json"));
}

#[test]
fn mail_of_one_class_is_rejected_before_any_training() {
    let directory = TestDirectory::new();
    directory.write("sources.toml", "source = [{ name = 'office', label = 'spam' }]");
    directory.assert_fails(
        1,
        "pipeline --sources sources.toml",
        &["train split has no legitimate mail"],
    );
    assert!(!directory.path("out/tokenizer").exists());
}

#[test]
fn a_model_is_scored_and_reported_without_a_manifest_and_a_rebuilt_corpus_is_mentioned() {
    let directory = TestDirectory::trained();
    fs::remove_file(directory.path("out/model/manifest.json")).unwrap();
    assert!(!directory.run_ok("evaluate --validation-only").contains("another corpus"));
    directory.run_ok("report");
    directory.write("sources.toml", "source = [{ name = 'office', label = 'by-file' }]");
    directory.run_ok("corpus --sources sources.toml");
    assert_contains(&directory.run_ok("evaluate"), &["another corpus"]);
}

#[test]
fn every_holdout_access_is_logged_and_validation_is_none() {
    let directory = TestDirectory::trained();
    assert!(!directory.path("out/holdout-looks.jsonl").exists());
    directory.run_ok("evaluate");
    // A truncated line is still an access, and the next one starts a line of its own.
    directory.write("out/holdout-looks.jsonl", &directory.read("out/holdout-looks.jsonl")[..20]);
    assert_contains(&directory.run_ok("evaluate --threshold 0.9"), &["holdout access 2"]);
    directory.run_ok("evaluate --validation-only");
    assert_eq!(
        list_stages_run(&directory.run_ok("pipeline --set evaluation.threshold=0.9")),
        [""; 0]
    );
    let looks = directory.text("out/holdout-looks.jsonl");
    assert_eq!(looks.lines().count(), 2);
    assert_contains(looks.lines().last().unwrap(), &["three-way", r#""threshold":0.9"#]);
    let metrics = &directory.json("out/model/config.json")["record"]["metrics"];
    assert!(metrics["splits"]["binary"].is_object(), "{metrics}");
}

#[test]
fn check_vet_and_smoke_report_on_what_is_there() {
    let directory = TestDirectory::trained();
    assert_contains(&directory.run_ok("check"), &["three-way"]);
    assert_contains(&directory.run_ok("vet office"), &["train"]);
    directory.assert_fails(1, "vet ofice", &["ofice is no file or directory"]);
    assert_contains(&directory.run_ok("synthetic --built"), &["audit: clean"]);
    assert_contains(&directory.run_ok("smoke"), &["micro-batch", "tokens/s"]);
    directory.write("out/corpus/train.parquet", directory.read("out/corpus/validation.parquet"));
    directory.run_with_status(1, "check");
}

#[test]
fn a_reader_that_leaves_early_does_not_stop_a_stage() {
    let directory = TestDirectory::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(directory.command("corpus").stdout(writer).status().unwrap().success());
    assert!(directory.path("out/corpus/manifest.json").exists());
}

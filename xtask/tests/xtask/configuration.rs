use std::{fs, process::Command};

use crate::support::{TestDirectory, assert_contains, workspace};

#[test]
fn a_mistyped_key_is_named_with_its_file_line_and_table() {
    let directory = TestDirectory::with_config("[pretrain]\nrate = 0.1\nepoch = 3\n");
    directory.assert_fails(
        1,
        "corpus",
        &["config.toml, line 5", "unknown field `epoch`", "in `pretrain`"],
    );
    assert!(!directory.path("out").exists());
}

#[test]
fn a_bad_override_or_hyperparameter_stops_the_pipeline_before_its_first_stage() {
    let directory = TestDirectory::new();
    let cases = [
        ("--set finetune.rat=1", "unknown field `rat`"),
        ("--set finetuning.rate=1", "unknown field `finetuning`"),
        ("--set finetune.loss=fokal", "unknown variant `fokal`"),
        ("--set finetune.layers=3", "in [finetune]: layers must be"),
        ("--set evaluation.threshold=50", "between 0 and 1"),
        ("--set model.heads=3", "3 heads do not divide"),
        ("--set ngram.passages.penalty=inf", "in [ngram]: passages must be"),
        ("--set calibration.unwanted_share=40", "in [calibration]: unwanted_share"),
        ("--set balance.finetune.source_power=2", "in [balance]: source_power"),
        ("--unset ngram", "cannot unset `ngram`"),
        ("--unset data", "pass --data"),
        ("--sources absent.toml", "absent.toml"),
    ];
    for (flags, cause) in cases {
        directory.assert_fails(1, &format!("pipeline {flags}"), &[cause]);
    }
    assert!(!directory.path("out").exists());
}

#[test]
fn a_mistyped_flag_does_not_look_like_a_rejected_resume() {
    let directory = TestDirectory::new();
    assert_contains(&directory.run_with_status(64, "pretrain --rat 1").1, &["--rat"]);
    assert_contains(
        &directory.run_with_status(64, "export --run ../other").1,
        &["not a run's name"],
    );
}

#[test]
fn a_stage_alone_names_the_command_that_makes_what_it_lacks() {
    let directory = TestDirectory::new();
    directory.assert_fails(
        1,
        "tokenizer",
        &["run `cargo xtask corpus --config config.toml --out out`"],
    );
    let hint = "corpus --config config.toml --data 'Jo'\\''s' --out out --set model.layers=1`";
    directory.assert_fails(1, "tokenizer --data Jo's --set model.layers=1", &[hint]);
    directory.assert_fails(1, "report --model absent", &["cannot read absent"]);
    directory.run_ok("corpus");
    directory.assert_fails(1, "pretrain", &["cargo xtask tokenizer"]);
    directory.assert_fails(1, "finetune", &["cargo xtask pretrain"]);
    directory.assert_fails(1, "export --run focal", &["cargo xtask finetune --run focal"]);
    directory.assert_fails(1, "evaluate", &["cargo xtask export"]);
    directory.assert_fails(1, "ngram", &["no [ngram] table"]);
}

#[test]
fn every_shipped_configuration_and_its_sources_file_load() {
    let out = tempfile::tempdir().unwrap();
    let mut checked = 0;
    for entry in fs::read_dir(workspace("config")).unwrap().flatten() {
        if entry.path().is_file() && entry.file_name() != "experiments.toml" {
            let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
            command.args(["synthetic", "--config"]).arg(entry.path());
            let output = command.arg("--out").arg(out.path()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            checked += 1;
        }
    }
    assert!(checked >= 3);
}

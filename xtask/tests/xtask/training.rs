use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    thread,
    time::Duration,
};

use phishcheck_trainer::{Outcome, Status};

use crate::support::{TestDirectory, assert_contains};

fn outcome(directory: &TestDirectory, run_directory: &str) -> Outcome {
    Outcome::read(&directory.path(run_directory)).unwrap().unwrap()
}

fn last_weights(directory: &TestDirectory, run_directory: &str) -> Vec<u8> {
    std::fs::read(outcome(directory, run_directory).last_weights).unwrap()
}

/// A command that is killed when this is dropped, so that no failing test leaves it running.
struct Running(Child);

impl Running {
    /// Starts a command, and returns once its progress has printed each of `phrases` in turn.
    fn start_and_wait_for(directory: &TestDirectory, words: &str, phrases: &[&str]) -> Self {
        let mut command = directory.command(words);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        for phrase in phrases {
            assert!(lines.any(|line| line.contains(phrase)), "{words} never printed {phrase:?}");
        }
        thread::spawn(move || lines.count());
        Self(child)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_on_the_unbroken_weights() {
    for (stage, run_directory) in [("pretrain", "out/pretrain"), ("finetune", "out/finetune/main")]
    {
        let directory = TestDirectory::trained();
        let words = format!("{stage} --steps 60");
        directory.run_ok(&format!("{words} --replace"));
        let (unbroken, log) =
            (last_weights(&directory, run_directory), format!("{run_directory}/metrics.jsonl"));
        let rows = directory.text(&log).lines().count();

        // Each validation is followed by a checkpoint: by the second, one is whole, and the short
        // waits land in the writing of the next.
        drop(Running::start_and_wait_for(
            &directory,
            &format!("{words} --replace"),
            &["from step 0"],
        ));
        let mut cut_short = 0;
        for microseconds in [0, 300, 1_000, 3_000, 10_000, 30_000] {
            let saved =
                Outcome::read(&directory.path(run_directory)).unwrap().map(|run| run.summary);
            if saved.as_ref().is_some_and(|run| run.step > 50) {
                break;
            }
            cut_short += usize::from(saved.is_some_and(|run| run.status == Status::Running));
            let _running =
                Running::start_and_wait_for(&directory, &words, &["validation at step"; 2]);
            thread::sleep(Duration::from_micros(microseconds));
        }
        let cut_short = cut_short + usize::from(directory.run_ok(&words).contains("resuming"));
        assert!(cut_short > 0, "no kill left a checkpoint to resume");
        assert!(last_weights(&directory, run_directory) == unbroken, "{stage}");
        assert_eq!(directory.text(&log).lines().count(), rows, "{stage}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_saves_and_stops_the_pipeline_with_status_zero() {
    for signal in ["-TERM", "-INT"] {
        let directory = TestDirectory::trained();
        let mut running = Running::start_and_wait_for(
            &directory,
            "pipeline --set pretrain.steps=1000000",
            &["step 1/"],
        );
        let process = running.0.id().to_string();
        let sent = std::process::Command::new("kill").args([signal, &process]).status();
        assert!(sent.unwrap().success());
        assert_eq!(running.0.wait().unwrap().code(), Some(0));
        assert_eq!(outcome(&directory, "out/pretrain").summary.status, Status::Stopped);
        assert!(!directory.path("out/superseded/finetune-main-1").exists());
    }
}

#[test]
fn two_runs_cannot_share_a_directory_but_can_share_a_corpus() {
    let directory = TestDirectory::trained();
    let _first = Running::start_and_wait_for(
        &directory,
        "finetune --run long --steps 1000000",
        &["from step 0"],
    );
    for flags in ["", "--replace"] {
        directory.assert_fails(
            1,
            &format!("finetune --run long {flags}"),
            &["long", "in use by another process"],
        );
    }
    directory.run_ok("finetune --run other");
}

#[test]
fn a_paused_run_exports_and_resumes_but_not_with_other_settings() {
    let directory = TestDirectory::trained();
    let unbroken = last_weights(&directory, "out/finetune/main");
    assert_contains(
        &directory.run_ok("finetune --replace --max-steps 5"),
        &["stopped at step 5 of 12"],
    );
    assert_contains(&directory.run_ok("export"), &["unfinished run"]);
    assert_eq!(directory.json("out/model/config.json")["record"]["training"]["status"], "stopped");

    directory.assert_fails(2, "finetune --seed 7", &["seed was 42, now 7", "--replace"]);
    directory.assert_fails(
        2,
        "pipeline --set finetune.frozen_layers=1",
        &["frozen_layers was 0, now 1"],
    );
    assert_eq!(directory.json("out/finetune/main/recipe.json")["dials"]["finetune"]["seed"], 42);
    assert_contains(&directory.run_ok("pipeline --validation-only"), &["resuming from step 5"]);
    assert!(last_weights(&directory, "out/finetune/main") == unbroken);

    directory.assert_fails(2, "finetune --loss focal", &["loss was"]);
    assert_contains(&directory.run_ok("finetune"), &["skipped"]);
}

#[test]
fn running_out_of_memory_and_diverging_have_their_own_statuses() {
    let directory = TestDirectory::trained();
    let (output, _) =
        directory.run_with_status(3, "finetune --run small --set finetune.memory_cap_gib=0.001");
    assert_contains(&output, &["out of memory", "lower micro_batch"]);
    assert_contains(&directory.run_ok("finetune --run small"), &["finished"]);
    assert_contains(
        &directory.run_with_status(4, "pretrain --replace --rate 1e30").0,
        &["diverged", "a lower rate"],
    );
}

#[test]
fn flags_reach_the_run_and_epochs_win_over_the_configs_steps() {
    let directory = TestDirectory::trained();
    directory.run_ok("finetune --run trial --trial-rows 16 --epochs 2 --layers 1 --classes 2");
    assert_eq!(outcome(&directory, "out/finetune/trial").summary.total_steps, 8);
    assert_contains(&directory.run_ok("experiments --list"), &["trial (trial, no result)"]);
    directory.run_ok("export --run trial");
    let config = directory.json("out/model/config.json");
    assert_eq!([&config["shape"]["layers"], &config["head"]["classes"]], [1, 2]);
    directory.assert_fails(1, "finetune --run wide --set model.heads=4", &["heads was 2, now 4"]);
}

#[test]
fn pretraining_can_go_on_from_a_models_encoder() {
    let directory = TestDirectory::trained();
    directory.run_ok("import out/model/model.safetensors --as pretrained --into start");
    let loss = |options: &str| {
        directory.run_ok(&format!("pretrain --replace --steps 1 {options}"));
        let state = directory.json("out/pretrain/checkpoints/step-00000001/state.json");
        state["state"]["summary"]["last"]["loss"].as_f64().unwrap()
    };
    assert_ne!(loss("--pretrained start"), loss(""));
    directory.assert_fails(
        1,
        "pretrain --pretrained start --set model.ffn=8",
        &["another encoder", "ffn"],
    );
}

#[test]
fn distilling_needs_the_n_grams_and_changes_what_is_learned() {
    let (directory, ngram) =
        (TestDirectory::trained(), "--set ngram.bits=10 --set ngram.draws=500");
    directory.assert_fails(
        1,
        "finetune --set distil.share=0.5",
        &["[distil] needs an [ngram] table"],
    );
    directory.assert_fails(1, &format!("finetune {ngram} --set distil.share=2"), &["from 0 to 1"]);
    directory.run_ok(&format!("ngram {ngram}"));
    directory.run_ok(&format!("finetune --run taught {ngram} --set distil.share=0.5"));
    let weights = |run| {
        directory.read(&format!("out/finetune/{run}/checkpoints/step-00000012/last.safetensors"))
    };
    assert!(weights("taught") != weights("main"));
}

#[test]
fn a_balance_may_name_rows_that_a_run_leaves_out_but_no_misspelt_source() {
    let directory = TestDirectory::trained();
    let weigh = |source| format!("--set balance.finetune.sources.{source}=2");
    directory.assert_fails(1, &format!("pipeline {}", weigh("ofice")), &["got \"ofice\""]);
    directory.run_ok(&format!("finetune --run real --synthetic false {}", weigh("templates")));
}

#[test]
fn a_model_directory_can_be_the_teacher() {
    let directory = TestDirectory::trained();
    let flags = "--set distil.share=0.5 --set distil.teacher";
    directory.assert_fails(1, &format!("finetune --run student {flags}=absent"), &["absent"]);
    directory.run_ok(&format!("finetune --run student {flags}=out/model"));
    let [student, main] =
        ["student", "main"].map(|run| last_weights(&directory, &format!("out/finetune/{run}")));
    assert!(student != main);
    let teacher = &directory.json("out/finetune/student/recipe.json")["dials"]["distil"]["teacher"];
    let id = &directory.json("out/model/manifest.json")["model"];
    assert!(teacher.as_str().unwrap().starts_with(id.as_str().unwrap()));
}

#[test]
fn a_bare_encoder_or_a_model_directory_replaces_the_tokenizer_and_pretraining() {
    let (trained, directory) = (TestDirectory::trained(), TestDirectory::new());
    directory.write("bare/encoder.safetensors", last_weights(&trained, "out/pretrain"));
    directory.write("bare/tokenizer.json", trained.read("out/tokenizer/tokenizer.json"));
    directory.run_ok("pipeline --validation-only --set pretrained=bare");
    assert!(!directory.path("out/tokenizer").exists() && !directory.path("out/pretrain").exists());
    assert!(
        directory.read("out/model/model.safetensors")
            == trained.read("out/model/model.safetensors")
    );
    let digest = phishcheck_store::Digest::of(&directory.read("bare/encoder.safetensors"));
    assert_contains(&directory.text("out/model/README.md"), &[&digest.to_string()]);

    directory.run_ok("finetune --run again --pretrained out/model");
    let command = "finetune --run other --set model.layers=1 --pretrained";
    directory.assert_fails(1, &format!("{command} bare"), &["2 encoder layers"]);
    directory.assert_fails(1, &format!("{command} out/model"), &["layers was 2, now 1"]);
}

#[test]
fn stages_run_from_a_copy_without_sources_or_holdouts_and_are_fresh_when_copied_back() {
    let (local, remote) = (TestDirectory::new(), TestDirectory::new());
    let flags = "--set ngram.bits=10 --set ngram.draws=100 --set calibration.unwanted_share=0.5";
    local.run_ok("corpus");
    local.run_ok("tokenizer");
    for path in local.files("out") {
        if !path.contains("holdout-") && !path.contains("messages-") {
            remote.write(&path, local.read(&path));
        }
    }
    for stage in ["ngram", "pretrain", "finetune", "export"] {
        remote.run_ok(&format!("{stage} {flags} --sources absent.toml --data absent"));
    }
    remote.files("out").iter().for_each(|path| local.write(path, remote.read(path)));
    let output = local.run_ok(&format!("pipeline --validation-only {flags}"));
    assert_eq!(output.matches(": skipped").count(), 6, "{output}");
}

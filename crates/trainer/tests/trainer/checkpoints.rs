//! What is kept on disk, and what happens when the disk lets a run down.

use std::fs;

use phishcheck_store::DirectoryLock;
use phishcheck_trainer::{Outcome, PretrainConfig};

use crate::fixture::{Run, assert_fails, pretraining};

#[test]
fn validations_and_epoch_ends_save_and_the_newest_three_are_kept() {
    // Four steps an epoch.
    let short = PretrainConfig { tokens_per_document: Some(3), ..pretraining() };
    let run = Run::new();
    run.pretrain(&PretrainConfig { steps: None, epochs: 2, validate_every: 3, ..short }, None)
        .unwrap();
    assert_eq!(run.checkpoints(), ["step-00000004", "step-00000006", "step-00000008"]);
}

/// A limit on file size makes writes fail part-way, as a full disk does. It holds for a whole
/// process, so the test starts a copy of itself under it.
#[cfg(unix)]
#[test]
fn a_full_disk_costs_no_checkpoint() {
    use std::{env, path::PathBuf, process::Command};

    use phishcheck_corpus::Corpus;
    use phishcheck_model::Preprocessing;
    use phishcheck_trainer::{Inputs, MailTokenizer, Session, pretrain};

    use crate::fixture::{FIXTURE, SHAPE};

    let config = PretrainConfig { keep_checkpoints: 1, steps: Some(4), ..pretraining() };
    let (unbroken, run) = (Run::new(), Run::new());
    let inherited = ["FULL_FIXTURE", "FULL_RUN"].map(|name| env::var_os(name).map(PathBuf::from));
    if let [Some(fixture), Some(directory)] = &inherited {
        let corpus = &Corpus::open(&fixture.join("corpus")).unwrap();
        let tokenizer = &MailTokenizer::load(fixture, Preprocessing::Folded).unwrap();
        let session = Session { directory, ..run.session(None) };
        let result = pretrain(&Inputs { corpus, tokenizer, shape: &SHAPE }, &config, &session);
        return println!("{}", result.unwrap_err());
    }

    unbroken.pretrain(&config, None).unwrap();
    run.pretrain(&config, Some(1)).unwrap();
    let before = (run.weights(), run.checkpoints());
    let size = |path: PathBuf| fs::metadata(path).unwrap().len();
    for (bytes, file) in [
        (0, "metrics.jsonl"),
        (4096, "weights.bpk"),
        (size(run.checkpoint(1).join("weights.bpk")) + 4096, "optimiser.bpk"),
    ] {
        let output = Command::new("sh")
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", bytes / 512), "sh"])
            .arg(env::current_exe().unwrap())
            .args(["a_full_disk_costs_no_checkpoint", "--nocapture"])
            .envs([("FULL_FIXTURE", FIXTURE.directory.as_path()), ("FULL_RUN", run.directory())])
            .output()
            .unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(stdout.contains("cannot write") && stdout.contains(file), "{output:?}");
        assert_eq!((run.weights(), run.checkpoints()), before);
    }
    run.pretrain(&config, None).unwrap();
    assert_eq!((run.weights(), run.log()), (unbroken.weights(), unbroken.log()));
}

#[test]
fn two_runs_cannot_share_a_directory() {
    let run = Run::new();
    let _other = DirectoryLock::acquire(run.directory()).unwrap();
    assert_fails(run.pretrain(&pretraining(), None), 1, "is in use by another process");
}

#[test]
fn a_corrupt_or_newer_checkpoint_is_rejected_with_the_reason() {
    let run = Run::new();
    run.pretrain(&pretraining(), Some(3)).unwrap();
    let expected = run.weights();
    for name in ["weights.bpk", "optimiser.bpk", "last.safetensors"] {
        let path = run.checkpoint(3).join(name);
        let good = fs::read(&path).unwrap();
        let mut bad = good.clone();
        *bad.last_mut().unwrap() ^= 1;
        fs::write(&path, bad).unwrap();
        assert_fails(run.pretrain(&pretraining(), None), 1, &format!("{name} is corrupt"));
        fs::write(&path, good).unwrap();
    }
    let state = run.checkpoint(3).join("state.json");
    fs::write(&state, r#"{"version": 2, "unheard of": true}"#).unwrap();
    assert_fails(run.pretrain(&pretraining(), None), 1, "format 2");
    fs::write(&state, r#"{"version": 1, "sta"#).unwrap();
    assert_fails(Outcome::read(run.directory()), 1, "state.json");

    fs::remove_dir_all(run.checkpoint(3)).unwrap();
    run.pretrain(&pretraining(), Some(1)).unwrap();
    assert_eq!(run.weights(), expected);
}

use crate::support::{TestDirectory, assert_contains};

#[test]
fn the_studys_queue_runs_once_and_picks_its_winner_without_the_holdouts() {
    let directory = TestDirectory::trained();
    let first = directory.run_ok("experiments");
    assert_eq!(first.matches(": running").count(), 6);
    assert!(!directory.path("out/holdout-looks.jsonl").exists());
    assert_eq!(directory.json("out/finetune/half-depth/recipe.json")["shape"]["layers"], 1);
    assert!(directory.json("out/finetune/scratch/recipe.json")["dials"]["pretrain"].is_null());
    assert!(!directory.text("out/experiments.md").contains("binary"));

    for _ in 0..2 {
        let again = directory.run_ok("experiments --holdouts");
        assert_eq!(again.matches(": skipped").count(), 6);
        assert_eq!(again.lines().last(), first.lines().last());
        assert_eq!(directory.text("out/holdout-looks.jsonl").lines().count(), 6);
    }
    assert_contains(&first, &["wins on validation"]);
    assert_contains(&directory.text("out/experiments.md"), &["binary"]);
}

#[test]
fn an_error_anywhere_in_a_queue_is_found_before_any_training() {
    let directory = TestDirectory::trained();
    let cases = [
        ("name = 'b'\nfinetune = { los = 'focal' }", "unknown field `los`"),
        ("name = 'b'\ndepth = 2", "layers must be"),
        ("name = 'a'", "duplicate experiment name"),
    ];
    for (second, cause) in cases {
        directory
            .write("queue.toml", format!("[[experiment]]\nname = 'a'\n[[experiment]]\n{second}"));
        directory.assert_fails(1, "experiments --queue queue.toml", &["queue.toml", cause]);
    }
    assert!(!directory.path("out/finetune/a").exists());
}

#[test]
fn a_synthetic_run_needs_synthetic_rows() {
    let directory = TestDirectory::new();
    directory.write("sources.toml", "source = [{ name = 'office', label = 'by-file' }]");
    directory.run_ok("corpus --sources sources.toml");
    directory.assert_fails(
        1,
        "finetune --synthetic --sources sources.toml",
        &["template_rows in sources.toml"],
    );
}

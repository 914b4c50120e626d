//! The experiment log and its winner.

use std::fs;

use phishcheck_trainer::{Experiments, Extras, FinetuneConfig, Session, finetune};
use serde_json::{Value, json};

use crate::fixture::{FIXTURE, Run, assert_fails, finetuning};

#[test]
fn each_run_is_logged_once_and_only_finished_full_runs_can_win() {
    let root = Run::new();
    let log = root.directory().join("experiments.jsonl");
    let train = |name: &str, trial_rows, steps| {
        let config =
            FinetuneConfig { steps: Some(2), validate_every: 1, trial_rows, ..finetuning() };
        let extras = Extras { experiments: Some(&log), ..Default::default() };
        let session = Session { directory: &root.directory().join(name), ..root.session(steps) };
        finetune(&FIXTURE.inputs(), &config, &extras, &session).unwrap();
        Experiments::read(&log).unwrap().winner().map(|run| run.name.clone())
    };
    assert_eq!(train("subset", Some(16), None), None);
    assert_eq!(train("plain", None, Some(1)), None);
    assert_eq!(train("plain", None, None).unwrap(), "plain");
    assert_eq!(train("plain", None, None).unwrap(), "plain");
    let text = fs::read_to_string(&log).unwrap();
    assert_eq!(text.lines().count(), 3);

    let finished: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    let variant = |name: &str, f1: f64, loss: f64, field: &str, value: Value| {
        let mut line = finished.clone();
        (line["name"], line[field]) = (json!(name), value);
        (line["summary"]["best"]["f1"], line["summary"]["best"]["loss"]) = (json!(f1), json!(loss));
        format!("{line}\n")
    };
    let lines = [
        variant("older", 1.0, 0.0, "validation", json!("0123")),
        variant("subset", 1.0, 0.0, "trial", json!(true)),
        variant("focal", 0.99, 0.2, "trial", json!(false)),
        variant("tied", 0.99, 0.3, "trial", json!(false)),
        variant("worse", 0.98, 0.1, "trial", json!(false)),
    ];
    fs::write(&log, lines.concat()).unwrap();
    let experiments = Experiments::read(&log).unwrap();
    let out_of_date = experiments.rows().iter().map(|run| experiments.is_out_of_date(run));
    assert_eq!(out_of_date.collect::<Vec<_>>(), [true, false, false, false, false]);
    assert_eq!(experiments.winner().unwrap().name, "focal");
    assert_eq!(experiments.among(|name| name != "focal").winner().unwrap().name, "tied");

    fs::write(&log, variant("future", 1.0, 0.0, "version", json!(9))).unwrap();
    assert_fails(Experiments::read(&log), 1, "format 9");
}

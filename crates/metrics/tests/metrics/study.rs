//! From the study's confusion counts, its published metrics come out.

use phishcheck_metrics::{Confusion, Counts};

fn printed(metric: Option<f64>) -> String {
    format!("{:.4}", metric.unwrap())
}

#[test]
fn the_deployed_run_on_trec06() {
    let counts = Counts {
        true_negatives: 11_888,
        false_positives: 520,
        false_negatives: 101,
        true_positives: 3_793,
    };
    assert_eq!((counts.negatives(), counts.positives()), (12_408, 3_894));
    let metrics = [counts.f1(), counts.recall(), counts.precision()];
    assert_eq!(metrics.map(printed), ["0.9243", "0.9741", "0.8794"]);
    assert_eq!(format!("{:.1}%", 100.0 * counts.false_positive_rate().unwrap()), "4.2%");
}

#[test]
fn the_deployed_run_on_the_three_way_holdout() {
    let matrix = Confusion([[1986, 1, 12], [4, 514, 3], [16, 1, 683]]);
    assert_eq!(printed(matrix.macro_f1()), "0.9867");
}

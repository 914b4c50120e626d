//! The tables of the tokenizer and of the experiments.

use std::collections::BTreeSet;

use phishcheck_store::Settings;
use phishcheck_trainer::{Experiment, SplitStatistics};

use super::{BRIEF, brief};
use crate::{
    ExperimentResults,
    table::{
        Cell, Table,
        Unit::{Percent, Score, Tenths},
    },
};

pub fn token_lengths(splits: &[SplitStatistics]) -> Table {
    let labels: BTreeSet<_> = splits.iter().flat_map(|split| split.mean_by_label.keys()).collect();
    let means: Vec<_> = labels.iter().map(|label| format!("mean, {label}")).collect();
    let columns = ["mean", "median", "95th percentile", "characters a token", "over 512", "[UNK]"];
    let mut table = Table::new(&["split"], columns.into_iter().chain(means.iter().map(|it| &**it)));
    let round_to_cell = |tokens: f64| Cell::from(tokens.round() as u64);
    for split in splits {
        let cells = [
            round_to_cell(split.mean),
            round_to_cell(split.median),
            round_to_cell(split.percentile_95),
            format!("{:.2}", split.characters_per_token).into(),
            Percent.cell(split.share_over_512),
            Percent.cell(split.unknown_rate),
        ];
        let mean = |label| {
            split.mean_by_label.get(label).map_or(Tenths.cell(None), |&mean| round_to_cell(mean))
        };
        table.push(&[&split.name], cells.into_iter().chain(labels.iter().copied().map(mean)));
    }
    table
}

pub fn experiments(ExperimentResults { log, evaluations }: &ExperimentResults) -> Table {
    let list_hyperparameters = |run: &Experiment| {
        let settings = Settings::default().with("", &run.dials).with("layers", run.shape.layers);
        let unfinished = Some(run.summary.status).filter(|status| !status.is_complete());
        let out_of_date = log.is_out_of_date(run).then_some("other rows");
        settings.with("status", unfinished).with("validation", out_of_date).pairs()
    };
    let all: Vec<_> = log.rows().iter().map(list_hyperparameters).collect();
    let numbers = BRIEF.into_iter().chain(["macro-F1", "steps", "minutes"]);
    let mut table = Table::new(&["run", "differs in", "split"], numbers);
    for (run, hyperparameters) in log.rows().iter().zip(&all) {
        let best = run.summary.best.as_ref();
        let name = match (run.trial, log.winner() == Some(run)) {
            (true, _) => format!("{} (trial, no result)", run.name),
            (false, true) => format!("{} (winner)", run.name),
            (false, false) => run.name.clone(),
        };
        let undefined = || Score.cell(None);
        let cells = [
            Percent.cell(best.and_then(|best| best.recall)),
            undefined(),
            Score.cell(best.and_then(|best| best.f1)),
            Score.cell(best.and_then(|best| best.roc_auc)),
            undefined(),
            undefined(),
            run.summary.step.into(),
            Tenths.cell(run.summary.seconds / 60.0),
        ];
        table.push(&[&name, &format_differences(hyperparameters, &all), "validation"], cells);
        for holdout in
            evaluations.get(&run.name).into_iter().flat_map(|evaluation| &evaluation.holdouts)
        {
            let macro_f1 = Score.estimate(holdout.three_way.as_ref().and_then(|it| it.macro_f1));
            let cells = brief(&holdout.metrics).into_iter().chain([macro_f1, "".into(), "".into()]);
            table.push(&["", "", &holdout.name], cells.map(Cell::without_note));
        }
    }
    table
}

/// Formats the hyperparameters of `run` whose value at most half of `all` runs have.
fn format_differences(run: &[(String, String)], all: &[Vec<(String, String)>]) -> String {
    let count_runs = |pair| all.iter().filter(|other| other.contains(pair)).count();
    let unusual = run.iter().filter(|pair| 2 * count_runs(pair) <= all.len());
    unusual.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_shows_only_the_hyperparameters_that_differ_from_the_majority() {
        let runs = ["plain", "focal", "plain"]
            .map(|loss| vec![("loss".into(), loss.into()), ("seed".into(), "42".into())]);
        assert_eq!(
            runs.each_ref().map(|run| format_differences(run, &runs)),
            ["", "loss = focal", ""]
        );
    }
}

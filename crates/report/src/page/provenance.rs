//! The sections on how a model was made: data, checks, tokens and training.

use maud::{Html, html};
use phishcheck_corpus::Manifest;
use phishcheck_trainer::{LogRow, TokenizerStatistics, TrainRow, ValidationRow};

use super::{
    plot::{Axis, Plot, Series},
    table::Render,
};
use crate::{ExperimentResults, TrainingRun, tables};

pub(super) fn data(manifest: &Manifest) -> Html {
    html! {
        p {
            "Built with seed " (manifest.seed) " in " (format!("{:.1}", manifest.seconds)) " s"
            @if let Some(bytes) = manifest.peak_memory_bytes { " and " (bytes >> 20) " MiB" } "."
        }
        (tables::splits(manifest).html())
        h3 { "Sources" }
        (tables::sources(manifest).html())
        h3 { "Rows left out" }
        (tables::removals(manifest).html())
    }
}

pub(super) fn checks(manifest: &Manifest) -> Html {
    let binding = || manifest.checks.iter().filter(|check| !check.allowed);
    let passed = binding().filter(|check| check.count == 0).count();
    html! {
        p { "Rows that leak between splits, recounted from the written files." }
        details open[passed < binding().count()] {
            summary { (passed) " of " (binding().count()) " checks pass" }
            (tables::checks(manifest).html())
        }
    }
}

pub(super) fn token_lengths(statistics: &TokenizerStatistics) -> Html {
    html! { p { "Tokens per message." } (tables::token_lengths(&statistics.splits).html()) }
}

pub(super) fn training(runs: &[TrainingRun]) -> Option<Html> {
    (!runs.is_empty()).then(|| {
        html! {
            @for run in runs {
                h3 { (run.name) }
                div.plots.small { @for plot in plot_log(&run.log) { (plot) } }
            }
        }
    })
}

fn plot_log(log: &[LogRow]) -> impl Iterator<Item = Html> {
    let series = |name: &str, point: &dyn Fn(&LogRow) -> Option<(u64, f64)>| {
        let points = log.iter().filter_map(point).map(|(step, value)| [step as f64, value]);
        Series { name: name.to_owned(), points: points.collect() }
    };
    let train = |name, metric: fn(&TrainRow) -> f64| {
        series(name, &|row| match row {
            LogRow::Train(row) => Some((row.step, metric(row))),
            LogRow::Validation(_) => None,
        })
    };
    let validation = |name, metric: fn(&ValidationRow) -> Option<f64>| {
        series(name, &|row| match row {
            LogRow::Validation(row) => Some((row.step, metric(row)?)),
            LogRow::Train(_) => None,
        })
    };
    let losses =
        vec![train("train", |row| row.loss), validation("validation", |row| Some(row.loss))];
    let metrics =
        vec![validation("accuracy", |row| Some(row.accuracy)), validation("F1", |row| row.f1)];
    let rates = vec![train("rate", |row| row.rate)];
    let plots = [
        plot_series("loss", losses),
        plot_series("validation", metrics),
        plot_series("learning rate", rates),
    ];
    plots.into_iter().flatten()
}

/// `None` if no series has a point.
fn plot_series(title: &str, mut series: Vec<Series>) -> Option<Html> {
    series.retain(|series| !series.points.is_empty());
    let points = || series.iter().flat_map(|series| &series.points);
    points().next()?;
    let x = Axis::covering("step", points().map(|point| point[0]).chain([0.0]));
    let y = Axis::covering("", points().map(|point| point[1]));
    Some(Plot { title, x, y, series: &series, diagonal: false }.html())
}

pub(super) fn experiments(results: &ExperimentResults) -> Option<Html> {
    (!results.log.rows().is_empty()).then(|| {
        html! {
            p { "The winner is selected on validation alone." }
            (results.to_table().html())
        }
    })
}

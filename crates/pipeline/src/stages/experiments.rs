//! A queue of fine-tuning runs, and the table that compares them.

use std::path::{Path, PathBuf};

use phishcheck_model::Model;
use phishcheck_report::{Evaluation, ExperimentResults};
use phishcheck_store::{self as store, Digest};
use phishcheck_trainer::{Experiments, Outcome};
use serde::Deserialize;
use toml::Table;

use super::{export::Export, validate_run_name};
use crate::{
    Override, Pipeline, PipelineError, RunLimits, RunPolicy, Scope, error::Result,
    overrides::read_toml,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Queue {
    experiment: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    /// The fraction of the encoder's layers to keep, so that one queue fits every size.
    depth: Option<f64>,
    /// Keys that replace those of the configuration's `[finetune]`.
    #[serde(default)]
    finetune: Table,
}

impl Pipeline {
    /// Runs the queue in `queue_file`, selects the winner on validation, and writes
    /// `experiments.md`. With [`Scope::Holdouts`] it then scores every run on the holdouts.
    ///
    /// # Errors
    /// If an entry is invalid, which is checked before any training, or a run fails or stops.
    pub fn run_experiments(
        &self,
        queue_file: &Path,
        scope: Scope,
        limits: RunLimits,
    ) -> Result<()> {
        let queue = self.read_queue(queue_file)?;
        for (name, pipeline) in &queue {
            pipeline.finetune(RunPolicy::IfStale, limits, name)?;
        }
        let log = Experiments::read(&self.experiment_log())?;
        let log = log.among(|name| queue.iter().any(|(queued, _)| queued == name));
        if scope == Scope::Holdouts {
            for (name, pipeline) in &queue {
                if self.find_holdout_evaluation(name)?.is_none() {
                    pipeline.evaluate_encoder(name)?;
                }
            }
        }
        let results = self.add_evaluations(log)?;
        let table = results.to_table();
        store::write(&self.output_path("experiments.md"), table.markdown())?;
        self.log(format!("\n{table}"));
        if let Some(winner) = results.log.winner() {
            let command = self.format_command(&format!("export --run {}", winner.name));
            self.log(format!("\n{} wins on validation: `{command}`", winner.name));
        }
        Ok(())
    }

    /// Reads every run in the experiment log, with any holdout metrics of its current weights.
    ///
    /// # Errors
    /// If the log or an evaluation is malformed.
    pub fn read_experiments(&self) -> Result<ExperimentResults> {
        self.add_evaluations(Experiments::read(&self.experiment_log())?)
    }

    fn add_evaluations(&self, log: Experiments) -> Result<ExperimentResults> {
        let mut results = ExperimentResults { log, ..ExperimentResults::default() };
        for run in results.log.rows() {
            if let Some(evaluation) = self.find_holdout_evaluation(&run.name)? {
                results.evaluations.insert(run.name.clone(), evaluation);
            }
        }
        Ok(results)
    }

    fn read_queue(&self, path: &Path) -> Result<Vec<(String, Self)>> {
        let mut queue: Vec<(String, Self)> = Vec::new();
        for Entry { name, depth, finetune } in read_toml::<Queue>(path)?.experiment {
            let layers =
                depth.map(|fraction| (fraction * self.config.model.layers as f64).ceil() as i64);
            let changes: Vec<_> =
                (layers.map(|layers| ("layers".into(), layers.into())).into_iter())
                    .chain(finetune)
                    .map(|(key, value)| Override::set(format!("finetune.{key}"), value))
                    .collect();
            let pipeline = validate_run_name(&name).and_then(|()| {
                let is_unique = queue.iter().all(|(earlier, _)| *earlier != name);
                ensure!(is_unique, "duplicate experiment name {name:?}");
                let pipeline = self.with_changes(&changes)?;
                pipeline.require_synthetic_rows(&name)?;
                Ok(pipeline)
            });
            let context = format!("{}, experiment {name:?}", path.display());
            queue.push((name, pipeline.map_err(PipelineError::context(context))?));
        }
        Ok(queue)
    }

    fn experiment_model_directory(&self, run: &str) -> PathBuf {
        self.output_path("experiments").join(run)
    }

    /// Exports and scores only the encoder of `run`, with only the metrics that the table shows.
    fn evaluate_encoder(&self, run: &str) -> Result<()> {
        let (mut pipeline, directory) = (self.clone(), self.experiment_model_directory(run));
        (pipeline.config.ngram, pipeline.config.calibration) = (None, None);
        pipeline.config.evidence = None;
        let config = &mut pipeline.config.evaluation;
        config.component_messages = 0;
        (config.latency_messages, config.robustness_messages, config.faithfulness_messages) =
            (0, 0, 0);
        Export::open(&pipeline, run)?.write(&directory, None)?;
        pipeline.evaluate(RunPolicy::Always, &directory, Scope::Holdouts)
    }

    /// The holdout metrics of the current weights of `run`, if they have been scored.
    fn find_holdout_evaluation(&self, run: &str) -> Result<Option<Evaluation>> {
        let directory = self.experiment_model_directory(run);
        let outcome = Outcome::read(&self.finetune_directory(run))?;
        let Some(outcome) = outcome.filter(|_| directory.exists()) else { return Ok(None) };
        let model = Model::load(&directory)?;
        if model.config().record["checkpoint"] != Digest::of_file(outcome.weights())?.to_string() {
            return Ok(None);
        }
        let evaluation = self.find_evaluation(model.id())?.map(|stored| stored.evaluation);
        Ok(evaluation.filter(|evaluation| !evaluation.holdouts.is_empty()))
    }
}

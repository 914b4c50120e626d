//! `pipeline`, `pretrain`, `finetune` and `experiments`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phishcheck_pipeline::{Override, RunPolicy, Scope};
use toml::Value;

use super::flags::{LimitFlags, RunFlag, ScopeFlag};
use crate::{
    hub::Hub,
    setup::{Options, workspace},
};

#[derive(clap::Args)]
pub struct Pipeline {
    #[command(flatten)]
    run: RunFlag,
    #[command(flatten)]
    scope: ScopeFlag,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    hub: Hub,
    #[command(flatten)]
    options: Options,
}

impl Pipeline {
    pub fn run(self) -> Result<()> {
        let pipeline = self.options.open()?;
        self.hub.download_missing(&pipeline)?;
        Ok(pipeline.run_all(&self.run.name, self.scope.into(), self.limits.into())?)
    }
}

/// Short forms of `--set` for the hyperparameters that both stages have.
#[derive(clap::Args)]
struct HyperparameterFlags {
    /// Passes over the data
    #[arg(long, value_name = "N")]
    epochs: Option<u32>,
    /// The schedule's length in steps, in place of epochs
    #[arg(long, value_name = "N", conflicts_with = "epochs")]
    steps: Option<u32>,
    /// The peak learning rate
    #[arg(long)]
    rate: Option<f64>,
    /// Rows per optimiser step, rounded up to a multiple of the micro-batch
    #[arg(long, value_name = "N")]
    batch: Option<u32>,
    /// Rows per forward pass
    #[arg(long, value_name = "N")]
    micro_batch: Option<u32>,
    /// Seeds the initial weights, row order, masks and dropout
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
}

impl HyperparameterFlags {
    /// These flags and a stage's own, as overrides of its `table`.
    fn to_overrides(&self, table: &str, stage_flags: &[(&str, Option<Value>)]) -> Vec<Override> {
        let shared = [
            ("epochs", self.epochs.map(Value::from)),
            ("steps", self.steps.map(Value::from)),
            ("rate", self.rate.map(Value::from)),
            ("batch", self.batch.map(Value::from)),
            ("micro_batch", self.micro_batch.map(Value::from)),
            ("seed", self.seed.map(Value::from)),
        ];
        let given = (shared.iter().chain(stage_flags)).filter_map(|(key, value)| {
            Some(Override::set(format!("{table}.{key}"), value.clone()?))
        });
        // A configuration's `steps` would otherwise win over the requested epochs.
        let steps = format!("{table}.steps");
        let without_steps =
            self.epochs.map(|_| [Override::set(&steps, 0), Override::unset(&steps)]);
        given.chain(without_steps.into_iter().flatten()).collect()
    }
}

#[derive(clap::Args)]
pub struct Pretrain {
    #[command(flatten)]
    hyperparameters: HyperparameterFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    options: Options,
}

impl Pretrain {
    pub fn run(self) -> Result<()> {
        let pipeline =
            self.options.open_with(self.hyperparameters.to_overrides("pretrain", &[]))?;
        Ok(pipeline.pretrain(RunPolicy::Always, self.limits.into())?)
    }
}

#[derive(clap::Args)]
pub struct Finetune {
    #[command(flatten)]
    run: RunFlag,
    /// The loss function: plain, weighted or focal
    #[arg(long)]
    loss: Option<String>,
    /// Where the weights start: pretrained or scratch
    #[arg(long)]
    start: Option<String>,
    /// Keep only the first N layers
    #[arg(long, value_name = "N")]
    layers: Option<u32>,
    /// Freeze the embeddings and the first K layers
    #[arg(long, value_name = "K")]
    frozen_layers: Option<u32>,
    /// 3, or 2 for legitimate against unwanted
    #[arg(long, value_name = "N")]
    classes: Option<u32>,
    /// Also train on the synthetic rows
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    synthetic: Option<bool>,
    /// Train on only this many rows: a trial, which never counts as a result
    #[arg(long, value_name = "N")]
    trial_rows: Option<u32>,
    #[command(flatten)]
    hyperparameters: HyperparameterFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    options: Options,
}

impl Finetune {
    pub fn run(self) -> Result<()> {
        let flags = [
            ("loss", self.loss.map(Value::from)),
            ("start", self.start.map(Value::from)),
            ("layers", self.layers.map(Value::from)),
            ("frozen_layers", self.frozen_layers.map(Value::from)),
            ("classes", self.classes.map(Value::from)),
            ("synthetic", self.synthetic.map(Value::from)),
            ("trial_rows", self.trial_rows.map(Value::from)),
        ];
        let pipeline =
            self.options.open_with(self.hyperparameters.to_overrides("finetune", &flags))?;
        Ok(pipeline.finetune(RunPolicy::Always, self.limits.into(), &self.run.name)?)
    }
}

#[derive(clap::Args)]
pub struct Experiments {
    /// The queue [default: config/experiments.toml]
    #[arg(long, value_name = "FILE")]
    queue: Option<PathBuf>,
    /// Once the winner is selected, add each run's holdout metrics to the table
    #[arg(long)]
    holdouts: bool,
    /// Train nothing; show every run in the experiment log
    #[arg(long, conflicts_with_all = ["queue", "holdouts"])]
    list: bool,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    options: Options,
}

impl Experiments {
    pub fn run(self) -> Result<()> {
        let pipeline = self.options.open()?;
        if self.list {
            let table = pipeline.read_experiments()?.to_table();
            ensure!(
                !table.is_empty(),
                "the experiment log is empty: run `cargo xtask experiments`"
            );
            println!("{table}");
            return Ok(());
        }
        let queue = self.queue.unwrap_or_else(|| workspace().join("config/experiments.toml"));
        let scope = if self.holdouts { Scope::Holdouts } else { Scope::Validation };
        Ok(pipeline.run_experiments(&queue, scope, self.limits.into())?)
    }
}

//! `export`, `domains`, `evaluate`, `report` and `import`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phishcheck_pipeline::{CardMetrics, ImportKind, ImportOptions, Override, RunPolicy};
use phishcheck_report::Evaluation;

use super::flags::{ModelFlag, RunFlag, ScopeFlag};
use crate::setup::{Options, workspace};

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    run: RunFlag,
    /// How to store the weights: f32, bf16 or int8
    #[arg(long)]
    precision: Option<String>,
    /// An evaluation.json for the card [default: this model's own, if it has been evaluated]
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// Accept --metrics of another model; the card, config and manifest say so
    #[arg(long, requires = "metrics")]
    allow_other_metrics: bool,
    /// Also make it the model that is compiled into the phishcheck crate
    #[arg(long)]
    builtin: bool,
    #[command(flatten)]
    options: Options,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let precision = self.precision.map(|name| Override::set("export.precision", name));
        let pipeline = self.options.open_with(precision)?;
        let evaluation = self.metrics.as_deref().map(Evaluation::read).transpose()?;
        let allow_other_model = self.allow_other_metrics;
        let metrics = evaluation.map(|evaluation| CardMetrics { evaluation, allow_other_model });
        pipeline.export(RunPolicy::Always, &self.run.name, metrics)?;
        if self.builtin {
            pipeline.copy_model(&workspace().join("crates/detector/builtin"))?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Evaluate {
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten)]
    scope: ScopeFlag,
    /// The probability of "unwanted" from which a message counts as flagged
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
    #[command(flatten)]
    options: Options,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let threshold = self.threshold.map(|value| Override::set("evaluation.threshold", value));
        let pipeline = self.options.open_with(threshold)?;
        Ok(pipeline.evaluate(
            RunPolicy::Always,
            &self.model.resolve(&pipeline)?,
            self.scope.into(),
        )?)
    }
}

#[derive(clap::Args)]
pub struct Domains {
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten)]
    options: Options,
}

impl Domains {
    pub fn run(self) -> Result<()> {
        // Otherwise the default configuration's example lists would replace a real table.
        ensure!(
            self.options.names_domain_lists(),
            "pass --domains, or a --config that names the lists"
        );
        let pipeline = self.options.open()?;
        Ok(pipeline.rebuild_domain_table(&self.model.resolve(&pipeline)?)?)
    }
}

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten)]
    options: Options,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let pipeline = self.options.open()?;
        Ok(pipeline.write_report(&self.model.resolve(&pipeline)?)?)
    }
}

#[derive(clap::Args)]
pub struct Import {
    /// The weights: a .safetensors file, or a .pt, .pth or .bin file that torch.save wrote
    weights: PathBuf,
    /// Their tokenizer.json [default: the one beside the weights]
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// A TOML file that maps this project's tensor names to the file's
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    /// Read only the tensors under this key of the file, such as model or state_dict
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
    /// What to make: a model directory from a classifier, or an encoder to fine-tune
    #[arg(long = "as", value_name = "KIND", default_value = "model", value_parser = ["model", "pretrained"])]
    kind: String,
    /// The directory to make, which must not exist [default: imported/KIND in the output directory]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Import {
    pub fn run(self) -> Result<()> {
        Ok(self.options.open()?.import(&ImportOptions {
            weights_file: self.weights,
            tokenizer_file: self.tokenizer,
            names_file: self.names,
            key: self.key,
            kind: if self.kind == "model" { ImportKind::Model } else { ImportKind::Pretrained },
            target_directory: self.into,
        })?)
    }
}

//! The commands and their arguments.

mod ci;
mod data;
mod flags;
mod gpu_check;
mod install_check;
mod model;
mod publish;
mod train;

use anyhow::Result;
use phishcheck_pipeline::RunPolicy;

use crate::{bench, setup::Options};

/// Trains, evaluates and publishes phishcheck's model
#[derive(clap::Parser)]
#[command(name = "xtask", bin_name = "cargo xtask")]
pub enum Command {
    /// Run every stage whose inputs have changed, from mail to report
    Pipeline(train::Pipeline),
    /// Build the splits from the sources
    Corpus(data::Corpus),
    /// Recount leaks between the splits from their files
    Check(Options),
    /// Show a source's overlap with each split, and the words that leak its label
    Vet(data::Vet),
    /// Preview the template rows and audit them for shortcuts
    Synthetic(data::Synthetic),
    /// Train the tokenizer and measure token lengths
    Tokenizer(Options),
    /// Find the largest micro-batch, and check speed and convergence
    Smoke(Options),
    /// Start or resume masked-language pretraining
    Pretrain(train::Pretrain),
    /// Start or resume a fine-tuning run
    Finetune(train::Finetune),
    /// Fit the n-gram component
    Ngram(Options),
    /// Run a queue of fine-tuning runs and select the winner on validation
    Experiments(train::Experiments),
    /// Make a model directory from a fine-tuning run
    Export(model::Export),
    /// Rebuild the domain table of a model directory from newer lists
    Domains(model::Domains),
    /// Score an exported model on validation and the holdouts
    Evaluate(model::Evaluate),
    /// Write the HTML report of all that has been made
    Report(model::Report),
    /// Make a model directory or a pretrained encoder from PyTorch weights
    Import(model::Import),
    /// Upload the model and a Space to the Hub; a dry run unless --yes
    Publish(publish::Publish),
    /// Time inference and training on random weights
    Bench(bench::Arguments),
    /// Compare a GPU with the CPU, and time the large model on it
    GpuCheck(gpu_check::Arguments),
    /// Package the last commit, install it outside the checkout, and classify a message with it
    InstallCheck,
    /// Check formatting, lints and tests
    Ci,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Pipeline(arguments) => arguments.run(),
            Self::Corpus(arguments) => arguments.run(),
            Self::Check(options) => {
                println!("{}", options.open()?.check_corpus()?);
                Ok(())
            }
            Self::Vet(arguments) => arguments.run(),
            Self::Synthetic(arguments) => arguments.run(),
            Self::Tokenizer(options) => Ok(options.open()?.train_tokenizer(RunPolicy::Always)?),
            Self::Smoke(options) => Ok(options.open()?.run_smoke_test()?),
            Self::Pretrain(arguments) => arguments.run(),
            Self::Finetune(arguments) => arguments.run(),
            Self::Ngram(options) => Ok(options.open()?.fit_ngrams(RunPolicy::Always)?),
            Self::Experiments(arguments) => arguments.run(),
            Self::Export(arguments) => arguments.run(),
            Self::Domains(arguments) => arguments.run(),
            Self::Evaluate(arguments) => arguments.run(),
            Self::Report(arguments) => arguments.run(),
            Self::Import(arguments) => arguments.run(),
            Self::Publish(arguments) => arguments.run(),
            Self::Bench(arguments) => bench::run(arguments),
            Self::GpuCheck(arguments) => gpu_check::run(arguments),
            Self::InstallCheck => install_check::run(),
            Self::Ci => ci::run(),
        }
    }
}

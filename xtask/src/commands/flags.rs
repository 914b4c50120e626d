//! Flags that several commands share.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use phishcheck_pipeline::{Pipeline, RunLimits, Scope, validate_run_name};
use phishcheck_store::StoreError;

/// Selects a fine-tuning run by name, never by age.
#[derive(clap::Args)]
pub struct RunFlag {
    /// The name of the fine-tuning run
    #[arg(long = "run", value_name = "NAME", default_value = "main", value_parser = parse_run_name)]
    pub name: String,
}

fn parse_run_name(name: &str) -> Result<String> {
    validate_run_name(name)?;
    Ok(name.to_owned())
}

#[derive(clap::Args)]
pub struct ModelFlag {
    /// A model directory [default: the last export]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
}

impl ModelFlag {
    pub fn resolve(self, pipeline: &Pipeline) -> Result<PathBuf> {
        let Some(path) = self.model else { return Ok(pipeline.model_directory()) };
        path.metadata().map_err(StoreError::reading(&path))?;
        Ok(path)
    }
}

#[derive(clap::Args)]
pub struct ScopeFlag {
    /// Leave the holdouts unopened
    #[arg(long)]
    validation_only: bool,
}

impl From<ScopeFlag> for Scope {
    fn from(flag: ScopeFlag) -> Self {
        if flag.validation_only { Self::Validation } else { Self::Holdouts }
    }
}

#[derive(clap::Args)]
pub struct LimitFlags {
    /// Save and stop after this many more steps of one run
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Save and stop after this many more minutes of one run
    #[arg(long, value_name = "N", value_parser = parse_minutes)]
    max_minutes: Option<Duration>,
    /// Start again, moving the existing run to superseded/
    #[arg(long)]
    replace: bool,
}

fn parse_minutes(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(60.0 * text.parse::<f64>()?)?)
}

impl From<LimitFlags> for RunLimits {
    fn from(flags: LimitFlags) -> Self {
        Self { max_steps: flags.max_steps, max_duration: flags.max_minutes, replace: flags.replace }
    }
}

//! The training pipeline: configuration, stage cache, training runs, export and import.
//!
//! A [`Pipeline`] is a configuration and an output directory. Each stage is a method that reads the
//! earlier stages' files from that directory, which may be copied between machines.
//!
//! ```no_run
//! use phishcheck_pipeline::{Pipeline, PipelineOptions, RunLimits, Scope};
//!
//! let pipeline = Pipeline::open(PipelineOptions::new("config/compact.toml", "runs/compact"))?;
//! pipeline.run_all("main", Scope::Validation, RunLimits::default())?;
//! # Ok::<(), phishcheck_pipeline::PipelineError>(())
//! ```

#[macro_use]
mod error;

mod cache;
mod config;
mod downloads;
mod import;
mod interrupt;
mod overrides;
mod pipeline;
mod publish;
mod release;
mod run_metadata;
mod stages;
mod training;

pub use cache::RunPolicy;
pub use downloads::Download;
pub use error::PipelineError;
pub use import::{ImportKind, ImportOptions};
pub use interrupt::Interrupt;
pub use overrides::Override;
pub use pipeline::{Pipeline, PipelineOptions};
pub use release::Scope;
pub use stages::{CardMetrics, SyntheticRows, validate_run_name};
pub use training::RunLimits;

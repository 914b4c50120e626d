//! `corpus`, `vet` and `synthetic`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phishcheck_corpus::{Labelling, audit, preview};
use phishcheck_pipeline::{RunPolicy, SyntheticRows};

use crate::{hub::Hub, setup::Options};

#[derive(clap::Args)]
pub struct Corpus {
    #[command(flatten)]
    hub: Hub,
    #[command(flatten)]
    options: Options,
}

impl Corpus {
    pub fn run(self) -> Result<()> {
        let pipeline = self.options.open()?;
        self.hub.download_missing(&pipeline)?;
        Ok(pipeline.build_corpus(RunPolicy::Always)?)
    }
}

#[derive(clap::Args)]
pub struct Vet {
    /// The name of a source in the sources file, or a file or directory of mail
    source: PathBuf,
    /// Where a file's or directory's labels come from: by-file (the default), by-column,
    /// unlabelled, or the label of all of it
    #[arg(long)]
    label: Option<Labelling>,
    #[command(flatten)]
    hub: Hub,
    #[command(flatten)]
    options: Options,
}

impl Vet {
    pub fn run(self) -> Result<()> {
        let pipeline = self.options.open()?;
        if pipeline.has_source(&self.source)? {
            self.hub.download_missing(&pipeline)?;
        }
        println!("{}", pipeline.vet_source(&self.source, self.label)?);
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Synthetic {
    /// How many template rows to make
    #[arg(long, value_name = "N", default_value_t = 2000)]
    rows: usize,
    /// Take the built corpus's synthetic rows, of any source, in place of new ones
    #[arg(long, conflicts_with = "rows")]
    built: bool,
    /// How many of the rows to print
    #[arg(long, value_name = "N", default_value_t = 4)]
    preview: usize,
    #[command(flatten)]
    options: Options,
}

impl Synthetic {
    pub fn run(self) -> Result<()> {
        let selection =
            if self.built { SyntheticRows::Built } else { SyntheticRows::Templates(self.rows) };
        let rows = self.options.open()?.load_synthetic_rows(selection)?;
        let audit = audit(&rows);
        println!("{}{audit}", preview(&rows[..self.preview.min(rows.len())]));
        ensure!(audit.is_clean(), "the audit found shortcuts");
        Ok(())
    }
}

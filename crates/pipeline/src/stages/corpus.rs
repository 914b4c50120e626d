//! Builds and inspects the corpus.

use std::path::Path;

use phishcheck_corpus::{self as corpus, Checks, Labelling, Row, SourceConfig, Vetting};
use phishcheck_store::Settings;

use crate::{Pipeline, RunPolicy, error::Result};

/// Which synthetic rows [`Pipeline::load_synthetic_rows`] returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntheticRows {
    /// This many new template rows.
    Templates(usize),
    /// Those of the built corpus, from any source.
    Built,
}

impl Pipeline {
    /// Builds the splits from the sources, once [`Self::list_missing_downloads`] is empty.
    ///
    /// # Errors
    /// If a source is invalid or unreadable, or a leak check fails.
    pub fn build_corpus(&self, policy: RunPolicy) -> Result<()> {
        let (config, data) = (self.load_corpus_config()?, self.data_directory()?);
        let inputs = Settings::default()
            .with("the sources file or its mail", corpus::input_digest(&config, &data)?);
        self.acquire_stage("corpus", self.output_path("corpus"))?.run(policy, inputs, |directory| {
            let manifest = corpus::build(&config, &data, directory)?;
            if policy == RunPolicy::Always {
                self.log(&manifest);
            }
            let splits: Vec<_> = manifest
                .splits
                .iter()
                .map(|split| format!("{} {}", split.name, split.rows))
                .collect();
            self.log(format!("corpus: {}; leak checks passed", splits.join(", ")));
            Ok(())
        })
    }

    /// Recounts the leaks between the splits from their files.
    ///
    /// # Errors
    /// If the corpus is missing, or a count that must be zero is not.
    pub fn check_corpus(&self) -> Result<Checks> {
        let directory = self.output_path("corpus");
        self.require_path(&directory, "corpus")?;
        Ok(corpus::check(&directory)?)
    }

    /// Whether `source` is the name of a source in the sources file.
    ///
    /// # Errors
    /// If the sources file is invalid.
    pub fn has_source(&self, source: &Path) -> Result<bool> {
        Ok(self.load_corpus_config()?.sources.iter().any(|listed| *source == listed.name))
    }

    /// Compares `source` with each split. It is the name of a configured source, or else a file or
    /// directory of mail whose labels come from `labelling`.
    ///
    /// # Errors
    /// If the corpus is missing, `source` is unreadable, or a configured source is given `labelling`.
    pub fn vet_source(&self, source: &Path, labelling: Option<Labelling>) -> Result<Vetting> {
        let (built, config) = (self.open_corpus()?, self.load_corpus_config()?);
        let sources_file = self.sources_file();
        let (path, sources_file) = (source.display(), sources_file.display());
        if let Some(listed) = config.sources.iter().find(|listed| *source == listed.name) {
            ensure!(labelling.is_none(), "{sources_file} sets the labels of the source {path}");
            return Ok(corpus::vet(&built, &config, listed, &self.data_directory()?)?);
        }
        ensure!(source.exists(), "{path} is no file or directory, and no source in {sources_file}");
        let source = SourceConfig::new(source, labelling.unwrap_or_default());
        Ok(corpus::vet(&built, &config, &source, Path::new(""))?)
    }

    /// Returns synthetic rows to preview or audit.
    ///
    /// # Errors
    /// If there are none, or the corpus or sources file that they come from is unreadable.
    pub fn load_synthetic_rows(&self, selection: SyntheticRows) -> Result<Vec<Row>> {
        let rows = match selection {
            SyntheticRows::Templates(count) => {
                corpus::template_rows(count, self.load_corpus_config()?.seed)
            }
            SyntheticRows::Built => {
                let train = self.open_corpus()?.train()?;
                train.rows().iter().filter(|row| row.synthetic).cloned().collect()
            }
        };
        ensure!(!rows.is_empty(), "there are no synthetic rows to audit");
        Ok(rows)
    }
}

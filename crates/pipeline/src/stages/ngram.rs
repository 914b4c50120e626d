//! Fits the n-gram component.

use phishcheck_model::{NGRAMS_FILE, Preprocessing};
use phishcheck_ngram::Ngrams;
use phishcheck_store::{self as store, Settings};
use phishcheck_trainer::fit_ngrams;
use serde_json::{Value, json};

use crate::{Pipeline, PipelineError, RunPolicy, error::Result, overrides::to_json};

const HYPERPARAMETERS_FILE: &str = "dials.json";

pub(super) struct FittedNgrams {
    pub ngrams: Ngrams,
    pub hyperparameters: Value,
}

impl Pipeline {
    /// Fits the n-gram component.
    ///
    /// # Errors
    /// If the configuration has no `[ngram]` table, or the corpus is missing.
    pub fn fit_ngrams(&self, policy: RunPolicy) -> Result<()> {
        let config = (self.config.ngram.as_ref()).ok_or_else(|| {
            invalid!("{} has no [ngram] table", self.options.config_file.display())
        })?;
        let preprocessing = self.config.model.preprocessing;
        let weighting = self.config.sample_weighting.ngram.as_ref();
        let corpus = self.open_weighted_corpus()?;
        let inputs = Settings::default()
            .with("the corpus", corpus.manifest().digest())
            .with("model.preparation", preprocessing)
            .with("ngram", config)
            .with("balance.ngram", weighting);
        self.acquire_stage("ngram", self.output_path("ngram"))?.run(policy, inputs, |directory| {
            let ngrams = fit_ngrams(&corpus, preprocessing, config, weighting)?;
            let mut hyperparameters = to_json(config);
            hyperparameters["preparation"] = json!(preprocessing);
            hyperparameters["balance"] = to_json(&weighting);
            hyperparameters["corpus"] = json!(corpus.manifest().training_digest());
            store::replace_directory(directory, |new| {
                store::write(&new.join(NGRAMS_FILE), ngrams.as_bytes())?;
                store::write_json(&new.join(HYPERPARAMETERS_FILE), &hyperparameters)
            })?;
            self.log(format!("ngram: fitted, in {}", directory.display()));
            Ok(())
        })
    }

    /// Loads the n-grams as they were last fitted, if the configuration has an `[ngram]` table.
    pub(super) fn load_ngrams(&self, preprocessing: Preprocessing) -> Result<Option<FittedNgrams>> {
        if self.config.ngram.is_none() {
            return Ok(None);
        }
        let path = self.output_path("ngram").join(NGRAMS_FILE);
        self.require_path(&path, "ngram")?;
        let hyperparameters: Value = store::read_json(&path.with_file_name(HYPERPARAMETERS_FILE))?;
        let (actual, expected) = (&hyperparameters["preparation"], json!(preprocessing));
        ensure!(
            *actual == expected,
            "{} reads {actual} text, and the encoder {expected}",
            path.display()
        );
        // A rebuild can move mail that they were fitted on into validation or a holdout.
        if let Some(corpus) = self.find_corpus()? {
            ensure!(
                hyperparameters["corpus"] == json!(corpus.manifest().training_digest()),
                "the n-grams were fitted on another corpus: run `{}`",
                self.format_command("ngram")
            );
        }
        let ngrams = Ngrams::from_bytes(store::read(&path)?.into())
            .map_err(PipelineError::loading(&path))?;
        Ok(Some(FittedNgrams { ngrams, hyperparameters }))
    }
}

//! Scores an exported model. No other code scores a holdout.

use std::{fs, io::Write, path::Path, sync::Arc, time::SystemTime};

use phishcheck_corpus::{Holdout, Manifest, Split};
use phishcheck_model::Model;
use phishcheck_store::{self as store, Settings, StoreError};
use serde_json::{Value, json};

use crate::{
    Pipeline, RunPolicy, Scope,
    error::Result,
    release::{EVALUATION_FILE, MANIFEST_FILE, MISCLASSIFICATIONS_FILE, ReleaseManifest},
    run_metadata::CORPUS_FILE,
};

const ACCESS_LOG_FILE: &str = "holdout-looks.jsonl";

impl Pipeline {
    /// Scores the model in `model_directory`, logs any holdout access, and updates the model card if
    /// the model is in the output directory.
    ///
    /// # Errors
    /// If the model or the corpus is missing or corrupt, or a message cannot be scored.
    pub fn evaluate(&self, policy: RunPolicy, model_directory: &Path, scope: Scope) -> Result<()> {
        self.require_path(model_directory, "export")?;
        let model = Arc::new(Model::load_on(model_directory, self.options.device)?);
        let (corpus, config) = (self.open_corpus()?, &self.config.evaluation);
        let inputs = Settings::default()
            .with("the model", model.digest())
            .with("the corpus", corpus.manifest().digest())
            .with("the sources", corpus.manifest().inputs)
            .with("evaluation", config);
        let stage = (self
            .acquire_stage("evaluate", self.evaluation_directory(model.id(), scope))?)
        .with_subject(&format!("{} with model {}", scope.name(), model.id()));
        stage.run(policy, inputs, |directory| {
            self.log_if_of_another_corpus(model_directory, corpus.manifest())?;
            let holdouts = if scope == Scope::Holdouts { corpus.holdouts()? } else { Vec::new() };
            self.log_holdout_access(&model, &holdouts)?;
            let (evaluation, misclassifications) =
                phishcheck_report::evaluate(&model, &corpus, &holdouts, config)?;
            store::replace_directory(directory, |new| {
                store::write_json(&new.join(EVALUATION_FILE), &evaluation)?;
                store::write_json(&new.join(MISCLASSIFICATIONS_FILE), &misclassifications)
            })?;
            self.log(format!("{evaluation}\n"));
            self.update_card(model_directory, model.id())
        })
    }

    /// A rebuild can move mail that the model was trained on into the splits that it is scored on.
    fn log_if_of_another_corpus(&self, model_directory: &Path, corpus: &Manifest) -> Result<()> {
        let path = model_directory.join(CORPUS_FILE);
        if path.exists() && store::read_json::<Manifest>(&path)?.digest() != corpus.digest() {
            self.log(
                "evaluate: the model was trained on another corpus, and may have seen this mail",
            );
        }
        Ok(())
    }

    /// Written before the scoring, so that an interrupted evaluation still counts.
    fn log_holdout_access(&self, model: &Model, holdouts: &[Split<Holdout>]) -> Result<()> {
        if holdouts.is_empty() {
            return Ok(());
        }
        let digests = holdouts.iter().map(|split| (split.name(), json!(split.digest())));
        let access = json!({
            "unix_time": SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            "model": model.id(),
            "run": model.config().record["run"],
            "threshold": self.config.evaluation.threshold,
            "holdouts": digests.collect::<Value>(),
        });
        let path = self.output_path(ACCESS_LOG_FILE);
        let earlier = if path.exists() { store::read(&path)? } else { Vec::new() };
        // A truncated last line is an access too, and keeps its own line.
        let earlier = String::from_utf8_lossy(&earlier);
        let mut lines: Vec<_> = earlier.lines().filter(|line| !line.trim().is_empty()).collect();
        let access = access.to_string();
        lines.push(&access);
        store::write_with(&path, |file| {
            lines.iter().try_for_each(|line| writeln!(file, "{line}"))
        })?;
        self.log(format!("evaluate: holdout access {}, logged in {}", lines.len(), path.display()));
        Ok(())
    }

    /// Puts the metrics on the card of a model in the output directory; any other is only read.
    fn update_card(&self, directory: &Path, model: &str) -> Result<()> {
        let canonicalize = |path: &Path| fs::canonicalize(path).map_err(StoreError::reading(path));
        if !directory.join(MANIFEST_FILE).exists()
            || !canonicalize(directory)?.starts_with(canonicalize(&self.options.output_directory)?)
        {
            return Ok(());
        }
        let evaluation = self.find_evaluation(model)?.map(|stored| stored.evaluation);
        self.acquire_stage("export", self.model_directory())?.amend(|| {
            // Another export may have replaced the directory while this model was scored.
            if ReleaseManifest::read(directory)?.model != model {
                return Ok(());
            }
            self.describe_model(directory, evaluation.as_ref())
        })
    }
}

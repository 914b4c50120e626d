//! What an exported model carries besides its weights (metrics, card and manifest), and where its
//! evaluations are stored.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use phishcheck_model::{DeviceChoice, Model, ModelFiles};
use phishcheck_report::{Evaluation, ModelCard};
use phishcheck_store::{self as store, Digest, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Pipeline, cache::hash_files, error::Result, run_metadata::CORPUS_FILE, stages::DOMAIN_LISTS_KEY,
};

pub(crate) const CARD_FILE: &str = "README.md";
pub(crate) const MANIFEST_FILE: &str = "manifest.json";
pub(crate) const EVALUATION_FILE: &str = "evaluation.json";
/// The one file that quotes mail. It never enters a model directory.
pub(crate) const MISCLASSIFICATIONS_FILE: &str = "mistakes.json";
const VERSION: u32 = 1;

/// Which splits an evaluation opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Validation only.
    Validation,
    /// Validation and every holdout.
    Holdouts,
}

impl Scope {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Holdouts { "holdouts" } else { "validation" }
    }
}

pub(crate) struct StoredEvaluation {
    pub evaluation: Evaluation,
    pub directory: PathBuf,
}

/// A model directory's `manifest.json`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReleaseManifest {
    version: u32,
    /// The model's identifier.
    pub model: String,
    /// The model whose metrics the card shows.
    metrics_of: Option<String>,
    /// Whether that is another model, which only `--allow-other-metrics` permits.
    metrics_overridden: bool,
    /// The hash of each file that belongs to the model.
    pub files: BTreeMap<String, Digest>,
}

impl ReleaseManifest {
    pub fn read(model_directory: &Path) -> Result<Self> {
        Ok(store::read_versioned(&model_directory.join(MANIFEST_FILE), VERSION)?)
    }
}

impl Pipeline {
    /// Each model and scope has its own directory, so no evaluation overwrites another.
    pub(crate) fn evaluation_directory(&self, model: &str, scope: Scope) -> PathBuf {
        self.output_path("evaluation").join(model).join(scope.name())
    }

    /// Finds the evaluation of `model` on the current corpus that has the most splits.
    pub(crate) fn find_evaluation(&self, model: &str) -> Result<Option<StoredEvaluation>> {
        for scope in [Scope::Holdouts, Scope::Validation] {
            let directory = self.evaluation_directory(model, scope);
            if directory.exists() {
                let evaluation = Evaluation::read(&directory.join(EVALUATION_FILE))?;
                if evaluation.is_of(self.open_corpus()?.manifest()) {
                    return Ok(Some(StoredEvaluation { evaluation, directory }));
                }
            }
        }
        Ok(None)
    }

    /// Writes the metrics, the card and the manifest of the model in `directory`.
    pub(crate) fn describe_model(
        &self,
        directory: &Path,
        evaluation: Option<&Evaluation>,
    ) -> Result<()> {
        let model_files = ModelFiles::read(directory)?;
        let model = Model::from_files(model_files.clone(), DeviceChoice::Cpu)?;
        let names: Vec<_> =
            model_files.names().chain([CARD_FILE, CORPUS_FILE, EVALUATION_FILE]).collect();
        let (id, config) = (model.id(), model.config());
        let metrics_overridden = evaluation.is_some_and(|evaluation| evaluation.model != id);
        if let Some(evaluation) = evaluation {
            let mut record = config.record.as_object().cloned().unwrap_or_default();
            record.insert("metrics".into(), summarise_metrics(evaluation, metrics_overridden));
            model_files.with_record(record.into())?.write(directory)?;
            store::write_json(&directory.join(EVALUATION_FILE), evaluation)?;
        }

        let hyperparameters = Settings::default()
            .with("shape", model.shape())
            .with("preparation", config.preparation)
            .with("precision", config.precision)
            .with("int8", config.int8)
            .with("", &config.record["dials"])
            .with("training.status", &config.record["training"]["status"]);
        let corpus = Some(directory.join(CORPUS_FILE)).filter(|path| path.exists());
        let corpus = corpus.map(|path| store::read_json(&path)).transpose()?;
        let name =
            config.record["configuration"].as_str().map_or_else(|| self.name(), str::to_owned);
        let card = ModelCard {
            name: &format!("phishcheck-{name}"),
            model: id,
            hyperparameters: &hyperparameters.pairs(),
            manifest: corpus.as_ref(),
            domain_credit: config.record[DOMAIN_LISTS_KEY]["credit"].as_str(),
            evaluation,
        };
        store::write(&directory.join(CARD_FILE), card.markdown())?;

        // By name, so that a stray file in the directory is never published.
        let mut files = hash_files(directory)?;
        files.retain(|name, _| names.contains(&name.as_str()));
        let manifest = ReleaseManifest {
            version: VERSION,
            model: id.to_owned(),
            metrics_of: evaluation.map(|evaluation| evaluation.model.clone()),
            metrics_overridden,
            files,
        };
        Ok(store::write_json(&directory.join(MANIFEST_FILE), &manifest)?)
    }
}

fn summarise_metrics(evaluation: &Evaluation, overridden: bool) -> Value {
    let splits = evaluation.splits().map(|split| {
        let metrics = &split.metrics;
        let metrics = json!({
            "recall": metrics.recall,
            "precision": metrics.precision,
            "f1": metrics.f1,
            "roc_auc": metrics.roc_auc,
        });
        (split.name.clone(), metrics)
    });
    json!({
        "model": evaluation.model,
        "overridden": overridden,
        "threshold": evaluation.config.threshold,
        "splits": splits.collect::<Value>(),
    })
}

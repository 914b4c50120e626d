//! Makes a model directory from a fine-tuning run.

use std::{fs, path::Path};

use phishcheck_corpus::Manifest;
use phishcheck_encoder_burn::{DeviceChoice, Weights, open_device};
use phishcheck_model::{Model, ModelParts, NGRAMS_FILE};
use phishcheck_report::Evaluation;
use phishcheck_store::{self as store, Digest, Settings, StoreError};
use phishcheck_trainer::calibrate;
use serde_json::json;

use super::{ngram::FittedNgrams, validate_run_name};
use crate::{
    Pipeline, PipelineError, RunPolicy,
    error::Result,
    release::{EVALUATION_FILE, ReleaseManifest},
    run_metadata::{CORPUS_FILE, METADATA_FILE, TrainedWeights},
};

/// Metrics for the model card that the caller names, in place of the model's own.
#[derive(Clone, Debug)]
pub struct CardMetrics {
    /// The metrics.
    pub evaluation: Evaluation,
    /// Whether they may be of another model. The card, config and manifest then say so.
    pub allow_other_model: bool,
}

impl Pipeline {
    /// Replaces [`Self::model_directory`] with the model of the fine-tuning run called `run`.
    ///
    /// # Errors
    /// If an input is missing or of another corpus, or `metrics` are of another model.
    pub fn export(&self, policy: RunPolicy, run: &str, metrics: Option<CardMetrics>) -> Result<()> {
        let export = Export::open(self, run)?;
        let calibration = self.config.calibration.as_ref();
        let domain_lists = self.hash_domain_lists()?;
        let needs_corpus = calibration.is_some() || domain_lists.is_some();
        let corpus = needs_corpus.then(|| self.open_corpus()).transpose()?;
        let ngrams = export.ngrams.as_ref().map(|fitted| Digest::of(fitted.ngrams.as_bytes()));
        let inputs = Settings::default()
            .with("the n-gram path", ngrams)
            .with("calibration", calibration)
            .with("the corpus", corpus.map(|corpus| corpus.manifest().digest()))
            .with("the sources", export.read_corpus_manifest()?.inputs)
            .with("the domain lists", domain_lists)
            .with("the run", run)
            .with("the checkpoint", export.checkpoint)
            .with("export", self.config.export);
        self.acquire_stage("export", self.model_directory())?
            .run(policy, inputs, |directory| export.write(directory, metrics))
    }

    /// Replaces `directory` with the exported model's own files and its card, for embedding.
    ///
    /// # Errors
    /// If there is no export, it has no n-gram component, or a file cannot be copied.
    pub fn copy_model(&self, directory: &Path) -> Result<()> {
        let model = self.model_directory();
        let mut files = ReleaseManifest::read(&model)?.files;
        files.retain(|name, _| ![CORPUS_FILE, EVALUATION_FILE].contains(&name.as_str()));
        ensure!(files.contains_key(NGRAMS_FILE), "a built-in model needs an [ngram] table");
        store::replace_directory(directory, |new| {
            let copy = |name| fs::copy(model.join(name), new.join(name)).map(drop);
            files.keys().try_for_each(copy).map_err(StoreError::writing(directory))
        })?;
        self.log(format!("export: copied to {}", directory.display()));
        Ok(())
    }

    /// Describes the model in `directory`, which proves that it loads, and returns its identifier.
    pub(crate) fn finish_model(
        &self,
        directory: &Path,
        metrics: Option<CardMetrics>,
    ) -> Result<String> {
        let id = Model::load(directory)?.id().to_owned();
        let evaluation = match metrics {
            Some(CardMetrics { evaluation, allow_other_model }) => {
                ensure!(
                    evaluation.model == id || allow_other_model,
                    "the metrics are of model {}, and this is {id}: evaluate it, or pass \
                     --allow-other-metrics",
                    evaluation.model
                );
                Some(evaluation)
            }
            None => self.find_evaluation(&id)?.map(|stored| stored.evaluation),
        };
        self.describe_model(directory, evaluation.as_ref())?;
        Ok(id)
    }
}

/// The inputs of one export.
pub(super) struct Export<'a> {
    pipeline: &'a Pipeline,
    run: &'a str,
    trained: TrainedWeights,
    checkpoint: Digest,
    ngrams: Option<FittedNgrams>,
}

impl<'a> Export<'a> {
    pub fn open(pipeline: &'a Pipeline, run: &'a str) -> Result<Self> {
        validate_run_name(run)?;
        let directory = pipeline.finetune_directory(run);
        pipeline.require_path(&directory.join(METADATA_FILE), &format!("finetune --run {run}"))?;
        let trained = TrainedWeights::open(&directory)?;
        let ngrams = pipeline.load_ngrams(trained.metadata.preprocessing)?;
        let checkpoint = Digest::of_file(&trained.weights_file)?;
        Ok(Self { pipeline, run, trained, checkpoint, ngrams })
    }

    /// Replaces `directory` atomically.
    pub fn write(&self, directory: &Path, metrics: Option<CardMetrics>) -> Result<()> {
        self.trained.log_if_unfinished(self.pipeline);
        let files = self.pipeline.add_evidence(self.build_parts()?.to_files())?;
        let corpus = self.read_corpus_manifest()?;
        let id = store::replace_directory(directory, |new| {
            store::write_json(&new.join(CORPUS_FILE), &corpus)?;
            files.write(new)?;
            drop(files);
            self.pipeline.finish_model(new, metrics)
        })?;
        self.pipeline.log(format!("export: model {id} is in {}", directory.display()));
        Ok(())
    }

    /// The manifest of the run's corpus: the current one if it has the same training rows, since its
    /// credits and holdouts may be newer.
    fn read_corpus_manifest(&self) -> Result<Manifest> {
        let path = self.pipeline.finetune_directory(self.run).join(CORPUS_FILE);
        let trained_on: Manifest = store::read_json(&path)?;
        let current = self.pipeline.find_corpus()?.map(|corpus| corpus.manifest().clone());
        Ok(current
            .filter(|current| current.training_digest() == trained_on.training_digest())
            .unwrap_or(trained_on))
    }

    fn build_parts(&self) -> Result<ModelParts> {
        let TrainedWeights { metadata, tokenizer, weights_file, summary } = &self.trained;
        let head = metadata
            .head
            .ok_or_else(|| invalid!("{} has no classifier", weights_file.display()))?;
        let classifier =
            Weights::parse(&store::read(weights_file)?, &open_device(DeviceChoice::Cpu)?)
                .and_then(|mut weights| weights.classifier(metadata.shape, head))
                .map_err(PipelineError::loading(weights_file))?;
        let config = &self.pipeline.config;
        let metadata = (metadata.clone())
            .with("ngram", &self.ngrams.as_ref().map(|fitted| &fitted.hyperparameters))
            .with("calibration", &config.calibration);
        let record = json!({
            "configuration": self.pipeline.name(),
            "run": self.run,
            "checkpoint": self.checkpoint,
            "dials": metadata.hyperparameters,
            "training": summary,
        });
        let mut parts = ModelParts {
            config: config.export.to_model_config(metadata.preprocessing, record),
            tokenizer: tokenizer.tokenizer().clone(),
            classifier: classifier.into(),
            ngrams: self.ngrams.as_ref().map(|fitted| fitted.ngrams.clone()),
        };
        if let Some(calibration) = &config.calibration {
            // On the model as it ships, after any rounding of its weights.
            let model = Model::from_files(parts.to_files(), self.pipeline.options.device)?;
            let validation = self.pipeline.open_corpus()?.validation()?;
            parts.config.calibration = calibrate(&model, &validation, calibration)?;
        }
        Ok(parts)
    }
}

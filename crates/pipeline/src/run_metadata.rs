//! The files that make trained weights usable without the configuration or the earlier stages.

use std::{
    fs,
    path::{Path, PathBuf},
};

use phishcheck_bpe::Tokenizer;
use phishcheck_encoder_burn::{EncoderConfig, Head};
use phishcheck_model::{CONFIG_FILE, Model, Preprocessing, WEIGHTS_FILE};
use phishcheck_store::{self as store, Digest, Settings, StoreError};
use phishcheck_trainer::{MailTokenizer, Outcome, Summary};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Pipeline, PipelineError, error::Result, overrides::to_json};

pub(crate) const METADATA_FILE: &str = "recipe.json";
/// A copy of the manifest of the corpus that the weights were trained on.
pub(crate) const CORPUS_FILE: &str = "corpus.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunMetadata {
    version: u32,
    pub shape: EncoderConfig,
    #[serde(rename = "preparation")]
    pub preprocessing: Preprocessing,
    /// `None` for a pretrained encoder.
    pub head: Option<Head>,
    /// The hyperparameters of each stage so far, by the stage's name.
    #[serde(rename = "dials")]
    pub hyperparameters: Map<String, Value>,
}

impl RunMetadata {
    pub fn new(shape: EncoderConfig, preprocessing: Preprocessing) -> Self {
        Self { version: VERSION, shape, preprocessing, head: None, hyperparameters: Map::new() }
    }

    /// Adds the hyperparameters of `stage`, unless they serialise as null.
    pub fn with(mut self, stage: &str, hyperparameters: &impl Serialize) -> Self {
        self.hyperparameters.insert(stage.to_owned(), to_json(hyperparameters));
        self.hyperparameters.retain(|_, value| !value.is_null());
        self
    }

    pub fn write(&self, tokenizer: &Tokenizer, directory: &Path) -> Result<()> {
        store::write(&directory.join(phishcheck_model::TOKENIZER_FILE), tokenizer.to_json())?;
        Ok(store::write_json(&directory.join(METADATA_FILE), self)?)
    }

    fn check_encoder(&self, expected: &Self, directory: &Path) -> Result<()> {
        let describe = |metadata: &Self| {
            Settings::default().with("", metadata.shape).with("preparation", metadata.preprocessing)
        };
        let differences = describe(expected).differences(&describe(self)).join("; ");
        let path = directory.display();
        ensure!(
            differences.is_empty(),
            "{path} holds another encoder than the config's: {differences}"
        );
        Ok(())
    }
}

/// Trained weights with their tokenizer.
pub(crate) struct TrainedWeights {
    pub metadata: RunMetadata,
    pub tokenizer: MailTokenizer,
    /// The best weights, or else the last.
    pub weights_file: PathBuf,
    /// `None` unless the directory is that of a training run.
    pub summary: Option<Summary>,
}

impl TrainedWeights {
    /// Opens the directory of a training run, finished or not, or of an import.
    pub fn open(directory: &Path) -> Result<Self> {
        let metadata: RunMetadata = store::read_versioned(&directory.join(METADATA_FILE), VERSION)?;
        let tokenizer = MailTokenizer::load(directory, metadata.preprocessing)?;
        let (weights_file, summary) = match Outcome::read(directory)? {
            Some(outcome) => (outcome.weights().to_owned(), Some(outcome.summary)),
            None => (find_weights_file(directory)?, None),
        };
        Ok(Self { metadata, tokenizer, weights_file, summary })
    }

    /// Opens an encoder of the `expected` shape and preprocessing. `directory` is a run, an import, a
    /// model directory, or only a tokenizer and a safetensors file.
    pub fn open_encoder(directory: &Path, expected: &RunMetadata) -> Result<Self> {
        if directory.join(METADATA_FILE).exists() {
            let run = Self::open(directory)?;
            run.metadata.check_encoder(expected, directory)?;
            return Ok(run);
        }
        let weights_file = find_weights_file(directory)?;
        if directory.join(CONFIG_FILE).exists() {
            let model = Model::load(directory)?;
            RunMetadata::new(model.shape(), model.config().preparation)
                .check_encoder(expected, directory)?;
        } else {
            check_layer_count(&weights_file, expected.shape.layers)?;
        }
        let tokenizer = MailTokenizer::load(directory, expected.preprocessing)?;
        Ok(Self { metadata: expected.clone(), tokenizer, weights_file, summary: None })
    }

    /// Like [`Self::open_encoder`] for weights from outside the pipeline, recorded by hash.
    pub fn open_external_encoder(directory: &Path, expected: &RunMetadata) -> Result<Self> {
        let mut encoder = Self::open_encoder(directory, expected)?;
        let digests = json!({
            "weights": Digest::of_file(&encoder.weights_file)?,
            "tokenizer": Digest::of(encoder.tokenizer.tokenizer().to_json().as_bytes()),
        });
        encoder.metadata = encoder.metadata.with("pretrained", &digests);
        Ok(encoder)
    }

    pub fn log_if_unfinished(&self, pipeline: &Pipeline) {
        if let Some(summary) = self.summary.as_ref().filter(|run| !run.status.is_complete()) {
            let path = self.weights_file.display();
            pipeline.log(format!("Using {path} from an unfinished run: {summary}"));
        }
    }
}

/// Returns `model.safetensors` in `directory`, or else its only safetensors file.
fn find_weights_file(directory: &Path) -> Result<PathBuf> {
    if directory.join(WEIGHTS_FILE).exists() {
        return Ok(directory.join(WEIGHTS_FILE));
    }
    let entries = fs::read_dir(directory).map_err(StoreError::reading(directory))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "safetensors"));
    ensure!(
        paths.len() == 1,
        "{} holds no checkpoint yet and {} .safetensors files: expected one, or {WEIGHTS_FILE}",
        directory.display(),
        paths.len()
    );
    Ok(paths.remove(0))
}

/// Loading checks the shape of each tensor that it reads, but would ignore further layers.
fn check_layer_count(weights_file: &Path, expected: usize) -> Result<()> {
    let bytes = store::read(weights_file)?;
    let tensors = SafeTensors::deserialize(&bytes).map_err(PipelineError::loading(weights_file))?;
    let layer_indices = tensors.names().into_iter().filter_map(|name| {
        name.strip_prefix("encoder.blocks.")?.split('.').next()?.parse::<usize>().ok()
    });
    let (actual, path) = (layer_indices.max().map_or(0, |last| last + 1), weights_file.display());
    ensure!(
        actual == expected,
        "{path} has {actual} encoder layers, and model.layers is {expected}"
    );
    Ok(())
}

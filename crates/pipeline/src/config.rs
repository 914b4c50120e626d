//! A configuration file: which sources to read, and a table for each stage.

use std::path::PathBuf;

use phishcheck_encoder_burn::{EncoderConfig, Precision};
use phishcheck_model::{Calibration, ModelConfig, Preprocessing};
use phishcheck_report::EvaluationConfig;
use phishcheck_trainer::{
    CalibrationConfig, FinetuneConfig, NgramConfig, PretrainConfig, SampleWeighting, SmokeConfig,
    TokenizerStageConfig,
};
use serde::{Deserialize, Serialize};

use crate::{PipelineError, error::Result, run_metadata::RunMetadata};

/// A file such as `config/compact.toml`. Its paths are relative to its own directory.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    /// The sources file.
    pub sources: PathBuf,
    /// The data directory, unless `--data` names one.
    pub data: Option<PathBuf>,
    /// A tokenizer and encoder made elsewhere, in place of the tokenizer and pretraining stages.
    pub pretrained: Option<PathBuf>,
    pub model: ModelTable,
    #[serde(default)]
    pub tokenizer: TokenizerStageConfig,
    #[serde(default)]
    pub smoke: SmokeConfig,
    #[serde(default)]
    pub pretrain: PretrainConfig,
    #[serde(default)]
    pub finetune: FinetuneConfig,
    /// Without it, the model is the encoder alone.
    pub ngram: Option<NgramConfig>,
    /// With it, fine-tuning also learns a teacher's predictions.
    #[serde(rename = "distil")]
    pub distillation: Option<DistillationTable>,
    #[serde(default, rename = "balance")]
    pub sample_weighting: SampleWeightingTable,
    /// Without it, the scores are used as they are.
    pub calibration: Option<CalibrationConfig>,
    /// With it, the model has a domain table and evidence weights.
    pub evidence: Option<EvidenceTable>,
    #[serde(default)]
    pub export: ExportTable,
    #[serde(default)]
    pub evaluation: EvaluationConfig,
}

/// The encoder's sizes, but for the vocabulary, which is the tokenizer's.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelTable {
    pub layers: usize,
    #[serde(rename = "width")]
    hidden_size: usize,
    heads: usize,
    ffn: usize,
    #[serde(rename = "positions")]
    max_sequence_length: usize,
    /// How subject and body become text.
    #[serde(default, rename = "preparation")]
    pub preprocessing: Preprocessing,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DistillationTable {
    /// The teacher's fraction of the loss; the labels have the rest.
    #[serde(rename = "share")]
    pub weight: f32,
    /// The teacher's model directory. Default: the n-grams teach.
    pub teacher: Option<PathBuf>,
}

/// How much each train row counts in each stage. Without a table, all count alike.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SampleWeightingTable {
    pub finetune: Option<SampleWeighting>,
    pub ngram: Option<SampleWeighting>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EvidenceTable {
    /// The directory of domain lists.
    pub domains: Option<PathBuf>,
    /// Their publishers and terms, for the model card.
    pub credit: String,
}

impl Default for EvidenceTable {
    fn default() -> Self {
        let credit = "the Majestic Million (Majestic; reported as CC BY 3.0), and the domain lists \
                      of Sublime Security (MIT)";
        Self { domains: None, credit: credit.into() }
    }
}

/// The form in which a model ships.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExportTable {
    /// How the weights are stored.
    pub precision: Precision,
    /// Whether the exported model multiplies in 8-bit integers.
    pub int8: bool,
}

impl ExportTable {
    /// The settings of a model that ships in this form, not yet calibrated.
    pub fn to_model_config(
        self,
        preparation: Preprocessing,
        record: serde_json::Value,
    ) -> ModelConfig {
        let Self { precision, int8 } = self;
        ModelConfig { preparation, precision, int8, calibration: Calibration::default(), record }
    }
}

impl Config {
    /// The encoder before fine-tuning drops any layer.
    pub fn shape(&self) -> EncoderConfig {
        let ModelTable { layers, hidden_size, heads, ffn, max_sequence_length, .. } = self.model;
        let vocabulary = self.tokenizer.vocabulary;
        EncoderConfig { layers, hidden_size, heads, ffn, max_sequence_length, vocabulary }
    }

    /// The metadata of that encoder before any training.
    pub fn encoder_metadata(&self) -> RunMetadata {
        RunMetadata::new(self.shape(), self.model.preprocessing)
    }

    /// The sample weighting of each stage that has one.
    pub fn sample_weightings(&self) -> impl Iterator<Item = &SampleWeighting> {
        let SampleWeightingTable { finetune, ngram } = &self.sample_weighting;
        let calibration = self.calibration.as_ref().map(|calibration| &calibration.balance);
        finetune.iter().chain(ngram).chain(calibration)
    }

    /// Checks the hyperparameters of later stages now, and not after hours of earlier ones.
    pub fn validate(&self) -> Result<()> {
        self.shape().validate().map_err(PipelineError::context("in [model]"))?;
        (self.ngram.iter().try_for_each(NgramConfig::check))
            .map_err(PipelineError::context("in [ngram]"))?;
        if let Some(DistillationTable { weight, teacher }) = &self.distillation {
            ensure!(
                (0.0..=1.0).contains(weight),
                "in [distil]: invalid value {weight} for share: expected from 0 to 1"
            );
            ensure!(
                self.ngram.is_some() || teacher.is_some(),
                "[distil] needs an [ngram] table or a teacher"
            );
        }
        (self.calibration.iter().try_for_each(CalibrationConfig::check))
            .map_err(PipelineError::context("in [calibration]"))?;
        (self.sample_weightings().try_for_each(SampleWeighting::check))
            .map_err(PipelineError::context("in [balance]"))?;
        self.evaluation.check()?;
        self.pretrain.check(&self.shape()).map_err(PipelineError::context("in [pretrain]"))?;
        self.finetune.check(&self.shape()).map_err(PipelineError::context("in [finetune]"))
    }
}

//! The hyperparameters of fine-tuning.

use phishcheck_encoder_burn::{ComputeDtype, EncoderConfig, Head, Pooling};
use serde::{Deserialize, Serialize};

use super::{Decay, OptimiserKind, require, require_fraction, require_nonzero};
use crate::{PretrainConfig, TrainError};

/// How each row's `-log` of the probability on its allowed classes is weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// All rows alike.
    Plain,
    /// By the inverse frequency of the row's label.
    Weighted,
    /// By `(1 - probability) ^ gamma`.
    Focal,
}

/// Where the encoder's weights come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Start {
    /// The file that the caller names. Without one the run is rejected.
    Pretrained,
    /// Random weights.
    Scratch,
}

/// Trains on a random crop of each mail, so that length says nothing about the label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crops {
    /// The minimum number of tokens, not counting `[CLS]` and `[SEP]`; a shorter mail is used
    /// uncropped.
    #[serde(rename = "shortest")]
    pub min_tokens: usize,
    /// The maximum number of tokens, not counting `[CLS]` and `[SEP]`.
    #[serde(rename = "longest")]
    pub max_tokens: usize,
    /// The fraction of crops that start at the mail's first token.
    #[serde(rename = "from_start")]
    pub start_fraction: f64,
    /// Crops lie within this many tokens of the mail's start.
    #[serde(rename = "reach")]
    pub max_end: usize,
}

/// Trains on what the encoder reads at inference: the subject with one window of the body, and
/// short texts among filler.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Augmentation {
    /// The fraction of crops, of either class, that are spliced into legitimate text.
    pub splice_fraction: f64,
    /// With a teacher, a crop that does not start its row is the most unwanted of this many.
    pub candidates: usize,
}

with_hyperparameters! {
    /// The `[finetune]` table.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub struct FinetuneConfig {
        /// How rows are weighed.
        pub loss: Loss,
        /// The focal loss's exponent.
        pub gamma: f32,
        /// Pretrained or random weights.
        pub start: Start,
        /// Keeps only the encoder's first layers.
        pub layers: Option<usize>,
        /// Leaves this many first layers, and then also the embeddings, as they start.
        pub frozen_layers: usize,
        /// 3 for legitimate, phishing and spam; 2 for legitimate and unwanted.
        pub classes: usize,
        /// How the tokens become one vector.
        pub pooling: Pooling,
        /// Also trains on the synthetic rows.
        pub synthetic: bool,
        /// Stops after this many validations in a row without a better F1; 0 for never.
        pub patience: u32,
        /// Batches are padded to a multiple of this many tokens.
        pub pad_multiple: usize,
        /// Trains on random crops, not on each mail's start.
        pub crops: Option<Crops>,
        /// Turns the crops into windows and splices.
        pub augmentation: Option<Augmentation>,
        /// The fraction of training tokens replaced by `[MASK]`.
        pub mask_rate: f64,
        /// Validates on a fixed sample of this many rows, stratified by source and label.
        pub validation_rows: Option<usize>,
        /// Trains on such a sample of the train split. The run is a trial and never a result.
        pub trial_rows: Option<usize>,
    }
}

impl Default for FinetuneConfig {
    fn default() -> Self {
        let pretraining = PretrainConfig::default();
        Self {
            seed: pretraining.seed,
            epochs: 3,
            steps: None,
            batch: 32,
            micro_batch: 16,
            rate: 3e-5,
            warmup: 0.06,
            decay: Decay::Linear,
            final_rate: 0.0,
            optimiser: OptimiserKind::AdamW,
            betas: pretraining.betas,
            epsilon: pretraining.epsilon,
            weight_decay: pretraining.weight_decay,
            clip: pretraining.clip,
            dropout: pretraining.dropout,
            arithmetic: ComputeDtype::Bf16,
            gradient_checkpointing: false,
            average_last: 0,
            validate_every: 1250,
            log_every: pretraining.log_every,
            keep_checkpoints: 1,
            memory_cap_gib: pretraining.memory_cap_gib,
            loss: Loss::Plain,
            gamma: 2.0,
            start: Start::Pretrained,
            layers: None,
            frozen_layers: 0,
            classes: 3,
            pooling: Pooling::First,
            synthetic: false,
            patience: 2,
            pad_multiple: 8,
            crops: None,
            augmentation: None,
            mask_rate: 0.0,
            validation_rows: None,
            trial_rows: None,
        }
    }
}

impl FinetuneConfig {
    /// Validates the table for an encoder of this shape.
    ///
    /// # Errors
    ///
    /// Returns [`TrainError::InvalidValue`] for the first value that is out of range.
    pub fn check(&self, shape: &EncoderConfig) -> Result<(), TrainError> {
        shape.validate()?;
        self.hyperparameters().check()?;
        let layers = self.shape(shape).layers;
        let constraint = format!("from 1 to the encoder's {}", shape.layers);
        require((1..=shape.layers).contains(&layers), "layers", layers, constraint)?;
        let constraint = format!("at most the {layers} layers in use");
        require(self.frozen_layers <= layers, "frozen_layers", self.frozen_layers, constraint)?;
        require(matches!(self.classes, 2 | 3), "classes", self.classes, "2 or 3")?;
        require(
            self.gamma >= 0.0 && self.gamma.is_finite(),
            "gamma",
            self.gamma,
            "a number from 0 up",
        )?;
        let divides = shape.max_sequence_length.is_multiple_of(self.pad_multiple);
        let constraint =
            format!("a divisor of the encoder's {} positions", shape.max_sequence_length);
        require(divides, "pad_multiple", self.pad_multiple, constraint)?;
        require_fraction(self.mask_rate, "mask_rate")?;
        require_nonzero(self.validation_rows, "validation_rows")?;
        require_nonzero(self.trial_rows, "trial_rows")?;
        if let Some(augmentation @ Augmentation { splice_fraction, candidates }) = self.augmentation
        {
            require(
                self.crops.is_some(),
                "augmentation",
                augmentation,
                "unset unless crops is set",
            )?;
            require_fraction(splice_fraction, "augmentation.splice_fraction")?;
            require(candidates > 0, "augmentation.candidates", candidates, "at least 1")?;
        }
        let Some(Crops { min_tokens, max_tokens, start_fraction, max_end }) = self.crops else {
            return Ok(());
        };
        let capacity = shape.max_sequence_length - 2;
        require(
            max_tokens <= capacity,
            "crops.longest",
            max_tokens,
            format!("at most {capacity} for this encoder"),
        )?;
        require(
            (1..=max_tokens).contains(&min_tokens),
            "crops.shortest",
            min_tokens,
            "from 1 to crops.longest",
        )?;
        require(max_end >= max_tokens, "crops.reach", max_end, "at least crops.longest")?;
        require_fraction(start_fraction, "crops.from_start")
    }

    /// The shape of the classifier that a run makes from an encoder of this shape.
    pub fn shape(&self, encoder: &EncoderConfig) -> EncoderConfig {
        EncoderConfig { layers: self.layers.unwrap_or(encoder.layers), ..*encoder }
    }

    /// The head of that classifier.
    pub fn head(&self) -> Head {
        Head { classes: self.classes, pooling: self.pooling }
    }
}

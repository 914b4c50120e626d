//! The hyperparameters of masked-language pretraining.

use phishcheck_encoder_burn::{ComputeDtype, EncoderConfig};
use serde::{Deserialize, Serialize};

use super::{Decay, OptimiserKind, require, require_fraction, require_nonzero};
use crate::TrainError;

with_hyperparameters! {
    /// The `[pretrain]` table.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    pub struct PretrainConfig {
        /// Tokens a window, `[CLS]` included; all of the encoder's positions if unset.
        pub window: Option<usize>,
        /// The fraction of tokens to predict.
        pub mask_rate: f64,
        /// The number of fixed windows that each validation scores.
        pub validation_windows: usize,
        /// Also reads the text of the train split.
        pub train_text: bool,
        /// With `train_text`, also reads its synthetic rows.
        pub synthetic: bool,
        /// Takes no more than this from the start of each document.
        pub tokens_per_document: Option<usize>,
        /// Starts the decoder's bias at each token's log frequency.
        pub frequency_bias: bool,
    }
}

impl Default for PretrainConfig {
    fn default() -> Self {
        Self {
            seed: 42,
            epochs: 12,
            steps: None,
            batch: 256,
            micro_batch: 24,
            rate: 1.5e-4,
            warmup: 0.06,
            decay: Decay::Cosine,
            final_rate: 0.1,
            optimiser: OptimiserKind::AdamW,
            betas: [0.9, 0.98],
            epsilon: 1e-6,
            weight_decay: 0.01,
            clip: 1.0,
            dropout: 0.1,
            arithmetic: ComputeDtype::Bf16,
            gradient_checkpointing: false,
            average_last: 0,
            validate_every: 500,
            log_every: 20,
            keep_checkpoints: 3,
            memory_cap_gib: 20.0,
            window: None,
            mask_rate: 0.15,
            validation_windows: 64,
            train_text: false,
            synthetic: false,
            tokens_per_document: None,
            frequency_bias: false,
        }
    }
}

impl PretrainConfig {
    /// Validates the table for an encoder of this shape.
    ///
    /// # Errors
    ///
    /// Returns [`TrainError::InvalidValue`] for the first value that is out of range.
    pub fn check(&self, shape: &EncoderConfig) -> Result<(), TrainError> {
        shape.validate()?;
        self.hyperparameters().check()?;
        let constraint = format!("from 3 to the encoder's {} positions", shape.max_sequence_length);
        require(
            (3..=shape.max_sequence_length).contains(&self.window(shape)),
            "window",
            self.window(shape),
            constraint,
        )?;
        require(self.mask_rate > 0.0, "mask_rate", self.mask_rate, "above 0")?;
        require_fraction(self.mask_rate, "mask_rate")?;
        require(self.validation_windows > 0, "validation_windows", 0, "at least 1")?;
        require(
            self.train_text || !self.synthetic,
            "synthetic",
            true,
            "off unless train_text is on",
        )?;
        require_nonzero(self.tokens_per_document, "tokens_per_document")
    }

    pub(crate) fn window(&self, shape: &EncoderConfig) -> usize {
        self.window.unwrap_or(shape.max_sequence_length)
    }
}

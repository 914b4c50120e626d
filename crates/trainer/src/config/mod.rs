//! The hyperparameters of pretraining and fine-tuning. Every default is the study's.

/// Declares the hyperparameters that both objectives have, in front of the struct's own. They are
/// spliced in, not nested, so that a config file has one flat table and each objective its own
/// defaults.
macro_rules! with_hyperparameters {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        $visibility struct $name {
            /// Decides initial weights, order, masks, crops and dropout.
            pub seed: u64,
            /// Passes over the data, unless `steps` is set.
            pub epochs: u64,
            /// The length of the schedule in optimiser steps, in place of `epochs`.
            pub steps: Option<u64>,
            /// Rows an optimiser step, rounded up to a multiple of `micro_batch`.
            pub batch: usize,
            /// Rows a forward pass.
            pub micro_batch: usize,
            /// The peak learning rate. A run that is not finished may be resumed with another.
            pub rate: f64,
            /// The fraction of the steps over which the learning rate rises to its peak.
            pub warmup: f64,
            /// How the rate falls after the warm-up.
            pub decay: crate::Decay,
            /// The fraction of the peak rate at which the decay ends.
            pub final_rate: f64,
            /// The update rule.
            pub optimiser: crate::OptimiserKind,
            /// AdamW's two decay factors.
            pub betas: [f32; 2],
            /// AdamW's guard against division by zero.
            pub epsilon: f32,
            /// Decoupled weight decay; biases and LayerNorm get none.
            pub weight_decay: f32,
            /// The largest norm of all gradients together.
            pub clip: f32,
            /// The fraction of activations dropped.
            pub dropout: f32,
            /// The precision of matrix multiplications. Weights and optimiser state are always f32.
            pub arithmetic: phishcheck_encoder_burn::ComputeDtype,
            /// Keeps only each block's input, and runs the block again in the backward pass.
            pub gradient_checkpointing: bool,
            /// The weights exported are the mean over this many last steps; 0 for none.
            pub average_last: u64,
            /// Steps between validations, each of which saves a checkpoint.
            pub validate_every: u64,
            /// Steps between rows of the metric log.
            pub log_every: u64,
            /// How many checkpoints are kept.
            pub keep_checkpoints: usize,
            /// The run saves and stops when it holds more memory than this.
            pub memory_cap_gib: f64,
            $($own)*
        }

        impl $name {
            /// The shared hyperparameters alone.
            #[allow(dead_code, reason = "`Hyperparameters` itself has no use for it")]
            pub(crate) fn hyperparameters(&self) -> crate::config::Hyperparameters {
                with_hyperparameters!(@copy self: seed epochs steps batch micro_batch rate warmup decay
                    final_rate optimiser betas epsilon weight_decay clip dropout arithmetic
                    gradient_checkpointing average_last validate_every log_every keep_checkpoints
                    memory_cap_gib)
            }
        }
    };
    (@copy $config:ident: $($key:ident)*) => {
        crate::config::Hyperparameters { $($key: $config.$key),* }
    };
}

mod finetune;
mod pretrain;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::TrainError;
pub use finetune::{Augmentation, Crops, FinetuneConfig, Loss, Start};
pub use pretrain::PretrainConfig;

/// How the learning rate falls from its peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decay {
    /// Half a cosine wave.
    Cosine,
    /// A straight line.
    Linear,
}

/// The rule that turns gradients into updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptimiserKind {
    /// AdamW on every parameter.
    AdamW,
    /// Muon on the blocks' matrices, scaled to AdamW's step size so that one rate serves both, and
    /// AdamW elsewhere.
    Muon,
}

with_hyperparameters! {
    /// The hyperparameters that both objectives share.
    #[derive(Clone, Copy, Debug)]
    pub(crate) struct Hyperparameters {}
}

impl Hyperparameters {
    /// The rows that an optimiser step really takes: accumulation steps round up.
    pub fn effective_batch_size(&self) -> usize {
        self.batch.next_multiple_of(self.micro_batch)
    }

    fn check(&self) -> Result<(), TrainError> {
        let counts = [
            ("epochs", self.epochs),
            ("steps", self.steps.unwrap_or(1)),
            ("batch", self.batch as u64),
            ("micro_batch", self.micro_batch as u64),
            ("validate_every", self.validate_every),
            ("log_every", self.log_every),
            ("keep_checkpoints", self.keep_checkpoints as u64),
        ];
        for (key, count) in counts {
            require(count > 0, key, count, "at least 1")?;
        }
        let positive = [
            ("rate", self.rate),
            ("epsilon", self.epsilon.into()),
            ("clip", self.clip.into()),
            ("memory_cap_gib", self.memory_cap_gib),
        ];
        for (key, value) in positive {
            require(value > 0.0 && value.is_finite(), key, value, "a number above 0")?;
        }
        let [beta1, beta2] = self.betas;
        for (key, value) in [("betas", beta1), ("betas", beta2), ("dropout", self.dropout)] {
            require((0.0..1.0).contains(&value), key, value, "at least 0 and below 1")?;
        }
        require_fraction(self.warmup, "warmup")?;
        require_fraction(self.final_rate, "final_rate")?;
        require_fraction(self.weight_decay.into(), "weight_decay")
    }
}

/// Returns [`TrainError::InvalidValue`] for `key` and `value` unless `is_valid`.
pub(crate) fn require(
    is_valid: bool,
    key: &'static str,
    value: impl fmt::Debug,
    constraint: impl Into<String>,
) -> Result<(), TrainError> {
    if is_valid {
        return Ok(());
    }
    let value = format!("{value:?}");
    Err(TrainError::InvalidValue { key, value, constraint: constraint.into() })
}

/// Requires `value` to be in `[0, 1]`.
pub(crate) fn require_fraction(value: f64, key: &'static str) -> Result<(), TrainError> {
    require((0.0..=1.0).contains(&value), key, value, "from 0 to 1")
}

/// Requires `value` to be unset or at least 1.
pub(crate) fn require_nonzero(value: Option<usize>, key: &'static str) -> Result<(), TrainError> {
    require(value != Some(0), key, 0, "at least 1")
}

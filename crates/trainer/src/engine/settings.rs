//! Which hyperparameters a resume must keep.

use phishcheck_store::Settings;
use serde::Serialize;

use crate::config::Hyperparameters;

/// The keys that a resume may change: they alter how the work is done or shown, not the result.
const RESUMABLE_KEYS: [&str; 5] =
    ["micro_batch", "gradient_checkpointing", "memory_cap_gib", "log_every", "keep_checkpoints"];

/// The key of the peak learning rate, which a resume may change while steps remain.
pub(super) const LEARNING_RATE_KEY: &str = "rate";

/// The settings of `config` that a resume compares.
pub(crate) fn create_settings(
    config: &impl Serialize,
    hyperparameters: &Hyperparameters,
) -> Settings {
    let batch_size = hyperparameters.effective_batch_size();
    Settings::default().with("", config).with("batch", batch_size).without(&RESUMABLE_KEYS)
}

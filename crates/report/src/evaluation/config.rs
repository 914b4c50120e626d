//! The settings of an evaluation.

use phishcheck_labels::DEFAULT_THRESHOLD;
use phishcheck_metrics::Bootstrap;
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::ReportError;

/// The `[evaluation]` table. A count of zero leaves its part out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluationConfig {
    /// The probability of "unwanted" from which a message is flagged. Default 0.5.
    pub threshold: f64,
    /// Fixes every sample and resample. Default 42.
    pub seed: u64,
    /// Bootstrap resamples behind each interval. Default 1,000.
    pub resamples: usize,
    /// Messages of each split that each component also scores alone. Default 3,000.
    pub component_messages: usize,
    /// Messages timed one by one. Default 100.
    #[serde(rename = "latency_mails")]
    pub latency_messages: usize,
    /// The size of each perturbed sample; that of long messages is half as large. Default 400.
    #[serde(rename = "robustness_mails")]
    pub robustness_messages: usize,
    /// Flagged messages whose highlights are tested. Default 50.
    #[serde(rename = "faithfulness_mails")]
    pub faithfulness_messages: usize,
    /// Misclassifications kept of each kind in each split. Default 10.
    #[serde(rename = "mistakes")]
    pub misclassifications: usize,
}

impl Default for EvaluationConfig {
    fn default() -> Self {
        Self {
            threshold: DEFAULT_THRESHOLD,
            seed: 42,
            resamples: 1000,
            component_messages: 3000,
            latency_messages: 100,
            robustness_messages: 400,
            faithfulness_messages: 50,
            misclassifications: 10,
        }
    }
}

impl EvaluationConfig {
    /// Validates the table.
    ///
    /// # Errors
    /// If `threshold` is not a probability.
    pub fn check(&self) -> Result<(), ReportError> {
        let is_valid = (0.0..=1.0).contains(&self.threshold);
        if is_valid { Ok(()) } else { Err(ReportError::Threshold(self.threshold)) }
    }

    pub(super) fn bootstrap(&self) -> Bootstrap {
        Bootstrap { resamples: self.resamples, seed: self.seed }
    }

    /// A generator of its own for each `stream`, so that results do not depend on threads.
    pub(super) fn random(&self, stream: usize) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(stream as u64);
        random
    }

    /// Up to `size` of the rows that `fit`. The order is drawn before the filter, so that two
    /// models are tried on the same mail as far as `fit` allows.
    pub(super) fn sample<'a, T>(
        &self,
        rows: &'a [T],
        size: usize,
        fit: impl Fn(&T) -> bool,
    ) -> Vec<&'a T> {
        let mut shuffled: Vec<_> = rows.iter().collect();
        shuffled.shuffle(&mut self.random(usize::MAX));
        shuffled.into_iter().filter(|row| fit(row)).take(size).collect()
    }
}

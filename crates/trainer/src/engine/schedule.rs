//! The length of a run and the learning rate of each step.

use std::f64::consts::PI;

use crate::{Decay, config::Hyperparameters};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    hyperparameters: Hyperparameters,
    pub total_steps: u64,
}

impl Schedule {
    pub fn new(hyperparameters: &Hyperparameters, steps_per_epoch: u64) -> Self {
        let total_steps =
            hyperparameters.steps.unwrap_or(hyperparameters.epochs.saturating_mul(steps_per_epoch));
        Self { hyperparameters: *hyperparameters, total_steps }
    }

    /// The rate of the step that follows `done` others.
    pub fn rate(&self, done: u64) -> f64 {
        let Hyperparameters { rate, warmup, decay, final_rate, .. } = self.hyperparameters;
        let (done, total) = (done as f64, self.total_steps as f64);
        let warmup = (warmup * total).round();
        if done < warmup {
            return rate * (done + 1.0) / warmup;
        }
        let progress = (done - warmup) / (total - warmup);
        let height = match decay {
            Decay::Cosine => (1.0 + (PI * progress).cos()) / 2.0,
            Decay::Linear => 1.0 - progress,
        };
        rate * (final_rate + (1.0 - final_rate) * height)
    }

    /// Whether the weights of the step that follows `done` others join the average.
    pub fn averages(&self, done: u64) -> bool {
        self.total_steps - done <= self.hyperparameters.average_last
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FinetuneConfig, PretrainConfig};

    fn assert_rates(schedule: Schedule, expected: &[(u64, f64)]) {
        for &(done, rate) in expected {
            let actual = schedule.rate(done);
            assert!((actual / rate - 1.0).abs() < 1e-4, "after {done} steps: {actual}, not {rate}");
        }
    }

    #[test]
    fn pretraining_warms_up_and_follows_a_cosine_to_a_tenth() {
        let hyperparameters = PretrainConfig { epochs: 10, ..Default::default() }.hyperparameters();
        let expected = [(0, 2.5e-6), (59, 1.5e-4), (295, 1.3023e-4), (530, 8.25e-5), (999, 1.5e-5)];
        assert_rates(Schedule::new(&hyperparameters, 100), &expected);
    }

    #[test]
    fn a_step_count_replaces_the_epochs_and_fine_tuning_decays_linearly() {
        let hyperparameters =
            FinetuneConfig { steps: Some(100), ..Default::default() }.hyperparameters();
        assert_rates(
            Schedule::new(&hyperparameters, 7),
            &[(5, 3e-5), (53, 1.5e-5), (99, 3e-5 / 94.0)],
        );
    }

    #[test]
    fn accumulation_rounds_up() {
        assert_eq!(PretrainConfig::default().hyperparameters().effective_batch_size(), 264);
        assert_eq!(FinetuneConfig::default().hyperparameters().effective_batch_size(), 32);
    }
}

//! One optimiser step: forward, loss, backward, clip, update.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use phishcheck_encoder_burn::{ForwardOptions, Gpu};
use serde::{Deserialize, Serialize};

use super::{
    Batches, Example, Forward, Objective,
    activation_checkpointer::ActivationCheckpointer,
    adamw::AdamW,
    optimiser::{self, GradientSum, OptimizerState, Update},
};
use crate::{ValidationRow, config::Hyperparameters, random::Purpose};

/// What one step saw.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepReport {
    /// The batch's mean loss, before the update.
    pub loss: f32,
    /// The norm of all gradients together, before clipping.
    pub gradient_norm: f32,
    /// The tokens read, without padding.
    pub tokens: u64,
    /// The maximum memory seen in use, in bytes.
    pub memory: u64,
}

impl StepReport {
    /// Whether the step changed nothing, because its loss or gradient was not finite.
    pub fn skipped(&self) -> bool {
        !(self.loss.is_finite() && self.gradient_norm.is_finite())
    }
}

/// An allocation failed, or the run exceeded `memory_cap_gib`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a step does not fit in memory: lower micro_batch")]
pub struct OutOfMemory;

/// The scheduled values of one step.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub done: u64,
    pub rate: f64,
    pub averages: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    updates: u64,
    averaged: u64,
}

/// A network and its optimiser state.
pub(crate) struct TrainState<N> {
    /// Absent during an update, which needs sole ownership to work in place, and after one failed.
    network: Option<N>,
    pub(super) optimizer_states: Vec<OptimizerState>,
    pub(super) counts: Counts,
    hyperparameters: Hyperparameters,
    device: Device,
}

impl Hyperparameters {
    pub fn forward_options(&self) -> ForwardOptions {
        ForwardOptions { compute_dtype: self.arithmetic, ..ForwardOptions::default() }
    }
}

impl<N: Module> TrainState<N> {
    /// `network` must be on the device with autodiff.
    pub fn new(network: N, hyperparameters: &Hyperparameters, device: &Device) -> Self {
        Self {
            optimizer_states: optimiser::new_optimizer_states(
                &network,
                hyperparameters,
                &device.clone().without_autodiff(),
            ),
            network: Some(network),
            counts: Counts::default(),
            hyperparameters: *hyperparameters,
            device: device.clone().autodiff(),
        }
    }

    /// Whether the weights and optimiser state belong to one step. An update works in place, so
    /// one that fails leaves neither the old state nor the new.
    pub(super) fn is_intact(&self) -> bool {
        self.network.is_some()
    }

    pub(super) fn network(&self) -> &N {
        self.network.as_ref().expect("the state is intact")
    }

    pub(super) fn set_network(&mut self, network: N) {
        self.network = Some(network);
    }

    /// The weights to score and to export, outside autodiff.
    pub fn result(&self) -> N {
        match self.counts.averaged {
            0 => self.network().valid(),
            _ => optimiser::averaged(self.network().clone(), &self.optimizer_states).valid(),
        }
    }

    /// Returns `Ok(None)` if the outputs are not finite.
    pub fn validate(
        &self,
        objective: &impl Objective<Network = N>,
    ) -> Result<Option<ValidationRow>, OutOfMemory> {
        let (pass, device) =
            (self.hyperparameters.forward_options(), self.device.clone().without_autodiff());
        catch_out_of_memory(|| {
            #[cfg(test)]
            super::tests::fail_if_requested(super::tests::Phase::Validation);
            Ok(objective.validate(&self.result(), &Forward { pass, device, runner: None }))
        })
    }

    pub fn step<O: Objective<Network = N>>(
        &mut self,
        batches: &mut Batches<O>,
        step: Step,
    ) -> Result<StepReport, OutOfMemory> {
        if !self.is_intact() {
            return Err(OutOfMemory);
        }
        let (report, gradients) = catch_out_of_memory(|| self.gradients(batches, step.done))?;
        if report.skipped() {
            return Ok(report);
        }
        self.counts.updates += 1;
        self.counts.averaged += u64::from(step.averages);
        let Hyperparameters { betas, epsilon, weight_decay, clip, .. } = self.hyperparameters;
        let scale = (clip / (report.gradient_norm + 1e-6)).min(1.0);
        let Counts { updates: step_count, averaged } = self.counts;
        let adamw =
            AdamW { learning_rate: step.rate, betas, epsilon, weight_decay, step_count, scale };
        let update = Update { adamw, averaged };
        let network = self.network.take().expect("the state is intact");
        self.network = Some(catch_out_of_memory(|| {
            let network = update.apply(network, &mut self.optimizer_states, gradients);
            #[cfg(test)]
            super::tests::fail_if_requested(super::tests::Phase::Update);
            Ok(network)
        })?);
        Ok(report)
    }

    fn gradients<O: Objective<Network = N>>(
        &self,
        batches: &mut Batches<O>,
        done: u64,
    ) -> Result<(StepReport, GradientSum), OutOfMemory> {
        let batch = &batches.take(done);
        let terms = |examples: &[O::Example]| examples.iter().map(Example::terms).sum::<usize>();
        let (mut sum, mut losses) = (GradientSum::new(self.optimizer_states.len()), Vec::new());
        let checkpointer =
            Arc::new(ActivationCheckpointer::new(&self.hyperparameters, &self.device));
        let seeds = Purpose::Dropout.seeds(self.hyperparameters.seed, done);
        for (examples, seed) in batch.chunks(self.hyperparameters.micro_batch).zip(seeds) {
            let pass = ForwardOptions {
                dropout: self.hyperparameters.dropout,
                seed,
                ..self.hyperparameters.forward_options()
            };
            let forward =
                Forward { pass, device: self.device.clone(), runner: Some(checkpointer.clone()) };
            let fraction = terms(examples) as f64 / terms(batch) as f64;
            let loss = batches.objective.loss(self.network(), examples, &forward) * fraction;
            checkpointer.backward(&loss, |gradients| sum.add(self.network(), gradients))?;
            losses.push(loss.inner());
        }
        losses.insert(0, sum.sum_of_squares());
        let scalars = Tensor::cat(losses, 0);
        // A GPU runs the above asynchronously, so the next batch is prepared before the read below.
        if Gpu::of(&self.device).is_some() {
            batches.prepare(done + 1);
        }
        let scalars: Vec<f32> = scalars.into_data().iter().collect();
        let report = StepReport {
            gradient_norm: scalars[0].sqrt(),
            loss: scalars[1..].iter().sum(),
            tokens: batch.iter().map(|example| example.ids().len() as u64).sum(),
            memory: checkpointer.peak_memory()?,
        };
        Ok((report, sum))
    }
}

/// An accelerator's runtime reports a failed allocation only by a panic that says so.
pub(super) fn catch_out_of_memory<T>(
    work: impl FnOnce() -> Result<T, OutOfMemory>,
) -> Result<T, OutOfMemory> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(|message| message.to_lowercase());
        let patterns = ["can't allocate", "out of memory", "out of device memory", "out_of_memory"];
        match message {
            Some(message) if patterns.iter().any(|pattern| message.contains(pattern)) => {
                Err(OutOfMemory)
            }
            _ => panic::resume_unwind(payload),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failed_allocation_counts_as_out_of_memory() {
        let failing = |message: &str| catch_out_of_memory::<()>(|| panic!("{message}"));
        assert_eq!(failing("can't allocate buffer of size: 4096"), Err(OutOfMemory));
        assert_eq!(failing("out of device memory allocating 4096 bytes"), Err(OutOfMemory));
        assert!(panic::catch_unwind(|| failing("shapes differ")).is_err());
    }
}

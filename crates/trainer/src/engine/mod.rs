//! The one training loop, and what it asks of an objective.

mod activation_checkpointer;
mod adamw;
pub(crate) mod checkpoint;
mod memory;
mod optimiser;
mod progress;
mod run;
mod schedule;
mod settings;
#[cfg(test)]
mod tests;
mod train_state;

use std::sync::Arc;

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use phishcheck_encoder_burn::{Batch, BlockRunner, ForwardOptions};

use crate::ValidationRow;
pub(crate) use memory::GIB;
pub(crate) use run::{Job, run};
pub(crate) use settings::create_settings;
pub use train_state::{OutOfMemory, StepReport};
pub(crate) use train_state::{Step, TrainState};

/// One row of a batch.
pub(crate) trait Example {
    /// The tokens that the network reads.
    fn ids(&self) -> &[u32];

    /// The number of terms that it adds to the mean loss.
    fn terms(&self) -> usize;
}

/// How and where a forward pass runs.
pub(crate) struct Forward {
    pub pass: ForwardOptions,
    device: Device,
    runner: Option<Arc<dyn BlockRunner>>,
}

impl Forward {
    pub fn batch(&self, examples: &[impl Example], multiple: usize) -> Batch {
        let rows: Vec<_> = examples.iter().map(Example::ids).collect();
        Batch::new(&rows, multiple, &self.device).with_runner(self.runner.clone())
    }
}

/// What is learned, and from which data.
pub(crate) trait Objective {
    type Network: Module;
    type Example: Example;

    fn steps_per_epoch(&self) -> u64;

    /// The batch of the step that follows `done` others: a pure function of that and the seed.
    fn batch(&mut self, done: u64) -> Vec<Self::Example>;

    /// The mean loss of some rows of a batch.
    fn loss(
        &self,
        network: &Self::Network,
        examples: &[Self::Example],
        forward: &Forward,
    ) -> Tensor<1>;

    /// The metrics on held out data, but for the step; `None` if the outputs are not finite.
    fn validate(&self, network: &Self::Network, forward: &Forward) -> Option<ValidationRow>;
}

/// An objective, and the batch that was made ahead of its step.
pub(crate) struct Batches<O: Objective> {
    objective: O,
    ahead: Option<(u64, Vec<O::Example>)>,
}

impl<O: Objective> Batches<O> {
    pub fn new(objective: O) -> Self {
        Self { objective, ahead: None }
    }

    fn prepare(&mut self, done: u64) {
        self.ahead = Some((done, self.objective.batch(done)));
    }

    fn take(&mut self, done: u64) -> Vec<O::Example> {
        let ahead = self.ahead.take().filter(|(step, _)| *step == done);
        ahead.map_or_else(|| self.objective.batch(done), |(_, batch)| batch)
    }
}

//! Runs one micro-batch through the blocks: the memory cap, and gradient checkpointing.
//!
//! burn's own checkpointing recomputes only element-wise operations, which saves next to nothing.
//! Here a whole block runs without autodiff, and is recomputed with it when its gradient is due.

use std::{
    fmt,
    sync::{Mutex, MutexGuard},
};

use burn::{
    module::Module,
    tensor::{Device, Gradients, Tensor},
};
use phishcheck_encoder_burn::{Block, BlockForward, BlockRunner};

use super::{GIB, OutOfMemory, memory::Memory};
use crate::config::Hyperparameters;

/// A block whose graph is still to be recomputed.
struct Deferred {
    block: Block,
    forward: BlockForward,
    input: Tensor<2>,
    /// The leaf from which the rest of the network went on.
    output: Tensor<2>,
}

pub(super) struct ActivationCheckpointer {
    recomputes: bool,
    cap: u64,
    device: Device,
    state: Mutex<State>,
}

struct State {
    memory: Memory,
    peak: u64,
    deferred: Vec<Deferred>,
}

impl ActivationCheckpointer {
    pub fn new(hyperparameters: &Hyperparameters, device: &Device) -> Self {
        Self {
            recomputes: hyperparameters.gradient_checkpointing,
            cap: (hyperparameters.memory_cap_gib * GIB) as u64,
            device: device.clone(),
            state: Mutex::new(State { memory: Memory::new(), peak: 0, deferred: Vec::new() }),
        }
    }

    /// The maximum memory in use at any reading so far, this one included.
    pub fn peak_memory(&self) -> Result<u64, OutOfMemory> {
        let mut state = self.state();
        state.peak = state.memory.read(&self.device).max(state.peak);
        if state.peak > self.cap { Err(OutOfMemory) } else { Ok(state.peak) }
    }

    /// Hands over the gradients of `loss`, in parts that add up to the whole.
    pub fn backward(
        &self,
        loss: &Tensor<1>,
        mut collect: impl FnMut(Gradients),
    ) -> Result<(), OutOfMemory> {
        let deferred = std::mem::take(&mut self.state().deferred);
        self.peak_memory()?;
        let mut gradients = loss.backward();
        for Deferred { block, forward, input, output } in deferred.into_iter().rev() {
            let upstream = output.grad_remove(&mut gradients).expect("the loss uses every block");
            collect(gradients);
            let recorded = (forward(&block, input) * upstream.autodiff()).sum();
            self.peak_memory()?;
            gradients = recorded.backward();
        }
        collect(gradients);
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under the lock")
    }
}

impl BlockRunner for ActivationCheckpointer {
    fn run(&self, block: &Block, input: Tensor<2>, forward: BlockForward) -> Tensor<2> {
        let unrecorded = |input: Tensor<2>| forward(&block.valid(), input.inner()).autodiff();
        // The step is lost, and must not grow until the system kills the process.
        if self.peak_memory().is_err() {
            return unrecorded(input);
        }
        let needs_gradient = input.is_tracked() || block.qkv.weight.is_require_grad();
        if !(self.recomputes && needs_gradient) {
            return forward(block, input);
        }
        let output = unrecorded(input.clone()).require_grad();
        let deferred = Deferred { block: block.clone(), forward, input, output: output.clone() };
        self.state().deferred.push(deferred);
        output
    }
}

impl fmt::Debug for ActivationCheckpointer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ActivationCheckpointer")
    }
}

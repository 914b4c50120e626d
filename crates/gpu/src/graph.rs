//! Graph capture: a forward pass is captured once and replayed as a single launch.

use std::sync::{Mutex, PoisonError};

use burn::tensor::{Device, Graph, Int, Tensor, TensorData, capture};
use cubecl_environment::stream::StreamId;

use crate::tensor::GpuTensor;

type Forward = Box<dyn FnMut() -> Tensor<2> + Send>;

/// Runs `work` under a process-wide lock and on one fixed stream, whatever the calling thread and
/// CubeCL's stream policy. A capture includes every launch on its stream, so all GPU work that can
/// overlap with one must hold this lock.
pub fn with_gpu_lock<T>(work: impl FnOnce() -> T) -> T {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    StreamId { value: 0 }.executes(work)
}

/// Writes `data` into the existing buffer of `tensor`, where a captured graph reads it.
pub fn overwrite_indices(tensor: &Tensor<1, Int>, data: TensorData) {
    GpuTensor::from_indices(tensor).overwrite(data);
}

/// [`overwrite_indices`] for an f32 tensor.
pub fn overwrite_floats(tensor: &Tensor<1>, data: TensorData) {
    GpuTensor::from_tensor(tensor.clone()).overwrite(data);
}

/// A captured forward pass. On a back end without graph capture, a replay runs the pass again.
pub struct CapturedGraph(Graph<Tensor<2>, Forward>);

impl CapturedGraph {
    /// `forward` must upload nothing. Call this and [`CapturedGraph::replay`] inside
    /// [`with_gpu_lock`].
    pub fn new(device: &Device, forward: impl FnMut() -> Tensor<2> + Send + 'static) -> Self {
        Self(capture(device, Box::new(forward)))
    }

    /// Returns the output for the current content of the input buffers.
    pub fn replay(&mut self) -> TensorData {
        #[allow(unsafe_code, reason = "burn cannot check the lifetimes of captured buffers")]
        // SAFETY: the closure is `'static`, so the graph owns every tensor that it reads. There is
        // one stream, and the read below waits for the replay to end.
        let output = unsafe { self.0.replay() };
        output.to_data()
    }
}

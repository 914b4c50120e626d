//! Inference on one sequence as one launch: a captured graph for each bucket of lengths.

use std::{fmt, sync::Mutex};

use burn::tensor::Device;
use phishcheck_gpu::{CapturedGraph, Gpu, overwrite_floats, overwrite_indices};

use crate::{Batch, Classifier, ForwardOptions};

/// Sequences are padded to a multiple of this many tokens.
const BUCKET_SIZE: usize = 32;

/// Runs `work`, under the lock that excludes graph capture if `device` is a GPU.
pub fn with_gpu_lock<T>(device: &Device, work: impl FnOnce() -> T) -> T {
    if Gpu::of(device).is_some() { phishcheck_gpu::with_gpu_lock(work) } else { work() }
}

pub struct GraphCache(Mutex<Vec<Entry>>);

struct Entry {
    options: ForwardOptions,
    /// The input buffers of `graph`.
    batch: Batch,
    graph: CapturedGraph,
}

impl GraphCache {
    pub fn new(_: Gpu) -> Self {
        Self(Mutex::default())
    }

    /// Must be called inside [`with_gpu_lock`].
    pub fn logits(
        &self,
        classifier: &Classifier,
        ids: &[u32],
        options: &ForwardOptions,
    ) -> Vec<f32> {
        let max_length = classifier.encoder.shape().max_sequence_length;
        let length = ids.len().next_multiple_of(BUCKET_SIZE).min(max_length);
        let mut entries = self.0.lock().expect("no earlier forward pass panicked");
        let is_match =
            |entry: &Entry| entry.options == *options && entry.batch.padded_length() == length;
        let index = entries.iter().position(is_match).unwrap_or_else(|| {
            let (device, options) = (classifier.device(), *options);
            let batch = Batch::new(&[ids], length, &device);
            let (network, input) = (classifier.without_graph_capture(), batch.clone());
            let graph = CapturedGraph::new(&device, move || network.forward(&input, &options));
            entries.push(Entry { options, batch, graph });
            entries.len() - 1
        });
        let Entry { batch, graph, .. } = &mut entries[index];
        let host_batch = Batch::new(&[ids], length, &Device::flex());
        overwrite_indices(&batch.ids.on_device, host_batch.ids.on_device.into_data());
        overwrite_indices(&batch.lengths.on_device, host_batch.lengths.on_device.into_data());
        overwrite_floats(&batch.pooling_weights, host_batch.pooling_weights.into_data());
        graph.replay().iter().collect()
    }
}

impl fmt::Debug for GraphCache {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("GraphCache")
    }
}

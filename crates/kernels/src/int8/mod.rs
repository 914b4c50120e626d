//! Linear layers in int8. Weights are quantised once, symmetrically for each output. Inputs are
//! quantised on each call, with a scale and an offset for each row.

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(test)]
mod tests;
pub(crate) mod tiled;

use std::fmt::Debug;

use crate::{
    Cpu, FusedOps,
    matrix::{MatrixMut, allocate_matrix},
    tasks,
};
use tiled::TiledWeights;

/// The maximum number of rows in one task. Their bytes stay in the L2 cache while the weights are
/// streamed.
const MAX_TASK_ROWS: usize = 144;

/// The approximate GELU treats the normal distribution as ending here.
pub(crate) const GELU_LIMIT: f32 = 3.75;
/// A least-squares fit of `(Φ(x) - 0.5) / x` in powers of `x²`, highest first, exact at
/// [`GELU_LIMIT`]. It gives GELU to within 1e-3, which is finer than the next quantisation.
pub(crate) const GELU_SERIES: [f32; 7] = [
    3.4414164e-8,
    -2.1420121e-6,
    5.780416e-5,
    -9.0095e-4,
    9.155323e-3,
    -6.5334976e-2,
    3.9837527e-1,
];

/// A linear layer's weights, packed for one instruction set.
pub(crate) trait Int8Kernel: Debug + Send + Sync {
    /// The number of rows that the kernel processes at once.
    fn tile_rows(&self) -> usize;

    /// Returns the weights that the kernel multiplies by, with one row for each of `outputs`.
    fn dequantise(&self, outputs: usize) -> Vec<f32>;

    /// Sets every element of `output` to `input × weightsᵀ + bias`, with `fused_ops`, on this thread.
    /// The result for a row must not depend on the other rows.
    fn multiply(&self, input: &[f32], fused_ops: FusedOps, output: MatrixMut);
}

/// A linear layer with int8 weights.
#[derive(Debug)]
pub struct Int8Weights {
    kernel: Box<dyn Int8Kernel>,
    inputs: usize,
    outputs: usize,
}

impl Int8Weights {
    /// Quantises and packs `weights`, which has one row for each element of `bias`.
    pub fn new(cpu: Cpu, weights: &[f32], bias: &[f32]) -> Self {
        let kernel = pack_weights(cpu, weights, bias);
        Self { kernel, inputs: weights.len() / bias.len(), outputs: bias.len() }
    }

    /// The number of columns of the output.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Returns the quantised weights as f32, with one row for each output.
    pub fn dequantise(&self) -> Vec<f32> {
        self.kernel.dequantise(self.outputs)
    }

    /// Returns `input × weightsᵀ + bias`, with `fused_ops`.
    pub fn linear(&self, input: &[f32], fused_ops: FusedOps) -> Vec<f32> {
        let (rows, outputs) = (input.len() / self.inputs, self.outputs);
        let thread_count = tasks::choose_thread_count(input.len() * outputs);
        let task_count = rows.div_ceil(MAX_TASK_ROWS).next_multiple_of(thread_count);
        let task_rows = rows.div_ceil(task_count).next_multiple_of(self.kernel.tile_rows());
        let run_tasks = |output: MatrixMut| {
            let blocks = output.blocks(task_rows, outputs);
            tasks::run(blocks, thread_count > 1, |((first_row, _), output)| {
                let residual = fused_ops.residual.map(|residual| &residual[first_row * outputs..]);
                let input = &input[first_row * self.inputs..][..output.shape().0 * self.inputs];
                self.kernel.multiply(input, FusedOps { residual, ..fused_ops }, output);
            });
        };
        // SAFETY: the blocks cover the output, and the kernel sets every element of its block.
        unsafe { allocate_matrix(rows, outputs, run_tasks) }
    }
}

fn pack_weights(cpu: Cpu, weights: &[f32], bias: &[f32]) -> Box<dyn Int8Kernel> {
    #[cfg(target_arch = "x86_64")]
    if let Some(packed) = crate::avx512::VnniWeights::new(cpu, weights, bias) {
        return Box::new(packed);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(kernel) = crate::avx2::Avx2::new(cpu) {
        return Box::new(TiledWeights::new(cpu, kernel, weights, bias));
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(kernel) = neon::Neon::new(cpu) {
        return Box::new(TiledWeights::new(cpu, kernel, weights, bias));
    }
    Box::new(TiledWeights::new(cpu, portable::Portable, weights, bias))
}

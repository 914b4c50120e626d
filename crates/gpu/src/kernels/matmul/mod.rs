//! Matmuls: cuBLASLt where it is installed, otherwise the fastest of cubek's kernels.

mod autotune;
mod check;
#[cfg(feature = "cuda-experimental")]
mod cublas;

use burn::tensor::DType;
use burn_cubecl::tensor::CubeTensor;
pub use check::{StrategyError, measure_matmul_errors};

use super::sums::{MAX_FAN_IN, sum_rows};
use crate::tensor::GpuTensor;

/// The number of output elements that occupies every multiprocessor of the largest GPUs.
const SATURATING_OUTPUT_SIZE: usize = 1 << 22;
/// The row count of a split-K chunk is a multiple of this, so that no tile is partial.
const CHUNK_ROW_MULTIPLE: usize = 256;

/// A matrix, or a batch of matrices, as a matmul reads it.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    tensor: &'a GpuTensor,
    is_transposed: bool,
}

impl<'a> From<&'a GpuTensor> for Operand<'a> {
    fn from(tensor: &'a GpuTensor) -> Self {
        Self { tensor, is_transposed: false }
    }
}

impl GpuTensor {
    /// This tensor as an operand with its last two dimensions swapped.
    pub fn transposed(&self) -> Operand<'_> {
        Operand { tensor: self, is_transposed: true }
    }
}

impl Operand<'_> {
    fn to_strided_view(self) -> CubeTensor {
        let (mut view, last) = (self.tensor.0.clone(), self.tensor.0.meta.num_dims() - 1);
        if self.is_transposed {
            view.meta.swap(last - 1, last);
        }
        view
    }
}

/// Returns `lhs × rhs` as `dtype`, for each pair of matrices if the operands are batches.
pub(crate) fn matmul<'a>(
    lhs: impl Into<Operand<'a>>,
    rhs: impl Into<Operand<'a>>,
    dtype: DType,
) -> GpuTensor {
    let (lhs, rhs) = (lhs.into(), rhs.into());
    let output = allocate_output(lhs, rhs, dtype);
    #[cfg(feature = "cuda-experimental")]
    if cublas::is_available(output.client()) {
        cublas::launch(lhs, rhs, &output);
        return output;
    }
    autotune::launch_fastest(lhs, rhs, &output);
    output
}

fn allocate_output(lhs: Operand, rhs: Operand, dtype: DType) -> GpuTensor {
    let mut shape = lhs.to_strided_view().meta.shape().clone();
    let last = lhs.tensor.0.meta.num_dims() - 1;
    shape[last] = rhs.to_strided_view().meta.shape()[last];
    lhs.tensor.empty(shape, dtype)
}

/// Returns `gradientᵀ × input` in f32. A small layer has too few outputs to occupy a GPU, so the
/// rows are split into chunks whose matmuls are summed (split-K). cuBLASLt does that itself.
pub(crate) fn weight_gradient(gradient: &GpuTensor, input: &GpuTensor) -> GpuTensor {
    #[cfg(feature = "cuda-experimental")]
    if cublas::is_available(input.client()) {
        return matmul(gradient.transposed(), input, DType::F32);
    }
    let (rows, outputs, inputs) =
        (input.row_count(), gradient.column_count(), input.column_count());
    let mut chunk_count = 1;
    while chunk_count < MAX_FAN_IN
        && chunk_count * outputs * inputs < SATURATING_OUTPUT_SIZE
        && rows.is_multiple_of(2 * chunk_count * CHUNK_ROW_MULTIPLE)
    {
        chunk_count *= 2;
    }
    let split = |tensor: &GpuTensor| {
        tensor.reshape([chunk_count, rows / chunk_count, tensor.column_count()])
    };
    let partials = matmul(split(gradient).transposed(), &split(input), DType::F32);
    sum_rows(partials.reshape([chunk_count, outputs * inputs])).reshape([outputs, inputs])
}

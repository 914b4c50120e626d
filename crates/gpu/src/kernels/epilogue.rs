//! The epilogue of a linear layer, in one kernel: bias, GELU, dropout and the residual.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use burn::tensor::DType;
use cubecl::prelude::*;
use phishcheck_kernels::DropoutMask;

use super::{
    dropout::{Mask, MaskLaunch, mask_scales, to_kernel_argument},
    grid::{grid, threads_per_column},
};
use crate::tensor::GpuTensor;

/// The standard normal density at zero.
const NORMAL_PDF_AT_ZERO: f32 = 0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI;

pub(crate) struct Epilogue {
    pub bias: GpuTensor,
    pub gelu: bool,
    pub mask: Option<DropoutMask>,
}

impl Epilogue {
    /// Kernels always take a mask, and a flag. CubeCL gives a kernel with an optional scalar
    /// argument the same cache key with and without it, and so would launch the wrong variant.
    fn mask(&self) -> MaskLaunch {
        to_kernel_argument(self.mask.unwrap_or(DropoutMask::new(0.0, 0)))
    }

    /// The output has the type of `residual`, or else of `accumulators`.
    pub fn forward(&self, accumulators: &GpuTensor, residual: Option<&GpuTensor>) -> GpuTensor {
        let output =
            accumulators.empty(accumulators.shape(), residual.unwrap_or(accumulators).dtype());
        let size = output.vector_size(accumulators.column_count());
        let (count, cube) = grid(accumulators.client(), accumulators.element_count() / size);
        epilogue_forward::launch(
            accumulators.client(),
            count,
            cube,
            size,
            accumulators.buffer(),
            self.bias.buffer(),
            residual.map(GpuTensor::buffer).into(),
            output.buffer(),
            self.mask(),
            self.mask.is_some(),
            self.gelu,
            [accumulators.element(), output.element()],
        );
        output
    }

    /// Returns the gradient of the matmul output as `dtype`, and partial sums of the bias gradient.
    /// `accumulators` is needed only after GELU.
    pub fn backward(
        &self,
        accumulators: Option<&GpuTensor>,
        gradient: &GpuTensor,
        dtype: DType,
    ) -> (GpuTensor, GpuTensor) {
        let (columns, size) =
            (gradient.column_count(), gradient.vector_size(gradient.column_count()));
        let unchanged = !self.gelu && self.mask.is_none() && gradient.dtype() == dtype;
        let matmul_gradient = (!unchanged).then(|| gradient.empty(gradient.shape(), dtype));
        let chunk_count = threads_per_column(gradient.row_count(), columns / size);
        let bias = gradient.empty([chunk_count, columns], DType::F32);
        let (count, cube) = grid(gradient.client(), bias.element_count() / size);
        epilogue_backward::launch(
            gradient.client(),
            count,
            cube,
            size,
            gradient.buffer(),
            accumulators.map(GpuTensor::buffer).into(),
            self.bias.buffer(),
            matmul_gradient.as_ref().map(GpuTensor::buffer).into(),
            bias.buffer(),
            self.mask(),
            self.mask.is_some(),
            [matmul_gradient.as_ref().unwrap_or(gradient).element(), gradient.element()],
        );
        (matmul_gradient.unwrap_or_else(|| gradient.clone()), bias)
    }
}

/// The standard normal distribution's cumulative probability.
#[cube]
fn normal_cdf<N: Size>(x: Vector<f32, N>) -> Vector<f32, N> {
    ((x * Vector::new(FRAC_1_SQRT_2)).erf() + Vector::new(1.0f32)) * Vector::new(0.5f32)
}

#[cube(launch)]
fn epilogue_forward<I: Float, O: Float, N: Size>(
    accumulators: &[Vector<I, N>],
    bias: &[Vector<f32, N>],
    residual: ComptimeOption<&[Vector<O, N>]>,
    output: &mut [Vector<O, N>],
    mask: &Mask,
    #[comptime] has_dropout: bool,
    #[comptime] gelu: bool,
    #[define(I, O)] _types: [ElemType; 2],
) {
    let index = ABSOLUTE_POS;
    if index < output.len() {
        let mut value = Vector::<f32, N>::cast_from(accumulators[index]) + bias[index % bias.len()];
        if gelu {
            value *= normal_cdf::<N>(value);
        }
        if has_dropout {
            value *= mask_scales::<N>(mask, index);
        }
        #[comptime]
        if let ComptimeOption::Some(residual) = residual {
            value += Vector::<f32, N>::cast_from(residual[index]);
        }
        output[index] = Vector::cast_from(value);
    }
}

#[cube(launch)]
fn epilogue_backward<I: Float, O: Float, N: Size>(
    gradient: &[Vector<O, N>],
    accumulators: ComptimeOption<&[Vector<I, N>]>,
    bias: &[Vector<f32, N>],
    mut matmul_gradient: ComptimeOption<&mut [Vector<I, N>]>,
    bias_partials: &mut [Vector<f32, N>],
    mask: &Mask,
    #[comptime] has_dropout: bool,
    #[define(I, O)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS < bias_partials.len() {
        let shift = bias[ABSOLUTE_POS % bias.len()];
        let mut partial_sum = Vector::<f32, N>::new(0.0f32);
        for index in range_stepped(ABSOLUTE_POS, gradient.len(), bias_partials.len()) {
            let mut value = Vector::<f32, N>::cast_from(gradient[index]);
            if has_dropout {
                value *= mask_scales::<N>(mask, index);
            }
            #[comptime]
            if let ComptimeOption::Some(accumulators) = &accumulators {
                let x = Vector::<f32, N>::cast_from(accumulators[index]) + shift;
                let density =
                    (x * x * Vector::new(-0.5f32)).exp() * Vector::new(NORMAL_PDF_AT_ZERO);
                value *= normal_cdf::<N>(x) + x * density;
            }
            #[comptime]
            if let ComptimeOption::Some(matmul_gradient) = &mut matmul_gradient {
                matmul_gradient[index] = Vector::cast_from(value);
            }
            partial_sum += value;
        }
        bias_partials[ABSOLUTE_POS] = partial_sum;
    }
}

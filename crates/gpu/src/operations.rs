//! The GPU operations that the encoder and the trainer call.

use std::sync::Arc;

use burn::{
    backend::DispatchDevice,
    tensor::{DType, Device, Int, Tensor},
};
use burn_cubecl::kernel::cast;
use phishcheck_kernels::{Activation, AdamW, DropoutMask};

use crate::{
    differentiable::differentiable,
    kernels::{
        attention, cross_entropy,
        epilogue::Epilogue,
        layer_norm,
        matmul::{matmul, weight_gradient},
        optimiser, select,
        sums::sum_rows,
    },
    tensor::GpuTensor,
};

/// A token that exists only for a GPU device. Its methods take tensors on that device.
#[derive(Clone, Copy, Debug)]
pub struct Gpu(());

impl Gpu {
    /// Returns `None` if `device` is the CPU.
    pub fn of(device: &Device) -> Option<Self> {
        let device = device.clone().without_autodiff();
        matches!(device.as_dispatch(), DispatchDevice::Cube(_)).then_some(Self(()))
    }

    /// `input × weightᵀ + bias`, its activation, dropout, and then adding the f32 `residual`. The
    /// matmul runs in the type of `input`; the gradients of `weight` and `bias` are f32.
    pub fn linear(
        self,
        input: Tensor<2>,
        weight: Tensor<2>,
        bias: Tensor<1>,
        activation: Activation,
        mask: Option<DropoutMask>,
        residual: Option<Tensor<2>>,
    ) -> Tensor<2> {
        let gelu = activation == Activation::Gelu;
        let (bias, has_residual) = (bias.unsqueeze(), residual.is_some());
        // Without a residual, a constant is the placeholder for that input.
        let residual = residual.unwrap_or_else(|| bias.clone().without_autodiff());
        differentiable([input, weight, bias, residual], |[input, weight, bias, residual]| {
            let (dtype, epilogue) = (input.dtype(), Epilogue { bias, gelu, mask });
            let weight = GpuTensor::new(cast(weight.0, dtype));
            let accumulators = matmul(&input, weight.transposed(), dtype);
            let output = epilogue.forward(&accumulators, has_residual.then_some(&residual));
            let accumulators = gelu.then_some(accumulators);
            (output, move |gradient: GpuTensor, needs_grad: [bool; 4]| {
                let (matmul_gradient, bias) =
                    epilogue.backward(accumulators.as_ref(), &gradient, dtype);
                [
                    needs_grad[0].then(|| matmul(&matmul_gradient, &weight, dtype)),
                    needs_grad[1].then(|| weight_gradient(&matmul_gradient, &input)),
                    needs_grad[2].then(|| sum_rows(bias)),
                    Some(gradient),
                ]
            })
        })
    }

    /// Layer normalisation, with an output of type `dtype`.
    pub fn layer_norm(
        self,
        input: Tensor<2>,
        weight: Tensor<1>,
        bias: Tensor<1>,
        dtype: DType,
    ) -> Tensor<2> {
        differentiable([input, weight.unsqueeze(), bias.unsqueeze()], |[input, weight, bias]| {
            let (output, statistics) = layer_norm::forward(&input, &weight, &bias, dtype);
            (output, move |gradient: GpuTensor, _| {
                layer_norm::backward(&input, &weight, &statistics, &gradient).map(Some)
            })
        })
    }

    /// Self-attention over rows of queries, keys and values, in sequences of the given `lengths`.
    /// The backward pass recomputes the scores instead of saving them.
    pub fn attention(self, input: Tensor<2>, lengths: &Tensor<1, Int>, heads: usize) -> Tensor<2> {
        differentiable([input], |[input]| {
            let (output, saved) =
                attention::forward(input, GpuTensor::from_indices(lengths), heads);
            (output, move |gradient: GpuTensor, _| [Some(saved.backward(&gradient))])
        })
    }

    /// Applies `mask` to f32 `input`.
    pub fn dropout(self, input: Tensor<2>, mask: DropoutMask) -> Tensor<2> {
        differentiable([input], |[input]| {
            let dropped = move |values: &GpuTensor| crate::kernels::dropout::apply(values, mask);
            (dropped(&input), move |gradient: GpuTensor, _| [Some(dropped(&gradient))])
        })
    }

    /// Gathers the rows `indices` of `table`. `host_indices` is the host copy of `indices`.
    pub fn select(
        self,
        table: Tensor<2>,
        indices: &Tensor<1, Int>,
        host_indices: Arc<[u32]>,
    ) -> Tensor<2> {
        differentiable([table], |[table]| {
            let rows = table.row_count();
            (
                select::forward(&table, &GpuTensor::from_indices(indices)),
                move |gradient: GpuTensor, _| {
                    [Some(select::backward(&gradient, &host_indices, rows))]
                },
            )
        })
    }

    /// The mean of `-log softmax(row)[target]`, in f32. Rows past the last target are ignored.
    pub fn cross_entropy(self, logits: Tensor<2>, targets: &[u32]) -> Tensor<2> {
        differentiable([logits], |[logits]| {
            let targets = logits.upload(targets.iter().map(|&id| id as i32).collect());
            let (loss, log_sum_exps) = cross_entropy::forward(&logits, &targets);
            (loss, move |gradient: GpuTensor, _| {
                [Some(cross_entropy::backward(&logits, &targets, &log_sum_exps, &gradient))]
            })
        })
    }

    /// Updates weights and their two moments, given in that order.
    pub fn adamw(self, step: AdamW, state: [Tensor<1>; 3], gradient: Tensor<1>) -> [Tensor<1>; 3] {
        let state = state.map(|tensor| GpuTensor::from_tensor(tensor).into_unique());
        optimiser::adamw(step, &state, &GpuTensor::from_tensor(gradient));
        state.map(GpuTensor::into_tensor)
    }

    /// The sum of the squares of all elements. `tensors` must not be empty.
    pub fn sum_of_squares(self, tensors: &[Tensor<1>]) -> Tensor<1> {
        let tensors: Vec<_> = tensors.iter().cloned().map(GpuTensor::from_tensor).collect();
        optimiser::sum_of_squares(&tensors).reshape([1]).into_tensor()
    }
}

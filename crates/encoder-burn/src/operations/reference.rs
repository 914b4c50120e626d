//! Reference implementations in burn's own operations, against which the kernels are tested.

use burn::tensor::{DType, Tensor, TensorData, activation};
use phishcheck_kernels::{Cpu, DropoutMask, LAYER_NORM_EPSILON};

use crate::{Batch, batch::Indices};

/// A score that softmax turns into zero, and that bf16 can hold.
const MASKED: f32 = -1e30;

pub fn linear(input: Tensor<2>, weight: Tensor<2>, bias: Tensor<1>) -> Tensor<2> {
    let dtype = input.dtype();
    input.matmul(weight.cast(dtype).transpose()) + bias.cast(dtype).unsqueeze()
}

pub fn layer_norm(input: Tensor<2>, gamma: Tensor<1>, bias: Tensor<1>) -> Tensor<2> {
    burn::tensor::module::layer_norm(input, gamma, Some(bias), LAYER_NORM_EPSILON.into())
}

pub fn attention(input: Tensor<2>, batch: &Batch, heads: usize) -> Tensor<2> {
    let ([rows, columns], length) = (input.dims(), batch.padded_length());
    let (sequences, hidden_size) = (rows / length, columns / 3);
    let mask =
        ((batch.pooling_weights.clone().sign() - 1.0) * -MASKED).reshape([sequences, 1, 1, length]);
    let [queries, keys, values] = [0, 1, 2].map(|third| {
        let part = input.clone().narrow(1, third * hidden_size, hidden_size);
        part.reshape([sequences, length, heads, hidden_size / heads]).swap_dims(1, 2)
    });
    let scores = queries.matmul(keys.transpose()).cast(DType::F32);
    let weights = activation::softmax(scores / ((hidden_size / heads) as f32).sqrt() + mask, 3);
    weights.cast(input.dtype()).matmul(values).swap_dims(1, 2).reshape([rows, hidden_size])
}

pub fn dropout(input: Tensor<2>, mask: DropoutMask) -> Tensor<2> {
    let mut mask_scales = vec![1.0; input.shape().num_elements()];
    Cpu::detect().dropout(&mut mask_scales, mask);
    let mask_scales =
        Tensor::from_data(TensorData::new(mask_scales, input.dims()), &input.device());
    input * mask_scales
}

pub fn cross_entropy(logits: Tensor<2>, targets: &[u32]) -> Tensor<1> {
    let targets = Indices::new(targets.iter().map(|&id| id as usize), &logits.device());
    let logs = activation::log_softmax(logits.cast(DType::F32), 1);
    -logs.gather(1, targets.on_device.unsqueeze_dim(1)).mean()
}

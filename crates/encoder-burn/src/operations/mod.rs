//! The operations of the forward pass. Each dispatches to a GPU kernel, a CPU kernel, or burn's own
//! operations.
//!
//! Mixed precision has one rule: a layer norm may output bf16, and all that follows computes in
//! the type it is given, until the f32 residual is added or the loss is taken. The CPU's kernels
//! round inside their matmuls instead, and hold f32 throughout.

mod fused;
mod reference;
#[cfg(test)]
mod tests;

use burn::tensor::{DType, Tensor, activation};
use phishcheck_kernels::{Activation, Attention, ComputeDtype, Matrix};

use crate::{Batch, ForwardOptions, Gpu, batch::Indices};
use fused::{run_fused, select_cpu_kernels};

type Epilogue = phishcheck_encoder::forward::Epilogue<Tensor<2>>;

fn select_gpu(tensor: &Tensor<2>, options: &ForwardOptions) -> Option<Gpu> {
    options.kernels.and_then(|_| Gpu::of(&tensor.device()))
}

/// Returns the operand type of matmuls on the device of `tensor`.
pub fn matmul_dtype(tensor: &Tensor<2>, options: &ForwardOptions) -> DType {
    let uses_bf16 = options.compute_dtype == ComputeDtype::Bf16
        && select_cpu_kernels(tensor, options).is_none()
        && tensor.device().supports_dtype(DType::BF16);
    if uses_bf16 { DType::BF16 } else { DType::F32 }
}

/// `input × weightᵀ + bias`, and then `epilogue`.
pub fn linear(
    input: Tensor<2>,
    weight: Tensor<2>,
    bias: Tensor<1>,
    epilogue: Epilogue,
    options: &ForwardOptions,
) -> Tensor<2> {
    if let Some(gpu) = select_gpu(&input, options) {
        let (activation, residual) = match epilogue {
            Epilogue::Plain => (Activation::Identity, None),
            Epilogue::Gelu => (Activation::Gelu, None),
            Epilogue::Residual(residual) => (Activation::Identity, Some(residual)),
        };
        let mask = options.mask().filter(|_| residual.is_some());
        return gpu.linear(input, weight, bias, activation, mask, residual);
    }
    let output = matmul_with_bias(input, weight, bias, options);
    match epilogue {
        Epilogue::Plain => output,
        Epilogue::Gelu => gelu(output, options),
        Epilogue::Residual(residual) => dropout(output.cast(DType::F32), options) + residual,
    }
}

fn matmul_with_bias(
    input: Tensor<2>,
    weight: Tensor<2>,
    bias: Tensor<1>,
    options: &ForwardOptions,
) -> Tensor<2> {
    let Some(cpu) = select_cpu_kernels(&input, options) else {
        return reference::linear(input, weight, bias);
    };
    let ([rows, inputs], [outputs, _], compute_dtype) =
        (input.dims(), weight.dims(), options.compute_dtype);
    run_fused(
        [input, weight, bias.unsqueeze()],
        [rows, outputs],
        |[input, weight, bias]| {
            let weight = Matrix::new(weight, inputs).transposed();
            cpu.matmul(compute_dtype, Matrix::new(input, inputs), weight, Some(bias))
        },
        move |[input, weight, _], gradient, needs_grad| {
            let matrix = Matrix::new(&gradient, outputs);
            let matmul = |lhs, rhs| cpu.matmul(compute_dtype, lhs, Matrix::new(rhs, inputs), None);
            [
                needs_grad[0].then(|| matmul(matrix, weight)),
                needs_grad[1].then(|| matmul(matrix.transposed(), input)),
                needs_grad[2].then(|| cpu.sum_rows(&gradient, outputs)),
            ]
        },
    )
}

/// Layer normalisation of f32 values, with an output of `dtype`.
pub fn layer_norm(
    input: Tensor<2>,
    gamma: Tensor<1>,
    bias: Tensor<1>,
    dtype: DType,
    options: &ForwardOptions,
) -> Tensor<2> {
    if let Some(gpu) = select_gpu(&input, options) {
        return gpu.layer_norm(input, gamma, bias, dtype);
    }
    let Some(cpu) = select_cpu_kernels(&input, options) else {
        return reference::layer_norm(input, gamma, bias).cast(dtype);
    };
    let shape = input.dims();
    run_fused(
        [input, gamma.unsqueeze(), bias.unsqueeze()],
        shape,
        |[input, gamma, bias]| cpu.layer_norm(input, gamma, bias),
        move |[input, gamma, _], mut gradient, _| {
            let bias = cpu.sum_rows(&gradient, gamma.len());
            let gamma = cpu.layer_norm_backward(input, gamma, &mut gradient);
            [gradient, gamma, bias].map(Some)
        },
    )
}

fn gelu(input: Tensor<2>, options: &ForwardOptions) -> Tensor<2> {
    let Some(cpu) = select_cpu_kernels(&input, options) else {
        return activation::gelu(input);
    };
    let shape = input.dims();
    run_fused(
        [input],
        shape,
        |[input]| cpu.gelu(input),
        move |[input], mut gradient, _| {
            cpu.gelu_backward(input, &mut gradient);
            [Some(gradient)]
        },
    )
}

/// Self-attention over rows of queries, keys and values. The output of padding rows is
/// unspecified, and with `output_rows`, so is that of any other row.
pub fn attention(
    input: Tensor<2>,
    batch: &Batch,
    heads: usize,
    output_rows: Option<&Indices>,
    options: &ForwardOptions,
) -> Tensor<2> {
    if let Some(gpu) = select_gpu(&input, options) {
        return gpu.attention(input, &batch.lengths.on_device, heads);
    }
    let Some(cpu) = select_cpu_kernels(&input, options) else {
        return reference::attention(input, batch, heads);
    };
    let [rows, columns] = input.dims();
    let position = |&row: &u32| row as usize % batch.padded_length();
    let last = output_rows.and_then(|rows| rows.host.iter().map(position).max());
    let layout = Attention {
        query_count: last.map_or(batch.padded_length(), |last| last + 1),
        lengths: batch.lengths.host.iter().map(|&length| length as usize).collect(),
        padded_length: batch.padded_length(),
        width: columns / 3,
        heads,
        compute_dtype: options.compute_dtype,
    };
    let saved_layout = layout.clone();
    run_fused(
        [input],
        [rows, layout.width],
        |[input]| cpu.attention(&layout, input),
        move |[input], gradient, _| [Some(cpu.attention_backward(&saved_layout, input, &gradient))],
    )
}

pub fn dropout(input: Tensor<2>, options: &ForwardOptions) -> Tensor<2> {
    let Some(mask) = options.mask() else { return input };
    if let Some(gpu) = select_gpu(&input, options) {
        return gpu.dropout(input, mask);
    }
    let Some(cpu) = select_cpu_kernels(&input, options) else {
        return reference::dropout(input, mask);
    };
    let shape = input.dims();
    let masked = move |mut values: Vec<f32>| {
        cpu.dropout(&mut values, mask);
        values
    };
    run_fused(
        [input],
        shape,
        |[input]| masked(input.to_vec()),
        move |_, gradient, _| [Some(masked(gradient))],
    )
}

/// Gathers `rows` of `table`.
pub fn select(table: Tensor<2>, rows: &Indices, options: &ForwardOptions) -> Tensor<2> {
    match select_gpu(&table, options) {
        Some(gpu) => gpu.select(table, &rows.on_device, rows.host.clone()),
        None => table.select(0, rows.on_device.clone()),
    }
}

/// The mean of `-log softmax(row)[target]` over the rows of `logits` that have a target, in f32.
pub fn cross_entropy(logits: Tensor<2>, targets: &[u32]) -> Tensor<1> {
    cross_entropy_with(logits, targets, &ForwardOptions::default())
}

fn cross_entropy_with(logits: Tensor<2>, targets: &[u32], options: &ForwardOptions) -> Tensor<1> {
    if let Some(gpu) = select_gpu(&logits, options) {
        return gpu.cross_entropy(logits, targets).reshape([1]);
    }
    let is_padded = logits.dims()[0] > targets.len();
    let logits = if is_padded { logits.narrow(0, 0, targets.len()) } else { logits };
    let Some(cpu) = select_cpu_kernels(&logits, options).filter(|_| logits.dtype() == DType::F32)
    else {
        return reference::cross_entropy(logits, targets);
    };
    let saved_targets = targets.to_vec();
    let loss = run_fused(
        [logits],
        [1, 1],
        |[logits]| vec![cpu.cross_entropy(logits, targets)],
        move |[logits], gradient, _| {
            [Some(cpu.cross_entropy_backward(logits, &saved_targets, gradient[0]))]
        },
    );
    loss.reshape([1])
}

//! Compares every kernel's values and gradients with burn's own, on every supported instruction set.

use burn::tensor::{Device, Tensor, TensorData};
use phishcheck_kernels::{ComputeDtype, Cpu, FusedOps, Int8Weights};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn random(shape: [usize; 2], seed: u64, device: &Device) -> Tensor<2> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let values = (0..shape[0] * shape[1]).map(|_| random.random_range(-2.0..2.0_f32)).collect();
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// The output, then each input's gradient under a random weighting of the output.
fn run_forward_backward<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: &impl Fn([Tensor<2>; N], &ForwardOptions) -> Tensor<2>,
    options: &ForwardOptions,
    device: &Device,
) -> Vec<Vec<f32>> {
    let inputs: [_; N] =
        std::array::from_fn(|index| random(shapes[index], index as u64, device).require_grad());
    let output = operation(inputs.clone(), options);
    let gradients = (output.clone() * random(output.dims(), 99, device)).sum().backward();
    let all = [output].into_iter().chain(inputs.map(|input| input.grad(&gradients).unwrap()));
    all.map(|tensor| tensor.into_data().try_into_vec().unwrap()).collect()
}

fn check<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: impl Fn([Tensor<2>; N], &ForwardOptions) -> Tensor<2> + Sync,
) {
    #[cfg(feature = "gpu")]
    check_on_gpu(shapes, &operation);
    check_on_cpu(shapes, operation);
}

fn options_with_dropout() -> ForwardOptions {
    ForwardOptions { dropout: 0.3, seed: 5, ..ForwardOptions::default() }
}

fn check_on_cpu<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: impl Fn([Tensor<2>; N], &ForwardOptions) -> Tensor<2> + Sync,
) {
    let (device, base) = (Device::flex().autodiff(), options_with_dropout());
    let expected = run_forward_backward(
        shapes,
        &operation,
        &ForwardOptions { kernels: None, ..base },
        &device,
    );
    let settings = Cpu::supported().map(|cpu| (cpu, ComputeDtype::F32, 2e-5));
    for (cpu, compute_dtype, tolerance) in
        settings.chain([(Cpu::detect(), ComputeDtype::Bf16, 2e-2)])
    {
        let options = ForwardOptions { kernels: Some(cpu), compute_dtype, ..base };
        let [actual, single_threaded] = [3, 1].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| run_forward_backward(shapes, &operation, &options, &device))
        });
        assert!(actual == single_threaded, "threads changed the result of {options:?}");
        assert_close(&actual, &expected, tolerance, format!("{options:?} on {shapes:?}"));
    }
}

#[cfg(feature = "gpu")]
fn open_gpu() -> Device {
    let choice =
        if cfg!(feature = "wgpu") { crate::DeviceChoice::Wgpu } else { crate::DeviceChoice::Cuda };
    let device = crate::open_device(choice).unwrap();
    assert!(Gpu::of(&device).is_some(), "{choice} cannot run the kernels");
    device
}

#[cfg(feature = "gpu")]
fn check_on_gpu<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: &impl Fn([Tensor<2>; N], &ForwardOptions) -> Tensor<2>,
) {
    let reference = ForwardOptions { kernels: None, ..options_with_dropout() };
    let expected = run_forward_backward(shapes, operation, &reference, &Device::flex().autodiff());
    let device = open_gpu();
    // CUDA multiplies f32 values as tf32.
    let tolerance = if cfg!(feature = "wgpu") { 1e-4 } else { 5e-3 };
    let actual =
        run_forward_backward(shapes, operation, &options_with_dropout(), &device.autodiff());
    assert_close(&actual, &expected, tolerance, format!("the GPU on {shapes:?}"));
}

fn assert_close(actual: &[Vec<f32>], expected: &[Vec<f32>], tolerance: f32, context: String) {
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let size = expected.iter().fold(0.0_f32, |size, value| size.max(value.abs()));
        let close =
            |(actual, expected): (&f32, &f32)| (actual - expected).abs() <= tolerance * size;
        assert!(actual.iter().zip(expected).all(close), "result {index} of {context}");
    }
}

#[test]
fn linear_matches_burn() {
    // Odd sizes reach every edge of a tile; the last is split between threads and has several depth blocks.
    for [rows, inputs, outputs] in [[1, 1, 1], [7, 33, 3], [101, 20, 70], [1031, 131, 129]] {
        check(
            [[rows, inputs], [outputs, inputs], [1, outputs]],
            |[input, weight, bias], options| {
                linear(input, weight, bias.reshape([outputs]), Epilogue::Plain, options)
            },
        );
    }
}

#[test]
fn linear_epilogues_match_burn() {
    let shapes = [[101, 20], [70, 20], [1, 70], [101, 70]];
    check(shapes, |[input, weight, bias, residual], options| {
        let layer = |epilogue| {
            linear(input.clone(), weight.clone(), bias.clone().reshape([70]), epilogue, options)
        };
        layer(Epilogue::Gelu) + layer(Epilogue::Residual(residual))
    });
}

#[cfg(feature = "gpu")]
#[test]
fn every_matmul_strategy_matches_the_cpu() {
    let results = crate::measure_matmul_errors(&open_gpu());
    let supported: Vec<_> =
        results.iter().filter(|result| result.relative_error.is_some()).collect();
    assert!(supported.len() >= 3, "the default strategy supports each layout: {results:?}");
    assert!(supported.iter().all(|result| result.relative_error < Some(0.01)), "{supported:?}");
}

/// The CPU has no kernel of its own for this.
#[cfg(feature = "gpu")]
#[test]
fn selected_rows_match_burn() {
    check_on_gpu([[9, 12]], &|[table], options| {
        // Row 0 occurs more often than one GPU thread sums, and row 8 never.
        let rows = Indices::new((0..400).map(|index| index % 2 * (index % 8)), &table.device());
        select(table, &rows, options)
    });
}

#[test]
fn layer_norm_matches_burn() {
    for [rows, hidden_size] in [[3, 5], [700, 100]] {
        check(
            [[rows, hidden_size], [1, hidden_size], [1, hidden_size]],
            |[input, gamma, bias], options| {
                layer_norm(
                    input,
                    gamma.reshape([hidden_size]),
                    bias.reshape([hidden_size]),
                    DType::F32,
                    options,
                )
            },
        );
    }
}

#[test]
fn gelu_and_dropout_match_burn() {
    // A GPU has GELU only as part of a dense layer.
    check_on_cpu([[301, 233]], |[input], options| gelu(input * 4.0, options));
    check([[301, 233]], |[input], options| dropout(input, options));
}

#[test]
fn masked_attention_matches_burn() {
    for (lengths, heads, hidden_size) in
        [(vec![1, 5, 18], 3, 15), (vec![230, 130], 2, 128), (vec![67], 1, 80)]
    {
        let sequences: Vec<_> = lengths.iter().map(|&length| vec![7; length]).collect();
        let rows = lengths.len() * lengths.iter().max().unwrap();
        check([[rows, 3 * hidden_size]], |[input], options| {
            let batch = Batch::new(&sequences, 1, &input.device());
            let is_token = batch.pooling_weights.clone().sign().reshape([rows, 1]);
            attention(input, &batch, heads, None, options) * is_token
        });
    }
}

#[test]
fn cross_entropy_matches_burn() {
    let targets: Vec<u32> = (0..90).map(|row| row * 11).collect();
    check([[90, 1001]], |[logits], options| {
        cross_entropy_with(logits * 5.0, &targets, options).unsqueeze()
    });
}

#[test]
fn int8_is_close_to_f32() {
    let device = Device::flex();
    let to_vec = |tensor: &Tensor<2>| tensor.to_data().try_into_vec::<f32>().unwrap();
    for [rows, inputs, outputs] in [[1, 1, 1], [7, 33, 3], [101, 2101, 70]] {
        // The offset makes every product as large as bytes allow, where 16-bit sums would saturate.
        let input = random([rows, inputs], 1, &device) + 9.0;
        let weight = random([outputs, inputs], 2, &device).sign();
        let bias = random([1, outputs], 3, &device);
        let [gamma, beta] = [4, 5].map(|seed| random([1, inputs], seed, &device));
        let residual = random([rows, outputs], 6, &device);
        let options = ForwardOptions { kernels: None, ..ForwardOptions::default() };
        let flatten = |tensor: &Tensor<2>| tensor.clone().reshape([-1]);
        let exact = |input, epilogue| {
            to_vec(&linear(input, weight.clone(), flatten(&bias), epilogue, &options))
        };
        let normalised =
            layer_norm(input.clone(), flatten(&gamma), flatten(&beta), DType::F32, &options);
        let expected = [
            exact(input.clone(), Epilogue::Gelu),
            exact(normalised, Epilogue::Residual(residual.clone())),
        ];
        let [input, weight, bias, gamma, beta, residual] =
            [&input, &weight, &bias, &gamma, &beta, &residual].map(to_vec);
        let cases = [
            FusedOps { norm: None, activation: Activation::Gelu, residual: None },
            FusedOps {
                norm: Some([&gamma, &beta]),
                activation: Activation::Identity,
                residual: Some(&residual),
            },
        ];
        for cpu in Cpu::supported() {
            let weights = Int8Weights::new(cpu, &weight, &bias);
            for (fused_ops, expected) in cases.into_iter().zip(&expected) {
                for (actual, expected) in weights.linear(&input, fused_ops).iter().zip(expected) {
                    let tolerance = 0.06 * (inputs as f32).sqrt();
                    assert!(
                        (actual - expected).abs() < tolerance,
                        "{actual} for {expected} on {cpu:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn mixed_precision_keeps_sums_and_gradients_in_f32() {
    let device = Device::flex().autodiff();
    let block = |[hidden, weight, vector]: [Tensor<2>; 3], options: &ForwardOptions| {
        let (dtype, vector) = (matmul_dtype(&hidden, options), vector.reshape([16]));
        let normalised = layer_norm(hidden.clone(), vector.clone(), vector.clone(), dtype, options);
        let inner = linear(normalised, weight.clone(), vector.clone(), Epilogue::Gelu, options);
        assert_eq!(inner.dtype() == DType::BF16, options.compute_dtype == ComputeDtype::Bf16);
        linear(inner, weight, vector, Epilogue::Residual(hidden), options)
    };
    // `run_forward_backward` reads each tensor as f32, and fails on any other type.
    let [exact, mixed] = [ComputeDtype::F32, ComputeDtype::Bf16].map(|compute_dtype| {
        let options = ForwardOptions { kernels: None, compute_dtype, ..ForwardOptions::default() };
        run_forward_backward([[9, 16], [16, 16], [1, 16]], &block, &options, &device)
    });
    assert_ne!(mixed, exact);
    assert_close(&mixed, &exact, 3e-2, "mixed precision".into());
}

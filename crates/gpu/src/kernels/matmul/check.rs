//! Compares every matmul strategy with an f32 matmul on the CPU. The tuner only times candidates.

use burn::tensor::{DType, Device, Tensor, TensorData};

use super::{Operand, allocate_output, autotune};
use crate::tensor::GpuTensor;

/// The dimensions differ, so that a swapped pair cannot pass, and span several tiles.
const ROWS: usize = 384;
const DEPTH: usize = 512;
const COLUMNS: usize = 256;

/// The result of one strategy on one operand layout.
#[derive(Clone, Debug)]
pub struct StrategyError {
    /// `cublaslt`, or the name of a cubek kernel.
    pub strategy: String,
    /// `forward`, `input_gradient` or `weight_gradient`.
    pub layout: &'static str,
    /// The relative L2 error. `None` if the strategy rejects this GPU or layout, in which case the
    /// tuner cannot select it.
    pub relative_error: Option<f32>,
}

/// Runs every strategy that a matmul on `device` can use, in the three layouts of a linear layer,
/// with bf16 operands if the device has that type.
///
/// # Panics
/// If `device` is not a GPU.
pub fn measure_matmul_errors(device: &Device) -> Vec<StrategyError> {
    let dtype = if device.supports_dtype(DType::BF16) { DType::BF16 } else { DType::F32 };
    let [lhs, rhs] = [[ROWS, DEPTH], [DEPTH, COLUMNS]].map(generate_matrix);
    let expected = lhs.clone().matmul(rhs.clone());
    let upload = |matrix: &Tensor<2>, is_transposed: bool| {
        let stored = if is_transposed { matrix.clone().transpose() } else { matrix.clone() };
        GpuTensor::from_tensor(Tensor::<2>::from_data(stored.into_data(), device).cast(dtype))
    };
    let layouts = [
        ("forward", false, true, dtype),
        ("input_gradient", false, false, dtype),
        ("weight_gradient", true, false, DType::F32),
    ];
    let mut results = Vec::new();
    for (layout, is_lhs_transposed, is_rhs_transposed, output_dtype) in layouts {
        let lhs =
            Operand { tensor: &upload(&lhs, is_lhs_transposed), is_transposed: is_lhs_transposed };
        let rhs =
            Operand { tensor: &upload(&rhs, is_rhs_transposed), is_transposed: is_rhs_transposed };
        let mut measure = |strategy: String, launch: &dyn Fn(&GpuTensor) -> bool| {
            // A reused buffer could still hold the previous strategy's correct result.
            let shape = allocate_output(lhs, rhs, output_dtype).shape();
            let output =
                GpuTensor::from_tensor(Tensor::<2>::zeros(shape, device).cast(output_dtype));
            let relative_error = launch(&output).then(|| {
                let data = output.into_tensor::<2>().cast(DType::F32).into_data();
                let difference = Tensor::from_data(data, &expected.device()) - expected.clone();
                (difference.square().sum() / expected.clone().square().sum()).sqrt().into_scalar()
            });
            results.push(StrategyError { strategy, layout, relative_error });
        };
        #[cfg(feature = "cuda-experimental")]
        if super::cublas::is_available(lhs.tensor.client()) {
            measure("cublaslt".to_owned(), &|output| {
                super::cublas::launch(lhs, rhs, output);
                true
            });
        }
        for strategy in autotune::candidates() {
            measure(strategy.to_string(), &|output| {
                autotune::launch(&strategy, autotune::Operands::new(lhs, rhs, output)).is_ok()
            });
        }
    }
    results
}

/// Returns a CPU matrix of deterministic values in -1 to 1.
fn generate_matrix(shape: [usize; 2]) -> Tensor<2> {
    let value = |index: usize| ((index * index + shape[0]) as f64).sin() as f32;
    let values: Vec<f32> = (0..shape[0] * shape[1]).map(value).collect();
    Tensor::from_data(TensorData::new(values, shape), &Device::flex())
}

//! Wraps a forward and a backward kernel on slices as a differentiable burn operation.

use std::fmt;

use burn::{
    backend::{
        Autodiff, DispatchDevice, Flex, TensorMetadata,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops},
        },
        tensor::FloatTensor,
    },
    tensor::{Shape, Tensor, TensorData},
};
use phishcheck_kernels::Cpu;

use crate::ForwardOptions;

type CpuTensor = FloatTensor<Flex>;

/// The kernels to use, if the tensor is on the CPU and the pass allows them.
pub fn select_cpu_kernels(tensor: &Tensor<2>, options: &ForwardOptions) -> Option<Cpu> {
    let device = tensor.device().without_autodiff();
    options.kernels.filter(|_| matches!(device.as_dispatch(), DispatchDevice::Flex(_)))
}

/// From the inputs, the output's gradient, and which inputs need a gradient, to those gradients.
pub trait BackwardKernel<const N: usize>:
    FnOnce([&[f32]; N], Vec<f32>, [bool; N]) -> [Option<Vec<f32>>; N] + Send + 'static
{
}

impl<const N: usize, F> BackwardKernel<N> for F where
    F: FnOnce([&[f32]; N], Vec<f32>, [bool; N]) -> [Option<Vec<f32>>; N] + Send + 'static
{
}

/// Returns the output of `forward` as a tensor of `shape`. `inputs` must be f32 and on the CPU.
pub fn run_fused<const N: usize>(
    inputs: [Tensor<2>; N],
    shape: [usize; 2],
    forward: impl FnOnce([&[f32]; N]) -> Vec<f32>,
    backward: impl BackwardKernel<N>,
) -> Tensor<2> {
    if !inputs.iter().any(Tensor::is_autodiff) {
        return run_without_autodiff(inputs, shape, forward);
    }
    let inputs = inputs.map(|input| {
        input.autodiff().try_into_primitive::<Autodiff<Flex>>().expect(EXPECTED_CPU_TENSOR)
    });
    let nodes = inputs.each_ref().map(|input| input.node());
    let inputs = inputs.map(|input| input.primitive().to_contiguous());
    let output = values(forward(slices(&inputs)), shape.into());
    let step = Step { inputs, kernel: backward }.prepare::<NoCheckpointing>(nodes);
    Tensor::from_primitive::<Autodiff<Flex>>(step.compute_bound().stateless(output))
}

/// [`run_fused`], for inputs outside autodiff.
fn run_without_autodiff<const N: usize>(
    inputs: [Tensor<2>; N],
    shape: [usize; 2],
    forward: impl FnOnce([&[f32]; N]) -> Vec<f32>,
) -> Tensor<2> {
    let inputs = inputs.map(|input| to_cpu_tensor(input).expect(EXPECTED_CPU_TENSOR));
    Tensor::from_primitive::<Flex>(values(forward(slices(&inputs)), shape.into()))
}

/// The values of a tensor that is on the CPU and outside autodiff.
fn to_cpu_tensor<const D: usize>(tensor: Tensor<D>) -> Option<CpuTensor> {
    tensor.try_into_primitive::<Flex>().ok().map(|values| values.to_contiguous())
}

const EXPECTED_CPU_TENSOR: &str = "`select_cpu_kernels` found the tensor on the CPU";

fn slices<const N: usize>(tensors: &[CpuTensor; N]) -> [&[f32]; N] {
    tensors.each_ref().map(as_f32_slice)
}

fn as_f32_slice(values: &CpuTensor) -> &[f32] {
    values.as_slice().expect("the tensor is contiguous f32")
}

fn values(values: Vec<f32>, shape: Shape) -> CpuTensor {
    CpuTensor::from_data(TensorData::new(values, shape))
}

struct Step<F, const N: usize> {
    inputs: [CpuTensor; N],
    kernel: F,
}

impl<F, const N: usize> fmt::Debug for Step<F, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("fused kernel")
    }
}

impl<F: BackwardKernel<N>, const N: usize> Backward<Flex, N> for Step<F, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = gradients.consume::<Flex>(&ops.node).into_data();
        let gradient = gradient.try_into_vec().expect("the gradient is f32");
        let needs_grad = ops.parents.each_ref().map(Option::is_some);
        let results = (self.kernel)(slices(&self.inputs), gradient, needs_grad);
        for ((parent, result), input) in ops.parents.into_iter().zip(results).zip(&self.inputs) {
            if let (Some(parent), Some(result)) = (parent, result) {
                gradients.register::<Flex>(parent.id, values(result, input.shape()));
            }
        }
    }
}

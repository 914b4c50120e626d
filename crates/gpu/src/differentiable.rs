//! Wraps a forward and a backward kernel as a differentiable burn operation.

use std::fmt;

use burn::{
    backend::{
        Autodiff, Cube,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops},
        },
    },
    tensor::Tensor,
};

use crate::tensor::{EXPECTED_GPU_TENSOR, GpuTensor};

/// `forward` returns the output and a backward closure that owns the saved tensors. The closure
/// takes the output gradient and a `needs_grad` flag for each input, and returns the input gradients.
pub(crate) fn differentiable<const N: usize, B>(
    inputs: [Tensor<2>; N],
    forward: impl FnOnce([GpuTensor; N]) -> (GpuTensor, B),
) -> Tensor<2>
where
    B: FnOnce(GpuTensor, [bool; N]) -> [Option<GpuTensor>; N] + Send + 'static,
{
    if !inputs.iter().any(Tensor::is_autodiff) {
        return forward(inputs.map(GpuTensor::from_tensor)).0.into_tensor();
    }
    let inputs = inputs.map(|input| {
        input.autodiff().try_into_primitive::<Autodiff<Cube>>().expect(EXPECTED_GPU_TENSOR)
    });
    let nodes = inputs.each_ref().map(|input| input.node());
    let (output, backward) = forward(inputs.map(|input| GpuTensor::new(input.primitive().clone())));
    let step = Backward::<Cube, N>::prepare::<NoCheckpointing>(Step(backward), nodes);
    Tensor::from_primitive::<Autodiff<Cube>>(step.compute_bound().stateless(output.0))
}

struct Step<B>(B);

impl<B> fmt::Debug for Step<B> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("GPU kernel")
    }
}

impl<B, const N: usize> Backward<Cube, N> for Step<B>
where
    B: FnOnce(GpuTensor, [bool; N]) -> [Option<GpuTensor>; N] + Send + 'static,
{
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let gradient = GpuTensor::new(gradients.consume::<Cube>(&ops.node));
        let results = self.0(gradient, ops.parents.each_ref().map(Option::is_some));
        for (parent, result) in ops.parents.into_iter().zip(results) {
            if let (Some(parent), Some(result)) = (parent, result) {
                gradients.register::<Cube>(parent.id, result.0);
            }
        }
    }
}

//! Dropout. The masks are identical to those of the CPU kernel.

use cubecl::prelude::*;
use phishcheck_kernels::DropoutMask;

use super::grid::grid;
use crate::tensor::GpuTensor;

#[derive(CubeLaunch, CubeType)]
pub(super) struct Mask {
    low: u32,
    high: u32,
    threshold: u32,
    scale: f32,
}

pub(super) fn to_kernel_argument(mask: DropoutMask) -> MaskLaunch {
    MaskLaunch::new(mask.keys[0], mask.keys[1], mask.threshold, mask.scale)
}

/// Returns the multiplier, zero or `mask.scale`, of each element of the vector at `index`.
#[cube]
pub(super) fn mask_scales<N: Size>(mask: &Mask, index: usize) -> Vector<f32, N> {
    let mut mask_scales = Vector::<f32, N>::new(0.0f32);
    #[unroll]
    for lane in 0..N::value() {
        let index = (index * N::value() + lane) as u32 + mask.low;
        let first = ((index ^ (index >> 16)) * 0x85eb_ca6bu32) ^ mask.high;
        let second = (first ^ (first >> 13)) * 0xc2b2_ae35u32;
        let dropped = (second ^ (second >> 16)) < mask.threshold;
        mask_scales.insert(lane, select(dropped, 0.0f32, mask.scale));
    }
    mask_scales
}

/// Dropout of f32 values.
pub(crate) fn apply(input: &GpuTensor, mask: DropoutMask) -> GpuTensor {
    let (output, size) =
        (input.empty(input.shape(), input.dtype()), input.vector_size(input.element_count()));
    let (count, cube) = grid(input.client(), input.element_count() / size);
    apply_dropout::launch(
        input.client(),
        count,
        cube,
        size,
        input.buffer(),
        output.buffer(),
        to_kernel_argument(mask),
    );
    output
}

#[cube(launch)]
fn apply_dropout<N: Size>(input: &[Vector<f32, N>], output: &mut [Vector<f32, N>], mask: &Mask) {
    if ABSOLUTE_POS < output.len() {
        output[ABSOLUTE_POS] = input[ABSOLUTE_POS] * mask_scales::<N>(mask, ABSOLUTE_POS);
    }
}

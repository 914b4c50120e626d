//! The threads that reduce one row: a plane (a warp or subgroup), or a single thread on a device
//! without plane operations.

use cubecl::{features::Plane, prelude::*};

use super::grid::grid;
use crate::tensor::GpuTensor;

/// Whether a [`RowGroup`] is a plane on the device of `values`.
pub(super) fn has_plane_ops(values: &GpuTensor) -> bool {
    values.client().features().plane.contains(Plane::Ops)
}

/// Returns a grid with one group for each row, and a vector size that leaves no thread idle.
pub(super) fn row_grid(values: &GpuTensor) -> (CubeCount, CubeDim, usize) {
    let plane = values.client().properties().hardware.plane_size_max as usize;
    let threads = if has_plane_ops(values) { plane } else { 1 };
    let (count, cube) = grid(values.client(), values.row_count() * threads);
    let max_vector_size = (values.column_count() / threads).max(1).next_power_of_two();
    (count, cube, values.vector_size(values.column_count()).min(max_vector_size))
}

/// A thread's position in its group. It processes every `step`th column from `first`.
#[derive(CubeType)]
pub(super) struct RowGroup {
    pub row: usize,
    pub first: usize,
    pub step: usize,
    #[cube(comptime)]
    planes: bool,
}

#[cube]
impl RowGroup {
    pub fn new(#[comptime] planes: bool) -> RowGroup {
        let mut row = ABSOLUTE_POS;
        let mut first = 0usize;
        let mut step = 1usize;
        if planes {
            row = CUBE_POS * (CUBE_DIM / PLANE_DIM) as usize + PLANE_POS as usize;
            first = UNIT_POS_PLANE as usize;
            step = PLANE_DIM as usize;
        }
        RowGroup { row, first, step, planes }
    }

    /// Reduces `value` over the group. Every thread of the group must call it.
    pub fn sum(&self, value: f32) -> f32 {
        if comptime![self.planes] { plane_sum(value) } else { value }
    }

    /// Reduces `value` over the group. Every thread of the group must call it.
    pub fn max(&self, value: f32) -> f32 {
        if comptime![self.planes] { plane_max(value) } else { value }
    }
}

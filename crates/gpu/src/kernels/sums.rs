//! Column sums in a fixed order.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::grid::grid;
use crate::tensor::GpuTensor;

/// The maximum number of rows that one thread sums.
pub(super) const MAX_FAN_IN: usize = 128;

/// The sum of the rows of f32 `values`, as one row.
pub(crate) fn sum_rows(mut values: GpuTensor) -> GpuTensor {
    let (columns, size) = (values.column_count(), values.vector_size(values.column_count()));
    while values.row_count() > 1 {
        let sums = values.empty([values.row_count().div_ceil(MAX_FAN_IN), columns], DType::F32);
        let (count, cube) = grid(values.client(), sums.element_count() / size);
        sum_row_chunks::launch(values.client(), count, cube, size, values.buffer(), sums.buffer());
        values = sums;
    }
    values
}

#[cube(launch)]
fn sum_row_chunks<N: Size>(values: &[Vector<f32, N>], sums: &mut [Vector<f32, N>]) {
    if ABSOLUTE_POS < sums.len() {
        let mut sum = Vector::<f32, N>::new(0.0f32);
        for index in range_stepped(ABSOLUTE_POS, values.len(), sums.len()) {
            sum += values[index];
        }
        sums[ABSOLUTE_POS] = sum;
    }
}

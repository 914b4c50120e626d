//! Row gather. burn's own backward pass iterates over all indices in each thread.

use cubecl::prelude::*;

use super::{grid::grid, sums::MAX_FAN_IN};
use crate::tensor::GpuTensor;

pub(crate) fn forward(table: &GpuTensor, indices: &GpuTensor) -> GpuTensor {
    let output = table.empty([indices.element_count(), table.column_count()], table.dtype());
    let size = table.vector_size(table.column_count());
    let (count, cube) = grid(table.client(), output.element_count() / size);
    gather_rows::launch(
        table.client(),
        count,
        cube,
        size,
        table.buffer(),
        indices.buffer(),
        output.buffer(),
        table.column_count() / size,
        table.element(),
    );
    output
}

/// Scatter-adds `gradient` into a table of `rows` rows, in a fixed order.
pub(crate) fn backward(gradient: &GpuTensor, indices: &[u32], rows: usize) -> GpuTensor {
    // A counting sort groups the occurrences of each row.
    let mut bounds = vec![0; rows + 1];
    indices.iter().for_each(|&row| bounds[row as usize + 1] += 1);
    (0..rows).for_each(|row| bounds[row + 1] += bounds[row]);
    let (mut next_slot, mut occurrences) = (bounds.clone(), vec![0; indices.len()]);
    for (occurrence, &row) in indices.iter().enumerate() {
        occurrences[next_slot[row as usize] as usize] = occurrence as i32;
        next_slot[row as usize] += 1;
    }
    // One row, such as that of `[MASK]`, can be a fifth of all indices: sum it in chunks first.
    let (mut chunks, mut chunk_bounds) = (Vec::new(), vec![0]);
    for row in 0..rows {
        chunks.extend((bounds[row]..bounds[row + 1]).step_by(MAX_FAN_IN));
        chunk_bounds.push(chunks.len() as i32);
    }
    let order = (0..chunks.len() as i32).collect();
    chunks.push(indices.len() as i32);
    sum_groups(&sum_groups(gradient, occurrences, chunks), order, chunk_bounds)
}

/// Segment sum: output row `i` is the sum of the rows `members[bounds[i]..bounds[i + 1]]`.
fn sum_groups(values: &GpuTensor, members: Vec<i32>, bounds: Vec<i32>) -> GpuTensor {
    let output = values.empty([bounds.len() - 1, values.column_count()], values.dtype());
    let size = values.vector_size(values.column_count());
    let (count, cube) = grid(values.client(), output.element_count() / size);
    add_members::launch(
        values.client(),
        count,
        cube,
        size,
        values.buffer(),
        values.upload(members).buffer(),
        values.upload(bounds).buffer(),
        output.buffer(),
        values.column_count() / size,
        values.element(),
    );
    output
}

#[cube(launch)]
fn gather_rows<F: Float, N: Size>(
    table: &[Vector<F, N>],
    indices: &[i32],
    output: &mut [Vector<F, N>],
    width: usize,
    #[define(F)] _type: ElemType,
) {
    let index = ABSOLUTE_POS;
    if index < output.len() {
        output[index] = table[indices[index / width] as usize * width + index % width];
    }
}

#[cube(launch)]
fn add_members<F: Float, N: Size>(
    values: &[Vector<F, N>],
    members: &[i32],
    bounds: &[i32],
    output: &mut [Vector<F, N>],
    width: usize,
    #[define(F)] _type: ElemType,
) {
    let index = ABSOLUTE_POS;
    if index < output.len() {
        let (group, column) = (index / width, index % width);
        let mut sum = Vector::<f32, N>::new(0.0f32);
        for position in bounds[group] as usize..bounds[group + 1] as usize {
            sum += Vector::<f32, N>::cast_from(values[members[position] as usize * width + column]);
        }
        output[index] = Vector::cast_from(sum);
    }
}

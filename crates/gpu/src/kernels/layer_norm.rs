//! Layer normalisation of f32 rows.

use burn::tensor::DType;
use cubecl::prelude::*;
use phishcheck_kernels::LAYER_NORM_EPSILON;

use super::{
    grid::{grid, threads_per_column},
    row_group::{RowGroup, has_plane_ops, row_grid},
    sums::sum_rows,
};
use crate::tensor::GpuTensor;

/// Returns the output, and each row's mean and reciprocal standard deviation.
pub(crate) fn forward(
    input: &GpuTensor,
    weight: &GpuTensor,
    bias: &GpuTensor,
    dtype: DType,
) -> (GpuTensor, GpuTensor) {
    let output = input.empty(input.shape(), dtype);
    let statistics = input.empty([input.row_count(), 2], DType::F32);
    let (count, cube, size) = row_grid(input);
    normalise::launch(
        input.client(),
        count,
        cube,
        size,
        input.buffer(),
        weight.buffer(),
        bias.buffer(),
        output.buffer(),
        statistics.buffer(),
        has_plane_ops(input),
        output.element(),
    );
    (output, statistics)
}

/// Returns the gradients of the input, the weight and the bias.
pub(crate) fn backward(
    input: &GpuTensor,
    weight: &GpuTensor,
    statistics: &GpuTensor,
    gradient: &GpuTensor,
) -> [GpuTensor; 3] {
    let (client, columns) = (input.client(), input.column_count());
    let output = input.empty(input.shape(), DType::F32);
    let (count, cube, size) = row_grid(input);
    input_gradient::launch(
        client,
        count,
        cube,
        size,
        input.buffer(),
        weight.buffer(),
        statistics.buffer(),
        gradient.buffer(),
        output.buffer(),
        has_plane_ops(input),
        gradient.element(),
    );
    let chunk_count = threads_per_column(input.row_count(), columns / size);
    let [weight_partials, bias_partials] =
        [(); 2].map(|()| input.empty([chunk_count, columns], DType::F32));
    let (count, cube) = grid(client, weight_partials.element_count() / size);
    parameter_gradients::launch(
        client,
        count,
        cube,
        size,
        input.buffer(),
        statistics.buffer(),
        gradient.buffer(),
        weight_partials.buffer(),
        bias_partials.buffer(),
        columns / size,
        gradient.element(),
    );
    [output, sum_rows(weight_partials), sum_rows(bias_partials)]
}

/// The mean over a row, from each thread's sums.
#[cube]
fn row_mean<N: Size>(group: &RowGroup, sums: Vector<f32, N>, width: usize) -> f32 {
    group.sum(sums.vector_sum()) / f32::cast_from(width * N::value())
}

#[cube]
fn standardised<N: Size>(value: Vector<f32, N>, statistics: &[f32], row: usize) -> Vector<f32, N> {
    (value - Vector::new(statistics[2 * row])) * Vector::new(statistics[2 * row + 1])
}

#[cube(launch)]
fn normalise<O: Float, N: Size>(
    input: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    bias: &[Vector<f32, N>],
    output: &mut [Vector<O, N>],
    statistics: &mut [f32],
    #[comptime] planes: bool,
    #[define(O)] _type: ElemType,
) {
    let group = RowGroup::new(planes);
    let (row, width) = (group.row, weight.len());
    let (start, first, step) = (row * width, group.first, group.step);
    if 2 * row < statistics.len() {
        let mut sums = Vector::<f32, N>::new(0.0f32);
        for column in range_stepped(first, width, step) {
            sums += input[start + column];
        }
        let mean = row_mean::<N>(&group, sums, width);
        let mut squares = Vector::<f32, N>::new(0.0f32);
        for column in range_stepped(first, width, step) {
            let centred = input[start + column] - Vector::new(mean);
            squares += centred * centred;
        }
        let scale = (row_mean::<N>(&group, squares, width) + LAYER_NORM_EPSILON).inverse_sqrt();
        for column in range_stepped(first, width, step) {
            let value = (input[start + column] - Vector::new(mean)) * Vector::new(scale);
            output[start + column] = Vector::cast_from(value * weight[column] + bias[column]);
        }
        if first == 0 {
            statistics[2 * row] = mean;
            statistics[2 * row + 1] = scale;
        }
    }
}

#[cube(launch)]
fn input_gradient<O: Float, N: Size>(
    input: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    statistics: &[f32],
    gradient: &[Vector<O, N>],
    output: &mut [Vector<f32, N>],
    #[comptime] planes: bool,
    #[define(O)] _type: ElemType,
) {
    let group = RowGroup::new(planes);
    let (row, width) = (group.row, weight.len());
    let (start, first, step) = (row * width, group.first, group.step);
    if 2 * row < statistics.len() {
        let mut sums = Vector::<f32, N>::new(0.0f32);
        let mut dot_product = Vector::<f32, N>::new(0.0f32);
        for column in range_stepped(first, width, step) {
            let scaled = Vector::<f32, N>::cast_from(gradient[start + column]) * weight[column];
            sums += scaled;
            dot_product += scaled * standardised::<N>(input[start + column], statistics, row);
        }
        let mean = Vector::<f32, N>::new(row_mean::<N>(&group, sums, width));
        let grad = Vector::<f32, N>::new(row_mean::<N>(&group, dot_product, width));
        for column in range_stepped(first, width, step) {
            let scaled = Vector::<f32, N>::cast_from(gradient[start + column]) * weight[column];
            let projection = grad * standardised::<N>(input[start + column], statistics, row);
            output[start + column] =
                (scaled - mean - projection) * Vector::new(statistics[2 * row + 1]);
        }
    }
}

#[cube(launch)]
fn parameter_gradients<O: Float, N: Size>(
    input: &[Vector<f32, N>],
    statistics: &[f32],
    gradient: &[Vector<O, N>],
    weight_partials: &mut [Vector<f32, N>],
    bias_partials: &mut [Vector<f32, N>],
    width: usize,
    #[define(O)] _type: ElemType,
) {
    if ABSOLUTE_POS < weight_partials.len() {
        let mut weight = Vector::<f32, N>::new(0.0f32);
        let mut bias = Vector::<f32, N>::new(0.0f32);
        for index in range_stepped(ABSOLUTE_POS, input.len(), weight_partials.len()) {
            let value = Vector::<f32, N>::cast_from(gradient[index]);
            weight += value * standardised::<N>(input[index], statistics, index / width);
            bias += value;
        }
        weight_partials[ABSOLUTE_POS] = weight;
        bias_partials[ABSOLUTE_POS] = bias;
    }
}

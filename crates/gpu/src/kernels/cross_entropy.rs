//! The mean cross-entropy of rows of logits.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::{
    grid::grid,
    row_group::{RowGroup, has_plane_ops, row_grid},
    softmax::Row,
    sums::sum_rows,
};
use crate::tensor::GpuTensor;

/// The loss, and the log_sum_exp of each row that has a target.
pub(crate) fn forward(logits: &GpuTensor, targets: &GpuTensor) -> (GpuTensor, GpuTensor) {
    let [losses, log_sum_exps] =
        [(); 2].map(|()| logits.empty([targets.element_count(), 1], DType::F32));
    let (count, cube, size) = row_grid(logits);
    row_losses::launch(
        logits.client(),
        count,
        cube,
        size,
        logits.buffer(),
        targets.buffer(),
        losses.buffer(),
        log_sum_exps.buffer(),
        logits.column_count() / size,
        has_plane_ops(logits),
        logits.element(),
    );
    (sum_rows(losses), log_sum_exps)
}

/// The gradient of the logits, from that of the loss.
pub(crate) fn backward(
    logits: &GpuTensor,
    targets: &GpuTensor,
    log_sum_exps: &GpuTensor,
    gradient: &GpuTensor,
) -> GpuTensor {
    let output = logits.empty(logits.shape(), logits.dtype());
    let size = logits.vector_size(logits.column_count());
    let (count, cube) = grid(logits.client(), logits.element_count() / size);
    logit_gradients::launch(
        logits.client(),
        count,
        cube,
        size,
        logits.buffer(),
        targets.buffer(),
        log_sum_exps.buffer(),
        gradient.buffer(),
        output.buffer(),
        logits.column_count() / size,
        logits.element(),
    );
    output
}

#[cube(launch)]
fn row_losses<F: Float, N: Size>(
    logits: &[Vector<F, N>],
    targets: &[i32],
    losses: &mut [f32],
    log_sum_exps: &mut [f32],
    width: usize,
    #[comptime] planes: bool,
    #[define(F)] _type: ElemType,
) {
    let group = RowGroup::new(planes);
    let index = group.row;
    if index < targets.len() {
        let row = Row { start: index * width, width, length: width * N::value(), scale: 1.0f32 };
        let log_sum_exp = row.log_sum_exp::<F, N>(logits, &group);
        if group.first == 0 {
            let target = targets[index] as usize;
            let scores = row.scores::<F, N>(logits, target / N::value());
            let mut score = 0.0f32;
            #[unroll]
            for lane in 0..N::value() {
                score = select(target % N::value() == lane, scores.extract(lane), score);
            }
            losses[index] = (log_sum_exp - score) / f32::cast_from(targets.len());
            log_sum_exps[index] = log_sum_exp;
        }
    }
}

#[cube(launch)]
fn logit_gradients<F: Float, N: Size>(
    logits: &[Vector<F, N>],
    targets: &[i32],
    log_sum_exps: &[f32],
    gradient: &[f32],
    output: &mut [Vector<F, N>],
    width: usize,
    #[define(F)] _type: ElemType,
) {
    let index = ABSOLUTE_POS;
    if index < output.len() {
        let (row, column) = (index / width, index % width);
        let mut value = Vector::<f32, N>::new(0.0f32);
        if row < targets.len() {
            value =
                (Vector::<f32, N>::cast_from(logits[index]) - Vector::new(log_sum_exps[row])).exp();
            #[unroll]
            for lane in 0..N::value() {
                let is_target = column * N::value() + lane == targets[row] as usize;
                value.insert(lane, value.extract(lane) - f32::cast_from(is_target));
            }
            value *= Vector::new(gradient[0] / f32::cast_from(targets.len()));
        }
        output[index] = Vector::cast_from(value);
    }
}

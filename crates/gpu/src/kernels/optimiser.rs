//! AdamW and the gradient norm, each one pass over flat f32 values.

use burn::tensor::DType;
use burn_cubecl::ops::numeric::zeros;
use cubecl::prelude::*;
use phishcheck_kernels::AdamW;

use super::{
    grid::{SATURATING_THREAD_COUNT, grid},
    sums::sum_rows,
};
use crate::tensor::GpuTensor;

/// Updates the weights and both moments in place.
pub(crate) fn adamw(
    step: AdamW,
    [weights, exp_avg, exp_avg_sq]: &[GpuTensor; 3],
    gradient: &GpuTensor,
) {
    let AdamW {
        scale,
        betas: [beta_1, beta_2],
        decay_factor,
        step_size,
        inv_sqrt_bias_correction2,
        epsilon,
    } = step;
    let size = weights.vector_size(weights.element_count());
    let (count, cube) = grid(weights.client(), weights.element_count() / size);
    update::launch(
        weights.client(),
        count,
        cube,
        size,
        weights.buffer(),
        exp_avg.buffer(),
        exp_avg_sq.buffer(),
        gradient.buffer(),
        StepLaunch::new(
            scale,
            beta_1,
            beta_2,
            decay_factor,
            step_size,
            inv_sqrt_bias_correction2,
            epsilon,
        ),
    );
}

pub(crate) fn sum_of_squares(tensors: &[GpuTensor]) -> GpuTensor {
    let sums =
        GpuTensor(zeros(tensors[0].0.device.clone(), [SATURATING_THREAD_COUNT].into(), DType::F32));
    for values in tensors {
        let size = values.vector_size(values.element_count());
        let (count, cube) =
            grid(values.client(), SATURATING_THREAD_COUNT.min(values.element_count() / size));
        add_squares::launch(values.client(), count, cube, size, values.buffer(), sums.buffer());
    }
    sum_rows(sums.reshape([SATURATING_THREAD_COUNT, 1]))
}

#[derive(CubeLaunch, CubeType)]
struct Step {
    scale: f32,
    beta_1: f32,
    beta_2: f32,
    decay_factor: f32,
    step_size: f32,
    inv_sqrt_bias_correction2: f32,
    epsilon: f32,
}

#[cube]
fn moving_average<N: Size>(old: Vector<f32, N>, new: Vector<f32, N>, beta: f32) -> Vector<f32, N> {
    old * Vector::new(beta) + new * Vector::new(1.0f32 - beta)
}

#[cube(launch)]
fn update<N: Size>(
    weights: &mut [Vector<f32, N>],
    exp_avg: &mut [Vector<f32, N>],
    exp_avg_sq: &mut [Vector<f32, N>],
    gradient: &[Vector<f32, N>],
    step: &Step,
) {
    let index = ABSOLUTE_POS;
    if index < weights.len() {
        let grad = gradient[index] * Vector::new(step.scale);
        let mean = moving_average::<N>(exp_avg[index], grad, step.beta_1);
        let square = moving_average::<N>(exp_avg_sq[index], grad * grad, step.beta_2);
        let denominator =
            square.sqrt() * Vector::new(step.inv_sqrt_bias_correction2) + Vector::new(step.epsilon);
        weights[index] = weights[index] * Vector::new(step.decay_factor)
            - Vector::new(step.step_size) * mean / denominator;
        exp_avg[index] = mean;
        exp_avg_sq[index] = square;
    }
}

#[cube(launch)]
fn add_squares<N: Size>(values: &[Vector<f32, N>], sums: &mut [f32]) {
    if ABSOLUTE_POS < sums.len() {
        let mut squares = Vector::<f32, N>::new(0.0f32);
        for index in range_stepped(ABSOLUTE_POS, values.len(), sums.len()) {
            squares += values[index] * values[index];
        }
        sums[ABSOLUTE_POS] += squares.vector_sum();
    }
}

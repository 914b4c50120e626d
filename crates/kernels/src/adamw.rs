//! One step of AdamW, and the sum of squares that clipping needs.

use rayon::prelude::*;

use crate::{Cpu, lanes};

/// The number of elements in one task. It is fixed so that sums do not depend on the number of threads.
const CHUNK: usize = 1 << 15;

/// One step's constants, with the learning rate and the bias corrections folded in.
#[derive(Clone, Copy, Debug)]
pub struct AdamW {
    /// Multiplies the gradient.
    pub scale: f32,
    /// The decay rates of the two moments.
    pub betas: [f32; 2],
    /// `1 - learning_rate * weight_decay`.
    pub decay_factor: f32,
    /// `learning_rate / (1 - beta1^t)`.
    pub step_size: f32,
    /// `1 / sqrt(1 - beta2^t)`.
    pub inv_sqrt_bias_correction2: f32,
    /// Added to the denominator of the update.
    pub epsilon: f32,
}

impl Cpu {
    /// Updates weights and their two moments, given in that order.
    pub fn adamw(self, step: AdamW, state: [&mut [f32]; 3], gradient: &[f32]) {
        let AdamW {
            scale,
            betas: [beta_1, beta_2],
            decay_factor,
            step_size,
            inv_sqrt_bias_correction2,
            epsilon,
        } = step;
        let [weights, exp_avg, exp_avg_sq] = state.map(|values| values.par_chunks_mut(CHUNK));
        (weights, exp_avg, exp_avg_sq, gradient.par_chunks(CHUNK)).into_par_iter().for_each(
            move |(weights, exp_avg, exp_avg_sq, gradient)| {
                let values = weights.iter_mut().zip(exp_avg).zip(exp_avg_sq).zip(gradient);
                for (((weight, exp_avg), exp_avg_sq), gradient) in values {
                    let gradient = gradient * scale;
                    *exp_avg = flush_subnormal(beta_1 * *exp_avg + (1.0 - beta_1) * gradient);
                    *exp_avg_sq = flush_subnormal(
                        beta_2 * *exp_avg_sq + (1.0 - beta_2) * gradient * gradient,
                    );
                    *weight = *weight * decay_factor
                        - step_size * *exp_avg
                            / (exp_avg_sq.sqrt() * inv_sqrt_bias_correction2 + epsilon);
                }
            },
        );
    }

    /// The sum of the squares of all values.
    pub fn sum_of_squares(self, values: &[f32]) -> f64 {
        let sum = |chunk| f64::from(lanes::sum(chunk, |value| value * value));
        values.par_chunks(CHUNK).map(sum).collect::<Vec<_>>().iter().sum()
    }
}

/// The moments of a rare token's row decay into subnormal numbers, which many CPUs handle slowly.
#[inline]
fn flush_subnormal(moment: f32) -> f32 {
    if moment.abs() < 1e-30 { 0.0 } else { moment }
}

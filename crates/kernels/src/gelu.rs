//! GELU in its exact (error function) form.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::{Cpu, lanes::exp};

/// The standard normal distribution's cumulative probability and density at `x`, by formula
/// 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
#[inline(always)]
fn normal(x: f32) -> (f32, f32) {
    let gaussian = exp(-0.5 * x * x);
    let t = 1.0 / (1.0 + 0.327_591_1 * FRAC_1_SQRT_2 * x.abs());
    let series = 1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4);
    let tail = 0.5 * gaussian * t * (0.254_829_6 + t * (-0.284_496_72 + t * series));
    (if x < 0.0 { tail } else { 1.0 - tail }, gaussian * (0.5 * FRAC_1_SQRT_2 * FRAC_2_SQRT_PI))
}

#[inline(always)]
pub fn gelu(x: f32) -> f32 {
    x * normal(x).0
}

impl Cpu {
    /// GELU of every value.
    pub fn gelu(self, input: &[f32]) -> Vec<f32> {
        let (output, _) = self.collect_chunks(
            input.len(),
            1,
            #[inline(always)]
            |offset, chunk| {
                for (output, &x) in chunk.iter_mut().zip(&input[offset..]) {
                    *output = gelu(x);
                }
            },
        );
        output
    }

    /// Turns the gradient of [`Cpu::gelu`]'s output into that of its `input`.
    pub fn gelu_backward(self, input: &[f32], gradient: &mut [f32]) {
        self.for_each_chunk(
            gradient,
            1,
            #[inline(always)]
            |offset, chunk| {
                for (gradient, &x) in chunk.iter_mut().zip(&input[offset..]) {
                    let (cumulative, density) = normal(x);
                    *gradient *= cumulative + x * density;
                }
            },
        );
    }
}

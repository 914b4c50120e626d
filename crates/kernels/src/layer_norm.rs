//! Layer normalisation.

use crate::{Cpu, lanes};

/// Added to the variance; PyTorch's default.
pub const LAYER_NORM_EPSILON: f32 = 1e-5;

/// A row's mean, and one over its standard deviation.
#[inline(always)]
fn statistics(row: &[f32]) -> (f32, f32) {
    let mean = lanes::sum(row, |x| x) / row.len() as f32;
    let variance = lanes::sum(row, |x| (x - mean) * (x - mean)) / row.len() as f32;
    (mean, (variance + LAYER_NORM_EPSILON).sqrt().recip())
}

/// As many rows as both `input` and `output` have.
#[inline(always)]
pub fn normalise(input: &[f32], gamma: &[f32], bias: &[f32], output: &mut [f32]) {
    for (output, row) in output.chunks_exact_mut(gamma.len()).zip(input.chunks_exact(gamma.len())) {
        let (mean, scale) = statistics(row);
        for (((output, x), gamma), bias) in output.iter_mut().zip(row).zip(gamma).zip(bias) {
            *output = (x - mean) * scale * gamma + bias;
        }
    }
}

impl Cpu {
    /// Standardises each row, which is as wide as `gamma`, then applies `gamma` and `bias`.
    pub fn layer_norm(self, input: &[f32], gamma: &[f32], bias: &[f32]) -> Vec<f32> {
        let width = gamma.len();
        let (output, _) = self.collect_chunks(
            input.len(),
            width,
            #[inline(always)]
            |offset, chunk| normalise(&input[offset..], gamma, bias, chunk),
        );
        output
    }

    /// Turns the gradient of [`Cpu::layer_norm`]'s output into that of its `input`, and returns
    /// the gradient of `gamma`.
    pub fn layer_norm_backward(
        self,
        input: &[f32],
        gamma: &[f32],
        gradient: &mut [f32],
    ) -> Vec<f32> {
        let width = gamma.len();
        let partials = self.for_each_chunk(
            gradient,
            width,
            #[inline(always)]
            |offset, chunk| {
                let (mut gamma_gradient, mut standard) = (vec![0.0; width], vec![0.0; width]);
                let rows = input[offset..].chunks_exact(width);
                for (gradient, row) in chunk.chunks_exact_mut(width).zip(rows) {
                    let (mean, scale) = statistics(row);
                    let columns = standard.iter_mut().zip(row).zip(&mut gamma_gradient).zip(gamma);
                    for (gradient, (((standard, x), gamma_gradient), gamma)) in
                        gradient.iter_mut().zip(columns)
                    {
                        *standard = (x - mean) * scale;
                        *gamma_gradient += *gradient * *standard;
                        *gradient *= gamma;
                    }
                    let shift = lanes::sum(gradient, |x| x) / width as f32;
                    let slope = lanes::dot(gradient, &standard) / width as f32;
                    for (gradient, standard) in gradient.iter_mut().zip(&standard) {
                        *gradient = (*gradient - shift - standard * slope) * scale;
                    }
                }
                gamma_gradient
            },
        );
        self.sum_rows(&partials.concat(), width)
    }
}

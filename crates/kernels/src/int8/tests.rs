//! The int8 layer against exact results, on every supported instruction set.

use super::Int8Weights;
use crate::{Activation, Cpu, FusedOps};

const PLAIN: FusedOps = FusedOps { norm: None, activation: Activation::Identity, residual: None };

#[test]
fn approximate_gelu_is_within_its_bound() {
    let inputs: Vec<f32> = (-20_000..20_000).map(|index| index as f32 / 1000.0).collect();
    for cpu in Cpu::supported() {
        let fused_ops = FusedOps { activation: Activation::Gelu, ..PLAIN };
        let outputs = Int8Weights::new(cpu, &[1.0], &[0.0]).linear(&inputs, fused_ops);
        assert_eq!(outputs.len(), inputs.len());
        for (actual, &x) in outputs.into_iter().zip(&inputs) {
            assert!((actual - crate::gelu::gelu(x)).abs() < 1e-3, "{x} on {cpu:?}");
        }
    }
}

/// Every sign pattern of one step's weights meets every pattern of extreme input bytes.
#[test]
fn extreme_values_do_not_saturate() {
    const DEPTH: usize = 64;
    let generate_patterns = |low: f32| -> Vec<f32> {
        let bit = |index: usize| (index / DEPTH) >> (index % 8) & 1;
        (0..256 * DEPTH).map(|index| [low, 1.0][bit(index)]).collect()
    };
    let (weights, mut input) = (generate_patterns(-1.0), generate_patterns(0.0));
    // With a zero in its row, a one is quantised to 255.
    input.iter_mut().step_by(DEPTH).for_each(|value| *value = 0.0);
    for cpu in Cpu::supported() {
        let outputs = Int8Weights::new(cpu, &weights, &[0.0; 256]).linear(&input, PLAIN);
        for (row, outputs) in input.chunks(DEPTH).zip(outputs.chunks(256)) {
            for (weights, actual) in weights.chunks(DEPTH).zip(outputs) {
                let expected: f32 = row.iter().zip(weights).map(|(x, weight)| x * weight).sum();
                assert!((actual - expected).abs() <= 1e-3, "{actual} for {expected} on {cpu:?}");
            }
        }
    }
}

#[test]
fn a_row_is_independent_of_its_batch() {
    let generate =
        |count: usize| (0..count).map(|index| (index as f32 * 0.7).sin()).collect::<Vec<_>>();
    let (input, weights, bias) = (generate(301 * 37), generate(21 * 37), generate(21));
    for cpu in Cpu::supported() {
        let layer = Int8Weights::new(cpu, &weights, &bias);
        let separate: Vec<f32> =
            input.chunks(37).flat_map(|row| layer.linear(row, PLAIN)).collect();
        assert_eq!(layer.linear(&input, PLAIN), separate, "{cpu:?}");
    }
}

#[test]
fn dequantised_weights_are_close_to_the_originals() {
    let weights: Vec<f32> = (0..70 * 37).map(|index| (index as f32 * 0.7).sin()).collect();
    for cpu in Cpu::supported() {
        let actual = Int8Weights::new(cpu, &weights, &[0.0; 70]).dequantise();
        assert_eq!(actual.len(), weights.len());
        assert!(actual.iter().zip(&weights).all(|(a, b)| (a - b).abs() < 0.02), "{cpu:?}");
    }
}

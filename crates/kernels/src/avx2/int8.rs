//! The int8 micro-kernel on AVX2.
//!
//! `vpmaddubsw` adds two products in 16 bits, with saturation. The kernel adds two such results
//! before it widens them, which saves a quarter of the multiplications. Each output's weight scale
//! is chosen so that no sum of those four products can leave the 16-bit range.

use std::arch::x86_64::*;

use crate::{
    Cpu,
    int8::tiled::{LhsStep, MicroKernel, RhsStep, STEP_DEPTH, TILE_ROWS, Tile},
};

/// Four weights of one sign may add up to 128, since 128 × 255 fits in an `i16`. Rounding adds up
/// to half a unit to each.
const MAX_GROUP_SUM: f32 = 126.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub fn new(cpu: Cpu) -> Option<Self> {
        cpu.has_avx2().then_some(Self(()))
    }
}

impl MicroKernel for Avx2 {
    const HAS_FMA: bool = true;

    #[inline(always)]
    fn find_weight_scale(weights: &[[f32; STEP_DEPTH]]) -> f32 {
        // The larger of a group's positive and negative sums is (Σ|w| + |Σw|) / 2.
        let mut max_bits = 0;
        for &[a, b, c, d, e, f, g, h] in weights {
            let first = (a.abs() + b.abs()) + (e.abs() + f.abs()) + ((a + b) + (e + f)).abs();
            let second = (c.abs() + d.abs()) + (g.abs() + h.abs()) + ((c + d) + (g + h)).abs();
            // Non-negative floats order as their bits do, and an integer maximum vectorises.
            max_bits = first.to_bits().max(second.to_bits()).max(max_bits);
        }
        f32::from_bits(max_bits) / (2.0 * MAX_GROUP_SUM)
    }

    #[inline(always)]
    fn multiply_tile(self, lhs: &[LhsStep], rhs: &[RhsStep]) -> Tile {
        // SAFETY: `new` detected AVX2.
        unsafe { multiply_tile(lhs, rhs) }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn multiply_tile(lhs: &[LhsStep], rhs: &[RhsStep]) -> Tile {
    let mut tile = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
    let ones = _mm256_set1_epi16(1);
    for (rows, halves) in lhs.iter().zip(rhs) {
        let [low_weights, high_weights]: [[__m256i; 2]; 2] = bytemuck::cast(*halves);
        for (sums, row) in tile.iter_mut().zip(rows) {
            let [low, high]: [i32; 2] = bytemuck::cast(*row);
            let (low, high) = (_mm256_set1_epi32(low), _mm256_set1_epi32(high));
            for (vector, sum) in sums.iter_mut().enumerate() {
                let narrow = _mm256_add_epi16(
                    _mm256_maddubs_epi16(low, low_weights[vector]),
                    _mm256_maddubs_epi16(high, high_weights[vector]),
                );
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(narrow, ones));
            }
        }
    }
    bytemuck::cast(tile)
}

//! One head's forward pass in bf16, a few queries at a time, whose scores never leave the first
//! cache.

use std::{arch::x86_64::*, f32::consts::LOG2_E, mem::transmute};

use super::{
    PANEL_COLUMNS, PackedRhs,
    bf16::tile,
    panel_width,
    tile::{Operands, TILE_ROWS, zeros},
    vector::{first_lanes, polynomial},
};
use crate::{Cpu, Matrix, lanes::LANES, matrix::MatrixMut};

/// The keys whose bf16 weights fill one vector.
const KEYS: usize = 2 * LANES;

impl Cpu {
    /// Sets `output` to `softmax(scale × queries × keysᵀ) × values`.
    pub(crate) fn attend_bf16(
        self,
        [queries, keys, values]: [Matrix; 3],
        scale: f32,
        output: MatrixMut,
    ) {
        assert!(self.has_bf16());
        let head = Head {
            queries: self.pack_lhs(queries).words,
            keys: self.pack_rhs(keys.transposed(), PANEL_COLUMNS),
            values: self.pack_rhs(values, panel_width(values.columns)),
            length: keys.rows,
            scale: scale * LOG2_E,
        };
        // SAFETY: the instruction was detected above.
        unsafe {
            match head.values.width {
                PANEL_COLUMNS => head.attend::<4>(output),
                _ => head.attend::<2>(output),
            }
        }
    }
}

struct Head {
    queries: Vec<u32>,
    keys: PackedRhs,
    values: PackedRhs,
    length: usize,
    /// From a dot product to a power of two.
    scale: f32,
}

impl Head {
    #[target_feature(enable = "avx512f,avx512dq,avx512bf16")]
    fn attend<const VECTORS: usize>(&self, output: MatrixMut) {
        let (rows, depth) = (output.shape().0, self.keys.depth);
        let mut outputs = output.blocks(rows, self.values.width);
        let (panels, vectors) = (self.length.div_ceil(PANEL_COLUMNS), self.length.div_ceil(KEYS));
        let mut scores = vec![zeros::<4>(); panels];
        let mut weights = vec![_mm512_setzero_si512(); TILE_ROWS * vectors];
        for top in (0..rows).step_by(TILE_ROWS) {
            for (scores, (_, keys)) in scores.iter_mut().zip(self.keys.panels()) {
                *scores = tile(Operands::new(&self.queries[top * depth..], depth, keys), zeros());
            }
            // Each step is taken for all rows at once, so that none waits for the one before.
            let mut maxima = [_mm512_set1_ps(f32::MIN); TILE_ROWS];
            for vector in 0..self.length.div_ceil(LANES) {
                let lane_mask = first_lanes(self.length - vector * LANES);
                for (maximum, row) in maxima.iter_mut().zip(&scores[vector / 4]) {
                    let score = _mm512_castsi512_ps(row[vector % 4]);
                    *maximum = _mm512_mask_max_ps(*maximum, lane_mask, *maximum, score);
                }
            }
            for maximum in &mut maxima {
                *maximum = _mm512_set1_ps(_mm512_reduce_max_ps(*maximum) * self.scale);
            }
            let mut totals = [_mm512_setzero_ps(); TILE_ROWS];
            for pair in 0..vectors {
                for row in 0..TILE_ROWS {
                    let weight = |vector: usize| {
                        let score = _mm512_castsi512_ps(scores[vector / 4][row][vector % 4]);
                        let power = _mm512_fmsub_ps(score, _mm512_set1_ps(self.scale), maxima[row]);
                        power_of_two(power, first_lanes(self.length.saturating_sub(vector * LANES)))
                    };
                    let (low, high) = (weight(2 * pair), weight(2 * pair + 1));
                    totals[row] = _mm512_add_ps(totals[row], _mm512_add_ps(low, high));
                    // SAFETY: any 512 bits are a valid vector.
                    weights[row * vectors + pair] =
                        unsafe { transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(high, low)) };
                }
            }
            for ((_, values), (_, output)) in self.values.panels().zip(&mut outputs) {
                let operands =
                    Operands::new(bytemuck::cast_slice(&weights), vectors * LANES, values);
                let mut mixed = tile::<VECTORS>(operands, zeros());
                for ((row, sums), total) in (top..rows).zip(&mut mixed).zip(totals) {
                    let reciprocal_sum = _mm512_set1_ps(_mm512_reduce_add_ps(total).recip());
                    for sum in &mut *sums {
                        *sum = _mm512_castps_si512(_mm512_mul_ps(
                            _mm512_castsi512_ps(*sum),
                            reciprocal_sum,
                        ));
                    }
                    output.set_row(row, bytemuck::cast_slice(sums));
                }
            }
        }
    }
}

/// `2^power` to within 2e-4 of its value, which is finer than bf16, and zero in the other lanes.
#[inline]
#[target_feature(enable = "avx512f,avx512dq")]
fn power_of_two(power: __m512, lanes: __mmask16) -> __m512 {
    let fraction = _mm512_reduce_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(power);
    let series = polynomial(fraction, [0.078_024_52, 0.226_067_16, 0.695_833_56, 0.999_925_2]);
    _mm512_maskz_scalef_ps(lanes, series, power)
}

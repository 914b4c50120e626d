//! One head's forward pass in 16-bit integers, which AVX2 multiplies twice as fast as f32. It takes
//! a few queries at a time, so their scores never leave the L1 cache.

use std::{arch::x86_64::*, f32::consts::LOG2_E};

use crate::{
    Cpu, Matrix,
    lanes::{self, ROUNDER},
    matrix::MatrixMut,
};

const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 16;

/// Two consecutive elements of each of a panel's columns.
type PanelStep = [[i16; 2]; TILE_COLUMNS];
type Tile = [[i32; TILE_COLUMNS]; TILE_ROWS];

impl Cpu {
    /// Sets `output` to `softmax(scale × queries × keysᵀ) × values`.
    pub(crate) fn attend_i16(self, operands: [Matrix; 3], scale: f32, output: MatrixMut) {
        assert!(self.has_avx2());
        // SAFETY: the instructions were detected above.
        unsafe { attend(operands, scale, output) }
    }
}

#[target_feature(enable = "avx2,fma")]
fn attend([queries, keys, values]: [Matrix; 3], scale: f32, mut output: MatrixMut) {
    let (length, head_size) = (keys.rows, keys.columns);
    let (depth, padded_length) =
        (head_size.next_multiple_of(2), length.next_multiple_of(TILE_COLUMNS));
    let (score_limit, weight_limit) = (find_operand_limit(depth), find_operand_limit(length));
    let (key_panels, key_scale) = pack_keys(keys, score_limit);
    let (value_panels, value_scale) = pack_values(values, padded_length, weight_limit);

    let mut tile_queries = vec![0; TILE_ROWS * depth];
    let mut scores = vec![0; TILE_ROWS * padded_length];
    let mut weights = vec![0; TILE_ROWS * padded_length];
    let (mut exponent_scales, mut output_scales) = ([0.0; TILE_ROWS], [0.0; TILE_ROWS]);
    for first_row in (0..queries.rows).step_by(TILE_ROWS) {
        let row_count = TILE_ROWS.min(queries.rows - first_row);
        for (row, quantised) in tile_queries.chunks_exact_mut(depth).take(row_count).enumerate() {
            let query = queries.row(first_row + row);
            let query_scale = find_scale(find_max_magnitude(query), score_limit);
            quantise(query, query_scale, quantised);
            exponent_scales[row] = query_scale * key_scale * scale * LOG2_E;
        }
        for (index, panel) in key_panels.chunks_exact(depth / 2).enumerate() {
            let tile = multiply_tile(&tile_queries, panel);
            for (row, sums) in tile.iter().enumerate() {
                let start = row * padded_length + index * TILE_COLUMNS;
                scores[start..start + TILE_COLUMNS].copy_from_slice(sums);
            }
        }
        for row in 0..row_count {
            let range = row * padded_length..row * padded_length + length;
            let (scores, weights) = (&scores[range.clone()], &mut weights[range]);
            let sum = exponentiate(scores, exponent_scales[row], weight_limit, weights);
            output_scales[row] = value_scale / sum as f32;
        }
        for (index, panel) in value_panels.chunks_exact(padded_length / 2).enumerate() {
            let (tile, first_column) = (multiply_tile(&weights, panel), index * TILE_COLUMNS);
            for (row, sums) in tile.iter().enumerate().take(row_count) {
                let mut attended = [0.0; TILE_COLUMNS];
                for (value, &sum) in attended.iter_mut().zip(sums) {
                    *value = sum as f32 * output_scales[row];
                }
                match head_size - first_column {
                    TILE_COLUMNS.. => output.write(first_row + row, first_column, &attended),
                    count => output.write(first_row + row, first_column, &attended[..count]),
                }
            }
        }
    }
}

/// The largest operand magnitude at which the difference of two dot products of `depth` elements
/// fits in an `i32`.
fn find_operand_limit(depth: usize) -> f32 {
    ((i32::MAX as usize / 2 / depth).isqrt() - 1) as f32
}

#[inline(always)]
fn find_max_magnitude(values: &[f32]) -> f32 {
    // Non-negative floats order as their bits do, with NaN above all.
    f32::from_bits(values.iter().fold(0, |max, value| value.abs().to_bits().max(max)))
}

/// A NaN stays one, so that it reaches the output.
#[inline(always)]
fn find_scale(max_magnitude: f32, limit: f32) -> f32 {
    max_magnitude / limit + f32::MIN_POSITIVE
}

#[inline(always)]
fn find_matrix_scale(matrix: Matrix, limit: f32) -> f32 {
    let mut max_bits = 0;
    for row in 0..matrix.rows {
        max_bits = find_max_magnitude(matrix.row(row)).to_bits().max(max_bits);
    }
    find_scale(f32::from_bits(max_bits), limit)
}

#[inline(always)]
fn quantise(values: &[f32], scale: f32, output: &mut [i16]) {
    let reciprocal = scale.recip();
    for (output, value) in output.iter_mut().zip(values) {
        *output = value.mul_add(reciprocal, ROUNDER).to_bits() as i16;
    }
}

/// Returns panels with a key in each column, and their scale.
#[inline(always)]
fn pack_keys(keys: Matrix, limit: f32) -> (Vec<PanelStep>, f32) {
    let (scale, step_count) = (find_matrix_scale(keys, limit), keys.columns.div_ceil(2));
    let mut panels = vec![PanelStep::default(); keys.rows.div_ceil(TILE_COLUMNS) * step_count];
    let mut pairs = vec![[0; 2]; step_count];
    for key in 0..keys.rows {
        quantise(keys.row(key), scale, pairs.as_flattened_mut());
        for (step, pair) in panels[key / TILE_COLUMNS * step_count..].iter_mut().zip(&pairs) {
            step[key % TILE_COLUMNS] = *pair;
        }
    }
    (panels, scale)
}

/// Returns panels with two keys' values in each step, and their scale.
#[inline(always)]
fn pack_values(values: Matrix, padded_length: usize, limit: f32) -> (Vec<PanelStep>, f32) {
    let (scale, panel_count) =
        (find_matrix_scale(values, limit), values.columns.div_ceil(TILE_COLUMNS));
    let mut panels = vec![PanelStep::default(); panel_count * padded_length / 2];
    let mut even = vec![[0; TILE_COLUMNS]; panel_count];
    let mut odd = even.clone();
    for step in 0..values.rows.div_ceil(2) {
        quantise(values.row(2 * step), scale, even.as_flattened_mut());
        // A padding key has weight zero, so any row will do.
        quantise(values.row((2 * step + 1).min(values.rows - 1)), scale, odd.as_flattened_mut());
        for (panel, (even, odd)) in even.iter().zip(&odd).enumerate() {
            for (column, pair) in panels[panel * padded_length / 2 + step].iter_mut().enumerate() {
                *pair = [even[column], odd[column]];
            }
        }
    }
    (panels, scale)
}

/// Sets `weights` to `limit × 2^(scale × (score - max))`, rounded, and returns their sum.
#[inline(always)]
fn exponentiate(scores: &[i32], scale: f32, limit: f32, weights: &mut [i16]) -> i32 {
    let max = scores.iter().fold(i32::MIN, |max, &score| max.max(score));
    let mut sum = 0;
    for (weight, &score) in weights.iter_mut().zip(scores) {
        let power = lanes::approximate_exp2((score - max) as f32 * scale);
        *weight = power.mul_add(limit, ROUNDER).to_bits() as i16;
        sum += i32::from(*weight);
    }
    sum
}

/// Multiplies the [`TILE_ROWS`] contiguous rows of `lhs` by `panel`.
#[inline]
#[target_feature(enable = "avx2")]
fn multiply_tile(lhs: &[i16], panel: &[PanelStep]) -> Tile {
    let pairs = lhs.as_chunks::<2>().0;
    assert_eq!(pairs.len(), TILE_ROWS * panel.len());
    let mut tile = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
    for (index, step) in panel.iter().enumerate() {
        let columns: [__m256i; 2] = bytemuck::cast(*step);
        for (row, sums) in tile.iter_mut().enumerate() {
            // SAFETY: the assertion bounds the access.
            let pair = unsafe { *pairs.get_unchecked(row * panel.len() + index) };
            let pair = _mm256_set1_epi32(bytemuck::cast(pair));
            for (sum, columns) in sums.iter_mut().zip(columns) {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pair, columns));
            }
        }
    }
    bytemuck::cast(tile)
}

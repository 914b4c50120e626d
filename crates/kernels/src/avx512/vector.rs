//! Loads, stores and shuffles on AVX-512's vectors, bounded by slices.

use std::arch::x86_64::*;

use crate::lanes::LANES;

/// The first `count` lanes.
#[inline(always)]
pub fn first_lanes(count: usize) -> __mmask16 {
    ((1_u32 << count.min(LANES)) - 1) as __mmask16
}

/// A vector of `values` from `index` on, with `filler` after their end.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn load_or(values: &[f32], index: usize, filler: __m512) -> __m512 {
    let lane_mask = first_lanes(values.len().saturating_sub(index));
    // SAFETY: only lanes within the slice are read.
    unsafe { _mm512_mask_loadu_ps(filler, lane_mask, values.as_ptr().wrapping_add(index)) }
}

/// [`load_or`] zeros.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn load(values: &[f32], index: usize) -> __m512 {
    load_or(values, index, _mm512_setzero_ps())
}

/// The least and the greatest value of a row that has one.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn find_min_max(row: &[f32]) -> (f32, f32) {
    // Four of each, so that no comparison waits for the one before.
    let (full_chunks, rest) = row.as_chunks::<{ 4 * LANES }>();
    let first = _mm512_set1_ps(row[0]);
    let (mut min, mut max) = ([first; 4], [first; 4]);
    let mut take = |values: &[f32]| {
        for part in 0..4 {
            let values = load_or(values, part * LANES, first);
            min[part] = _mm512_min_ps(min[part], values);
            max[part] = _mm512_max_ps(max[part], values);
        }
    };
    full_chunks.iter().for_each(|values| take(values));
    if !rest.is_empty() {
        take(rest);
    }
    let ([a, b, c, d], [e, f, g, h]) = (min, max);
    (
        _mm512_reduce_min_ps(_mm512_min_ps(_mm512_min_ps(a, b), _mm512_min_ps(c, d))),
        _mm512_reduce_max_ps(_mm512_max_ps(_mm512_max_ps(e, f), _mm512_max_ps(g, h))),
    )
}

/// The value at `x` of a polynomial whose `coefficients` start with the highest power's.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn polynomial<const N: usize>(x: __m512, coefficients: [f32; N]) -> __m512 {
    let mut sum = _mm512_set1_ps(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(coefficient));
    }
    sum
}

/// Writes [`LANES`] `columns`, which follow one another and are whole vectors long, into the first
/// words of `rows` that lie `stride` apart.
#[target_feature(enable = "avx512f")]
pub fn transpose(columns: &[u32], rows: &mut [u32], stride: usize) {
    let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    let (columns, vectors) = (columns.as_chunks::<LANES>().0, columns.len() / LANES / LANES);
    for (vector, rows) in rows.chunks_mut(LANES * stride).enumerate() {
        let mut square = [_mm512_setzero_si512(); LANES];
        for (column, values) in square.iter_mut().enumerate() {
            *values = bytemuck::cast(columns[column * vectors + vector]);
        }
        // Four perfect shuffles swap the four bits of a row's number with those of a column's.
        for _ in 0..4 {
            let before = square;
            for row in 0..LANES / 2 {
                let (upper, lower) = (before[row], before[row + LANES / 2]);
                square[2 * row] = _mm512_permutex2var_epi32(upper, low, lower);
                square[2 * row + 1] = _mm512_permutex2var_epi32(upper, high, lower);
            }
        }
        for (row, values) in rows.chunks_mut(stride).zip(square) {
            row[..LANES].copy_from_slice(&bytemuck::cast::<_, [u32; LANES]>(values));
        }
    }
}

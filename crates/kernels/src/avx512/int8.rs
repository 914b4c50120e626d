//! Matmuls of 8-bit operands, four to a word: weights packed once, with a scale for each output,
//! and inputs rounded on the way in, with a scale and an offset for each row.

use std::arch::x86_64::*;

use super::{
    PANEL_COLUMNS, PackedRhs,
    tile::{Operands, TILE_ROWS, Tile, zeros},
    vector::{find_min_max, first_lanes, load, polynomial},
};
use crate::{
    Activation, Cpu, FusedOps,
    int8::{GELU_LIMIT, GELU_SERIES, Int8Kernel},
    lanes::LANES,
    layer_norm::normalise,
    matrix::MatrixMut,
};

/// A linear layer packed for AVX-512 VNNI.
#[derive(Debug)]
pub(crate) struct VnniWeights {
    packed: PackedRhs,
    inputs: usize,
    /// For each panel.
    scales: Vec<Scales>,
}

impl VnniWeights {
    /// Packs a row of `weights` for each value of `bias`, if the CPU has AVX-512 VNNI.
    pub fn new(cpu: Cpu, weights: &[f32], bias: &[f32]) -> Option<Self> {
        cpu.has_vnni().then_some(())?;
        let inputs = weights.len() / bias.len();
        let (packed, scales) = cpu.pack_columns(
            bias.len(),
            (inputs.div_ceil(4), PANEL_COLUMNS),
            #[inline(always)]
            |output, words| {
                let row = &weights[output * inputs..][..inputs];
                // SAFETY: the instructions were detected above.
                let (min, max) = unsafe { find_min_max(row) };
                let scale = (max.max(-min) / 127.0).max(f32::MIN_POSITIVE);
                // SAFETY: as above.
                unsafe { quantise_into(words, row, 0.0, scale) };
                let bytes: &[i8] = bytemuck::cast_slice(words);
                (scale, bytes.iter().map(|&byte| i32::from(byte)).sum::<i32>() as f32 * scale)
            },
        );
        let (scales, totals): (Vec<_>, Vec<_>) = scales.into_iter().unzip();
        // SAFETY: as above.
        let of_panel = |(first, _)| unsafe { Scales::of([&scales, &totals, bias], first) };
        Some(Self { scales: packed.panels().map(of_panel).collect(), packed, inputs })
    }

    /// Returns the quantised rows, and each row's offset and scale.
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
    fn quantise_rows(&self, input: &[f32], norm: Option<[&[f32]; 2]>) -> (Vec<u32>, Vec<[f32; 2]>) {
        let rows = (input.len() / self.inputs).next_multiple_of(TILE_ROWS);
        let (mut words, mut ranges) = (vec![0; rows * self.packed.depth], vec![[0.0; 2]; rows]);
        let mut normalised = vec![0.0; norm.map_or(0, |_| TILE_ROWS * self.inputs)];
        // Each step is taken for a few rows at once, so that none waits for the one before.
        let groups = input.chunks(TILE_ROWS * self.inputs).zip(ranges.chunks_mut(TILE_ROWS));
        for ((mut group, ranges), words) in
            groups.zip(words.chunks_mut(TILE_ROWS * self.packed.depth))
        {
            if let Some([gamma, bias]) = norm {
                normalise(group, gamma, bias, &mut normalised);
                group = &normalised[..group.len()];
            }
            for (row, range) in group.chunks_exact(self.inputs).zip(&mut *ranges) {
                let (min, max) = find_min_max(row);
                *range = [min, ((max - min) / 255.0).max(f32::MIN_POSITIVE)];
            }
            let rows = group.chunks_exact(self.inputs).zip(words.chunks_mut(self.packed.depth));
            for ((row, words), &mut [min, scale]) in rows.zip(ranges) {
                quantise_into(words, row, min, scale);
            }
        }
        (words, ranges)
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
    fn multiply_vnni(&self, input: &[f32], fused_ops: FusedOps, output: MatrixMut) {
        let FusedOps { norm, activation, residual } = fused_ops;
        let ((rows, outputs), depth) = (output.shape(), self.packed.depth);
        let (words, ranges) = self.quantise_rows(input, norm);
        let (output, _) = output.into_raw();
        let ahead_step = (4 * PANEL_COLUMNS).div_ceil(rows.div_ceil(TILE_ROWS));
        assert!(residual.is_none_or(|residual| residual.len() >= rows * outputs));
        for ((first, panel), scales) in self.packed.panels().zip(&self.scales) {
            let lane_mask = [0, 1, 2, 3]
                .map(|index| first_lanes((outputs - first).saturating_sub(index * LANES)));
            // The next panel is fetched from memory, a little at each word, while this one is used.
            let mut ahead = panel.as_ptr_range().end.cast::<i8>();
            let mut fetch = || {
                _mm_prefetch::<_MM_HINT_T1>(ahead);
                ahead = ahead.wrapping_add(ahead_step);
            };
            for top in (0..rows).step_by(TILE_ROWS) {
                let operands = Operands::new(&words[top * depth..], depth, panel);
                let dot = |sums, lhs, rhs| _mm512_dpbusd_epi32(sums, lhs, rhs);
                // SAFETY: this function has AVX-512.
                let tile = unsafe { operands.multiply::<4>(zeros(), dot, &mut fetch) };
                let ranges = ranges[top..].first_chunk().expect("the ranges fill whole tiles");
                let mut values = scales.apply(tile, ranges);
                if activation == Activation::Gelu {
                    for value in values.as_flattened_mut() {
                        *value = approximate_gelu(*value);
                    }
                }
                let at = |row: usize, vector: usize| (top + row) * outputs + first + vector * LANES;
                let lanes = |row: usize, vector: usize| {
                    if top + row < rows { lane_mask[vector] } else { 0 }
                };
                // All loads come before any store, which they would wait for if their addresses
                // were a whole number of pages apart.
                if let Some(residual) = residual {
                    for (row, values) in values.iter_mut().enumerate() {
                        for (vector, value) in values.iter_mut().enumerate() {
                            let start = residual.as_ptr().wrapping_add(at(row, vector));
                            // SAFETY: the lanes lie in the block, which the residual covers.
                            let added = unsafe { _mm512_maskz_loadu_ps(lanes(row, vector), start) };
                            *value = _mm512_add_ps(*value, added);
                        }
                    }
                }
                for (row, values) in values.into_iter().enumerate() {
                    for (vector, value) in values.into_iter().enumerate() {
                        let start = output.wrapping_add(at(row, vector));
                        // SAFETY: the lanes lie in the block, which has whole rows.
                        unsafe { _mm512_mask_storeu_ps(start, lanes(row, vector), value) };
                    }
                }
            }
        }
    }
}

impl Int8Kernel for VnniWeights {
    fn tile_rows(&self) -> usize {
        TILE_ROWS
    }

    fn dequantise(&self, outputs: usize) -> Vec<f32> {
        let mut weights = Vec::with_capacity(outputs * self.inputs + 4);
        for ((first, panel), constants) in self.packed.panels().zip(&self.scales) {
            let scales: [f32; PANEL_COLUMNS] = bytemuck::cast(constants.scales);
            for (column, scale) in scales.into_iter().enumerate().take(outputs - first) {
                for word in panel[column..].iter().step_by(PANEL_COLUMNS) {
                    weights.extend(
                        word.to_le_bytes().map(|byte| f32::from(byte.cast_signed()) * scale),
                    );
                }
                weights.truncate((first + column + 1) * self.inputs);
            }
        }
        weights
    }

    fn multiply(&self, input: &[f32], fused_ops: FusedOps, output: MatrixMut) {
        // SAFETY: `new` detected the instructions.
        unsafe { self.multiply_vnni(input, fused_ops, output) }
    }
}

/// The dequantisation constants of one panel.
#[derive(Debug)]
struct Scales {
    /// The quantisation scale of each column.
    scales: [__m512; 4],
    /// The sum of the rounded weights.
    totals: [__m512; 4],
    bias: [__m512; 4],
}

impl Scales {
    #[target_feature(enable = "avx512f")]
    fn of(columns: [&[f32]; 3], first: usize) -> Self {
        let [scales, totals, bias] =
            columns.map(|all| [0, 1, 2, 3].map(|index| load(all, first + index * LANES)));
        Self { scales, totals, bias }
    }

    /// `ranges` has each row's offset and scale.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn apply(&self, sums: Tile<4>, ranges: &[[f32; 2]; TILE_ROWS]) -> [[__m512; 4]; TILE_ROWS] {
        let mut values = [self.bias; TILE_ROWS];
        for ((values, sums), &[min, scale]) in values.iter_mut().zip(sums).zip(ranges) {
            for (index, value) in values.iter_mut().enumerate() {
                let product = _mm512_mul_ps(_mm512_cvtepi32_ps(sums[index]), self.scales[index]);
                let shift = _mm512_fmadd_ps(_mm512_set1_ps(min), self.totals[index], *value);
                *value = _mm512_fmadd_ps(product, _mm512_set1_ps(scale), shift);
            }
        }
        values
    }
}

/// Fills `words` with `round((value - offset) / scale)`, one byte for each value.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vl")]
fn quantise_into(words: &mut [u32], values: &[f32], offset: f32, scale: f32) {
    let (offset, per_unit) = (_mm512_set1_ps(offset), _mm512_set1_ps(scale.recip()));
    let rounded = |values: &[f32]| -> [u8; LANES] {
        let scales = _mm512_mul_ps(_mm512_sub_ps(load(values, 0), offset), per_unit);
        bytemuck::cast(_mm512_cvtepi32_epi8(_mm512_cvtps_epi32(scales)))
    };
    let (full_chunks, rest) = values.as_chunks::<LANES>();
    let (bytes, last) = bytemuck::cast_slice_mut(words)[..values.len()].as_chunks_mut();
    for (bytes, values) in bytes.iter_mut().zip(full_chunks) {
        *bytes = rounded(values);
    }
    if !rest.is_empty() {
        last.copy_from_slice(&rounded(rest)[..rest.len()]);
    }
}

/// GELU by [`GELU_SERIES`].
#[inline]
#[target_feature(enable = "avx512f")]
fn approximate_gelu(x: __m512) -> __m512 {
    let near =
        _mm512_min_ps(_mm512_max_ps(x, _mm512_set1_ps(-GELU_LIMIT)), _mm512_set1_ps(GELU_LIMIT));
    let series = polynomial(_mm512_mul_ps(near, near), GELU_SERIES);
    _mm512_mul_ps(x, _mm512_fmadd_ps(near, series, _mm512_set1_ps(0.5)))
}

//! Matmuls of operands rounded to bf16, two to a word.

use std::{arch::x86_64::*, mem::transmute};

use super::{
    PANEL_COLUMNS, PackedRhs, panel_width,
    tile::{Operands, TILE_ROWS, Tile, zeros},
    vector::load,
};
use crate::{Cpu, Matrix, lanes::LANES, matrix::MatrixMut, tasks};

/// The rows of one task.
const BLOCK_ROWS: usize = 16 * TILE_ROWS;
/// The words multiplied in one go, so that a panel's share stays in the L2 cache.
const BLOCK_WORDS: usize = 512;

/// The left operand, in blocks of [`BLOCK_ROWS`] rows; the last is padded to whole tiles.
pub(super) struct PackedLhs {
    pub words: Vec<u32>,
    row_stride: usize,
    word_stride: usize,
}

/// `sums` with the matmul of `operands` added.
#[inline]
#[target_feature(enable = "avx512f,avx512bf16")]
pub(super) fn tile<const VECTORS: usize>(operands: Operands, sums: Tile<VECTORS>) -> Tile<VECTORS> {
    // SAFETY: this function has AVX-512, and any 512 bits are a valid vector.
    unsafe {
        let dot = |sums, lhs, rhs| {
            let [lhs, rhs] = transmute::<[__m512i; 2], [__m512bh; 2]>([lhs, rhs]);
            _mm512_castps_si512(_mm512_dpbf16_ps(_mm512_castsi512_ps(sums), lhs, rhs))
        };
        operands.multiply(sums, dot, || ())
    }
}

/// One panel's columns of up to [`BLOCK_ROWS`] rows of a matmul.
#[target_feature(enable = "avx512f,avx512bf16")]
fn multiply_block<const VECTORS: usize>(
    (lhs, rhs): (&PackedLhs, &PackedRhs),
    bias: &[f32],
    ((first_row, first_column), mut block): ((usize, usize), MatrixMut),
) {
    let mut start = zeros::<VECTORS>();
    for (vector, column) in (first_column..).step_by(LANES).take(VECTORS).enumerate() {
        start.iter_mut().for_each(|row| row[vector] = _mm512_castps_si512(load(bias, column)));
    }
    // Sums are kept only if they are to be continued.
    let (rows, mut partial_sums) = (block.shape().0, Vec::new());
    for first_word in (0..rhs.depth).step_by(BLOCK_WORDS) {
        let depth = BLOCK_WORDS.min(rhs.depth - first_word);
        let panel = first_column * rhs.depth + first_word * rhs.width;
        let panel = &rhs.words[panel..][..depth * rhs.width];
        let mut earlier = std::mem::take(&mut partial_sums).into_iter();
        for top in (0..rows).step_by(TILE_ROWS) {
            let PackedLhs { ref words, row_stride, word_stride } = *lhs;
            let lhs = &words[first_row * rhs.depth + top * row_stride + first_word * word_stride..];
            let operands = Operands { lhs, row_stride, word_stride, panel };
            let sums = tile(operands, earlier.next().unwrap_or(start));
            if first_word + depth < rhs.depth {
                partial_sums.push(sums);
                continue;
            }
            for (row, sums) in (top..rows).zip(&sums) {
                block.set_row(row, bytemuck::cast_slice(sums));
            }
        }
    }
}

impl Cpu {
    pub(crate) fn multiply_bf16(
        self,
        lhs: Matrix,
        rhs: Matrix,
        bias: Option<&[f32]>,
        output: MatrixMut,
    ) {
        assert!(self.has_bf16());
        let is_parallel = tasks::should_parallelise(lhs.rows * lhs.columns * rhs.columns);
        let (operands, bias) = (
            (&self.pack_lhs(lhs), &self.pack_rhs(rhs, panel_width(rhs.columns))),
            bias.unwrap_or(&[]),
        );
        let mut blocks = output.blocks(BLOCK_ROWS, operands.1.width);
        if rhs.columns > lhs.rows {
            // The larger operand is then fetched from memory only once.
            blocks.sort_by_key(|&((row, column), _)| (column, row));
        }
        // SAFETY: the instruction was detected above.
        tasks::run(blocks, is_parallel, |block| unsafe {
            match operands.1.width {
                PANEL_COLUMNS => multiply_block::<4>(operands, bias, block),
                _ => multiply_block::<2>(operands, bias, block),
            }
        });
    }

    pub(super) fn pack_lhs(self, lhs: Matrix) -> PackedLhs {
        let depth = lhs.columns.div_ceil(2);
        if lhs.column_stride != 1 {
            let words = self.pair_rows(lhs.transposed(), BLOCK_ROWS);
            return PackedLhs { words, row_stride: 1, word_stride: BLOCK_ROWS };
        }
        let (words, _) = self.collect_chunks(
            lhs.rows.next_multiple_of(TILE_ROWS) * depth,
            depth,
            #[inline(always)]
            |offset, chunk| {
                for (row, words) in (offset / depth..lhs.rows).zip(chunk.chunks_exact_mut(depth)) {
                    pair_neighbours(lhs.row(row), words);
                }
            },
        );
        PackedLhs { words, row_stride: depth, word_stride: 1 }
    }

    pub(super) fn pack_rhs(self, rhs: Matrix, width: usize) -> PackedRhs {
        let depth = rhs.rows.div_ceil(2);
        if rhs.column_stride == 1 {
            return PackedRhs { words: self.pair_rows(rhs, width), depth, width };
        }
        let (packed, _) = self.pack_columns(
            rhs.columns,
            (depth, width),
            #[inline(always)]
            |column, words| pair_neighbours(rhs.transposed().row(column), words),
        );
        packed
    }

    /// `[panel][word][column]` from a matrix whose rows are contiguous.
    fn pair_rows(self, matrix: Matrix, width: usize) -> Vec<u32> {
        let depth = matrix.rows.div_ceil(2);
        let (words, _) = self.collect_chunks(
            depth * matrix.columns.next_multiple_of(width),
            width,
            #[inline(always)]
            |offset, chunk| {
                let (mut first, mut word) =
                    (offset / width / depth * width, offset / width % depth);
                for words in chunk.chunks_exact_mut(width) {
                    let even = &matrix.row(2 * word)[first..];
                    let odd = match 2 * word + 1 < matrix.rows {
                        true => &matrix.row(2 * word + 1)[first..],
                        false => &[0.0; BLOCK_ROWS],
                    };
                    for ((word, &even), &odd) in words.iter_mut().zip(even).zip(odd) {
                        *word = pair(even, odd);
                    }
                    (first, word) =
                        if word + 1 < depth { (first, word + 1) } else { (first + width, 0) };
                }
            },
        );
        words
    }
}

#[inline(always)]
fn pair_neighbours(values: &[f32], words: &mut [u32]) {
    let (pairs, rest) = values.as_chunks();
    for (word, &[even, odd]) in words.iter_mut().zip(pairs) {
        *word = pair(even, odd);
    }
    if let [last] = *rest {
        words[pairs.len()] = pair(last, 0.0);
    }
}

/// Two values, each rounded to the nearest bf16.
#[inline(always)]
fn pair(low: f32, high: f32) -> u32 {
    let rounded = |value: f32| value.to_bits().wrapping_add(0x8000);
    rounded(low) >> 16 | rounded(high) & 0xffff_0000
}

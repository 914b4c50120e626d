//! Matmuls on AVX-512's bf16 and int8 dot products, which multiply several values per 32-bit lane.
//!
//! Both operands are first packed into 32-bit words along the shared dimension. From there on, only
//! the instruction differs between number formats.

mod attention;
mod bf16;
mod int8;
mod tile;
mod vector;

use crate::{Cpu, lanes::LANES};
pub(crate) use int8::VnniWeights;

/// The columns of a panel, unless the matmul is narrower.
const PANEL_COLUMNS: usize = 4 * LANES;

/// The right operand, as `[panel][word][column]`; the last panel is padded.
#[derive(Debug)]
struct PackedRhs {
    words: Vec<u32>,
    /// The words in a column.
    depth: usize,
    /// The columns in a panel.
    width: usize,
}

impl PackedRhs {
    /// Each panel, after the number of its first column.
    fn panels(&self) -> impl Iterator<Item = (usize, &[u32])> {
        (0..).step_by(self.width).zip(self.words.chunks_exact(self.depth * self.width))
    }
}

/// Attention's heads are often half a panel wide.
fn panel_width(columns: usize) -> usize {
    if columns <= PANEL_COLUMNS / 2 { PANEL_COLUMNS / 2 } else { PANEL_COLUMNS }
}

impl Cpu {
    /// The right operand whose columns `pack(column, words)` writes, and what it returns for each.
    fn pack_columns<R: Send>(
        self,
        columns: usize,
        (depth, width): (usize, usize),
        pack: impl Fn(usize, &mut [u32]) -> R + Sync,
    ) -> (PackedRhs, Vec<R>) {
        assert!(self.has_vnni() || self.has_bf16());
        let length = depth.next_multiple_of(LANES);
        let (words, results) = self.collect_chunks(
            columns.next_multiple_of(width) * depth,
            width * depth,
            #[inline(always)]
            |offset, chunk| {
                let (mut group, mut results) = (vec![0; LANES * length], Vec::new());
                let firsts = (offset / depth..).step_by(width);
                for (first, panel) in firsts.zip(chunk.chunks_exact_mut(width * depth)) {
                    for first_column in (0..width.min(columns - first)).step_by(LANES) {
                        for (column, words) in
                            (first + first_column..columns).zip(group.chunks_mut(length))
                        {
                            results.push(pack(column, &mut words[..depth]));
                        }
                        // SAFETY: AVX-512 was detected above.
                        unsafe { vector::transpose(&group, &mut panel[first_column..], width) };
                    }
                }
                results
            },
        );
        (PackedRhs { words, depth, width }, results.into_iter().flatten().collect())
    }
}

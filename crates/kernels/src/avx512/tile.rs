//! The innermost loop: a tile of sums held in registers.

use std::arch::x86_64::*;

use crate::lanes::LANES;

/// Six rows of four vectors leave room for the operands in the 32 registers.
pub const TILE_ROWS: usize = 6;

/// The sums of a few rows and a panel that is `VECTORS` wide, as bits.
pub type Tile<const VECTORS: usize> = [[__m512i; VECTORS]; TILE_ROWS];

/// A tile before the first word.
#[inline(always)]
pub fn zeros<const VECTORS: usize>() -> Tile<VECTORS> {
    [[bytemuck::Zeroable::zeroed(); VECTORS]; TILE_ROWS]
}

/// [`TILE_ROWS`] rows of the left operand, and a panel of the right one.
pub struct Operands<'a> {
    pub lhs: &'a [u32],
    pub row_stride: usize,
    pub word_stride: usize,
    pub panel: &'a [u32],
}

impl<'a> Operands<'a> {
    /// For a left operand whose rows are contiguous.
    pub fn new(lhs: &'a [u32], row_stride: usize, panel: &'a [u32]) -> Self {
        Self { lhs, row_stride, word_stride: 1, panel }
    }

    /// Adds their matmul to `sums` by `dot(sums, lhs, rhs)`, and calls `prefetch` at each word.
    ///
    /// # Safety
    /// The CPU must have AVX-512.
    #[inline(always)]
    pub unsafe fn multiply<const VECTORS: usize>(
        self,
        mut sums: Tile<VECTORS>,
        dot: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
        mut prefetch: impl FnMut(),
    ) -> Tile<VECTORS> {
        let Self { lhs, row_stride, word_stride, panel } = self;
        let depth = panel.len() / (VECTORS * LANES);
        assert!((TILE_ROWS - 1) * row_stride + (depth - 1) * word_stride < lhs.len());
        for word in 0..depth {
            // SAFETY: `depth` bounds the access.
            let rhs =
                unsafe { panel.as_ptr().cast::<[__m512i; VECTORS]>().add(word).read_unaligned() };
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: the assertion bounds the access.
                let value = unsafe { *lhs.get_unchecked(row * row_stride + word * word_stride) };
                // SAFETY: the caller guarantees the CPU.
                let value = unsafe { _mm512_set1_epi32(value as i32) };
                for (sum, rhs) in sums.iter_mut().zip(rhs) {
                    *sum = dot(*sum, value, rhs);
                }
            }
            prefetch();
        }
        sums
    }
}

//! The int8 micro-kernel on Arm's `sdot`.

use std::arch::{aarch64::*, asm};

use super::tiled::{LhsStep, MicroKernel, RhsStep, TILE_COLUMNS, TILE_ROWS, Tile};
use crate::Cpu;

#[derive(Clone, Copy, Debug)]
pub(super) struct Neon(());

impl Neon {
    pub fn new(cpu: Cpu) -> Option<Self> {
        cpu.has_neon_dot_product().then_some(Self(()))
    }
}

impl MicroKernel for Neon {
    const HAS_FMA: bool = true;
    /// `sdot` takes signed bytes on both sides.
    const INPUT_ZERO_POINT: f32 = 128.0;

    #[inline(always)]
    fn multiply_tile(self, lhs: &[LhsStep], rhs: &[RhsStep]) -> Tile {
        // SAFETY: `new` detected the extension.
        unsafe { multiply_tile(lhs, rhs) }
    }
}

#[target_feature(enable = "neon,dotprod")]
fn multiply_tile(lhs: &[LhsStep], rhs: &[RhsStep]) -> Tile {
    let mut tile = [[vdupq_n_s32(0); TILE_COLUMNS / 4]; TILE_ROWS];
    for (rows, halves) in lhs.iter().zip(rhs) {
        let halves: [[int8x16_t; TILE_COLUMNS / 4]; 2] = bytemuck::cast(*halves);
        for (sums, row) in tile.iter_mut().zip(rows) {
            let words: [u32; 2] = bytemuck::cast(*row);
            for (word, columns) in words.into_iter().zip(halves) {
                let inputs = vreinterpretq_s8_u32(vdupq_n_u32(word ^ 0x8080_8080));
                for (sum, weights) in sums.iter_mut().zip(columns) {
                    // SAFETY: the instruction touches only its three registers.
                    unsafe {
                        asm!(
                            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                            inout(vreg) *sum,
                            in(vreg) inputs,
                            in(vreg) weights,
                            options(pure, nomem, nostack),
                        );
                    }
                }
            }
        }
    }
    bytemuck::cast(tile)
}

//! The int8 micro-kernel in plain Rust, for a CPU without a specialised one.

use super::tiled::{LhsStep, MicroKernel, RhsStep, Tile};

#[derive(Clone, Copy, Debug)]
pub(super) struct Portable;

impl MicroKernel for Portable {
    const HAS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

    #[inline(always)]
    fn multiply_tile(self, lhs: &[LhsStep], rhs: &[RhsStep]) -> Tile {
        let mut tile = Tile::default();
        for (rows, halves) in lhs.iter().zip(rhs) {
            for (sums, row) in tile.iter_mut().zip(rows) {
                for (inputs, columns) in row.as_chunks::<4>().0.iter().zip(halves) {
                    for (sum, weights) in sums.iter_mut().zip(columns) {
                        for (&input, &weight) in inputs.iter().zip(weights) {
                            *sum += i32::from(input) * i32::from(weight);
                        }
                    }
                }
            }
        }
        tile
    }
}

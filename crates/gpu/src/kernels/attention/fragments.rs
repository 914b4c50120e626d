//! Tensor-core building blocks of flash attention: `mma.m16n8k16` on bf16, and `ldmatrix`.
//!
//! A cube of four planes works on [`TILE_ROWS`] rows, 16 for each plane. A plane holds its 16-row
//! matrix in registers, as an array of element pairs: pair `i` of lane `l` is at row
//! `l / 4 + 8 * (i % 2)` and column `8 * (i / 2) + 2 * (l % 4)`. That is NVIDIA's layout of both an
//! accumulator and a left operand, so the result of one matmul feeds the next after a cast.

use cubecl::{
    cmma::{MatrixIdent, MmaDefinition},
    prelude::*,
};
use half::bf16;

pub(super) const TILE_ROWS: usize = 64;
pub(super) const CUBE_THREADS: usize = 128;
/// The number of bf16 elements in a [`Packet`].
pub(super) const PACKET_SIZE: usize = 8;

/// 16 bytes: the unit of global loads, and one row of an `ldmatrix` block.
pub(super) type Packet = Vector<bf16, Const<8>>;
pub(super) type Bf16Pair = Vector<bf16, Const<2>>;
pub(super) type F32Pair = Vector<f32, Const<2>>;

/// The row within the tile of this lane's pair `index`.
#[cube]
pub(super) fn pair_row(#[comptime] index: usize) -> usize {
    UNIT_POS as usize / 32 * 16 + UNIT_POS as usize % 32 / 4 + comptime![index % 2 * 8]
}

/// The column of the first element of this lane's pair `index`.
#[cube]
pub(super) fn pair_column(#[comptime] index: usize) -> usize {
    UNIT_POS as usize % 4 * 2 + comptime![index / 2 * 8]
}

/// Sums `value` over the four lanes that hold one row.
#[cube]
pub(super) fn row_sum(value: f32) -> f32 {
    let partial = value + plane_shuffle_xor(value, 1);
    partial + plane_shuffle_xor(partial, 2)
}

/// The maximum of `value` over the four lanes that hold one row.
#[cube]
pub(super) fn row_max(value: f32) -> f32 {
    let partial = max(value, plane_shuffle_xor(value, 1));
    max(partial, plane_shuffle_xor(partial, 2))
}

/// A zero accumulator of 16 × `columns`.
#[cube]
pub(super) fn zero_accumulator(#[comptime] columns: usize) -> Array<F32Pair> {
    let mut accumulator = Array::<F32Pair>::new(comptime![columns / 4]);
    #[unroll]
    for index in 0..comptime![columns / 4] {
        accumulator[index] = F32Pair::new(0.0f32);
    }
    accumulator
}

/// Shared memory for [`TILE_ROWS`] rows. One packet of padding in each row avoids bank conflicts.
#[cube]
pub(super) fn allocate_tile(#[comptime] head_size: usize) -> Shared<[Packet]> {
    Shared::new_aligned_slice(comptime![TILE_ROWS * (head_size / PACKET_SIZE + 1)], 16usize)
}

/// Copies rows from `source` to `tile`. The first starts at packet `start`, and the next ones every
/// `stride` packets. Rows from `row_count` on repeat the last row, and the caller masks them.
#[cube]
pub(super) fn load_tile(
    tile: &mut [Packet],
    source: &[Packet],
    start: usize,
    stride: usize,
    row_count: usize,
    #[comptime] head_size: usize,
) {
    let width = comptime![head_size / PACKET_SIZE];
    #[unroll]
    for step in 0..comptime![TILE_ROWS * width / CUBE_THREADS] {
        let index = UNIT_POS as usize + comptime![step * CUBE_THREADS];
        let (row, column) = (index / width, index % width);
        // An unconditional load from a clamped row lets the compiler issue all loads at once.
        let packet = source[start + min(row, row_count - 1) * stride + column];
        tile[row * comptime![width + 1] + column] = packet;
    }
}

/// Loads four 8 × 8 blocks. This lane gives the address of one block row: packet `column` of `row`.
#[cube]
fn load_blocks(
    tile: &[Packet],
    row: usize,
    column: usize,
    #[comptime] head_size: usize,
    #[comptime] transpose: bool,
) -> Array<Bf16Pair> {
    let start = row * comptime![head_size / PACKET_SIZE + 1] + column;
    MmaDefinition::<bf16, bf16, f32>::new(16usize, 8usize, 16usize).load_matrix::<Packet, Const<2>>(
        &tile[start..start + 1],
        MatrixIdent::A,
        4usize,
        transpose,
    )
}

/// Returns this plane's 16 rows of `tile` as a left operand.
#[cube]
pub(super) fn load_operand(tile: &[Packet], #[comptime] head_size: usize) -> Array<Bf16Pair> {
    let lane = UNIT_POS as usize % 32;
    let row = UNIT_POS as usize / 32 * 16 + lane % 16;
    let mut operand = Array::<Bf16Pair>::new(comptime![head_size / 4]);
    #[unroll]
    for block in 0..comptime![head_size / 16] {
        let pairs = load_blocks(tile, row, lane / 16 + comptime![2 * block], head_size, false);
        #[unroll]
        for index in 0..4usize {
            operand[comptime![4 * block + index]] = pairs[index];
        }
    }
    operand
}

/// Adds the 16 × 16 block `depth_block` of `lhs` times the 16 × 16 block `rhs` to the block
/// `column_block` of `accumulator`.
#[cube]
fn multiply_block(
    accumulator: &mut Array<F32Pair>,
    lhs: &Array<Bf16Pair>,
    rhs: &Array<Bf16Pair>,
    #[comptime] depth_block: usize,
    #[comptime] column_block: usize,
) {
    let mma = MmaDefinition::<bf16, bf16, f32>::new(16usize, 8usize, 16usize);
    let mut a = Array::<Bf16Pair>::new(4usize);
    #[unroll]
    for index in 0..4usize {
        a[index] = lhs[comptime![4 * depth_block + index]];
    }
    #[unroll]
    for half in 0..2usize {
        let mut b = Array::<Bf16Pair>::new(2usize);
        let mut c = Array::<F32Pair>::new(2usize);
        #[unroll]
        for index in 0..2usize {
            b[index] = rhs[comptime![2 * half + index]];
            c[index] = accumulator[comptime![4 * column_block + 2 * half + index]];
        }
        let d = mma.execute(&a, &b, &c);
        #[unroll]
        for index in 0..2usize {
            accumulator[comptime![4 * column_block + 2 * half + index]] = d[index];
        }
    }
}

/// Returns `lhs × tileᵀ`: 16 × `head_size` times `head_size` × [`TILE_ROWS`].
#[cube]
pub(super) fn multiply_transposed(
    lhs: &Array<Bf16Pair>,
    tile: &[Packet],
    #[comptime] head_size: usize,
) -> Array<F32Pair> {
    let lane = UNIT_POS as usize % 32;
    let mut accumulator = zero_accumulator(TILE_ROWS);
    #[unroll]
    for depth_block in 0..comptime![head_size / 16] {
        #[unroll]
        for column_block in 0..comptime![TILE_ROWS / 16] {
            let row = lane / 16 * 8 + lane % 8 + comptime![16 * column_block];
            let column = lane / 8 % 2 + comptime![2 * depth_block];
            let rhs = load_blocks(tile, row, column, head_size, false);
            multiply_block(&mut accumulator, lhs, &rhs, depth_block, column_block);
        }
    }
    accumulator
}

/// Adds `lhs × tile` to `accumulator`: 16 × [`TILE_ROWS`] times [`TILE_ROWS`] × `head_size`.
#[cube]
pub(super) fn multiply_add(
    accumulator: &mut Array<F32Pair>,
    lhs: &Array<F32Pair>,
    tile: &[Packet],
    #[comptime] head_size: usize,
) {
    let lane = UNIT_POS as usize % 32;
    let mut operand = Array::<Bf16Pair>::new(comptime![TILE_ROWS / 4]);
    #[unroll]
    for index in 0..comptime![TILE_ROWS / 4] {
        operand[index] = Bf16Pair::cast_from(lhs[index]);
    }
    #[unroll]
    for depth_block in 0..comptime![TILE_ROWS / 16] {
        #[unroll]
        for column_block in 0..comptime![head_size / 16] {
            let row = lane % 16 + comptime![16 * depth_block];
            let column = lane / 16 + comptime![2 * column_block];
            let rhs = load_blocks(tile, row, column, head_size, true);
            multiply_block(accumulator, &operand, &rhs, depth_block, column_block);
        }
    }
}

/// Writes the first `row_count` rows of the cube's accumulators. `start` and `stride` count packets.
#[cube]
pub(super) fn store_accumulator(
    target: &mut [Bf16Pair],
    accumulator: &Array<F32Pair>,
    start: usize,
    stride: usize,
    row_count: usize,
    #[comptime] head_size: usize,
) {
    #[unroll]
    for index in 0..comptime![head_size / 4] {
        let row = pair_row(index);
        if row < row_count {
            let offset = (start + row * stride) * comptime![PACKET_SIZE / 2];
            target[offset + pair_column(index) / 2] = Bf16Pair::cast_from(accumulator[index]);
        }
    }
}

//! Flash attention in bf16, with the instructions of compute capability 8.0. Scores stay in
//! registers, and queries, keys and values are read in place from the projection's output.
//!
//! The backward pass is one kernel for the query gradients and one for the key and value gradients.
//! That recomputes the scores twice, but needs no atomics, so the result is deterministic.

use burn::tensor::DType;
use cubecl::{features::MmaConfig, ir::FastMath, prelude::*};

use super::fragments::{
    Bf16Pair, CUBE_THREADS, F32Pair, PACKET_SIZE, Packet, TILE_ROWS, allocate_tile, load_operand,
    load_tile, multiply_add, multiply_transposed, pair_column, pair_row, row_max, row_sum,
    store_accumulator, zero_accumulator,
};
use crate::{kernels::softmax::MASKED, tensor::GpuTensor};

/// Above this head size, the accumulators of the backward pass no longer fit in registers.
const MAX_HEAD_SIZE: usize = 64;

/// The tensors that the forward pass saves.
pub(crate) struct FlashAttention {
    input: GpuTensor,
    lengths: GpuTensor,
    output: GpuTensor,
    /// One for each query of each head.
    log_sum_exps: GpuTensor,
    heads: usize,
}

impl FlashAttention {
    pub fn is_supported(input: &GpuTensor, heads: usize) -> bool {
        let (client, head_size) = (input.client(), input.column_count() / 3 / heads);
        let (a_type, b_type, cd_type) = (input.element(), input.element(), f32::elem_type_native());
        let mma = MmaConfig { a_type, b_type, cd_type, m: 16, n: 8, k: 16 };
        client.name() == "cuda"
            && input.dtype() == DType::BF16
            && head_size.is_multiple_of(16)
            && head_size <= MAX_HEAD_SIZE
            && client.features().matmul.mma.contains(&mma)
    }

    pub fn forward(input: GpuTensor, lengths: GpuTensor, heads: usize) -> (GpuTensor, Self) {
        let output = input.empty([input.row_count(), input.column_count() / 3], input.dtype());
        let log_sum_exps = input.empty([heads, input.row_count()], DType::F32);
        let saved = Self { input, lengths, output, log_sum_exps, heads };
        forward::launch(
            saved.input.client(),
            saved.cube_count(),
            CubeDim::new_1d(CUBE_THREADS as u32),
            saved.input.buffer(),
            saved.lengths.buffer(),
            saved.output.buffer(),
            saved.log_sum_exps.buffer(),
            saved.padded_length(),
            heads,
            saved.head_size(),
        );
        (saved.output.clone(), saved)
    }

    pub fn backward(&self, gradient: &GpuTensor) -> GpuTensor {
        let input_gradient = self.input.empty(self.input.shape(), self.input.dtype());
        let deltas = self.input.empty(self.log_sum_exps.shape(), DType::F32);
        query_gradients::launch(
            self.input.client(),
            self.cube_count(),
            CubeDim::new_1d(CUBE_THREADS as u32),
            self.input.buffer(),
            self.lengths.buffer(),
            self.output.buffer(),
            gradient.buffer(),
            self.log_sum_exps.buffer(),
            deltas.buffer(),
            input_gradient.buffer(),
            self.padded_length(),
            self.heads,
            self.head_size(),
        );
        key_value_gradients::launch(
            self.input.client(),
            self.cube_count(),
            CubeDim::new_1d(CUBE_THREADS as u32),
            self.input.buffer(),
            self.lengths.buffer(),
            gradient.buffer(),
            self.log_sum_exps.buffer(),
            deltas.buffer(),
            input_gradient.buffer(),
            self.padded_length(),
            self.heads,
            self.head_size(),
        );
        input_gradient
    }

    fn padded_length(&self) -> usize {
        self.input.row_count() / self.lengths.element_count()
    }

    fn head_size(&self) -> usize {
        self.output.column_count() / self.heads
    }

    /// One cube for each tile of each head of each sequence.
    fn cube_count(&self) -> CubeCount {
        let tile_count = self.padded_length().div_ceil(TILE_ROWS);
        CubeCount::Static(tile_count as u32, self.heads as u32, self.lengths.element_count() as u32)
    }
}

/// The offsets of the cube's head and sequence. Those of bf16 tensors count packets.
#[derive(CubeType)]
struct Offsets {
    /// The first query in the input. Keys follow at `width`, and values at twice that.
    input: usize,
    /// The first row in the output and its gradient.
    output: usize,
    /// The first query's log-sum-exp and delta.
    statistics: usize,
    /// The length of an output row, and a third of an input row.
    width: usize,
    /// The first row of the cube's own tile, within the sequence.
    first_row: usize,
}

#[cube]
impl Offsets {
    fn new(
        padded_length: usize,
        #[comptime] heads: usize,
        #[comptime] head_size: usize,
    ) -> Offsets {
        let (head, sequence) = (CUBE_POS_Y as usize, CUBE_POS_Z as usize);
        let width = comptime![heads * head_size / PACKET_SIZE].runtime();
        let head_offset = head * comptime![head_size / PACKET_SIZE];
        Offsets {
            input: sequence * padded_length * 3 * width + head_offset,
            output: sequence * padded_length * width + head_offset,
            statistics: (sequence * heads + head) * padded_length,
            width,
            first_row: CUBE_POS_X as usize * TILE_ROWS,
        }
    }

    /// The offset of `row` of the queries (`part` 0), keys (1) or values (2).
    fn input_row(&self, row: usize, #[comptime] part: usize) -> usize {
        self.input + (3 * row + part) * self.width
    }

    fn output_row(&self, row: usize) -> usize {
        self.output + row * self.width
    }
}

#[cube]
fn score_scale(#[comptime] head_size: usize) -> f32 {
    comptime![(head_size as f32).sqrt().recip()].runtime()
}

/// Scales `scores`, and masks the columns from `column_count` on.
#[cube]
fn mask_scores(scores: &mut Array<F32Pair>, column_count: usize, #[comptime] head_size: usize) {
    #[unroll]
    for index in 0..comptime![TILE_ROWS / 4] {
        let mut pair = scores[index] * F32Pair::new(score_scale(head_size));
        #[unroll]
        for element in 0..2usize {
            let is_unmasked = pair_column(index) + element < column_count;
            pair.insert(element, select(is_unmasked, pair.extract(element), MASKED));
        }
        scores[index] = pair;
    }
}

#[cube(launch, fast_math = FastMath::all())]
fn forward(
    input: &[Packet],
    lengths: &[i32],
    output: &mut [Bf16Pair],
    log_sum_exps: &mut [f32],
    padded_length: usize,
    #[comptime] heads: usize,
    #[comptime] head_size: usize,
) {
    let offsets = Offsets::new(padded_length, heads, head_size);
    let (first_row, stride) = (offsets.first_row, 3 * offsets.width);
    let (length, row_count) = (lengths[CUBE_POS_Z as usize] as usize, padded_length - first_row);
    let mut keys = allocate_tile(head_size);
    let mut values = allocate_tile(head_size);
    load_tile(&mut keys, input, offsets.input_row(first_row, 0usize), stride, row_count, head_size);
    sync_cube();
    let queries = load_operand(&keys, head_size);

    let mut accumulator = zero_accumulator(head_size);
    let mut maxima = Array::<f32>::new(2usize);
    let mut sums = Array::<f32>::new(2usize);
    #[unroll]
    for half in 0..2usize {
        maxima[half] = MASKED;
        sums[half] = 0.0f32;
    }
    for key in range_stepped(0usize, length, TILE_ROWS) {
        sync_cube();
        load_tile(
            &mut keys,
            input,
            offsets.input_row(key, 1usize),
            stride,
            length - key,
            head_size,
        );
        load_tile(
            &mut values,
            input,
            offsets.input_row(key, 2usize),
            stride,
            length - key,
            head_size,
        );
        sync_cube();
        let mut scores = multiply_transposed(&queries, &keys, head_size);
        mask_scores(&mut scores, length - key, head_size);
        // Online softmax: rescale the running sums to the new maximum of each row.
        #[unroll]
        for half in 0..2usize {
            let mut lane_max = maxima[half];
            #[unroll]
            for block in 0..comptime![TILE_ROWS / 8] {
                let pair = scores[comptime![2 * block + half]];
                lane_max = max(lane_max, max(pair.extract(0usize), pair.extract(1usize)));
            }
            let new_max = row_max(lane_max);
            let correction = (maxima[half] - new_max).exp();
            let mut sum = sums[half] * correction;
            #[unroll]
            for block in 0..comptime![TILE_ROWS / 8] {
                let weights = (scores[comptime![2 * block + half]] - F32Pair::new(new_max)).exp();
                scores[comptime![2 * block + half]] = weights;
                sum += weights.vector_sum();
            }
            #[unroll]
            for block in 0..comptime![head_size / 8] {
                accumulator[comptime![2 * block + half]] *= F32Pair::new(correction);
            }
            maxima[half] = new_max;
            sums[half] = sum;
        }
        multiply_add(&mut accumulator, &scores, &values, head_size);
    }
    #[unroll]
    for half in 0..2usize {
        let sum = row_sum(sums[half]);
        #[unroll]
        for block in 0..comptime![head_size / 8] {
            accumulator[comptime![2 * block + half]] *= F32Pair::new(1.0f32 / sum);
        }
        if pair_row(half) < row_count && pair_column(half) == 0 {
            log_sum_exps[offsets.statistics + first_row + pair_row(half)] = maxima[half] + sum.ln();
        }
    }
    let start = offsets.output_row(first_row);
    store_accumulator(output, &accumulator, start, offsets.width, row_count, head_size);
}

/// Also writes `deltas`, the dot product of each output row with its gradient.
#[cube(launch, fast_math = FastMath::all())]
fn query_gradients(
    input: &[Packet],
    lengths: &[i32],
    output: &[Packet],
    output_gradient: &[Packet],
    log_sum_exps: &[f32],
    deltas: &mut [f32],
    input_gradient: &mut [Bf16Pair],
    padded_length: usize,
    #[comptime] heads: usize,
    #[comptime] head_size: usize,
) {
    let offsets = Offsets::new(padded_length, heads, head_size);
    let (first_row, stride) = (offsets.first_row, 3 * offsets.width);
    let (length, row_count) = (lengths[CUBE_POS_Z as usize] as usize, padded_length - first_row);
    let mut keys = allocate_tile(head_size);
    let mut values = allocate_tile(head_size);
    let start = offsets.output_row(first_row);
    load_tile(&mut keys, output, start, offsets.width, row_count, head_size);
    load_tile(&mut values, output_gradient, start, offsets.width, row_count, head_size);
    sync_cube();
    let outputs = load_operand(&keys, head_size);
    let gradients = load_operand(&values, head_size);
    sync_cube();
    load_tile(&mut keys, input, offsets.input_row(first_row, 0usize), stride, row_count, head_size);
    sync_cube();
    let queries = load_operand(&keys, head_size);

    let mut row_deltas = Array::<f32>::new(2usize);
    let mut row_log_sum_exps = Array::<f32>::new(2usize);
    #[unroll]
    for half in 0..2usize {
        let mut products = F32Pair::new(0.0f32);
        #[unroll]
        for block in 0..comptime![head_size / 8] {
            let index = comptime![2 * block + half];
            products += F32Pair::cast_from(outputs[index]) * F32Pair::cast_from(gradients[index]);
        }
        let index = offsets.statistics + first_row + min(pair_row(half), row_count - 1);
        row_deltas[half] = row_sum(products.vector_sum());
        row_log_sum_exps[half] = log_sum_exps[index];
        if pair_row(half) < row_count && pair_column(half) == 0 {
            deltas[index] = row_deltas[half];
        }
    }

    let mut accumulator = zero_accumulator(head_size);
    for key in range_stepped(0usize, length, TILE_ROWS) {
        sync_cube();
        load_tile(
            &mut keys,
            input,
            offsets.input_row(key, 1usize),
            stride,
            length - key,
            head_size,
        );
        load_tile(
            &mut values,
            input,
            offsets.input_row(key, 2usize),
            stride,
            length - key,
            head_size,
        );
        sync_cube();
        let mut scores = multiply_transposed(&queries, &keys, head_size);
        mask_scores(&mut scores, length - key, head_size);
        let weight_gradients = multiply_transposed(&gradients, &values, head_size);
        #[unroll]
        for index in 0..comptime![TILE_ROWS / 4] {
            let half = comptime![index % 2];
            let weights = (scores[index] - F32Pair::new(row_log_sum_exps[half])).exp();
            let centred = weight_gradients[index] - F32Pair::new(row_deltas[half]);
            scores[index] = weights * centred * F32Pair::new(score_scale(head_size));
        }
        multiply_add(&mut accumulator, &scores, &keys, head_size);
    }
    let start = offsets.input_row(first_row, 0usize);
    store_accumulator(input_gradient, &accumulator, start, stride, row_count, head_size);
}

/// Works on transposed scores, with a key in each row and a query in each column.
#[cube(launch, fast_math = FastMath::all())]
fn key_value_gradients(
    input: &[Packet],
    lengths: &[i32],
    output_gradient: &[Packet],
    log_sum_exps: &[f32],
    deltas: &[f32],
    input_gradient: &mut [Bf16Pair],
    padded_length: usize,
    #[comptime] heads: usize,
    #[comptime] head_size: usize,
) {
    let offsets = Offsets::new(padded_length, heads, head_size);
    let (first_row, stride) = (offsets.first_row, 3 * offsets.width);
    let (length, row_count) = (lengths[CUBE_POS_Z as usize] as usize, padded_length - first_row);
    let mut queries = allocate_tile(head_size);
    let mut gradients = allocate_tile(head_size);
    let mut statistics: Shared<[f32]> =
        Shared::new_aligned_slice(comptime![2 * TILE_ROWS], 16usize);
    let key_start = offsets.input_row(first_row, 1usize);
    let value_start = offsets.input_row(first_row, 2usize);
    load_tile(&mut queries, input, key_start, stride, row_count, head_size);
    load_tile(&mut gradients, input, value_start, stride, row_count, head_size);
    sync_cube();
    let keys = load_operand(&queries, head_size);
    let values = load_operand(&gradients, head_size);

    let mut key_accumulator = zero_accumulator(head_size);
    let mut value_accumulator = zero_accumulator(head_size);
    // A tile of masked keys has zero gradients.
    let query_count = select(first_row < length, padded_length, 0usize);
    for query in range_stepped(0usize, query_count, TILE_ROWS) {
        let remaining = padded_length - query;
        sync_cube();
        load_tile(
            &mut queries,
            input,
            offsets.input_row(query, 0usize),
            stride,
            remaining,
            head_size,
        );
        let start = offsets.output_row(query);
        load_tile(&mut gradients, output_gradient, start, offsets.width, remaining, head_size);
        let thread = UNIT_POS as usize;
        if thread < TILE_ROWS {
            let index = offsets.statistics + query + min(thread, remaining - 1);
            statistics[2 * thread] = log_sum_exps[index];
            statistics[2 * thread + 1] = deltas[index];
        }
        sync_cube();
        let mut weights = multiply_transposed(&keys, &queries, head_size);
        mask_scores(&mut weights, remaining, head_size);
        let mut score_gradients = multiply_transposed(&values, &gradients, head_size);
        #[unroll]
        for index in 0..comptime![TILE_ROWS / 4] {
            let is_unmasked = first_row + pair_row(index) < length;
            let mut weight_pair = weights[index];
            let mut gradient_pair = score_gradients[index];
            #[unroll]
            for element in 0..2usize {
                let column = pair_column(index) + element;
                let exponent = weight_pair.extract(element) - statistics[2 * column];
                let weight = select(is_unmasked, exponent, MASKED).exp();
                let centred = gradient_pair.extract(element) - statistics[2 * column + 1];
                weight_pair.insert(element, weight);
                gradient_pair.insert(element, weight * centred * score_scale(head_size));
            }
            weights[index] = weight_pair;
            score_gradients[index] = gradient_pair;
        }
        multiply_add(&mut value_accumulator, &weights, &gradients, head_size);
        multiply_add(&mut key_accumulator, &score_gradients, &queries, head_size);
    }
    store_accumulator(input_gradient, &key_accumulator, key_start, stride, row_count, head_size);
    store_accumulator(
        input_gradient,
        &value_accumulator,
        value_start,
        stride,
        row_count,
        head_size,
    );
}

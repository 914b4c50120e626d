//! Self-attention as batched matmuls around a softmax kernel, for any device and data type.

use cubecl::prelude::*;

use crate::kernels::{
    grid::grid,
    matmul::matmul,
    row_group::{RowGroup, has_plane_ops, row_grid},
    softmax::Row,
};
use crate::tensor::GpuTensor;

/// Queries, keys and values, each a batch with one matrix for each head of each sequence.
pub(crate) struct UnfusedAttention {
    parts: [GpuTensor; 3],
    layout: Layout,
}

struct Layout {
    lengths: GpuTensor,
    heads: usize,
    /// The padded sequence length.
    length: usize,
    /// The number of columns of one head.
    head_size: usize,
}

impl UnfusedAttention {
    pub fn new(input: &GpuTensor, lengths: GpuTensor, heads: usize) -> Self {
        let (length, head_size) =
            (input.row_count() / lengths.element_count(), input.column_count() / 3 / heads);
        let layout = Layout { lengths, heads, length, head_size };
        Self { parts: [0, 1, 2].map(|part| layout.split(input, part)), layout }
    }

    pub fn forward(&self) -> GpuTensor {
        let weights = self.softmax(None);
        self.layout.join(&[matmul(&weights, &self.parts[2], self.parts[2].dtype())])
    }

    /// The gradient of the input, from that of the output.
    pub fn backward(&self, gradient: &GpuTensor) -> GpuTensor {
        let ([queries, keys, values], dtype) = (&self.parts, gradient.dtype());
        let gradient = self.layout.split(gradient, 0);
        let score_gradients = matmul(&gradient, values.transposed(), dtype);
        let weights = self.softmax(Some(&score_gradients));
        self.layout.join(&[
            matmul(&score_gradients, keys, dtype),
            matmul(score_gradients.transposed(), queries, dtype),
            matmul(weights.transposed(), &gradient, dtype),
        ])
    }

    /// Returns the attention weights. `score_gradients` holds their gradient on entry, and the
    /// gradient of the scores on return.
    fn softmax(&self, score_gradients: Option<&GpuTensor>) -> GpuTensor {
        let ([queries, keys, _], Layout { lengths, heads, length, head_size }) =
            (&self.parts, &self.layout);
        let scores = matmul(queries, keys.transposed(), queries.dtype());
        let (count, cube, size) = row_grid(&scores);
        masked_softmax::launch(
            scores.client(),
            count,
            cube,
            size,
            scores.buffer(),
            score_gradients.map(GpuTensor::buffer).into(),
            lengths.buffer(),
            length / size,
            heads * length,
            (*head_size as f32).sqrt().recip(),
            has_plane_ops(&scores),
            scores.element(),
        );
        scores
    }
}

impl Layout {
    /// Copies column block `part` of `rows` to the layout `[sequence × head, length, head_size]`.
    fn split(&self, rows: &GpuTensor, part: usize) -> GpuTensor {
        let batch = rows.empty(
            [self.lengths.element_count() * self.heads, self.length, self.head_size],
            rows.dtype(),
        );
        self.copy(rows, &batch, part, true);
        batch
    }

    /// The inverse of [`Layout::split`], with one column block for each of `batches`.
    fn join(&self, batches: &[GpuTensor]) -> GpuTensor {
        let shape = [
            self.lengths.element_count() * self.length,
            batches.len() * self.heads * self.head_size,
        ];
        let rows = batches[0].empty(shape, batches[0].dtype());
        batches.iter().enumerate().for_each(|(part, batch)| self.copy(&rows, batch, part, false));
        rows
    }

    fn copy(&self, rows: &GpuTensor, batch: &GpuTensor, part: usize, to_heads: bool) {
        let size = batch.vector_size(self.head_size);
        let (count, cube) = grid(batch.client(), batch.element_count() / size);
        let (source, target) = if to_heads { (rows, batch) } else { (batch, rows) };
        rearrange::launch(
            batch.client(),
            count,
            cube,
            size,
            source.buffer(),
            target.buffer(),
            batch.element_count() / size,
            self.length,
            rows.column_count() / size,
            part,
            self.heads,
            self.head_size / size,
            to_heads,
            batch.element(),
        );
    }
}

#[cube(launch)]
fn rearrange<F: Float, N: Size>(
    source: &[Vector<F, N>],
    target: &mut [Vector<F, N>],
    count: usize,
    length: usize,
    row_width: usize,
    part: usize,
    #[comptime] heads: usize,
    #[comptime] head_size: usize,
    #[comptime] to_heads: bool,
    #[define(F)] _type: ElemType,
) {
    if ABSOLUTE_POS < count {
        let (row, column) =
            (ABSOLUTE_POS / (heads * head_size), ABSOLUTE_POS % (heads * head_size));
        let row_index = row * row_width + part * heads * head_size + column;
        let matrix = row / length * heads + column / head_size;
        let head_index = (matrix * length + row % length) * head_size + column % head_size;
        if to_heads {
            target[head_index] = source[row_index];
        } else {
            target[row_index] = source[head_index];
        }
    }
}

#[cube(launch)]
fn masked_softmax<F: Float, N: Size>(
    scores: &mut [Vector<F, N>],
    score_gradients: ComptimeOption<&mut [Vector<F, N>]>,
    lengths: &[i32],
    width: usize,
    rows_per_sequence: usize,
    scale: f32,
    #[comptime] planes: bool,
    #[define(F)] _type: ElemType,
) {
    let group = RowGroup::new(planes);
    let (index, first, step) = (group.row, group.first, group.step);
    let sequence = index / rows_per_sequence;
    if sequence < lengths.len() {
        let start = index * width;
        let row = Row { start, width, length: lengths[sequence] as usize, scale };
        let log_sum_exp = row.log_sum_exp::<F, N>(&*scores, &group);
        #[comptime]
        match score_gradients {
            ComptimeOption::Some(score_gradients) => {
                let mut dot_product = Vector::<f32, N>::new(0.0f32);
                for column in range_stepped(first, width, step) {
                    let grad = Vector::<f32, N>::cast_from(score_gradients[start + column]);
                    dot_product += grad * row.probabilities::<F, N>(&*scores, column, log_sum_exp);
                }
                let mean = Vector::<f32, N>::new(group.sum(dot_product.vector_sum()));
                for column in range_stepped(first, width, step) {
                    let weight = row.probabilities::<F, N>(&*scores, column, log_sum_exp);
                    let grad = Vector::<f32, N>::cast_from(score_gradients[start + column]) - mean;
                    score_gradients[start + column] =
                        Vector::cast_from(grad * weight * Vector::new(scale));
                    scores[start + column] = Vector::cast_from(weight);
                }
            }
            ComptimeOption::None => {
                for column in range_stepped(first, width, step) {
                    let weight = row.probabilities::<F, N>(&*scores, column, log_sum_exp);
                    scores[start + column] = Vector::cast_from(weight);
                }
            }
        }
    }
}

//! Multi-head self-attention over padded sequences.
//!
//! One head of one sequence is one task, whose scores stay in cache and are never stored: the
//! backward pass recomputes them. Padding is masked by leaving it out of every matmul.

use crate::{
    ComputeDtype, Cpu, Matrix,
    lanes::{self, LANES},
    matrix::MatrixMut,
    tasks,
};

/// The layout of attention's input: a row for each position of each sequence, holding its
/// queries, keys and values side by side.
#[derive(Clone, Debug)]
pub struct Attention {
    /// The tokens in each sequence; the rest of its rows are padding.
    pub lengths: Vec<usize>,
    /// The rows of each sequence.
    pub padded_length: usize,
    /// The forward pass need only compute the first `query_count` positions of each sequence.
    pub query_count: usize,
    /// The width of the queries, which is also that of the output.
    pub width: usize,
    /// The number of heads.
    pub heads: usize,
    /// The precision of the matmul operands.
    pub compute_dtype: ComputeDtype,
}

impl Attention {
    fn head_width(&self) -> usize {
        self.width / self.heads
    }

    fn scale(&self) -> f32 {
        (self.head_width() as f32).sqrt().recip()
    }

    fn multiplications(&self) -> usize {
        2 * self.width * self.lengths.iter().map(|n| n * n).sum::<usize>()
    }

    /// The tokens' part of the head whose first element is at `(row, column)`.
    fn head<'a>(&self, matrix: Matrix<'a>, (row, column): (usize, usize)) -> Matrix<'a> {
        let length = self.lengths[row / self.padded_length];
        matrix.submatrix(row..row + length, column..column + self.head_width())
    }

    fn queries_keys_values<'a>(&self, input: &'a [f32], index: (usize, usize)) -> [Matrix<'a>; 3] {
        let input = Matrix::new(input, 3 * self.width);
        [0, 1, 2].map(|third| self.head(input, (index.0, index.1 + third * self.width)))
    }
}

/// A value for each key (row) and query (column). This way round, softmax runs down the columns
/// a whole vector at a time. Rows are padded to whole vectors.
struct Scores {
    values: Vec<f32>,
    keys: usize,
    queries: usize,
    stride: usize,
}

impl Scores {
    fn view(&self) -> Matrix<'_> {
        Matrix::new(&self.values, self.stride).submatrix(0..self.keys, 0..self.queries)
    }

    /// Calls `visit(value, state)` on every value, with one state for each column.
    #[inline(always)]
    fn for_each_column(&mut self, states: &mut [f32], visit: impl Fn(&mut f32, &mut f32)) {
        for row in self.values.chunks_exact_mut(self.stride) {
            for (value, state) in row.iter_mut().zip(&mut *states) {
                visit(value, state);
            }
        }
    }
}

impl Cpu {
    /// Returns the attention output of each position. Rows of padding are zero.
    pub fn attention(self, layout: &Attention, input: &[f32]) -> Vec<f32> {
        let mut output = vec![0.0; input.len() / 3];
        let threads = tasks::choose_thread_count(layout.multiplications());
        let is_reduced_precision =
            layout.compute_dtype == ComputeDtype::Bf16 && (self.has_bf16() || self.has_avx2());
        // Few heads do not divide evenly between threads, so their queries are halved. In f32 that could change
        // the rounding.
        let is_uneven = threads > 1 && layout.lengths.len() * layout.heads < 4 * threads;
        let parts = if is_reduced_precision && is_uneven { 2 } else { 1 };
        let sequences =
            MatrixMut::new(&mut output, layout.width).blocks(layout.padded_length, layout.width);
        let heads =
            sequences.into_iter().zip(&layout.lengths).flat_map(|(((start, _), rows), &length)| {
                let query_count = length.min(layout.query_count);
                let blocks = rows
                    .truncate(query_count, layout.width)
                    .blocks(query_count.div_ceil(parts), layout.head_width());
                blocks.into_iter().map(move |block| (start, block))
            });
        tasks::run(heads.collect(), threads > 1, |(start, ((first, column), output))| {
            let [queries, keys, values] = layout.queries_keys_values(input, (start, column));
            let queries = queries.submatrix(first..first + output.shape().0, 0..queries.columns);
            if is_reduced_precision {
                #[cfg(target_arch = "x86_64")]
                {
                    let attend = if self.has_bf16() { Self::attend_bf16 } else { Self::attend_i16 };
                    return attend(self, [queries, keys, values], layout.scale(), output);
                }
            }
            let weights = self.attention_weights(layout, queries, keys);
            self.multiply(layout.compute_dtype, weights.view().transposed(), values, None, output);
        });
        output
    }

    /// The gradient of `input`, given that of [`Cpu::attention`]'s output.
    pub fn attention_backward(
        self,
        layout: &Attention,
        input: &[f32],
        gradient: &[f32],
    ) -> Vec<f32> {
        let mut output = vec![0.0; input.len()];
        let mut blocks = MatrixMut::new(&mut output, 3 * layout.width)
            .blocks(layout.padded_length, layout.head_width());
        // Brings each head's three blocks together; the sort is stable, so they keep their order.
        blocks.sort_by_key(|&((row, column), _)| (row, column % layout.width));
        let mut blocks = blocks.into_iter();
        let heads = std::iter::from_fn(|| Some([blocks.next()?, blocks.next()?, blocks.next()?]));
        tasks::run(
            heads.collect(),
            tasks::should_parallelise(layout.multiplications()),
            |outputs| {
                let index = outputs[0].0;
                let [queries, keys, values] = layout.queries_keys_values(input, index);
                let gradient = layout.head(Matrix::new(gradient, layout.width), index);
                let weights = self.attention_weights(layout, queries, keys);
                let mut scores = self.scores(layout, values, gradient);
                self.vectorised(
                    #[inline(always)]
                    || softmax_backward(&weights, &mut scores, layout.scale()),
                );
                let matmuls = [
                    (scores.view().transposed(), keys),
                    (scores.view(), queries),
                    (weights.view(), gradient),
                ];
                for ((lhs, rhs), (_, output)) in matmuls.into_iter().zip(outputs) {
                    let output = output.truncate(values.rows, values.columns);
                    self.multiply(layout.compute_dtype, lhs, rhs, None, output);
                }
            },
        );
        output
    }

    fn attention_weights(self, layout: &Attention, queries: Matrix, keys: Matrix) -> Scores {
        let (mut scores, scale) = (self.scores(layout, keys, queries), layout.scale());
        self.vectorised(
            #[inline(always)]
            || {
                let (mut maxima, mut totals) =
                    (vec![f32::MIN; scores.stride], vec![0.0; scores.stride]);
                scores.for_each_column(&mut maxima, |score, maximum| {
                    *maximum = if *score > *maximum { *score } else { *maximum }
                });
                scores.for_each_column(
                    &mut maxima,
                    #[inline(always)]
                    |score, maximum| *score = lanes::exp((*score - *maximum) * scale),
                );
                scores.for_each_column(&mut totals, |weight, total| *total += *weight);
                lanes::update(&mut totals, f32::recip);
                scores.for_each_column(&mut totals, |weight, reciprocal_sum| {
                    *weight *= *reciprocal_sum
                });
            },
        );
        scores
    }

    /// The dot product of every row of `lhs` with every row of `rhs`.
    fn scores(self, layout: &Attention, lhs: Matrix, rhs: Matrix) -> Scores {
        let (keys, queries, stride) = (lhs.rows, rhs.rows, rhs.rows.next_multiple_of(LANES));
        let mut values = vec![0.0; keys * stride];
        let output = MatrixMut::new(&mut values, stride).truncate(keys, queries);
        self.multiply(layout.compute_dtype, lhs, rhs.transposed(), None, output);
        Scores { values, keys, queries, stride }
    }
}

/// Turns the gradient of `weights` into that of the scores that they were made from.
#[inline(always)]
fn softmax_backward(weights: &Scores, gradient: &mut Scores, scale: f32) {
    let rows = weights.values.chunks_exact(weights.stride);
    let mut means = vec![0.0; weights.stride];
    for (gradient, weights) in gradient.values.chunks_exact(weights.stride).zip(rows.clone()) {
        for ((mean, gradient), weight) in means.iter_mut().zip(gradient).zip(weights) {
            *mean += gradient * weight;
        }
    }
    for (gradient, weights) in gradient.values.chunks_exact_mut(weights.stride).zip(rows) {
        for ((gradient, mean), weight) in gradient.iter_mut().zip(&means).zip(weights) {
            *gradient = weight * (*gradient - mean) * scale;
        }
    }
}

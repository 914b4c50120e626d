//! The softmax of one row, shared by attention and the loss.

use cubecl::prelude::*;

use super::row_group::RowGroup;

/// A score that softmax turns into zero.
pub(super) const MASKED: f32 = -1e30;

/// The location, unmasked length and scale of one row of scores.
#[derive(CubeType)]
pub(super) struct Row {
    pub start: usize,
    pub width: usize,
    /// The number of unmasked elements. The rest get probability zero.
    pub length: usize,
    pub scale: f32,
}

#[cube]
impl Row {
    pub fn scores<F: Float, N: Size>(
        &self,
        values: &[Vector<F, N>],
        column: usize,
    ) -> Vector<f32, N> {
        let mut scores =
            Vector::<f32, N>::cast_from(values[self.start + column]) * Vector::new(self.scale);
        #[unroll]
        for lane in 0..N::value() {
            let is_unmasked = column * N::value() + lane < self.length;
            scores.insert(lane, select(is_unmasked, scores.extract(lane), MASKED));
        }
        scores
    }

    /// Every thread of `group` must call it.
    pub fn log_sum_exp<F: Float, N: Size>(&self, values: &[Vector<F, N>], group: &RowGroup) -> f32 {
        let mut local_max = MASKED.runtime();
        let mut sum = 0.0f32;
        for column in range_stepped(group.first, self.width, group.step) {
            let scores = self.scores::<F, N>(values, column);
            let previous_max = local_max;
            #[unroll]
            for lane in 0..N::value() {
                local_max = max(local_max, scores.extract(lane));
            }
            sum = sum * (previous_max - local_max).exp()
                + (scores - Vector::new(local_max)).exp().vector_sum();
        }
        let row_max = group.max(local_max);
        row_max + group.sum(sum * (local_max - row_max).exp()).ln()
    }

    pub fn probabilities<F: Float, N: Size>(
        &self,
        values: &[Vector<F, N>],
        column: usize,
        log_sum_exp: f32,
    ) -> Vector<f32, N> {
        (self.scores::<F, N>(values, column) - Vector::new(log_sum_exp)).exp()
    }
}

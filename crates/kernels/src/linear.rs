//! The dense layer's matmul and its bias gradient.

use crate::{
    ComputeDtype, Cpu, Matrix,
    matrix::{MatrixMut, allocate_matrix},
};

/// The activation function after a linear layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// No activation.
    Identity,
    /// GELU.
    Gelu,
}

/// The operations that an int8 linear layer fuses around its matmul.
#[derive(Clone, Copy, Debug)]
pub struct FusedOps<'a> {
    /// Layer normalisation of the input, with this gamma and bias.
    pub norm: Option<[&'a [f32]; 2]>,
    /// Applied after the bias.
    pub activation: Activation,
    /// Added after the activation.
    pub residual: Option<&'a [f32]>,
}

impl Cpu {
    /// `lhs × rhs`, plus `bias` in every row.
    pub fn matmul(
        self,
        compute_dtype: ComputeDtype,
        lhs: Matrix,
        rhs: Matrix,
        bias: Option<&[f32]>,
    ) -> Vec<f32> {
        let multiply = |output: MatrixMut| self.multiply(compute_dtype, lhs, rhs, bias, output);
        // SAFETY: a matmul sets all of its output.
        unsafe { allocate_matrix(lhs.rows, rhs.columns, multiply) }
    }

    /// The sum of all rows of `width` values.
    pub fn sum_rows(self, values: &[f32], width: usize) -> Vec<f32> {
        let mut total = vec![0.0; width];
        self.vectorised(
            #[inline(always)]
            || {
                for row in values.chunks_exact(width) {
                    for (total, value) in total.iter_mut().zip(row) {
                        *total += value;
                    }
                }
            },
        );
        total
    }
}

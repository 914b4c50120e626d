//! f32 and bf16 matmuls.

use serde::{Deserialize, Serialize};

use crate::{
    Cpu,
    matrix::{Matrix, MatrixMut},
    tasks::should_parallelise,
};

/// The precision of matmul operands. Accumulators are always f32 or i32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ComputeDtype {
    /// Full precision.
    #[default]
    F32,
    /// Rounded to bf16, at about twice the speed. A CPU without bf16 keeps f32, except that AVX2
    /// runs attention's forward pass in 16-bit integers.
    Bf16,
}

impl Cpu {
    /// Sets `output` to `lhs × rhs`, plus `bias` in every row.
    pub(crate) fn multiply(
        self,
        compute_dtype: ComputeDtype,
        lhs: Matrix,
        rhs: Matrix,
        bias: Option<&[f32]>,
        mut output: MatrixMut,
    ) {
        assert_eq!(lhs.columns, rhs.rows, "the inner dimensions differ");
        assert_eq!(output.shape(), (lhs.rows, rhs.columns), "wrong output shape");
        if compute_dtype == ComputeDtype::Bf16 && self.has_bf16() {
            #[cfg(target_arch = "x86_64")]
            return self.multiply_bf16(lhs, rhs, bias, output);
        }
        if let Some(bias) = bias {
            (0..lhs.rows).for_each(|row| output.set_row(row, bias));
        }
        let threads = match should_parallelise(lhs.rows * lhs.columns * rhs.columns) {
            true => gemm::Parallelism::Rayon(0),
            false => gemm::Parallelism::None,
        };
        let (output, output_stride) = output.into_raw();
        // SAFETY: the shapes agree, each view lies within its slice, and `output` overlaps neither.
        unsafe {
            gemm::gemm(
                lhs.rows,
                rhs.columns,
                lhs.columns,
                output,
                1,
                output_stride as isize,
                bias.is_some(),
                lhs.values.as_ptr(),
                lhs.column_stride as isize,
                lhs.row_stride as isize,
                rhs.values.as_ptr(),
                rhs.column_stride as isize,
                rhs.row_stride as isize,
                1.0,
                1.0,
                false,
                false,
                false,
                threads,
            );
        }
    }
}

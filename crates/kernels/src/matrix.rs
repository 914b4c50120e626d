//! Two-dimensional views of slices.

use std::{marker::PhantomData, ops::Range};

/// A read-only view. Either its rows or its columns are contiguous.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub(crate) values: &'a [f32],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: usize,
    pub(crate) column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// The rows of `columns` values that fill `values`.
    ///
    /// # Panics
    /// If they do not fill it exactly.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        assert_eq!(values.len() % columns, 0, "the values are not a multiple of the column count");
        Self {
            values,
            rows: values.len() / columns,
            columns,
            row_stride: columns,
            column_stride: 1,
        }
    }

    /// The same values with rows and columns swapped.
    pub fn transposed(self) -> Self {
        let Self { values, rows, columns, row_stride, column_stride } = self;
        Self {
            values,
            rows: columns,
            columns: rows,
            row_stride: column_stride,
            column_stride: row_stride,
        }
    }

    pub(crate) fn submatrix(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let start = rows.start * self.row_stride + columns.start * self.column_stride;
        Self { values: &self.values[start..], rows: rows.len(), columns: columns.len(), ..self }
    }

    /// One row of a matrix whose rows are contiguous.
    #[inline(always)]
    pub(crate) fn row(self, row: usize) -> &'a [f32] {
        debug_assert_eq!(self.column_stride, 1);
        &self.values[row * self.row_stride..][..self.columns]
    }
}

/// A mutable view, which can be split into blocks for different threads.
pub(crate) struct MatrixMut<'a> {
    start: *mut f32,
    rows: usize,
    columns: usize,
    row_stride: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: it is the only reference to its elements, as a `&mut [f32]` is.
unsafe impl Send for MatrixMut<'_> {}

impl<'a> MatrixMut<'a> {
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        let (start, rows) = (values.as_mut_ptr(), values.len() / columns);
        Self { start, rows, columns, row_stride: columns, borrow: PhantomData }
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The first element and the distance between rows.
    pub fn into_raw(self) -> (*mut f32, usize) {
        (self.start, self.row_stride)
    }

    /// Its first `rows` × `columns` elements.
    pub fn truncate(self, rows: usize, columns: usize) -> Self {
        assert!(rows <= self.rows && columns <= self.columns);
        Self { rows, columns, ..self }
    }

    /// Blocks of at most `rows` × `columns`, in reading order, each with its first row and column.
    pub fn blocks(self, rows: usize, columns: usize) -> Vec<((usize, usize), Self)> {
        let mut blocks = Vec::new();
        for row in (0..self.rows).step_by(rows) {
            for column in (0..self.columns).step_by(columns) {
                let block = Self {
                    // SAFETY: the element lies in the matrix. The blocks do not overlap.
                    start: unsafe { self.start.add(row * self.row_stride + column) },
                    rows: rows.min(self.rows - row),
                    columns: columns.min(self.columns - column),
                    ..self
                };
                blocks.push(((row, column), block));
            }
        }
        blocks
    }

    /// Copies `values` into `row`, from `column` on.
    #[inline(always)]
    pub fn write(&mut self, row: usize, column: usize, values: &[f32]) {
        assert!(row < self.rows && column + values.len() <= self.columns);
        // SAFETY: the elements lie in the matrix, which nothing else refers to.
        unsafe {
            let start = self.start.add(row * self.row_stride + column);
            start.copy_from_nonoverlapping(values.as_ptr(), values.len());
        }
    }

    /// Sets one row to the first of `values`.
    #[inline(always)]
    pub fn set_row(&mut self, row: usize, values: &[f32]) {
        assert!(row < self.rows && self.columns <= values.len());
        // SAFETY: the row lies in the matrix, which nothing else refers to.
        unsafe {
            let start = self.start.add(row * self.row_stride);
            // The widths of whole panels, as constants, need no call.
            match self.columns {
                64 => start.cast::<[f32; 64]>().write(values.as_ptr().cast::<[f32; 64]>().read()),
                32 => start.cast::<[f32; 32]>().write(values.as_ptr().cast::<[f32; 32]>().read()),
                columns => start.copy_from_nonoverlapping(values.as_ptr(), columns),
            }
        }
    }
}

/// Allocates a matrix without zeroing it, and lets `fill` initialise it.
///
/// # Safety
/// `fill` must write every element.
pub(crate) unsafe fn allocate_matrix(
    rows: usize,
    columns: usize,
    fill: impl FnOnce(MatrixMut),
) -> Vec<f32> {
    let mut values = Vec::with_capacity(rows * columns);
    let start = values.as_mut_ptr();
    fill(MatrixMut { start, rows, columns, row_stride: columns, borrow: PhantomData });
    // SAFETY: the caller guarantees every element.
    unsafe { values.set_len(rows * columns) };
    values
}

//! The kernels. Their widths and indices count vectors, not elements.

pub(crate) mod attention;
pub(crate) mod cross_entropy;
pub(crate) mod dropout;
pub(crate) mod epilogue;
mod grid;
pub(crate) mod layer_norm;
pub(crate) mod matmul;
pub(crate) mod optimiser;
mod row_group;
pub(crate) mod select;
mod softmax;
pub(crate) mod sums;

//! Launch dimensions.

use cubecl::{calculate_cube_count_elemwise, prelude::*};

const THREADS: u32 = 256;
/// The thread count that saturates the memory bandwidth of the largest GPUs.
pub(super) const SATURATING_THREAD_COUNT: usize = 1 << 17;

/// Returns a one-dimensional grid of at least `threads` threads.
pub(super) fn grid(client: &Client, threads: usize) -> (CubeCount, CubeDim) {
    let cube = CubeDim::new_1d(THREADS);
    (calculate_cube_count_elemwise(client, threads, cube), cube)
}

/// Returns the number of threads that reduce one column of a `rows` × `width` matrix. Each thread
/// sums a strided subset of the rows.
pub(super) fn threads_per_column(rows: usize, width: usize) -> usize {
    SATURATING_THREAD_COUNT.div_ceil(width).min(rows.div_ceil(8))
}

//! Spreads work over the caller's rayon pool, when it outweighs the cost of waking a thread.

use std::mem::MaybeUninit;

use rayon::prelude::*;

use crate::Cpu;

/// The number of elements in one chunk of row-wise work, which fits in the L2 cache.
const CHUNK_SIZE: usize = 1 << 14;
/// From this many values, row-by-row work is split between threads.
const MIN_PARALLEL_ELEMENTS: usize = 1 << 16;
/// From this many multiplications, a matmul is split between threads.
const MIN_PARALLEL_MULTIPLICATIONS: usize = 1 << 24;
/// The same for a caller inside the pool, whose other threads stay awake between tasks.
const MIN_PARALLEL_MULTIPLICATIONS_IN_POOL: usize = 1 << 21;

/// Whether a matmul of this many multiplications is worth several threads.
pub fn should_parallelise(multiplications: usize) -> bool {
    multiplications >= MIN_PARALLEL_MULTIPLICATIONS
}

/// The threads for one of a quick succession of matmuls, each of which is one round of tasks.
pub fn choose_thread_count(multiplications: usize) -> usize {
    let min = rayon::current_thread_index()
        .map_or(MIN_PARALLEL_MULTIPLICATIONS, |_| MIN_PARALLEL_MULTIPLICATIONS_IN_POOL);
    (2 * multiplications / min).clamp(1, rayon::current_num_threads())
}

/// The result of `work` on each task, in order.
pub fn run<T: Send, R: Send>(
    tasks: Vec<T>,
    is_parallel: bool,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    if is_parallel && rayon::current_num_threads() > 1 {
        tasks.into_par_iter().map(&work).collect()
    } else {
        tasks.into_iter().map(work).collect()
    }
}

impl Cpu {
    /// Runs `work(offset, chunk)`, vectorised, on chunks of `output` that hold whole rows.
    pub(crate) fn for_each_chunk<T: Send, R: Send>(
        self,
        output: &mut [T],
        width: usize,
        work: impl Fn(usize, &mut [T]) -> R + Sync,
    ) -> Vec<R> {
        let (size, is_parallel) =
            (CHUNK_SIZE.next_multiple_of(width), output.len() >= MIN_PARALLEL_ELEMENTS);
        run(output.chunks_mut(size).enumerate().collect(), is_parallel, |(index, chunk)| {
            self.vectorised(
                #[inline(always)]
                || work(index * size, chunk),
            )
        })
    }

    /// A new vector that `work` fills as in [`Cpu::for_each_chunk`]. Each chunk is zeroed just before
    /// `work` runs on it, so that memory is fetched once.
    pub(crate) fn collect_chunks<T: Copy + Default + Send, R: Send>(
        self,
        length: usize,
        width: usize,
        work: impl Fn(usize, &mut [T]) -> R + Sync,
    ) -> (Vec<T>, Vec<R>) {
        let mut output = Vec::with_capacity(length);
        let results = self.for_each_chunk(
            &mut output.spare_capacity_mut()[..length],
            width,
            #[inline(always)]
            |offset, chunk| {
                chunk.fill(MaybeUninit::new(T::default()));
                // SAFETY: the line above initialised it.
                work(offset, unsafe { chunk.assume_init_mut() })
            },
        );
        // SAFETY: the chunks cover the length.
        unsafe { output.set_len(length) };
        (output, results)
    }
}

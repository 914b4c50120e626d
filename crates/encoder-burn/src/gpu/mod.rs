//! GPU support. A build without a GPU back end uses stubs, and [`Gpu::of`] is then always `None`.

#[cfg(feature = "gpu")]
mod graph_cache;
#[cfg(not(feature = "gpu"))]
mod stub;

#[cfg(not(feature = "gpu"))]
pub use stub::{Gpu, GraphCache, configure_gpu_runtime, with_gpu_lock};
#[cfg(feature = "gpu")]
pub use {
    graph_cache::{GraphCache, with_gpu_lock},
    phishcheck_gpu::{Gpu, configure_runtime as configure_gpu_runtime},
};

//! The encoder's operations on a GPU: fused CubeCL kernels around cuBLASLt's or cubek's matmuls,
//! each with its own backward pass.
//!
//! The crate is empty unless its `cuda` or `wgpu` feature is on. Tensors are f32 or bf16 in memory,
//! and kernels accumulate in f32. Reductions have a fixed order, so a run repeats exactly on one GPU.

#![cfg(feature = "backend")]

mod differentiable;
mod graph;
mod kernels;
mod open;
mod operations;
mod tensor;

pub use graph::{CapturedGraph, overwrite_floats, overwrite_indices, with_gpu_lock};
pub use kernels::matmul::{StrategyError, measure_matmul_errors};
#[cfg(feature = "cuda")]
pub use open::open_cuda;
#[cfg(feature = "wgpu")]
pub use open::open_wgpu;
pub use open::{OpenError, configure_runtime};
pub use operations::Gpu;

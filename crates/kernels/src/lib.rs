//! Fused CPU kernels on slices, forward and backward, vectorised and threaded.
//!
//! Every kernel is a method of [`Cpu`], which selects its instruction set at run time. Sums have a
//! fixed order however the work is split between threads, so no result depends on the thread count.
//!
//! ```
//! let activated = phishcheck_kernels::Cpu::detect().gelu(&[0.0, 10.0]);
//! assert_eq!(activated, [0.0, 10.0]);
//! ```

#![allow(unsafe_code, reason = "vector instructions and uninitialised buffers need it")]

mod adamw;
mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cpu;
mod cross_entropy;
mod dropout;
mod gelu;
mod int8;
mod lanes;
mod layer_norm;
mod linear;
mod matmul;
mod matrix;
mod tasks;

pub use adamw::AdamW;
pub use attention::Attention;
pub use cpu::Cpu;
pub use dropout::DropoutMask;
pub use int8::Int8Weights;
pub use layer_norm::LAYER_NORM_EPSILON;
pub use linear::{Activation, FusedOps};
pub use matmul::ComputeDtype;
pub use matrix::Matrix;

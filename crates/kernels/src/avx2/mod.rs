//! Integer kernels for AVX2: int8 linear layers and 16-bit attention.

mod attention;
mod int8;

pub(crate) use int8::Avx2;

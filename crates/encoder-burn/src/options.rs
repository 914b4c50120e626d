//! The settings of one forward pass.

use phishcheck_kernels::{ComputeDtype, Cpu, DropoutMask};

/// How to run one forward pass. The default is inference in f32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ForwardOptions {
    /// The dropout probability.
    pub dropout: f32,
    /// The seed of every dropout mask of the pass.
    pub seed: u64,
    /// The data type of matmul operands.
    pub compute_dtype: ComputeDtype,
    /// The fused kernels for tensors on the CPU. With `None`, burn's own operations run on every
    /// device.
    pub kernels: Option<Cpu>,
}

impl Default for ForwardOptions {
    fn default() -> Self {
        Self {
            dropout: 0.0,
            seed: 0,
            compute_dtype: ComputeDtype::F32,
            kernels: Some(Cpu::detect()),
        }
    }
}

impl ForwardOptions {
    pub(crate) fn mask(&self) -> Option<DropoutMask> {
        (self.dropout > 0.0).then(|| DropoutMask::new(self.dropout, self.seed))
    }

    /// Derives the options of sublayer `index`, so that each sublayer has its own dropout mask.
    pub(crate) fn for_sublayer(&self, index: usize) -> Self {
        let seed = self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(index as u64 + 1);
        Self { seed, ..*self }
    }
}

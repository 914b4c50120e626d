//! Masked self-attention: flash attention where the GPU supports it, otherwise separate matmuls.

#[cfg(feature = "cuda-experimental")]
mod flash;
#[cfg(feature = "cuda-experimental")]
mod fragments;
mod unfused;

#[cfg(feature = "cuda-experimental")]
use flash::FlashAttention;
use unfused::UnfusedAttention;

use crate::tensor::GpuTensor;

/// What the backward pass needs from the forward pass.
#[allow(clippy::large_enum_variant, reason = "there is one for each layer, and both are large")]
pub(crate) enum SavedAttention {
    #[cfg(feature = "cuda-experimental")]
    Flash(FlashAttention),
    Unfused(UnfusedAttention),
}

/// Each row of `input` holds the queries, keys and values of one token. `lengths` has the number of
/// unmasked tokens of each sequence.
pub(crate) fn forward(
    input: GpuTensor,
    lengths: GpuTensor,
    heads: usize,
) -> (GpuTensor, SavedAttention) {
    #[cfg(feature = "cuda-experimental")]
    if FlashAttention::is_supported(&input, heads) {
        let (output, saved) = FlashAttention::forward(input, lengths, heads);
        return (output, SavedAttention::Flash(saved));
    }
    let saved = UnfusedAttention::new(&input, lengths, heads);
    (saved.forward(), SavedAttention::Unfused(saved))
}

impl SavedAttention {
    /// Returns the gradient of the input, given that of the output.
    pub fn backward(&self, gradient: &GpuTensor) -> GpuTensor {
        match self {
            #[cfg(feature = "cuda-experimental")]
            Self::Flash(saved) => saved.backward(gradient),
            Self::Unfused(saved) => saved.backward(gradient),
        }
    }
}

//! The encoder as a burn module. Field names are tensor names.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use phishcheck_encoder::{
    forward::EncoderRef,
    layers::{BlockLayers, EncoderLayers, build_encoder},
};

use crate::{
    Batch, Embedding, EncoderConfig, ForwardOptions, LayerNorm, Linear,
    layers::Layers,
    operations::select,
    ops::BurnOps,
    parameters::{Seeded, Source},
};

/// One transformer block.
#[derive(Module, Debug)]
pub struct Block {
    /// Before attention.
    pub ln1: LayerNorm,
    /// The projection to queries, keys and values.
    pub qkv: Linear,
    /// The attention output projection.
    pub out: Linear,
    /// Before the feed-forward layer.
    pub ln2: LayerNorm,
    /// The first feed-forward layer.
    pub up: Linear,
    /// The second feed-forward layer.
    pub down: Linear,
}

impl Block {
    pub(crate) fn layers(&self) -> BlockLayers<&Linear, &LayerNorm> {
        let Self { ln1, qkv, out, ln2, up, down } = self;
        BlockLayers { ln1, qkv, out, ln2, up, down }
    }
}

/// Token ids to a vector for each position.
#[derive(Module, Debug)]
pub struct Encoder {
    /// Token embeddings.
    pub tok: Embedding,
    /// Position embeddings.
    pub pos: Embedding,
    /// After the embeddings.
    pub ln_in: LayerNorm,
    /// The blocks, first to last.
    pub blocks: Vec<Block>,
    /// After the last block.
    pub ln_out: LayerNorm,
    heads: usize,
}

impl Encoder {
    /// An untrained encoder. The same seed gives the same weights on every device.
    pub fn new(shape: EncoderConfig, seed: u64, device: &Device) -> Self {
        let Ok(encoder) = Self::build(&mut Seeded::new(seed, device), shape);
        encoder
    }

    pub(crate) fn build<S: Source>(source: &mut S, shape: EncoderConfig) -> Result<Self, S::Error> {
        let EncoderLayers { tok, pos, ln_in, blocks, ln_out } =
            build_encoder(&mut Layers(source), shape)?;
        let to_module =
            |BlockLayers { ln1, qkv, out, ln2, up, down }| Block { ln1, qkv, out, ln2, up, down };
        let blocks = blocks.into_iter().map(to_module).collect();
        Ok(Self { tok, pos, ln_in, blocks, ln_out, heads: shape.heads })
    }

    /// Its sizes.
    pub fn shape(&self) -> EncoderConfig {
        let [vocabulary, hidden_size] = self.tok.weight.lazy_shape().dims();
        let [max_sequence_length, _] = self.pos.weight.lazy_shape().dims();
        let [ffn] = self.blocks[0].up.bias.lazy_shape().dims();
        EncoderConfig {
            layers: self.blocks.len(),
            hidden_size,
            heads: self.heads,
            ffn,
            vocabulary,
            max_sequence_length,
        }
    }

    /// The token embedding of each row of the batch.
    pub(crate) fn embed(&self, batch: &Batch, options: &ForwardOptions) -> Tensor<2> {
        select(self.tok.weight.val(), &batch.ids, options)
    }

    pub(crate) fn layers(&self) -> EncoderRef<'_, BurnOps> {
        let Self { tok, pos, ln_in, blocks, ln_out, .. } = self;
        EncoderLayers { tok, pos, ln_in, blocks, ln_out }
    }

    pub(crate) fn ops(&self, batch: &Batch, options: &ForwardOptions) -> BurnOps {
        BurnOps { batch: batch.clone().into(), heads: self.heads, options: *options }
    }
}

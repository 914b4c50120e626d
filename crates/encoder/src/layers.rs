//! The layers of the network, with their PyTorch names and shapes, for any representation of weights.

use crate::{EncoderConfig, Head};

/// Creates or loads layers by name.
pub trait LayerSource {
    /// A linear layer.
    type Linear;
    /// A layer norm.
    type LayerNorm;
    /// An embedding table.
    type Embedding;
    /// Why a layer is unavailable.
    type Error;

    /// `NAME.weight` of `[outputs, inputs]`, and `NAME.bias`.
    ///
    /// # Errors
    /// If the source lacks such a layer.
    fn linear(
        &mut self,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self::Linear, Self::Error>;

    /// `NAME.weight` and `NAME.bias`, of `size` each.
    ///
    /// # Errors
    /// If the source lacks such a layer.
    fn layer_norm(&mut self, name: &str, size: usize) -> Result<Self::LayerNorm, Self::Error>;

    /// `NAME.weight` of `[rows, size]`.
    ///
    /// # Errors
    /// If the source lacks such a layer.
    fn embedding(
        &mut self,
        name: &str,
        rows: usize,
        size: usize,
    ) -> Result<Self::Embedding, Self::Error>;
}

/// One pre-LayerNorm transformer block.
#[derive(Clone, Copy, Debug)]
pub struct BlockLayers<Linear, LayerNorm> {
    /// Before attention.
    pub ln1: LayerNorm,
    /// The projection to queries, keys and values.
    pub qkv: Linear,
    /// The attention output projection.
    pub out: Linear,
    /// Before the feed-forward layers.
    pub ln2: LayerNorm,
    /// The first feed-forward layer.
    pub up: Linear,
    /// The second feed-forward layer.
    pub down: Linear,
}

impl<Linear, LayerNorm> BlockLayers<Linear, LayerNorm> {
    /// Borrows each layer.
    pub fn as_ref(&self) -> BlockLayers<&Linear, &LayerNorm> {
        let Self { ln1, qkv, out, ln2, up, down } = self;
        BlockLayers { ln1, qkv, out, ln2, up, down }
    }
}

/// The embeddings and blocks.
#[derive(Clone, Copy, Debug)]
pub struct EncoderLayers<Embedding, LayerNorm, Blocks> {
    /// Token embeddings.
    pub tok: Embedding,
    /// Position embeddings.
    pub pos: Embedding,
    /// After the embeddings.
    pub ln_in: LayerNorm,
    /// The blocks, first to last.
    pub blocks: Blocks,
    /// After the last block.
    pub ln_out: LayerNorm,
}

/// The classifier's head.
#[derive(Clone, Copy, Debug)]
pub struct HeadLayers<Linear> {
    /// The linear layer on the pooled vector.
    pub pool: Linear,
    /// The output layer.
    pub head: Linear,
}

/// The encoder that `S` builds.
pub type EncoderOf<S> = EncoderLayers<
    <S as LayerSource>::Embedding,
    <S as LayerSource>::LayerNorm,
    Vec<BlockLayers<<S as LayerSource>::Linear, <S as LayerSource>::LayerNorm>>,
>;

/// Takes the layers of an encoder from `source`. Seeded initialisation depends on their order.
///
/// # Errors
/// The first error of `source`.
pub fn build_encoder<S: LayerSource>(
    source: &mut S,
    config: EncoderConfig,
) -> Result<EncoderOf<S>, S::Error> {
    let EncoderConfig { hidden_size, ffn, .. } = config;
    let build_block = |source: &mut S, layer: usize| {
        let name = |part: &str| format!("encoder.blocks.{layer}.{part}");
        Ok(BlockLayers {
            ln1: source.layer_norm(&name("ln1"), hidden_size)?,
            qkv: source.linear(&name("qkv"), hidden_size, 3 * hidden_size)?,
            out: source.linear(&name("out"), hidden_size, hidden_size)?,
            ln2: source.layer_norm(&name("ln2"), hidden_size)?,
            up: source.linear(&name("up"), hidden_size, ffn)?,
            down: source.linear(&name("down"), ffn, hidden_size)?,
        })
    };
    Ok(EncoderLayers {
        tok: source.embedding("encoder.tok", config.vocabulary, hidden_size)?,
        pos: source.embedding("encoder.pos", config.max_sequence_length, hidden_size)?,
        ln_in: source.layer_norm("encoder.ln_in", hidden_size)?,
        blocks: (0..config.layers)
            .map(|layer| build_block(source, layer))
            .collect::<Result<_, _>>()?,
        ln_out: source.layer_norm("encoder.ln_out", hidden_size)?,
    })
}

/// Takes the layers of a classifier's head from `source`.
///
/// # Errors
/// The first error of `source`.
pub fn build_head<S: LayerSource>(
    source: &mut S,
    hidden_size: usize,
    head: Head,
) -> Result<HeadLayers<S::Linear>, S::Error> {
    Ok(HeadLayers {
        pool: source.linear("pool", hidden_size, hidden_size)?,
        head: source.linear("head", hidden_size, head.classes)?,
    })
}

//! The forward pass, written once for training, evaluation and triage.

use crate::{
    Pooling,
    layers::{BlockLayers, EncoderLayers, HeadLayers},
};

/// The element-wise operation after a linear layer's bias.
#[derive(Clone, Copy, Debug)]
pub enum Epilogue<Tensor> {
    /// None.
    Plain,
    /// GELU.
    Gelu,
    /// Dropout, and then adding this tensor.
    Residual(Tensor),
}

/// The operations of a back end. A value knows the sequences of its batch, the number of heads, and
/// any dropout settings. A tensor is a matrix with one row for each token.
pub trait Ops: Sized {
    /// A matrix. A clone shares its data.
    type Tensor: Clone;
    /// A linear layer's weights, in the back end's own form.
    type Linear;
    /// A layer norm's weights.
    type LayerNorm;
    /// An embedding table.
    type Embedding;
    /// A block's layers.
    type Block;
    /// A selection of rows.
    type Rows;

    /// Derives the operations of sublayer `index`, so that each has its own dropout mask.
    fn for_sublayer(&self, index: usize) -> Self;
    /// Adds to each token the row of `table` for its position.
    fn add_positions(&self, tokens: Self::Tensor, table: &Self::Embedding) -> Self::Tensor;
    /// Layer normalisation.
    fn layer_norm(&self, input: Self::Tensor, norm: &Self::LayerNorm) -> Self::Tensor;
    /// Applies `norm`, if any, then `layer`, then `epilogue`.
    fn linear(
        &self,
        input: Self::Tensor,
        norm: Option<&Self::LayerNorm>,
        layer: &Self::Linear,
        epilogue: Epilogue<Self::Tensor>,
    ) -> Self::Tensor;
    /// Self-attention over rows of queries, keys and values. With `output_rows`, the other rows of
    /// the result are unspecified.
    fn attention(&self, input: Self::Tensor, output_rows: Option<&Self::Rows>) -> Self::Tensor;
    /// Gathers `rows`.
    fn select(&self, input: Self::Tensor, rows: &Self::Rows) -> Self::Tensor;
    /// Dropout, which is the identity at inference.
    fn dropout(&self, input: Self::Tensor) -> Self::Tensor;
    /// The first row of each sequence.
    fn first_rows(&self) -> Self::Rows;
    /// The mean of the rows of each sequence.
    fn mean_pool(&self, input: Self::Tensor) -> Self::Tensor;
    /// The hyperbolic tangent.
    fn tanh(&self, input: Self::Tensor) -> Self::Tensor;
    /// Calls [`forward_block`]. A trainer can wrap the call, for activation checkpointing.
    fn run_block(
        &self,
        block: &Self::Block,
        hidden: Self::Tensor,
        output_rows: Option<Self::Rows>,
    ) -> Self::Tensor;
}

/// The borrowed layers of an encoder in the form of `O`.
pub type EncoderRef<'a, O> =
    EncoderLayers<&'a <O as Ops>::Embedding, &'a <O as Ops>::LayerNorm, &'a [<O as Ops>::Block]>;

/// One block. With `output_rows`, only those rows are computed after attention, the last step that
/// mixes rows.
pub fn forward_block<O: Ops>(
    ops: &O,
    block: BlockLayers<&O::Linear, &O::LayerNorm>,
    mut hidden: O::Tensor,
    output_rows: Option<&O::Rows>,
) -> O::Tensor {
    let projected = ops.linear(hidden.clone(), Some(block.ln1), block.qkv, Epilogue::Plain);
    let mut attended = ops.attention(projected, output_rows);
    if let Some(rows) = output_rows {
        (hidden, attended) = (ops.select(hidden, rows), ops.select(attended, rows));
    }
    let hidden = ops.for_sublayer(0).linear(attended, None, block.out, Epilogue::Residual(hidden));
    let inner = ops.linear(hidden.clone(), Some(block.ln2), block.up, Epilogue::Gelu);
    ops.for_sublayer(1).linear(inner, None, block.down, Epilogue::Residual(hidden))
}

/// From token embeddings to the last hidden state of each row, or of `output_rows` only.
pub fn encode<O: Ops>(
    ops: &O,
    encoder: EncoderRef<O>,
    tokens: O::Tensor,
    mut output_rows: Option<O::Rows>,
) -> O::Tensor {
    let hidden = ops.layer_norm(ops.add_positions(tokens, encoder.pos), encoder.ln_in);
    let mut hidden = ops.for_sublayer(0).dropout(hidden);
    for (layer, block) in encoder.blocks.iter().enumerate() {
        let block_rows = output_rows.take_if(|_| layer + 1 == encoder.blocks.len());
        hidden = ops.for_sublayer(layer + 1).run_block(block, hidden, block_rows);
    }
    ops.layer_norm(hidden, encoder.ln_out)
}

/// From token embeddings to logits, with one row for each sequence.
pub fn classify<O: Ops>(
    ops: &O,
    encoder: EncoderRef<O>,
    head: HeadLayers<&O::Linear>,
    pooling: Pooling,
    tokens: O::Tensor,
) -> O::Tensor {
    let pooled = match pooling {
        Pooling::First => encode(&ops.for_sublayer(0), encoder, tokens, Some(ops.first_rows())),
        Pooling::Mean => ops.mean_pool(encode(&ops.for_sublayer(0), encoder, tokens, None)),
    };
    let pooled = ops.linear(ops.for_sublayer(1).dropout(pooled), None, head.pool, Epilogue::Plain);
    ops.linear(ops.for_sublayer(2).dropout(ops.tanh(pooled)), None, head.head, Epilogue::Plain)
}

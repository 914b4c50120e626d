//! [`Ops`] on burn tensors, for a padded batch.

use std::sync::Arc;

use burn::tensor::{DType, Tensor};
use phishcheck_encoder::{
    Ops,
    forward::{Epilogue, forward_block},
};

use crate::{
    Batch, Block, Embedding, ForwardOptions, LayerNorm, Linear, batch::Indices, operations,
};

pub(crate) struct BurnOps {
    pub batch: Arc<Batch>,
    pub heads: usize,
    pub options: ForwardOptions,
}

impl BurnOps {
    /// A layer norm whose output has the operand type of the next matmul.
    pub fn layer_norm_for_matmul(&self, input: Tensor<2>, norm: &LayerNorm) -> Tensor<2> {
        let dtype = operations::matmul_dtype(&input, &self.options);
        operations::layer_norm(input, norm.weight.val(), norm.bias.val(), dtype, &self.options)
    }
}

impl Ops for BurnOps {
    type Tensor = Tensor<2>;
    type Linear = Linear;
    type LayerNorm = LayerNorm;
    type Embedding = Embedding;
    type Block = Block;
    type Rows = Indices;

    fn for_sublayer(&self, index: usize) -> Self {
        let options = self.options.for_sublayer(index);
        Self { batch: Arc::clone(&self.batch), heads: self.heads, options }
    }

    fn add_positions(&self, tokens: Tensor<2>, table: &Embedding) -> Tensor<2> {
        let ([rows, size], length) = (tokens.dims(), self.batch.padded_length());
        let positions = table.weight.val().narrow(0, 0, length).reshape([1, length * size]);
        (tokens.reshape([rows / length, length * size]) + positions).reshape([rows, size])
    }

    fn layer_norm(&self, input: Tensor<2>, norm: &LayerNorm) -> Tensor<2> {
        operations::layer_norm(input, norm.weight.val(), norm.bias.val(), DType::F32, &self.options)
    }

    fn linear(
        &self,
        input: Tensor<2>,
        norm: Option<&LayerNorm>,
        layer: &Linear,
        epilogue: Epilogue<Tensor<2>>,
    ) -> Tensor<2> {
        let input =
            norm.into_iter().fold(input, |input, norm| self.layer_norm_for_matmul(input, norm));
        operations::linear(input, layer.weight.val(), layer.bias.val(), epilogue, &self.options)
    }

    fn attention(&self, input: Tensor<2>, output_rows: Option<&Indices>) -> Tensor<2> {
        operations::attention(input, &self.batch, self.heads, output_rows, &self.options)
    }

    fn select(&self, input: Tensor<2>, rows: &Indices) -> Tensor<2> {
        operations::select(input, rows, &self.options)
    }

    fn dropout(&self, input: Tensor<2>) -> Tensor<2> {
        operations::dropout(input, &self.options)
    }

    fn first_rows(&self) -> Indices {
        self.batch.starts.clone()
    }

    fn mean_pool(&self, input: Tensor<2>) -> Tensor<2> {
        let ([rows, size], length) = (input.dims(), self.batch.padded_length());
        let weights = self.batch.pooling_weights.clone().reshape([rows / length, 1, length]);
        weights.matmul(input.reshape([rows / length, length, size])).reshape([rows / length, size])
    }

    fn tanh(&self, input: Tensor<2>) -> Tensor<2> {
        input.tanh()
    }

    fn run_block(
        &self,
        block: &Block,
        hidden: Tensor<2>,
        output_rows: Option<Indices>,
    ) -> Tensor<2> {
        let Some(runner) = &self.batch.runner else {
            return forward_block(self, block.layers(), hidden, output_rows.as_ref());
        };
        // The runner keeps the closure, which therefore must not keep the runner.
        let ops = Self { batch: Batch::clone(&self.batch).with_runner(None).into(), ..*self };
        let forward = move |block: &Block, hidden| {
            forward_block(&ops, block.layers(), hidden, output_rows.as_ref())
        };
        runner.run(block, hidden, Box::new(forward))
    }
}

//! [`Ops`] on the slices of one sequence.

use std::{ops::Deref, rc::Rc, sync::Arc};

use phishcheck_kernels::{Activation, Attention, ComputeDtype, Cpu, FusedOps, Matrix};

use super::weights::{LayerNorm, Linear};
use crate::{
    Ops,
    forward::{Epilogue, forward_block},
    layers::BlockLayers,
    weights::StoredTensor,
};

pub(super) type Block = BlockLayers<Arc<Linear>, Arc<LayerNorm>>;

/// A row-major matrix.
#[derive(Clone)]
pub(super) struct Tensor {
    values: Rc<Vec<f32>>,
    pub columns: usize,
}

impl Tensor {
    pub fn new(values: Vec<f32>, columns: usize) -> Self {
        Self { values: Rc::new(values), columns }
    }

    pub fn row_count(&self) -> usize {
        self.len() / self.columns
    }
}

impl Deref for Tensor {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values
    }
}

pub(super) fn add_in_place(sum: &mut [f32], values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CpuOps {
    pub cpu: Cpu,
    pub heads: usize,
    pub attention_dtype: ComputeDtype,
}

impl CpuOps {
    pub fn attention_layout(&self, input: &Tensor, query_count: Option<usize>) -> Attention {
        Attention {
            lengths: vec![input.row_count()],
            padded_length: input.row_count(),
            query_count: query_count.unwrap_or(input.row_count()),
            width: input.columns / 3,
            heads: self.heads,
            compute_dtype: self.attention_dtype,
        }
    }
}

impl Ops for CpuOps {
    type Tensor = Tensor;
    type Linear = Arc<Linear>;
    type LayerNorm = Arc<LayerNorm>;
    type Embedding = StoredTensor<'static>;
    type Block = Block;
    /// The number of leading rows.
    type Rows = usize;

    fn for_sublayer(&self, _: usize) -> Self {
        *self
    }

    fn add_positions(&self, tokens: Tensor, table: &Self::Embedding) -> Tensor {
        let mut values = Vec::with_capacity(tokens.len());
        table.decode_rows(0..tokens.row_count(), &mut values);
        add_in_place(&mut values, &tokens);
        Tensor::new(values, tokens.columns)
    }

    fn layer_norm(&self, input: Tensor, norm: &Arc<LayerNorm>) -> Tensor {
        Tensor::new(self.cpu.layer_norm(&input, &norm.gamma, &norm.beta), input.columns)
    }

    fn linear(
        &self,
        input: Tensor,
        norm: Option<&Arc<LayerNorm>>,
        layer: &Arc<Linear>,
        epilogue: Epilogue<Tensor>,
    ) -> Tensor {
        let (activation, residual) = match &epilogue {
            Epilogue::Plain => (Activation::Identity, None),
            Epilogue::Gelu => (Activation::Gelu, None),
            Epilogue::Residual(residual) => (Activation::Identity, Some(&residual[..])),
        };
        let values = match &**layer {
            Linear::Int8(weights) => {
                let norm = norm.map(|norm| [&norm.gamma[..], &norm.beta]);
                weights.linear(&input, FusedOps { norm, activation, residual })
            }
            Linear::F32 { weight, bias } => {
                let input =
                    norm.into_iter().fold(input, |input, norm| self.layer_norm(input, norm));
                let (lhs, rhs) =
                    (Matrix::new(&input, input.columns), Matrix::new(weight, input.columns));
                let mut values =
                    self.cpu.matmul(ComputeDtype::F32, lhs, rhs.transposed(), Some(bias));
                add_in_place(&mut values, residual.unwrap_or_default());
                if activation == Activation::Gelu { self.cpu.gelu(&values) } else { values }
            }
        };
        Tensor::new(values, layer.outputs())
    }

    fn attention(&self, input: Tensor, output_rows: Option<&usize>) -> Tensor {
        let layout = self.attention_layout(&input, output_rows.copied());
        Tensor::new(self.cpu.attention(&layout, &input), layout.width)
    }

    fn select(&self, input: Tensor, &row_count: &usize) -> Tensor {
        Tensor::new(input[..row_count * input.columns].to_vec(), input.columns)
    }

    fn dropout(&self, input: Tensor) -> Tensor {
        input
    }

    fn first_rows(&self) -> usize {
        1
    }

    fn mean_pool(&self, input: Tensor) -> Tensor {
        let sums = self.cpu.sum_rows(&input, input.columns).into_iter();
        Tensor::new(sums.map(|sum| sum / input.row_count() as f32).collect(), input.columns)
    }

    fn tanh(&self, input: Tensor) -> Tensor {
        Tensor::new(input.iter().map(|value| value.tanh()).collect(), input.columns)
    }

    fn run_block(&self, block: &Block, hidden: Tensor, output_rows: Option<usize>) -> Tensor {
        forward_block(self, block.as_ref(), hidden, output_rows.as_ref())
    }
}

//! The gradient of the logits with respect to the token embeddings, for highlights. It wraps
//! [`CpuOps`] and records each operation's backward kernel. No weight gradient is computed.

use std::{cell::RefCell, sync::Arc};

use phishcheck_kernels::{ComputeDtype, Matrix};

use super::{
    ops::{Block, CpuOps, Tensor, add_in_place},
    weights::{LayerNorm, Linear},
};
use crate::{
    Ops,
    forward::{Epilogue, forward_block},
    weights::StoredTensor,
};

/// A tensor and the index of the node that produced it.
#[derive(Clone)]
pub(super) struct Variable {
    pub tensor: Tensor,
    node: usize,
}

struct Node {
    input: usize,
    /// A second input that was added to the output, and so receives its gradient unchanged.
    residual: Option<usize>,
    backward: Box<dyn FnOnce(Vec<f32>) -> Vec<f32>>,
}

/// The operations of one forward pass, in order. Node 0 is the input.
#[derive(Default)]
pub(super) struct Tape(RefCell<Vec<Node>>);

impl Tape {
    pub fn record_input(&self, tensor: Tensor) -> Variable {
        self.push(
            tensor,
            Node { input: 0, residual: None, backward: Box::new(|gradient| gradient) },
        )
    }

    fn record(
        &self,
        input: &Variable,
        output: Tensor,
        backward: impl FnOnce(Vec<f32>) -> Vec<f32> + 'static,
    ) -> Variable {
        self.push(output, Node { input: input.node, residual: None, backward: Box::new(backward) })
    }

    fn push(&self, tensor: Tensor, node: Node) -> Variable {
        let mut nodes = self.0.borrow_mut();
        nodes.push(node);
        Variable { tensor, node: nodes.len() - 1 }
    }

    /// Returns the gradient of the input, given that of the last node.
    pub fn backward(self, output_gradient: Vec<f32>) -> Vec<f32> {
        let nodes = self.0.into_inner();
        let mut gradients = vec![Vec::new(); nodes.len() - 1];
        gradients.push(output_gradient);
        for node in nodes.into_iter().skip(1).rev() {
            let gradient = gradients.pop().expect("each node has a gradient");
            let residual = node.residual.map(|index| (index, gradient.clone()));
            for (index, gradient) in
                residual.into_iter().chain([(node.input, (node.backward)(gradient))])
            {
                match &mut gradients[index] {
                    sum if sum.is_empty() => *sum = gradient,
                    sum => add_in_place(sum, &gradient),
                }
            }
        }
        gradients.swap_remove(0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct GradientOps<'a> {
    pub ops: CpuOps,
    pub tape: &'a Tape,
}

impl Ops for GradientOps<'_> {
    type Tensor = Variable;
    type Linear = Arc<Linear>;
    type LayerNorm = Arc<LayerNorm>;
    type Embedding = StoredTensor<'static>;
    type Block = Block;
    type Rows = usize;

    fn for_sublayer(&self, _: usize) -> Self {
        *self
    }

    fn add_positions(&self, tokens: Variable, table: &Self::Embedding) -> Variable {
        Variable { tensor: self.ops.add_positions(tokens.tensor, table), node: tokens.node }
    }

    fn layer_norm(&self, input: Variable, norm: &Arc<LayerNorm>) -> Variable {
        let (cpu, saved, norm) = (self.ops.cpu, input.tensor.clone(), Arc::clone(norm));
        self.tape.record(&input, self.ops.layer_norm(saved.clone(), &norm), move |mut gradient| {
            cpu.layer_norm_backward(&saved, &norm.gamma, &mut gradient);
            gradient
        })
    }

    fn linear(
        &self,
        input: Variable,
        norm: Option<&Arc<LayerNorm>>,
        layer: &Arc<Linear>,
        epilogue: Epilogue<Variable>,
    ) -> Variable {
        let input = norm.into_iter().fold(input, |input, norm| self.layer_norm(input, norm));
        let (cpu, layer, inputs) = (self.ops.cpu, Arc::clone(layer), input.tensor.columns);
        let (fused, residual) = match &epilogue {
            Epilogue::Residual(residual) => {
                (Epilogue::Residual(residual.tensor.clone()), Some(residual.node))
            }
            _ => (Epilogue::Plain, None),
        };
        let output = self.ops.linear(input.tensor, None, &layer, fused);
        let backward = Box::new(move |gradient: Vec<f32>| {
            let (gradient, weight) = (Matrix::new(&gradient, layer.outputs()), layer.to_f32());
            cpu.matmul(ComputeDtype::F32, gradient, Matrix::new(&weight, inputs), None)
        });
        let output = self.tape.push(output, Node { input: input.node, residual, backward });
        let Epilogue::Gelu = epilogue else { return output };
        let saved = output.tensor.clone();
        self.tape.record(
            &output,
            Tensor::new(cpu.gelu(&saved), saved.columns),
            move |mut gradient| {
                cpu.gelu_backward(&saved, &mut gradient);
                gradient
            },
        )
    }

    fn attention(&self, input: Variable, output_rows: Option<&usize>) -> Variable {
        let (ops, saved) = (self.ops, input.tensor.clone());
        self.tape.record(&input, ops.attention(saved.clone(), output_rows), move |gradient| {
            ops.cpu.attention_backward(&ops.attention_layout(&saved, None), &saved, &gradient)
        })
    }

    fn select(&self, input: Variable, rows: &usize) -> Variable {
        let length = input.tensor.len();
        self.tape.record(
            &input,
            self.ops.select(input.tensor.clone(), rows),
            move |mut gradient| {
                gradient.resize(length, 0.0);
                gradient
            },
        )
    }

    fn dropout(&self, input: Variable) -> Variable {
        input
    }

    fn first_rows(&self) -> usize {
        self.ops.first_rows()
    }

    fn mean_pool(&self, input: Variable) -> Variable {
        let row_count = input.tensor.row_count();
        self.tape.record(&input, self.ops.mean_pool(input.tensor.clone()), move |gradient| {
            let row: Vec<f32> = gradient.iter().map(|value| value / row_count as f32).collect();
            row.repeat(row_count)
        })
    }

    fn tanh(&self, input: Variable) -> Variable {
        let output = self.ops.tanh(input.tensor.clone());
        self.tape.record(&input, output.clone(), move |gradient| {
            gradient
                .iter()
                .zip(output.iter())
                .map(|(gradient, y)| gradient * (1.0 - y * y))
                .collect()
        })
    }

    fn run_block(&self, block: &Block, hidden: Variable, output_rows: Option<usize>) -> Variable {
        forward_block(self, block.as_ref(), hidden, output_rows.as_ref())
    }
}

//! Inference on the CPU, on slices and without a tensor library.

mod gradient;
mod ops;
mod weights;

use std::sync::Arc;

use phishcheck_kernels::{ComputeDtype, Cpu};

use crate::{
    EncoderConfig, Head, Ops, SequenceClassifier, WeightsError, WeightsFile,
    forward::classify,
    layers::{EncoderLayers, HeadLayers, build_encoder, build_head},
    weights::StoredTensor,
};
use gradient::{GradientOps, Tape};
use ops::{Block, CpuOps, Tensor};
use weights::{LayerNorm, Linear, Loader};

/// A classifier that holds each weight once, in the form that its kernel reads.
#[derive(Debug)]
pub struct CpuClassifier {
    encoder: EncoderLayers<StoredTensor<'static>, Arc<LayerNorm>, Vec<Block>>,
    head_layers: HeadLayers<Arc<Linear>>,
    config: EncoderConfig,
    head: Head,
    ops: CpuOps,
}

impl CpuClassifier {
    /// Loads the classifier in `file` for the instruction set `cpu`. With `int8`, the blocks' linear
    /// layers run in int8, and attention in 16 bits where that is faster.
    ///
    /// # Errors
    /// If `config` is invalid, or a tensor is missing, not finite, or of another shape or type.
    pub fn load(
        file: &mut WeightsFile,
        config: EncoderConfig,
        head: Head,
        int8: bool,
        cpu: Cpu,
    ) -> Result<Self, WeightsError> {
        config.validate()?;
        let encoder = build_encoder(&mut Loader { file, cpu, int8 }, config)?;
        let head_layers =
            build_head(&mut Loader { file, cpu, int8: false }, config.hidden_size, head)?;
        let attention_dtype = if int8 { ComputeDtype::Bf16 } else { ComputeDtype::F32 };
        let ops = CpuOps { cpu, heads: config.heads, attention_dtype };
        Ok(Self { encoder, head_layers, config, head, ops })
    }

    fn embed(&self, ids: &[u32]) -> Tensor {
        let mut values = Vec::with_capacity(ids.len() * self.config.hidden_size);
        for &id in ids {
            self.encoder.tok.decode_rows(id as usize..id as usize + 1, &mut values);
        }
        Tensor::new(values, self.config.hidden_size)
    }

    fn forward<O>(&self, ops: &O, tokens: O::Tensor) -> O::Tensor
    where
        O: Ops<
                Linear = Arc<Linear>,
                LayerNorm = Arc<LayerNorm>,
                Embedding = StoredTensor<'static>,
                Block = Block,
            >,
    {
        let EncoderLayers { tok, pos, ln_in, blocks, ln_out } = &self.encoder;
        let encoder = EncoderLayers { tok, pos, ln_in, blocks: blocks.as_slice(), ln_out };
        let HeadLayers { pool, head } = &self.head_layers;
        classify(ops, encoder, HeadLayers { pool, head }, self.head.pooling, tokens)
    }
}

impl SequenceClassifier for CpuClassifier {
    fn config(&self) -> EncoderConfig {
        self.config
    }

    fn head(&self) -> Head {
        self.head
    }

    fn logits(&self, ids: &[u32]) -> Vec<f32> {
        self.forward(&self.ops, self.embed(ids)).to_vec()
    }

    fn attributions(&self, ids: &[u32]) -> Vec<f32> {
        let (tape, embedded) = (Tape::default(), self.embed(ids));
        let tokens = tape.record_input(embedded.clone());
        let logits = self.forward(&GradientOps { ops: self.ops, tape: &tape }, tokens);
        // The gradient of `log_sum_exp(logits[1..]) - logits[0]`.
        let others = &logits.tensor[1..];
        let max = others.iter().copied().fold(f32::MIN, f32::max);
        let sum: f32 = others.iter().map(|logit| (logit - max).exp()).sum();
        let softmax = others.iter().map(|logit| (logit - max).exp() / sum);
        let gradient = tape.backward([-1.0].into_iter().chain(softmax).collect());
        let rows = gradient.chunks(embedded.columns).zip(embedded.chunks(embedded.columns));
        rows.map(|(gradient, row)| gradient.iter().zip(row).map(|(a, b)| a * b).sum()).collect()
    }
}

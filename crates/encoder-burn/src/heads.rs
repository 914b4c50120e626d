//! The two networks built on the encoder: the classifier and the masked language model.

use std::sync::Arc;

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use phishcheck_encoder::{
    Ops,
    forward::{Epilogue, classify, encode},
    layers::{HeadLayers, LayerSource, build_head},
};

use crate::{
    Batch, Encoder, EncoderConfig, ForwardOptions, Gpu, Head, LayerNorm, Linear, Pooling,
    batch::{Indices, PADDING},
    gpu::{GraphCache, with_gpu_lock},
    layers::Layers,
    operations::{linear, matmul_dtype},
    parameters::{Initial, Seeded, Source},
};

/// Token ids to a logit for each class.
#[derive(Module, Debug)]
pub struct Classifier {
    /// The encoder.
    pub encoder: Encoder,
    /// The dense layer on the pooled vector.
    pub pool: Linear,
    /// The output layer.
    pub head: Linear,
    #[module(skip)]
    pooling: Pooling,
    #[module(skip)]
    graph_cache: Option<Arc<GraphCache>>,
}

impl Classifier {
    /// An untrained classifier.
    pub fn new(shape: EncoderConfig, head: Head, seed: u64, device: &Device) -> Self {
        Self::on(Encoder::new(shape, seed, device), head, seed, device)
    }

    /// An untrained head on an existing encoder.
    pub fn on(encoder: Encoder, head: Head, seed: u64, device: &Device) -> Self {
        let Ok(classifier) = Self::build(&mut Seeded::new(!seed, device), encoder, head);
        classifier
    }

    pub(crate) fn build<S: Source>(
        source: &mut S,
        encoder: Encoder,
        head: Head,
    ) -> Result<Self, S::Error> {
        let layers = build_head(&mut Layers(source), encoder.shape().hidden_size, head)?;
        Ok(Self {
            encoder,
            pool: layers.pool,
            head: layers.head,
            pooling: head.pooling,
            graph_cache: None,
        })
    }

    /// For inference only: casts the blocks' matrices, once, to the operand type of `options`.
    pub(crate) fn with_cast_weights(mut self, options: &ForwardOptions) -> Self {
        with_gpu_lock(&self.device(), || {
            for block in &mut self.encoder.blocks {
                for layer in [&mut block.qkv, &mut block.out, &mut block.up, &mut block.down] {
                    let dtype = matmul_dtype(&layer.weight.val(), options);
                    layer.weight = layer.weight.clone().map(|weight| weight.cast(dtype));
                }
            }
        });
        self
    }

    /// For inference only, once the weights are final: on a GPU, [`Classifier::logits`] captures
    /// a graph for the first sequence of each length bucket, and replays it for the others.
    pub fn with_graph_capture(self) -> Self {
        let graph_cache = Gpu::of(&self.device()).map(|gpu| Arc::new(GraphCache::new(gpu)));
        Self { graph_cache, ..self }
    }

    #[cfg(feature = "gpu")]
    pub(crate) fn without_graph_capture(&self) -> Self {
        Self { graph_cache: None, ..self.clone() }
    }

    pub(crate) fn device(&self) -> Device {
        self.head.bias.lazy_device()
    }

    /// Its classes and pooling.
    pub fn head_shape(&self) -> Head {
        let [classes] = self.head.bias.lazy_shape().dims();
        Head { classes, pooling: self.pooling }
    }

    /// The logits, a row for each sequence.
    pub fn forward(&self, batch: &Batch, options: &ForwardOptions) -> Tensor<2> {
        self.classify(self.encoder.embed(batch, options), batch, options)
    }

    fn classify(&self, tokens: Tensor<2>, batch: &Batch, options: &ForwardOptions) -> Tensor<2> {
        let (ops, head) =
            (self.encoder.ops(batch, options), HeadLayers { pool: &self.pool, head: &self.head });
        classify(&ops, self.encoder.layers(), head, self.pooling, tokens)
    }

    /// The logits of one sequence.
    pub fn logits(&self, ids: &[u32], options: &ForwardOptions) -> Vec<f32> {
        let device = self.device();
        with_gpu_lock(&device, || match &self.graph_cache {
            Some(graph_cache) => graph_cache.logits(self, ids, options),
            None => {
                self.forward(&Batch::new(&[ids], 1, &device), options).into_data().iter().collect()
            }
        })
    }

    /// Gradient × input for each token of one sequence: its attribution to the log-odds of every other
    /// class against the first.
    pub fn attributions(&self, ids: &[u32]) -> Vec<f32> {
        let (device, options) = (self.device(), ForwardOptions::default());
        // On a GPU, every new length would mean new kernels.
        let padded = Gpu::of(&device).map_or(1, |_| self.encoder.shape().max_sequence_length);
        with_gpu_lock(&device, || {
            let batch = Batch::new(&[ids], padded, &device);
            let embedded = self.encoder.embed(&batch, &options).without_autodiff();
            let tokens = embedded.clone().autodiff().require_grad();
            let logits = self.classify(tokens.clone(), &batch, &options);
            let others = logits.clone().narrow(1, 1, self.head_shape().classes - 1);
            let log_odds = others.exp().sum().log() - logits.narrow(1, 0, 1).sum();
            let gradient =
                tokens.grad(&log_odds.backward()).expect("the logits depend on the tokens");
            (gradient * embedded).sum_dim(1).into_data().iter().take(ids.len()).collect()
        })
    }
}

/// Token ids to logits for the masked tokens. The decoder is the token embedding.
#[derive(Module, Debug)]
pub struct MaskedLm {
    /// The encoder.
    pub encoder: Encoder,
    /// The dense layer before the decoder.
    pub transform: Linear,
    /// The layer norm after `transform`.
    pub ln: LayerNorm,
    /// The decoder's bias.
    pub bias: Param<Tensor<1>>,
}

impl MaskedLm {
    /// An untrained language model.
    pub fn new(shape: EncoderConfig, seed: u64, device: &Device) -> Self {
        let encoder = Encoder::new(shape, seed, device);
        let Ok(model) = Self::build(&mut Seeded::new(!seed, device), encoder);
        model
    }

    pub(crate) fn build<S: Source>(source: &mut S, encoder: Encoder) -> Result<Self, S::Error> {
        let EncoderConfig { hidden_size, vocabulary, .. } = encoder.shape();
        Ok(Self {
            encoder,
            transform: Layers(source).linear("transform", hidden_size, hidden_size)?,
            ln: Layers(source).layer_norm("ln", hidden_size)?,
            bias: source.parameter("bias", [vocabulary], Initial::Constant(0.0))?,
        })
    }

    /// The logits over the vocabulary at the given rows of the batch. On a GPU, padding rows follow
    /// them, so that batches share a few shapes and their kernels.
    pub fn logits(&self, batch: &Batch, rows: &[usize], options: &ForwardOptions) -> Tensor<2> {
        let device = batch.pooling_weights.device();
        let bucket = Gpu::of(&device).map_or(1, |_| (rows.len().next_power_of_two() / 8).max(64));
        let padded = rows.iter().copied().cycle().take(rows.len().next_multiple_of(bucket));
        let (tokens, rows) = (self.encoder.embed(batch, options), Indices::new(padded, &device));
        let ops = self.encoder.ops(batch, options);
        let hidden = encode(&ops, self.encoder.layers(), tokens, Some(rows));
        let hidden = ops.linear(hidden, None, &self.transform, Epilogue::Gelu);
        let hidden = ops.layer_norm_for_matmul(hidden, &self.ln);
        linear(hidden, self.decoder(), self.bias.val(), Epilogue::Plain, options)
    }

    /// The token embedding, with no gradient reaching the padding row.
    fn decoder(&self) -> Tensor<2> {
        let (table, padding) = (self.encoder.tok.weight.val(), PADDING as usize);
        let row = table.clone().detach().set_require_grad(false).narrow(0, padding, 1);
        let [_, hidden_size] = row.dims();
        table.slice_assign([padding..padding + 1, 0..hidden_size], row)
    }
}

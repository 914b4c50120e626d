//! A burn classifier prepared for inference, which is how a model runs on a GPU.

use crate::{Classifier, ComputeDtype, EncoderConfig, ForwardOptions, Head, SequenceClassifier};

/// A classifier with final weights. On a GPU it replays captured graphs.
#[derive(Debug)]
pub struct BurnClassifier {
    classifier: Classifier,
    options: ForwardOptions,
}

impl BurnClassifier {
    /// With [`ComputeDtype::Bf16`], a GPU that has that type holds the blocks' matrices in it.
    pub fn new(classifier: Classifier, compute_dtype: ComputeDtype) -> Self {
        let options = ForwardOptions { compute_dtype, ..ForwardOptions::default() };
        Self { classifier: classifier.with_cast_weights(&options).with_graph_capture(), options }
    }
}

impl SequenceClassifier for BurnClassifier {
    fn config(&self) -> EncoderConfig {
        self.classifier.encoder.shape()
    }

    fn head(&self) -> Head {
        self.classifier.head_shape()
    }

    fn logits(&self, ids: &[u32]) -> Vec<f32> {
        self.classifier.logits(ids, &self.options)
    }

    fn attributions(&self, ids: &[u32]) -> Vec<f32> {
        self.classifier.attributions(ids)
    }
}

//! The transformer classifier: its one forward pass, generic over [`Ops`]; its weights on disk;
//! and an implementation on slices for inference on the CPU.
//!
//! `phishcheck-encoder-burn` implements [`Ops`] on burn tensors, for training and for GPUs.

mod config;
mod cpu;
mod device;
pub mod forward;
pub mod layers;
mod weights;

use std::fmt::Debug;

pub use config::{EncoderConfig, EncoderConfigError, Head, Pooling};
pub use cpu::CpuClassifier;
pub use device::{DeviceChoice, DeviceError};
pub use forward::Ops;
pub use phishcheck_kernels::{ComputeDtype, Cpu};
pub use weights::{
    ClassifierWeights, NamedTensor, Precision, WeightsError, WeightsFile, serialize_tensors,
};

/// A loaded classifier that scores one sequence at a time, from any thread.
pub trait SequenceClassifier: Debug + Send + Sync {
    /// The encoder's sizes.
    fn config(&self) -> EncoderConfig;

    /// The number of classes and the pooling.
    fn head(&self) -> Head;

    /// Returns a logit for each class. `ids` must hold from 1 to `max_sequence_length` ids of the
    /// vocabulary.
    fn logits(&self, ids: &[u32]) -> Vec<f32>;

    /// Returns gradient × input for each token: its attribution to the log-odds of every other
    /// class against the first.
    fn attributions(&self, ids: &[u32]) -> Vec<f32>;
}

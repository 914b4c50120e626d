//! The transformer on burn, for training and for GPUs: modules, autodiff and devices. The forward
//! pass itself is in `phishcheck-encoder`, whose types this crate re-exports.
//!
//! ```
//! use phishcheck_encoder_burn::{Batch, Classifier, DeviceChoice, Head, EncoderConfig, ForwardOptions, open_device};
//!
//! let shape = EncoderConfig { layers: 1, hidden_size: 16, heads: 2, ffn: 32, vocabulary: 50, max_sequence_length: 8 };
//! let device = open_device(DeviceChoice::Cpu)?;
//! let classifier = Classifier::new(shape, Head::default(), 42, &device);
//! let batch = Batch::new(&[vec![2, 7, 3], vec![2, 3]], 1, &device);
//! assert_eq!(classifier.forward(&batch, &ForwardOptions::default()).dims(), [2, 3]);
//! # Ok::<(), phishcheck_encoder_burn::DeviceError>(())
//! ```

mod batch;
mod device;
mod gpu;
mod heads;
mod inference;
mod layers;
mod network;
mod operations;
mod ops;
mod options;
mod parameters;
mod weights;

pub use batch::{Batch, BlockForward, BlockRunner};
pub use burn::tensor::Device;
pub use device::open_device;
pub use gpu::{Gpu, configure_gpu_runtime};
pub use heads::{Classifier, MaskedLm};
pub use inference::BurnClassifier;
pub use layers::{Embedding, LayerNorm, Linear};
pub use network::{Block, Encoder};
pub use operations::cross_entropy;
pub use options::ForwardOptions;
pub use phishcheck_encoder::{
    CpuClassifier, DeviceChoice, DeviceError, EncoderConfig, EncoderConfigError, Head, Pooling,
    Precision, SequenceClassifier, WeightsError, WeightsFile,
};
#[cfg(feature = "gpu")]
pub use phishcheck_gpu::{StrategyError, measure_matmul_errors};
pub use phishcheck_kernels::{AdamW, ComputeDtype, Cpu};
pub use weights::{Weights, to_safetensors};

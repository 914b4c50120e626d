//! Timed workloads on random weights and tokens, for `cargo xtask bench`, `cargo xtask gpu-check`
//! and the criterion benches.

mod gpu_check;
mod timing;

use std::hint::black_box;

use burn::tensor::Device;
use phishcheck_bpe::SPECIAL_TOKENS;
use phishcheck_encoder_burn::{
    BurnClassifier, Classifier, ComputeDtype, Cpu, CpuClassifier, EncoderConfig, Gpu, Head,
    Precision, SequenceClassifier, WeightsError, WeightsFile, to_safetensors,
};
use phishcheck_trainer::{FinetuneConfig, PretrainConfig, Start, StepRunner, TrainError};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

pub use gpu_check::{GpuCheck, GpuReport};
pub use timing::measure_median_seconds;

/// The study's shape, as [`EncoderConfig`] parses it.
pub const LARGE: &str = "24,1024,16,4096,32768";
/// The shape at which training is compared with PyTorch.
pub const MEDIUM: &str = "4,256,4,1024,16384";
/// The built-in model's shape.
pub const COMPACT: &str = "4,192,3,768,16384";

/// The size of one timed call.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The encoder's sizes.
    pub shape: EncoderConfig,
    /// Sequences a call.
    pub batch: usize,
    /// Tokens a sequence.
    pub tokens: usize,
}

impl Workload {
    fn generate_sequences(&self, length: usize) -> Vec<Vec<u32>> {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut id = || random.random_range(SPECIAL_TOKENS..self.shape.vocabulary as u32);
        (0..self.batch).map(|_| (0..length).map(|_| id()).collect()).collect()
    }

    /// Enough text for one batch of pretraining windows.
    pub fn generate_text(&self) -> Vec<u32> {
        self.generate_sequences(self.tokens.saturating_sub(1)).concat()
    }

    /// A classifier of this shape.
    fn classifier(&self, device: &Device) -> Classifier {
        Classifier::new(self.shape, Head::default(), 0, device)
    }

    /// A classifier of this shape, loaded as a model directory's is. With `int8` it runs in int8 on
    /// the CPU and in bf16 on a GPU.
    ///
    /// # Errors
    /// If the shape is invalid.
    pub fn load_classifier(
        &self,
        device: &Device,
        int8: bool,
    ) -> Result<Box<dyn SequenceClassifier>, WeightsError> {
        if Gpu::of(device).is_some() {
            let dtype = if int8 { ComputeDtype::Bf16 } else { ComputeDtype::F32 };
            return Ok(Box::new(BurnClassifier::new(self.classifier(device), dtype)));
        }
        let bytes = to_safetensors(&self.classifier(device), Precision::Bf16);
        let mut file = WeightsFile::parse(&bytes)?;
        Ok(Box::new(CpuClassifier::load(
            &mut file,
            self.shape,
            Head::default(),
            int8,
            Cpu::detect(),
        )?))
    }

    /// Token ids to logits on the host. As in a scan, each thread takes one sequence.
    pub fn inference<'a>(&self, classifier: &'a dyn SequenceClassifier) -> impl FnMut() + use<'a> {
        let sequences = self.generate_sequences(self.tokens);
        move || match &sequences[..] {
            [ids] => drop(black_box(classifier.logits(ids))),
            _ => sequences.par_iter().for_each(|ids| drop(black_box(classifier.logits(ids)))),
        }
    }

    /// The steps of fine-tuning: batch, forward, loss, backward, clipping and AdamW.
    ///
    /// # Errors
    /// If the workload does not fit its shape.
    pub fn finetuning(
        &self,
        compute_dtype: ComputeDtype,
        dropout: f32,
        device: &Device,
    ) -> Result<StepRunner, TrainError> {
        let (batch, micro_batch) = (self.batch, self.batch);
        let config = FinetuneConfig {
            batch,
            micro_batch,
            arithmetic: compute_dtype,
            dropout,
            start: Start::Scratch,
            pad_multiple: 1,
            ..FinetuneConfig::default()
        };
        StepRunner::classifier(
            &self.shape,
            &config,
            &self.generate_sequences(self.tokens.saturating_sub(2)),
            device,
        )
    }

    /// The steps of pretraining.
    ///
    /// # Errors
    /// If the workload does not fit its shape.
    pub fn pretraining(
        &self,
        compute_dtype: ComputeDtype,
        dropout: f32,
        device: &Device,
    ) -> Result<StepRunner, TrainError> {
        let (batch, micro_batch, window) = (self.batch, self.batch, Some(self.tokens));
        let config = PretrainConfig {
            batch,
            micro_batch,
            arithmetic: compute_dtype,
            dropout,
            window,
            memory_cap_gib: f64::from(u16::MAX),
            ..PretrainConfig::default()
        };
        StepRunner::masked_lm(&self.shape, &config, &self.generate_text(), device)
    }
}

//! The error of a device's results against the CPU's f32 results, on the same weights and tokens.

use burn::{
    module::{Module, ModuleVisitor, Param},
    tensor::{DType, Device, Gradients, Tensor},
};
use phishcheck_encoder_burn::{
    Batch, ComputeDtype, EncoderConfig, ForwardOptions, MaskedLm, cross_entropy,
};
use phishcheck_trainer::{PretrainConfig, StepRunner, TrainError};
use serde::Serialize;

use crate::Workload;

/// Large enough that every linear layer is autotuned, with the head size of the real models.
const SHAPE: EncoderConfig = EncoderConfig {
    layers: 2,
    hidden_size: 256,
    heads: 4,
    ffn: 256,
    vocabulary: 256,
    max_sequence_length: 160,
};
/// The length spans several attention tiles, and the last of them is partial.
const SAMPLE: Workload = Workload { shape: SHAPE, batch: 4, tokens: 160 };
const STEPS: usize = 30;
const DROPOUT: f32 = 0.1;

/// Relative L2 errors.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Parity {
    /// The worse of the classifier's logits and the language model's.
    pub logits: f32,
    /// The worst parameter's gradient.
    pub gradients: f32,
    /// The losses of 30 steps of pretraining.
    pub training: f32,
    /// The largest error that rounding explains: more where the device computes in bf16.
    pub tolerance: f32,
}

impl Parity {
    /// Runs the same work on `device` and on the CPU.
    ///
    /// # Errors
    /// If a training step does not fit in memory.
    pub fn measure(device: &Device) -> Result<Self, TrainError> {
        let actual = Results::compute(device, ComputeDtype::Bf16)?;
        let expected = Results::compute(&Device::flex(), ComputeDtype::F32)?;
        Ok(Self {
            logits: max_relative_error(&actual.logits, &expected.logits),
            gradients: max_relative_error(&actual.gradients, &expected.gradients),
            training: max_relative_error(&[actual.losses], &[expected.losses]),
            tolerance: if device.supports_dtype(DType::BF16) { 0.03 } else { 0.001 },
        })
    }

    /// Whether every error is a number within the tolerance.
    pub fn is_within_tolerance(&self) -> bool {
        [self.logits, self.gradients, self.training].iter().all(|&error| error <= self.tolerance)
    }
}

fn max_relative_error(actual: &[Vec<f32>], expected: &[Vec<f32>]) -> f32 {
    let error = |(actual, expected): (&Vec<f32>, &Vec<f32>)| {
        let squared_error: f32 =
            actual.iter().zip(expected).map(|(one, other)| (one - other).powi(2)).sum();
        (squared_error / expected.iter().map(|value| value * value).sum::<f32>()).sqrt().abs()
    };
    // Unlike `f32::max`, this order keeps a NaN.
    actual.iter().zip(expected).map(error).max_by(f32::total_cmp).unwrap_or(f32::NAN)
}

struct Results {
    logits: [Vec<f32>; 2],
    gradients: Vec<Vec<f32>>,
    losses: Vec<f32>,
}

impl Results {
    fn compute(device: &Device, compute_dtype: ComputeDtype) -> Result<Self, TrainError> {
        let scoring = ForwardOptions { compute_dtype, ..ForwardOptions::default() };
        let mut sequences = SAMPLE.generate_sequences(SAMPLE.tokens);
        sequences[1].truncate(37);
        // The first sequence is captured, so the third shows that a replay reads its own tokens.
        let classifier = SAMPLE.classifier(device).with_graph_capture();
        let classes = sequences.iter().flat_map(|ids| classifier.logits(ids, &scoring)).collect();

        let autodiff_device = device.clone().autodiff();
        let network = MaskedLm::new(SHAPE, 0, &autodiff_device);
        let rows: Vec<usize> = (0..SAMPLE.tokens + 37).step_by(3).collect();
        let targets: Vec<u32> =
            rows.iter().map(|&row| sequences[row / SAMPLE.tokens][row % SAMPLE.tokens]).collect();
        let options = ForwardOptions { dropout: DROPOUT, seed: 1, ..scoring };
        let logits = network.logits(&Batch::new(&sequences, 1, &autodiff_device), &rows, &options);
        let mut collector = Collector(cross_entropy(logits.clone(), &targets).backward(), vec![]);
        network.visit(&mut collector);
        let token_logits = logits.into_data().iter().take(rows.len() * SHAPE.vocabulary).collect();

        let (batch, micro_batch) = (SAMPLE.batch, SAMPLE.batch);
        let config = PretrainConfig {
            batch,
            micro_batch,
            arithmetic: compute_dtype,
            rate: 2e-3,
            ..Default::default()
        };
        // Few distinct tokens, so that there is something to learn in 30 steps.
        let text: Vec<u32> = SAMPLE.generate_text().iter().map(|id| 64 + id % 8).collect();
        let mut run = StepRunner::masked_lm(&SHAPE, &config, &text, device)?;
        let losses = (0..STEPS).map(|_| Ok(run.step()?.loss)).collect::<Result<_, TrainError>>()?;
        Ok(Self { logits: [classes, token_logits], gradients: collector.1, losses })
    }
}

struct Collector(Gradients, Vec<Vec<f32>>);

impl ModuleVisitor for Collector {
    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        let gradient = parameter.grad(&self.0).expect("the loss uses every parameter");
        self.1.push(gradient.into_data().iter().collect());
    }
}

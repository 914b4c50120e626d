//! Whether a GPU gives the CPU's results, and how fast it is. It reads no file, so the binary alone
//! can be copied to the GPU's machine.

mod parity;
#[cfg(feature = "gpu")]
mod triage;

use std::time::Instant;

use anyhow::Result;
use burn::tensor::Device;
use phishcheck_encoder_burn::{DeviceChoice, EncoderConfig};
use phishcheck_trainer::{PretrainConfig, StepRunner};
use serde::Serialize;

use crate::{Workload, measure_median_seconds};
use parity::Parity;

/// The median length of a message in the study.
const MESSAGE_TOKENS: usize = 280;
/// The loss of an untrained network is within this of `ln(vocabulary)`.
const INITIAL_LOSS_TOLERANCE: f32 = 1.0;
/// The CPU scores in int8, and a GPU in bf16 or f32.
const MAX_PROBABILITY_ERROR: f64 = 0.03;

/// What `gpu-check` times.
#[derive(Clone, Copy, Debug)]
pub struct GpuCheck {
    /// The back end.
    pub device: DeviceChoice,
    /// The sizes of the timed network.
    pub shape: EncoderConfig,
    /// Windows in a step, rounded up to a multiple of `micro_batch`.
    pub batch: usize,
    /// Windows in a forward pass.
    pub micro_batch: usize,
    /// The time budget of each measurement.
    pub seconds: f64,
}

/// The output of `gpu-check`. `docs/gpu.md` describes each field.
#[derive(Debug, Serialize)]
pub struct GpuReport {
    device: DeviceChoice,
    parity: Parity,
    matmuls: Vec<MatmulError>,
    triage: Option<TriageErrors>,
    losses: Losses,
    agrees: bool,
    shape: EncoderConfig,
    one_mail_ms: f64,
    micro_batch: usize,
    pretraining_tokens_per_s: u64,
    peak_memory_gib: f64,
    seconds: u64,
}

impl GpuReport {
    /// Whether every comparison is within its tolerance.
    pub fn agrees(&self) -> bool {
        self.agrees
    }
}

#[derive(Debug, Serialize)]
struct MatmulError {
    strategy: String,
    layout: &'static str,
    /// `None` if the strategy does not support the device.
    error: Option<f32>,
}

/// The largest difference from the CPU in the probability of unwanted.
#[derive(Clone, Copy, Debug, Serialize)]
struct TriageErrors {
    scan: f64,
    serve: f64,
}

/// The losses of the timed pretraining run.
#[derive(Debug, Serialize)]
struct Losses {
    expected_first: f32,
    first: f32,
    last: f32,
    skipped_steps: usize,
}

impl Losses {
    /// The tokens are random, so a few steps can neither lower the loss much nor, unless the run
    /// diverges, raise it much.
    fn is_valid(&self) -> bool {
        let is_near = |loss: f32| (loss - self.expected_first).abs() <= INITIAL_LOSS_TOLERANCE;
        self.skipped_steps == 0 && is_near(self.first) && is_near(self.last)
    }
}

impl GpuCheck {
    /// Runs every comparison and measurement on `device`. `log` receives a line before each.
    ///
    /// # Errors
    /// If a step does not fit in memory, or if scoring or the HTTP request fails.
    pub fn run(&self, device: &Device, log: impl Fn(&str)) -> Result<GpuReport> {
        let (Self { shape, batch, micro_batch, seconds, .. }, start_time) = (*self, Instant::now());
        log("Comparing with the CPU. The first run also compiles kernels.");
        let parity = Parity::measure(device)?;
        log("Comparing each matmul strategy, scan and serve.");
        let (matmuls, triage) = self.compare_matmuls_and_triage(device)?;

        log("Timing one message.");
        let message = Workload { shape, batch: 1, tokens: MESSAGE_TOKENS };
        let latency = {
            let classifier = message.load_classifier(device, true)?;
            let mut call = message.inference(&*classifier);
            measure_median_seconds(seconds, || {
                call();
                anyhow::Ok(())
            })?
        };
        device.memory_cleanup();

        log("Timing pretraining.");
        let config = PretrainConfig { batch, micro_batch, ..PretrainConfig::default() };
        let text = Workload { shape, batch, tokens: shape.max_sequence_length }.generate_text();
        let mut runner = StepRunner::masked_lm(&shape, &config, &text, device)?;
        let mut steps = Vec::new();
        let step_seconds =
            measure_median_seconds(seconds, || runner.step().map(|step| steps.push(step)))?;
        let losses = Losses {
            expected_first: (shape.vocabulary as f32).ln(),
            first: steps[0].loss,
            last: steps[steps.len() - 1].loss,
            skipped_steps: steps.iter().filter(|step| step.skipped()).count(),
        };
        let peak_memory = steps.iter().map(|step| step.memory).max().unwrap_or(0);

        let tolerance = parity.tolerance;
        let agrees = parity.is_within_tolerance()
            && matmuls.iter().filter_map(|matmul| matmul.error).all(|error| error <= tolerance)
            && triage.is_none_or(|errors| errors.scan.max(errors.serve) <= MAX_PROBABILITY_ERROR)
            && losses.is_valid();
        let round = |value: f64| (value * 100.0).round() / 100.0;
        Ok(GpuReport {
            device: self.device,
            parity,
            matmuls,
            triage,
            losses,
            agrees,
            shape,
            one_mail_ms: round(1e3 * latency),
            micro_batch,
            pretraining_tokens_per_s: (steps[0].tokens as f64 / step_seconds) as u64,
            peak_memory_gib: round(peak_memory as f64 / f64::from(1 << 30)),
            seconds: start_time.elapsed().as_secs(),
        })
    }

    /// Both comparisons are empty on the CPU.
    fn compare_matmuls_and_triage(
        &self,
        device: &Device,
    ) -> Result<(Vec<MatmulError>, Option<TriageErrors>)> {
        match phishcheck_encoder_burn::Gpu::of(device) {
            #[cfg(feature = "gpu")]
            Some(_) => {
                let errors = phishcheck_encoder_burn::measure_matmul_errors(device).into_iter();
                let errors = errors.map(|result| MatmulError {
                    strategy: result.strategy,
                    layout: result.layout,
                    error: result.relative_error,
                });
                Ok((errors.collect(), Some(triage::measure_errors(self.device)?)))
            }
            _ => Ok((Vec::new(), None)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_of_a_broken_run_are_invalid() {
        let valid = || Losses { expected_first: 10.4, first: 10.6, last: 10.4, skipped_steps: 0 };
        assert!(valid().is_valid());
        assert!(!Losses { first: 0.0, ..valid() }.is_valid());
        assert!(!Losses { last: 25.0, ..valid() }.is_valid());
        assert!(!Losses { last: f32::NAN, ..valid() }.is_valid());
        assert!(!Losses { skipped_steps: 1, ..valid() }.is_valid());
    }
}

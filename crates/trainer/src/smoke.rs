//! A short trial of a shape on a device, before hours are spent on it.

use std::{fmt, time::Instant};

use burn::tensor::Device;
use phishcheck_bpe::SPECIAL_TOKENS;
use phishcheck_encoder_burn::{Classifier, EncoderConfig, ForwardOptions, Gpu, Head};
use phishcheck_metrics::quantile;
use phishcheck_model::frame;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    OutOfMemory, PretrainConfig, StepRunner, TrainError, config::require, engine::GIB,
    random::Purpose,
};

/// Two micro-batches a step are enough to hold summed and fresh gradients at once.
const ACCUMULATION: usize = 2;
/// The fraction by which the loss must fall.
const MIN_LOSS_DECREASE: f32 = 0.02;

/// The `[smoke]` table. The defaults are the study's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SmokeConfig {
    /// The memory that training should hold, from and to.
    pub memory_band_gib: [f64; 2],
    /// The steps of the convergence check.
    pub steps: usize,
    /// The length of the mail whose latency is timed, if the encoder has as many positions.
    pub latency_tokens: usize,
    /// How often it is timed.
    pub latency_runs: usize,
}

impl Default for SmokeConfig {
    fn default() -> Self {
        Self { memory_band_gib: [14.0, 18.0], steps: 30, latency_tokens: 280, latency_runs: 20 }
    }
}

/// The results of the smoke test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SmokeReport {
    /// The largest micro-batch that stayed under the band's upper limit, and at most the batch.
    pub micro_batch: usize,
    /// The memory held at that size.
    pub memory_gib: f64,
    /// Whether that reaches the band; a small model does not.
    pub in_band: bool,
    /// Training speed at that size, from the median step.
    pub tokens_per_second: f64,
    /// The code that computes attention.
    pub attention: String,
    /// The loss of each step of the convergence check.
    pub losses: Vec<f32>,
    /// Whether the loss stayed finite and fell by at least 2%.
    pub converged: bool,
    /// The median time of the classifier's forward pass on one mail.
    pub latency_ms: f64,
    /// That mail's tokens.
    pub latency_tokens: usize,
}

impl fmt::Display for SmokeReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { micro_batch, memory_gib, tokens_per_second, attention, losses, .. } = self;
        let band = if self.in_band { "in" } else { "below" };
        writeln!(formatter, "micro-batch  {micro_batch}")?;
        writeln!(formatter, "memory       {memory_gib:.2} GiB, {band} the band")?;
        writeln!(formatter, "training     {tokens_per_second:.0} tokens/s")?;
        writeln!(formatter, "attention    {attention}")?;
        if let [first, .., last] = losses[..] {
            let verdict = if self.converged { "falling" } else { "NOT falling" };
            let steps = losses.len();
            writeln!(
                formatter,
                "loss         {first:.2} to {last:.2} in {steps} steps, {verdict}"
            )?;
        }
        write!(
            formatter,
            "one mail     {:.2} ms at {} tokens",
            self.latency_ms, self.latency_tokens
        )
    }
}

/// Finds the micro-batch for pretraining, and checks speed and convergence with it. It needs no
/// corpus: the text is drawn from Zipf's law, whose frequencies a working network learns at once.
///
/// # Errors
///
/// Fails if a configuration is invalid, or a micro-batch of 1 does not fit in memory.
pub fn smoke(
    shape: &EncoderConfig,
    pretraining: &PretrainConfig,
    config: &SmokeConfig,
    device: &Device,
) -> Result<SmokeReport, TrainError> {
    pretraining.check(shape)?;
    let [min_gib, max_gib] = config.memory_band_gib;
    require(
        0.0 <= min_gib && min_gib < max_gib,
        "memory_band_gib",
        config.memory_band_gib,
        "two rising numbers",
    )?;
    require(config.steps >= 2, "steps", config.steps, "at least 2")?;
    require(config.latency_runs > 0, "latency_runs", 0, "at least 1")?;
    require(config.latency_tokens >= 2, "latency_tokens", config.latency_tokens, "at least 2")?;

    let run_steps = |micro_batch: usize, steps: usize, memory_cap_gib: f64| {
        device.memory_cleanup();
        let batch = ACCUMULATION * micro_batch;
        let config = PretrainConfig { batch, micro_batch, memory_cap_gib, ..pretraining.clone() };
        let text = zipf(steps * batch * config.window(shape), shape.vocabulary, config.seed);
        let mut runner = StepRunner::masked_lm(shape, &config, &text, device)?;
        let timed = |_| {
            let start_time = Instant::now();
            Ok((runner.step()?, start_time.elapsed().as_secs_f64()))
        };
        (0..steps).map(timed).collect::<Result<Vec<_>, TrainError>>()
    };
    // The optimiser's state takes up memory from the second step on.
    let probe = |micro_batch| match run_steps(micro_batch, 2, max_gib) {
        Ok(steps) => Ok(Some(steps[1].0.memory as f64 / GIB)),
        Err(TrainError::OutOfMemory(_)) => Ok(None),
        Err(error) => Err(error),
    };
    let (micro_batch, memory_gib) = find_max_micro_batch(pretraining.batch, max_gib, probe)?;

    let steps = run_steps(micro_batch, config.steps, pretraining.memory_cap_gib.max(max_gib))?;
    let losses: Vec<f32> = steps.iter().map(|(report, _)| report.loss).collect();
    let fell = losses[losses.len() - 1] <= losses[0] * (1.0 - MIN_LOSS_DECREASE);
    let latency_tokens = config.latency_tokens.min(shape.max_sequence_length);
    let pass = pretraining.hyperparameters().forward_options();
    Ok(SmokeReport {
        micro_batch,
        memory_gib,
        in_band: memory_gib >= min_gib,
        tokens_per_second: median(steps.iter().map(|(report, time)| report.tokens as f64 / time)),
        attention: match pass.kernels {
            Some(cpu) if *device == Device::flex() => format!("fused kernel on {cpu:?}"),
            Some(_) if Gpu::of(device).is_some() => "tuned matmuls, fused softmax".to_owned(),
            _ => "burn's own operations".to_owned(),
        },
        converged: fell && steps.iter().all(|(report, _)| !report.skipped()),
        losses,
        latency_ms: latency_ms(shape, latency_tokens, config.latency_runs, &pass, device),
        latency_tokens,
    })
}

/// The largest size up to `limit` that `probe` accepts, and the memory it held. Sizes grow no
/// further than a straight line says will fit, as the system may kill a process that overshoots.
fn find_max_micro_batch(
    limit: usize,
    max_gib: f64,
    mut probe: impl FnMut(usize) -> Result<Option<f64>, TrainError>,
) -> Result<(usize, f64), TrainError> {
    let first = probe(1)?.ok_or(OutOfMemory)?;
    let (mut size, mut used, mut too_large) = (1, first, None);
    loop {
        let per_row = ((used - first) / (size - 1) as f64).max(f64::MIN_POSITIVE);
        let capacity = (((max_gib - used) / per_row) as usize).min(size);
        let next = (size + capacity).min(too_large.map_or(limit, |failed| size.midpoint(failed)));
        if next <= size {
            return Ok((size, used));
        }
        match probe(next)? {
            Some(memory) => (size, used) = (next, memory),
            None => too_large = Some(next),
        }
    }
}

fn zipf(length: usize, vocabulary: usize, seed: u64) -> Vec<u32> {
    let mut random = Purpose::Smoke.generator(seed, 0);
    let ranks = vocabulary as f64 - f64::from(SPECIAL_TOKENS);
    let draw = |_| SPECIAL_TOKENS - 1 + (ranks + 1.0).powf(random.random()).min(ranks) as u32;
    (0..length).map(draw).collect()
}

fn latency_ms(
    shape: &EncoderConfig,
    tokens: usize,
    runs: usize,
    pass: &ForwardOptions,
    device: &Device,
) -> f64 {
    let classifier = Classifier::new(*shape, Head::default(), 0, device).with_graph_capture();
    let ids = frame(&zipf(tokens, shape.vocabulary, 0), tokens);
    let timed = |_| {
        let start_time = Instant::now();
        classifier.logits(&ids, pass);
        start_time.elapsed().as_secs_f64() * 1e3
    };
    // The first pass also makes the weights.
    median((0..=runs).map(timed).collect::<Vec<_>>().into_iter().skip(1))
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    quantile(&values, 0.5).expect("there is a value")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size found under a limit of 18, and the peak memory that any probe asked for.
    fn search(limit: usize, memory: impl Fn(f64) -> f64) -> Option<(usize, f64)> {
        let mut peak = 0f64;
        let probe = |size: usize| {
            peak = peak.max(memory(size as f64));
            Ok(Some(memory(size as f64)).filter(|&used| used <= 18.0))
        };
        find_max_micro_batch(limit, 18.0, probe).ok().map(|(size, _)| (size, peak))
    }

    #[test]
    fn the_search_finds_the_largest_size_without_overshooting() {
        assert_eq!(search(256, |size| 5.5 + 0.5 * size), Some((25, 18.0)));
        assert_eq!(search(12, |_| 0.1), Some((12, 0.1)));
        assert_eq!(search(256, |size| if size > 21.0 { 30.0 } else { 1.0 }), Some((21, 30.0)));
        assert_eq!(search(256, |_| 19.0), None);
    }
}

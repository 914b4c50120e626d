//! How long one message takes, from its raw bytes to an assessment.

use std::{hint::black_box, time::Instant};

use phishcheck::Detector;
use phishcheck_corpus::RawMessage;
use phishcheck_metrics::quantile;
use serde::{Deserialize, Serialize};

use super::{EvaluationConfig, scored::failed};
use crate::ReportError;

/// Times at batch 1, in milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    /// The split that the messages came from.
    pub split: String,
    /// How many were timed.
    #[serde(rename = "mails")]
    pub messages: usize,
    /// The threads that one prediction could use.
    pub threads: usize,
    /// The mean.
    pub mean: f64,
    /// The median.
    pub median: f64,
    /// The 95th percentile.
    pub percentile_95: f64,
}

impl Latency {
    /// The milliseconds that the 95th percentile may take.
    pub(crate) const BUDGET: f64 = 74.0;

    /// Whether the 95th percentile keeps to [`Latency::BUDGET`].
    pub(crate) fn is_within_budget(&self) -> bool {
        self.percentile_95 <= Self::BUDGET
    }

    /// Scoring the split has warmed the model up.
    pub(super) fn measure(
        split: &str,
        messages: &[RawMessage],
        detector: &Detector,
        config: &EvaluationConfig,
    ) -> Result<Option<Self>, ReportError> {
        let time = |message: &RawMessage| {
            let start = Instant::now();
            let mail = message.parse()?;
            black_box(detector.assess(&mail).map_err(Into::into).map_err(failed(message.id()))?);
            Ok(1e3 * start.elapsed().as_secs_f64())
        };
        let sample =
            config.sample(messages, config.latency_messages, |message| message.parse().is_ok());
        let mut times = sample.into_iter().map(time).collect::<Result<Vec<_>, ReportError>>()?;
        times.sort_unstable_by(f64::total_cmp);
        Ok(quantile(&times, 0.5).zip(quantile(&times, 0.95)).map(|(median, percentile_95)| Self {
            split: split.to_owned(),
            messages: times.len(),
            threads: rayon::current_num_threads(),
            mean: times.iter().sum::<f64>() / times.len() as f64,
            median,
            percentile_95,
        }))
    }
}

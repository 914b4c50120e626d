//! Whether a probability means what it says.

use serde::{Deserialize, Serialize};

const BINS: usize = 10;

/// The rows whose probability lies in one tenth of the range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReliabilityBin {
    /// How many there are.
    pub rows: u64,
    /// Their mean probability.
    pub predicted: f64,
    /// The fraction of them that is positive.
    pub observed: f64,
}

/// How far probabilities are from the truth; lower is better.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Those of ten equal bins, each closed above, that hold a row.
    pub bins: Vec<ReliabilityBin>,
    /// The expected calibration error: the gap between predicted and observed, weighted by rows.
    pub expected_error: f64,
    /// The mean squared error.
    pub brier: f64,
    /// The mean negative logarithm of the probability given to the truth.
    pub log_loss: f64,
}

impl Calibration {
    /// Measures `(probability, is positive)` pairs, if there are any.
    pub fn measure(rows: impl IntoIterator<Item = (f64, bool)>) -> Option<Self> {
        let mut sums = [(0_u64, 0.0, 0.0); BINS];
        let (mut squared, mut surprise) = (0.0, 0.0);
        for (probability, positive) in rows {
            let truth = f64::from(positive);
            let bin = ((probability * BINS as f64).ceil() as usize).clamp(1, BINS) - 1;
            let (rows, predicted, observed) = &mut sums[bin];
            *rows += 1;
            *predicted += probability;
            *observed += truth;
            squared += (probability - truth).powi(2);
            // One certain error would otherwise make the loss infinite.
            let given = if positive { probability } else { 1.0 - probability };
            surprise -= given.max(f64::EPSILON).ln();
        }
        let total = sums.iter().map(|&(rows, ..)| rows).sum::<u64>() as f64;
        let gap: f64 =
            sums.iter().map(|(_, predicted, observed)| (predicted - observed).abs()).sum();
        let means = |(rows, predicted, observed): (u64, f64, f64)| ReliabilityBin {
            rows,
            predicted: predicted / rows as f64,
            observed: observed / rows as f64,
        };
        (total > 0.0).then(|| Self {
            bins: sums.into_iter().filter(|&(rows, ..)| rows > 0).map(means).collect(),
            expected_error: gap / total,
            brier: squared / total,
            log_loss: surprise / total,
        })
    }
}

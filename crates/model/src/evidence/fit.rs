//! Fits the evidence weights by bounded logistic regression towards their priors.

use phishcheck_features::{Features, Finding, FindingKind, Legibility};

use super::{EvidenceWeights, Prior, compute_discount};

/// The rows together weigh as much as this many messages. They come from few sources, so they are
/// far less informative than their count suggests.
const EFFECTIVE_ROW_COUNT: f64 = 1000.0;
const PASS_COUNT: usize = 4;
/// Each weight is searched on a grid of this many steps across its range.
const GRID_STEPS: u32 = 12;

/// One labelled message for [`EvidenceWeights::fit`].
#[derive(Clone, Debug)]
pub struct EvidenceRow {
    kinds: Vec<FindingKind>,
    legibility: Legibility,
    wording_log_odds: f64,
    is_unwanted: bool,
    weight: f64,
}

impl EvidenceRow {
    /// `wording_log_odds` must come from a model that was not trained on this message. `weight` is
    /// relative to the other rows.
    pub fn new(features: &Features, wording_log_odds: f64, is_unwanted: bool, weight: f64) -> Self {
        let kinds = features.findings().iter().map(Finding::kind).collect();
        Self { kinds, legibility: features.legibility(), wording_log_odds, is_unwanted, weight }
    }

    fn is_valid(&self) -> bool {
        self.wording_log_odds.is_finite() && self.weight.is_finite() && self.weight > 0.0
    }

    fn compute_loss(&self, weights: &EvidenceWeights) -> f64 {
        let totals = weights.sum_weights(&weights.select_kinds(&self.kinds));
        let discount = compute_discount(self.wording_log_odds, self.legibility, totals);
        let log_odds = self.wording_log_odds + discount + totals.suspicion - totals.trust;
        let margin = if self.is_unwanted { log_odds } else { -log_odds };
        self.weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p())
    }
}

impl EvidenceWeights {
    /// Minimises the log loss of wording plus evidence on `rows`, under a Gaussian prior on each
    /// weight. Every weight keeps its sign and stays within 30% of its prior; weights that depend
    /// on a profile, a rank or the receiver's header fields keep their priors. Rows with a
    /// non-finite value or no weight are ignored.
    pub fn fit(rows: &[EvidenceRow]) -> Self {
        let rows: Vec<&EvidenceRow> = rows.iter().filter(|row| row.is_valid()).collect();
        let scale = EFFECTIVE_ROW_COUNT.min(rows.len() as f64)
            / rows.iter().map(|row| row.weight).sum::<f64>();
        let mut weights = Self::default();
        // Coordinate search, because selecting the strongest finding of a topic is not smooth.
        for _ in 0..PASS_COUNT {
            for &kind in FindingKind::ALL {
                let (prior, range) = (Prior::of(kind), Prior::fit_range(kind));
                let affected: Vec<_> =
                    rows.iter().filter(|row| row.kinds.contains(&kind)).collect();
                if prior.max_shift == 0.0 || affected.is_empty() {
                    continue;
                }
                let mut compute_objective = |weight: f64| {
                    weights.weights[kind as usize] = weight;
                    let loss: f64 = affected.iter().map(|row| row.compute_loss(&weights)).sum();
                    // The range spans two standard deviations on each side.
                    scale * loss + 2.0 * ((weight - prior.mean) / prior.max_shift).powi(2)
                };
                let grid = (0..=GRID_STEPS).map(|step| {
                    let weight = range.start()
                        + (range.end() - range.start()) * f64::from(step) / f64::from(GRID_STEPS);
                    (weight * 100.0).round() / 100.0
                });
                let best = grid
                    .map(|weight| (weight, compute_objective(weight)))
                    .min_by(|left, right| left.1.total_cmp(&right.1));
                weights.weights[kind as usize] = best.map_or(prior.mean, |(weight, _)| weight);
            }
        }
        weights
    }
}

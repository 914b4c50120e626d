//! Metrics over every threshold, from one sort.

use serde::{Deserialize, Serialize};

use crate::{Counts, ratio};

/// What happens when every score from `threshold` up is flagged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperatingPoint {
    /// The lowest flagged score.
    pub threshold: f64,
    /// The decisions.
    pub counts: Counts,
}

/// Rows in the order of their scores. Tied scores are always flagged together.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// Highest score first.
    rows: Vec<Ranked>,
    nothing_flagged: Counts,
}

#[derive(Clone, Copy, Debug)]
struct Ranked {
    score: f64,
    positive: bool,
    position: usize,
    copies: u32,
}

impl Ranking {
    /// Sorts `(score, is positive)` pairs.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool)>) -> Self {
        let rank = |(position, (score, positive))| Ranked { score, positive, position, copies: 1 };
        let mut rows: Vec<_> = rows.into_iter().enumerate().map(rank).collect();
        rows.sort_unstable_by(|first, second| second.score.total_cmp(&first.score));
        Self::sorted(rows)
    }

    /// The ranking of a resample that holds `copies[i]` of the `i`th row given to
    /// [`Ranking::new`]. It takes no new sort.
    ///
    /// # Panics
    /// If `copies` is shorter than those rows.
    pub fn resampled(&self, copies: &[u32]) -> Self {
        let mut rows = Vec::with_capacity(self.rows.len());
        let weighted = self.rows.iter().map(|&row| Ranked { copies: copies[row.position], ..row });
        rows.extend(weighted.filter(|row| row.copies > 0));
        Self::sorted(rows)
    }

    fn sorted(rows: Vec<Ranked>) -> Self {
        let mut nothing_flagged = Counts::default();
        rows.iter().for_each(|row| nothing_flagged.add(row.positive, false, row.copies.into()));
        Self { rows, nothing_flagged }
    }

    /// A point for each distinct score, from the strictest threshold to the most lenient: the
    /// ROC and the precision-recall curve.
    pub fn points(&self) -> impl Iterator<Item = OperatingPoint> {
        let mut counts = self.nothing_flagged;
        self.rows.chunk_by(|first, second| first.score == second.score).map(move |tied| {
            for row in tied {
                let copies = u64::from(row.copies);
                let hits = copies * u64::from(row.positive);
                counts.true_positives += hits;
                counts.false_negatives -= hits;
                counts.false_positives += copies - hits;
                counts.true_negatives -= copies - hits;
            }
            OperatingPoint { threshold: tied[0].score, counts }
        })
    }

    /// The decisions when every score from `threshold` up is flagged.
    pub fn counts(&self, threshold: f64) -> Counts {
        self.last_counts(|point| point.threshold >= threshold)
    }

    /// The area under the ROC curve: the chance that a positive outscores a negative, with a tie
    /// as half.
    pub fn roc_auc(&self) -> Option<f64> {
        let trapezium = |(before, after): (Counts, Counts)| {
            (after.false_positives - before.false_positives)
                * (after.true_positives + before.true_positives)
        };
        let pairs = self.nothing_flagged.positives() * self.nothing_flagged.negatives();
        ratio(self.steps().map(trapezium).sum(), 2 * pairs)
    }

    /// The area under the precision-recall curve, as average precision: without interpolation.
    pub fn pr_auc(&self) -> Option<f64> {
        let strip = |(before, after): (Counts, Counts)| {
            let hits = after.true_positives - before.true_positives;
            Some(hits as f64 * after.precision()?)
        };
        let positives = self.nothing_flagged.positives();
        (positives > 0).then(|| self.steps().filter_map(strip).sum::<f64>() / positives as f64)
    }

    /// The highest recall of any threshold that flags at most `false_alarm_rate` of the negatives.
    pub fn recall_at(&self, false_positive_rate: f64) -> Option<f64> {
        self.nothing_flagged.false_positive_rate()?;
        self.last_counts(|point| point.counts.false_positive_rate() <= Some(false_positive_rate))
            .recall()
    }

    /// The threshold with the highest F1; of equals, the strictest.
    pub fn best_f1(&self) -> Option<OperatingPoint> {
        self.nothing_flagged.recall()?;
        self.points()
            .reduce(|best, next| if next.counts.f1() > best.counts.f1() { next } else { best })
    }

    fn last_counts(&self, reached: impl Fn(&OperatingPoint) -> bool) -> Counts {
        self.points().take_while(reached).last().map_or(self.nothing_flagged, |point| point.counts)
    }

    /// The counts before and after each point.
    fn steps(&self) -> impl Iterator<Item = (Counts, Counts)> {
        let mut before = self.nothing_flagged;
        self.points().map(move |point| (std::mem::replace(&mut before, point.counts), point.counts))
    }
}

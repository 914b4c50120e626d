//! Seeded percentile intervals.

use std::{array, collections::HashMap, hash::Hash};

use rand::{
    SeedableRng,
    distr::{Distribution, Uniform},
};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// A metric with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The metric on the rows as they are.
    pub value: f64,
    /// The 2.5th and 97.5th percentiles over the resamples that define the metric, if any does.
    pub interval: Option<[f64; 2]>,
}

/// Resamples whole clusters of rows, since near duplicates are not independent evidence.
#[derive(Clone, Copy, Debug)]
pub struct Bootstrap {
    /// How many resamples to draw.
    pub resamples: usize,
    /// The same seed and rows give the same intervals.
    pub seed: u64,
}

impl Bootstrap {
    /// Estimates several metrics from the same resamples. `clusters` names each row's cluster,
    /// and `figures` is told how many copies of each row to count.
    pub fn estimate<const N: usize>(
        self,
        clusters: impl IntoIterator<Item = impl Hash + Eq>,
        metrics: impl Fn(&[u32]) -> [Option<f64>; N],
    ) -> [Option<Estimate>; N] {
        let mut numbers = HashMap::new();
        let number = |cluster| {
            let next = numbers.len();
            *numbers.entry(cluster).or_insert(next)
        };
        let cluster_of_row: Vec<usize> = clusters.into_iter().map(number).collect();
        let mut copies = vec![1; cluster_of_row.len()];
        let values = metrics(&copies);

        let mut samples: [Vec<f64>; N] = array::from_fn(|_| Vec::new());
        if let Ok(any_cluster) = Uniform::new(0, numbers.len()) {
            let mut random = ChaCha8Rng::seed_from_u64(self.seed);
            let mut draws = vec![0; numbers.len()];
            for _ in 0..self.resamples {
                draws.fill(0);
                (0..draws.len()).for_each(|_| draws[any_cluster.sample(&mut random)] += 1);
                copies.clear();
                copies.extend(cluster_of_row.iter().map(|&cluster| draws[cluster]));
                samples.iter_mut().zip(metrics(&copies)).for_each(|(all, one)| all.extend(one));
            }
        }
        array::from_fn(|metric| {
            let sorted = &mut samples[metric];
            sorted.sort_unstable_by(f64::total_cmp);
            let interval = quantile(sorted, 0.025).zip(quantile(sorted, 0.975)).map(Into::into);
            values[metric].map(|value| Estimate { value, interval })
        })
    }
}

/// The value below which `share` of an ascending list lies, interpolating between neighbours.
pub fn quantile(sorted: &[f64], fraction: f64) -> Option<f64> {
    let position = fraction.clamp(0.0, 1.0) * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

//! Which crop of which row each step of an epoch reads.

use std::ops::Range;

use rand::{Rng, RngExt, seq::SliceRandom};

use crate::{Augmentation, Crops};

/// Rows are sorted by length within this many batches: enough to leave little padding, few enough
/// to keep the order random.
const BUCKET_BATCHES: usize = 50;

/// A row as the sampler sees it.
#[derive(Clone, Copy)]
pub(crate) struct RowStatistics {
    pub tokens: usize,
    pub weight: f64,
}

/// Some tokens of one row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Crop {
    pub row: usize,
    pub tokens: Range<usize>,
    /// The number of legitimate tokens to splice around them.
    pub filler_length: usize,
}

impl Crop {
    pub fn total_length(&self) -> usize {
        self.tokens.len() + self.filler_length
    }
}

/// One epoch's batches: as many crops as there are rows, bucketed by length.
pub(crate) fn plan_batches(
    rows: &[RowStatistics],
    batch: usize,
    crops: Option<Crops>,
    augmentation: Option<Augmentation>,
    random: &mut impl Rng,
) -> Vec<Vec<Crop>> {
    let mut crops_drawn: Vec<Crop> = (sample_rows(rows, random).into_iter())
        .map(|row| match crops.zip(augmentation) {
            Some((crops, augmentation)) => {
                sample_augmented_crop(row, rows[row].tokens, crops, augmentation, random)
            }
            None => {
                Crop { row, tokens: sample_crop(rows[row].tokens, crops, random), filler_length: 0 }
            }
        })
        .collect();
    crops_drawn.shuffle(random);
    for bucket in crops_drawn.chunks_mut(batch * BUCKET_BATCHES) {
        bucket.sort_by_key(Crop::total_length);
    }
    let mut batches: Vec<_> = crops_drawn.chunks(batch).map(<[Crop]>::to_vec).collect();
    batches.shuffle(random);
    batches
}

/// Systematic sampling: each row comes as often as its weight asks, rounded up or down, so equal
/// weights give every row exactly once.
fn sample_rows(rows: &[RowStatistics], random: &mut impl Rng) -> Vec<usize> {
    let mut ends: Vec<(usize, f64)> = Vec::with_capacity(rows.len());
    let mut order: Vec<usize> = (0..rows.len()).filter(|&row| rows[row].weight > 0.0).collect();
    order.shuffle(random);
    let mut total = 0.0;
    for row in order {
        total += rows[row].weight;
        ends.push((row, total));
    }
    let (stride, offset) = (total / rows.len() as f64, random.random::<f64>());
    let mut at = 0;
    let row_at = |draw: usize| {
        while at + 1 < ends.len() && ends[at].1 <= (draw as f64 + offset) * stride {
            at += 1;
        }
        ends[at].0
    };
    (0..rows.len()).map(row_at).collect()
}

fn sample_crop(tokens: usize, crops: Option<Crops>, random: &mut impl Rng) -> Range<usize> {
    let Some(crops) = crops else { return 0..tokens };
    let length = random.random_range(crops.min_tokens..=crops.max_tokens).min(tokens);
    let start = match random.random_bool(crops.start_fraction) {
        true => 0,
        false => random.random_range(0..=tokens - length),
    };
    start..start + length
}

/// Only an unspliced opening can have the full length. Windows and the crops within splices have at
/// most half of it, and half of the splices fill it, as a long message does at inference.
fn sample_augmented_crop(
    row: usize,
    token_count: usize,
    crops: Crops,
    augmentation: Augmentation,
    random: &mut impl Rng,
) -> Crop {
    let is_spliced = random.random_bool(augmentation.splice_fraction);
    let is_opening = random.random_bool(crops.start_fraction);
    let max_tokens = match is_opening && !is_spliced {
        true => crops.max_tokens,
        false => crops.min_tokens.max(crops.max_tokens / 2),
    };
    let start_fraction = f64::from(is_opening);
    let tokens =
        sample_crop(token_count, Some(Crops { max_tokens, start_fraction, ..crops }), random);
    let max_filler = if is_spliced { crops.max_tokens - tokens.len() } else { 0 };
    Crop { row, tokens, filler_length: random.random_range(0..=2 * max_filler).min(max_filler) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Purpose;

    fn rows(weight: impl Fn(usize) -> f64) -> Vec<RowStatistics> {
        (0..1000)
            .map(|row| RowStatistics { tokens: 1 + row * 7 % 500, weight: weight(row) })
            .collect()
    }

    fn times_drawn(batches: &[Vec<Crop>]) -> Vec<usize> {
        let mut counts = vec![0; 1000];
        batches.iter().flatten().for_each(|crop| counts[crop.row] += 1);
        counts
    }

    #[test]
    fn an_epoch_has_every_row_once_in_batches_of_like_length() {
        let epoch = |epoch| {
            plan_batches(&rows(|_| 1.0), 8, None, None, &mut Purpose::Order.generator(1, epoch))
        };
        let batches = epoch(0);
        assert_eq!(times_drawn(&batches), [1; 1000]);
        let padded: usize = batches.iter().map(|batch| 8 * batch[7].tokens.len()).sum();
        let tokens: usize = batches.iter().flatten().map(|crop| crop.tokens.len()).sum();
        assert!(padded < tokens * 105 / 100);
        assert!(batches == epoch(0) && batches != epoch(1));
    }

    #[test]
    fn rows_come_as_often_as_their_weights_ask() {
        let rows = rows(|row| [0.0, 0.5, 0.0, 1.5][row % 4]);
        let counts =
            times_drawn(&plan_batches(&rows, 8, None, None, &mut Purpose::Order.generator(1, 0)));
        assert_eq!(counts, [0, 1, 0, 3].repeat(250));
    }

    #[test]
    fn crops_keep_to_their_range_and_start_fraction() {
        let crops =
            Some(Crops { min_tokens: 10, max_tokens: 20, start_fraction: 0.3, max_end: 500 });
        let mut random = Purpose::Order.generator(1, 0);
        let crops_drawn: Vec<_> = (0..2000).map(|_| sample_crop(500, crops, &mut random)).collect();
        assert!(crops_drawn.iter().all(|crop| (10..=20).contains(&crop.len()) && crop.end <= 500));
        assert!((530..670).contains(&crops_drawn.iter().filter(|crop| crop.start == 0).count()));
        assert_eq!(sample_crop(4, crops, &mut random), 0..4);
    }
}

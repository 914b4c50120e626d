//! Windows of the stream, freshly masked for each batch.

use burn::tensor::Tensor;
use phishcheck_bpe::{CLS, MASK, SPECIAL_TOKENS};
use phishcheck_encoder_burn::{MaskedLm, cross_entropy};
use rand::{
    Rng, RngExt,
    seq::{SliceRandom, index},
};

use super::Stream;
use crate::{
    PretrainConfig, TrainError, ValidationRow,
    config::Hyperparameters,
    engine::{Example, Forward, Objective},
    random::Purpose,
};

/// A window with some tokens hidden.
pub(crate) struct MaskedWindow {
    ids: Vec<u32>,
    /// Each hidden position, with the token that stood there.
    hidden: Vec<(usize, u32)>,
}

impl Example for MaskedWindow {
    fn ids(&self) -> &[u32] {
        &self.ids
    }

    fn terms(&self) -> usize {
        self.hidden.len()
    }
}

#[derive(Clone, Copy)]
struct Masking {
    rate: f64,
    vocabulary: u32,
}

impl Masking {
    /// Of the chosen tokens, 80% become `[MASK]`, 10% a random token and 10% stay.
    fn apply(self, text: &[u32], random: &mut impl Rng) -> MaskedWindow {
        let mut ids = [&[CLS], text].concat();
        let ordinary: Vec<usize> =
            (1..ids.len()).filter(|&position| ids[position] >= SPECIAL_TOKENS).collect();
        let count = (self.rate * ordinary.len() as f64).round() as usize;
        let chosen = index::sample(random, ordinary.len(), count.max(1).min(ordinary.len()));
        let mask_position = |position: usize| {
            let original = ids[position];
            ids[position] = match random.random_range(0..10) {
                0 => original,
                1 => random.random_range(SPECIAL_TOKENS..self.vocabulary),
                _ => MASK,
            };
            (position, original)
        };
        let hidden = chosen.into_iter().map(|choice| ordinary[choice]).map(mask_position).collect();
        MaskedWindow { ids, hidden }
    }
}

/// The masked-language objective.
pub(crate) struct MaskedTokens {
    text: Vec<u32>,
    /// Tokens of the stream in each window.
    span: usize,
    masking: Masking,
    validation: Vec<MaskedWindow>,
    hyperparameters: Hyperparameters,
    /// An epoch, and the order of the windows in it.
    order: Option<(u64, Vec<usize>)>,
}

impl MaskedTokens {
    pub fn new(
        stream: Stream,
        config: &PretrainConfig,
        window: usize,
        vocabulary: usize,
    ) -> Result<Self, TrainError> {
        let (span, mut text) = (window - 1, stream.ids);
        let validation_ids = text.split_off(stream.validation_start);
        if text.len() < span || validation_ids.is_empty() {
            return Err(TrainError::TooLittleData("the pretraining text does not fill one window"));
        }
        let masking = Masking { rate: config.mask_rate, vocabulary: vocabulary as u32 };
        // The same windows and masks whatever the seed, so that runs can be compared.
        let mut random = Purpose::Validation.generator(0, 0);
        let windows: Vec<_> = validation_ids.chunks_exact(span.min(validation_ids.len())).collect();
        let count = config.validation_windows.min(windows.len());
        let validation = (index::sample(&mut random, windows.len(), count).into_iter())
            .map(|window| masking.apply(windows[window], &mut random))
            .collect();
        Ok(Self {
            text,
            span,
            masking,
            validation,
            hyperparameters: config.hyperparameters(),
            order: None,
        })
    }

    fn windows(&self) -> usize {
        self.text.len() / self.span
    }
}

/// The logits at the masked positions, and the tokens that stood there.
fn predict(
    network: &MaskedLm,
    windows: &[MaskedWindow],
    forward: &Forward,
) -> (Tensor<2>, Vec<u32>) {
    let length = windows[0].ids.len();
    let (positions, targets): (Vec<usize>, Vec<u32>) = (windows.iter().enumerate())
        .flat_map(|(row, window)| {
            window.hidden.iter().map(move |&(position, id)| (row * length + position, id))
        })
        .unzip();
    (network.logits(&forward.batch(windows, 1), &positions, &forward.pass), targets)
}

impl Objective for MaskedTokens {
    type Network = MaskedLm;
    type Example = MaskedWindow;

    fn steps_per_epoch(&self) -> u64 {
        self.windows().div_ceil(self.hyperparameters.effective_batch_size()) as u64
    }

    fn batch(&mut self, done: u64) -> Vec<MaskedWindow> {
        let (epoch, step) = (done / self.steps_per_epoch(), done % self.steps_per_epoch());
        let (seed, size, windows) = (
            self.hyperparameters.seed,
            self.hyperparameters.effective_batch_size(),
            self.windows(),
        );
        self.order.take_if(|(cached_epoch, _)| *cached_epoch != epoch);
        let (_, order) = self.order.get_or_insert_with(|| {
            let mut order: Vec<usize> = (0..windows).collect();
            order.shuffle(&mut Purpose::Order.generator(seed, epoch));
            (epoch, order)
        });
        let mut random = Purpose::Masks.generator(seed, done);
        // An epoch's last batch is filled up from its first windows, under new masks.
        (step as usize * size..)
            .take(size)
            .map(|index| &self.text[order[index % windows] * self.span..][..self.span])
            .map(|text| self.masking.apply(text, &mut random))
            .collect()
    }

    fn loss(&self, network: &MaskedLm, windows: &[MaskedWindow], forward: &Forward) -> Tensor<1> {
        let (logits, targets) = predict(network, windows, forward);
        cross_entropy(logits, &targets)
    }

    fn validate(&self, network: &MaskedLm, forward: &Forward) -> Option<ValidationRow> {
        let (mut loss, mut correct_count, mut terms) = (0.0, 0, 0);
        for windows in self.validation.chunks(self.hyperparameters.micro_batch) {
            let (logits, targets) = predict(network, windows, forward);
            let predictions = logits.clone().argmax(1).into_data();
            correct_count += predictions
                .iter::<u32>()
                .zip(&targets)
                .filter(|(prediction, id)| prediction == *id)
                .count();
            loss += cross_entropy(logits, &targets).into_scalar::<f64>() * targets.len() as f64;
            terms += targets.len();
        }
        let (loss, accuracy) = (loss / terms as f64, correct_count as f64 / terms as f64);
        loss.is_finite().then(|| ValidationRow { loss, accuracy, ..Default::default() })
    }
}

#[cfg(test)]
mod tests {
    use phishcheck_bpe::SEP;

    use super::*;

    #[test]
    fn masking_takes_its_fraction_of_ordinary_tokens_and_splits_them_80_10_10() {
        let text: Vec<u32> =
            (0..22_000).map(|position| if position % 11 == 0 { SEP } else { 7 }).collect();
        let masking = Masking { rate: 0.15, vocabulary: 30_000 };
        let window = masking.apply(&text, &mut Purpose::Masks.generator(1, 0));
        assert_eq!(window.terms(), 3000);
        assert!(window.ids[0] == CLS && window.hidden.iter().all(|&(_, id)| id == 7));
        let became =
            |id| window.hidden.iter().filter(|&&(position, _)| window.ids[position] == id).count();
        assert!((2330..2470).contains(&became(MASK)) && (250..350).contains(&became(7)));
        let changed = window.ids[1..].iter().zip(&text).filter(|(now, was)| now != was).count();
        assert_eq!(changed, 3000 - became(7));
    }

    #[test]
    fn each_epoch_has_every_window_once_under_fresh_masks() {
        let stream = Stream { ids: (10..310).collect(), validation_start: 240 };
        let config = PretrainConfig { batch: 4, micro_batch: 4, ..Default::default() };
        let mut objective = MaskedTokens::new(stream, &config, 21, 400).unwrap();
        let [first, second] = [0..3, 3..6].map(|steps| {
            let windows = steps.flat_map(|done| objective.batch(done));
            let hidden =
                |window: MaskedWindow| window.hidden.into_iter().map(|(_, id)| id).collect();
            let mut hidden: Vec<Vec<u32>> = windows.map(hidden).collect();
            hidden.sort();
            assert!(hidden.iter().map(|ids| (ids[0] - 10) / 20).eq(0..12));
            hidden
        });
        assert_ne!(first, second);
        let is_held_out = |window: &MaskedWindow| window.hidden.iter().all(|&(_, id)| id >= 250);
        assert!(objective.validation.len() == 3 && objective.validation.iter().all(is_held_out));
    }
}

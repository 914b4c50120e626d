//! Labelled example in length-bucketed batches.

use burn::tensor::Tensor;
use phishcheck_bpe::MASK;
use phishcheck_encoder_burn::Classifier;
use phishcheck_labels::{DEFAULT_THRESHOLD, Label, Probabilities};
use phishcheck_metrics::Ranking;
use phishcheck_model::frame;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::{
    Teacher,
    augmentation::{AugmentedCrop, Augmenter},
    epoch::{self, Crop, RowStatistics},
    loss::{Target, label_weights, mean_loss},
};
use crate::{
    FinetuneConfig, Loss, ValidationRow,
    engine::{Example, Forward, Objective},
    random::Purpose,
};

/// An example's tokens, without `[CLS]` and `[SEP]`.
pub(crate) struct Tokenized {
    pub ids: Vec<u32>,
    /// The number of `ids` before the body.
    pub subject_length: usize,
    pub label: Label,
    /// How often it is drawn, relative to the others.
    pub weight: f64,
}

impl Tokenized {
    /// A row of weight 1 without a subject.
    pub fn new(ids: Vec<u32>, label: Label) -> Self {
        Self { ids, subject_length: 0, label, weight: 1.0 }
    }

    pub fn subject(&self) -> &[u32] {
        &self.ids[..self.subject_length]
    }

    pub fn body(&self) -> &[u32] {
        &self.ids[self.subject_length..]
    }
}

/// An example, or a crop of one, as the network reads it.
pub(crate) struct Framed {
    ids: Vec<u32>,
    target: Target,
}

impl Example for Framed {
    fn ids(&self) -> &[u32] {
        &self.ids
    }

    fn terms(&self) -> usize {
        1
    }
}

/// The partial-label objective.
pub(crate) struct PartialLabels<'a> {
    train: Vec<Tokenized>,
    validation: Vec<Framed>,
    label_weights: [f32; 4],
    teacher: Option<Teacher<'a>>,
    augmenter: Option<Augmenter>,
    config: FinetuneConfig,
    positions: usize,
    /// An epoch, and its batches.
    plan: Option<(u64, Vec<Vec<Crop>>)>,
}

impl<'a> PartialLabels<'a> {
    pub fn new(
        train: Vec<Tokenized>,
        mut validation: Vec<Tokenized>,
        config: &FinetuneConfig,
        teacher: Option<Teacher<'a>>,
        positions: usize,
    ) -> Self {
        let fold = |label: Label| match config.classes {
            2 if label.is_unwanted() => Label::Unwanted,
            _ => label,
        };
        let label_weights = match config.loss {
            Loss::Weighted => label_weights(train.iter().map(|row| (fold(row.label), row.weight))),
            Loss::Plain | Loss::Focal => [1.0; 4],
        };
        let label_weights = Label::ALL.map(|label| label_weights[fold(label) as usize]);
        validation.sort_by_key(|row| row.ids.len());
        let framed = |row: Tokenized| Framed {
            ids: frame(&row.ids, positions),
            target: Target { label: fold(row.label), weight: 1.0, teacher: None },
        };
        let validation = validation.into_iter().map(framed).collect();
        let augmenter = config.augmentation.map(|table| Augmenter::new(&train, table.candidates));
        let config = config.clone();
        Self { train, validation, label_weights, teacher, augmenter, config, positions, plan: None }
    }

    fn logits(
        &self,
        network: &Classifier,
        examples: &[Framed],
        forward: &Forward,
    ) -> (Tensor<2>, Vec<Target>) {
        let logits =
            network.forward(&forward.batch(examples, self.config.pad_multiple), &forward.pass);
        (logits, examples.iter().map(|example| example.target).collect())
    }
}

impl Objective for PartialLabels<'_> {
    type Network = Classifier;
    type Example = Framed;

    fn steps_per_epoch(&self) -> u64 {
        self.train.len().div_ceil(self.config.hyperparameters().effective_batch_size()) as u64
    }

    fn batch(&mut self, done: u64) -> Vec<Framed> {
        let (epoch, step) = (done / self.steps_per_epoch(), done % self.steps_per_epoch());
        let FinetuneConfig { seed, crops, augmentation, mask_rate, .. } = self.config;
        self.plan.take_if(|(cached_epoch, _)| *cached_epoch != epoch);
        let (_, batches) = self.plan.get_or_insert_with(|| {
            let candidate =
                |row: &Tokenized| RowStatistics { tokens: row.ids.len(), weight: row.weight };
            let rows: Vec<_> = self.train.iter().map(candidate).collect();
            let mut random = Purpose::Order.generator(seed, epoch);
            (
                epoch,
                epoch::plan_batches(
                    &rows,
                    self.config.hyperparameters().effective_batch_size(),
                    crops,
                    augmentation,
                    &mut random,
                ),
            )
        });
        let planned = &batches[step as usize];
        let seeds: Vec<u64> = Purpose::Augmentation.seeds(seed, done).take(planned.len()).collect();
        let create_example = |(crop, seed): (&Crop, u64)| {
            let row = &self.train[crop.row];
            let AugmentedCrop { original, spliced } = match &self.augmenter {
                Some(augmenter) => augmenter.apply(
                    &self.train,
                    crop,
                    self.teacher,
                    &mut ChaCha8Rng::seed_from_u64(seed),
                ),
                None => {
                    let ids = &row.ids[crop.tokens.clone()];
                    AugmentedCrop { original: ids.to_vec(), spliced: ids.to_vec() }
                }
            };
            let teacher = self.teacher.map(|teacher| (teacher.predict)(&original));
            let weight = self.label_weights[row.label as usize];
            (spliced, Target { label: row.label, weight, teacher })
        };
        let examples: Vec<_> = planned.par_iter().zip(seeds).map(create_example).collect();
        let mut random = Purpose::Masks.generator(seed, done);
        let mask_and_frame = |(mut ids, target): (Vec<u32>, Target)| {
            ids.iter_mut().filter(|_| random.random_bool(mask_rate)).for_each(|id| *id = MASK);
            Framed { ids: frame(&ids, self.positions), target }
        };
        examples.into_iter().map(mask_and_frame).collect()
    }

    fn loss(&self, network: &Classifier, examples: &[Framed], forward: &Forward) -> Tensor<1> {
        let (logits, targets) = self.logits(network, examples, forward);
        let gamma = if self.config.loss == Loss::Focal { self.config.gamma } else { 0.0 };
        mean_loss(logits, &targets, gamma, self.teacher.map_or(0.0, |teacher| teacher.weight))
    }

    fn validate(&self, network: &Classifier, forward: &Forward) -> Option<ValidationRow> {
        let (logits, targets): (Vec<_>, Vec<_>) = (self.validation.chunks(self.config.micro_batch))
            .map(|examples| self.logits(network, examples, forward))
            .unzip();
        let (logits, targets) = (Tensor::cat(logits, 0), targets.concat());
        let values: Vec<f64> = logits.to_data().iter().collect();
        values.iter().all(|logit| logit.is_finite()).then_some(())?;
        let predictions: Vec<(Probabilities, Label)> =
            (values.chunks(self.config.classes).zip(&targets))
                .map(|(row, target)| {
                    let third = row.get(2).copied().unwrap_or(f64::NEG_INFINITY);
                    (Probabilities::from_logits([row[0], row[1], third]), target.label)
                })
                .collect();
        let correct_count = (predictions.iter())
            .filter(|(prediction, label)| label.allows(prediction.verdict(DEFAULT_THRESHOLD)))
            .count();
        let ranking = Ranking::new(
            predictions
                .iter()
                .map(|(prediction, label)| (prediction.unwanted(), label.is_unwanted())),
        );
        let counts = ranking.counts(DEFAULT_THRESHOLD);
        let loss: f64 = mean_loss(logits, &targets, 0.0, 0.0).into_scalar();
        loss.is_finite().then(|| ValidationRow {
            step: 0,
            loss,
            accuracy: correct_count as f64 / predictions.len() as f64,
            f1: counts.f1(),
            recall: counts.recall(),
            precision: counts.precision(),
            roc_auc: ranking.roc_auc(),
        })
    }
}

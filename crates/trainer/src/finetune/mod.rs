//! Fine-tuning the encoder into a classifier.

mod augmentation;
mod epoch;
mod loss;
mod objective;

use std::{mem, path::Path};

use burn::{module::Module, tensor::Device};
use phishcheck_corpus::Row;
use phishcheck_encoder_burn::{Classifier, Encoder, EncoderConfig, Weights};
use phishcheck_labels::Probabilities;
use phishcheck_store::{self as store, Digest};
use rayon::prelude::*;

use crate::{
    Experiment, FinetuneConfig, Inputs, Outcome, Session, Start, TrainError,
    config::{require, require_fraction},
    engine::{self, Job},
    sample::sample_stratified,
};
pub(crate) use objective::{PartialLabels, Tokenized};

/// Another model, whose predictions the classifier also learns to give.
#[derive(Clone, Copy)]
pub struct Teacher<'a> {
    /// From the tokens of a mail or crop (unmasked, without `[CLS]` and `[SEP]`) to a prediction.
    pub predict: &'a (dyn Fn(&[u32]) -> Probabilities + Sync),
    /// The teacher's fraction of the loss, from 0 to 1; the labels have the rest.
    pub weight: f32,
    /// Identifies the teacher, so that a resume with another is rejected.
    pub digest: Digest,
}

/// What fine-tuning takes besides its hyperparameters.
#[derive(Clone, Copy, Default)]
pub struct Extras<'a> {
    /// The safetensors file that [`Start::Pretrained`] starts from.
    pub pretrained: Option<&'a Path>,
    /// How often each row of the train split is drawn, relative to the others, in the split's
    /// order.
    pub row_weights: Option<&'a [f32]>,
    /// A model to distil.
    pub teacher: Option<Teacher<'a>>,
    /// The experiment log, to which the run is added under its directory's name.
    pub experiments: Option<&'a Path>,
}

/// Starts or resumes fine-tuning in the session's directory. A complete run returns at once.
///
/// # Errors
///
/// Fails if `config` is invalid, the corpus has too little data, the directory is locked or holds a
/// run with other settings, or a file cannot be read or written.
pub fn finetune(
    inputs: &Inputs,
    config: &FinetuneConfig,
    extras: &Extras,
    session: &Session,
) -> Result<Outcome, TrainError> {
    config.check(inputs.shape)?;
    require_fraction(
        extras.teacher.map_or(0.0, |teacher| teacher.weight.into()),
        "teacher weight",
    )?;
    let pretrained = match config.start {
        Start::Pretrained => Some(extras.pretrained.ok_or(TrainError::NoPretrainedWeights)?),
        Start::Scratch => None,
    };
    let hyperparameters = config.hyperparameters();
    let row_weights = extras.row_weights.map(|weights| Digest::of(bytemuck::cast_slice(weights)));
    let settings = (inputs.settings(config, &hyperparameters, &["train", "validation"])?)
        .with("pretrained weights", pretrained.map(Digest::of_file).transpose()?)
        .with("row weights", row_weights)
        .with("teacher", extras.teacher.map(|teacher| teacher.digest))
        .with("teacher weight", extras.teacher.map(|teacher| teacher.weight));

    let job = Job { name: "finetune", hyperparameters, settings, patience: config.patience };
    let outcome = engine::run(job, session, |device| {
        let network = classifier(config, inputs.shape, pretrained, device)?;
        Ok((objective(inputs, config, extras)?, network))
    })?;
    if let Some(log) = extras.experiments {
        Experiment::of(inputs, config, session.directory, &outcome).append_to(log)?;
    }
    Ok(outcome)
}

/// The network that a run starts from.
pub(crate) fn classifier(
    config: &FinetuneConfig,
    shape: &EncoderConfig,
    pretrained: Option<&Path>,
    device: &Device,
) -> Result<Classifier, TrainError> {
    let mut encoder = match pretrained {
        Some(path) => load_encoder(path, shape, device)?,
        None => Encoder::new(*shape, config.seed, device),
    };
    encoder.blocks.truncate(config.shape(shape).layers);
    if config.frozen_layers > 0 {
        encoder.tok = encoder.tok.freeze();
        encoder.pos = encoder.pos.freeze();
        encoder.ln_in = encoder.ln_in.freeze();
        let trained = encoder.blocks.split_off(config.frozen_layers);
        encoder.blocks = mem::take(&mut encoder.blocks).freeze();
        encoder.blocks.extend(trained);
    }
    Ok(Classifier::on(encoder, config.head(), config.seed, device))
}

pub(crate) fn load_encoder(
    path: &Path,
    shape: &EncoderConfig,
    device: &Device,
) -> Result<Encoder, TrainError> {
    let bytes = store::read(path)?;
    let encoder = Weights::parse(&bytes, device).and_then(|mut weights| weights.encoder(*shape));
    encoder.map_err(TrainError::loading(path))
}

fn objective<'a>(
    inputs: &Inputs,
    config: &FinetuneConfig,
    extras: &Extras<'a>,
) -> Result<PartialLabels<'a>, TrainError> {
    let tokenize = |rows: &[Row], chosen: Vec<usize>, weights: Option<&[f32]>, limit: usize| {
        let tokenized = chosen.into_par_iter().filter_map(|index| {
            let (row, weight) =
                (&rows[index], weights.map_or(1.0, |weights| weights[index].into()));
            let ids = inputs.tokenizer.ids(row, limit);
            let subject = Row { subject: row.subject.clone(), ..Row::default() };
            let subject_length = inputs.tokenizer.ids(&subject, ids.len()).len();
            Some(Tokenized { label: row.label?, ids, subject_length, weight })
        });
        tokenized.collect::<Vec<_>>()
    };
    let capacity = inputs.shape.max_sequence_length - 2;

    let (split, weights) = (inputs.corpus.train()?, extras.row_weights);
    let rows = split.rows();
    if let Some(weights) = weights {
        let constraint = format!("{} in number, one for each train row", rows.len());
        require(weights.len() == rows.len(), "row weights", weights.len(), constraint)?;
        if let Some(weight) = weights.iter().find(|weight| !(0.0..f32::MAX).contains(*weight)) {
            require(false, "row weights", weight, "finite and at least 0")?;
        }
    }
    let used = (0..rows.len())
        .filter(|&index| config.synthetic || !rows[index].synthetic)
        .filter(|&index| weights.is_none_or(|weights| weights[index] > 0.0));
    let chosen = sample_stratified(rows, used.collect(), config.trial_rows);
    let train =
        tokenize(rows, chosen, weights, config.crops.map_or(capacity, |crops| crops.max_end));

    let split = inputs.corpus.validation()?;
    let rows = split.rows();
    let chosen = sample_stratified(rows, (0..rows.len()).collect(), config.validation_rows);
    let validation = tokenize(rows, chosen, None, capacity);

    let has_both = |rows: &[Tokenized]| {
        [false, true]
            .iter()
            .all(|&is_unwanted| rows.iter().any(|row| row.label.is_unwanted() == is_unwanted))
    };
    if !has_both(&train) || !has_both(&validation) {
        return Err(TrainError::TooLittleData(
            "fine-tuning needs legitimate and unwanted mail, both to train and to validate on",
        ));
    }
    Ok(PartialLabels::new(
        train,
        validation,
        config,
        extras.teacher,
        inputs.shape.max_sequence_length,
    ))
}

//! Fits the n-gram weights on the train split, and their pooling on the validation split.

use phishcheck_corpus::{Row, TrainingData};
use phishcheck_labels::Label;
use phishcheck_model::{PreprocessedText, Preprocessing};
use phishcheck_ngram::{
    BranchSample, Document, Fit, Ngrams, Passages, Sampling, Target, shared_prefix_length,
    truncate_at_word,
};
use rand::distr::{Distribution, weighted::WeightedIndex};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    SampleWeighting, TrainError,
    calibration_set::{CalibrationSet, WeightedMessage},
    config::{require, require_fraction},
    random::Purpose,
};

/// The length of a message's opening, which stands for all of it in training.
const OPENING_BYTES: usize = 3000;
/// Crops and windows come from this many bytes at the start of a body.
const MAX_BODY_BYTES: usize = 20_000;
const MAX_WINDOW_WORDS: usize = 10_000;

/// The `[ngram]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NgramConfig {
    /// Seeds the sampling.
    pub seed: u64,
    /// The table has `2 ^ bits` buckets of four bytes.
    pub bits: u32,
    /// The number of sampled examples.
    pub draws: usize,
    /// The first step's learning rate, which decays linearly to zero.
    #[serde(rename = "rate")]
    pub learning_rate: f32,
    /// The fraction of examples other than windows that are random crops, so that length does not
    /// predict the label.
    #[serde(rename = "crop_share")]
    pub crop_fraction: f64,
    /// The minimum and maximum length of a crop.
    pub crop_bytes: [usize; 2],
    /// The fraction of each example's words and word pairs that are dropped.
    pub dropout: f64,
    /// Also trains on the synthetic rows.
    pub synthetic: bool,
    /// Also trains on the unlabelled rows that a first fit rates as legitimate, with that label.
    pub unlabelled: bool,
    /// The windows that the model scores and trains on, unless `passages` is set.
    pub windows: WindowConfig,
    /// Scores by fixed penalties in place of learned pooling, and trains on no windows.
    pub passages: Option<Passages>,
}

/// The `[ngram.windows]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WindowConfig {
    /// The window sizes, in words and marks.
    pub sizes: Vec<usize>,
    /// The fraction of examples that are a message's worst window under the current weights.
    pub fraction: f64,
    /// The fraction of examples, of either class, to which legitimate text is added.
    pub splice_fraction: f64,
    /// The number of padded copies of validation rows on which the pooling is also fitted.
    pub padded_rows: usize,
}

impl Default for NgramConfig {
    fn default() -> Self {
        Self {
            seed: 42,
            bits: 20,
            draws: 600_000,
            learning_rate: 8.0,
            crop_fraction: 0.6,
            crop_bytes: [60, 600],
            dropout: 0.0,
            synthetic: false,
            unlabelled: false,
            windows: WindowConfig::default(),
            passages: None,
        }
    }
}

impl Default for WindowConfig {
    fn default() -> Self {
        Self {
            sizes: vec![24, 48, 96, 192, 600],
            fraction: 0.4,
            splice_fraction: 0.1,
            padded_rows: 8000,
        }
    }
}

impl NgramConfig {
    /// Validates the table.
    ///
    /// # Errors
    ///
    /// Returns [`TrainError::InvalidValue`] for the first value that is out of range.
    pub fn check(&self) -> Result<(), TrainError> {
        let Self { bits, draws, learning_rate, crop_bytes, dropout, ref windows, .. } = *self;
        require((8..=28).contains(&bits), "bits", bits, "from 8 to 28")?;
        require(draws > 0, "draws", draws, "at least 1")?;
        require(
            learning_rate > 0.0 && learning_rate.is_finite(),
            "rate",
            learning_rate,
            "above 0",
        )?;
        let is_ordered = (1..=crop_bytes[1]).contains(&crop_bytes[0]);
        require(is_ordered, "crop_bytes", crop_bytes, "[min, max] with min from 1 to max")?;
        require((0.0..1.0).contains(&dropout), "dropout", dropout, "at least 0 and below 1")?;
        require_fraction(self.crop_fraction, "crop_share")?;

        let sizes = &windows.sizes;
        let is_valid =
            !sizes.is_empty() && sizes.iter().all(|size| (1..=MAX_WINDOW_WORDS).contains(size));
        require(
            is_valid,
            "windows.sizes",
            sizes,
            format!("one or more sizes from 1 to {MAX_WINDOW_WORDS}"),
        )?;
        require_fraction(windows.fraction, "windows.fraction")?;
        require_fraction(windows.splice_fraction, "windows.splice_fraction")?;

        let Some(passages) = &self.passages else { return Ok(()) };
        let Passages { opening, sizes, penalty, edge_penalty, contrast, .. } = passages;
        require(*opening > 0 && !sizes.contains(&0), "passages", passages, "of sizes from 1 up")?;
        let are_valid =
            [penalty, edge_penalty, contrast].iter().all(|value| (0.0..f32::MAX).contains(*value));
        require(are_valid, "passages", passages, "with finite, non-negative penalties and contrast")
    }

    fn to_sampling(&self) -> Sampling {
        let if_windowed = |fraction| if self.passages.is_none() { fraction } else { 0.0 };
        Sampling {
            sample_count: self.draws,
            learning_rate: self.learning_rate,
            dropout: self.dropout,
            window_fraction: if_windowed(self.windows.fraction),
            window_sizes: self.windows.sizes.clone(),
            crop_fraction: self.crop_fraction,
            crop_bytes: self.crop_bytes,
            opening_bytes: OPENING_BYTES,
            splice_fraction: if_windowed(self.windows.splice_fraction),
        }
    }
}

/// Fits the n-gram weights on the train split, and then the pooling of their windows on the
/// validation split. Without `weighting`, all train rows are sampled equally often.
///
/// # Errors
///
/// Fails if `config` or `weighting` is invalid, a split cannot be read, or a split lacks
/// legitimate or unwanted rows.
pub fn fit_ngrams(
    corpus: &TrainingData,
    preprocessing: Preprocessing,
    config: &NgramConfig,
    weighting: Option<&SampleWeighting>,
) -> Result<Ngrams, TrainError> {
    config.check()?;
    if let Some(passages) = &config.passages {
        return Ok(fit_weights(corpus, preprocessing, config, weighting)?.finish(passages.clone()));
    }
    let validation = corpus.validation()?;
    let calibration_set = CalibrationSet::new(validation.rows(), weighting, 0.5)?;
    let sizes = &config.windows.sizes;
    let ngrams = fit_weights(corpus, preprocessing, config, weighting)?
        .finish_with_windows(phishcheck_ngram::Windows::new(sizes));
    let to_sample = |message: WeightedMessage| {
        let PreprocessedText { text, body_offset } =
            preprocessing.preprocess(message.subject, &message.body);
        let inputs = ngrams.window_inputs(sizes, &text, body_offset);
        BranchSample { inputs, is_positive: message.label.is_unwanted(), weight: message.weight }
    };
    let messages = calibration_set.sample(None, config.windows.padded_rows);
    let samples: Vec<_> = messages.into_par_iter().map(to_sample).collect();
    Ok(ngrams.calibrate_windows(sizes, &samples))
}

/// A document, with the source, label and cluster that decide its weight.
type Example = (Row, Document);

fn fit_weights(
    corpus: &TrainingData,
    preprocessing: Preprocessing,
    config: &NgramConfig,
    weighting: Option<&SampleWeighting>,
) -> Result<Fit, TrainError> {
    let to_example = |row: &Row| -> Example {
        let label = row.label.unwrap_or(Label::Legitimate);
        let PreprocessedText { text, body_offset } =
            preprocessing.preprocess(&row.subject, truncate_at_word(&row.body, MAX_BODY_BYTES));
        let target = Target {
            unwanted: label.is_unwanted().into(),
            phishing: label.is_phishing().map(f32::from),
        };
        let key = Row {
            source: row.source.clone(),
            label: Some(label),
            cluster: row.cluster,
            ..Row::default()
        };
        (key, Document { prefix_length: shared_prefix_length(&text, body_offset), text, target })
    };
    fn get_opening((_, document): &Example) -> &str {
        truncate_at_word(&document.text, OPENING_BYTES)
    }
    let train = corpus.train()?;
    let used = train.rows().par_iter().filter(|row| config.synthetic || !row.synthetic);
    let mut examples: Vec<Example> = used.map(to_example).collect();
    let untrained = Fit::new(config.bits, examples.iter().map(get_opening));
    let sampling = config.to_sampling();
    if config.unlabelled {
        let sample_count = sampling.sample_count.div_ceil(3);
        let first_pass = Sampling {
            sample_count,
            window_fraction: 0.0,
            splice_fraction: 0.0,
            ..sampling.clone()
        };
        let classifier = train_on(untrained.clone(), &examples, &first_pass, None, config.seed)?
            .finish(Passages::default());
        let is_legitimate =
            |example: &Example| classifier.score(get_opening(example), 0).unwanted < 0.0;
        examples.par_extend(
            corpus.pretraining()?.rows().par_iter().map(to_example).filter(is_legitimate),
        );
    }
    tracing::debug!(rows = examples.len(), samples = sampling.sample_count, "fitting the n-grams");
    train_on(untrained, &examples, &sampling, weighting, config.seed)
}

fn train_on(
    mut fit: Fit,
    examples: &[Example],
    sampling: &Sampling,
    weighting: Option<&SampleWeighting>,
    seed: u64,
) -> Result<Fit, TrainError> {
    let weights = match weighting {
        Some(weighting) => weighting.weights(examples.iter().map(|(row, _)| row))?,
        None => vec![1.0; examples.len()],
    };
    let create_distribution = |includes: fn(&Document) -> bool| {
        let weights = examples
            .iter()
            .zip(&weights)
            .map(|((_, document), &weight)| f64::from(weight) * f64::from(includes(document)));
        WeightedIndex::new(weights).map_err(|_| {
            TrainError::TooLittleData("the n-grams have no legitimate row to train on")
        })
    };
    let fillers = create_distribution(|document| document.target.unwanted == 0.0)?;
    let all = create_distribution(|_| true)?;
    fit.train(
        sampling,
        |random| &examples[all.sample(random)].1,
        |random| &examples[fillers.sample(random)].1,
        &mut Purpose::Order.generator(seed, 0),
    );
    Ok(fit)
}

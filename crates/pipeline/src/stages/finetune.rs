//! Fine-tunes the encoder into a classifier.

use std::path::PathBuf;

use phishcheck_corpus::{Row, TrainingData};
use phishcheck_labels::Probabilities;
use phishcheck_model::{Model, Preprocessing};
use phishcheck_store::Digest;
use phishcheck_trainer::{
    Extras, Inputs, MailTokenizer, SampleWeighting, Start, Teacher, finetune, model_teacher,
    ngram_teacher,
};
use serde_json::json;

use crate::{
    Pipeline, RunLimits, RunPolicy,
    error::Result,
    overrides::to_json,
    run_metadata::{METADATA_FILE, RunMetadata, TrainedWeights},
    training::Training,
};

/// Checks that `name` can be the name of a run's directory.
///
/// # Errors
/// Unless it starts with a letter or digit and has only those, `-`, `_` and `.`.
pub fn validate_run_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    ensure!(
        name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed),
        "{name:?} is not a run's name: use letters and digits, with `-`, `_` or `.` between"
    );
    Ok(())
}

type Predict = dyn Fn(&[u32]) -> Probabilities + Sync;

struct LoadedTeacher {
    predict: Box<Predict>,
    digest: Digest,
    weight: f32,
}

struct InitialEncoder {
    metadata: RunMetadata,
    tokenizer: MailTokenizer,
    /// `None` to start from random weights.
    weights_file: Option<PathBuf>,
}

impl Pipeline {
    /// Starts or resumes the fine-tuning run called `run`.
    ///
    /// # Errors
    /// If an input is missing, the saved run has other settings, or training stops before its end.
    pub fn finetune(&self, policy: RunPolicy, limits: RunLimits, run: &str) -> Result<()> {
        validate_run_name(run)?;
        self.require_synthetic_rows(run)?;
        let (config, corpus) = (&self.config.finetune, self.open_weighted_corpus()?);
        let InitialEncoder { mut metadata, tokenizer, weights_file } =
            self.load_initial_encoder()?;
        let shape = metadata.shape;
        (metadata.shape, metadata.head) = (config.shape(&shape), Some(config.head()));
        let teacher = self.load_teacher(&tokenizer, metadata.preprocessing)?;
        let weighting = self.config.sample_weighting.finetune.as_ref();
        let distillation = (teacher.as_ref())
            .map(|teacher| json!({"share": to_json(&teacher.weight), "teacher": teacher.digest}));
        let metadata = metadata
            .with("finetune", config)
            .with("balance", &weighting)
            .with("distil", &distillation);
        let row_weights = weighting
            .map(|weighting| compute_row_weights(weighting, &corpus, config.synthetic))
            .transpose()?;

        let inputs = Inputs { corpus: &corpus, tokenizer: &tokenizer, shape: &shape };
        let log = self.experiment_log();
        let options = Extras {
            pretrained: weights_file.as_deref(),
            row_weights: row_weights.as_deref(),
            experiments: Some(&log),
            teacher: teacher.as_ref().map(|teacher| Teacher {
                predict: &*teacher.predict,
                weight: teacher.weight,
                digest: teacher.digest,
            }),
        };
        Training { pipeline: self, name: &format!("finetune/{run}"), inputs, metadata }.run(
            policy,
            limits,
            |session| finetune(&inputs, config, &options, session),
        )
    }

    pub(super) fn require_synthetic_rows(&self, run: &str) -> Result<()> {
        let corpus = self.open_corpus()?;
        let mut sources = corpus.manifest().sources.iter();
        ensure!(
            !self.config.finetune.synthetic
                || sources.any(|source| source.synthetic && source.kept > 0),
            "the run {run} asks for synthetic rows, and the corpus has none: set template_rows in {}",
            self.sources_file().display()
        );
        Ok(())
    }

    /// Pretrained weights always come with the tokenizer that they were trained with.
    fn load_initial_encoder(&self) -> Result<InitialEncoder> {
        let metadata = self.config.encoder_metadata();
        let from_scratch = self.config.finetune.start == Start::Scratch;
        let encoder = match self.pretrained_directory() {
            Some(directory) => TrainedWeights::open_external_encoder(&directory, &metadata)?,
            None if from_scratch => {
                let tokenizer = self.load_tokenizer()?;
                return Ok(InitialEncoder { metadata, tokenizer, weights_file: None });
            }
            None => {
                let directory = self.output_path("pretrain");
                self.require_path(&directory.join(METADATA_FILE), "pretrain")?;
                TrainedWeights::open_encoder(&directory, &metadata)?
            }
        };
        if from_scratch {
            return Ok(InitialEncoder {
                metadata,
                tokenizer: encoder.tokenizer,
                weights_file: None,
            });
        }
        encoder.log_if_unfinished(self);
        let TrainedWeights { metadata, tokenizer, weights_file, .. } = encoder;
        Ok(InitialEncoder { metadata, tokenizer, weights_file: Some(weights_file) })
    }

    fn load_teacher(
        &self,
        tokenizer: &MailTokenizer,
        preprocessing: Preprocessing,
    ) -> Result<Option<LoadedTeacher>> {
        let Some(distillation) = &self.config.distillation else { return Ok(None) };
        let weight = distillation.weight;
        let Some(directory) = &distillation.teacher else {
            return Ok(self.load_ngrams(preprocessing)?.map(|fitted| LoadedTeacher {
                digest: Digest::of(fitted.ngrams.as_bytes()),
                predict: Box::new(ngram_teacher(fitted.ngrams, tokenizer.tokenizer())),
                weight,
            }));
        };
        let model = Model::load_on(&self.resolve_path(directory), self.options.device)?;
        let digest = model.digest();
        let predict = model_teacher(model, tokenizer.tokenizer());
        Ok(Some(LoadedTeacher { predict: Box::new(predict), digest, weight }))
    }
}

/// Weights the rows that are trained on; every other row gets weight 0.
fn compute_row_weights(
    weighting: &SampleWeighting,
    data: &TrainingData,
    use_synthetic: bool,
) -> Result<Vec<f32>> {
    let (train, is_used) = (data.train()?, |row: &&Row| use_synthetic || !row.synthetic);
    let mut weights = weighting.weights(train.rows().iter().filter(is_used))?.into_iter();
    let next_weight = |row| is_used(&row).then(|| weights.next()).flatten().unwrap_or(0.0);
    Ok(train.rows().iter().map(next_weight).collect())
}

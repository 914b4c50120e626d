//! A corpus, a tokenizer and a tiny shape, and runs on them.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{LazyLock, atomic::AtomicBool},
};

use burn::tensor::Device;
use phishcheck_corpus::{Corpus, CorpusConfig, build};
use phishcheck_encoder_burn::{Classifier, ComputeDtype, EncoderConfig, Head, Weights};
use phishcheck_model::Preprocessing;
use phishcheck_store::{Digest, DirectoryLock};
use phishcheck_trainer::{
    Extras, FinetuneConfig, Inputs, LogRow, MailTokenizer, Outcome, PretrainConfig, Session, Start,
    TokenizerStageConfig, TrainError, finetune, pretrain, read_log, train_tokenizer,
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

pub const SHAPE: EncoderConfig = EncoderConfig {
    layers: 2,
    hidden_size: 16,
    heads: 2,
    ffn: 16,
    vocabulary: 380,
    max_sequence_length: 16,
};

pub static CPU: LazyLock<Device> = LazyLock::new(Device::flex);
pub static FIXTURE: LazyLock<TrainingFixture> = LazyLock::new(|| TrainingFixture::new(1));

pub struct TrainingFixture {
    pub directory: PathBuf,
    pub corpus: Corpus,
    pub tokenizer: MailTokenizer,
    _lock: DirectoryLock,
}

impl TrainingFixture {
    /// Each label has words of its own, so that a few steps can tell them apart.
    pub fn new(seed: u64) -> Self {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("trainer-{seed}"));
        let lock = DirectoryLock::wait(&directory).unwrap();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut sources = "template_rows = 0\nvalidation_share = 0.25\n".to_owned();
        sources += "three_way = { legitimate = 0, phishing = 0, spam = 0 }\n";
        for (name, label, rows, words) in [
            ("office", "legitimate", 48, "lunch meeting agenda notes monday"),
            ("lures", "phishing", 16, "verify account password locked urgent"),
            ("offers", "spam", 16, "cheap watches pills sale winner"),
            ("track", "unwanted", 16, "verify account cheap sale winner"),
            ("archive", "unlabelled", 60, "lunch notes verify account cheap sale the the the"),
            ("invented", "phishing", 12, "zzqzzq zzqzzq verify"),
        ] {
            let words: Vec<&str> = words.split(' ').collect();
            let mut line = |_| {
                let length = random.random_range(6..20);
                let body: Vec<_> =
                    (0..length).map(|_| *words.choose(&mut random).unwrap()).collect();
                let body = format!("{} {}", body.join(" "), random.random::<u32>());
                format!("{}\n", serde_json::json!({ "subject": words[0], "body": body }))
            };
            let file = format!("{name}.jsonl");
            fs::write(directory.join(&file), (0..rows).map(&mut line).collect::<String>()).unwrap();
            sources +=
                &format!("[[source]]\nname = '{name}'\npath = '{file}'\nlabel = '{label}'\n");
            sources += &format!("synthetic = {}\n", name == "invented");
        }
        fs::write(directory.join("sources.toml"), sources).unwrap();
        let config = CorpusConfig::load(&directory.join("sources.toml")).unwrap();
        build(&config, &directory, &directory.join("corpus")).unwrap();
        let corpus = Corpus::open(&directory.join("corpus")).unwrap();
        train_tokenizer(&corpus, Preprocessing::Folded, &tokenizer_config(), &directory).unwrap();
        let tokenizer = MailTokenizer::load(&directory, Preprocessing::Folded).unwrap();
        Self { directory, corpus, tokenizer, _lock: lock }
    }

    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { corpus: &self.corpus, tokenizer: &self.tokenizer, shape: &SHAPE }
    }
}

pub fn tokenizer_config() -> TokenizerStageConfig {
    TokenizerStageConfig { vocabulary: SHAPE.vocabulary, ..Default::default() }
}

pub fn pretraining() -> PretrainConfig {
    PretrainConfig {
        steps: Some(6),
        batch: 4,
        micro_batch: 2,
        rate: 0.01,
        arithmetic: ComputeDtype::F32,
        validate_every: 2,
        log_every: 1,
        ..Default::default()
    }
}

pub fn finetuning() -> FinetuneConfig {
    FinetuneConfig {
        start: Start::Scratch,
        steps: Some(6),
        batch: 8,
        micro_batch: 4,
        rate: 0.01,
        arithmetic: ComputeDtype::F32,
        validate_every: 3,
        log_every: 1,
        patience: 0,
        validation_rows: Some(8),
        ..Default::default()
    }
}

/// A run's directory.
pub struct Run(TempDir);

impl Run {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn directory(&self) -> &Path {
        self.0.path()
    }

    pub fn session(&self, step_budget: Option<u64>) -> Session<'_> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Session { step_budget, ..Session::new(self.directory(), &CPU, &NEVER) }
    }

    pub fn pretrain(
        &self,
        config: &PretrainConfig,
        steps: Option<u64>,
    ) -> Result<Outcome, TrainError> {
        pretrain(&FIXTURE.inputs(), config, &self.session(steps))
    }

    pub fn finetune(
        &self,
        config: &FinetuneConfig,
        steps: Option<u64>,
    ) -> Result<Outcome, TrainError> {
        finetune(&FIXTURE.inputs(), config, &Extras::default(), &self.session(steps))
    }

    pub fn finetune_with(
        &self,
        config: &FinetuneConfig,
        extras: Extras,
    ) -> Result<Outcome, TrainError> {
        finetune(&FIXTURE.inputs(), config, &extras, &self.session(None))
    }

    /// The hash of the last weights.
    pub fn weights(&self) -> Digest {
        Digest::of_file(&Outcome::read(self.directory()).unwrap().unwrap().last_weights).unwrap()
    }

    /// The log, without its times.
    pub fn log(&self) -> Vec<LogRow> {
        let mut rows = read_log(self.directory()).unwrap();
        for row in &mut rows {
            if let LogRow::Train(row) = row {
                row.seconds = 0.0;
            }
        }
        rows
    }

    /// The loss and rate of each training row.
    pub fn curve(&self) -> Vec<(f64, f64)> {
        let point =
            |row| if let LogRow::Train(row) = row { Some((row.loss, row.rate)) } else { None };
        self.log().into_iter().filter_map(point).collect()
    }

    pub fn checkpoint(&self, step: u64) -> PathBuf {
        self.directory().join(format!("checkpoints/step-{step:08}"))
    }

    /// Everything in the checkpoint directory, by name.
    pub fn checkpoints(&self) -> Vec<String> {
        let entries = fs::read_dir(self.directory().join("checkpoints")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn load_classifier(path: &Path, shape: EncoderConfig, head: Head) -> Classifier {
    let bytes = fs::read(path).unwrap();
    let mut weights = Weights::parse(&bytes, &CPU).unwrap();
    let classifier = weights.classifier(shape, head).unwrap();
    assert_eq!(weights.unused().count(), 0);
    classifier
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T, TrainError>, status: u8, words: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(words), "{error} does not contain {words:?}");
    assert_eq!(error.exit_status(), status);
}

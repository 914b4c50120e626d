//! A small corpus, a model fitted to it, and its evaluation: made once for all tests.

use std::{
    fs,
    sync::{Arc, LazyLock},
};

use phishcheck_bpe::{Tokenizer, TokenizerConfig};
use phishcheck_corpus::{Corpus, CorpusConfig, build};
use phishcheck_encoder_burn::{Classifier, EncoderConfig, Head, open_device};
use phishcheck_labels::Class;
use phishcheck_model::{DeviceChoice, Model, ModelConfig, ModelParts};
use phishcheck_ngram::{Fit, Passages, Target};
use phishcheck_report::{Evaluation, EvaluationConfig, Misclassifications, evaluate};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use tempfile::TempDir;

/// The subject of a holdout mail that reads as phishing but is labelled legitimate.
pub const HOSTILE: &str = "</h4><script>alert('xyzzy')</script><img src=//example.com/x> \u{202E}";

/// Its wording is legitimate, and only its attachment, which no row's text holds, is dangerous.
const RAW_MESSAGE: &str = "From: pat@harwick.example\nSubject: Notes\nMIME-Version: 1.0\n\
    Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/plain\n\n\
    the agenda and minutes for the team review of the draft budget on friday\n--b\n\
    Content-Type: application/octet-stream\n\
    Content-Disposition: attachment; filename=notes.pdf.exe\n\nMZ\n--b--\n";

const WORDS: [&str; 3] = [
    "agenda minutes lunch draft review budget notes friday team report call room plan chart desk",
    "verify account password locked urgent bank login confirm alert secure expire token pin id key",
    "cheap pills offer sale watches casino bonus discount deal free win prize cash loan gold",
];
const SOURCES: &str = r#"
    validation_share = 0.3
    source = [
        { name = "field", path = "field.jsonl", label = "by-column", holdout = "binary" },
        { name = "office", path = "office.jsonl", label = "by-column", credit = "A <b>|</b> B" },
        { name = "raw", label = "phishing", modern_raw = true, validation = { by = "source" } },
    ]"#;

pub struct Fixture {
    pub directory: TempDir,
    pub corpus: Corpus,
    pub model: Arc<Model>,
    pub evaluation: Evaluation,
    pub misclassifications: Misclassifications,
}

pub fn config() -> EvaluationConfig {
    EvaluationConfig {
        resamples: 50,
        latency_messages: 5,
        robustness_messages: 4,
        faithfulness_messages: 6,
        ..Default::default()
    }
}

pub static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    let corpus = corpus(&directory);
    let model = Arc::new(model(&corpus));
    let holdouts = corpus.holdouts().unwrap();
    let (evaluation, misclassifications) = evaluate(&model, &corpus, &holdouts, &config()).unwrap();
    Fixture { directory, corpus, model, evaluation, misclassifications }
});

fn corpus(directory: &TempDir) -> Corpus {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut mail = |subject: &str, reads_as: Class, label: Class| {
        let words: Vec<_> = WORDS[reads_as.index()].split(' ').collect();
        let body: Vec<_> = (0..12).map(|_| *words.choose(&mut random).unwrap()).collect();
        format!("{}\n", json!({ "subject": subject, "body": body.join(" "), "label": label }))
    };
    let mut messages = |count| -> String {
        Class::ALL
            .into_iter()
            .cycle()
            .take(count)
            .map(|class| mail("Hello", class, class))
            .collect()
    };
    let (office, mut field) = (messages(90), messages(90));
    // With these, 4 of the holdout's 34 legitimate messages are false positives.
    field.extend(
        [HOSTILE, "a", "b", "c"].map(|subject| mail(subject, Class::Phishing, Class::Legitimate)),
    );
    let data = directory.path();
    fs::create_dir(data.join("raw")).unwrap();
    fs::write(data.join("raw/attachment.eml"), RAW_MESSAGE).unwrap();
    for (name, text) in
        [("office.jsonl", &*office), ("field.jsonl", &field), ("sources.toml", SOURCES)]
    {
        fs::write(data.join(name), text).unwrap();
    }
    let out = data.join("corpus");
    build(&CorpusConfig::load(&data.join("sources.toml")).unwrap(), data, &out).unwrap();
    Corpus::open(&out).unwrap()
}

/// Fitted n-grams beside an untrained encoder.
fn model(corpus: &Corpus) -> Model {
    let train = corpus.train().unwrap();
    let texts = || train.rows().iter().map(|row| row.body.as_str());
    let mut fit = Fit::new(14, texts());
    for row in train.rows().iter().cycle().take(600) {
        let class = row.label.unwrap().class().unwrap();
        let phishing = class.is_unwanted().then_some(f32::from(class == Class::Phishing));
        fit.learn(&row.body, Target { unwanted: class.is_unwanted().into(), phishing }, 1.0);
    }
    let shape = EncoderConfig {
        layers: 1,
        hidden_size: 16,
        heads: 1,
        ffn: 16,
        vocabulary: 300,
        max_sequence_length: 32,
    };
    let tokens = TokenizerConfig { vocabulary: shape.vocabulary, minimum_frequency: 2 };
    let parts = ModelParts {
        config: ModelConfig::default(),
        tokenizer: Tokenizer::train(texts(), &tokens).unwrap(),
        classifier: Classifier::new(
            shape,
            Head::default(),
            1,
            &open_device(DeviceChoice::Cpu).unwrap(),
        )
        .into(),
        ngrams: Some(fit.finish(Passages::default())),
    };
    Model::from_files(parts.to_files(), DeviceChoice::Cpu).unwrap()
}

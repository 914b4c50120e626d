//! The tokenizer stage and its guards.

use std::fs;

use phishcheck_corpus::{Corpus, Row};
use phishcheck_model::Preprocessing;
use phishcheck_trainer::{
    MailTokenizer, TokenizerStageConfig, TokenizerStatistics, train_tokenizer,
};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::fixture::{FIXTURE, Run, assert_fails, tokenizer_config};

#[test]
fn statistics_cover_each_training_split_and_synthetic_text_needs_asking_for() {
    let statistics = TokenizerStatistics::read(&FIXTURE.directory).unwrap();
    let names: Vec<_> = statistics.splits.iter().map(|split| split.name.as_str()).collect();
    assert_eq!(names, ["pretraining", "train", "validation"]);
    assert_eq!(statistics.documents, statistics.splits[0].rows + statistics.splits[1].rows);
    assert!(FIXTURE.tokenizer.tokenizer().encode(" zzqzzq").len() > 3);

    let run = Run::new();
    let config =
        TokenizerStageConfig { synthetic: true, statistics_rows: Some(5), ..tokenizer_config() };
    let sampled =
        train_tokenizer(&FIXTURE.corpus, Preprocessing::Folded, &config, run.directory()).unwrap();
    assert!(sampled.splits.iter().all(|split| split.rows == 5));
    let tokenizer = MailTokenizer::load(run.directory(), Preprocessing::Folded).unwrap();
    assert_eq!(tokenizer.tokenizer().encode(" zzqzzq").len(), 1);
}

#[test]
fn the_caps_limit_what_is_learned() {
    let (training_rows, characters_per_document) = (Some(10), Some(1));
    let config =
        TokenizerStageConfig { training_rows, characters_per_document, ..tokenizer_config() };
    let actual =
        train_tokenizer(&FIXTURE.corpus, Preprocessing::Folded, &config, Run::new().directory());
    assert_eq!(actual.map(|actual| (actual.documents, actual.vocabulary)).unwrap(), (20, 256 + 5));
}

#[test]
fn validation_rows_passed_off_as_training_rows_fail_the_leakage_guard() {
    let run = Run::new();
    for entry in fs::read_dir(FIXTURE.directory.join("corpus")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), run.directory().join(entry.file_name())).unwrap();
    }
    let [train, validation] =
        ["train", "validation"].map(|name| FIXTURE.corpus.manifest().split(name).unwrap());
    fs::copy(run.directory().join(&validation.file), run.directory().join(&train.file)).unwrap();
    let manifest = run.directory().join("manifest.json");
    let text = fs::read_to_string(&manifest).unwrap();
    fs::write(manifest, text.replace(&train.digest.to_string(), &validation.digest.to_string()))
        .unwrap();

    let (corpus, out) = (Corpus::open(run.directory()).unwrap(), run.directory().join("tokenizer"));
    let result = train_tokenizer(&corpus, Preprocessing::Folded, &tokenizer_config(), &out);
    assert_fails(result, 1, "has the text of a validation or holdout row");
    assert!(!out.exists());
}

#[test]
fn a_rows_first_tokens_are_those_of_its_whole_text() {
    let parts =
        ["meeting", "password", " ", "  ", "\n", "\r\n", "\u{200b}", "é", "\u{301}", "'s", "12"];
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for preprocessing in [Preprocessing::Verbatim, Preprocessing::Folded] {
        let tokenizer = MailTokenizer::load(&FIXTURE.directory, preprocessing).unwrap();
        for limit in (1..=8).cycle().take(400) {
            let [subject, body] = [limit % 3, 40]
                .map(|length| (0..length).map(|_| *parts.choose(&mut random).unwrap()).collect());
            let row = Row { subject, body, ..Row::default() };
            let whole = tokenizer.tokenizer().encode(&preprocessing.apply(&row.subject, &row.body));
            assert_eq!(tokenizer.ids(&row, limit), whole[..limit.min(whole.len())], "{row:?}");
        }
    }
}

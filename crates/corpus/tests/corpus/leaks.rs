//! Each kind of leak, planted in the written files, fails the check under its own name.

use std::{
    fs::{self, File},
    sync::Arc,
};

use arrow::array::{ArrayRef, BooleanArray, RecordBatch, StringArray, UInt64Array};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use phishcheck_corpus::{Corpus, CorpusError, Row, check};
use phishcheck_labels::Label;

use crate::support::{CorpusFixture, prose, proses, words, write_parquet};

const RUSSIAN: char = 'а';

fn built() -> (CorpusFixture, Corpus) {
    let fixture = CorpusFixture::new();
    fixture.bodies("held/ham.jsonl", [words(900, 80, 'a'), words(901, 60, RUSSIAN)]);
    fixture.bodies("mail/ham.jsonl", proses(0..20));
    fixture.bodies("text/all.jsonl", proses(100..103));
    let corpus = fixture.build(
        "three_way = { legitimate = 2 }
         source = [
           { name = 'held', label = 'by-file', holdout = 'binary' },
           { name = 'mail', label = 'by-file' },
           { name = 'text', label = 'unlabelled' },
         ]",
    );
    (fixture, corpus)
}

fn row(body: impl Into<String>) -> Row {
    let (id, source) = ("planted#0".into(), "mail".into());
    Row { id, source, body: body.into(), label: Some(Label::Legitimate), ..Row::default() }
}

fn unlabelled(body: impl Into<String>) -> Row {
    Row { label: None, ..row(body) }
}

/// The checks that fail with `row` added to a file, which is then put back.
fn failures(fixture: &CorpusFixture, file: &str, row: &Row, original: Option<&str>) -> Vec<String> {
    let path = fixture.out().join(format!("{file}.parquet"));
    let before = fs::read(&path).unwrap();
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(&path).unwrap()).unwrap();
    let mut batches: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
    let text = |cell: Option<&str>| Arc::new(StringArray::from(vec![cell])) as ArrayRef;
    let mut columns =
        [&row.id, &row.source, &row.subject, &row.body].map(|cell| text(Some(cell))).to_vec();
    columns.push(text(row.label.map(Label::name)));
    columns.push(Arc::new(UInt64Array::from(vec![row.cluster])));
    columns.push(Arc::new(BooleanArray::from(vec![row.synthetic])));
    columns.extend([text(original.map(|_| "")), text(original)]);
    batches.push(RecordBatch::try_new(batches[0].schema(), columns).unwrap());
    write_parquet(&path, &batches);

    let Err(CorpusError::Leak { failures, .. }) = check(&fixture.out()) else {
        panic!("it passed")
    };
    fs::write(&path, before).unwrap();
    let failures = failures.split("; ").map(|failure| failure.strip_suffix(": 1").unwrap());
    failures.filter(|&name| name != "files changed since the build").map(String::from).collect()
}

#[test]
fn a_clean_corpus_passes_with_the_counts_in_its_manifest() {
    let (fixture, corpus) = built();
    assert_eq!(check(&fixture.out()).unwrap(), corpus.manifest().checks);
    assert_eq!(failures(&fixture, "train", &row(prose(500)), None), [""; 0]);
}

#[test]
fn holdout_text_is_found_in_each_split_however_it_is_perturbed() {
    let (fixture, _) = built();
    let (held, russian) = (words(900, 80, 'a'), words(901, 60, RUSSIAN));
    let both: &[&str] = &["key", "shingles"];
    let perturbations = [
        (held.to_uppercase().replace(' ', ", "), both),
        (format!("{} {}", &held[..400], prose(500)), both),
        (format!("{} {held}", words(500, 5, 'a')), &["shingles"]),
        (format!("abc {} {}", &held[100..280], words(500, 99, 'a')), &["shingles"]),
        (russian.to_uppercase(), both),
        (format!("да {russian}"), &["shingles"]),
    ];
    for split in ["train", "validation", "pretraining"] {
        let row: fn(String) -> Row = if split == "pretraining" { unlabelled } else { row };
        for (body, ways) in &perturbations {
            let names = ways.iter().map(|by| format!("{split} rows matching binary by {by}"));
            assert_eq!(
                failures(&fixture, split, &row(body.clone()), None),
                Vec::from_iter(names),
                "{body}"
            );
        }
    }
}

#[test]
fn a_leak_that_scrubbing_hid_is_found_in_the_original_text() {
    let (fixture, _) = built();
    let actual = failures(&fixture, "train", &row(prose(500)), Some(&words(900, 80, 'a')));
    assert_eq!(actual, ["key", "shingles"].map(|by| format!("train rows matching binary by {by}")));
}

#[test]
fn every_other_violation_is_named() {
    let (fixture, corpus) = built();
    let (train, validation) = (corpus.train().unwrap(), corpus.validation().unwrap());
    let (train, validation) = (&train.rows()[0], &validation.rows()[0]);
    let three_way = corpus.holdout("three-way").unwrap().rows()[0].body.clone();
    let fresh = || row(prose(500));
    let label = "rows whose label their split does not allow";
    let cases = [
        ("train", row(format!("ab {three_way}")), "train rows matching three-way by shingles"),
        ("holdout-three-way", row(words(900, 80, 'a')), "three-way rows matching binary by key"),
        ("train", row(&validation.body), "train rows matching validation by full key"),
        (
            "pretraining",
            unlabelled(&validation.body),
            "pretraining rows matching validation by key",
        ),
        (
            "train",
            Row { source: "held".into(), ..fresh() },
            "rows of a holdout's source in another split",
        ),
        ("validation", Row { id: train.id.clone(), ..fresh() }, "ids written twice"),
        (
            "validation",
            Row { cluster: train.cluster, ..fresh() },
            "validation and three-way rows whose cluster is also in train",
        ),
        ("train", unlabelled(prose(500)), label),
        ("pretraining", fresh(), label),
        ("holdout-three-way", Row { label: Some(Label::Unwanted), ..fresh() }, label),
        ("validation", Row { synthetic: true, ..fresh() }, "synthetic rows outside train"),
    ];
    for (file, row, name) in cases {
        assert_eq!(failures(&fixture, file, &row, None), [name]);
    }
}

#[test]
fn what_the_study_allows_is_counted_and_passes() {
    let fixture = CorpusFixture::new();
    fixture.bodies("a/ham.jsonl", proses(0..2));
    fixture.bodies("b/ham.jsonl", proses(2..4));
    fixture.bodies("text/all.jsonl", [prose(0), format!("abc {}", prose(2))]);
    fixture.build(
        "validation_share = 0
         source = [
           { name = 'a', label = 'by-file' },
           { name = 'b', label = 'by-file', validation = { by = 'source' } },
           { name = 'text', label = 'unlabelled' },
         ]",
    );
    let checks = check(&fixture.out()).unwrap();
    let allowed =
        checks.iter().filter(|check| check.allowed).map(|check| (check.study, check.count));
    assert_eq!(Vec::from_iter(allowed), [(Some(0), 1), (Some(1), 1)]);
}

#[test]
fn a_split_whose_file_was_swapped_is_rejected() {
    let (fixture, corpus) = built();
    fs::copy(fixture.out().join("holdout-binary.parquet"), fixture.out().join("train.parquet"))
        .unwrap();
    assert!(matches!(corpus.train(), Err(CorpusError::Changed { .. })));
    assert!(matches!(corpus.holdout("validation"), Err(CorpusError::NoSuchHoldout { .. })));
}

#[test]
fn the_leakage_guard_rejects_validation_and_holdout_text_only() {
    let (_fixture, corpus) = built();
    let leakage_guard = corpus.leakage_guard().unwrap();
    leakage_guard.inspect(corpus.train().unwrap().rows()).unwrap();
    leakage_guard.inspect(corpus.pretraining().unwrap().rows()).unwrap();
    let mut guarded = corpus.validation().unwrap().rows().to_vec();
    guarded.extend(corpus.holdouts().unwrap().iter().flat_map(|split| split.rows().to_vec()));
    assert_eq!(guarded.len(), 6);
    for Row { body, .. } in guarded {
        let error = leakage_guard.inspect(&[row(body.to_uppercase())]).unwrap_err();
        assert!(error.to_string().starts_with("planted#0 has the text"));
    }
}

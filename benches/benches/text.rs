//! Everything around the encoder: parsing, tokenizing, deduplication and a whole verdict.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::{fs, hint::black_box, path::Path};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use phishcheck::{Detector, Mail};
use phishcheck_bpe::Tokenizer;
use phishcheck_corpus::{CorpusConfig, build, template_rows};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROWS: usize = 10_000;

fn read_project_file(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

fn mail(criterion: &mut Criterion) {
    let detector = Detector::builtin().unwrap();
    let mut group = criterion.benchmark_group("mail");
    for name in ["legitimate", "phishing", "forwarded"] {
        let bytes = read_project_file(&format!("fixtures/examples/{name}.eml"));
        let parse = || Mail::parse(black_box(&bytes)).unwrap();
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        group.bench_function(format!("parse {name}"), |bencher| bencher.iter(parse));
        group.bench_function(format!("assess {name}"), |bencher| {
            bencher.iter(|| detector.assess(&parse()).unwrap())
        });
    }
}

fn tokenizing(criterion: &mut Criterion) {
    let tokenizer =
        Tokenizer::from_json(&read_project_file("crates/detector/builtin/tokenizer.json")).unwrap();
    let text: String = template_rows(100, 0).into_iter().map(|row| row.body).collect();
    let mut group = criterion.benchmark_group("tokenizer");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("encode", |bencher| bencher.iter(|| tokenizer.encode(black_box(&text))));
}

/// Template rows are the hard case: each shares passages with hundreds of others.
fn deduplication(criterion: &mut Criterion) {
    let directory = tempfile::tempdir().unwrap();
    let lines = template_rows(ROWS, 0).into_iter().map(|row| {
        serde_json::json!({ "subject": row.subject, "body": row.body, "label": row.label })
            .to_string()
            + "\n"
    });
    fs::write(directory.path().join("rows.jsonl"), lines.collect::<String>()).unwrap();
    let sources = directory.path().join("sources.toml");
    fs::write(&sources, "source = [{ name = 'rows', path = 'rows.jsonl', label = 'by-column' }]")
        .unwrap();
    let config = CorpusConfig::load(&sources).unwrap();
    let mut group = criterion.benchmark_group("corpus");
    group.sample_size(10).throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("deduplicate and split", |bencher| {
        bencher
            .iter(|| build(&config, directory.path(), &directory.path().join("corpus")).unwrap());
    });
}

criterion_group!(benches, mail, tokenizing, deduplication);
criterion_main!(benches);

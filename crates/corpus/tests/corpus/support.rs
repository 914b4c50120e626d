//! A scratch data directory, and made-up text to fill it with.

use std::{
    collections::BTreeSet,
    error::Error,
    fs::{self, File},
    iter,
    ops::Range,
    path::{Path, PathBuf},
};

use arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use phishcheck_corpus::{Corpus, CorpusConfig, CorpusError, Manifest, Removal, Row, build};
use serde_json::json;
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct CorpusFixture(TempDir);

impl CorpusFixture {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn data(&self) -> &Path {
        self.0.path()
    }

    pub fn out(&self) -> PathBuf {
        self.data().join("out")
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.data().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// A JSON Lines file of these bodies, with empty subjects.
    pub fn bodies(&self, name: &str, bodies: impl IntoIterator<Item = String>) -> PathBuf {
        let line = |body| format!("{}\n", json!({ "subject": "", "body": body }));
        self.write(name, bodies.into_iter().map(line).collect::<String>())
    }

    pub fn config(&self, text: &str) -> Result<CorpusConfig, CorpusError> {
        CorpusConfig::load(&self.write("sources.toml", text))
    }

    pub fn try_build(&self, config: &str) -> Result<Manifest, CorpusError> {
        build(&self.config(config)?, self.data(), &self.out())
    }

    /// Also holds every build to the rule that no row vanishes uncounted.
    pub fn build(&self, config: &str) -> Corpus {
        let manifest = self.try_build(config).unwrap_or_else(|error| panic!("{}", chain(&error)));
        for source in &manifest.sources {
            let counts = manifest.splits.iter().flat_map(|split| &split.counts);
            let written =
                counts.filter(|count| count.source == source.name).map(|count| count.rows);
            assert_eq!(source.kept, written.sum::<u64>());
            assert_eq!(source.read, source.kept + source.removed.values().sum::<u64>());
        }
        Corpus::open(&self.out()).unwrap()
    }

    /// The one line that a binary would print.
    pub fn failure(&self, config: &str) -> String {
        let line = chain(&self.try_build(config).unwrap_err());
        assert!(!line.contains('\n'), "{line}");
        line
    }
}

fn chain(error: &(dyn Error + 'static)) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

/// Forty five-letter words that share nothing with those of another seed.
pub fn prose(seed: u64) -> String {
    words(seed, 40, 'a')
}

pub fn proses(seeds: Range<u64>) -> impl Iterator<Item = String> {
    seeds.map(prose)
}

/// Five-letter words in the alphabet that starts at `first`.
pub fn words(seed: u64, count: u64, first: char) -> String {
    let word = |index: u64| {
        let bytes = xxh3_64_with_seed(&index.to_le_bytes(), seed).to_le_bytes();
        let letter = |&byte: &u8| char::from_u32(u32::from(first) + u32::from(byte % 26)).unwrap();
        bytes[..5].iter().map(letter).collect::<String>()
    };
    Vec::from_iter((0..count).map(word)).join(" ")
}

pub fn bodies(rows: &[Row]) -> BTreeSet<String> {
    rows.iter().map(|row| row.body.clone()).collect()
}

pub fn removed(corpus: &Corpus, source: &str) -> Vec<(Removal, u64)> {
    let summary = corpus.manifest().sources.iter().find(|one| one.name == source).unwrap();
    summary.removed.clone().into_iter().collect()
}

pub fn write_parquet(path: &Path, batches: &[RecordBatch]) {
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batches[0].schema(), None).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.close().unwrap();
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

//! Runs the binary in a directory of its own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub fn workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A scratch directory that commands run in, with `config.toml` as their config and `out` as output.
pub struct TestDirectory(TempDir);

impl TestDirectory {
    pub fn with_config(config: &str) -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        let [sources, data] = ["config/sources/fixture.toml", "fixtures/corpus"]
            .map(|path| toml::Value::from(workspace(path).to_str().unwrap()));
        directory.write("config.toml", format!("sources = {sources}\ndata = {data}\n{config}"));
        directory
    }

    /// With a model that trains in a moment, and nothing made yet.
    pub fn new() -> Self {
        Self::with_config(include_str!("tiny.toml"))
    }

    /// The same after `pipeline --validation-only`, which is run once for all tests.
    pub fn trained() -> Self {
        static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
            let directory = TestDirectory::new();
            directory.run_ok("pipeline --validation-only");
            directory
                .files("out")
                .into_iter()
                .map(|path| (path.clone(), directory.read(&path)))
                .collect()
        });
        let directory = Self::new();
        FILES.iter().for_each(|(path, bytes)| directory.write(path, bytes));
        directory
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.read(path)).unwrap()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&self.read(path)).unwrap()
    }

    /// Every file under a directory.
    pub fn files(&self, subdirectory: &str) -> Vec<String> {
        let entries =
            WalkDir::new(self.path(subdirectory)).sort_by_file_name().into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        let relative =
            |path: &Path| path.strip_prefix(self.0.path()).unwrap().display().to_string();
        files.map(|entry| relative(entry.path())).collect()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command.args(words.split_whitespace()).current_dir(self.0.path()).env_remove("HF_TOKEN");
        command.args(["--config", "config.toml", "--out", "out", "--threads", "1"]);
        command
    }

    /// Asserts the exit status, and gives standard output and standard error.
    pub fn run_with_status(&self, status: i32, words: &str) -> (String, String) {
        let output = self.command(words).output().unwrap();
        let [out, error] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(status), "{words}\n{out}{error}");
        (out, error)
    }

    pub fn run_ok(&self, words: &str) -> String {
        self.run_with_status(0, words).0
    }

    /// Asserts a failure with one line of error that holds all of `phrases`.
    pub fn assert_fails(&self, status: i32, words: &str, phrases: &[&str]) {
        let (_, error) = self.run_with_status(status, words);
        assert_eq!(error.lines().count(), 1, "{words}\n{error}");
        assert_contains(&error, phrases);
    }
}

#[track_caller]
pub fn assert_contains(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}

//! `install-check`: what a user without this checkout would get from its last commit.

use std::{
    env::{self, consts::EXE_SUFFIX},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use phishcheck_store as store;
use toml::Value;

use crate::setup::workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What a program that only classifies mail must not have to build.
const FORBIDDEN_CRATES: [&str; 10] = [
    "burn",
    "arrow",
    "parquet",
    "phishcheck-trainer",
    "phishcheck-serve",
    "phishcheck-gpu",
    "axum",
    "tokio",
    "cubecl-runtime",
    "wgpu",
];
const PROGRAM: &str = r#"
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mail = phishcheck::Mail::parse(&std::fs::read("phishing.eml")?)?;
    println!("{}", phishcheck::Detector::builtin()?.assess(&mail)?.verdict());
    Ok(())
}
"#;

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let directory = ScratchDirectory(scratch.path());
    run_command(
        Command::new("git")
            .args(["clone", "--quiet"])
            .arg(workspace())
            .arg(directory.join("checkout")),
    )?;
    let url = format!("file://{}", directory.join("checkout").display()).replace('\\', "/");

    // First, so that its time is that of a build from nothing.
    let dependent = directory.build_dependent(&url)?;
    let from_git = directory
        .install("from-git", ["--git", &url, "--locked", "phishcheck-cli"].map(Into::into))?;
    let from_packages = directory.install("from-packages", directory.package()?)?;

    let elsewhere = directory.join("elsewhere");
    let phishing = store::read(&directory.join("checkout/fixtures/examples/phishing.eml"))?;
    store::write(&elsewhere.join("phishing.eml"), phishing)?;
    for name in ["checkout", "target", "dependent"] {
        fs::remove_dir_all(directory.join(name))?;
    }
    let stdout = run_command(Command::new(dependent).current_dir(&elsewhere))?;
    ensure!(stdout.trim() == "phishing", "the dependent crate classified phishing as {stdout}");
    for program in [from_git, from_packages] {
        // Not `run_command`: flagged mail has an exit status of its own.
        let scan = ["scan", "--format", "jsonl", "phishing.eml"];
        let stdout = Command::new(&program).args(scan).current_dir(&elsewhere).output()?.stdout;
        let record: serde_json::Value = serde_json::from_slice(&stdout)
            .with_context(|| format!("{} gave no record", program.display()))?;
        ensure!(record["verdict"] == "phishing", "{} printed {record}", program.display());
    }
    println!("install-check: all three programs flag the message with the checkout gone");
    Ok(())
}

/// A directory outside the checkout.
struct ScratchDirectory<'a>(&'a Path);

impl ScratchDirectory<'_> {
    fn join(&self, path: &str) -> PathBuf {
        self.0.join(path)
    }

    fn cargo(&self, name: &str) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        command.current_dir(self.join(name)).env("CARGO_TARGET_DIR", self.join("target"));
        // As in the workspace, so that all builds share their dependencies.
        command
            .env("CARGO_PROFILE_RELEASE_STRIP", "debuginfo")
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        command
    }

    /// A new crate that depends on `phishcheck` by its git url.
    fn build_dependent(&self, url: &str) -> Result<PathBuf> {
        let manifest = format!(
            "[package]\nname = 'dependent'\nedition = '2024'\n[dependencies]\nphishcheck.git = {}\n",
            Value::from(url)
        );
        store::write(&self.join("dependent/Cargo.toml"), manifest)?;
        store::write(&self.join("dependent/src/main.rs"), PROGRAM)?;
        let tree = ["tree", "--edges", "normal,build", "--prefix", "none"];
        let tree = run_command(self.cargo("dependent").args(tree))?;
        let mut crates: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        crates.sort_unstable();
        crates.dedup();
        let forbidden: Vec<_> =
            FORBIDDEN_CRATES.iter().filter(|name| crates.contains(name)).collect();
        ensure!(forbidden.is_empty(), "depending on phishcheck pulls in {forbidden:?}");

        let start = Instant::now();
        run_command(self.cargo("dependent").args(["build", "--release"]))?;
        let program = self.join(&format!("classify{EXE_SUFFIX}"));
        let bytes =
            fs::copy(self.join(&format!("target/release/dependent{EXE_SUFFIX}")), &program)?;
        println!(
            "install-check: a dependent builds {} crates in {} s, into {:.1} MB",
            crates.len() - 1,
            start.elapsed().as_secs(),
            bytes as f64 / 1e6
        );
        Ok(program)
    }

    /// Packages the workspace, and gives the arguments that install the command from the packages.
    fn package(&self) -> Result<Vec<OsString>> {
        run_command(self.cargo("checkout").args(["package", "--workspace", "--locked"]))?;
        // Cargo has unpacked each package there, to prove that it builds.
        let unpacked = self.join("target/package");
        let command = unpacked.join(format!("phishcheck-cli-{VERSION}"));
        let mut arguments = vec!["--path".into(), command.into()];
        for entry in fs::read_dir(&unpacked)? {
            let path = entry?.path();
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(VERSION));
            if let Some(name) = name.and_then(|name| name.strip_suffix('-')) {
                let patch = format!(
                    "patch.crates-io.{name}.path={}",
                    Value::from(&*path.to_string_lossy())
                );
                arguments.extend(["--config".into(), patch.into()]);
            }
        }
        Ok(arguments)
    }

    fn install(&self, root: &str, source: impl IntoIterator<Item = OsString>) -> Result<PathBuf> {
        run_command(self.cargo("").arg("install").arg("--root").arg(self.join(root)).args(source))?;
        Ok(self.join(&format!("{root}/bin/phishcheck{EXE_SUFFIX}")))
    }
}

/// Runs a command that must succeed, and returns its standard output.
fn run_command(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

//! Runs `xtask-hub`, the one program here that uses the network.

use std::{env, ffi::OsStr, process::Command};

use anyhow::{Context, Result};
use phishcheck_pipeline::{Download, Pipeline};

use crate::{exit::Reported, setup::workspace};

/// Where the Hugging Face Hub is.
#[derive(Clone, Debug, clap::Args)]
pub struct Hub {
    /// The address of the Hugging Face Hub. The token is read from HF_TOKEN.
    #[arg(long, value_name = "URL", env = "HF_ENDPOINT", default_value = "https://huggingface.co")]
    endpoint: String,
}

impl Hub {
    /// Whether HF_TOKEN is set.
    pub fn has_token(&self) -> bool {
        env::var("HF_TOKEN").is_ok_and(|token| !token.trim().is_empty())
    }

    /// Downloads each data set of which a requested file is not under the data directory yet.
    pub fn download_missing(&self, pipeline: &Pipeline) -> Result<()> {
        for Download { repository, revision, directory, patterns, .. } in
            pipeline.list_missing_downloads()?
        {
            let words =
                ["download", "--repository", &repository, "--revision", &revision, "--into"];
            let words = words.map(OsStr::new).into_iter().chain([directory.as_os_str()]);
            self.call(words.chain(patterns.iter().map(OsStr::new)))?;
        }
        Ok(())
    }

    /// Builds the client if need be, and runs one of its commands.
    pub fn call(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<()> {
        eprintln!("Starting the Hub client, which takes some minutes to build the first time.");
        let status = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["run", "--quiet", "--package", "xtask-hub", "--manifest-path"])
            .arg(workspace().join("Cargo.toml"))
            .args(["--", "--endpoint", &self.endpoint])
            .args(arguments)
            // Otherwise the client would send a token that some other tool has stored.
            .env("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
            .status()
            .context("cannot run cargo")?;
        Ok(Reported::unless_success(status)?)
    }
}

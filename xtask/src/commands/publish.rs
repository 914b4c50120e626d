//! `publish`.

use std::{ffi::OsStr, path::Path};

use anyhow::{Result, ensure};

use super::flags::ModelFlag;
use crate::{
    hub::Hub,
    setup::{Options, workspace},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("targets").args(["repository", "space"]).multiple(true))]
pub struct Publish {
    /// The model repository
    #[arg(long, value_name = "OWNER/NAME", value_parser = parse_repository_name)]
    repository: Option<String>,
    /// The Docker Space that serves the model
    #[arg(long, value_name = "OWNER/NAME", value_parser = parse_repository_name)]
    space: Option<String>,
    /// Upload, rather than only check
    #[arg(long, requires = "targets")]
    yes: bool,
    /// Accept a repository that is already public
    #[arg(long)]
    allow_public: bool,
    /// Accept a repository that holds files which this command did not upload
    #[arg(long)]
    allow_other_files: bool,
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten)]
    hub: Hub,
    #[command(flatten)]
    options: Options,
}

fn parse_repository_name(text: &str) -> Result<String> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let is_valid =
        |part: &str| part.starts_with(char::is_alphanumeric) && part.chars().all(allowed);
    let parts = text.split_once('/');
    ensure!(
        parts.is_some_and(|(owner, name)| is_valid(owner) && is_valid(name)),
        "expected OWNER/NAME"
    );
    Ok(text.to_owned())
}

impl Publish {
    pub fn run(self) -> Result<()> {
        let (repository, space, yes, hub) = (&self.repository, &self.space, &self.yes, &self.hub);
        let pipeline = self.options.open()?;
        ensure!(hub.has_token() || !yes, "set HF_TOKEN to a token that may write");
        let targets = [("--model", repository), ("--space", space)];
        let targets = targets.iter().filter_map(|(flag, name)| Some([*flag, name.as_deref()?]));
        let targets: Vec<_> = targets.flatten().collect();
        let flags = [
            ("--yes", *yes),
            ("--allow-public", self.allow_public),
            ("--allow-other-files", self.allow_other_files),
        ];
        let upload = |staged: &Path| {
            if !hub.has_token() || targets.is_empty() {
                println!(
                    "The Hub was not asked: that takes HF_TOKEN, and --repository or --space."
                );
                return Ok(());
            }
            let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag));
            let words = ["publish"].into_iter().chain(targets).chain(flags).chain(["--staged"]);
            hub.call(words.map(OsStr::new).chain([staged.as_os_str()]))
        };
        pipeline.publish(
            &self.model.resolve(&pipeline)?,
            space.as_ref().map(|_| workspace()),
            upload,
        )?;
        if !yes {
            println!("This was a dry run: pass --yes to upload.");
        }
        Ok(())
    }
}

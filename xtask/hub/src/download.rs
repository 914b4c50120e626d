//! Fetches the chosen files of a data set at a pinned commit: all of them, or none.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use globset::Glob;
use hf_hub::{HFClientSync, split_id};

#[derive(clap::Args)]
pub struct Arguments {
    /// The data set, as owner/name.
    #[arg(long)]
    repository: String,
    /// A commit hash, whole or shortened.
    #[arg(long)]
    revision: String,
    /// The directory that the files replace.
    #[arg(long)]
    into: PathBuf,
    /// Paths in the repository, in which `*` stands for any characters.
    #[arg(required = true)]
    patterns: Vec<String>,
}

pub fn run(client: &HFClientSync, arguments: &Arguments) -> Result<()> {
    let Arguments { repository, revision, .. } = arguments;
    download(client, arguments)
        .with_context(|| format!("cannot download {repository} at {revision}"))
}

fn download(client: &HFClientSync, arguments: &Arguments) -> Result<()> {
    let (owner, name) = split_id(&arguments.repository);
    let repository = client.dataset(owner, name);
    let info = repository.info().revision(&arguments.revision).send()?;
    // A branch may be named like a shortened hash.
    let commit = (info.sha.filter(|commit| commit.starts_with(&arguments.revision.to_lowercase())))
        .context("the Hub answered with another commit")?;
    let file_names: Vec<_> =
        info.siblings.into_iter().flatten().map(|file| file.rfilename).collect();

    let mut requested = BTreeSet::new();
    for pattern in &arguments.patterns {
        let pieces: Vec<_> = pattern.split('*').map(globset::escape).collect();
        let matcher = Glob::new(&pieces.join("*"))?.compile_matcher();
        let matching: Vec<_> = file_names.iter().filter(|path| matcher.is_match(path)).collect();
        ensure!(!matching.is_empty(), "no file matches {pattern:?}; it holds {file_names:?}");
        requested.extend(matching);
    }
    phishcheck_store::replace_directory(&arguments.into, |directory| {
        for path in requested {
            let inside = Path::new(path).components().all(|c| matches!(c, Component::Normal(_)));
            ensure!(inside, "the path {path:?} leads out of the directory");
            println!("Downloading {path:?} from {}", arguments.repository);
            repository
                .download_file()
                .filename(path)
                .revision(&commit)
                .local_dir(directory)
                .send()?;
        }
        Ok(())
    })
}

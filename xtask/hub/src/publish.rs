//! Uploads directories to private repositories, once every repository has passed its checks.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use hf_hub::{
    HFClientSync, HFError, HFRepositorySync, RepoType, RepoTypeAny,
    repository::{CommitOperation, RepoSibling},
    split_id,
};
use walkdir::WalkDir;

/// Names the files of the last upload, one a line: they are ours to replace or delete.
const FILE_LIST: &str = ".phishcheck-files";
/// The Hub puts this in every new repository.
const ATTRIBUTES: &str = ".gitattributes";

#[derive(clap::Args)]
pub struct Arguments {
    /// Holds the files to upload, under `model/` and `space/`.
    #[arg(long)]
    staged: PathBuf,
    /// The model repository, as owner/name.
    #[arg(long)]
    model: Option<String>,
    /// The Space, as owner/name.
    #[arg(long)]
    space: Option<String>,
    /// Upload, rather than only check.
    #[arg(long)]
    yes: bool,
    /// Accept a repository that is already public.
    #[arg(long)]
    allow_public: bool,
    /// Accept a repository that holds other files.
    #[arg(long)]
    allow_other_files: bool,
}

pub fn run(client: &HFClientSync, arguments: &Arguments) -> Result<()> {
    let targets = [(Kind::Model, &arguments.model), (Kind::Space, &arguments.space)];
    let plans = (targets.into_iter())
        .filter_map(|(kind, id)| Some((kind, id.as_deref()?)))
        .map(|(kind, id)| {
            Plan::check(client, kind, id, arguments)
                .with_context(|| format!("cannot publish to the {} {id}", kind.name()))
        })
        .collect::<Result<Vec<_>>>()?;
    for plan in plans {
        let (kind, id) = (plan.kind.name(), plan.repository.repo_path());
        if arguments.yes {
            plan.upload(client, &arguments.staged.join(kind))
                .with_context(|| format!("cannot upload to the {kind} {id}"))?;
            println!("Uploaded the {kind} {id}.");
        } else if plan.existing.is_some() {
            println!("The {kind} {id} exists and would be updated.");
        } else {
            println!("The {kind} {id} would be created, private.");
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Model,
    Space,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Space => "space",
        }
    }

    fn repository_type(self) -> RepoTypeAny {
        match self {
            Self::Model => RepoTypeAny::Model,
            Self::Space => RepoTypeAny::Space,
        }
    }
}

struct Existing {
    /// The commit that was checked. The upload fails if another has come since.
    head: Option<String>,
    /// The files that an earlier upload left.
    ours: BTreeSet<String>,
}

struct Plan {
    kind: Kind,
    repository: HFRepositorySync<RepoTypeAny>,
    existing: Option<Existing>,
}

impl Plan {
    fn check(client: &HFClientSync, kind: Kind, id: &str, arguments: &Arguments) -> Result<Self> {
        let (owner, name) = split_id(id);
        let repository = client.repository(kind.repository_type(), owner, name);
        let info = match kind {
            Kind::Model => (client.model(owner, name).info().send())
                .map(|info| (info.private, info.sha, info.siblings)),
            Kind::Space => (client.space(owner, name).info().send())
                .map(|info| (info.private, info.sha, info.siblings)),
        };
        let (private, head, siblings) = match info {
            Err(HFError::RepoNotFound { .. }) => {
                return Ok(Self { kind, repository, existing: None });
            }
            info => info?,
        };
        ensure!(
            private == Some(true) || arguments.allow_public,
            "it is public: make it private, or pass --allow-public"
        );
        let siblings: Vec<RepoSibling> = siblings.context("the Hub did not list its files")?;
        let mut held: BTreeSet<_> = siblings.into_iter().map(|file| file.rfilename).collect();
        held.remove(ATTRIBUTES);
        let mut ours = BTreeSet::new();
        if held.remove(FILE_LIST) {
            // Not through `repository`: in this call hf-hub 1.0 takes any kind for a model.
            let list = match kind {
                Kind::Model => file_list(&client.model(owner, name))?,
                Kind::Space => file_list(&client.space(owner, name))?,
            };
            ours.extend(list.lines().filter_map(|path| held.take(path)));
        }
        if let Some(first) = held.first() {
            ensure!(
                arguments.allow_other_files,
                "it holds {} files that this command did not upload, such as {first:?}: choose \
                 another name, or pass --allow-other-files to overwrite those of the same name",
                held.len()
            );
        }
        Ok(Self { kind, repository, existing: Some(Existing { head, ours }) })
    }

    fn upload(self, client: &HFClientSync, directory: &Path) -> Result<()> {
        let files = list_files(directory)?;
        let Existing { head, ours } = match self.existing {
            Some(existing) => existing,
            None => {
                // Without `exist_ok`: a repository that appeared since the check is unchecked.
                (client.create_repository().repo_id(&self.repository.repo_path()))
                    .repo_type(self.kind.repository_type())
                    .private(true)
                    .maybe_space_sdk((self.kind == Kind::Space).then_some("docker"))
                    .send()?;
                Existing { head: None, ours: BTreeSet::new() }
            }
        };
        let list: String = files.iter().flat_map(|path| [path, "\n"]).collect();
        let operations =
            (files.iter().map(|path| CommitOperation::add_file(path, directory.join(path))))
                .chain([CommitOperation::add_bytes(FILE_LIST, list)])
                .chain(ours.difference(&files).map(CommitOperation::delete));
        (self.repository.create_commit().operations(operations.collect()))
            .commit_message("Publish phishcheck")
            .maybe_parent_commit(head)
            .send()?;
        Ok(())
    }
}

fn file_list(repository: &HFRepositorySync<impl RepoType>) -> Result<String> {
    let list = repository.download_file_to_bytes().filename(FILE_LIST).send()?;
    Ok(String::from_utf8_lossy(&list).into_owned())
}

/// Every file under `directory`, as the Hub writes paths.
fn list_files(directory: &Path) -> Result<BTreeSet<String>> {
    let mut files = BTreeSet::new();
    for entry in WalkDir::new(directory) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let names =
                entry.path().strip_prefix(directory)?.iter().map(|name| name.to_string_lossy());
            files.insert(names.collect::<Vec<_>>().join("/"));
        }
    }
    Ok(files)
}

//! Lays out in `publish/` everything that an upload to the Hub would send, where it can be reviewed.

mod card;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use phishcheck_report::Report;
use phishcheck_store::{self as store, Digest, StoreError};

use crate::{
    Pipeline, PipelineError,
    error::Result,
    release::{CARD_FILE, MANIFEST_FILE, ReleaseManifest},
    run_metadata::CORPUS_FILE,
};

/// What building the `phishcheck` binary reads; Cargo needs every member of the workspace.
const SOURCE_PATHS: [&str; 5] = ["Cargo.toml", "Cargo.lock", "crates", "xtask", "benches"];

impl Pipeline {
    /// Stages the model in `model_directory` with its reports, and a Space if `checkout` names a git
    /// checkout of this project. It then calls `upload` on the staged directory, which stays locked.
    ///
    /// # Errors
    /// If a card is invalid, a model file has changed since the export, or `upload` fails.
    pub fn publish<E: From<PipelineError>>(
        &self,
        model_directory: &Path,
        checkout: Option<&Path>,
        upload: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        self.require_path(&model_directory.join(MANIFEST_FILE), "export")?;
        let (staged, _lock) = (self.output_path("publish"), self.lock_stage("publish")?);
        store::replace_directory(&staged, |new| {
            let files = list_model_files(model_directory)?;
            self.stage_model(model_directory, &files, &new.join("model"))?;
            checkout.map_or(Ok(()), |checkout| stage_space(checkout, &files, &new.join("space")))
        })?;
        self.log(format!(
            "The cards are valid. All that would be uploaded is in {}",
            staged.display()
        ));
        upload(&staged)
    }

    fn stage_model(&self, model: &Path, files: &[PathBuf], directory: &Path) -> Result<()> {
        copy_files(files, directory)?;
        // The corpus may have been rebuilt since the model was trained on it.
        let corpus = Some(model.join(CORPUS_FILE)).filter(|path| path.exists());
        let manifest = corpus.map(|path| store::read_json(&path)).transpose()?;
        let report = Report { manifest, ..self.gather_report(model)? };
        let reports = directory.join("reports");
        if let Some(manifest) = &report.manifest {
            store::write(&reports.join("data.md"), manifest.to_string())?;
        }
        // The misclassifications quote mail, and the arguments name local directories.
        let report = Report { misclassifications: None, arguments: String::new(), ..report };
        store::write(&reports.join("report.html"), report.html())?;
        copy_files(Some(self.experiment_log()).filter(|log| log.exists()).as_slice(), &reports)?;
        copy_files(std::slice::from_ref(&self.options.config_file), &directory.join("config"))?;
        copy_files(&[self.sources_file()], &directory.join("config/sources"))
    }
}

/// Lists the files in the model's manifest. Only the card may have changed since the export.
fn list_model_files(model: &Path) -> Result<Vec<PathBuf>> {
    check_card(&model.join(CARD_FILE), card::check_model)?;
    let mut files = vec![model.join(MANIFEST_FILE)];
    for (name, digest) in ReleaseManifest::read(model)?.files {
        let path = model.join(&name);
        let is_intact = name == CARD_FILE || Digest::of_file(&path)? == digest;
        ensure!(is_intact, "{} has changed since the export", path.display());
        files.push(path);
    }
    Ok(files)
}

fn stage_space(checkout: &Path, model_files: &[PathBuf], directory: &Path) -> Result<()> {
    let template = checkout.join("xtask/space");
    check_card(&template.join(CARD_FILE), card::check_space)?;
    copy_files(&[template.join(CARD_FILE), template.join("Dockerfile")], directory)?;
    copy_files(model_files, &directory.join("model"))?;
    // Only what git tracks, so that no mail or secret in the working tree is uploaded.
    let mut git = Command::new("git");
    let output =
        (git.args(["ls-files", "-z"]).args(SOURCE_PATHS).current_dir(checkout).output())
            .map_err(PipelineError::context("cannot run git to list the Space's source files"))?;
    ensure!(output.status.success(), "{} is not a git checkout", checkout.display());
    for path in String::from_utf8_lossy(&output.stdout).split_terminator('\0') {
        copy_files(
            &[checkout.join(path)],
            &directory.join("source").join(path).with_file_name(""),
        )?;
    }
    Ok(())
}

fn check_card(path: &Path, check: fn(&str) -> Result<()>) -> Result<()> {
    let card = fs::read_to_string(path).map_err(StoreError::reading(path))?;
    check(&card).map_err(PipelineError::context(format!(
        "the Hub would reject the card {}",
        path.display()
    )))
}

fn copy_files(files: &[PathBuf], directory: &Path) -> Result<()> {
    for file in files {
        let target = directory.join(file.file_name().unwrap_or_default());
        (fs::create_dir_all(directory).and_then(|()| fs::copy(file, target)))
            .map_err(PipelineError::context(format!("cannot copy {}", file.display())))?;
    }
    Ok(())
}

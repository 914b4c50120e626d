//! A loaded configuration, and the layout of its output directory.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use phishcheck_corpus::{Corpus, CorpusConfig};
use phishcheck_encoder_burn::DeviceChoice;
use toml::Table;

use crate::{
    Interrupt, Override, PipelineError,
    config::Config,
    error::Result,
    overrides::{apply_overrides, read_toml},
};

/// The arguments of [`Pipeline::open`]. Each optional path replaces the configuration's.
#[derive(Clone)]
#[non_exhaustive]
pub struct PipelineOptions {
    /// A file such as `config/compact.toml`.
    pub config_file: PathBuf,
    /// The directory of every stage's output.
    pub output_directory: PathBuf,
    /// The sources file.
    pub sources_file: Option<PathBuf>,
    /// The directory that holds the sources.
    pub data_directory: Option<PathBuf>,
    /// A tokenizer and encoder that replace the tokenizer and pretraining stages.
    pub pretrained_directory: Option<PathBuf>,
    /// Changes to the configuration, applied in order.
    pub overrides: Vec<Override>,
    /// Where to compute. Default: the CPU.
    pub device: DeviceChoice,
    /// Follows the name of each `cargo xtask` command that a message suggests.
    pub command_arguments: String,
    /// Receives each stage's progress and results as text. Default: a `tracing` event.
    pub on_message: Arc<dyn Fn(&str) + Send + Sync>,
    /// Whether training shows its progress on standard error. Default: no.
    pub show_progress: bool,
    /// Pauses training on request.
    pub interrupt: Arc<Interrupt>,
}

impl PipelineOptions {
    /// The default options for a configuration and an output directory.
    pub fn new(config_file: impl Into<PathBuf>, output_directory: impl Into<PathBuf>) -> Self {
        Self {
            config_file: config_file.into(),
            output_directory: output_directory.into(),
            sources_file: None,
            data_directory: None,
            pretrained_directory: None,
            overrides: Vec::new(),
            device: DeviceChoice::Cpu,
            command_arguments: String::new(),
            on_message: Arc::new(|message| tracing::info!("{message}")),
            show_progress: false,
            interrupt: Arc::default(),
        }
    }
}

/// A validated configuration and its output directory. It computes on rayon's current pool.
#[derive(Clone)]
pub struct Pipeline {
    pub(crate) config: Config,
    pub(crate) options: PipelineOptions,
    /// The configuration before any override.
    table: Table,
}

impl Pipeline {
    /// Reads and validates the configuration. It reads no other file and writes none.
    ///
    /// # Errors
    /// If the file is unreadable, or a key is unknown or has an invalid value.
    pub fn open(options: PipelineOptions) -> Result<Self> {
        // First without overrides, so that an error in the file is reported with its line.
        read_toml::<Config>(&options.config_file)?;
        let table = read_toml(&options.config_file)?;
        Ok(Self { config: build_config(&options, &table, &[])?, options, table })
    }

    /// The same pipeline with `changes`, over which the options' overrides still win.
    pub(crate) fn with_changes(&self, changes: &[Override]) -> Result<Self> {
        Ok(Self { config: build_config(&self.options, &self.table, changes)?, ..self.clone() })
    }

    /// The directory of the exported model.
    pub fn model_directory(&self) -> PathBuf {
        self.output_path("model")
    }

    /// The stem of the configuration's file name.
    pub(crate) fn name(&self) -> String {
        self.options.config_file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn log(&self, message: impl Display) {
        (self.options.on_message)(&message.to_string());
    }

    /// Resolves a path of the configuration, which is relative to the configuration's directory.
    pub(crate) fn resolve_path(&self, path: &Path) -> PathBuf {
        self.options.config_file.with_file_name("").join(path)
    }

    pub(crate) fn sources_file(&self) -> PathBuf {
        self.options.sources_file.clone().unwrap_or_else(|| self.resolve_path(&self.config.sources))
    }

    pub(crate) fn data_directory(&self) -> Result<PathBuf> {
        let configured = || Some(self.resolve_path(self.config.data.as_ref()?));
        self.options.data_directory.clone().or_else(configured).ok_or_else(|| {
            invalid!("{} names no data directory: pass --data", self.options.config_file.display())
        })
    }

    pub(crate) fn domain_directory(&self) -> Result<PathBuf> {
        let configured = self.config.evidence.as_ref().and_then(|table| table.domains.as_ref());
        configured.map(|path| self.resolve_path(path)).ok_or_else(|| {
            let file = self.options.config_file.display();
            invalid!("{file} names no directory of domain lists: pass --domains")
        })
    }

    pub(crate) fn pretrained_directory(&self) -> Option<PathBuf> {
        let configured = || Some(self.resolve_path(self.config.pretrained.as_ref()?));
        self.options.pretrained_directory.clone().or_else(configured)
    }

    /// A file or directory in the output directory.
    pub(crate) fn output_path(&self, name: &str) -> PathBuf {
        self.options.output_directory.join(name)
    }

    pub(crate) fn finetune_directory(&self, run: &str) -> PathBuf {
        self.output_path("finetune").join(run)
    }

    pub(crate) fn experiment_log(&self) -> PathBuf {
        self.output_path("experiments.jsonl")
    }

    /// The command line that runs `command` with this pipeline's options.
    pub(crate) fn format_command(&self, command: &str) -> String {
        format!("cargo xtask {command} {}", self.options.command_arguments).trim_end().to_owned()
    }

    /// Fails, naming the `command` that creates it, unless `path` exists.
    pub(crate) fn require_path(&self, path: &Path, command: &str) -> Result<()> {
        if path.exists() {
            return Ok(());
        }
        let command = self.format_command(command);
        Err(PipelineError::MissingInput { path: path.to_owned(), command })
    }

    pub(crate) fn load_corpus_config(&self) -> Result<CorpusConfig> {
        Ok(CorpusConfig::load(&self.sources_file())?)
    }

    /// Opens the corpus as it was last built.
    pub(crate) fn open_corpus(&self) -> Result<Corpus> {
        let directory = self.output_path("corpus");
        self.require_path(&directory, "corpus")?;
        Ok(Corpus::open(&directory)?)
    }

    /// Opens the corpus, if it has been built.
    pub(crate) fn find_corpus(&self) -> Result<Option<Corpus>> {
        self.output_path("corpus").exists().then(|| self.open_corpus()).transpose()
    }

    /// Opens the corpus, and checks that it has every source that the configuration weights.
    pub(crate) fn open_weighted_corpus(&self) -> Result<Corpus> {
        let corpus = self.open_corpus()?;
        for weighting in self.config.sample_weightings() {
            weighting.check_names(corpus.manifest())?;
        }
        Ok(corpus)
    }
}

fn build_config(options: &PipelineOptions, table: &Table, changes: &[Override]) -> Result<Config> {
    let is_overridden = !changes.is_empty() || !options.overrides.is_empty();
    let suffix = if is_overridden { ", as overridden" } else { "" };
    apply_overrides::<Config>(table.clone(), changes.iter().chain(&options.overrides))
        .and_then(|config| config.validate().map(|()| config))
        .map_err(PipelineError::context(format!("{}{suffix}", options.config_file.display())))
}

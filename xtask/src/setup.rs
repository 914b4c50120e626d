//! The options that every stage takes.

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use phishcheck_encoder_burn::DeviceChoice;
use phishcheck_pipeline::{Override, Pipeline, PipelineOptions};

use crate::{back_end, exit};

/// The root of the checkout that built this program, which only defaults and cargo commands use.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Options of every stage")]
pub struct Options {
    /// The configuration [default: config/fixture.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A sources file in place of the configuration's
    #[arg(long, value_name = "FILE")]
    sources: Option<PathBuf>,
    /// The directory that holds the sources
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The directory of domain lists, for the model's evidence
    #[arg(long, value_name = "DIR")]
    domains: Option<PathBuf>,
    /// The output directory [default: runs/ and the configuration's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// An encoder made elsewhere: a pretraining run, an import, a model directory, or a directory of
    /// tokenizer.json and one safetensors file
    #[arg(long, value_name = "DIR")]
    pretrained: Option<PathBuf>,
    /// Where to compute: cpu, cuda or wgpu
    #[arg(long, default_value = "cpu")]
    device: DeviceChoice,
    /// CPU threads [default: one per core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Change a key of the configuration; may be repeated
    #[arg(long, value_name = "TABLE.KEY=VALUE")]
    set: Vec<Override>,
    /// Remove a key or a table from the configuration; may be repeated
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
}

impl Options {
    /// Reads the configuration, opens the device and sizes the thread pool.
    pub fn open(self) -> Result<Pipeline> {
        self.open_with([])
    }

    /// Like [`Self::open`], with the overrides of a command's own flags on top.
    pub fn open_with(self, flags: impl IntoIterator<Item = Override>) -> Result<Pipeline> {
        let command_arguments = self.format_arguments();
        let config = self.config.unwrap_or_else(|| workspace().join("config/fixture.toml"));
        let default_output =
            || workspace().join("runs").join(config.file_stem().unwrap_or_default());
        let mut options = PipelineOptions::new(&config, self.out.unwrap_or_else(default_output));
        let unset = self.unset.into_iter().map(Override::unset);
        // Absolute, since a path in the configuration is relative to its file.
        let domains = self.domains.map(std::path::absolute).transpose()?;
        let domains =
            domains.map(|path| Override::set("evidence.domains", &*path.to_string_lossy()));
        options.overrides = unset.chain(self.set).chain(domains).chain(flags).collect();
        options.sources_file = self.sources;
        options.data_directory = self.data;
        options.pretrained_directory = self.pretrained;
        options.device = self.device;
        options.command_arguments = command_arguments;
        options.on_message = Arc::new(|message| println!("{message}"));
        options.show_progress = true;
        options.interrupt = exit::INTERRUPT.clone();
        let pipeline = Pipeline::open(options)?;

        back_end::open(self.device)?;
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
        }
        Ok(pipeline)
    }

    /// Whether any domain lists would come from the user, not from the default configuration.
    pub fn names_domain_lists(&self) -> bool {
        self.domains.is_some() || self.config.is_some()
    }

    /// The options that give another command the same configuration, mail, directory and device.
    fn format_arguments(&self) -> String {
        let paths = [
            ("config", &self.config),
            ("sources", &self.sources),
            ("data", &self.data),
            ("domains", &self.domains),
            ("pretrained", &self.pretrained),
            ("out", &self.out),
        ];
        let arguments = (paths.iter())
            .filter_map(|(flag, path)| Some((*flag, path.as_ref()?.display().to_string())))
            .chain((self.device != DeviceChoice::Cpu).then(|| ("device", self.device.to_string())))
            .chain(self.unset.iter().map(|key| ("unset", key.clone())))
            .chain(self.set.iter().map(|change| ("set", change.to_string())))
            .map(|(flag, value)| format!("--{flag} {}", quote_for_shell(value)));
        arguments.collect::<Vec<_>>().join(" ")
    }
}

fn quote_for_shell(word: String) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "-_./:=".contains(letter));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

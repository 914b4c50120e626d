//! The options that configure a detector, shared by the commands that score messages.

use std::{num::NonZeroUsize, path::PathBuf};

use phishcheck::{DEFAULT_THRESHOLD, Detector, Device, Error, Profile};

/// Flatten this into a command's arguments.
#[derive(clap::Args)]
#[command(next_help_heading = "Detector")]
pub struct DetectorArgs {
    /// A model directory to use instead of the built-in model
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// A client's profile: its corrections, domains, staff and vendors
    #[arg(long, value_name = "DIR")]
    profile: Option<PathBuf>,
    /// A read-only profile for all clients. Where the two differ, --profile wins
    #[arg(long, value_name = "DIR")]
    shared_profile: Option<PathBuf>,
    /// Flag mail from this probability of "unwanted"
    #[arg(long, value_name = "P", default_value_t = DEFAULT_THRESHOLD, value_parser = parse_probability)]
    threshold: f64,
    /// Where the model runs: cpu, cuda or wgpu
    #[arg(long, value_name = "D", default_value = "cpu")]
    device: Device,
    /// How many threads parse and score mail [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

fn parse_probability(text: &str) -> Result<f64, &'static str> {
    let probability = text.parse().ok().filter(|value| (0.0..=1.0).contains(value));
    probability.ok_or("expected a number from 0 to 1")
}

impl DetectorArgs {
    /// Builds a detector. A `--profile` must exist, so that a mistyped path is an error.
    pub fn build_detector(self) -> Result<Detector, Error> {
        self.build(Profile::open)
    }

    /// Builds a detector that stores corrections. A new `--profile` is created.
    pub fn build_writable_detector(self) -> Result<Detector, Error> {
        self.build(Profile::open_or_create)
    }

    fn build(self, open_profile: fn(PathBuf) -> Result<Profile, Error>) -> Result<Detector, Error> {
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        let mut options =
            Detector::options().threshold(self.threshold).device(self.device).threads(threads);
        if let Some(directory) = self.model {
            options = options.model(directory);
        }
        if let Some(directory) = self.shared_profile {
            options = options.shared_profile(Profile::open(directory)?);
        }
        if let Some(directory) = self.profile {
            options = options.profile(open_profile(directory)?);
        }
        options.build()
    }
}

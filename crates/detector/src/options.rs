//! The builder of a [`Detector`].

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr, sync::Arc};

use phishcheck_model::{DeviceChoice, Model};
use rayon::ThreadPoolBuilder;

use crate::{DEFAULT_THRESHOLD, Detector, Error, Profile, stream};

/// Where the encoder runs. The GPU back ends require the feature of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU.
    #[default]
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// Any GPU, through Vulkan, Metal or DirectX.
    Wgpu,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.trim().to_ascii_lowercase().as_str() {
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda),
            "wgpu" => Ok(Self::Wgpu),
            _ => Err(Error::UnknownDevice(name.to_owned())),
        }
    }
}

/// Builds a [`Detector`]; start from [`Detector::options`].
///
/// ```
/// # #[cfg(feature = "builtin")] {
/// let detector = phishcheck::Detector::options().threshold(0.8).threads(2).build()?;
/// assert_eq!(detector.threshold(), 0.8);
/// # }
/// # Ok::<(), phishcheck::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Options {
    model: ModelSource,
    profile: Option<Profile>,
    shared_profile: Option<Profile>,
    threshold: Option<f64>,
    thread_count: Option<NonZeroUsize>,
    device: Device,
}

#[derive(Debug, Default)]
enum ModelSource {
    #[default]
    Builtin,
    Directory(PathBuf),
    Loaded(Arc<Model>),
}

impl Options {
    /// Loads the model in `directory` instead of the built-in one.
    pub fn model(self, directory: impl Into<PathBuf>) -> Self {
        Self { model: ModelSource::Directory(directory.into()), ..self }
    }

    /// Uses a model that is already loaded. It stays on its device, whatever [`Options::device`] is.
    pub fn loaded_model(self, model: impl Into<Arc<Model>>) -> Self {
        Self { model: ModelSource::Loaded(model.into()), ..self }
    }

    /// Applies one client's profile.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Also applies a profile that all clients share: see [`Detector::with_shared_profile`].
    pub fn shared_profile(self, profile: Profile) -> Self {
        Self { shared_profile: Some(profile), ..self }
    }

    /// Flags a message from this probability of "unwanted". The default is [`DEFAULT_THRESHOLD`].
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Gives the detector its own pool of `thread_count` threads. With 0, the default, it uses the
    /// global rayon pool.
    pub fn threads(self, thread_count: usize) -> Self {
        Self { thread_count: NonZeroUsize::new(thread_count), ..self }
    }

    /// Runs the encoder on `device`. The default is [`Device::Cpu`].
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Loads the model and starts the thread pool.
    ///
    /// # Errors
    ///
    /// Fails if the threshold is outside `0.0..=1.0`, the threads cannot start, or the model is
    /// missing, corrupt or cannot run on the device.
    pub fn build(self) -> Result<Detector, Error> {
        let threshold = self.threshold.unwrap_or(DEFAULT_THRESHOLD);
        if !(0.0..=1.0).contains(&threshold) {
            return Err(Error::Threshold(threshold));
        }
        let build_pool = |count: NonZeroUsize| {
            ThreadPoolBuilder::new().num_threads(count.get()).build().map(Arc::new)
        };
        let pool = self.thread_count.map(build_pool).transpose();
        let pool = pool.map_err(|cause| Error::Threads(cause.into()))?;
        let model = stream::run_in_pool(pool.as_deref(), || load_model(self.model, self.device))?;
        tracing::debug!(model = model.id(), threshold, "detector built");
        Ok(Detector {
            model,
            profile: self.profile,
            shared_profile: self.shared_profile,
            threshold,
            pool,
            cancellation: None,
        })
    }
}

fn load_model(source: ModelSource, device: Device) -> Result<Arc<Model>, Error> {
    let device = match device {
        Device::Cpu => DeviceChoice::Cpu,
        Device::Cuda => DeviceChoice::Cuda,
        Device::Wgpu => DeviceChoice::Wgpu,
    };
    match source {
        ModelSource::Loaded(model) => Ok(model),
        ModelSource::Directory(directory) => Model::load_on(&directory, device)
            .map(Arc::new)
            .map_err(|cause| Error::Model { directory, source: cause.into() }),
        #[cfg(feature = "builtin")]
        ModelSource::Builtin => Model::from_files(crate::builtin::model_files(), device)
            .map(Arc::new)
            .map_err(|cause| Error::BuiltinModel(cause.into())),
        #[cfg(not(feature = "builtin"))]
        ModelSource::Builtin => Err(Error::NoModel),
    }
}

//! Device selection.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A back end that the user can select.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// The CPU, with fused kernels.
    #[default]
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
    /// The best GPU that Vulkan, Metal or DirectX offers.
    Wgpu,
}

/// A device name is unknown, or the device cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum DeviceError {
    #[error("{0:?} is not a device: use cpu, cuda or wgpu")]
    Unknown(String),
    #[error("the {0} back end is not compiled into this build: build with `--features {0}`")]
    NotCompiled(DeviceChoice),
    #[error("the {0} device is not available")]
    Unavailable(DeviceChoice, #[source] Box<dyn std::error::Error + Send + Sync>),
}

impl DeviceChoice {
    /// The value of `--device`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for DeviceChoice {
    type Err = DeviceError;

    fn from_str(name: &str) -> Result<Self, DeviceError> {
        let all = [Self::Cpu, Self::Cuda, Self::Wgpu];
        let named = all.into_iter().find(|device| device.name().eq_ignore_ascii_case(name));
        named.ok_or_else(|| DeviceError::Unknown(name.to_owned()))
    }
}

//! Opens a GPU. burn panics at the first tensor on an absent device, so this probes it first.

use burn::tensor::Device;
use cubecl::config::{
    CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig, streaming::StreamPolicy,
};
use cubecl::device::DeviceUnavailable;

/// A GPU, its driver or its toolkit is missing.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct OpenError {
    message: &'static str,
    source: Option<DeviceUnavailable>,
}

impl OpenError {
    fn with_message(message: &'static str) -> impl Fn(DeviceUnavailable) -> Self {
        move |source| Self { message, source: Some(source) }
    }
}

/// Opens the first NVIDIA GPU.
///
/// # Errors
/// If there is no such GPU, no driver, no NVRTC or no CUDA headers.
#[cfg(feature = "cuda")]
pub fn open_cuda() -> Result<Device, OpenError> {
    cubecl::Device::cuda(0)
        .map_err(OpenError::with_message("no NVIDIA GPU with a working driver was found"))?;
    #[allow(unsafe_code, reason = "it only tries to open the library")]
    let has_compiler = unsafe { cudarc::nvrtc::sys::is_culib_present() };
    if !has_compiler {
        let message = "CUDA's run-time compiler (libnvrtc) is not on the library path";
        return Err(OpenError { message, source: None });
    }
    let root = cubecl::cuda::install::cuda_path();
    if !root.is_some_and(|root| root.join("include/cuda_runtime.h").is_file()) {
        let message =
            "CUDA's headers were not found: set CUDA_PATH to the directory above `include`";
        return Err(OpenError { message, source: None });
    }
    Ok(Device::cuda(0))
}

/// Opens the GPU that wgpu prefers.
///
/// # Errors
/// If no driver offers one.
#[cfg(feature = "wgpu")]
pub fn open_wgpu() -> Result<Device, OpenError> {
    let device = cubecl::Device::wgpu(Default::default());
    let device = device
        .map_err(OpenError::with_message("no Vulkan, Metal or DirectX driver offers a GPU"))?;
    Ok(Device::new(burn::backend::DispatchDevice::Cube(device)))
}

/// Sets CubeCL's process-wide configuration: one stream, and a disk cache of compiled kernels and
/// autotune results. It is for a binary to call before it opens a device, and has no effect if
/// CubeCL is already configured.
pub fn configure_runtime() {
    let mut config = CubeClRuntimeConfig::default().override_from_env();
    // A stream for each thread would mean a memory pool for each thread.
    config.streaming.policy = StreamPolicy::Single;
    config.compilation.cache = true;
    config.environment.path = CacheConfig::Global;
    CubeClRuntimeConfig::try_set(config);
}

//! Opens the burn device of a [`DeviceChoice`].

use burn::tensor::Device;
use phishcheck_encoder::{DeviceChoice, DeviceError};

/// Opens the device, without autodiff. It never falls back to another device.
///
/// # Errors
/// If its back end is not compiled in, or its hardware, driver or toolkit is missing.
pub fn open_device(choice: DeviceChoice) -> Result<Device, DeviceError> {
    let opened = match choice {
        DeviceChoice::Cpu => Ok(Device::flex()),
        #[cfg(feature = "cuda")]
        DeviceChoice::Cuda => phishcheck_gpu::open_cuda().map_err(Into::into),
        #[cfg(feature = "wgpu")]
        DeviceChoice::Wgpu => phishcheck_gpu::open_wgpu().map_err(Into::into),
        #[cfg(not(all(feature = "cuda", feature = "wgpu")))]
        _ => return Err(DeviceError::NotCompiled(choice)),
    };
    opened.map_err(|reason| DeviceError::Unavailable(choice, reason))
}

//! Loads the transformer for a device. Only a GPU needs burn.

use phishcheck_encoder::{
    Cpu, CpuClassifier, DeviceChoice, DeviceError, EncoderConfig, Head, SequenceClassifier,
    WeightsError, WeightsFile,
};

/// The loaded classifier, and the name of a tensor in the file that it does not use.
pub(crate) struct LoadedClassifier {
    pub classifier: Box<dyn SequenceClassifier>,
    pub unused_tensor: Option<String>,
}

/// An opened device.
pub(crate) enum Backend {
    Cpu,
    #[cfg(feature = "gpu")]
    Gpu(phishcheck_encoder_burn::Device),
}

impl Backend {
    pub fn open(device: DeviceChoice) -> Result<Self, DeviceError> {
        match device {
            DeviceChoice::Cpu => Ok(Self::Cpu),
            #[cfg(feature = "gpu")]
            _ => phishcheck_encoder_burn::open_device(device).map(Self::Gpu),
            #[cfg(not(feature = "gpu"))]
            _ => Err(DeviceError::NotCompiled(device)),
        }
    }

    /// With `int8`, the blocks run in int8 on the CPU and in bf16 on a GPU.
    pub fn load_classifier(
        &self,
        weights: &[u8],
        config: EncoderConfig,
        head: Head,
        int8: bool,
    ) -> Result<LoadedClassifier, WeightsError> {
        match self {
            Self::Cpu => {
                let mut file = WeightsFile::parse(weights)?;
                let classifier =
                    Box::new(CpuClassifier::load(&mut file, config, head, int8, Cpu::detect())?);
                let unused_tensor = file.unused().next().map(|(name, _)| name.to_owned());
                Ok(LoadedClassifier { classifier, unused_tensor })
            }
            #[cfg(feature = "gpu")]
            Self::Gpu(device) => {
                use phishcheck_encoder_burn::{BurnClassifier, ComputeDtype, Weights};
                let mut file = Weights::parse(weights, device)?;
                let dtype = if int8 { ComputeDtype::Bf16 } else { ComputeDtype::F32 };
                let classifier =
                    Box::new(BurnClassifier::new(file.classifier(config, head)?, dtype));
                let unused_tensor = file.unused().next().map(|(name, _)| name.to_owned());
                Ok(LoadedClassifier { classifier, unused_tensor })
            }
        }
    }
}

/// Sets the GPU runtime's process-wide configuration: one stream, and a disk cache of compiled
/// kernels. A binary calls it before it loads a model. It does nothing in a build without a GPU
/// back end.
pub fn configure_gpu_runtime() {
    #[cfg(feature = "gpu")]
    phishcheck_encoder_burn::configure_gpu_runtime();
}

//! Conversion between burn modules and weights files.

use burn::{
    module::{Module, ModuleVisitor, Param},
    tensor::{Device, Tensor, TensorData},
};
use phishcheck_encoder::{ClassifierWeights, NamedTensor, WeightsFile, serialize_tensors};

use crate::{
    Classifier, Encoder, EncoderConfig, Head, MaskedLm, Precision, WeightsError,
    gpu::with_gpu_lock,
    parameters::{Initial, Source},
};

/// The tensors of a safetensors file, from which to build a network.
#[derive(Debug)]
pub struct Weights<'a> {
    file: WeightsFile<'a>,
    device: Device,
}

impl<'a> Weights<'a> {
    /// Reads the file's index. Networks are built on `device`.
    ///
    /// # Errors
    /// If `bytes` is not a safetensors file.
    pub fn parse(bytes: &'a [u8], device: &Device) -> Result<Self, WeightsError> {
        Ok(Self { file: WeightsFile::parse(bytes)?, device: device.clone() })
    }

    /// The name and shape of each tensor that no network built so far has taken.
    pub fn unused(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.file.unused()
    }

    /// The encoder of a classifier or language model. With fewer layers in `shape`, the first ones.
    ///
    /// # Errors
    /// If `shape` is invalid, or a tensor is missing, not finite, or of another shape or type.
    pub fn encoder(&mut self, shape: EncoderConfig) -> Result<Encoder, WeightsError> {
        shape.validate()?;
        Encoder::build(self, shape)
    }

    /// Builds a classifier.
    ///
    /// # Errors
    /// As [`Weights::encoder`].
    pub fn classifier(
        &mut self,
        shape: EncoderConfig,
        head: Head,
    ) -> Result<Classifier, WeightsError> {
        let encoder = self.encoder(shape)?;
        Classifier::build(self, encoder, head)
    }

    /// Builds a masked language model.
    ///
    /// # Errors
    /// As [`Weights::encoder`].
    pub fn masked_lm(&mut self, shape: EncoderConfig) -> Result<MaskedLm, WeightsError> {
        let encoder = self.encoder(shape)?;
        MaskedLm::build(self, encoder)
    }
}

impl Source for Weights<'_> {
    type Error = WeightsError;

    fn parameter<const D: usize>(
        &mut self,
        name: &str,
        shape: [usize; D],
        _: Initial,
    ) -> Result<Param<Tensor<D>>, WeightsError> {
        let values = TensorData::new(self.file.take(name, &shape)?, shape);
        Ok(with_gpu_lock(&self.device, || Param::from_data(values, &self.device)))
    }
}

/// A [`Classifier`] or [`MaskedLm`] as a safetensors file that PyTorch can load.
pub fn to_safetensors(network: &impl Module, precision: Precision) -> Vec<u8> {
    serialize_tensors(&collect_tensors(network), precision)
}

impl From<Classifier> for ClassifierWeights {
    fn from(classifier: Classifier) -> Self {
        let (config, head) = (classifier.encoder.shape(), classifier.head_shape());
        Self { config, head, tensors: collect_tensors(&classifier) }
    }
}

fn collect_tensors(network: &impl Module) -> Vec<NamedTensor> {
    let mut collector = Collector::default();
    network.visit(&mut collector);
    collector.tensors
}

#[derive(Default)]
struct Collector {
    path: Vec<String>,
    tensors: Vec<NamedTensor>,
}

impl ModuleVisitor for Collector {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        let tensor = parameter.val();
        let (name, shape) = (self.path.join("."), tensor.dims().to_vec());
        let values = tensor.into_data().try_into_vec::<f32>().expect("parameters are f32");
        self.tensors.push(NamedTensor { name, shape, values });
    }
}

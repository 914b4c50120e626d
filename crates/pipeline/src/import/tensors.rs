//! The tensors of a safetensors file or of a PyTorch checkpoint. No code in the file is run.

use std::{collections::BTreeMap, path::Path};

use pytorch_reader::{DType, PytorchReader};
use safetensors::{Dtype, SafeTensors};

use crate::{
    PipelineError,
    error::{Cause, Result},
};

pub struct Tensor {
    /// `None` for a type that no weight has.
    pub dtype: Option<Dtype>,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// By the file's own names.
pub struct Tensors(pub BTreeMap<String, Tensor>);

impl Tensors {
    /// With a `key`, only the tensors under it, and without it in their names.
    pub fn read(path: &Path, key: Option<&str>) -> Result<Self> {
        let prefix = key.map(|key| format!("{}.", key.trim_end_matches('.'))).unwrap_or_default();
        let is_safetensors =
            path.extension().is_some_and(|end| end.eq_ignore_ascii_case("safetensors"));
        let read = if is_safetensors { Self::read_safetensors } else { Self::read_pytorch };
        let tensors = read(path, &prefix)
            .map_err(PipelineError::context(format!("cannot read {}", path.display())))?;
        let location = key.map(|key| format!(" under {key:?}")).unwrap_or_default();
        ensure!(!tensors.0.is_empty(), "{} holds no tensor{location}", path.display());
        Ok(tensors)
    }

    fn read_safetensors(path: &Path, prefix: &str) -> Result<Self, Cause> {
        let bytes = std::fs::read(path)?;
        let mut tensors = BTreeMap::new();
        for (name, view) in SafeTensors::deserialize(&bytes)?.iter() {
            let Some(name) = name.strip_prefix(prefix) else { continue };
            let dtype =
                [Dtype::F32, Dtype::BF16, Dtype::F16].into_iter().find(|&d| d == view.dtype());
            let tensor =
                Tensor { dtype, shape: view.shape().to_vec(), bytes: view.data().to_vec() };
            tensors.insert(name.to_owned(), tensor);
        }
        Ok(Self(tensors))
    }

    fn read_pytorch(path: &Path, prefix: &str) -> Result<Self, Cause> {
        let mut tensors = BTreeMap::new();
        for (name, stored) in PytorchReader::new(path)?.tensors() {
            let Some(name) = name.strip_prefix(prefix) else { continue };
            let dtype = match stored.dtype() {
                DType::F32 => Some(Dtype::F32),
                DType::BF16 => Some(Dtype::BF16),
                DType::F16 => Some(Dtype::F16),
                _ => None,
            };
            let tensor = Tensor { dtype, shape: stored.shape().to_vec(), bytes: stored.read()? };
            tensors.insert(name.to_owned(), tensor);
        }
        Ok(Self(tensors))
    }
}

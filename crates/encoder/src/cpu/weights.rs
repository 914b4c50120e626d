//! Layers in the form that the CPU kernels read.

use std::{borrow::Cow, sync::Arc};

use phishcheck_kernels::{Cpu, Int8Weights};

use crate::{WeightsError, WeightsFile, layers::LayerSource, weights::StoredTensor};

#[derive(Debug)]
pub(super) enum Linear {
    F32 { weight: Vec<f32>, bias: Vec<f32> },
    Int8(Int8Weights),
}

impl Linear {
    pub fn outputs(&self) -> usize {
        match self {
            Self::F32 { bias, .. } => bias.len(),
            Self::Int8(weights) => weights.outputs(),
        }
    }

    /// The weight matrix, with one row for each output.
    pub fn to_f32(&self) -> Cow<'_, [f32]> {
        match self {
            Self::F32 { weight, .. } => weight.into(),
            Self::Int8(weights) => weights.dequantise().into(),
        }
    }
}

#[derive(Debug)]
pub(super) struct LayerNorm {
    pub gamma: Vec<f32>,
    pub beta: Vec<f32>,
}

pub(super) struct Loader<'a, 'file> {
    pub file: &'a mut WeightsFile<'file>,
    pub cpu: Cpu,
    pub int8: bool,
}

impl LayerSource for Loader<'_, '_> {
    type Linear = Arc<Linear>;
    type LayerNorm = Arc<LayerNorm>;
    /// A message reads few rows, so the table stays in its stored precision.
    type Embedding = StoredTensor<'static>;
    type Error = WeightsError;

    fn linear(
        &mut self,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Arc<Linear>, WeightsError> {
        let weight = self.file.take(&format!("{name}.weight"), &[outputs, inputs])?;
        let bias = self.file.take(&format!("{name}.bias"), &[outputs])?;
        Ok(Arc::new(match self.int8 {
            true => Linear::Int8(Int8Weights::new(self.cpu, &weight, &bias)),
            false => Linear::F32 { weight, bias },
        }))
    }

    fn layer_norm(&mut self, name: &str, size: usize) -> Result<Arc<LayerNorm>, WeightsError> {
        Ok(Arc::new(LayerNorm {
            gamma: self.file.take(&format!("{name}.weight"), &[size])?,
            beta: self.file.take(&format!("{name}.bias"), &[size])?,
        }))
    }

    fn embedding(
        &mut self,
        name: &str,
        rows: usize,
        size: usize,
    ) -> Result<Self::Embedding, WeightsError> {
        Ok(self.file.take_stored(&format!("{name}.weight"), &[rows, size])?.into_owned())
    }
}

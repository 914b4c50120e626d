//! The layers that hold parameters, laid out and named as in PyTorch.

use burn::{
    module::{Module, Param},
    tensor::Tensor,
};
use phishcheck_encoder::layers::LayerSource;

use crate::parameters::{Initial, Source};

/// A dense layer.
#[derive(Module, Debug)]
pub struct Linear {
    /// A row for each output.
    pub weight: Param<Tensor<2>>,
    /// A value for each output.
    pub bias: Param<Tensor<1>>,
}

/// Layer normalisation.
#[derive(Module, Debug)]
pub struct LayerNorm {
    /// The scale, gamma.
    pub weight: Param<Tensor<1>>,
    /// The shift, beta.
    pub bias: Param<Tensor<1>>,
}

/// A table of vectors.
#[derive(Module, Debug)]
pub struct Embedding {
    /// A row for each id.
    pub weight: Param<Tensor<2>>,
}

/// Builds layers from the parameters of `S`.
pub(crate) struct Layers<'a, S>(pub &'a mut S);

impl<S: Source> LayerSource for Layers<'_, S> {
    type Linear = Linear;
    type LayerNorm = LayerNorm;
    type Embedding = Embedding;
    type Error = S::Error;

    fn linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<Linear, S::Error> {
        Ok(Linear {
            weight: self.0.parameter(
                &format!("{name}.weight"),
                [outputs, inputs],
                Initial::Normal,
            )?,
            bias: self.0.parameter(&format!("{name}.bias"), [outputs], Initial::Constant(0.0))?,
        })
    }

    fn layer_norm(&mut self, name: &str, size: usize) -> Result<LayerNorm, S::Error> {
        Ok(LayerNorm {
            weight: self.0.parameter(&format!("{name}.weight"), [size], Initial::Constant(1.0))?,
            bias: self.0.parameter(&format!("{name}.bias"), [size], Initial::Constant(0.0))?,
        })
    }

    fn embedding(&mut self, name: &str, rows: usize, size: usize) -> Result<Embedding, S::Error> {
        let weight = self.0.parameter(&format!("{name}.weight"), [rows, size], Initial::Normal)?;
        Ok(Embedding { weight })
    }
}

//! Weights on disk: safetensors with the names and layout of the PyTorch model.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensorError, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use crate::{EncoderConfig, EncoderConfigError, Head};

/// How weights are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Every tensor as `f32`.
    #[default]
    F32,
    /// Every tensor as `bf16`.
    Bf16,
    /// Symmetric per-row int8 quantisation. Each matrix `NAME` is stored as `i8`, with one `f32`
    /// scale per row in `NAME_scale`. Biases and layer norm parameters stay `f32`.
    Int8,
}

/// A weights file is malformed, or does not match the requested network.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum WeightsError {
    #[error("not a complete safetensors file")]
    Format(#[from] SafeTensorError),
    #[error(transparent)]
    EncoderConfig(#[from] EncoderConfigError),
    #[error("the tensor {0} is missing")]
    Missing(String),
    #[error("the tensor {name} has shape {actual:?}, expected {expected:?}")]
    WrongShape { name: String, actual: Vec<usize>, expected: Vec<usize> },
    #[error("the tensor {name} has type {actual}, expected f32, bf16, f16 or a matrix of i8")]
    WrongType { name: String, actual: String },
    #[error("the tensor {0} holds a value that is not finite")]
    NotFinite(String),
}

/// The tensors of a safetensors file.
#[derive(Debug)]
pub struct WeightsFile<'a> {
    tensors: BTreeMap<String, TensorView<'a>>,
    used: BTreeSet<String>,
}

impl<'a> WeightsFile<'a> {
    /// Reads the file's index.
    ///
    /// # Errors
    /// If `bytes` is not a safetensors file.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, WeightsError> {
        let tensors = SafeTensors::deserialize(bytes)?.tensors().into_iter().collect();
        Ok(Self { tensors, used: BTreeSet::new() })
    }

    /// The name and shape of each tensor that has not been taken.
    pub fn unused(&self) -> impl Iterator<Item = (&str, &[usize])> {
        let unused = self.tensors.iter().filter(|(name, _)| !self.used.contains(*name));
        unused.map(|(name, tensor)| (name.as_str(), tensor.shape()))
    }

    /// Returns the tensor `name` as f32.
    ///
    /// # Errors
    /// If it is missing, not finite, of another `shape`, or of an unsupported type.
    pub fn take(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>, WeightsError> {
        let mut values = Vec::with_capacity(shape.iter().product());
        self.take_stored(name, shape)?.decode_rows(0..shape[0], &mut values);
        Ok(values)
    }

    pub(crate) fn take_stored(
        &mut self,
        name: &str,
        shape: &[usize],
    ) -> Result<StoredTensor<'a>, WeightsError> {
        let name = name.to_owned();
        let Some(tensor) = self.tensors.get(&name).cloned() else {
            return Err(WeightsError::Missing(name));
        };
        if tensor.shape() != shape {
            let (actual, expected) = (tensor.shape().to_vec(), shape.to_vec());
            return Err(WeightsError::WrongShape { name, actual, expected });
        }
        let encoding = match tensor.dtype() {
            Dtype::F32 => Encoding::F32,
            Dtype::BF16 => Encoding::Bf16,
            Dtype::F16 => Encoding::F16,
            Dtype::I8 if let &[rows, _] = shape => {
                Encoding::Int8 { scales: self.take(&scale_name(&name), &[rows])? }
            }
            actual => return Err(WeightsError::WrongType { name, actual: actual.to_string() }),
        };
        let stored = StoredTensor {
            bytes: tensor.data().into(),
            row_bytes: tensor.data().len() / shape[0],
            encoding,
        };
        if !stored.is_finite() {
            return Err(WeightsError::NotFinite(name));
        }
        self.used.insert(name);
        Ok(stored)
    }
}

/// A tensor in its stored precision. Its first dimension counts rows.
#[derive(Debug)]
pub(crate) struct StoredTensor<'a> {
    bytes: Cow<'a, [u8]>,
    row_bytes: usize,
    encoding: Encoding,
}

#[derive(Debug)]
enum Encoding {
    F32,
    Bf16,
    F16,
    Int8 { scales: Vec<f32> },
}

impl StoredTensor<'_> {
    pub fn into_owned(self) -> StoredTensor<'static> {
        StoredTensor {
            bytes: self.bytes.into_owned().into(),
            row_bytes: self.row_bytes,
            encoding: self.encoding,
        }
    }

    /// Appends `rows` to `output` as f32.
    pub fn decode_rows(&self, rows: Range<usize>, output: &mut Vec<f32>) {
        let bytes = &self.bytes[rows.start * self.row_bytes..rows.end * self.row_bytes];
        let halves = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        match &self.encoding {
            Encoding::F32 => {
                output.extend(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes))
            }
            Encoding::Bf16 => {
                output.extend(halves.map(|bits| f32::from_bits(u32::from(bits) << 16)))
            }
            Encoding::F16 => output.extend(halves.map(|bits| f16::from_bits(bits).to_f32())),
            Encoding::Int8 { scales } => {
                for (row, scale) in bytes.chunks_exact(self.row_bytes).zip(&scales[rows]) {
                    output.extend(row.iter().map(|&byte| f32::from(byte.cast_signed()) * scale));
                }
            }
        }
    }

    /// Without an early exit, each check vectorises.
    fn is_finite(&self) -> bool {
        let halves = self.bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        match &self.encoding {
            Encoding::F32 => {
                let values = self.bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
                values.fold(true, |all, value| all & value.is_finite())
            }
            Encoding::Bf16 => {
                halves.fold(true, |all, bits| all & bf16::from_bits(bits).is_finite())
            }
            Encoding::F16 => halves.fold(true, |all, bits| all & f16::from_bits(bits).is_finite()),
            Encoding::Int8 { scales } => scales.iter().all(|scale| (scale * 128.0).is_finite()),
        }
    }
}

fn scale_name(matrix: &str) -> String {
    format!("{matrix}_scale")
}

/// A parameter under its PyTorch name.
#[derive(Clone, Debug)]
pub struct NamedTensor {
    /// Such as `encoder.blocks.0.qkv.weight`.
    pub name: String,
    /// Its dimensions.
    pub shape: Vec<usize>,
    /// Its elements in row-major order.
    pub values: Vec<f32>,
}

/// A trained classifier, independent of any back end.
#[derive(Clone, Debug)]
pub struct ClassifierWeights {
    /// The encoder's sizes.
    pub config: EncoderConfig,
    /// The number of classes and the pooling.
    pub head: Head,
    /// Every parameter.
    pub tensors: Vec<NamedTensor>,
}

/// Returns a safetensors file that PyTorch can load.
///
/// # Panics
/// If a tensor's values do not fill its shape.
pub fn serialize_tensors(tensors: &[NamedTensor], precision: Precision) -> Vec<u8> {
    let to_le_bytes =
        |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let mut encoded: Vec<(String, Dtype, &[usize], Vec<u8>)> = Vec::new();
    for NamedTensor { name, shape, values } in tensors {
        let (dtype, bytes) = match (precision, &shape[..]) {
            (Precision::Int8, &[_, columns]) => {
                let max_magnitude =
                    |row: &[f32]| row.iter().fold(1e-30, |max, value| value.abs().max(max));
                let scales: Vec<f32> =
                    values.chunks(columns).map(|row| max_magnitude(row) / 127.0).collect();
                encoded.push((scale_name(name), Dtype::F32, &shape[..1], to_le_bytes(&scales)));
                let quantise = |(index, value): (usize, &f32)| {
                    (value / scales[index / columns]).round() as i8 as u8
                };
                (Dtype::I8, values.iter().enumerate().map(quantise).collect())
            }
            (Precision::Bf16, _) => {
                let round = |&value: &f32| bf16::from_f32(value).to_le_bytes();
                (Dtype::BF16, values.iter().flat_map(round).collect())
            }
            _ => (Dtype::F32, to_le_bytes(values)),
        };
        encoded.push((name.clone(), dtype, shape, bytes));
    }
    let views = encoded.iter().map(|(name, dtype, shape, bytes)| {
        (name, TensorView::new(*dtype, shape.to_vec(), bytes).expect("the bytes fill the shape"))
    });
    let metadata = [("format".to_owned(), "pt".to_owned())].into();
    safetensors::serialize(views, Some(metadata)).expect("the header is small")
}

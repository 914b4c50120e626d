//! The quantised weights, four bytes a bucket, read in place from their safetensors file.

use std::{borrow::Cow, collections::HashMap, fmt};

use safetensors::{Dtype, SafeTensorError, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use crate::{Passages, Windows, terms::bucket_index};

const TENSOR_NAME: &str = "buckets";
const SETTINGS_KEY: &str = "settings";

/// A fitted n-gram model. Each bucket holds the "unwanted" weight (i16), the phishing weight (i8)
/// and the feature's IDF (u8).
#[derive(Clone)]
pub struct Ngrams {
    file: Cow<'static, [u8]>,
    /// The buckets run from this offset to the end of `file`.
    table_offset: usize,
    bits: u32,
    pub(crate) settings: Settings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// The quantisation scales of the unwanted and the phishing weights.
    #[serde(rename = "steps")]
    pub scales: [f32; 2],
    pub biases: [f32; 2],
    #[serde(flatten)]
    pub pooling: Pooling,
}

/// How the scores of a text's parts become one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Pooling {
    Passages(Passages),
    Windows(Windows),
}

/// A file that is not a valid n-gram model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum NgramsError {
    #[error("not a complete safetensors file of n-gram weights")]
    Format(#[from] SafeTensorError),
    #[error("the metadata key {SETTINGS_KEY:?} is missing or malformed")]
    Settings(#[from] serde_json::Error),
    #[error("tensor {TENSOR_NAME:?} has shape {actual:?}, expected [2^k, 4] and no other tensor")]
    Shape { actual: Vec<usize> },
    #[error("invalid window sizes {actual:?}: expected one or more, each from 1 to 2^17")]
    WindowSizes { actual: Vec<usize> },
}

impl Ngrams {
    /// Quantises the `[unwanted, phishing]` weights of each bucket, and stores them with its IDF.
    pub(crate) fn quantised(
        buckets: &[([f32; 2], u8)],
        biases: [f32; 2],
        pooling: Pooling,
    ) -> Self {
        let limits = [f32::from(i16::MAX), f32::from(i8::MAX)];
        let scales = [0, 1].map(|output| {
            let magnitudes = buckets.iter().map(|(weights, _)| weights[output].abs());
            magnitudes.fold(f32::MIN_POSITIVE, f32::max) / limits[output]
        });
        let table: Vec<u8> = buckets
            .iter()
            .flat_map(|&([unwanted, phishing], idf)| {
                let [low, high] = ((unwanted / scales[0]).round() as i16).to_le_bytes();
                [low, high, (phishing / scales[1]).round() as i8 as u8, idf]
            })
            .collect();
        Self::from_table(&table, &Settings { scales, biases, pooling })
    }

    pub(crate) fn with_pooling(&self, pooling: Pooling) -> Self {
        Self::from_table(&self.file[self.table_offset..], &Settings { pooling, ..self.settings })
    }

    fn from_table(table: &[u8], settings: &Settings) -> Self {
        let tensor = TensorView::new(Dtype::U8, vec![table.len() / 4, 4], table);
        let tensors = [(TENSOR_NAME, tensor.expect("a bucket has four bytes"))];
        let settings = serde_json::to_string(settings).expect("every key is a string");
        let metadata = HashMap::from([(SETTINGS_KEY.to_owned(), settings)]);
        let file = safetensors::serialize(tensors, Some(metadata)).expect("the header is small");
        Self::from_bytes(file.into()).expect("the file was just written")
    }

    /// Opens the result of [`Ngrams::as_bytes`] without copying it.
    ///
    /// # Errors
    ///
    /// Fails if `file` is truncated, or its table or settings are malformed.
    pub fn from_bytes(file: Cow<'static, [u8]>) -> Result<Self, NgramsError> {
        let (_, header) = SafeTensors::read_metadata(&file)?;
        let settings = header.metadata().as_ref().and_then(|metadata| metadata.get(SETTINGS_KEY));
        let settings: Settings = serde_json::from_str(settings.map_or("", String::as_str))?;
        if let Pooling::Windows(windows) = &settings.pooling
            && !windows.is_valid()
        {
            return Err(NgramsError::WindowSizes { actual: windows.sizes() });
        }
        let length = header.data_len();
        let shape = header.info(TENSOR_NAME).map(|table| table.shape.clone()).unwrap_or_default();
        if shape != [length / 4, 4] || length <= 4 || !length.is_power_of_two() {
            return Err(NgramsError::Shape { actual: shape });
        }
        Ok(Self { table_offset: file.len() - length, bits: length.ilog2() - 2, file, settings })
    }

    /// The model as a safetensors file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.file
    }

    /// A function from a feature's hash to its two quantised weights and its IDF.
    pub(crate) fn lookup(&self) -> impl Fn(u64) -> [f32; 3] {
        let (buckets, bits) = (self.file[self.table_offset..].as_chunks().0, self.bits);
        move |hash| {
            let [low, high, phishing, idf] = buckets[bucket_index(hash, bits)];
            [i16::from_le_bytes([low, high]).into(), (phishing as i8).into(), idf.into()]
        }
    }
}

impl fmt::Debug for Ngrams {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Ngrams(2^{} buckets)", self.bits)
    }
}

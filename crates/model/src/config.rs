//! `config.json`: the settings and file list of a model directory.

use std::{collections::BTreeMap, path::Path};

use phishcheck_encoder::{EncoderConfig, Head, Precision};
use phishcheck_store::{self as store, Digest};
use serde::{Deserialize, Serialize};

use crate::{CONFIG_FILE, Calibration, EvidenceWeights, ModelError, Preprocessing};

/// The format that this version writes. Format 1 has no domain table and no evidence weights.
pub(crate) const FORMAT_VERSION: u32 = 2;

/// What an exporter decides about a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelConfig {
    /// How subject and body become text.
    pub preparation: Preprocessing,
    /// How the encoder's weights are stored.
    pub precision: Precision,
    /// Whether the encoder runs in 8 bits, on CPUs where that is faster.
    pub int8: bool,
    /// How the two components' scores become probabilities.
    pub calibration: Calibration,
    /// How the model was made and what it scored: hyperparameters, inputs, metrics. It changes
    /// neither the model's predictions nor its identifier.
    #[serde(default)]
    pub record: serde_json::Value,
}

/// The complete file.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredConfig {
    pub format: u32,
    pub labels: Vec<String>,
    pub shape: EncoderConfig,
    pub head: Head,
    /// The hash of each other file.
    pub files: BTreeMap<String, Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<EvidenceWeights>,
    #[serde(flatten)]
    pub config: ModelConfig,
}

impl StoredConfig {
    /// Parses and validates the configuration of the model in `directory`.
    pub fn parse(bytes: &[u8], directory: &Path) -> Result<Self, ModelError> {
        let path = directory.join(CONFIG_FILE);
        store::check_format(bytes, &path, 1..=FORMAT_VERSION)?;
        let stored: Self = store::parse_json(bytes, &path)?;
        stored.shape.validate().map_err(ModelError::corrupt(directory, CONFIG_FILE))?;
        match stored.head.classes {
            2 | 3 => Ok(stored),
            count => {
                let message = format!("invalid value {count} for head.classes: expected 2 or 3");
                Err(ModelError::corrupt(directory, CONFIG_FILE)(message))
            }
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("every key is a string")
    }

    /// A hash of everything that determines the model's predictions.
    pub fn digest(&self) -> Digest {
        let ModelConfig { preparation, int8, calibration, .. } = &self.config;
        let wording = (self.shape, self.head, &self.files, preparation, int8, calibration);
        match &self.evidence {
            Some(evidence) => Digest::of_value(&(wording, evidence)),
            None => Digest::of_value(&wording),
        }
    }
}

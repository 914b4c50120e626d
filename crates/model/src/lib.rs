//! The model directory: wording to probabilities, and features to evidence terms.
//!
//! ```no_run
//! let model = phishcheck_model::Model::load("runs/fixture/model".as_ref())?;
//! let prediction = model.predict("Invoice", "Please find it attached.")?;
//! println!("{:.2}", prediction.probabilities.unwanted());
//! # Ok::<(), phishcheck_model::ModelError>(())
//! ```

mod banner;
mod calibration;
mod classifier;
mod config;
mod directory;
mod error;
mod evidence;
#[cfg(feature = "explain")]
mod explain;
mod files;
mod normalisation;
mod predict;
mod preprocessing;

pub use calibration::*;
pub use classifier::configure_gpu_runtime;
pub use config::ModelConfig;
pub use directory::{Model, ModelParts};
pub use error::ModelError;
pub use evidence::{Evidence, EvidenceRow, EvidenceWeights};
#[cfg(feature = "explain")]
pub use explain::{Field, Highlight};
pub use files::{CONFIG_FILE, DOMAINS_FILE, ModelFiles, NGRAMS_FILE, TOKENIZER_FILE, WEIGHTS_FILE};
pub use phishcheck_encoder::{DeviceChoice, DeviceError};
pub use predict::*;
pub use preprocessing::*;

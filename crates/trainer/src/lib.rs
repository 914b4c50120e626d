//! The tokenizer stage, and one resumable training loop with two objectives: masked-language
//! pretraining and partial-label fine-tuning.
//!
//! [`train_tokenizer`], [`pretrain()`] and [`finetune()`] each work in a directory of their own. A
//! [`StepRunner`] takes the same steps without one:
//!
//! ```
//! use phishcheck_encoder_burn::{DeviceChoice, EncoderConfig};
//! use phishcheck_trainer::{FinetuneConfig, StepRunner};
//!
//! let shape = EncoderConfig { layers: 1, hidden_size: 16, heads: 2, ffn: 32, vocabulary: 50, max_sequence_length: 8 };
//! let config = FinetuneConfig { rate: 0.01, dropout: 0.0, ..FinetuneConfig::default() };
//! let messages = [vec![7, 8, 9], vec![20, 21]];
//! let mut runner = StepRunner::classifier(&shape, &config, &messages, &phishcheck_encoder_burn::open_device(DeviceChoice::Cpu)?)?;
//! assert!(runner.step()?.loss > runner.step()?.loss);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calibration;
mod calibration_set;
mod config;
mod engine;
mod error;
mod experiments;
mod finetune;
mod inputs;
mod json_lines;
mod log;
mod ngram;
mod outcome;
mod pretrain;
mod random;
mod sample;
mod smoke;
mod step_runner;
mod teacher;
mod tokenizer;
mod weighting;

pub use calibration::{CalibrationConfig, calibrate};
pub use config::{
    Augmentation, Crops, Decay, FinetuneConfig, Loss, OptimiserKind, PretrainConfig, Start,
};
pub use engine::{OutOfMemory, StepReport};
pub use error::TrainError;
pub use experiments::{Experiment, Experiments};
pub use finetune::{Extras, Teacher, finetune};
pub use inputs::Inputs;
pub use log::{LogRow, TrainRow, ValidationRow, read_log};
pub use ngram::{NgramConfig, WindowConfig, fit_ngrams};
pub use outcome::{Outcome, RateChange, Session, Status, Summary};
pub use pretrain::{pretrain, pretrain_from};
pub use smoke::{SmokeConfig, SmokeReport, smoke};
pub use step_runner::StepRunner;
pub use teacher::{model_teacher, ngram_teacher};
pub use tokenizer::{
    LengthBin, MailTokenizer, SplitStatistics, TokenizerStageConfig, TokenizerStatistics,
    train_tokenizer,
};
pub use weighting::SampleWeighting;

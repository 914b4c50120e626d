//! What both training stages read.

use phishcheck_corpus::TrainingData;
use phishcheck_encoder_burn::EncoderConfig;
use phishcheck_store::{Digest, Settings};
use serde::Serialize;

use crate::{
    MailTokenizer, TrainError,
    config::{Hyperparameters, require},
    engine::create_settings,
};

/// The data and the network's size. Training reads the corpus's pretraining, train and validation
/// splits, and cannot open a holdout.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The built corpus.
    pub corpus: &'a TrainingData,
    /// Turns its rows into token ids.
    pub tokenizer: &'a MailTokenizer,
    /// The whole encoder, before fine-tuning drops any layer.
    pub shape: &'a EncoderConfig,
}

impl Inputs<'_> {
    pub(crate) fn split_digest(&self, name: &str) -> Option<Digest> {
        self.corpus.manifest().split(name).map(|split| split.digest)
    }

    /// The settings of a run with this config on these splits, without reading the splits.
    pub(crate) fn settings(
        &self,
        config: &impl Serialize,
        hyperparameters: &Hyperparameters,
        splits: &[&str],
    ) -> Result<Settings, TrainError> {
        let tokens = self.tokenizer.tokenizer().vocabulary();
        let constraint = format!("at least the tokenizer's {tokens}");
        require(
            self.shape.vocabulary >= tokens,
            "the encoder's vocabulary",
            self.shape.vocabulary,
            constraint,
        )?;
        let settings = (create_settings(config, hyperparameters).with("shape", self.shape))
            .with("tokenizer", self.tokenizer.digest());
        Ok(splits.iter().fold(settings, |settings, name| {
            settings.with(&format!("data.{name}"), self.split_digest(name))
        }))
    }
}

//! Masked-language pretraining.

use phishcheck_trainer::{Inputs, pretrain_from};

use crate::{
    Pipeline, RunLimits, RunPolicy, error::Result, run_metadata::TrainedWeights, training::Training,
};

impl Pipeline {
    /// Starts or resumes pretraining, from the `pretrained` encoder if one is configured.
    ///
    /// # Errors
    /// If an input is missing, the saved run has other settings, or training stops before its end.
    pub fn pretrain(&self, policy: RunPolicy, limits: RunLimits) -> Result<()> {
        let (corpus, config) = (self.open_corpus()?, &self.config.pretrain);
        let (shape, expected) = (self.config.shape(), self.config.encoder_metadata());
        let (metadata, tokenizer, start) = match self.pretrained_directory() {
            Some(directory) => {
                let encoder = TrainedWeights::open_external_encoder(&directory, &expected)?;
                let metadata = expected.with("before pretrain", &encoder.metadata.hyperparameters);
                (metadata, encoder.tokenizer, Some(encoder.weights_file))
            }
            None => (expected, self.load_tokenizer()?, None),
        };
        let inputs = Inputs { corpus: &corpus, tokenizer: &tokenizer, shape: &shape };
        let metadata = metadata.with("pretrain", config);
        Training { pipeline: self, name: "pretrain", inputs, metadata }.run(
            policy,
            limits,
            |session| pretrain_from(start.as_deref(), &inputs, config, session),
        )
    }
}

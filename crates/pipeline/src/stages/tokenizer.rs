//! Trains the tokenizer.

use phishcheck_model::TOKENIZER_FILE;
use phishcheck_store::Settings;
use phishcheck_trainer::{MailTokenizer, train_tokenizer};

use crate::{Pipeline, RunPolicy, error::Result};

impl Pipeline {
    /// Trains the tokenizer, and measures each split's token counts.
    ///
    /// # Errors
    /// If the corpus is missing or has too little text.
    pub fn train_tokenizer(&self, policy: RunPolicy) -> Result<()> {
        let (corpus, config) = (self.open_corpus()?, &self.config.tokenizer);
        let preprocessing = self.config.model.preprocessing;
        let inputs = Settings::default()
            .with("the corpus", corpus.manifest().digest())
            .with("model.preparation", preprocessing)
            .with("tokenizer", config);
        let stage = self.acquire_stage("tokenizer", self.output_path("tokenizer"))?;
        stage.run(policy, inputs, |directory| {
            self.log(train_tokenizer(&corpus, preprocessing, config, directory)?);
            Ok(())
        })
    }

    /// Loads the tokenizer as it was last trained.
    pub(super) fn load_tokenizer(&self) -> Result<MailTokenizer> {
        let directory = self.output_path("tokenizer");
        self.require_path(&directory.join(TOKENIZER_FILE), "tokenizer")?;
        Ok(MailTokenizer::load(&directory, self.config.model.preprocessing)?)
    }
}

//! One module per stage, and the order in which they run.

mod corpus;
mod evaluate;
mod evidence;
mod experiments;
mod export;
mod finetune;
mod ngram;
mod pretrain;
mod report;
mod smoke;
mod tokenizer;

use phishcheck_corpus::Manifest;
use phishcheck_trainer::Start;

pub(crate) use self::evidence::DOMAIN_LISTS_KEY;
pub use self::{corpus::SyntheticRows, export::CardMetrics, finetune::validate_run_name};
use crate::{Pipeline, RunLimits, RunPolicy, Scope, error::Result};

impl Pipeline {
    /// Runs every stage whose inputs have changed, from the corpus to the report. `run` names the
    /// fine-tuning run.
    ///
    /// # Errors
    /// The first error of a stage, or [`Stopped`](crate::PipelineError::Stopped) if training pauses.
    pub fn run_all(&self, run: &str, scope: Scope, limits: RunLimits) -> Result<()> {
        let policy = RunPolicy::IfStale;
        validate_run_name(run)?;
        // The export needs the lists, so a missing one is reported before any training.
        self.hash_domain_lists()?;
        self.build_corpus(policy)?;
        require_both_classes(self.open_weighted_corpus()?.manifest())?;
        self.require_synthetic_rows(run)?;
        if self.config.ngram.is_some() {
            self.fit_ngrams(policy)?;
        }
        if self.pretrained_directory().is_none() {
            self.train_tokenizer(policy)?;
            if self.config.finetune.start == Start::Pretrained {
                self.pretrain(policy, limits)?;
            }
        }
        self.finetune(policy, limits, run)?;
        self.export(policy, run, None)?;
        self.evaluate(policy, &self.model_directory(), scope)?;
        self.write_report(&self.model_directory())
    }
}

/// Fine-tuning would detect this too, but only after hours of pretraining.
fn require_both_classes(corpus: &Manifest) -> Result<()> {
    for split in ["train", "validation"].into_iter().filter_map(|name| corpus.split(name)) {
        for (class, is_unwanted) in [("legitimate", false), ("unwanted", true)] {
            let mut labels = split.counts.iter().filter_map(|count| count.label);
            ensure!(
                labels.any(|label| label.is_unwanted() == is_unwanted),
                "the {} split has no {class} mail, and training needs some: add more to the sources",
                split.name
            );
        }
    }
    Ok(())
}

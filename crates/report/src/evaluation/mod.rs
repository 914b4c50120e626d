//! From a model and its splits to an [`Evaluation`].

mod advice;
mod config;
mod credential_phrases;
mod faithfulness;
mod latency;
mod metrics;
mod misclassifications;
mod perturbation;
mod robustness;
mod scored;
mod split;
mod three_way;

use std::{collections::HashSet, fmt, iter, path::Path, sync::Arc};

use phishcheck::{Detector, Mail};
use phishcheck_corpus::{Holdout, Manifest, Split, TrainingData};
use phishcheck_model::Model;
use phishcheck_store::Digest;
use serde::{Deserialize, Serialize};

pub(crate) use self::misclassifications::{Misclassification, SplitMisclassifications};
use self::scored::Assessed;
pub use self::{
    advice::AdviceCounts,
    config::EvaluationConfig,
    faithfulness::{Deletion, Faithfulness},
    latency::Latency,
    metrics::{ComponentMetrics, CurvePoint, Metrics},
    misclassifications::Misclassifications,
    perturbation::Perturbation,
    robustness::{Robustness, Shift},
    split::{Slice, SplitEvaluation},
    three_way::ThreeWay,
};
use crate::{ReportError, tables};

const VERSION: u32 = 1;
const MODERN_VALIDATION: &str = "modern validation";

/// Every metric of one model. It quotes no mail. `Display` gives a summary for the terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    version: u32,
    /// The model's identifier, a hash of its files.
    pub model: String,
    /// The settings that it was made with.
    pub config: EvaluationConfig,
    /// The detector's metrics on validation mail.
    pub validation: SplitEvaluation,
    /// The same on the validation rows of the `modern_raw` sources, if there are any.
    #[serde(default)]
    pub modern_validation: Option<SplitEvaluation>,
    /// The same on each holdout that was scored.
    pub holdouts: Vec<SplitEvaluation>,
    /// The metrics of the wording alone, without the evidence, for each of [`Self::splits`].
    #[serde(default)]
    pub wording: Vec<SplitEvaluation>,
    /// The messages that the parser rejects, which no metric counts.
    #[serde(default)]
    pub unparsed_count: usize,
    /// The effect of each perturbation on validation mail.
    pub robustness: Vec<Robustness>,
    /// The test of the highlights, on validation mail.
    pub faithfulness: Option<Faithfulness>,
    /// Times on the first holdout, or on validation mail if no holdout was scored.
    pub latency: Option<Latency>,
}

/// Scores the raw messages of validation and of `holdouts`, of which there may be none, through a
/// [`Detector`] with `model` and no profile. It uses rayon's current pool. Everything but the
/// latency is the same from run to run.
///
/// # Errors
/// If `config` is invalid, a file of the corpus is unreadable, or a message cannot be scored.
pub fn evaluate(
    model: &Arc<Model>,
    data: &TrainingData,
    holdouts: &[Split<Holdout>],
    config: &EvaluationConfig,
) -> Result<(Evaluation, Misclassifications), ReportError> {
    config.check()?;
    let detector =
        Detector::options().loaded_model(model.clone()).threshold(config.threshold).build()?;
    let (mut wording, mut misclassifications) = (Vec::new(), Vec::new());
    let mut measure = |name: &str, digest: Digest, assessed: &[&Assessed]| {
        let product: Vec<_> = assessed.iter().map(|one| one.to_product_score()).collect();
        let text: Vec<_> = assessed.iter().map(|one| one.to_wording_score()).collect();
        misclassifications.push(SplitMisclassifications::find(
            name,
            &product,
            model.classes(),
            config,
        ));
        let measure =
            |scores| SplitEvaluation::measure(name, digest, scores, model.classes(), config);
        let (product, text) = rayon::join(|| measure(&product), || measure(&text));
        wording.push(text);
        product
    };

    let split = data.validation()?;
    let messages = data.messages(&split)?;
    let assessed =
        Assessed::assess_all(&detector, model, split.rows(), &messages, config.component_messages)?;
    let mut unparsed_count = messages.len() - assessed.len();
    let validation = measure(split.name(), split.digest(), &Vec::from_iter(&assessed));
    let modern_sources: HashSet<_> = data.manifest().modern_raw_sources().collect();
    let modern: Vec<_> = assessed
        .iter()
        .filter(|one| modern_sources.contains(one.to_wording_score().source))
        .collect();
    let modern_validation =
        (!modern.is_empty()).then(|| measure(MODERN_VALIDATION, split.digest(), &modern));

    let scores: Vec<_> = assessed.iter().map(Assessed::to_wording_score).collect();
    let assess_text = |subject: &str, body: &str| {
        Ok(detector.assess(&Mail::from_text(subject, body))?.text_probabilities())
    };
    let robustness = Robustness::measure(&scores, assess_text, config)?;
    let predict = |subject: &str, body: &str| Ok(model.predict(subject, body)?.probabilities);
    let explain = |subject: &str, body: &str| {
        Ok(model.explain(subject, body)?.into_iter().map(Into::into).collect())
    };
    let faithfulness = Faithfulness::measure(&scores, predict, explain, config)?;

    let (mut holdout_results, mut latency) = (Vec::new(), None);
    for holdout in holdouts {
        let messages = data.messages(holdout)?;
        let assessed = Assessed::assess_all(
            &detector,
            model,
            holdout.rows(),
            &messages,
            config.component_messages,
        )?;
        unparsed_count += messages.len() - assessed.len();
        holdout_results.push(measure(holdout.name(), holdout.digest(), &Vec::from_iter(&assessed)));
        if latency.is_none() {
            latency = Latency::measure(holdout.name(), &messages, &detector, config)?;
        }
    }
    if latency.is_none() {
        latency = Latency::measure(split.name(), &messages, &detector, config)?;
    }
    let evaluation = Evaluation {
        version: VERSION,
        model: model.id().to_owned(),
        config: *config,
        validation,
        modern_validation,
        holdouts: holdout_results,
        wording,
        unparsed_count,
        robustness,
        faithfulness,
        latency,
    };
    Ok((
        evaluation,
        Misclassifications {
            version: VERSION,
            model: model.id().to_owned(),
            splits: misclassifications,
        },
    ))
}

impl Evaluation {
    /// Reads an `evaluation.json`.
    ///
    /// # Errors
    /// If the file is unreadable, malformed or of an unsupported version.
    pub fn read(path: &Path) -> Result<Self, ReportError> {
        Ok(phishcheck_store::read_versioned(path, VERSION)?)
    }

    /// The detector's metrics on validation, modern validation, then the holdouts.
    pub fn splits(&self) -> impl Iterator<Item = &SplitEvaluation> + Clone {
        iter::once(&self.validation).chain(&self.modern_validation).chain(&self.holdouts)
    }

    /// The wording model's metrics on validation, then the holdouts.
    pub(crate) fn disjoint_wording_splits(&self) -> impl Iterator<Item = &SplitEvaluation> + Clone {
        self.wording.iter().filter(|split| split.name != MODERN_VALIDATION)
    }

    /// The detector's metrics on validation, then the holdouts.
    pub(crate) fn disjoint_splits(&self) -> impl Iterator<Item = &SplitEvaluation> + Clone {
        iter::once(&self.validation).chain(&self.holdouts)
    }

    /// Whether every split that was scored is the one that `manifest` records.
    pub fn is_of(&self, manifest: &Manifest) -> bool {
        let recorded = |name| manifest.split(name).map(|split| split.digest);
        self.disjoint_splits().all(|split| recorded(&split.name) == Some(split.digest))
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (model, threshold) = (&self.model, self.config.threshold);
        writeln!(formatter, "Model {model} at threshold {threshold}, with 95% intervals")?;
        if self.unparsed_count > 0 {
            writeln!(
                formatter,
                "Left out, because the parser rejects them: {}",
                self.unparsed_count
            )?;
        }
        let sections = [
            ("Detector", tables::headline(self.splits())),
            ("Advice by label", tables::advice_by_label(self)),
            ("Advice by source", tables::advice_by_source(self)),
            ("Detector by source", tables::by_source(self.disjoint_splits()).without_notes()),
            ("Wording alone", tables::headline(self.wording.iter())),
            (
                "Wording alone by source",
                tables::by_source(self.disjoint_wording_splits()).without_notes(),
            ),
            ("Each component alone", tables::components(self).without_notes()),
            ("Robustness of the wording", tables::robustness(self).without_notes()),
            ("Highlights", tables::faithfulness(self)),
            ("Latency", tables::latency(self)),
        ];
        let mut filled = sections.iter().filter(|(_, table)| !table.is_empty());
        filled.try_for_each(|(title, table)| write!(formatter, "\n{title}\n\n{table}"))
    }
}

//! The domain table and the evidence weights of a model.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};

use phishcheck_corpus::{RawMessage, Row, TrainingData, scored_body};
use phishcheck_features::{DomainLists, DomainTable, Features, Organisation};
use phishcheck_labels::Class;
use phishcheck_model::{DeviceChoice, EvidenceRow, EvidenceWeights, Model, ModelFiles};
use phishcheck_report::Evaluation;
use phishcheck_store::Digest;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use crate::{
    Pipeline, PipelineError,
    error::Result,
    release::{EVALUATION_FILE, MANIFEST_FILE},
};

/// The key of a [`DomainListRecord`] in a model's record.
pub(crate) const DOMAIN_LISTS_KEY: &str = "domain_lists";

/// What a domain table is built from.
#[derive(Serialize)]
pub(super) struct DomainListRecord {
    credit: String,
    files: BTreeMap<String, Digest>,
}

impl Pipeline {
    /// Replaces the domain table of the model in `model_directory` with one built from the
    /// configured lists. Its other weights stay, and its identifier changes.
    ///
    /// # Errors
    /// If no directory of lists is configured, a list is invalid, or the model cannot be read.
    pub fn rebuild_domain_table(&self, model_directory: &Path) -> Result<()> {
        self.require_path(model_directory, "export")?;
        let old = Model::load(model_directory)?;
        let table = self.build_domain_table()?;
        let files = ModelFiles::read(model_directory)?
            .with_evidence(&table, old.evidence_weights().cloned().unwrap_or_default())?;
        let files = self.record_domain_lists(files, &old)?;
        let id = Model::from_files(files.clone(), DeviceChoice::Cpu)?.id().to_owned();
        files.write(model_directory)?;
        if model_directory.join(MANIFEST_FILE).exists() {
            // The card keeps its metrics, marked as those of another model.
            let path = Some(model_directory.join(EVALUATION_FILE)).filter(|path| path.exists());
            let evaluation = path.map(|path| Evaluation::read(&path)).transpose()?;
            self.describe_model(model_directory, evaluation.as_ref())?;
        }
        self.log(format!(
            "domains: model {} is now {id}, in {}",
            old.id(),
            model_directory.display()
        ));
        Ok(())
    }

    /// Hashes the configured lists; `None` without an `[evidence]` table.
    pub(super) fn hash_domain_lists(&self) -> Result<Option<DomainListRecord>> {
        let Some(evidence) = &self.config.evidence else { return Ok(None) };
        let mut files = BTreeMap::new();
        for path in DomainLists::paths(&self.domain_directory()?) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            files.insert(name, Digest::of_file(&path)?);
        }
        Ok(Some(DomainListRecord { credit: evidence.credit.clone(), files }))
    }

    /// Adds a domain table and fitted weights to `files`, if there is an `[evidence]` table.
    pub(super) fn add_evidence(&self, files: ModelFiles) -> Result<ModelFiles> {
        if self.config.evidence.is_none() {
            return Ok(files);
        }
        let table = self.build_domain_table()?;
        let model = Model::from_files(files.clone(), self.options.device)?;
        let rows = collect_evidence_rows(&model, &table, &*self.open_corpus()?)?;
        let weights = if rows.is_empty() {
            self.log("export: the evidence weights keep their priors, since the modern_raw sources lack legitimate or unwanted validation mail");
            EvidenceWeights::default()
        } else {
            self.log(format!("export: fitting the evidence weights on {} messages", rows.len()));
            EvidenceWeights::fit(&rows)
        };
        self.record_domain_lists(files.with_evidence(&table, weights)?, &model)
    }

    fn build_domain_table(&self) -> Result<DomainTable> {
        DomainTable::build(&self.domain_directory()?)
            .map_err(PipelineError::context("cannot build the domain table"))
    }

    /// Gives `files` the record of `model` with the hashes of the configured lists.
    fn record_domain_lists(&self, files: ModelFiles, model: &Model) -> Result<ModelFiles> {
        let mut record = model.config().record.as_object().cloned().unwrap_or_default();
        record.insert(DOMAIN_LISTS_KEY.into(), json!(self.hash_domain_lists()?));
        Ok(files.with_record(record.into())?)
    }
}

/// Scores the validation messages of the `modern_raw` sources. Train rows would not do: the wording
/// model fits them too well to leave anything for the evidence. Empty unless both classes occur.
fn collect_evidence_rows(
    model: &Model,
    table: &DomainTable,
    data: &TrainingData,
) -> Result<Vec<EvidenceRow>> {
    let sources: HashSet<_> = data.manifest().modern_raw_sources().collect();
    let validation = data.validation()?;
    let messages = data.messages(&validation)?;
    let (rows, messages): (Vec<&Row>, Vec<&RawMessage>) = validation
        .rows()
        .iter()
        .zip(&messages)
        .filter(|(row, _)| sources.contains(&*row.source))
        .unzip();
    let Some(weights) = balance_classes(&rows) else { return Ok(Vec::new()) };
    let organisation = Organisation::default();
    let score = |((row, message), weight): ((&Row, &RawMessage), f64)| {
        // A message that the parser now rejects has no features to fit.
        let mail = message.parse().ok()?;
        let prediction = model.predict(mail.subject(), &scored_body(&mail));
        Some(prediction.map_err(PipelineError::from).map(|prediction| {
            let probabilities = prediction.probabilities;
            let log_odds = (probabilities.unwanted() / probabilities.of(Class::Legitimate)).ln();
            let features = Features::extract(&mail, &organisation, table);
            EvidenceRow::new(&features, log_odds, is_unwanted(row), weight)
        }))
    };
    rows.into_par_iter().zip(messages).zip(weights).filter_map(score).collect()
}

fn is_unwanted(row: &Row) -> bool {
    row.label.is_some_and(|label| label.is_unwanted())
}

/// Weights that add up to 1 for each class. Within a class, a source's total grows with the square
/// root of its row count, so that no large source dominates. `None` unless both classes occur.
fn balance_classes(rows: &[&Row]) -> Option<Vec<f64>> {
    let mut row_counts = HashMap::<_, f64>::new();
    for row in rows {
        *row_counts.entry((&row.source, is_unwanted(row))).or_default() += 1.0;
    }
    let raw_weight = |row: &Row| row_counts[&(&row.source, is_unwanted(row))].sqrt().recip();
    let mut totals = [0.0; 2];
    rows.iter().for_each(|row| totals[usize::from(is_unwanted(row))] += raw_weight(row));
    let normalise = |row: &&Row| raw_weight(row) / totals[usize::from(is_unwanted(row))];
    (!totals.contains(&0.0)).then(|| rows.iter().map(normalise).collect())
}

#[cfg(test)]
mod tests {
    use phishcheck_labels::Label::{Legitimate, Phishing, Spam};

    use super::*;

    #[test]
    fn classes_get_equal_weight_and_sources_the_root_of_their_size() {
        let rows = [
            ("a", Legitimate),
            ("b", Spam),
            ("c", Spam),
            ("c", Spam),
            ("c", Spam),
            ("c", Phishing),
        ]
        .map(|(source, label)| Row {
            source: source.into(),
            label: Some(label),
            ..Row::default()
        });
        let sixth = 1.0 / 6.0;
        assert_eq!(
            balance_classes(&rows.each_ref()).unwrap(),
            [1.0, 1.0 / 3.0, sixth, sixth, sixth, sixth]
        );
        assert_eq!(balance_classes(&rows.each_ref()[1..]), None);
    }
}

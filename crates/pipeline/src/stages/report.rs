//! One HTML page of everything in the output directory.

use std::{fs, path::Path};

use phishcheck_model::Model;
use phishcheck_report::{Misclassifications, Report, TrainingRun};
use phishcheck_trainer::{TokenizerStatistics, read_log};

use crate::{Pipeline, error::Result, release::MISCLASSIFICATIONS_FILE};

impl Pipeline {
    /// Writes `report.html`, with the metrics of the model in `model_directory` if it exists.
    ///
    /// # Errors
    /// If a stage's output is malformed, or the page cannot be written.
    pub fn write_report(&self, model_directory: &Path) -> Result<()> {
        let path = self.output_path("report.html");
        phishcheck_store::write(&path, self.gather_report(model_directory)?.html())?;
        self.log(format!("report: {}", path.display()));
        Ok(())
    }

    /// Reads every output so far, including the misclassifications, which quote mail.
    pub(crate) fn gather_report(&self, model_directory: &Path) -> Result<Report> {
        let tokenizer = Some(self.output_path("tokenizer")).filter(|path| path.exists());
        let mut report = Report {
            title: self.name(),
            arguments: self.options.command_arguments.clone(),
            manifest: self.find_corpus()?.map(|corpus| corpus.manifest().clone()),
            tokenizer: tokenizer.map(|path| TokenizerStatistics::read(&path)).transpose()?,
            experiments: self.read_experiments()?,
            ..Report::default()
        };
        let runs = fs::read_dir(self.output_path("finetune")).into_iter().flatten().flatten();
        let mut runs: Vec<_> =
            runs.map(|run| format!("finetune/{}", run.file_name().display())).collect();
        runs.sort();
        for name in ["pretrain".to_owned()].into_iter().chain(runs) {
            let log = read_log(&self.output_path(&name))?;
            if !log.is_empty() {
                report.training.push(TrainingRun { name, log });
            }
        }
        if model_directory.exists()
            && let Some(stored) = self.find_evaluation(Model::load(model_directory)?.id())?
        {
            report.misclassifications =
                Some(Misclassifications::read(&stored.directory.join(MISCLASSIFICATIONS_FILE))?);
            report.evaluation = Some(stored.evaluation);
        }
        Ok(report)
    }
}

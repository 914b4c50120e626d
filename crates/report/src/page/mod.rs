//! The report: one HTML page that runs no script and asks for nothing outside itself.

mod misclassifications;
mod plot;
mod provenance;
mod results;
mod table;

use maud::{DOCTYPE, Html, html};
use phishcheck_corpus::Manifest;
use phishcheck_trainer::TokenizerStatistics;

use crate::{Evaluation, ExperimentResults, Misclassifications, TrainingRun};

/// Holds even if some text were ever written unescaped.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// Whatever a pipeline has made so far. A section whose piece is missing names its command.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The name of the configuration or model.
    pub title: String,
    /// Appended to each command that the page names, such as `--config config/compact.toml`.
    pub arguments: String,
    /// The record of the corpus.
    pub manifest: Option<Manifest>,
    /// The tokenizer's statistics, for each split.
    pub tokenizer: Option<TokenizerStatistics>,
    /// The curves of each run.
    pub training: Vec<TrainingRun>,
    /// The experiment log.
    pub experiments: ExperimentResults,
    /// The exported model's metrics.
    pub evaluation: Option<Evaluation>,
    /// Its misclassifications. **With them the page quotes mail**: leave them out of one to be published.
    pub misclassifications: Option<Misclassifications>,
}

struct Section {
    title: &'static str,
    /// The `cargo xtask` command that makes what it shows.
    command: &'static str,
    body: Option<Html>,
}

impl Report {
    /// The whole page.
    pub fn html(&self) -> String {
        let sections = self.sections();
        let anchor = |section: &Section| section.title.to_lowercase().replace(' ', "-");
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "phishcheck report: " (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body {
                    nav { @for section in &sections {
                        a.absent[section.body.is_none()] href={ "#" (anchor(section)) } {
                            (section.title)
                        }
                    } }
                    main {
                        (self.header())
                        @for section in &sections {
                            section id=(anchor(section)) {
                                h2 { (section.title) }
                                @match &section.body {
                                    Some(body) => (body),
                                    None => (self.notice("Not made yet.", section.command)),
                                }
                            }
                        }
                    }
                }
            }
        };
        page.into_string()
    }

    fn sections(&self) -> Vec<Section> {
        let section = |title, command, body| Section { title, command, body };
        let evaluated = |title, body: fn(&Evaluation) -> Option<Html>| {
            section(title, "evaluate", self.evaluation.as_ref().and_then(body))
        };
        let errors = |evaluation| {
            misclassifications::section(evaluation, self.misclassifications.as_ref(), self)
        };
        let manifest = self.manifest.as_ref();
        vec![
            evaluated("Results", results::headline),
            evaluated("Advice", results::advice),
            evaluated("Confusion matrices", results::matrices),
            evaluated("Curves", results::curves),
            evaluated("Calibration", results::calibration),
            evaluated("Wording alone", results::wording),
            evaluated("Each component alone", results::components),
            evaluated("Sources and lures", results::sources),
            evaluated("Robustness", results::robustness),
            evaluated("Highlights", results::faithfulness),
            evaluated("Latency", results::latency),
            section("Error analysis", "evaluate", self.evaluation.as_ref().map(errors)),
            section("Data", "corpus", manifest.map(provenance::data)),
            section("Leak checks", "corpus", manifest.map(provenance::checks)),
            section(
                "Token lengths",
                "tokenizer",
                self.tokenizer.as_ref().map(provenance::token_lengths),
            ),
            section("Training curves", "pipeline", provenance::training(&self.training)),
            section("Experiments", "experiments", provenance::experiments(&self.experiments)),
        ]
    }

    fn header(&self) -> Html {
        html! {
            header {
                p.eyebrow { "phishcheck report" }
                h1 { (self.title) }
                @if let Some(evaluation) = &self.evaluation {
                    p {
                        "Model " code { (evaluation.model) }
                        " at threshold " (evaluation.config.threshold)
                    }
                    @if self.manifest.as_ref().is_some_and(|manifest| !evaluation.is_of(manifest)) {
                        (self.notice("These metrics are of another corpus.", "evaluate"))
                    }
                    (results::tiles(evaluation))
                    @if evaluation.holdouts.is_empty() {
                        (self.notice("No holdout has been scored.", "evaluate"))
                    }
                }
            }
        }
    }

    fn notice(&self, lack: &str, command: &str) -> Html {
        let command = format!("cargo xtask {command} {}", self.arguments);
        html! { p.notice { (lack) " Run " code { (command.trim_end()) } } }
    }
}

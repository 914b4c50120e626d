//! The model card: Markdown under the Hub's YAML front matter. It quotes no mail.

use std::{
    collections::BTreeMap,
    fmt::{self, Write},
};

use phishcheck_corpus::Manifest;
use serde_json::json;

use crate::{
    Evaluation, Robustness, SplitEvaluation,
    table::{Table, Unit, escape, thousands},
    tables,
};

/// A slice is a weak spot from this fraction of misclassifications on one kind of mail...
const MIN_ERROR_RATE: f64 = 0.1;
/// ...if it has this many such messages.
const MIN_MESSAGES: u64 = 30;
/// A component is worth keeping if it closes more than this fraction of the other's gap to a ROC-AUC of 1.
const MIN_GAIN: f64 = 0.05;

/// What a card is made from.
#[derive(Clone, Copy, Debug)]
pub struct ModelCard<'a> {
    /// The model's name.
    pub name: &'a str,
    /// Its identifier.
    pub model: &'a str,
    /// Names and values of its settings, grouped by what precedes a dot, as in `shape.layers`.
    pub hyperparameters: &'a [(String, String)],
    /// The record of its corpus.
    pub manifest: Option<&'a Manifest>,
    /// The credit for the lists behind its domain table, if it has one.
    pub domain_credit: Option<&'a str>,
    /// Its metrics. If they are another model's, the card says so.
    pub evaluation: Option<&'a Evaluation>,
}

impl ModelCard<'_> {
    /// The text of the model repository's `README.md`.
    pub fn markdown(&self) -> String {
        let mut card = String::new();
        self.write(&mut card).expect("a string takes any text");
        card
    }

    fn write(&self, card: &mut String) -> fmt::Result {
        self.front_matter(card)?;
        let is_two_way = self
            .hyperparameters
            .iter()
            .any(|(name, value)| name == "finetune.classes" && value == "2");
        let classes = match is_two_way {
            true => "legitimate or unwanted; all unwanted mail is reported as phishing",
            false => "legitimate, phishing or spam",
        };
        let inputs = match self.domain_credit {
            Some(_) => "a message's wording, sender, links and attachments",
            None => "a message's wording",
        };
        writeln!(
            card,
            "\n# {}\n\n\
             A phishcheck model (`{}`). It reads {inputs} and gives the \
             probabilities that it is {classes}. It flags mail for a person to \
             look at; do not let it delete any.\n\n\
             ```sh\nphishcheck scan --model THIS_DIRECTORY message.eml\n```\n\n\
             It follows a PyTorch study by Nathan King of Build IT Systems LLC.",
            escape(self.name),
            self.model,
        )?;
        match self.evaluation {
            Some(evaluation) => self.metrics(card, evaluation)?,
            None => writeln!(card, "\n## Metrics\n\nThis model has not been evaluated.")?,
        }

        writeln!(card, "\n## Weak spots\n")?;
        for spot in self.evaluation.map(list_weak_spots).unwrap_or_default() {
            writeln!(card, "- {}", escape(&spot))?;
        }
        if self.domain_credit.is_none() {
            writeln!(
                card,
                "- It has no evidence weights, so a faithful copy of a genuine notice scores like \
                 the original."
            )?;
        }
        writeln!(
            card,
            "- Mail unlike the training data, in language, age or kind, is scored less reliably \
             than these metrics suggest."
        )?;

        if let Some(manifest) = self.manifest {
            let terms = "Labels follow each source. This card grants no licence, and each source \
                         keeps its own terms.";
            section(card, "Data", terms, &tables::sources(manifest))?;
            writeln!(card, "\n{}", tables::splits(manifest).markdown().trim_end())?;
        }
        if let Some(credit) = self.domain_credit {
            writeln!(
                card,
                "\n## Domain lists\n\nThe domain table holds hashes of: {}",
                escape(credit)
            )?;
        }
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in self.hyperparameters {
            let (part, key) = name.split_once('.').unwrap_or(("model", name));
            parts.entry(part).or_default().push(format!("{key} = {value}"));
        }
        let mut hyperparameters = Table::new(&["part", "settings"], []);
        parts
            .iter()
            .for_each(|(part, settings)| hyperparameters.push(&[part, &settings.join(", ")], []));
        section(card, "Settings", "The model's shape and how it was trained.", &hyperparameters)
    }

    fn front_matter(&self, card: &mut String) -> fmt::Result {
        writeln!(card, "---\npipeline_tag: text-classification\ninference: false")?;
        writeln!(card, "tags: [email, phishing, spam, rust]")?;
        let own = self.evaluation.filter(|evaluation| evaluation.model == self.model);
        let results: Vec<_> = own.iter().flat_map(|own| &own.holdouts).filter_map(result).collect();
        if !results.is_empty() {
            // JSON is YAML, with every name quoted.
            writeln!(card, "model-index:\n- name: {}\n  results:", json!(self.name))?;
            results.iter().try_for_each(|result| writeln!(card, "  - {result}"))?;
        }
        writeln!(card, "---")
    }

    fn metrics(&self, card: &mut String, evaluation: &Evaluation) -> fmt::Result {
        let mut method = format!(
            "Raw messages through the detector, without a profile. \
             Unwanted (phishing or spam) against legitimate at threshold {}, with 95% intervals \
             from {} resamples of whole near-duplicate clusters. The model was chosen on \
             validation, so only holdouts tell how it does on other mail.",
            evaluation.config.threshold,
            thousands(evaluation.config.resamples as u64),
        );
        if evaluation.model != self.model {
            write!(method, " **These metrics are of another model, `{}`.**", evaluation.model)?;
        }
        section(card, "Metrics", &method, &tables::headline(evaluation.splits()))?;
        section(card, "Advice", tables::ADVICE_EXPLANATION, &tables::advice_by_label(evaluation))?;
        section(
            card,
            "Advice by source",
            "The same for each source.",
            &tables::advice_by_source(evaluation),
        )?;
        let dash = "A dash marks a metric that the source does not define.";
        section(card, "By source", dash, &tables::by_source(evaluation.disjoint_splits()))?;
        let wording = tables::headline(evaluation.wording.iter());
        section(card, "Wording alone", tables::WORDING_EXPLANATION, &wording)?;
        let wording = tables::by_source(evaluation.disjoint_wording_splits());
        section(card, "Wording alone by source", dash, &wording)?;
        let gain = "The last column is the ROC-AUC of both components less that of this one.";
        section(card, "Each component alone", gain, &tables::components(evaluation))?;
        section(card, "Robustness", &Robustness::explanation(), &tables::robustness(evaluation))?;
        let deletion = "Words are deleted from flagged validation mail to test the highlights.";
        section(card, "Highlights", deletion, &tables::faithfulness(evaluation))
    }
}

fn section(card: &mut String, title: &str, text: &str, table: &Table) -> fmt::Result {
    if table.is_empty() {
        Ok(())
    } else {
        write!(card, "\n## {title}\n\n{text}\n\n{}", table.markdown())
    }
}

/// A holdout's entry in the Hub's `model-index`, if it defines any metric.
fn result(split: &SplitEvaluation) -> Option<serde_json::Value> {
    let metrics = &split.metrics;
    let named = [
        ("recall", metrics.recall),
        ("precision", metrics.precision),
        ("f1", metrics.f1),
        ("roc_auc", metrics.roc_auc),
    ];
    let metric = |name, value: f64| json!({ "type": name, "value": (1e4 * value).round() / 1e4 });
    let metrics: Vec<_> = named
        .into_iter()
        .filter_map(|(name, estimate)| Some(metric(name, estimate?.value)))
        .collect();
    let dataset = json!({ "type": split.name, "name": format!("{} holdout", split.name) });
    let task = json!({ "type": "text-classification" });
    (!metrics.is_empty()).then(|| json!({ "task": task, "dataset": dataset, "metrics": metrics }))
}

/// What the metrics themselves show to be weak.
fn list_weak_spots(evaluation: &Evaluation) -> Vec<String> {
    let mut spots = Vec::new();
    for split in evaluation.disjoint_splits() {
        let sources = split.sources.iter().map(|slice| ("from", slice));
        let lengths = split.lengths.iter().map(|slice| ("of", slice));
        let slices =
            sources.chain(lengths).map(|(joint, slice)| (format!("{joint} {}", slice.name), slice));
        for (which, slice) in
            slices.chain([(split.credential_phrases.name.clone(), &split.credential_phrases)])
        {
            let counts = slice.counts;
            for (verb, kind, wrong, messages) in [
                ("flags", "legitimate", counts.false_positives, counts.negatives()),
                ("misses", "unwanted", counts.false_negatives, counts.positives()),
            ] {
                let fraction = wrong as f64 / messages as f64;
                if messages >= MIN_MESSAGES && fraction >= MIN_ERROR_RATE {
                    let (fraction, messages, split) =
                        (Unit::Percent.write(fraction), thousands(messages), &split.name);
                    spots.push(format!(
                        "It {verb} {fraction} of {messages} {kind} messages {which} ({split})."
                    ));
                }
            }
        }
    }
    for split in &evaluation.wording {
        for (component, other) in split.components.iter().zip(split.components.iter().rev()) {
            let Some((gain, own)) = component.gain_from_other.zip(component.metrics.roc_auc) else {
                continue;
            };
            if gain.value <= MIN_GAIN * (1.0 - own.value) {
                let gain = Unit::Gain.write(gain.value);
                let (other, component, split) = (&other.name, &component.name, &split.name);
                spots.push(format!(
                    "Adding the {other} to the {component} gains little or nothing: {gain} ROC-AUC \
                     ({split})."
                ));
            }
        }
    }
    for result in &evaluation.robustness {
        for ((metric, shift), past) in
            tables::SHIFTS.into_iter().zip(result.shifts()).zip(result.violations())
        {
            if let Some(shift) = shift.filter(|_| past) {
                let (perturbation, points) =
                    (result.name(), Unit::Points.write(shift.change.value));
                spots.push(format!(
                    "The perturbation “{perturbation}” changes {metric} by {points} points."
                ));
            }
        }
    }
    spots
}

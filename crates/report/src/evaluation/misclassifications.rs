//! Error analysis: the only part of an evaluation that quotes mail.

use std::{collections::HashSet, path::Path};

use phishcheck_labels::{Label, Probabilities};
use serde::{Deserialize, Serialize};

use super::{EvaluationConfig, VERSION, scored::Scored};
use crate::ReportError;

const SUBJECT_CHARACTERS: usize = 160;
const EXCERPT_CHARACTERS: usize = 400;

/// A model's most confident misclassifications. **It quotes mail: do not publish it.**
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misclassifications {
    pub(super) version: u32,
    /// The identifier of the model that made them.
    pub model: String,
    pub(crate) splits: Vec<SplitMisclassifications>,
}

impl Misclassifications {
    /// Reads them back from JSON.
    ///
    /// # Errors
    /// If the file is unreadable, malformed or of an unsupported version.
    pub fn read(path: &Path) -> Result<Self, ReportError> {
        Ok(phishcheck_store::read_versioned(path, VERSION)?)
    }
}

/// Each list starts with the most confident.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SplitMisclassifications {
    pub name: String,
    pub missed: Vec<Misclassification>,
    #[serde(rename = "false_alarms")]
    pub false_positives: Vec<Misclassification>,
    /// Flagged, but phishing called spam or spam called phishing.
    pub confused: Vec<Misclassification>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Misclassification {
    pub id: String,
    pub label: Label,
    pub probabilities: Probabilities,
    pub words: usize,
    pub subject: String,
    pub excerpt: String,
}

impl SplitMisclassifications {
    pub(super) fn find(
        name: &str,
        messages: &[Scored],
        classes: usize,
        config: &EvaluationConfig,
    ) -> Self {
        let verdict = |mail: &Scored| mail.verdict(config.threshold);
        let mut wrong: Vec<_> =
            messages.iter().filter(|mail| !mail.label.allows(verdict(mail))).collect();
        let worst =
            |wrong: &mut [&Scored], kind: (bool, bool), confidence: &dyn Fn(&Scored) -> f64| {
                wrong.sort_by(|first, second| confidence(second).total_cmp(&confidence(first)));
                // One from a cluster, or a single campaign would fill the list.
                let mut clusters = HashSet::new();
                wrong
                    .iter()
                    .filter(|mail| (mail.is_unwanted(), verdict(mail).is_unwanted()) == kind)
                    .filter(|mail| clusters.insert(mail.cluster))
                    .take(config.misclassifications)
                    .map(|mail| Misclassification::from_scored(mail))
                    .collect()
            };
        Self {
            name: name.to_owned(),
            missed: worst(&mut wrong, (true, false), &|mail| -mail.score()),
            false_positives: worst(&mut wrong, (false, true), &|mail| mail.score()),
            confused: match classes {
                3 => worst(&mut wrong, (true, true), &|mail| mail.probabilities.of(verdict(mail))),
                _ => Vec::new(),
            },
        }
    }
}

impl Misclassification {
    fn from_scored(mail: &Scored) -> Self {
        Self {
            id: mail.id.to_owned(),
            label: mail.label,
            probabilities: mail.probabilities,
            words: mail.words,
            subject: opening(mail.subject, SUBJECT_CHARACTERS),
            excerpt: opening(mail.body, EXCERPT_CHARACTERS),
        }
    }
}

/// The start of `text` on one line, with links defanged and controls made visible.
fn opening(text: &str, characters: usize) -> String {
    let visible = |character: char| match character {
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    let mut line = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut opening: String = line.by_ref().take(characters).map(visible).collect();
    opening.extend(line.next().map(|_| '…'));
    opening.replace("://", "[://]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misclassifications_are_sorted_by_kind_and_confidence_with_one_from_a_cluster() {
        let alarm = Scored::example(Label::Legitimate, "alarm", [0.1, 0.8, 0.1]);
        let messages = [
            Scored::example(Label::Legitimate, "right", [0.9, 0.05, 0.05]),
            Scored::example(Label::Unwanted, "right too", [0.1, 0.8, 0.1]),
            Scored::example(Label::Spam, "near miss", [0.6, 0.2, 0.2]),
            Scored::example(Label::Phishing, "bad miss", [0.98, 0.01, 0.01]),
            Scored::example(Label::Spam, "third miss", [0.55, 0.2, 0.25]),
            Scored::example(Label::Spam, "confused", [0.1, 0.8, 0.1]),
            Scored {
                cluster: alarm.cluster,
                ..Scored::example(alarm.label, "twin", [0.3, 0.6, 0.1])
            },
            alarm,
        ];
        let config = EvaluationConfig { misclassifications: 2, ..Default::default() };
        let actual = SplitMisclassifications::find("test", &messages, 3, &config);
        let quoted = |list: Vec<Misclassification>| {
            list.into_iter().map(|one| one.excerpt).collect::<Vec<_>>()
        };
        assert_eq!(quoted(actual.missed), ["bad miss", "near miss"]);
        assert_eq!(quoted(actual.false_positives), ["alarm"]);
        assert_eq!(quoted(actual.confused), ["confused"]);
    }

    #[test]
    fn an_excerpt_is_one_short_line_without_controls() {
        assert_eq!(opening(" é\r\n\u{1b}[2J \u{202E}fdp.exe", 9), "é �[2J �f…");
        assert_eq!(opening("http://a.test", 13), "http[://]a.test");
    }
}

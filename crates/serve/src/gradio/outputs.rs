//! An assessment as the values of Gradio's Label, Number, HighlightedText and Markdown.

use std::time::Instant;

use phishcheck::{Assessment, Class, Cue, Detector, Explanation, Field, Record};
use serde_json::{Value, json};

use crate::{api::DEFAULT_SOURCE, api_error::ApiError, logging, upload::MessageContent};

/// The label, the seconds taken, the highlighted text and the cues.
pub(super) fn predict_outputs(
    detector: &Detector,
    message: MessageContent,
) -> Result<[Value; 4], ApiError> {
    let started = Instant::now();
    let outcome = message
        .parse()
        .and_then(|mail| detector.explain(&mail))
        .inspect_err(logging::log_detector_error);
    let seconds = started.elapsed().as_secs_f64();
    let assessment = ApiError::extract_outcome(Record::new(DEFAULT_SOURCE, 0, outcome))?;
    let highlights = assessment.explanation().map(build_highlights).unwrap_or_default();
    Ok([
        build_label(&assessment),
        seconds.into(),
        highlights.into(),
        format_cues(assessment.cues()).into(),
    ])
}

/// The label is the verdict, which need not be the likeliest class: the binary decision comes first.
fn build_label(assessment: &Assessment) -> Value {
    let mut classes = Class::ALL.map(|class| (class, assessment.probabilities().of(class)));
    classes.sort_by(|(_, left), (_, right)| right.total_cmp(left));
    let confidences =
        classes.map(|(class, probability)| json!({ "label": class, "confidence": probability }));
    json!({ "label": assessment.verdict(), "confidences": confidences })
}

/// Subject, blank line and body as tokens, with the weights scaled to lie from -1 to 1.
fn build_highlights(explanation: &Explanation) -> Vec<Value> {
    let max_weight = explanation.highlights().first().map_or(1.0, |word| word.weight().abs());
    let mut words: Vec<_> = explanation.highlights().iter().collect();
    words.sort_by_key(|word| word.range().start);
    let mut tokens = Vec::new();
    for (field, separator) in [(Field::Subject, "\n\n"), (Field::Body, "")] {
        let (text, mut offset) = (explanation.text(field), 0);
        for word in words.iter().filter(|word| word.field() == field) {
            tokens.push((&text[offset..word.range().start], None));
            tokens.push((word.text(), Some(word.weight() / max_weight)));
            offset = word.range().end;
        }
        tokens.extend([(&text[offset..], None), (separator, None)]);
    }
    tokens.retain(|(token, _)| !token.is_empty());
    let to_json = |(token, weight)| json!({ "token": token, "class_or_confidence": weight });
    tokens.into_iter().map(to_json).collect()
}

fn format_cues(cues: &[Cue]) -> String {
    if cues.is_empty() {
        return "No warning signs found.".to_owned();
    }
    cues.iter()
        .map(|cue| format!("- {}", escape_markdown(cue.message())))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Cues quote the mail, which must not become a link, image or tag in a notebook.
fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>&~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_mail_cannot_become_markup() {
        assert_eq!(escape_markdown("![a](b) <img>\n# *c*"), r"!\[a\](b) \<img\> # \*c\*");
    }
}

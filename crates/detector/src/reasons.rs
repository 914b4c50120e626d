//! The terms that are added to the wording score, and the reasons that are shown to a person.

use serde::Serialize;

use crate::{Advice, Assessment, Severity, UnsureReason, odds};

/// The id of the cue that explains advice which rests on the wording alone.
pub(crate) const WORDING_CUE: &str = "phishing_wording";

/// One term that is added to the log-odds of the wording.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// A stable name for the kind of term.
    pub id: &'static str,
    /// The change in the log-odds of "unwanted". A positive weight counts against the message.
    pub weight: f64,
    /// One sentence with the fact behind the term. Links in it are defanged.
    pub message: String,
}

impl From<phishcheck_model::Evidence> for Evidence {
    fn from(
        phishcheck_model::Evidence { id, weight, message }: phishcheck_model::Evidence,
    ) -> Self {
        Self { id, weight, message }
    }
}

/// Whether the evidence term `id` scales the wording, instead of stating a fact.
pub(crate) fn is_discount(id: &str) -> bool {
    id.ends_with("_wording_discounted")
}

/// One reason for or against a message, for display. See [`Assessment::reasons`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The id of its cue or evidence term, or `wording`.
    pub id: &'static str,
    /// One sentence. Links in it are defanged.
    pub message: String,
    /// Whether it counts against the message.
    pub is_against: bool,
    /// The severity, if it is a cue.
    pub severity: Option<Severity>,
    /// Its contribution to the log-odds of "unwanted"; 0 for a cue without an evidence term.
    pub weight: f64,
}

impl Assessment {
    /// The wording, cues and evidence as one list in which each fact appears once: alarms, then
    /// warnings, then the rest by descending absolute weight.
    pub fn reasons(&self) -> Vec<Reason> {
        let find_term = |id| self.evidence.iter().find(|term| term.id == id);
        let cues = self.cues.iter().map(|cue| Reason {
            id: cue.id(),
            message: cue.message().to_owned(),
            is_against: true,
            severity: Some(cue.severity()),
            weight: find_term(cue.id()).map_or(0.0, |term| term.weight),
        });
        let has_no_cue = |term: &&Evidence| self.cues.iter().all(|cue| cue.id() != term.id);
        let terms = self.evidence.iter().filter(has_no_cue).map(|term| Reason {
            id: term.id,
            message: term.message.clone(),
            is_against: term.weight > 0.0,
            severity: None,
            weight: term.weight,
        });
        let mut reasons: Vec<_> = cues.chain(terms).collect();
        let wording = self.describe_wording();
        match reasons.iter_mut().find(|reason| reason.id == WORDING_CUE) {
            Some(cue) => cue.weight = wording.weight,
            None => reasons.push(wording),
        }
        let rank = |reason: &Reason| reason.severity.filter(|&severity| severity > Severity::Note);
        reasons.sort_by(|left, right| {
            rank(right).cmp(&rank(left)).then(right.weight.abs().total_cmp(&left.weight.abs()))
        });
        reasons
    }

    /// Returns the value of [`Assessment::summary`].
    pub(crate) fn summarise(&self) -> String {
        let is_against = self.advice != Advice::LooksSafe;
        let mut reasons = self.reasons().into_iter();
        // A discount of the wording qualifies another reason, and is none by itself.
        let main_reason =
            reasons.find(|reason| reason.is_against == is_against && !is_discount(reason.id));
        match (self.doubt, main_reason) {
            (None | Some(UnsureReason::WarningSigns), Some(reason)) => reason.message,
            (Some(doubt), _) => doubt.to_string(),
            (None, None) => "Its score is on this side of the threshold that was set.".to_owned(),
        }
    }

    fn describe_wording(&self) -> Reason {
        let weight = odds::to_log_odds(self.text_probabilities);
        let message = match weight {
            ..0.0 => "Its wording is like that of ordinary mail.",
            _ if odds::phishing_fraction(self.text_probabilities) >= 0.5 => {
                "Its wording is like that of known phishing."
            }
            _ => "Its wording is like that of known spam.",
        };
        let is_against = weight >= 0.0;
        Reason { id: "wording", message: message.to_owned(), is_against, severity: None, weight }
    }
}

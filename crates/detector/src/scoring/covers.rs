//! Cover notes and report wrappers: the layers that forward another message.
//!
//! A cover is normally set aside, and the forwarded message is reported. Anyone can write one, so it
//! counts as a message of its own once it asks for something that the forwarded message does not.

use std::{collections::HashSet, iter};

use phishcheck_features::{
    Features, FindingKind, Legibility, MIN_WORDS, Organisation, Topic, has_words,
};

use super::{
    SHORT_REPLY_WORDS, Score, ScoredText, Scorer,
    parts::{Part, PartKind},
};
use crate::{Error, Link, Mail, Report, cover::strip_report_sentences, layers::find_topic};

/// What is left of a user's report counts by its wording alone from this many log-odds above the
/// threshold.
const RESIDUAL_MARGIN: f64 = std::f64::consts::LN_2;

impl<'mail> Scorer<'_, 'mail> {
    /// Scores the cover at `index`, and decides whether it counts.
    pub(super) fn score_cover(&self, index: usize) -> Result<(ScoredText<'mail>, bool), Error> {
        let layer = &self.tree[index];
        let note = layer.report.as_ref().map_or(layer.mail.scored_text(), Report::remaining_text);
        let residual = strip_report_sentences(note);
        let is_user_report = layer.report.is_some() || residual.is_some();
        let text = match residual {
            // The subject of a forward is that of the original.
            Some(residual) => self.predict("", residual)?,
            None if is_user_report => self.predict("", note)?,
            None => self.predict(layer.mail.subject(), note)?,
        };
        let is_long_enough = has_words(&text.body, MIN_WORDS);
        let counted = if is_user_report {
            is_long_enough && text.log_odds() >= self.threshold_log_odds + RESIDUAL_MARGIN
        } else {
            has_words(layer.mail.own_text(), SHORT_REPLY_WORDS)
                || is_long_enough && self.is_flagged(&text)
        };
        let own_text = if is_user_report { &text.body } else { layer.mail.own_text() };
        let counted = counted || self.adds_link(index, own_text) || self.makes_request(&text.body);
        Ok((text, counted))
    }

    /// Whether `text`, from the cover at `index`, has a link that no message inside it has.
    fn adds_link(&self, index: usize, text: &str) -> bool {
        let layer = &self.tree[index];
        let inner_links =
            self.tree[index + 1..layer.end].iter().flat_map(|inner| inner.mail.links());
        let inner_targets: HashSet<&str> = inner_links.map(Link::target).collect();
        layer.find_links_in(text).any(|target| !inner_targets.contains(target))
    }

    /// Whether `text` asks for credentials, money or a call.
    fn makes_request(&self, text: &str) -> bool {
        let table = self.detector.domain_table();
        let features =
            Features::extract(&Mail::from_text("", text), &Organisation::default(), table);
        features.findings().iter().map(|finding| finding.kind()).any(|kind| {
            kind != FindingKind::Pressure && matches!(kind.topic(), Topic::Request | Topic::Contact)
        })
    }

    /// Returns the set-aside covers around the layer at `index`, innermost first.
    pub(super) fn list_covers(&self, index: usize) -> Vec<usize> {
        let owners = iter::successors(self.tree[index].owner, |&owner| self.tree[owner].owner);
        owners.take_while(|&owner| !self.counted[owner]).collect()
    }

    /// Returns the text of the set-aside cover at `index`, if it is long enough to hide phishing.
    pub(super) fn describe_cover_note(&self, index: usize) -> Option<Part<'mail>> {
        let text = &self.texts[index];
        let is_legible = self.tree[index].features.legibility() == Legibility::Legible;
        (is_legible && has_words(&text.body, SHORT_REPLY_WORDS)).then(|| Part {
            kind: PartKind::CoverNote,
            text: text.clone(),
            legibility: Legibility::Legible,
        })
    }

    /// Adds the warnings of the set-aside cover at `index`, and their evidence terms, to `score`.
    /// Its wording describes the forwarded message and is left out. Of a report wrapper, which
    /// passes through the reporter's own servers, only the attached files count.
    pub(super) fn add_cover_signs(&self, index: usize, score: &mut Score) {
        let cover = &self.tree[index];
        let is_report = cover.report.is_some();
        let terms = self.weigh_facts(cover, 0.0);
        for cue in cover.warnings() {
            let topic = find_topic(cue.id());
            let is_relevant = match topic {
                Some(Topic::Attachment) => true,
                _ if is_report => false,
                Some(Topic::Request) => cue.id() == FindingKind::AsksBankChange.id(),
                // Filters flag a forward for the message inside it.
                Some(Topic::Filter) => false,
                _ => true,
            };
            if !is_relevant {
                continue;
            }
            score.add_cue(cue);
            let is_new_topic = score.evidence.iter().all(|term| find_topic(term.id) != topic);
            if let Some(term) = terms.iter().find(|term| term.id == cue.id() && is_new_topic) {
                score.add_term(term.clone());
            }
        }
    }
}

//! Scores each layer: its wording, the evidence, the corrections and the other text in it.

mod covers;
mod parts;

use std::{borrow::Cow, sync::Arc};

use phishcheck_features::{FindingKind, Legibility, MIN_WORDS, has_words};

use self::parts::{Part, PartKind};
use crate::{
    Advice, Class, Cue, Detector, Error, Evidence, Label, Mail, Probabilities, Severity,
    UnsureReason,
    layers::{LayerTree, TreeLayer, find_topic},
    odds,
    policy::{self, PolicyInput},
    profile::{CorrectionModel, Sample},
    reasons::{WORDING_CUE, is_discount},
    text::defang_url,
};

/// A reply or cover note with fewer words, such as "Thanks, Ada", is too short to score reliably.
const SHORT_REPLY_WORDS: usize = 20;
/// A message with fewer words of its own is mostly its unread attachment or large image.
const MIN_SELF_CONTAINED_WORDS: usize = 80;
/// The log-odds of copying a known sender's message from another address.
const COPY_WEIGHT: f64 = 3.5;

/// A subject and body that the wording model scored.
#[derive(Clone)]
pub(crate) struct ScoredText<'mail> {
    pub(crate) subject: &'mail str,
    pub(crate) body: Cow<'mail, str>,
    pub(crate) probabilities: Probabilities,
}

impl ScoredText<'_> {
    fn log_odds(&self) -> f64 {
        odds::to_log_odds(self.probabilities)
    }
}

/// The result for one layer.
pub(crate) struct Score<'mail> {
    /// Whether the layer can be reported. If not, it has no cues, corrections or advice.
    pub(crate) counted: bool,
    pub(crate) text_probabilities: Probabilities,
    /// The text with the most influence on `probabilities`.
    pub(crate) deciding_text: ScoredText<'mail>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) probabilities: Probabilities,
    /// The verdict without a profile's corrections.
    pub(crate) uncorrected_verdict: Class,
    pub(crate) stored_label: Option<Label>,
    pub(crate) cues: Vec<Cue>,
    pub(crate) advice: Advice,
    pub(crate) doubt: Option<UnsureReason>,
}

impl<'mail> Score<'mail> {
    fn new(text: ScoredText<'mail>, evidence: Vec<Evidence>, threshold: f64) -> Self {
        let probabilities = odds::add_log_odds(text.probabilities, sum_weights(&evidence));
        Self {
            counted: false,
            text_probabilities: text.probabilities,
            deciding_text: text,
            evidence,
            probabilities,
            uncorrected_verdict: probabilities.verdict(threshold),
            stored_label: None,
            cues: Vec::new(),
            advice: Advice::Unsure,
            doubt: None,
        }
    }

    fn log_odds(&self) -> f64 {
        odds::to_log_odds(self.probabilities)
    }

    fn add_term(&mut self, term: Evidence) {
        self.probabilities = odds::add_log_odds(self.probabilities, term.weight);
        self.evidence.push(term);
    }

    /// Sets `probabilities`, and records the change in log-odds as the term `id`.
    fn move_to(&mut self, probabilities: Probabilities, id: &'static str, message: String) {
        let weight = odds::to_log_odds(probabilities) - self.log_odds();
        self.probabilities = probabilities;
        match self.evidence.iter_mut().find(|term| term.id == id) {
            Some(term) => *term = Evidence { id, weight: term.weight + weight, message },
            None if weight != 0.0 => self.evidence.push(Evidence { id, weight, message }),
            None => {}
        }
    }

    fn add_cue(&mut self, cue: &Cue) {
        if self.cues.iter().all(|other| other.id() != cue.id()) {
            self.cues.push(cue.clone());
        }
    }

    /// The sum of the terms for facts about the sender, links and attachments.
    fn sum_fact_weights(&self) -> f64 {
        let facts = self.evidence.iter().filter(|term| find_topic(term.id).is_some());
        facts.map(|term| term.weight).sum()
    }
}

fn sum_weights(terms: &[Evidence]) -> f64 {
    terms.iter().map(|term| term.weight).sum()
}

/// Returns the score of each layer of `tree`. At least one of them counts.
pub(crate) fn score_layers<'mail>(
    detector: &Detector,
    tree: &'mail LayerTree<'mail>,
    profiles: &[Arc<CorrectionModel>],
) -> Result<Vec<Score<'mail>>, Error> {
    let mut scorer = Scorer {
        detector,
        tree,
        profiles,
        threshold_log_odds: policy::to_threshold_log_odds(detector.threshold),
        has_unscored_attachments: tree
            .iter()
            .map(TreeLayer::count_attachments_with_text)
            .sum::<usize>()
            > parts::MAX_SCORED_ATTACHMENTS,
        texts: Vec::new(),
        parts: Vec::new(),
        counted: Vec::new(),
    };
    for index in 0..tree.len() {
        let (text, counted) = scorer.score_own_text(index)?;
        scorer.texts.push(text);
        scorer.counted.push(counted);
        let parts = scorer.score_parts(index)?;
        scorer.parts.push(parts);
    }
    Ok((0..tree.len()).map(|index| scorer.score_layer(index)).collect())
}

struct Scorer<'call, 'mail> {
    detector: &'call Detector,
    tree: &'mail LayerTree<'mail>,
    profiles: &'call [Arc<CorrectionModel>],
    threshold_log_odds: f64,
    /// Whether the message has more attachments than are scored.
    has_unscored_attachments: bool,
    /// For each layer, its own text.
    texts: Vec<ScoredText<'mail>>,
    /// For each layer, the other texts in it.
    parts: Vec<Vec<Part<'mail>>>,
    /// For each layer, whether it can be reported.
    counted: Vec<bool>,
}

impl<'mail> Scorer<'_, 'mail> {
    fn predict(
        &self,
        subject: &'mail str,
        body: impl Into<Cow<'mail, str>>,
    ) -> Result<ScoredText<'mail>, Error> {
        let body = body.into();
        Ok(ScoredText { probabilities: self.detector.predict(subject, &body)?, subject, body })
    }

    fn is_flagged(&self, text: &ScoredText) -> bool {
        text.log_odds() >= self.threshold_log_odds
    }

    /// Scores the own text of the layer at `index`, and decides whether the layer counts.
    fn score_own_text(&self, index: usize) -> Result<(ScoredText<'mail>, bool), Error> {
        let layer = &self.tree[index];
        if !layer.is_history && self.tree.forwarded(index).next().is_some() {
            return self.score_cover(index);
        }
        Ok((self.predict(layer.mail.subject(), layer.mail.scored_text())?, !layer.is_history))
    }

    /// Returns the model's evidence terms for `layer`, given its own text's `wording_log_odds`.
    fn weigh_facts(&self, layer: &TreeLayer, wording_log_odds: f64) -> Vec<Evidence> {
        let terms = self.detector.model.evidence(&layer.features, wording_log_odds);
        let has_trust = layer.features.findings().iter().any(|finding| finding.kind().is_trust());
        let is_void = has_trust && !layer.can_earn_trust();
        terms.into_iter().filter(|term| !(is_void && term.weight < 0.0)).map(Into::into).collect()
    }

    /// As [`Scorer::weigh_facts`], for another text than the layer's own. A discount for illegible
    /// own text does not apply to it.
    fn weigh_facts_for_part(&self, layer: &TreeLayer, wording_log_odds: f64) -> Vec<Evidence> {
        let mut terms = self.weigh_facts(layer, wording_log_odds);
        if layer.features.legibility() != Legibility::Legible {
            terms.retain(|term| !is_discount(term.id) || term.weight < 0.0 && layer.is_trusted());
        }
        terms
    }

    fn score_layer(&self, index: usize) -> Score<'mail> {
        let (layer, own_text) = (&self.tree[index], &self.texts[index]);
        let threshold = self.detector.threshold;
        let score_own_text = || {
            Score::new(own_text.clone(), self.weigh_facts(layer, own_text.log_odds()), threshold)
        };
        let sample = self.profiles.iter().any(|profile| profile.has_examples());
        let sample = (sample && !layer.is_history).then(|| Sample::new(self.tree, index));
        let is_stored_as_unwanted = |sample: &Sample| {
            let mut labels = self.profiles.iter().filter_map(|profile| profile.find_label(sample));
            labels.next_back().is_some_and(Label::is_unwanted)
        };
        if !self.counted[index] && !sample.as_ref().is_some_and(is_stored_as_unwanted) {
            return score_own_text();
        }

        let covers = self.list_covers(index);
        let parts = self.collect_parts(index, &covers);
        let substitute = self.select_substitute(index, &parts);
        let mut score = substitute.map_or_else(score_own_text, |part| {
            let terms = self.weigh_facts_for_part(layer, part.text.log_odds());
            Score::new(part.text.clone(), terms, threshold)
        });
        score.counted = true;
        score.cues = layer.cues.clone();
        covers.iter().for_each(|&cover| self.add_cover_signs(cover, &mut score));
        let mut signs = score.cues.clone();
        for cue in self.tree.history(index).flat_map(|quoted| self.tree[quoted].warnings()) {
            score.add_cue(cue);
            // Any other warning in the history has been weighed against that layer's own wording.
            if cue.severity() == Severity::Alarm || cue.id() == FindingKind::AsksBankChange.id() {
                signs.push(cue.clone());
            }
        }

        let raise = self.find_raise(layer, &parts, substitute.is_some());
        let uncorrected = raise.iter().fold(score.probabilities, |own, raise| raise.apply_to(own));
        score.uncorrected_verdict = uncorrected.verdict(threshold);
        if let Some(sample) = &sample {
            signs.extend(self.apply_corrections(sample, &mut score));
        }
        if let Some(raise) = raise.filter(|_| score.stored_label.is_none()) {
            raise.add_to(&mut score);
        }

        let legibility = substitute.map_or(layer.features.legibility(), |part| part.legibility);
        let input = PolicyInput {
            probabilities: score.probabilities,
            threshold,
            signs: &signs,
            evidence: &score.evidence,
            wording_log_odds: odds::to_log_odds(score.text_probabilities),
            fact_log_odds: score.sum_fact_weights(),
            legibility,
            unread: self.find_unread_content(index, &covers, &parts),
            is_trusted: layer.is_trusted(),
            is_verified: layer.is_verified(),
            is_bulk: layer.features.is_bulk(),
            stored_label: score.stored_label,
        };
        let decision = policy::decide_advice(&input);
        (score.advice, score.doubt) = (decision.advice, decision.doubt);
        if let Some(term) = decision.alarm_term {
            score.add_term(term);
        }
        if let Some(fraction) = decision.phishing_fraction {
            score.probabilities = odds::from_log_odds(score.log_odds(), fraction);
        }
        if score.advice == Advice::Dangerous
            && score.cues.iter().all(|cue| cue.severity() == Severity::Note)
            && odds::to_log_odds(score.text_probabilities) >= 0.0
        {
            score.cues.push(describe_phishing_wording(layer));
        }
        score.cues.sort_by_key(|cue| std::cmp::Reverse(cue.severity()));
        score.evidence.sort_by(|left, right| right.weight.abs().total_cmp(&left.weight.abs()));
        score
    }

    /// A short reply that asks for nothing is scored by the worst text that it quotes. Returns that
    /// text, unless the reply's own is legible and scores lower.
    fn select_substitute<'parts>(
        &self,
        index: usize,
        parts: &'parts [Part<'mail>],
    ) -> Option<&'parts Part<'mail>> {
        let (layer, own_text) = (&self.tree[index], &self.texts[index]);
        let legibility = layer.features.legibility();
        if has_words(layer.mail.own_text(), SHORT_REPLY_WORDS)
            || matches!(legibility, Legibility::Foreign(_))
            || layer.offers_action()
            || layer.warnings().next().is_some()
            || self.is_flagged(own_text) && has_words(&own_text.body, MIN_WORDS)
        {
            return None;
        }
        let quoted =
            parts.iter().filter(|part| part.is_quoted() && has_words(&part.text.body, MIN_WORDS));
        let worst =
            quoted.max_by(|left, right| left.text.log_odds().total_cmp(&right.text.log_odds()));
        worst.filter(|part| {
            legibility != Legibility::Legible || part.text.log_odds() < own_text.log_odds()
        })
    }

    /// Applies each profile to `score`. Returns the cue for a copy of a known sender's message.
    fn apply_corrections(&self, sample: &Sample, score: &mut Score) -> Option<Cue> {
        let has_evidence_against = score.sum_fact_weights() >= policy::MIN_EVIDENCE_AGAINST;
        let mut copied_sender = None;
        for profile in self.profiles.iter().filter(|profile| profile.has_examples()) {
            let corrected = profile.correct(sample, score.probabilities, has_evidence_against);
            let is_raised = corrected.probabilities.unwanted() > score.probabilities.unwanted();
            let message = match corrected.stored_label {
                Some(label) => format!("This message was marked as {label}."),
                None if is_raised => "It is like mail that was marked as unwanted.".to_owned(),
                None => "It is like mail that was marked as legitimate.".to_owned(),
            };
            if corrected.probabilities != score.probabilities {
                score.move_to(corrected.probabilities, "correction", message);
                // An exact match in the shared profile does not outlast the client's correction.
                score.stored_label = None;
            }
            score.stored_label = corrected.stored_label.or(score.stored_label);
            copied_sender = corrected.copied_sender.or(copied_sender);
        }
        let sender = defang_url(&copied_sender.filter(|_| score.stored_label.is_none())?);
        let id = "copies_known_sender";
        let message = format!(
            "It copies the wording of genuine mail from {sender}, but comes from elsewhere."
        );
        let cue = Cue::new(id, Severity::Warning, message.clone());
        score.add_cue(&cue);
        score.add_term(Evidence { id, weight: COPY_WEIGHT, message });
        Some(cue)
    }

    /// Returns why the part that matters in the layer at `index` may not have been read.
    fn find_unread_content(
        &self,
        index: usize,
        covers: &[usize],
        parts: &[Part],
    ) -> Option<UnsureReason> {
        let layer = &self.tree[index];
        let related = covers.iter().copied().chain(self.tree.history(index)).chain([index]);
        if related.map(|other| self.tree[other].mail).any(|mail| mail.unread().is_some()) {
            return Some(UnsureReason::UnreadContent);
        }
        if self.has_unscored_attachments {
            return Some(UnsureReason::UnreadAttachment);
        }
        if layer.is_known() {
            return None;
        }
        // The files and images of an inline forward are in the enclosing message.
        let container =
            covers.iter().map(|&cover| &self.tree[cover]).find(|cover| !cover.is_typed());
        let container = container.filter(|_| layer.is_typed()).map(|cover| cover.mail);
        let has_files = |mail: &&Mail| !mail.attachments().is_empty();
        let files = container.filter(has_files).unwrap_or(layer.mail).attachments();
        let is_short = !has_words(layer.mail.own_text(), MIN_SELF_CONTAINED_WORDS);
        let has_large_image =
            layer.mail.has_large_image() || container.is_some_and(Mail::has_large_image);
        let foreign_file = parts.iter().find_map(|part| match (part.kind, part.legibility) {
            (PartKind::Attachment(_), Legibility::Foreign(language)) => Some(language),
            _ => None,
        });
        if files.iter().any(|file| parts::is_unread(file, is_short)) {
            Some(UnsureReason::UnreadAttachment)
        } else if !is_short || layer.is_trusted() {
            None
        } else if has_large_image {
            Some(UnsureReason::OnlyPictures)
        } else {
            foreign_file.map(UnsureReason::UnknownLanguage)
        }
    }
}

/// Returns the cue for a dangerous message without warning signs: what it asks the reader to do.
fn describe_phishing_wording(layer: &TreeLayer) -> Cue {
    let link_domains = layer.features.link_domains();
    let foreign_domain =
        link_domains.iter().find(|domain| Some(*domain) != layer.sender_key.as_ref());
    let sender = layer.mail.sender().and_then(|sender| sender.address());
    let detail = match (foreign_domain.or(link_domains.first()), sender) {
        (Some(domain), _) => format!(
            "it sends the reader to {}. Check whether that is a site you know",
            defang_url(domain)
        ),
        (None, Some(address)) => format!(
            "it comes from {}. Check whether that is an address you know",
            defang_url(address)
        ),
        (None, None) => {
            "nothing in it shows who sent it. Check the sender of the original".to_owned()
        }
    };
    Cue::new(
        WORDING_CUE,
        Severity::Note,
        format!("It is worded like known phishing, and {detail}."),
    )
}

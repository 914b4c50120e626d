//! The text of a message other than its own: quotations, conditional text and attachments.
//!
//! Each is scored alone and can only raise the message's score, so that harmless text never dilutes
//! phishing beside it.

use phishcheck_features::{Legibility, MIN_WORDS, Quoted, detect_foreign_language, has_words};

use super::{Score, ScoredText, Scorer, sum_weights};
use crate::{
    Attachment, AttachmentKind, Error, Probabilities, UnreadReason, layers::TreeLayer, odds,
    reasons::is_discount, text::defang_url,
};

/// Subtracted from the log-odds of a part. Each part is one more chance of a false positive, and
/// the model is trained on message bodies, not on documents.
const PART_PENALTY: f64 = 2.5;
/// The penalty for conditional text in a message without a warning. In legitimate mail such text is
/// mostly "view this in your browser" and unsubscribe lines, which score like spam on their own.
const CONDITIONAL_PENALTY: f64 = 4.5;
/// Bounds the model runs for one message. Further attachments count as unread.
pub(super) const MAX_SCORED_ATTACHMENTS: usize = 100;

#[derive(Clone, Copy)]
pub(super) enum PartKind<'mail> {
    /// The own text of the history layer at this index.
    History(usize),
    /// Lines marked as quoted that form no layer.
    Quotation,
    /// Text that only some mail clients show.
    Conditional,
    /// The text of the attachment with this name.
    Attachment(&'mail str),
    /// What a cover note says besides asking about the forwarded message.
    CoverNote,
}

#[derive(Clone)]
pub(super) struct Part<'mail> {
    pub(super) kind: PartKind<'mail>,
    pub(super) text: ScoredText<'mail>,
    pub(super) legibility: Legibility,
}

impl Part<'_> {
    pub(super) fn is_quoted(&self) -> bool {
        matches!(self.kind, PartKind::History(_) | PartKind::Quotation)
    }
}

/// The score to which one part raises a message.
pub(super) struct Raise<'mail> {
    text: ScoredText<'mail>,
    log_odds: f64,
    id: &'static str,
    message: String,
}

impl<'mail> Raise<'mail> {
    pub(super) fn apply_to(&self, probabilities: Probabilities) -> Probabilities {
        /// A smaller difference is a rounding error.
        const MIN_RAISE: f64 = 1e-6;
        if self.log_odds < odds::to_log_odds(probabilities) + MIN_RAISE {
            return probabilities;
        }
        odds::from_log_odds(self.log_odds, odds::phishing_fraction(self.text.probabilities))
    }

    pub(super) fn add_to(self, score: &mut Score<'mail>) {
        let raised = self.apply_to(score.probabilities);
        if raised != score.probabilities {
            score.move_to(raised, self.id, self.message);
            score.deciding_text = self.text;
        }
    }
}

impl<'mail> Scorer<'_, 'mail> {
    /// Scores the quotation, conditional text and attachments of the layer at `index`.
    pub(super) fn score_parts(&self, index: usize) -> Result<Vec<Part<'mail>>, Error> {
        let mail = self.tree[index].mail;
        let earlier_count: usize =
            self.tree[..index].iter().map(TreeLayer::count_attachments_with_text).sum();
        let attachments = mail.attachments().iter().filter(|file| !file.text().is_empty());
        let attachments = attachments.take(MAX_SCORED_ATTACHMENTS.saturating_sub(earlier_count));
        let texts =
            attachments.map(|file| (PartKind::Attachment(file.name()), file.text())).chain([
                (PartKind::Quotation, mail.quoted_text()),
                (PartKind::Conditional, mail.conditional_text()),
            ]);
        let score_part = |(kind, body): (PartKind<'mail>, &'mail str)| {
            let legibility =
                detect_foreign_language(body).map_or(Legibility::Legible, Legibility::Foreign);
            // Without the subject, which has been scored with the own text.
            Ok(Part { kind, text: self.predict("", body)?, legibility })
        };
        texts.filter(|(_, body)| has_words(body, MIN_WORDS)).map(score_part).collect()
    }

    /// Returns the parts of the layer at `index`, of its history and of its set-aside `covers`.
    pub(super) fn collect_parts(&self, index: usize, covers: &[usize]) -> Vec<Part<'mail>> {
        let mut parts = self.parts[index].clone();
        for &cover in covers {
            parts.extend(self.collect_history(cover));
            parts.extend(self.describe_cover_note(cover));
            // A report wrapper's other bodies repeat its fixed text.
            let is_report = self.tree[cover].report.is_some();
            let is_relevant =
                |part: &&Part| !is_report || matches!(part.kind, PartKind::Attachment(_));
            parts.extend(self.parts[cover].iter().filter(is_relevant).cloned());
        }
        parts.extend(self.collect_history(index));
        parts
    }

    fn collect_history(&self, index: usize) -> impl Iterator<Item = Part<'mail>> {
        self.tree.history(index).flat_map(|quoted| {
            let legibility = self.tree[quoted].features.legibility();
            let own = Part {
                kind: PartKind::History(quoted),
                text: self.texts[quoted].clone(),
                legibility,
            };
            self.parts[quoted].iter().cloned().chain([own])
        })
    }

    /// Returns the highest score that any of `parts` gives `layer`. With `is_substituted`, the
    /// quoted text stands for the message, and counts in full.
    pub(super) fn find_raise(
        &self,
        layer: &TreeLayer,
        parts: &[Part<'mail>],
        is_substituted: bool,
    ) -> Option<Raise<'mail>> {
        let raises = parts.iter().filter_map(|part| {
            let wording = part.text.log_odds();
            let is_legible = part.legibility == Legibility::Legible;
            let (part_log_odds, facts_log_odds, fact) = match part.kind {
                PartKind::History(index) => {
                    let quoted = &self.tree[index];
                    let has_warning = quoted.warnings().next().is_some();
                    if !is_legible && !has_warning {
                        return None;
                    }
                    let terms = self.weigh_facts(quoted, wording);
                    let fact = terms.iter().find(|term| term.weight > 0.0 && !is_discount(term.id));
                    // A sender's standing covers what it quotes only if that offers nothing to act on.
                    let is_covered = !has_warning && !quoted.offers_action();
                    let trust = sum_weights(&self.weigh_facts_for_part(layer, wording)).min(0.0);
                    let fact = fact.map(|term| term.message.clone());
                    (wording + sum_weights(&terms), if is_covered { trust } else { 0.0 }, fact)
                }
                _ if is_legible => {
                    (wording, sum_weights(&self.weigh_facts_for_part(layer, wording)), None)
                }
                _ => return None,
            };
            let counts_in_full = is_substituted && part.is_quoted();
            if !counts_in_full && part_log_odds < self.threshold_log_odds {
                return None;
            }
            let penalty = match part.kind {
                _ if counts_in_full => 0.0,
                PartKind::Conditional if layer.warnings().next().is_none() => CONDITIONAL_PENALTY,
                _ => PART_PENALTY,
            };
            let (id, source) = self.describe_part(part.kind);
            let message = match fact.filter(|_| wording < self.threshold_log_odds) {
                Some(fact) => format!("{source} counts against it. {fact}"),
                None => format!("{source} is worded more like unwanted mail than the rest."),
            };
            let log_odds = part_log_odds + facts_log_odds - penalty;
            Some(Raise { text: part.text.clone(), log_odds, id, message })
        });
        raises.max_by(|left, right| left.log_odds.total_cmp(&right.log_odds))
    }

    /// Returns the id of the evidence term for a part, and the grammatical subject of its message.
    fn describe_part(&self, kind: PartKind) -> (&'static str, String) {
        match kind {
            PartKind::History(index) => {
                let sender = self.tree[index].mail.sender().and_then(|sender| sender.address());
                let origin = sender.map(|address| format!(" from {}", defang_url(address)));
                ("quoted_text", format!("The message that it quotes{}", origin.unwrap_or_default()))
            }
            PartKind::Quotation => ("quoted_text", "The text that it quotes".to_owned()),
            PartKind::Conditional => {
                ("conditional_text", "Text that only some mail programs or phones show".to_owned())
            }
            PartKind::Attachment(name) => {
                ("attachment_text", format!("The attachment {}", Quoted(name)))
            }
            PartKind::CoverNote => {
                ("cover_text", "The note above the forwarded message".to_owned())
            }
        }
    }
}

/// Whether `file` is unread content that prevents `looks_safe`: an encrypted file always, and any
/// other if the message `is_short`.
pub(super) fn is_unread(file: &Attachment, is_short: bool) -> bool {
    let is_encrypted = file.kind() == AttachmentKind::Encrypted
        || file.unread_reason() == Some(UnreadReason::Encrypted);
    !file.is_read() && (is_short || is_encrypted)
}

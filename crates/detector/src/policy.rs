//! From a score and its cues to the advice.
//!
//! The margins are in log-odds relative to the threshold, so the advice moves with it.

use std::collections::BTreeSet;

use phishcheck_features::{FindingKind, Legibility, Topic};

use crate::{
    Advice, Cue, Evidence, Label, Probabilities, Severity, UnsureReason, layers::find_topic, odds,
};

/// A message looks safe only this far below the threshold.
const SAFE_MARGIN: f64 = 2.0;
/// A message is junk or dangerous only this far above the threshold, unless it has a sign of
/// deception.
const CONFIDENT_MARGIN: f64 = 1.1;
/// Facts that sum to this many log-odds are evidence against a message. Being a small sender with
/// links to its own site stays below it.
pub(crate) const MIN_EVIDENCE_AGAINST: f64 = 2.0;
/// Foreign mail is junk on this much less evidence if its wording scores `MIN_FOREIGN_JUNK_WORDING`,
/// which the model gives to the spam that it has seen in that language.
const MIN_FOREIGN_JUNK_EVIDENCE: f64 = 1.5;
const MIN_FOREIGN_JUNK_WORDING: f64 = 4.0;
/// The weight, in the advice alone, of a warning that has no evidence term. A model of format 1
/// gives no terms.
const UNWEIGHTED_WARNING_LOG_ODDS: f64 = 1.8;
/// A flagged message is dangerous from this fraction of phishing in its unwanted probability.
const MIN_PHISHING_FRACTION: f64 = 0.4;
/// The fraction that the class named by the advice gets, where the wording favoured the other.
const OVERRIDING_CLASS_FRACTION: f64 = 0.75;
/// Keeps the arithmetic finite for a threshold of 0 or 1.
const MAX_THRESHOLD_LOG_ODDS: f64 = 30.0;

pub(crate) fn to_threshold_log_odds(threshold: f64) -> f64 {
    odds::logit(threshold).clamp(-MAX_THRESHOLD_LOG_ODDS, MAX_THRESHOLD_LOG_ODDS)
}

/// Everything that the advice on one message depends on.
#[derive(Clone, Copy)]
pub(crate) struct PolicyInput<'score> {
    /// From the wording, the evidence and the corrections.
    pub(crate) probabilities: Probabilities,
    pub(crate) threshold: f64,
    /// The cues that bear on the advice.
    pub(crate) signs: &'score [Cue],
    pub(crate) evidence: &'score [Evidence],
    pub(crate) wording_log_odds: f64,
    /// The sum of the terms for facts about the sender, links and attachments.
    pub(crate) fact_log_odds: f64,
    pub(crate) legibility: Legibility,
    /// Why content that matters may not have been read.
    pub(crate) unread: Option<UnsureReason>,
    /// Whether the sender is verified and known or established, and nothing withholds trust.
    pub(crate) is_trusted: bool,
    pub(crate) is_verified: bool,
    /// Whether it has a `List-Unsubscribe` field.
    pub(crate) is_bulk: bool,
    pub(crate) stored_label: Option<Label>,
}

/// The advice, and the changes that make the probabilities agree with it.
#[derive(Debug, PartialEq)]
pub(crate) struct Decision {
    pub(crate) advice: Advice,
    pub(crate) doubt: Option<UnsureReason>,
    /// Raises a message that is dangerous by an alarm above the threshold.
    pub(crate) alarm_term: Option<Evidence>,
    /// Replaces the fraction of phishing in the unwanted probability.
    pub(crate) phishing_fraction: Option<f64>,
}

pub(crate) fn decide_advice(input: &PolicyInput) -> Decision {
    let (advice, doubt) = match input.classify() {
        Ok(advice) => (advice, None),
        Err(doubt) => (Advice::Unsure, Some(doubt)),
    };
    let deficit = CONFIDENT_MARGIN - input.margin();
    let alarm_term = (advice == Advice::Dangerous && !input.is_flagged()).then(|| Evidence {
        id: "alarm",
        weight: deficit,
        message: "Ordinary wording does not excuse these signs.".to_owned(),
    });
    let is_phishing = odds::phishing_fraction(input.probabilities) >= 0.5;
    let phishing_fraction = match advice {
        _ if input.stored_label.is_some_and(|label| label != Label::Unwanted) => None,
        Advice::Dangerous if !is_phishing => Some(OVERRIDING_CLASS_FRACTION),
        Advice::Junk if is_phishing => Some(1.0 - OVERRIDING_CLASS_FRACTION),
        _ => None,
    };
    Decision { advice, doubt, alarm_term, phishing_fraction }
}

impl PolicyInput<'_> {
    /// The log-odds above the threshold.
    fn margin(&self) -> f64 {
        odds::to_log_odds(self.probabilities) - to_threshold_log_odds(self.threshold)
    }

    fn is_flagged(&self) -> bool {
        self.probabilities.unwanted() >= self.threshold
    }

    fn has_evidence_against(&self) -> bool {
        self.fact_log_odds >= MIN_EVIDENCE_AGAINST
    }

    /// Whether it has a sign of deception. Spam also fails authentication, evades filters and
    /// presses its reader, so those are none.
    fn is_deceptive(&self) -> bool {
        use FindingKind::{AsksBankChange, AsksCredentials, AsksGiftCards};
        use Topic::{Attachment, Contact, Identity, LinkPurpose};
        let topics = self.list_warning_topics();
        let requests = [AsksCredentials, AsksBankChange, AsksGiftCards];
        topics.iter().any(|topic| {
            matches!(topic, None | Some(Identity | LinkPurpose | Attachment | Contact))
        }) || !self.is_trusted && requests.into_iter().any(|kind| self.has_sign(kind))
    }

    /// Whether it asks for something that a person must confirm, however ordinary its wording is.
    fn makes_demand(&self) -> bool {
        use FindingKind::{AsksCredentials, AsksGiftCards, CallbackNumber, CryptoWallet, Pressure};
        [AsksGiftCards, CallbackNumber, CryptoWallet].into_iter().any(|kind| self.has_sign(kind))
            || !self.is_trusted && self.has_sign(AsksCredentials) && self.has_sign(Pressure)
    }

    fn has_sign(&self, kind: FindingKind) -> bool {
        self.signs.iter().any(|cue| cue.id() == kind.id())
    }

    /// The distinct topics of the warnings and alarms. A trusted sender's genuine notices make the
    /// same requests as their copies, so those do not count.
    fn list_warning_topics(&self) -> BTreeSet<Option<Topic>> {
        let warnings = self.signs.iter().filter(|cue| cue.severity() > Severity::Note);
        let topics = warnings.map(|cue| find_topic(cue.id()));
        topics.filter(|&topic| !(self.is_trusted && topic == Some(Topic::Request))).collect()
    }

    /// Returns the advice by the first rule that applies, or the reason for being unsure.
    fn classify(&self) -> Result<Advice, UnsureReason> {
        let topics = self.list_warning_topics();
        let has_alarm = self.signs.iter().any(|cue| cue.severity() == Severity::Alarm);
        let is_cleared = self.stored_label == Some(Label::Legitimate);
        if self.signs.iter().any(Cue::is_conclusive)
            || has_alarm && (self.is_flagged() || topics.len() > 1 && !is_cleared)
        {
            return Ok(Advice::Dangerous);
        }

        let is_weighted = |topic| self.evidence.iter().any(|term| find_topic(term.id) == topic);
        let unweighted_count = topics.iter().filter(|&&topic| !is_weighted(topic)).count();
        let margin = self.margin() + UNWEIGHTED_WARNING_LOG_ODDS * unweighted_count as f64;
        let is_confident = self.is_flagged() && (margin >= CONFIDENT_MARGIN || self.is_deceptive());
        let illegible = self.find_illegibility();
        let is_corrected =
            self.evidence.iter().any(|term| term.id == "correction" && term.weight > 0.0);
        let has_grounds = illegible.is_none() || self.has_evidence_against() || is_corrected;
        let asks_bank_change = self.has_sign(FindingKind::AsksBankChange);
        // A verified sender's genuine change of bank details has the words of a fraudulent one.
        let is_unconfirmed_change = asks_bank_change
            && self.is_verified
            && topics.len() == 1
            && !self.has_evidence_against();
        if self.stored_label.is_some_and(Label::is_unwanted) && self.is_flagged()
            || is_confident && has_grounds && !is_unconfirmed_change
        {
            return Ok(self.select_unwanted_advice());
        }
        if is_confident
            && !asks_bank_change
            && matches!(illegible, Some(UnsureReason::UnknownLanguage(_)))
            && self.fact_log_odds >= MIN_FOREIGN_JUNK_EVIDENCE
            && self.wording_log_odds >= MIN_FOREIGN_JUNK_WORDING
        {
            return Ok(if self.is_deceptive() { Advice::Dangerous } else { Advice::Junk });
        }

        if asks_bank_change {
            return Err(UnsureReason::PaymentChange);
        }
        if self.unread == Some(UnsureReason::UnreadContent) {
            return Err(UnsureReason::UnreadContent);
        }
        if has_alarm || topics.len() > 1 {
            return Err(UnsureReason::WarningSigns);
        }
        if let Some(doubt) = illegible.filter(|_| !self.is_trusted).or(self.unread) {
            return Err(doubt);
        }
        let is_demand = self.makes_demand() && !is_cleared;
        if is_demand || topics.contains(&None) || !topics.is_empty() && margin > -SAFE_MARGIN {
            return Err(UnsureReason::WarningSigns);
        }
        if margin > -SAFE_MARGIN {
            return Err(UnsureReason::Borderline);
        }
        Ok(Advice::LooksSafe)
    }

    /// Returns why the wording score means little, if it does.
    fn find_illegibility(&self) -> Option<UnsureReason> {
        match self.legibility {
            Legibility::Legible => None,
            Legibility::OnlyImages => Some(UnsureReason::OnlyPictures),
            Legibility::TooLittleText => Some(UnsureReason::TooLittleText),
            Legibility::Foreign(_) if self.stored_label.is_some() => None,
            Legibility::Foreign(language) => Some(UnsureReason::UnknownLanguage(language)),
        }
    }

    /// Chooses between junk and dangerous for a message that is unwanted.
    fn select_unwanted_advice(&self) -> Advice {
        let is_marketing = self.is_verified && self.is_bulk && !self.has_evidence_against();
        let is_phishing = odds::phishing_fraction(self.probabilities) >= MIN_PHISHING_FRACTION;
        match self.stored_label {
            Some(Label::Spam) => Advice::Junk,
            Some(Label::Phishing) => Advice::Dangerous,
            _ if self.is_deceptive() || is_phishing && !is_marketing => Advice::Dangerous,
            _ => Advice::Junk,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_input<'score>(
        log_odds: f64,
        phishing_fraction: f64,
        signs: &'score [Cue],
    ) -> PolicyInput<'score> {
        PolicyInput {
            probabilities: odds::from_log_odds(log_odds, phishing_fraction),
            threshold: 0.5,
            signs,
            evidence: &[],
            wording_log_odds: log_odds,
            fact_log_odds: 0.0,
            legibility: Legibility::Legible,
            unread: None,
            is_trusted: false,
            is_verified: false,
            is_bulk: false,
            stored_label: None,
        }
    }

    fn build_cues(kinds: &[FindingKind]) -> Vec<Cue> {
        kinds
            .iter()
            .map(|kind| Cue::new(kind.id(), kind.severity().unwrap(), String::new()))
            .collect()
    }

    #[test]
    fn the_score_and_the_cues_decide_together() {
        use FindingKind::*;
        let cases: [(&[FindingKind], f64, f64, _); 16] = [
            (&[], -3.0, 0.5, Ok(Advice::LooksSafe)),
            (&[], -1.0, 0.5, Err(UnsureReason::Borderline)),
            (&[], 0.4, 1.0, Err(UnsureReason::Borderline)),
            (&[], 2.0, 0.9, Ok(Advice::Dangerous)),
            (&[], 2.0, 0.1, Ok(Advice::Junk)),
            (&[DmarcFailed], -5.0, 0.5, Ok(Advice::LooksSafe)),
            (&[DmarcFailed], -3.0, 0.5, Err(UnsureReason::WarningSigns)),
            (&[DmarcFailed], 0.4, 1.0, Ok(Advice::Dangerous)),
            (&[AsksCredentials], -9.0, 0.5, Ok(Advice::LooksSafe)),
            (&[AsksCredentials, Pressure], -9.0, 0.5, Err(UnsureReason::WarningSigns)),
            (&[AsksGiftCards], -9.0, 0.5, Err(UnsureReason::WarningSigns)),
            (&[AsksBankChange], -9.0, 0.5, Err(UnsureReason::PaymentChange)),
            (&[NamePosesAsStaff], -9.0, 0.5, Err(UnsureReason::WarningSigns)),
            // Two cues of one topic are one fact.
            (&[NamePosesAsStaff, NamePosesAsAddress], -9.0, 0.5, Err(UnsureReason::WarningSigns)),
            (&[NamePosesAsStaff, DmarcFailed], -9.0, 0.5, Ok(Advice::Dangerous)),
            (&[NamePosesAsStaff], 0.4, 0.0, Ok(Advice::Dangerous)),
        ];
        for (kinds, log_odds, phishing_fraction, expected) in cases {
            let actual = build_input(log_odds, phishing_fraction, &build_cues(kinds)).classify();
            assert_eq!(actual, expected, "{kinds:?} at {log_odds}");
        }
    }

    #[test]
    fn illegible_mail_needs_evidence_or_a_trusted_sender() {
        for legibility in [Legibility::Foreign("German"), Legibility::OnlyImages] {
            let flagged = PolicyInput { legibility, ..build_input(4.0, 0.1, &[]) };
            let unflagged = PolicyInput { legibility, ..build_input(-4.0, 0.1, &[]) };
            assert!(flagged.classify().is_err() && unflagged.classify().is_err());
            assert_eq!(
                PolicyInput { fact_log_odds: MIN_EVIDENCE_AGAINST, ..flagged }.classify(),
                Ok(Advice::Junk)
            );
            assert_eq!(
                PolicyInput { is_trusted: true, ..unflagged }.classify(),
                Ok(Advice::LooksSafe)
            );
        }
    }

    #[test]
    fn foreign_mail_with_slight_evidence_is_junk_only_if_its_wording_is_strongly_unwanted() {
        let input = PolicyInput {
            legibility: Legibility::Foreign("German"),
            fact_log_odds: 1.6,
            ..build_input(4.0, 0.9, &[])
        };
        assert_eq!(input.classify(), Ok(Advice::Junk));
        assert!(PolicyInput { wording_log_odds: 2.4, ..input }.classify().is_err());
    }

    #[test]
    fn a_flagged_change_of_bank_details_is_dangerous_unless_its_sender_is_verified() {
        let signs = build_cues(&[FindingKind::AsksBankChange]);
        let input = build_input(6.0, 0.9, &signs);
        assert_eq!(input.classify(), Ok(Advice::Dangerous));
        assert_eq!(
            PolicyInput { is_verified: true, ..input }.classify(),
            Err(UnsureReason::PaymentChange)
        );
    }

    #[test]
    fn list_mail_from_a_verified_sender_is_dangerous_only_with_evidence_against_it() {
        let marketing =
            PolicyInput { is_verified: true, is_bulk: true, ..build_input(4.0, 0.9, &[]) };
        let decision = decide_advice(&marketing);
        assert_eq!((decision.advice, decision.phishing_fraction), (Advice::Junk, Some(0.25)));
        assert_eq!(
            PolicyInput { fact_log_odds: MIN_EVIDENCE_AGAINST, ..marketing }.classify(),
            Ok(Advice::Dangerous)
        );
    }
}

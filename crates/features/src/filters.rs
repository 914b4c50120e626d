//! Findings in the header fields of mail filters and simulations. Any party can write these, so
//! they never count in a message's favour.

use phishcheck_mail::Mail;

use crate::finding::{Findings, record};

pub(crate) fn check(mail: &Mail, findings: &mut Findings) {
    let verdict = mail.filter_verdict();
    if verdict.is_flagged {
        let level =
            verdict.spam_confidence_level.map(|level| format!(" (spam confidence level {level})"));
        record!(
            findings,
            FilterFlagged,
            "A mail filter's header field marks it as spam or phishing{}.",
            level.unwrap_or_default()
        );
    }
    if mail.is_simulation() {
        record!(
            findings,
            SimulationHeader,
            "It has the header of a phishing simulation. Anyone can write that header, so check with whoever runs your simulations."
        );
    }
}

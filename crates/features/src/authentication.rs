//! Findings in the receiver's sender checks. A pass is handled by [`crate::trust`].

use phishcheck_mail::{Check, SenderStatus};

use crate::{
    Defanged, Reputation, Topic,
    confusable::{to_skeleton, to_word_skeletons},
    context::Context,
    finding::{Findings, record},
    parties::Party,
    service_words::is_service_word,
    table::BrandGrade,
};

const LEAD: &str = "The receiving server reports that";

pub(crate) fn check(context: &Context, findings: &mut Findings) {
    let results = &context.authentication;
    // Behind a gateway, genuine mail fails these checks too.
    if matches!(results.status, SenderStatus::Verified | SenderStatus::FailedBehindGateway) {
        return;
    }
    let has_failed = |check| matches!(check, Some(Check::Fail | Check::SoftFail));
    if context.is_forged() && has_failed(results.dmarc) {
        record!(
            findings,
            DmarcFailed,
            "{LEAD} it failed DMARC: nothing shows that it comes from the domain it names."
        );
    } else if context.is_forged() && has_failed(results.compauth) {
        record!(
            findings,
            CompauthFailed,
            "{LEAD} it failed composite authentication: it probably does not come from the domain it names."
        );
    }
    if has_failed(results.spf) {
        record!(
            findings,
            SpfFailed,
            "{LEAD} it failed SPF: the sending server is not one of the domain's."
        );
    }
    if has_failed(results.dkim) {
        record!(findings, DkimFailed, "{LEAD} it failed DKIM: its signature does not hold.");
    }
    let checks = [results.spf, results.dkim, results.dmarc, results.compauth];
    // Results without SPF are the sender's own server's, or an internal hop's.
    if results.spf.is_some() && !checks.contains(&Some(Check::Pass)) {
        record!(findings, SenderUnauthenticated, "{LEAD} it passed none of SPF, DKIM and DMARC.");
    }

    let Some(sender) = context.sender.as_ref().filter(|_| context.is_forged()) else { return };
    let address = Defanged(sender.address);
    let owner = context.parties.find_owner(&sender.host).filter(|party| match party {
        Party::Partner(_) => true,
        // Lists and forwarders break the signatures of individuals' messages.
        Party::Brand(brand) => {
            let is_personal = is_personal_message(context, findings)
                || sender.reputation == Reputation::FreeMail
                || sender.host.has_restricted_suffix() && sender.host.tld() != "gov";
            !is_personal
                && (brand.grade >= BrandGrade::Major
                    || sender.reputation == Reputation::Established)
        }
    });
    if let Some(party) = owner {
        record!(
            findings,
            SenderForged,
            "It claims to be from {address}, of {party}, but failed the receiving server's checks."
        );
    }
}

/// Whether the message is under a person's name, and neither asks for anything nor diverts replies.
fn is_personal_message(context: &Context, findings: &Findings) -> bool {
    let words = to_word_skeletons(context.sender_name().unwrap_or_default());
    let domain_skeleton =
        context.sender.as_ref().map(|sender| to_skeleton(sender.host.name())).unwrap_or_default();
    let is_corporate =
        |word: &String| is_service_word(word) || word.len() > 2 && domain_skeleton.contains(word);
    let has_request = findings
        .as_slice()
        .iter()
        .any(|finding| matches!(finding.kind().topic(), Topic::Request | Topic::Contact));
    let has_free_reply = context
        .reply_to
        .as_ref()
        .is_some_and(|reply_to| reply_to.reputation == Reputation::FreeMail);
    words.len() > 1 && !words.iter().any(is_corporate) && !has_request && !has_free_reply
}

//! Findings in a message's favour, and the conditions that withhold them.

use phishcheck_mail::Enclosure;

use crate::{
    Defanged, FindingKind, Reputation,
    context::{Context, WebLink},
    finding::{Findings, record},
    host::Host,
};

/// Real services and hijacked accounts send lures too, and these are how such a lure acts.
const TRUST_BLOCKERS: &[FindingKind] = {
    use FindingKind::*;
    &[
        AsksBankChange,
        AsksGiftCards,
        CallbackNumber,
        CryptoWallet,
        LinkOpenHost,
        LinkShortened,
        LinkIpAddress,
        LinkAbusedTld,
        LinkUnranked,
        LinkCarriesRecipient,
        LinkSignInElsewhere,
        LinkQrCode,
        AttachmentSignInLink,
        ReplyToFreeMail,
        AttachmentRisky,
        AttachmentLocked,
        DisguisedLetters,
        NamePosesAsVendor,
        NamePosesAsRecipient,
        NamePosesAsAddress,
        WordingClaimsBrand,
    ]
};

/// Runs after every other check, because any of them can withhold trust.
pub(crate) fn check(context: &Context, findings: &mut Findings) {
    let Some(sender) = &context.sender else { return };
    let is_partner =
        context.is_verified() && context.sender_partner().is_some_and(|partner| !partner.is_hosted);
    // The `From` line of an inline forward is text that the outer sender typed.
    let is_typed = matches!(context.mail.enclosure(), Some(Enclosure::Inline | Enclosure::Quoted));
    let has_open_link = context.links.iter().any(|link| {
        matches!(link.reputation, Reputation::OpenHost | Reputation::Shortener) && !link.is_related
    });
    if !(is_partner || sender.reputation.is_ranked())
        || is_typed
        || has_open_link
        || context.is_forged()
        || findings.has_alarm()
        || findings.has_any(TRUST_BLOCKERS)
        || context.is_relayed()
        || diverts_replies(context)
    {
        return;
    }
    let domain = Defanged(sender.host.domain());
    // A university's many accounts are often hijacked.
    let is_university =
        sender.host.has_restricted_suffix() && !sender.host.suffix().contains("gov");
    if is_partner {
        record!(
            findings,
            SenderKnown,
            "The receiving server verified that it comes from {domain}, which your profile knows."
        );
    } else if context.is_verified()
        && sender.reputation == Reputation::Established
        && !is_university
    {
        record!(
            findings,
            SenderEstablished,
            "The receiving server verified that it comes from {domain}, an established domain."
        );
    } else if context.is_verified() {
        record!(
            findings,
            SenderRanked,
            "The receiving server verified that it comes from {domain}, a widely known domain."
        );
    }

    let links = &context.links;
    let is_hint_unranked = |link: &WebLink| {
        link.hinted_host.as_ref().is_some_and(|hint| !context.table.classify_link(hint).is_ranked())
    };
    if links.is_empty() || links.iter().any(|link| link.is_unvouched() || is_hint_unranked(link)) {
        return;
    }
    // Anyone can write `From`, so an unverified message earns this only if every action that it
    // offers ends at a reputable site.
    let is_closed = || {
        context.mail.attachments().is_empty()
            && !findings.has_any(&[
                FindingKind::ReplyToElsewhere,
                FindingKind::LinkMismatch,
                FindingKind::SpfFailed,
                FindingKind::SenderUnauthenticated,
            ])
            && !is_university
            && (!findings.has_any(&[
                FindingKind::AsksCredentials,
                FindingKind::AsksPayment,
                FindingKind::Pressure,
            ]) || links.iter().all(|link| link.reputation != Reputation::Redirector))
    };
    let own_count = links.iter().filter(|link| link.is_related).count();
    if 2 * own_count >= links.len() && (context.is_verified() || is_closed()) {
        record!(
            findings,
            LinksOwnDomain,
            "Half or more of its links lead to {domain}, and none to a little-known site."
        );
    } else if context.is_verified() && !is_university {
        record!(findings, LinksRanked, "None of its links leads to a little-known site.");
    }
}

/// Whether replies go to a third party: by `Reply-To`, as a shared platform sets it, or by a free
/// mail address in a message that has hardly any link.
fn diverts_replies(context: &Context) -> bool {
    let by_header = context.reply_to.as_ref().is_some_and(|reply_to| {
        let is_ranked_service = reply_to.reputation.is_ranked()
            || reply_to.reputation == Reputation::Redirector
            || reply_to.reputation == Reputation::OpenHost
                && context.table.has_rank(&reply_to.host);
        !context.is_related(&reply_to.host, reply_to.reputation) && !is_ranked_service
    });
    let by_text = || {
        let mut words = context.mail.own_text().split(|character: char| {
            character.is_whitespace() || "<>()[],;:\"".contains(character)
        });
        words.any(|word| {
            let word = word.trim_end_matches('.');
            let is_recipient = context
                .recipients
                .iter()
                .any(|recipient| recipient.address.eq_ignore_ascii_case(word));
            let host = word.split_once('@').and_then(|(_, domain)| Host::parse(domain));
            host.is_some_and(|host| {
                !is_recipient && context.table.classify_sender(&host) == Reputation::FreeMail
            })
        })
    };
    by_header || (context.links.len() <= 2 && !context.is_known_sender() && by_text())
}

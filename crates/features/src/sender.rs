//! Findings about the sender's domain, the reply address and the recipients.

use crate::{
    Defanged, FindingKind, Quoted, Reputation,
    context::{Context, Mailbox},
    finding::{Findings, record},
    parties::{Imitation, Party},
};

pub(crate) fn check_domain(context: &Context, findings: &mut Findings) {
    let Some(sender) = &context.sender else { return check_missing_domain(context, findings) };
    let (address, host) = (Defanged(sender.address), &sender.host);
    match context.parties.find_imitation(host) {
        Some((Imitation::Lookalike, party)) => {
            record!(
                findings,
                SenderLookalike,
                "It comes from {address}, which is made to look like {party}."
            );
        }
        Some((Imitation::BorrowsName, Party::Brand(brand)))
            if is_mailing_domain(context, &brand.name, findings) => {}
        Some((Imitation::BorrowsName, party)) => {
            record!(
                findings,
                SenderBorrowsName,
                "It comes from {address}, which uses the name of {party} but is not a known domain of it."
            );
        }
        None => {}
    }
    if context.sender_partner().is_some() || context.is_known_sender() {
        return;
    }
    if !host.has_known_tld() && !host.is_reserved() {
        record!(
            findings,
            SenderMalformed,
            "The sender's address, {address}, is at a domain that cannot exist."
        );
    }
    let domain = Defanged(host.domain());
    match sender.reputation {
        Reputation::Tenant => {
            record!(
                findings,
                SenderTenantDomain,
                "It comes from {host}, a default domain that anyone gets with a trial account."
            );
        }
        Reputation::OpenHost if !context.table.has_rank(host) => {
            record!(
                findings,
                SenderOpenHost,
                "It comes from {host}, on a platform where anyone can get a name."
            );
        }
        Reputation::AbusedTld if host.tld().len() > 2 && context.has_action() => {
            record!(
                findings,
                SenderAbusedTld,
                "It comes from {domain}, a little-known domain with an often abused ending."
            );
        }
        // Being small is no offence: plain correspondence is left to its wording.
        Reputation::Unranked | Reputation::FreeMail if !context.has_action() => {}
        Reputation::AbusedTld | Reputation::Unranked => {
            record!(
                findings,
                SenderUnranked,
                "It comes from {domain}, which is not a widely known domain."
            );
        }
        Reputation::FreeMail => {
            record!(
                findings,
                SenderFreeMail,
                "It comes from a mailbox at {domain}, which anyone can open."
            );
        }
        _ => {}
    }
}

/// Whether the message acts only through ranked sites, one of them the brand's. Companies send
/// from unranked domains such as `brandmail.example`, and an impostor gains nothing that way.
fn is_mailing_domain(context: &Context, brand_name: &str, findings: &Findings) -> bool {
    let mut hosts = context.links.iter().filter_map(|link| link.host.as_ref());
    hosts.clone().all(|host| context.table.has_rank(host))
        && hosts.any(|host| host.name() == brand_name)
        && context.reply_to.is_none()
        && context.mail.attachments().is_empty()
        && findings.as_slice().is_empty()
}

/// An inline forward or an export often omits the address, so only a real `From` field counts.
fn check_missing_domain(context: &Context, findings: &mut Findings) {
    let Some(field) = context.mail.header("From") else { return };
    let address = context.mail.sender().and_then(|sender| sender.address());
    // A bounce or a cron job rightly has only a local part, and no receiver checked it.
    let is_system = ["mailer-daemon", "postmaster", "root@", "@localhost"]
        .iter()
        .any(|name| field.to_ascii_lowercase().contains(name));
    let is_malformed = address.is_some_and(|address| address.contains('@'))
        || field.contains("<>") && context.sender_name().is_some()
        || context.authentication.spf.is_some();
    if is_malformed && !is_system {
        let shown = Quoted(address.unwrap_or(field));
        record!(findings, SenderMalformed, "The sender, {shown}, has no valid address.");
    }
}

pub(crate) fn check_reply_to(context: &Context, findings: &mut Findings) {
    let (Some(sender), Some(reply_to)) = (&context.sender, &context.reply_to) else { return };
    let (from, address) = (Defanged(sender.address), Defanged(reply_to.address));
    if reply_to.address.eq_ignore_ascii_case(sender.address) {
        return;
    }
    // A list or the client's own contact form rightly passes replies on to the author.
    let is_contact_form =
        || context.is_internal() && context.mail.body().contains(reply_to.address);
    let is_diverted = || {
        !context.is_relayed()
            && !is_contact_form()
            && !context.parties.is_known_address(reply_to.address)
    };
    let is_other_domain = reply_to.host.domain() != sender.host.domain();
    if is_other_domain
        && let Some((Imitation::Lookalike, party)) = context.parties.find_imitation(&reply_to.host)
    {
        record!(
            findings,
            ReplyToLookalike,
            "Replies go to {address}, which is made to look like {party}."
        );
    } else if is_other_domain && is_lookalike_of_sender(reply_to, sender) {
        record!(
            findings,
            ReplyToLookalike,
            "Replies go to {address}, which is made to look like the sender's {}.",
            sender.host
        );
    } else if reply_to.reputation == Reputation::FreeMail && is_diverted() {
        record!(
            findings,
            ReplyToFreeMail,
            "Replies go to the free mailbox {address}, not to {from}."
        );
    } else if is_other_domain {
        record!(findings, ReplyToElsewhere, "Replies go to {address}, not to {from}.");
    }
}

/// A hijacked or forged sender diverts replies to a near copy of its own domain.
fn is_lookalike_of_sender(reply_to: &Mailbox, sender: &Mailbox) -> bool {
    use crate::confusable::{is_one_edit_apart, to_skeleton};
    let [reply_name, sender_name] =
        [reply_to, sender].map(|mailbox| mailbox.host.name().replace('-', ""));
    let [reply_skeleton, sender_skeleton] =
        [&reply_name, &sender_name].map(|name| to_skeleton(name));
    !reply_to.reputation.is_ranked()
        && !reply_to.reputation.is_shared()
        && reply_name != sender_name
        && sender_name.len() >= 7
        && (reply_skeleton == sender_skeleton
            || is_one_edit_apart(&reply_skeleton, &sender_skeleton))
}

pub(crate) fn check_recipients(context: &Context, findings: &mut Findings) {
    if context.is_known_sender() || context.is_verified() && context.sender_reputation().is_ranked()
    {
        return;
    }
    let heading = [context.mail.subject(), context.sender_name().unwrap_or_default()]
        .join("\n")
        .to_lowercase();
    let is_sender = |recipient: &Mailbox| {
        context.sender.as_ref().is_some_and(|sender| sender.address == recipient.address)
    };
    let is_named = |recipient: &&Mailbox| {
        let names_domain = !recipient.reputation.is_shared()
            && !context.is_from_recipient_domain()
            && heading.contains(recipient.host.domain());
        !is_sender(recipient)
            && (names_domain || heading.contains(&recipient.address.to_lowercase()))
    };
    if !findings.has_any(&[FindingKind::NamePosesAsAddress, FindingKind::NamePosesAsRecipient])
        && let Some(recipient) = context.recipients.iter().find(is_named)
    {
        record!(
            findings,
            RecipientInSubject,
            "Its subject or sender name repeats the address or domain of the recipient, {}, as mass mailings do.",
            Defanged(recipient.address)
        );
    }
    if context
        .mail
        .header("To")
        .is_some_and(|field| field.to_ascii_lowercase().contains("undisclosed"))
    {
        record!(findings, RecipientsUndisclosed, "It is addressed to undisclosed recipients.");
    }
}

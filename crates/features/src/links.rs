//! Findings about where the links lead.

use std::collections::HashSet;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use phishcheck_mail::LinkOrigin;
use url::{Position, Url};

use crate::{
    Defanged, FindingKind, Quoted, Reputation,
    confusable::to_skeleton,
    context::{Context, WebLink, parse_target},
    finding::{Findings, record},
    host::{Host, is_listed},
    parties::{Imitation, Party},
    table::BrandGrade,
    wording::Requests,
};

/// First labels that senders give to their click trackers.
const TRACKING_LABELS: &str =
    "click clicks link links track tracking trk email e em go t r l url ablink elink";
/// Longer link text is a sentence that mentions a site, not a claim to lead there.
const MAX_SHOWN_WORDS: usize = 6;
const MIN_TOKEN_BYTES: usize = 12;
/// Link text or a URL with one of these is for managing a subscription, and rightly carries the
/// recipient's address.
const SUBSCRIPTION_WORDS: [&str; 12] = [
    "unsub",
    "optout",
    "opt-out",
    "opt_out",
    "opt out",
    "preferences",
    "subscri",
    "abmeld",
    "desinscri",
    "descadastr",
    "mailman",
    "listinfo",
];
const SIGN_IN_WORDS: [&str; 8] =
    ["login", "log-in", "logon", "signin", "sign-in", "sign in", "webmail", "password"];

pub(crate) fn check(context: &Context, requests: &Requests, findings: &mut Findings) {
    for url in context
        .mail
        .links()
        .iter()
        .filter(|link| !link.target().starts_with("http"))
        .filter_map(|link| parse_target(link.target()))
    {
        if matches!(url.scheme(), "data" | "javascript" | "vbscript") {
            record!(
                findings,
                LinkScript,
                "A link carries a page or program of its own (\"{}:\").",
                url.scheme()
            );
        }
    }
    let encoded_recipients = encode_recipients(context);
    let is_reputable_newsletter = context.is_reputable_newsletter();
    let mut seen_hosts = HashSet::new();
    for link in &context.links {
        let host_text = Defanged(link.url.host_str().unwrap_or_default());
        if let Some(decoy) = link.url.username().split('%').next().and_then(Host::from_word) {
            record!(
                findings,
                LinkDecoyHost,
                "A link starts with {decoy} and an @, but leads to {host_text}."
            );
        }
        check_shown_text(context, link, findings);
        if link.is_public_ip() {
            record!(findings, LinkIpAddress, "A link leads to the bare IP address {host_text}.");
        }
        for host in
            link.host.iter().chain(&link.hinted_host).filter(|host| seen_hosts.insert(*host))
        {
            check_host(context, host, is_reputable_newsletter, findings);
        }
        let is_incidental = is_reputable_newsletter
            && link.link.origin() == LinkOrigin::Body
            && !findings.has(FindingKind::AsksCredentials);
        if link.is_unvouched() && !is_incidental {
            check_purpose(link, requests, &encoded_recipients, findings);
        }
    }
    check_unranked_fraction(context, findings);
}

fn check_host(
    context: &Context,
    host: &Host,
    is_reputable_newsletter: bool,
    findings: &mut Findings,
) {
    // A link to the sender's own imitation restates the finding about the sender.
    let is_restated = context.is_senders(host) && findings.has(FindingKind::SenderBorrowsName);
    match context.parties.find_imitation(host) {
        Some((Imitation::Lookalike, party)) => {
            record!(
                findings,
                LinkLookalike,
                "A link leads to {host}, which is made to look like {party}."
            );
        }
        Some((Imitation::BorrowsName, party)) if !is_restated => {
            record!(
                findings,
                LinkBorrowsName,
                "A link leads to {host}, which uses the name of {party} but is not a known site of it."
            );
        }
        _ => {}
    }
    if context.parties.find_partner(host).is_some() {
        return;
    }
    if host.is_punycode() && !context.table.has_rank(host) {
        let shown = idna::domain_to_unicode(host.as_str()).0;
        record!(
            findings,
            LinkPunycode,
            "A link leads to {host}, which is shown in other letters as {}.",
            Defanged(&shown)
        );
    }
    match context.table.classify_link(host) {
        Reputation::Shortener => record!(
            findings,
            LinkShortened,
            "A link is shortened by {host}, which hides where it leads."
        ),
        Reputation::OpenHost if !is_own_space(context, host) && !is_reputable_newsletter => {
            record!(
                findings,
                LinkOpenHost,
                "A link leads to {host}, where anyone can publish a page or file."
            );
        }
        _ => {}
    }
}

/// Whether an open host is the verified sender's own platform, or is named after the sender or
/// the client, as in `larkfield.sharepoint.com`. Such a link neither adds evidence nor earns trust.
fn is_own_space(context: &Context, host: &Host) -> bool {
    let label = host.as_str().split('.').next().unwrap_or_default();
    let label = to_skeleton(label.strip_suffix("-my").unwrap_or(label));
    context
        .sender
        .as_ref()
        .filter(|sender| context.is_verified() && sender.reputation != Reputation::FreeMail)
        .is_some_and(|sender| {
            let is_platform = sender.host.domain() == host.domain() && context.table.has_rank(host);
            let is_reputable = context.is_known_sender() || sender.reputation.is_ranked();
            is_platform || is_reputable && label == to_skeleton(sender.host.name())
        })
}

/// One unranked link among many is usual in a newsletter, so only a majority counts.
fn check_unranked_fraction(context: &Context, findings: &mut Findings) {
    let mut total_count = 0;
    let mut unranked = Vec::new();
    for link in &context.links {
        let Some(host) = link.hinted_host.as_ref().or(link.host.as_ref()) else { continue };
        let reputation = if link.hinted_host.is_some() {
            context.table.classify_link(host)
        } else {
            link.reputation
        };
        total_count += usize::from(reputation != Reputation::Unknown);
        if matches!(reputation, Reputation::Unranked | Reputation::AbusedTld)
            && context.parties.find_partner(host).is_none()
        {
            unranked.push((host, reputation));
        }
    }
    if unranked.is_empty() || 2 * unranked.len() < total_count {
        return;
    }
    let subject =
        if total_count == 1 { "Its link leads" } else { "Half or more of its links lead" };
    let is_abused = |(host, reputation): &&(&Host, Reputation)| {
        *reputation == Reputation::AbusedTld && host.tld().len() > 2
    };
    let third_party: Vec<_> =
        unranked.iter().filter(|(host, _)| !context.is_senders(host)).collect();
    if let Some((host, _)) = third_party.iter().copied().find(is_abused) {
        record!(
            findings,
            LinkAbusedTld,
            "{subject} to little-known sites such as {host}, which has an often abused ending."
        );
    } else if let Some((host, _)) = third_party.first() {
        record!(
            findings,
            LinkUnranked,
            "{subject} to little-known sites such as {host}, which is not the sender's."
        );
    } else {
        record!(
            findings,
            LinkOwnUnranked,
            "{subject} to the sender's little-known site {}.",
            unranked[0].0
        );
    }
}

/// The forms in which a URL can carry each recipient's address: plain in lower case, and Base64.
struct EncodedRecipient<'a> {
    address: &'a str,
    plain: [String; 2],
    base64: String,
}

fn encode_recipients<'a>(context: &Context<'a>) -> Vec<EncodedRecipient<'a>> {
    let encode = |address: &'a str| {
        let lower = address.to_lowercase();
        EncodedRecipient {
            address,
            base64: STANDARD_NO_PAD.encode(&lower),
            plain: [lower.replace('@', "%40"), lower],
        }
    };
    context.recipients.iter().map(|recipient| encode(recipient.address)).collect()
}

fn check_purpose(
    link: &WebLink,
    requests: &Requests,
    recipients: &[EncodedRecipient],
    findings: &mut Findings,
) {
    let host = Defanged(link.url.host_str().unwrap_or_default());
    let path = &link.url[Position::BeforePath..];
    let description =
        [link.url.host_str().unwrap_or_default(), path, link.link.text().unwrap_or_default()]
            .join(" ")
            .to_lowercase();
    let is_qr_code = link.link.origin() == LinkOrigin::QrCode;
    if !is_qr_code && SUBSCRIPTION_WORDS.iter().any(|word| description.contains(word)) {
        return;
    }
    let lower_path = path.to_lowercase();
    let recipient = recipients.iter().find(|recipient| {
        path.contains(&recipient.base64)
            || recipient.plain.iter().any(|form| lower_path.contains(form))
    });
    let is_sign_in = SIGN_IN_WORDS.iter().any(|word| description.contains(word));
    if is_qr_code {
        let is_lure = recipient.is_some() || is_sign_in || requests.asks_scan_to_act;
        if is_lure {
            record!(
                findings,
                QrCodeLure,
                "It tells the reader to act through a QR code, which leads to {host}, a site that is not the sender's."
            );
        } else {
            record!(
                findings,
                LinkQrCode,
                "A QR code leads to {host}, a site that is not the sender's."
            );
        }
    }
    if let Some(recipient) = recipient {
        record!(
            findings,
            LinkCarriesRecipient,
            "A link to {host}, which is not the sender's site, carries the recipient's address, {}.",
            Defanged(recipient.address)
        );
    }
    let asks_sign_in = findings.has(FindingKind::AsksCredentials);
    if is_sign_in && link.link.origin() == LinkOrigin::Attachment {
        record!(
            findings,
            AttachmentSignInLink,
            "An attachment has a sign-in link to {host}, which is not the sender's site or a widely known one."
        );
    } else if is_sign_in || asks_sign_in {
        let lead =
            if asks_sign_in { "It asks for a sign-in, and a link" } else { "A sign-in link" };
        record!(
            findings,
            LinkSignInElsewhere,
            "{lead} leads to {host}, which is not the sender's site or a widely known one."
        );
    }
}

/// Whether the URL has a token by which a tracker could identify the reader and the target.
fn has_token(url: &Url) -> bool {
    let mut words = url[Position::BeforePath..].split(['/', '?', '&', '=', '.']);
    words.any(|word| {
        word.len() >= MIN_TOKEN_BYTES && word.contains(|character: char| character.is_ascii_digit())
    })
}

/// Compares the host that a link's text names with the host that it leads to.
fn check_shown_text(context: &Context, link: &WebLink, findings: &mut Findings) {
    let Some(text) = link.link.text().filter(|text| text.split(' ').nth(MAX_SHOWN_WORDS).is_none())
    else {
        return;
    };
    let Some((word, shown)) = text.split(' ').find_map(|word| Some((word, Host::from_word(word)?)))
    else {
        return;
    };
    let (table, parties) = (context.table, &context.parties);
    // A hint that contradicts the text is evidence; one that agrees leaves the wrapper a tracker.
    let contradicting_hint =
        link.hinted_host.as_ref().filter(|hint| hint.domain() != shown.domain());
    let target = contradicting_hint.or(link.host.as_ref());
    let reputation = contradicting_hint.map_or(link.reputation, |hint| table.classify_link(hint));
    let owner = parties.find_owner(&shown).filter(|party| match party {
        Party::Partner(_) => true,
        Party::Brand(brand) => {
            brand.grade >= BrandGrade::Major
                || table.classify_link(&shown) == Reputation::Established
        }
    });
    let is_same_owner = |target: &Host| match &owner {
        _ if target.domain() == shown.domain() => true,
        _ if reputation.is_shared() => false,
        Some(Party::Partner(partner)) => parties.find_partner(target).is_some_and(|other| {
            other.relation == partner.relation && other.relation == crate::parties::Relation::Own
        }),
        Some(Party::Brand(brand)) => {
            parties.is_sister_domain(target, &brand.name)
                || reputation.is_ranked() && parties.find_owner(target).is_some()
        }
        None => false,
    };
    if target.is_some_and(is_same_owner) {
        return;
    }
    let is_tracker = target.is_some_and(|target| {
        let label = target.subdomains().split('.').next().unwrap_or_default();
        let has_tracking_label = is_listed(
            TRACKING_LABELS,
            label.trim_end_matches(|character: char| character.is_ascii_digit()),
        );
        let sign_count = usize::from(has_tracking_label)
            + usize::from(context.is_senders(target))
            + usize::from(reputation.is_ranked());
        // Where a much-imitated name is shown, one sign of a tracker is not enough.
let is_imitated = |party: &Party| !matches!(party, Party::Brand(brand) if brand.grade < BrandGrade::Prominent);
        reputation == Reputation::Redirector
            || reputation.is_ranked() && context.is_senders(target)
            || has_token(&link.url) && sign_count > usize::from(owner.as_ref().is_some_and(is_imitated))
    });
    let word = Quoted(word);
    let host = Defanged(target.map_or(link.url.host_str().unwrap_or_default(), Host::as_str));
    let is_guarded = |party: &Party| match party {
        Party::Partner(_) => true,
        // Newsletters shorten links to the sites that they cite.
        Party::Brand(brand) => {
            !reputation.is_ranked()
                && (reputation != Reputation::Shortener
                    || brand.grade == BrandGrade::Prominent
                        && findings.has(FindingKind::AsksCredentials))
        }
    };
    match owner.filter(is_guarded) {
        _ if is_tracker => record!(
            findings,
            LinkTracked,
            "A link shows {word} but leads to {host}, which looks like a click counter."
        ),
        Some(party) => record!(
            findings,
            LinkPosesAsBrand,
            "A link shows {word}, a site of {party}, but leads to {host}."
        ),
        None => record!(findings, LinkMismatch, "A link shows {word} but leads to {host}."),
    }
}

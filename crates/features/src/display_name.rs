//! Findings about whom the display name and the wording claim to be.

use crate::{
    Defanged, FindingKind, Quoted, Reputation,
    confusable::{fold_text, is_one_edit_apart, split_words, to_skeleton, to_word_skeletons},
    context::Context,
    finding::{Findings, record},
    host::Host,
    parse_domain,
    parties::{Party, Relation},
    service_words::{is_internal_role, is_service_word},
    table::{Brand, BrandGrade},
};

/// The most words that one brand name is written as, and the most that a name is searched in.
const MAX_BRAND_WORDS: usize = 4;
const MAX_NAME_WORDS: usize = 24;

/// A display name, with what is needed to compare it and to quote it.
struct DisplayName<'a> {
    text: &'a str,
    words: Vec<String>,
    /// "the address is ...", or that there is none.
    actual_address: String,
}

pub(crate) fn check(context: &Context, findings: &mut Findings) {
    // An inline forward often gives a name alone, which says nothing about the address.
    if context.sender.is_none() && !findings.has(FindingKind::SenderMalformed) {
        return;
    }
    if context.sender_partner().is_some_and(|partner| partner.relation == Relation::Own) {
        return;
    }
    let text = context.sender_name().unwrap_or_default();
    let actual_address = context.sender.as_ref().map_or_else(
        || "there is no valid address".to_owned(),
        |sender| format!("the address is {}", Defanged(sender.address)),
    );
    let mut words = to_word_skeletons(text);
    words.truncate(MAX_NAME_WORDS);
    let name = DisplayName { text, words, actual_address };
    check_address_claim(context, &name, findings);
    check_partner_claim(context, &name, findings);
    check_staff_claim(context, &name, findings);
    // The reader's own server and groups relay notices under other names.
    if !context.is_known_sender() && !is_own_relay(context) {
        check_brand_claim(context, &name, findings);
        check_recipient_claim(context, &name, findings);
        check_role_claim(context, &name, findings);
        check_wording_claim(context, findings);
    }
}

fn is_own_relay(context: &Context) -> bool {
    context.is_internal() && (context.is_verified() || context.find_unvouched_link().is_none())
}

/// Whether the sender is a service that rightly sends under its users' and products' names.
fn is_reputable_service(context: &Context) -> bool {
    context.sender.as_ref().is_some_and(|sender| {
        let is_postmaster = sender.local_part().eq_ignore_ascii_case("postmaster");
        let is_service = match sender.reputation {
            Reputation::FreeMail => is_postmaster,
            Reputation::Tenant => false,
            // A university's accounts belong to individuals.
            _ => {
                context.table.has_rank(&sender.host) && !sender.host.has_restricted_suffix()
                    || sender.reputation == Reputation::Redirector
            }
        };
        let is_famous = matches!(context.parties.find_owner(&sender.host), Some(Party::Brand(_)));
        let has_no_lure = || {
            let is_hosted_by_sender = |host: &Host| is_famous && context.table.has_rank(host);
            context.links.iter().all(|link| {
                !link.is_unvouched() || link.host.as_ref().is_some_and(is_hosted_by_sender)
            })
        };
        is_service
            && !context.is_forged()
            && (is_famous && context.is_verified()
                || context.is_reputable_newsletter()
                || has_no_lure())
    })
}

fn check_address_claim(context: &Context, name: &DisplayName, findings: &mut Findings) {
    let sender_domain = context.sender.as_ref().map(|sender| sender.host.domain());
    let addresses = name.text.split([' ', '(', ')', '<', '>', '"', '\'', ',']);
    let mut claims =
        addresses.filter_map(|word| Some((word, Host::from_word(word.rsplit_once('@')?.1)?)));
    let Some((address, host)) = claims.find(|(_, host)| Some(host.domain()) != sender_domain)
    else {
        return;
    };
    // A calendar or list names its user by address, and passes replies on to that address.
    let is_reply_address = context
        .reply_to
        .as_ref()
        .is_some_and(|reply_to| reply_to.address.eq_ignore_ascii_case(address));
    if is_reply_address
        && (is_reputable_service(context)
            || context.is_relayed() && context.find_unvouched_link().is_none())
    {
        return;
    }
    let (quoted, actual) = (Quoted(name.text), &name.actual_address);
    let owner = context.parties.find_owner(&host).filter(|party| match party {
        Party::Partner(_) => true,
        Party::Brand(brand) => {
            let is_sister = context
                .sender
                .as_ref()
                .is_some_and(|sender| context.parties.is_sister_domain(&sender.host, &brand.name));
            brand.grade >= BrandGrade::Major
                && !is_sister
                && !context.is_relayed()
                && context.table.classify_sender(&host) != Reputation::FreeMail
        }
    });
    if let Some(party) = owner {
        record!(findings, NamePosesAsBrand, "The name {quoted} poses as {party}, but {actual}.");
    }
    record!(findings, NamePosesAsAddress, "The name {quoted} looks like an address, but {actual}.");
}

/// Whether `words` spell `skeleton`, alone or among service words.
fn is_voice_of(words: &[String], skeleton: &str) -> bool {
    find_candidates(words).any(|candidate| candidate.skeleton == skeleton && candidate.is_exact())
}

/// A run of words that follows only service words, and so may be the claimed name.
struct Candidate<'a> {
    skeleton: String,
    /// The words after it.
    rest: &'a [String],
    is_whole_name: bool,
}

impl Candidate<'_> {
    fn is_exact(&self) -> bool {
        self.rest.iter().all(|word| is_service_word(word))
    }
}

fn find_candidates(words: &[String]) -> impl Iterator<Item = Candidate<'_>> {
    let leading_count = words.iter().take_while(|word| is_service_word(word)).count();
    (0..words.len().min(leading_count + 1)).flat_map(move |start| {
        (start + 1..=words.len().min(start + MAX_BRAND_WORDS)).map(move |end| Candidate {
            skeleton: words[start..end].concat(),
            rest: &words[end..],
            is_whole_name: end - start == words.len(),
        })
    })
}

fn check_partner_claim(context: &Context, name: &DisplayName, findings: &mut Findings) {
    if context.sender_partner().is_some() || context.is_known_sender() {
        return;
    }
    let (quoted, actual) = (Quoted(name.text), &name.actual_address);
    let is_service = is_reputable_service(context);
    for partner in context.parties.partners.iter().filter(|partner| !partner.is_hosted) {
        let spells_domain = || name.words.concat() == to_skeleton(partner.host.as_str());
        if is_service_word(&partner.skeleton)
            || !is_voice_of(&name.words, &partner.skeleton) && !spells_domain()
        {
            continue;
        }
        let party = Party::Partner(partner);
        match partner.relation {
            // Payroll, invoicing and booking services send under their customers' names.
            _ if is_service && context.is_verified() => {}
            Relation::Own => record!(
                findings,
                NamePosesAsBrand,
                "The name {quoted} poses as {party}, but {actual}."
            ),
            _ => record!(
                findings,
                NamePosesAsVendor,
                "The name {quoted} is that of {party}, but {actual}."
            ),
        }
    }
    let is_identifying =
        name.words.len() > 1 && !name.words.iter().all(|word| is_service_word(word));
    let mut known_senders =
        context.parties.organisation.known_senders.iter().filter(|_| is_identifying);
    if let Some(known) = known_senders.find(|known| {
        known.name.as_deref().is_some_and(|known| to_word_skeletons(known) == name.words)
    }) && context
        .sender
        .as_ref()
        .is_none_or(|sender| !sender.address.eq_ignore_ascii_case(&known.address))
        && parse_domain(&known.address).is_some()
    {
        record!(
            findings,
            NamePosesAsVendor,
            "You know {quoted} as {}, but here {actual}.",
            Defanged(&known.address)
        );
    }
}

fn check_staff_claim(context: &Context, name: &DisplayName, findings: &mut Findings) {
    let Some(sender) = &context.sender else {
        return check_staff_words(context, &name.words, "no valid address", findings);
    };
    // A well-known service rightly names the colleague who shared a file through it.
    let is_famous = matches!(context.parties.find_owner(&sender.host), Some(Party::Brand(_)));
    if is_famous && is_reputable_service(context)
        || context.is_known_sender() && context.sender_partner().is_none()
    {
        return;
    }
    let local_words;
    let words = if name.words.is_empty() {
        local_words = to_word_skeletons(
            sender.local_part().trim_end_matches(|character: char| character.is_ascii_digit()),
        );
        &local_words
    } else {
        &name.words
    };
    if !name.words.is_empty() || words.len() > 1 {
        check_staff_words(context, words, &Defanged(sender.address).to_string(), findings);
    }
}

fn check_staff_words(context: &Context, words: &[String], address: &str, findings: &mut Findings) {
    /// Shorter names differ by one letter too often: Ada and Ava.
    const MIN_TYPO_BYTES: usize = 5;
    let is_named = |member: &&String| {
        let parts = to_word_skeletons(member);
        let mut missing = parts.iter().filter(|part| !words.contains(part));
        let is_matched = match (missing.next(), missing.next()) {
            (None, _) => parts.len() > 1 || parts.len() == 1 && words.len() == 1,
            (Some(part), None) => {
                let is_typo = |word: &String| {
                    word.bytes().next() == part.bytes().next() && is_one_edit_apart(word, part)
                };
                parts.len() > 1 && part.len() >= MIN_TYPO_BYTES && words.iter().any(is_typo)
            }
            _ => false,
        };
        is_matched || parts.len() > 1 && words.contains(&parts.concat())
    };
    if let Some(member) = context.parties.organisation.staff.iter().find(is_named) {
        record!(
            findings,
            NamePosesAsStaff,
            "It uses the name of {} of your staff, but comes from {address}.",
            Quoted(member)
        );
    }
}

/// Whether the sender's domain is the brand's, or the sender is a service that may speak for it.
fn may_speak_for(context: &Context, brand: &Brand) -> bool {
    let is_sister = context.sender.as_ref().is_some_and(|sender| {
        sender.reputation != Reputation::FreeMail
            && context.parties.is_sister_domain(&sender.host, &brand.name)
    });
    is_sister || is_reputable_service(context)
}

fn check_brand_claim(context: &Context, name: &DisplayName, findings: &mut Findings) {
    let sender = context.sender.as_ref();
    let address_skeleton = sender.map(|sender| to_skeleton(sender.address)).unwrap_or_default();
    let domain_skeleton =
        sender.map(|sender| to_skeleton(sender.host.as_str())).unwrap_or_default();
    let has_lure = sender.is_none()
        || context.find_unvouched_link().is_some()
        || findings.has(FindingKind::CallbackNumber);
    let has_request = findings.has_any(&[
        FindingKind::AsksCredentials,
        FindingKind::AsksPayment,
        FindingKind::Pressure,
    ]);
    let (quoted, actual) = (Quoted(name.text), &name.actual_address);
    for candidate in
        find_candidates(&name.words).filter(|candidate| !is_service_word(&candidate.skeleton))
    {
        let Some(brand) = context.table.find_brand_by_skeleton(&candidate.skeleton) else {
            continue;
        };
        if may_speak_for(context, &brand) {
            return;
        }
        // "Norton, Jim <jim@...>" and "Oracle Dental <info@oracledental...>" use their own names.
        let is_own_name = candidate.rest.iter().any(|word| {
            word.len() > 2 && !is_service_word(word) && address_skeleton.contains(word)
        });
        let is_in_domain = domain_skeleton.contains(&candidate.skeleton);
        let is_in_address = address_skeleton.contains(&candidate.skeleton);
        // Companies send from domains such as `brand-mail.example`.
        let is_mail_domain = is_in_domain && context.is_verified() && !has_lure && !has_request;
        let is_alarm = match brand.grade {
            _ if is_own_name || is_mail_domain || context.is_relayed() && !has_lure => continue,
            BrandGrade::Prominent if candidate.is_exact() => true,
            BrandGrade::Prominent if !name.text.contains(',') || has_lure => {
                has_lure || has_request
            }
            _ if !candidate.is_exact()
                && (brand.grade < BrandGrade::Major || !has_lure || !has_request) =>
            {
                continue;
            }
            BrandGrade::Major if is_in_domain && !has_request => continue,
            BrandGrade::Major if is_in_address && candidate.is_whole_name && !has_lure => continue,
            BrandGrade::Major => {
                candidate.is_exact() && (has_lure || has_request || !candidate.is_whole_name)
            }
            _ if is_in_address && !has_request || !has_lure && !has_request => continue,
            BrandGrade::Ordinary => has_lure && has_request,
            _ => false,
        };
        let party = Party::Brand(brand);
        if is_alarm {
            record!(
                findings,
                NamePosesAsBrand,
                "The name {quoted} poses as {party}, but {actual}."
            );
        } else if !findings.has(FindingKind::NamePosesAsBrand) {
            record!(
                findings,
                NameBorrowsBrand,
                "The name {quoted} suggests {party}, but {actual}."
            );
        }
    }
}

/// Credential phishing fills the recipient's domain into a template: "larkfield.example Support".
fn check_recipient_claim(context: &Context, name: &DisplayName, findings: &mut Findings) {
    if findings.has(FindingKind::NamePosesAsBrand)
        || context.is_from_recipient_domain()
        || context.is_relayed()
        || is_reputable_service(context)
    {
        return;
    }
    let text = name.text.to_lowercase();
    let claimed =
        context.recipients.iter().filter(|recipient| !recipient.reputation.is_shared()).find(
            |recipient| {
                let host = &recipient.host;
                let skeleton = to_skeleton(host.name());
                let is_senders = context
                    .sender
                    .as_ref()
                    .is_some_and(|sender| sender.host.as_str().contains(host.name()));
                !is_senders
                    && (text.contains(host.domain())
                        || name.words.len() > 1
                            && !is_service_word(&skeleton)
                            && is_voice_of(&name.words, &skeleton))
            },
        );
    if let Some(recipient) = claimed {
        let (quoted, domain) = (Quoted(name.text), Defanged(recipient.host.domain()));
        record!(
            findings,
            NamePosesAsRecipient,
            "The name {quoted} poses as the recipient's own {domain}, but {}.",
            name.actual_address
        );
    }
}

/// "IT Helpdesk" or "HR Department" without a company's name suggests the reader's own.
fn check_role_claim(context: &Context, name: &DisplayName, findings: &mut Findings) {
    let is_role = name.words.iter().all(|word| is_service_word(word))
        && name.words.iter().any(|word| is_internal_role(word));

    let is_stranger = context.sender_partner().is_none()
        && !context.is_from_recipient_domain()
        && !is_reputable_service(context);
    if is_role && context.has_action() && is_stranger {
        let (quoted, actual) = (Quoted(name.text), &name.actual_address);
        record!(
            findings,
            NameClaimsRole,
            "The name {quoted} suggests your own organisation, but {actual}."
        );
    }
}

/// A request that is signed with a brand's copyright line, or made under its name in the subject.
fn check_wording_claim(context: &Context, findings: &mut Findings) {
    use FindingKind::{
        AsksCredentials, AsksPayment, CallbackNumber, NameBorrowsBrand, NamePosesAsBrand, Pressure,
    };
    let has_request = findings.has_any(&[AsksCredentials, AsksPayment, Pressure]);
    let has_callback = findings.has(CallbackNumber);
    let has_lure = has_callback || context.find_unvouched_link().is_some();
    if !has_lure || findings.has_any(&[NamePosesAsBrand, NameBorrowsBrand]) {
        return;
    }
    let find_brand = |words: &[String], min_grade| {
        let brands = (1..=words.len().min(MAX_BRAND_WORDS))
            .filter_map(|count| context.table.find_brand_by_skeleton(&words[..count].concat()));
        brands
            .filter(|brand| brand.grade >= min_grade && !is_service_word(&to_skeleton(&brand.name)))
            .max_by_key(|brand| brand.grade)
    };
    let body = context.mail.body();
    let copyright = body.match_indices('©').take(4).find_map(|(index, sign)| {
        let line = body[index + sign.len()..].lines().next()?;
        let words = split_words(&line[..line.floor_char_boundary(80)])
            .skip_while(|word| word.starts_with(char::is_numeric));
        find_brand(&words.map(to_skeleton).collect::<Vec<_>>(), BrandGrade::Major)
            .map(|brand| ("copyright line", brand))
    });
    let subject = || {
        let subject = fold_text(context.mail.subject());
        let words: Vec<String> =
            split_words(&subject).take(MAX_NAME_WORDS).map(to_skeleton).collect();
        let brand = (0..words.len())
            .find_map(|start| find_brand(&words[start..], BrandGrade::Prominent))?;
        (has_request || has_callback).then_some(("subject", brand))
    };
    if let Some(sender) = &context.sender
        && let Some((location, brand)) = copyright.or_else(subject)
        && !may_speak_for(context, &brand)
        && (brand.grade == BrandGrade::Prominent
            || !sender.host.as_str().replace('-', "").contains(&brand.name))
    {
        let (party, address) = (Party::Brand(brand), Defanged(sender.address));
        record!(
            findings,
            WordingClaimsBrand,
            "Its {location} names {party}, but it comes from {address}."
        );
    }
}

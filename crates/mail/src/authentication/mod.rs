//! Whether the `From` domain sent a message, according to the receiving server's headers.

mod filter;
mod received;
mod results;
mod trace;

use std::net::IpAddr;

pub use self::filter::{FilterCategory, FilterVerdict};
use self::received::registered_domain;
use self::results::MethodResult;
use self::trace::{FieldKind, Trace, TraceField};
use crate::Mail;

/// Microsoft's `compauth` reason for a failure that a trusted ARC sealer overrode.
const REASON_TRUSTED_ARC: u16 = 130;

/// The result of one authentication method.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// It passed, which is no proof of safety.
    Pass,
    /// It failed.
    Fail,
    /// It failed, but the domain asks for leniency.
    SoftFail,
    /// There was nothing to check, or the check could not be made.
    Inconclusive,
}

/// What all the results together say about the `From` domain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SenderStatus {
    /// DMARC passed, or SPF or DKIM passed for a domain aligned with it.
    Verified,
    /// DMARC or Microsoft's composite authentication failed, or SPF failed for the domain and no
    /// aligned signature is valid.
    Forged,
    /// The checks failed, but were made on a gateway's address and rewritten copy. Genuine and
    /// forged mail both get this.
    FailedBehindGateway,
    /// There are no results, or they neither verify nor contradict it.
    #[default]
    Unknown,
}

/// Authentication results as the receiving server reported them; `None` where it reported none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Authentication {
    /// Whether the sending server may send for the envelope sender's domain.
    pub spf: Option<Check>,
    /// Whether a signature is valid. One aligned with the `From` domain takes precedence.
    pub dkim: Option<Check>,
    /// Whether either of those passed for the `From` domain, under its published policy.
    pub dmarc: Option<Check>,
    /// Microsoft's composite authentication.
    pub compauth: Option<Check>,
    /// The reason code of `compauth`, such as 601 for a spoof of the recipient's own domain.
    pub compauth_reason: Option<u16>,
    /// The lowercase `From` domain, if `status` is [`SenderStatus::Verified`].
    pub verified_domain: Option<String>,
    /// The summary of the other fields.
    pub status: SenderStatus,
}

impl Authentication {
    /// Summarises one server's `results` for the lowercase `from_domain`.
    fn from_results(results: &[&MethodResult], from_domain: Option<&str>) -> Self {
        let is_aligned = |result: &MethodResult| is_aligned(result, from_domain);
        let of_method = |method: &'static str| {
            results.iter().copied().filter(move |result| result.method == method)
        };
        let severity = |result: &&MethodResult| match result.check {
            Check::Pass => 0,
            Check::Inconclusive => 1,
            Check::SoftFail => 2,
            Check::Fail => 3,
        };
        let spf = of_method("spf").max_by_key(|result| (!result.is_helo(), severity(result)));
        // One valid signature is enough, and `none` beside a failure says nothing.
        let dkim = of_method("dkim").max_by_key(|result| {
            (is_aligned(result), result.check == Check::Pass, severity(result))
        });
        let dmarc = of_method("dmarc").max_by_key(severity);
        let compauth = of_method("compauth").max_by_key(severity);
        let compauth_reason = compauth.and_then(|result| result.property("reason")?.parse().ok());

        let has = |result: Option<&MethodResult>, check| {
            result.is_some_and(|result| result.check == check)
        };
        let is_about_sender =
            |result: &&MethodResult| result.domain().is_none() || is_aligned(result);
        let has_aligned_pass = has(dmarc.filter(is_about_sender), Check::Pass)
            || [spf, dkim]
                .into_iter()
                .any(|result| has(result.filter(|result| is_aligned(result)), Check::Pass));
        let status = if has(compauth, Check::Pass) && compauth_reason == Some(REASON_TRUSTED_ARC) {
            if dmarc.filter(is_about_sender).is_some() {
                SenderStatus::Verified
            } else {
                SenderStatus::Unknown
            }
        } else if has(compauth, Check::Fail)
            || has(dmarc, Check::Fail) && !has(compauth, Check::Pass)
        {
            SenderStatus::Forged
        } else if has_aligned_pass && !has(dmarc, Check::Fail) {
            SenderStatus::Verified
        } else if has(spf.filter(is_about_sender), Check::Fail) && !has(compauth, Check::Pass) {
            SenderStatus::Forged
        } else {
            SenderStatus::Unknown
        };
        let check = |result: Option<&MethodResult>| result.map(|result| result.check);
        Self {
            spf: check(spf),
            dkim: check(dkim),
            dmarc: check(dmarc),
            compauth: check(compauth),
            compauth_reason,
            verified_domain: None,
            status,
        }
    }

    /// Whether Microsoft skipped composite authentication, as it does for mail from a gateway.
    fn is_compauth_bypassed(&self) -> bool {
        self.compauth == Some(Check::Inconclusive)
            && self.compauth_reason.is_some_and(|reason| matches!(reason / 100, 4 | 9))
    }
}

/// Relaxed alignment (RFC 7489): the registered domains are equal.
fn is_aligned(result: &MethodResult, from_domain: Option<&str>) -> bool {
    let domains = result.domain().zip(from_domain);
    domains.is_some_and(|(checked, from)| registered_domain(checked) == registered_domain(from))
}

/// The inputs of one evaluation.
struct Evaluation<'a> {
    trace: Trace,
    from_domain: Option<&'a str>,
}

impl Evaluation<'_> {
    fn summarise(&self, field: &TraceField) -> Authentication {
        Authentication::from_results(&self.trace.collect_results(field), self.from_domain)
    }

    /// Evaluates the final receiver's fields.
    fn evaluate_receiver(&self) -> Authentication {
        let trace = &self.trace;
        let top = trace.fields_of(FieldKind::Results).next();
        let field = trace.find_first_conclusive();
        let mut results = field.map(|field| trace.collect_results(field)).unwrap_or_default();
        let is_receiver = field
            .zip(top)
            .is_some_and(|(field, top)| std::ptr::eq(field, top) && trace.is_at_receiver(top));
        if !is_receiver {
            results.retain(|result| result.check != Check::Pass);
        }
        let received_spf = trace.fields_of(FieldKind::ReceivedSpf).min_by_key(|field| {
            (field.hop_index, field.parsed.results.iter().any(MethodResult::is_helo))
        });
        if let Some(spf) = received_spf
            && !(is_receiver && results.iter().any(|result| result.method == "spf"))
        {
            // It has no authserv-id, so only its position shows who wrote it.
            let is_top =
                trace.fields.first().is_some_and(|first| first.kind == FieldKind::ReceivedSpf)
                    && trace.border_index().is_none_or(|border| spf.hop_index <= border);
            results.extend(
                spf.parsed.results.iter().filter(|result| is_top || result.check != Check::Pass),
            );
        }
        let authentication = Authentication::from_results(&results, self.from_domain);
        field
            .and_then(|field| self.find_appended_failure(field))
            .filter(|_| authentication.status != SenderStatus::Forged)
            .unwrap_or(authentication)
    }

    /// Mimecast appends its field to the header, below any that the sender wrote. Returns a DMARC
    /// failure reported that way, unless `field` is above the border and so is not the sender's.
    fn find_appended_failure(&self, field: &TraceField) -> Option<Authentication> {
        let last =
            self.trace.fields_of(field.kind).last().filter(|last| last.kind != FieldKind::Arc)?;
        let is_above_border =
            self.trace.border_index().is_some_and(|border| field.hop_index <= border);
        let has_failure = last.parsed.results.iter().any(|result| {
            result.method == "dmarc"
                && result.check == Check::Fail
                && is_aligned(result, self.from_domain)
        });
        (has_failure && !is_above_border && last.hop_index == field.hop_index)
            .then(|| self.summarise(last))
    }

    fn evaluate(&self, trusted_ids: &[String]) -> Authentication {
        let trace = &self.trace;
        let mut receiver = self.evaluate_receiver();
        if let Some(field) = trace.find_trusted(trusted_ids) {
            let mut gateway =
                self.find_appended_failure(field).unwrap_or_else(|| self.summarise(field));
            // Microsoft evaluated the sender itself, so the message may have bypassed the gateway
            // and carry a copy of its field.
            if receiver.compauth == Some(Check::Fail) && gateway.status != SenderStatus::Forged {
                receiver.status = SenderStatus::FailedBehindGateway;
                return receiver;
            }
            if receiver.status == SenderStatus::Forged && gateway.status == SenderStatus::Unknown {
                gateway.status = SenderStatus::FailedBehindGateway;
            }
            return gateway;
        }
        let has_bypassed_gateway = !trusted_ids.is_empty();
        let is_relayed = receiver.is_compauth_bypassed()
            || trace.border_index().is_some_and(|border| trace.hops[border].is_from_gateway());
        let has_failed_at_gateway = || {
            let originals = trace.fields_of(FieldKind::Original);
            let relayed = trace
                .fields_of(FieldKind::Results)
                .skip(1)
                .filter(|field| field.parsed.authserv_id != "mx.microsoft.com");
            originals
                .chain(relayed)
                .any(|field| self.summarise(field).status == SenderStatus::Forged)
        };
        receiver.status = match receiver.status {
            SenderStatus::Verified if has_bypassed_gateway => SenderStatus::Unknown,
            SenderStatus::Forged | SenderStatus::Unknown
                if is_relayed && has_failed_at_gateway() =>
            {
                SenderStatus::Forged
            }
            SenderStatus::Forged if is_relayed && !has_bypassed_gateway => {
                SenderStatus::FailedBehindGateway
            }
            status => status,
        };
        receiver
    }
}

impl Mail {
    /// The receiving server's authentication results, with no gateway configured.
    pub fn authentication(&self) -> Authentication {
        self.authentication_with(&[])
    }

    /// The authentication results of the gateway whose authserv-id is, or is a subdomain of, one of
    /// `trusted_authserv_ids`.
    ///
    /// If the slice is empty, the topmost server's results are used. If no field matches it, the
    /// message bypassed the gateway: it can be [`SenderStatus::Forged`] but is never verified.
    pub fn authentication_with(&self, trusted_authserv_ids: &[String]) -> Authentication {
        let from_domain = self.sender().and_then(|sender| sender.domain());
        let from_domain = from_domain.map(|domain| {
            let domain = domain.trim_end_matches('.');
            // Servers report internationalised domains in Punycode.
            url::Host::parse(domain).map_or_else(|_| domain.to_lowercase(), |host| host.to_string())
        });
        let evaluation =
            Evaluation { trace: Trace::new(self), from_domain: from_domain.as_deref() };
        let mut authentication = evaluation.evaluate(trusted_authserv_ids);
        if authentication.status == SenderStatus::Verified {
            // With several `From` fields, the server may have checked another than the one shown.
            let from_count =
                self.headers().filter(|(name, _)| name.eq_ignore_ascii_case("from")).count();
            authentication.verified_domain = from_domain.filter(|_| from_count <= 1);
            if authentication.verified_domain.is_none() {
                authentication.status = SenderStatus::Unknown;
            }
        }
        authentication
    }

    /// The address that delivered the message to the receiver, or to its gateway.
    pub fn sending_ip(&self) -> Option<IpAddr> {
        let trace = Trace::new(self);
        let mut external = trace.hops.iter().filter(|hop| hop.is_external());
        let border = external.next();
        if border.is_some_and(|hop| hop.is_from_gateway()) {
            return external.find(|hop| !hop.is_from_gateway()).or(border)?.client_ip;
        }
        let mut fields = trace.fields.iter().filter(|field| trace.is_at_receiver(field));
        fields.find_map(|field| field.parsed.client_ip).or_else(|| border?.client_ip)
    }
}

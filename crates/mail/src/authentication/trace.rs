//! Decides which authentication fields of a message the receiver wrote.
//!
//! Servers prepend their fields, so a sender controls everything below the receiver's. A field of
//! uncertain origin can report a failure, but its passes are discarded.

use super::Check;
use super::received::{Hop, is_same_operator, registered_domain};
use super::results::{MethodResult, ResultsField};
use crate::Mail;
use crate::links::is_within_domain;

/// Fields of each kind past this count are the sender's, and are ignored.
const MAX_FIELDS: usize = 64;
const SENDER_METHODS: [&str; 3] = ["spf", "dkim", "dmarc"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldKind {
    Results,
    /// `Authentication-Results-Original`: a gateway's field, renamed by a later server.
    Original,
    Arc,
    ReceivedSpf,
}

/// An authentication field and its position in the header.
#[derive(Debug)]
pub(super) struct TraceField {
    pub(super) kind: FieldKind,
    pub(super) parsed: ResultsField,
    /// The number of `Received` fields above it.
    pub(super) hop_index: usize,
    /// Whether a field that the author writes, such as `From`, is above it.
    is_below_author: bool,
}

impl TraceField {
    fn sender_results(&self) -> impl Iterator<Item = &MethodResult> {
        self.parsed.results.iter().filter(|result| SENDER_METHODS.contains(&&*result.method))
    }

    /// Whether it reports one method at most, as each of a receiver's separate filters does.
    fn is_single_method(&self) -> bool {
        let first = self.sender_results().next().map(|result| &result.method);
        self.sender_results().all(|result| Some(&result.method) == first)
    }

    /// Whether the authserv-id is a host named after one check, such as `dmarc.icloud.com`.
    fn is_from_method_host(&self) -> bool {
        let prefixes = ["spf", "dkim", "dmarc", "arc", "bimi"];
        prefixes.iter().any(|prefix| self.parsed.authserv_id.starts_with(prefix))
    }

    fn has_conclusive_result(&self) -> bool {
        let is_conclusive = |result: &MethodResult| result.check != Check::Inconclusive;
        self.sender_results().any(is_conclusive) || self.has_result("compauth", Check::Fail)
    }

    pub(super) fn has_result(&self, method: &str, check: Check) -> bool {
        self.parsed.results.iter().any(|result| result.method == method && result.check == check)
    }
}

/// The `Received` and authentication fields of a message, topmost first.
#[derive(Debug, Default)]
pub(super) struct Trace {
    pub(super) fields: Vec<TraceField>,
    pub(super) hops: Vec<Hop>,
    /// The instance and signing domain of each `ARC-Seal`.
    seals: Vec<(u8, String)>,
}

impl Trace {
    pub(super) fn new(mail: &Mail) -> Self {
        let mut trace = Self::default();
        let mut is_below_author = false;
        for (name, value) in mail.headers() {
            let is_named = |expected: &str| name.eq_ignore_ascii_case(expected);
            is_below_author |= ["from", "to", "subject"].into_iter().any(is_named);
            if is_named("received") && trace.hops.len() < MAX_FIELDS {
                trace.hops.push(Hop::parse(value));
            } else if is_named("arc-seal") && trace.seals.len() < MAX_FIELDS {
                trace.seals.extend(parse_seal(value));
            }
            let kind = match () {
                () if trace.fields.len() == MAX_FIELDS => continue,
                () if is_named("authentication-results") => FieldKind::Results,
                () if is_named("authentication-results-original") => FieldKind::Original,
                () if is_named("arc-authentication-results") => FieldKind::Arc,
                () if is_named("received-spf") => FieldKind::ReceivedSpf,
                () => continue,
            };
            let parsed = match kind {
                FieldKind::ReceivedSpf => ResultsField::parse_received_spf(value),
                _ => ResultsField::parse(value),
            };
            let hop_index = trace.hops.len();
            trace.fields.push(TraceField { kind, parsed, hop_index, is_below_author });
        }
        trace
    }

    pub(super) fn fields_of(&self, kind: FieldKind) -> impl Iterator<Item = &TraceField> {
        self.fields.iter().filter(move |field| field.kind == kind)
    }

    /// The index of the hop at which the message entered the receiver's network.
    pub(super) fn border_index(&self) -> Option<usize> {
        self.hops.iter().position(Hop::is_external)
    }

    /// Whether the position of `field` is one at which the receiver writes.
    pub(super) fn is_at_receiver(&self, field: &TraceField) -> bool {
        let mut above = self.fields.iter().take_while(|other| !std::ptr::eq(*other, field));
        let is_overruled = above.any(|other| {
            other.kind == FieldKind::ReceivedSpf
                && (other.hop_index < field.hop_index
                    && other.hop_index >= self.border_index().unwrap_or(0)
                    || other.has_result("spf", Check::Fail) && field.has_result("spf", Check::Pass))
        });
        // Some receivers write their results directly below their own `Received` field.
        let is_inside_border = self.border_index().is_none_or(|border| {
            field.hop_index <= border
                || field.hop_index == border + 1
                    && is_same_operator(&field.parsed.authserv_id, &self.hops[border].server)
        });
        is_inside_border && !is_overruled
    }

    /// Returns the topmost field that a gateway in `trusted_ids` wrote.
    pub(super) fn find_trusted(&self, trusted_ids: &[String]) -> Option<&TraceField> {
        let is_trusted = |host: &str| {
            trusted_ids.iter().any(|id| is_within_domain(host, &id.trim().to_ascii_lowercase()))
        };
        let candidates =
            |kind| self.fields_of(kind).filter(|field| is_trusted(&field.parsed.authserv_id));
        // Anyone can seal a chain, so the receiver must have validated it and the gateway signed it.
        let is_sealed = |field: &&TraceField| {
            let receiver = self.fields_of(FieldKind::Results).next();
            let mut seals = self.seals.iter().filter(|seal| Some(seal.0) == field.parsed.instance);
            receiver
                .is_some_and(|top| top.has_result("arc", Check::Pass) && self.is_at_receiver(top))
                && seals.next().is_some_and(|(_, domain)| {
                    registered_domain(domain) == registered_domain(&field.parsed.authserv_id)
                })
        };
        let mut fields = self.fields.iter().filter(|field| field.kind != FieldKind::Arc);
        fields
            .find(|field| {
                field.kind != FieldKind::ReceivedSpf && is_trusted(&field.parsed.authserv_id)
            })
            .or_else(|| candidates(FieldKind::Arc).find(is_sealed))
    }

    /// Returns the results of `first` and of the fields that its server wrote with it. A pass is
    /// left out where the sender could have written it to cancel a failure.
    pub(super) fn collect_results<'a>(&'a self, first: &'a TraceField) -> Vec<&'a MethodResult> {
        let mut results: Vec<&MethodResult> = first.parsed.results.iter().collect();
        if !first.is_single_method() {
            return results;
        }
        let below = self.fields_of(first.kind).skip_while(|field| !std::ptr::eq(*field, first));
        for field in below.skip(1) {
            let (id, first_id) = (&field.parsed.authserv_id, &first.parsed.authserv_id);
            if !is_same_operator(id, first_id) {
                break;
            }
            let is_same_server = id == first_id && field.hop_index == first.hop_index
                || first.is_from_method_host() && field.is_from_method_host();
            let has_failure =
                results.iter().any(|result| result.check == Check::Fail && result.method != "dkim");
            let accepts_passes = is_same_server
                && field.is_single_method()
                && field.is_below_author == first.is_below_author
                && !has_failure;
            let is_reported = |method: &str| {
                results.iter().any(|result| result.method == method && !result.is_helo())
            };
            let reported = SENDER_METHODS.map(|method| method != "dkim" && is_reported(method));
            results.extend(field.sender_results().filter(|result| {
                let index = SENDER_METHODS.iter().position(|method| *method == result.method);
                index.is_some_and(|index| !reported[index])
                    && (accepts_passes || result.check != Check::Pass)
            }));
        }
        results
    }

    /// Returns the topmost `Authentication-Results` field that is not all `none`, as a sending
    /// Microsoft 365 tenant's is, or else the topmost one.
    pub(super) fn find_first_conclusive(&self) -> Option<&TraceField> {
        let top = self.fields_of(FieldKind::Results).next()?;
        let is_above_hop = top.hop_index < self.hops.len();
        let mut fields = self.fields_of(FieldKind::Results);
        let conclusive = fields.find(|field| field.has_conclusive_result());
        let is_top_operator = |field: &&TraceField| {
            is_same_operator(&field.parsed.authserv_id, &top.parsed.authserv_id)
        };
        if is_above_hop
            && self.is_at_receiver(top)
            && top.sender_results().any(|result| result.method == "spf")
        {
            return Some(top);
        }
        conclusive.filter(|field| !is_top_operator(field)).or(Some(top))
    }
}

fn parse_seal(value: &str) -> Option<(u8, String)> {
    let find_tag = |name: &str| {
        let mut tags = value.split(';').filter_map(|tag| tag.split_once('='));
        tags.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    Some((find_tag("i")?.parse().ok()?, find_tag("d")?.to_ascii_lowercase()))
}

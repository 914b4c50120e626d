//! The text output for a single message.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use console::truncate_str;
use indicatif::HumanBytes;
use phishcheck::{
    Assessment, AttachmentSummary, Class, Layer, Link, Mail, Reason, UnsureReason,
    text::{defang_text, defang_url, escape_controls},
};

use super::{
    format::{escape_identifier, format_percent, list_top_words, truncate_start},
    style::{self, DIM, HEADING},
};

/// Longer lists and values are truncated; JSON Lines has them in full.
const MAX_SECTION_ITEMS: usize = 10;
const MAX_COLUMNS: usize = 120;
/// A host of this length fits `MAX_COLUMNS` when defanged, even if every other byte is a dot.
const MAX_HOST_BYTES: usize = 54;
const HEADING_WIDTH: usize = 11;

/// Writes the advice, the headers, the reasons, and the links and files of `mail`.
pub fn write_detail(buffer: &mut Vec<u8>, assessment: &Assessment, mail: &Mail) -> io::Result<()> {
    let layer = assessment.layer().of(mail).unwrap_or(mail);
    write_advice(buffer, assessment)?;
    write_headers(buffer, assessment, mail, layer)?;
    writeln!(buffer)?;
    write_section(buffer, "Verdict", [format_verdict(assessment)])?;
    let reasons = assessment.reasons();
    for (heading, is_against) in [("Against it", true), ("For it", false)] {
        let reasons = reasons.iter().filter(|reason| reason.is_against == is_against);
        write_section(buffer, heading, reasons.map(format_reason))?;
    }
    if let Some(explanation) = assessment.explanation() {
        let lines = [("unwanted", true), ("legitimate", false)].map(|(name, is_unwanted)| {
            let words = list_top_words(explanation, is_unwanted);
            (!words.is_empty()).then(|| format!("towards {name}: {}", truncate(&words)))
        });
        write_section(buffer, "Words", lines.into_iter().flatten())?;
    }
    if !assessment.reported().is_empty() {
        let mut attached: Vec<_> = assessment.reported().iter().collect();
        attached.sort_by_key(|attached| std::cmp::Reverse(attached.advice()));
        write_section(buffer, "Attached", attached.into_iter().map(format_attached_message))?;
    } else if assessment.layers().len() > 1 {
        write_section(buffer, "Layers", format_layers(assessment))?;
    }
    write_section(buffer, "Links", sort_links(assessment, layer).into_iter().map(format_link))?;
    write_section(buffer, "Files", assessment.attachments().iter().map(format_attachment))?;
    let indicators = assessment.indicators().iter();
    let indicators = indicators.filter(|indicator| !matches!(indicator.kind, "url" | "sha256"));
    let indicators = indicators.map(|indicator| {
        let value = truncate_start(&defang_url(&indicator.value), MAX_COLUMNS);
        format!("{value} {DIM}{}{DIM:#}", indicator.kind)
    });
    write_section(buffer, "Indicators", indicators)
}

fn write_advice(buffer: &mut Vec<u8>, assessment: &Assessment) -> io::Result<()> {
    let advice = assessment.advice();
    let (style, title) = (style::get_advice_style(advice), advice.to_string().to_uppercase());
    let check = assessment.doubt().map(UnsureReason::check);
    let summary = escape_controls(assessment.summary());
    writeln!(buffer, "{style}{title:HEADING_WIDTH$}{style:#} {summary}")?;
    write_section(buffer, "", check.into_iter().chain([advice.action()]).map(str::to_owned))?;
    writeln!(buffer)
}

fn write_headers(
    buffer: &mut Vec<u8>,
    assessment: &Assessment,
    mail: &Mail,
    layer: &Mail,
) -> io::Result<()> {
    let subject = Some(layer.subject()).filter(|subject| !subject.is_empty());
    write_section(buffer, "Subject", subject.map(format_text))?;
    let sender = format_mailbox(assessment.sender_name(), assessment.sender()).map(|sender| {
        if assessment.sender_is_typed() {
            format!("{sender} {DIM}(as typed in the text, which proves nothing){DIM:#}")
        } else {
            sender
        }
    });
    write_section(buffer, "From", sender)?;
    if !std::ptr::eq(layer, mail) {
        let heading = if assessment.reporter().is_some() { "Reported by" } else { "Sent by" };
        let sender = mail.sender().and_then(|from| format_mailbox(from.name(), from.address()));
        write_section(buffer, heading, sender)?;
    }
    let reply_to = layer.reply_to().and_then(|to| format_mailbox(to.name(), to.address()));
    write_section(buffer, "Replies to", reply_to)?;
    let recipients = Some(assessment.recipients().join(", ")).filter(|list| !list.is_empty());
    write_section(buffer, "To", recipients.as_deref().map(format_text))?;
    write_section(buffer, "Date", assessment.date().map(format_text))?;
    let message_id = assessment.message_id().map(|id| truncate(&escape_identifier(id)));
    write_section(buffer, "Message-ID", message_id)?;
    write_section(buffer, "Checks", [format_authentication(assessment)])
}

fn format_mailbox(name: Option<&str>, address: Option<&str>) -> Option<String> {
    let address = address.map(|address| truncate_start(&defang_text(address), MAX_COLUMNS));
    match (name.map(format_text), address) {
        (Some(name), Some(address)) => Some(format!("{name} <{address}>")),
        (name, address) => name.or(address),
    }
}

fn format_authentication(assessment: &Assessment) -> String {
    let results = assessment.authentication();
    let checks = [("SPF", results.spf), ("DKIM", results.dkim), ("DMARC", results.dmarc)];
    let checks: Vec<_> =
        checks.iter().filter_map(|(name, result)| Some(format!("{name} {}", (*result)?))).collect();
    let checks = if checks.is_empty() { "no results".to_owned() } else { checks.join(", ") };
    match &results.verified_domain {
        Some(domain) => format!("{checks}; sender verified as {}", defang_url(domain)),
        None => format!("{checks}; sender not verified"),
    }
}

fn format_verdict(assessment: &Assessment) -> String {
    let probabilities = Class::ALL
        .map(|class| format!("{class} {}", format_percent(assessment.probabilities().of(class))))
        .join(", ");
    let (verdict, unwanted) = (assessment.verdict(), format_percent(assessment.unwanted()));
    let correction = match (assessment.stored_label(), assessment.corrected()) {
        (Some(label), _) => format!(", saved in the profile as {label}"),
        (None, true) => ", as corrected by the profile".to_owned(),
        (None, false) => String::new(),
    };
    format!("{verdict}, {unwanted} unwanted{correction} {DIM}({probabilities}){DIM:#}")
}

fn format_reason(reason: &Reason) -> String {
    let message = escape_controls(&reason.message);
    match reason.severity.map(style::get_severity_label) {
        Some((style, severity)) => format!("{style}{severity}:{style:#} {message}"),
        None => message,
    }
}

fn format_attached_message(assessment: &Assessment) -> String {
    let (advice, style) = (assessment.advice(), style::get_advice_style(assessment.advice()));
    let sender = format_mailbox(assessment.sender_name(), assessment.sender());
    let sender = sender.map(|sender| format!(" {DIM}from {sender}{DIM:#}")).unwrap_or_default();
    format!("{style}{advice:10}{style:#}  {}{sender}", format_text(assessment.layer().subject()))
}

/// The reported layer comes first, so that truncation never drops it.
fn format_layers(assessment: &Assessment) -> impl Iterator<Item = String> {
    let reported = assessment.layer();
    let others = assessment.layers().iter().filter(move |&layer| layer != reported);
    [reported].into_iter().chain(others).map(move |layer: &Layer| {
        let sender = format_mailbox(None, layer.sender()).map(|sender| format!(" from {sender}"));
        let note = match layer.counted() {
            _ if layer == reported => " (reported here)",
            true => "",
            false => " (set aside)",
        };
        let unwanted = format_percent(layer.unwanted());
        format!("{}{}: {unwanted} unwanted{note}", layer.name(), sender.unwrap_or_default())
    })
}

/// Returns the links of `layer` in the order of the indicators, which start with the suspicious ones.
fn sort_links<'mail>(assessment: &Assessment, layer: &'mail Mail) -> Vec<&'mail Link> {
    let values = assessment.indicators().iter().map(|indicator| indicator.value.as_str());
    let ranks: HashMap<&str, usize> = values.zip(0..).collect();
    let mut links: Vec<_> = layer.links().iter().collect();
    links.sort_by_key(|link| ranks.get(link.target()).copied().unwrap_or(usize::MAX));
    links
}

fn format_link(link: &Link) -> String {
    let target = format_url(link.target());
    match link.text() {
        Some(text) => format!("{target} {DIM}shown as \"{}\"{DIM:#}", format_text(text)),
        None => target,
    }
}

/// A long host loses its start, since its end is the registered domain.
fn format_url(url: &str) -> String {
    let host_start = url.find("://").map_or(0, |index| index + 3);
    let host_length = url[host_start..].find(['/', '\\', '?', '#']);
    let host_end = host_length.map_or(url.len(), |length| host_start + length);
    let start = url.ceil_char_boundary(host_end.saturating_sub(MAX_HOST_BYTES));
    let url = if start > host_start { format!("…{}", &url[start..]) } else { url.to_owned() };
    truncate(&defang_url(&url))
}

fn format_attachment(attachment: &AttachmentSummary) -> String {
    let name = truncate_start(&escape_identifier(&attachment.name), MAX_COLUMNS);
    let status = match (attachment.read, &attachment.unread_reason) {
        (true, _) => "read".to_owned(),
        (false, Some(reason)) => format!("not read: {}", escape_controls(reason)),
        (false, None) => "not read".to_owned(),
    };
    let Some((size, sha256)) = attachment.size.zip(attachment.sha256.as_ref()) else {
        return format!("{name} ({status})");
    };
    let size = HumanBytes(size as u64);
    format!("{name} ({size}, {status})\n{:HEADING_WIDTH$} {DIM}SHA-256 {sha256}{DIM:#}", "")
}

fn format_text(text: &str) -> String {
    truncate(&defang_text(text))
}

fn truncate(text: &str) -> String {
    truncate_str(text, MAX_COLUMNS, "…").into_owned()
}

/// Writes `items` under `heading`, or nothing if there are none.
fn write_section(
    buffer: &mut Vec<u8>,
    mut heading: &str,
    items: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let mut items = items.into_iter();
    for item in items.by_ref().take(MAX_SECTION_ITEMS) {
        let heading = std::mem::take(&mut heading);
        writeln!(buffer, "{HEADING}{heading:HEADING_WIDTH$}{HEADING:#} {item}")?;
    }
    match items.count() {
        0 => Ok(()),
        count => writeln!(buffer, "{:HEADING_WIDTH$} {DIM}and {count} more{DIM:#}", ""),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_truncated_url_keeps_its_registered_domain() {
        let actual =
            format_url(&format!("https://bank.example.{}other.example/a", "b.".repeat(90)));
        assert!(actual.starts_with('…') && actual.ends_with("[.]other[.]example/a"), "{actual}");
    }
}

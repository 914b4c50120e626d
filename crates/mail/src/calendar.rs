//! The text, links and embedded files of an iCalendar invitation (RFC 5545).

use std::collections::HashSet;

use base64::Engine;

use crate::attachment::LENIENT_BASE64;
use crate::budget::Budget;
use crate::builder::{FilePart, MailBuilder};
use crate::text::lines_with_offsets;
use crate::{Link, LinkOrigin, MailError, charset, links};

/// Outlook, Apple Calendar and RFC 8607 each name an `ATTACH` value in a different parameter.
const FILE_NAME_PARAMETERS: [&str; 3] = ["X-FILENAME", "X-APPLE-FILENAME", "FILENAME"];

/// What a mail client displays of an invitation.
#[derive(Debug, Default)]
pub(crate) struct Invitation {
    /// The summary, location, description and URL of each event, one per line.
    pub(crate) text: String,
    /// The links that are not written out in `text`.
    pub(crate) links: Vec<Link>,
    pub(crate) files: Vec<FilePart>,
}

pub(crate) fn parse(
    bytes: &[u8],
    charset: Option<&str>,
    budget: &mut Budget,
) -> Result<Invitation, MailError> {
    let unfolded = unfold_lines(&charset::strip_bom(bytes));
    let mut invitation = Invitation::default();
    let mut is_in_alarm = false;
    for property in charset::decode(&unfolded, charset).lines().filter_map(Property::parse) {
        match &*property.name.to_ascii_uppercase() {
            name @ ("BEGIN" | "END") if property.value.eq_ignore_ascii_case("VALARM") => {
                is_in_alarm = name == "BEGIN";
            }
            _ if is_in_alarm => {}
            "SUMMARY" | "LOCATION" | "DESCRIPTION" | "URL" | "COMMENT" => {
                invitation.text.extend([&unescape(property.value), "\n"]);
            }
            // Outlook displays this HTML in place of `DESCRIPTION`.
            "X-ALT-DESC" => {
                let mut page = MailBuilder::default();
                page.push_html(&unescape(property.value), budget)?;
                let text = &page.text;
                let body = links::collect(
                    text.as_str(),
                    0..text.len(),
                    &text.anchors,
                    &mut invitation.links,
                );
                invitation.text.extend([&body, "\n"]);
                invitation.files.append(&mut page.files);
            }
            "ATTACH" if property.find_parameter("ENCODING").is_some() => {
                invitation.files.push(FilePart {
                    name: FILE_NAME_PARAMETERS
                        .iter()
                        .find_map(|name| property.find_parameter(name))
                        .map(str::to_owned),
                    media_type: property
                        .find_parameter("FMTTYPE")
                        .unwrap_or_default()
                        .to_ascii_lowercase(),
                    is_attachment: true,
                    bytes: LENIENT_BASE64
                        .decode(property.value.replace(char::is_whitespace, ""))
                        .unwrap_or_default(),
                    ..FilePart::default()
                })
            }
            "ATTACH" | "CONFERENCE" if property.value.contains("://") => {
                invitation.links.push(
                    Link::new(property.value.trim(), None).with_origin(LinkOrigin::Attachment),
                );
            }
            _ => {}
        }
    }
    Ok(invitation)
}

/// The distinct lines of `invitation_text` that have a word which `body` lacks. Most bodies repeat
/// the invitation, and many messages contain it twice.
pub(crate) fn select_new_lines(invitation_text: &str, body: &str) -> String {
    let body_words: HashSet<&str> = body.split_whitespace().collect();
    let mut seen = HashSet::new();
    let lines = invitation_text.split_inclusive('\n');
    lines
        .filter(|line| {
            line.split_whitespace().any(|word| !body_words.contains(word)) && seen.insert(*line)
        })
        .collect()
}

/// Lines are folded by bytes, even inside a character, so this precedes decoding.
fn unfold_lines(bytes: &[u8]) -> Vec<u8> {
    let mut unfolded = Vec::with_capacity(bytes.len());
    for (_, line) in lines_with_offsets(bytes) {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        match line {
            [b' ' | b'\t', rest @ ..] => unfolded.extend(rest),
            _ => unfolded.extend(b"\n".iter().chain(line)),
        }
    }
    unfolded
}

/// A content line: `NAME;PARAMETER="a:b":value`.
struct Property<'a> {
    name: &'a str,
    parameters: &'a str,
    value: &'a str,
}

impl<'a> Property<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, value) = line.split_once(match_unquoted(':'))?;
        let (name, parameters) = head.split_once(';').unwrap_or((head, ""));
        Some(Self { name, parameters, value })
    }

    fn find_parameter(&self, name: &str) -> Option<&'a str> {
        let mut parameters =
            self.parameters.split(match_unquoted(';')).filter_map(|pair| pair.split_once('='));
        parameters
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim_matches('"'))
    }
}

/// A pattern that matches `delimiter` outside double quotes, when applied from the left.
fn match_unquoted(delimiter: char) -> impl FnMut(char) -> bool {
    let mut is_quoted = false;
    move |character| {
        is_quoted ^= character == '"';
        character == delimiter && !is_quoted
    }
}

fn unescape(value: &str) -> String {
    let mut characters = value.chars();
    std::iter::from_fn(|| {
        Some(match characters.next()? {
            '\\' => match characters.next() {
                Some('n' | 'N') => '\n',
                escaped => escaped.unwrap_or('\\'),
            },
            character => character,
        })
    })
    .collect()
}

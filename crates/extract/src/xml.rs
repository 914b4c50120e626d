//! Text and links of the XML dialects: Office Open XML, OpenDocument and SVG.

use std::borrow::Cow;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::{Budget, Content, ExtractError};

/// The number of events between two timeout checks.
const TIMEOUT_CHECK_INTERVAL: usize = 4096;

/// The roles of elements in one XML dialect, by local name.
pub(crate) struct Dialect {
    /// Their character data is displayed.
    text: &'static [&'static str],
    /// Their character data is a field code or a formula, whose quoted arguments may be URLs.
    code: &'static [&'static str],
    /// A line break follows them.
    blocks: &'static [&'static str],
    /// A space follows them.
    spaces: &'static [&'static str],
    /// They are skipped with their descendants.
    skipped: &'static [&'static str],
}

pub(crate) const OFFICE_OPEN_XML: Dialect = Dialect {
    text: &["t"],
    code: &["instrText", "f"],
    blocks: &["p", "br", "cr", "si", "row"],
    spaces: &["tab", "c"],
    // `Fallback` repeats a text box for old readers, and `rPh` is a phonetic guide.
    skipped: &["Fallback", "rPh"],
};

pub(crate) const OPEN_DOCUMENT: Dialect = Dialect {
    text: &["p", "h"],
    code: &[],
    blocks: &["p", "h", "line-break"],
    spaces: &["s", "tab"],
    skipped: &["tracked-changes", "binary-data"],
};

const SVG: Dialect = Dialect {
    text: &["text", "foreignObject"],
    code: &[],
    blocks: &["text", "p", "div", "br", "h1", "h2", "h3", "li"],
    spaces: &["td", "label", "button"],
    skipped: &["script", "style"],
};

pub(crate) fn extract_svg(
    bytes: &[u8],
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    extract_xml(bytes, &SVG, content, budget)
}

/// Streams through `bytes` without recursion. Entities that a DTD declares are not expanded.
pub(crate) fn extract_xml(
    bytes: &[u8],
    dialect: &Dialect,
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    let source = String::from_utf8_lossy(bytes);
    // A UTF-16 part would parse as XML in which no element has a known name.
    if source.contains('\0') {
        return Err(ExtractError::UnsupportedFormat);
    }
    let mut reader = Reader::from_str(&source);
    let config = reader.config_mut();
    config.expand_empty_elements = true;
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;

    let (mut text_depth, mut code_depth, mut skipped_depth) = (0_usize, 0_usize, 0_usize);
    let mut code = String::new();
    for event_index in 0.. {
        if event_index % TIMEOUT_CHECK_INTERVAL == 0 {
            budget.check_timeout()?;
        }
        let characters: Cow<str> = match reader.read_event().or(Err(ExtractError::Malformed))? {
            Event::Start(element) => {
                let name = element.local_name().into_inner();
                text_depth += usize::from(dialect.text.contains(&name));
                code_depth += usize::from(dialect.code.contains(&name));
                skipped_depth += usize::from(dialect.skipped.contains(&name));
                extract_attribute_links(&element, content, budget);
                continue;
            }
            Event::End(element) => {
                let name = element.local_name().into_inner();
                text_depth = text_depth.saturating_sub(dialect.text.contains(&name).into());
                code_depth = code_depth.saturating_sub(dialect.code.contains(&name).into());
                skipped_depth =
                    skipped_depth.saturating_sub(dialect.skipped.contains(&name).into());
                if dialect.blocks.contains(&name) {
                    content.push_separator('\n');
                    // A field code may be split over the runs of a paragraph.
                    extract_quoted_urls(&std::mem::take(&mut code), content, budget);
                } else if dialect.spaces.contains(&name) {
                    content.push_separator(' ');
                }
                continue;
            }
            Event::Text(text) => text.into_inner(),
            Event::CData(text) => text.into_inner(),
            Event::GeneralRef(reference) => match reference.resolve_char_ref() {
                Ok(Some(character)) => character.to_string().into(),
                _ => resolve_xml_entity(&reference).unwrap_or(" ").into(),
            },
            Event::Eof => break,
            _ => continue,
        };
        if code_depth > 0 {
            code.push_str(&characters);
        } else if text_depth > 0 && skipped_depth == 0 {
            content.push_text(&characters, budget)?;
        }
    }
    extract_quoted_urls(&code, content, budget);
    Ok(())
}

fn extract_attribute_links(element: &BytesStart, content: &mut Content, budget: &mut Budget) {
    let find_attribute = |name: &str| {
        let mut attributes = element.attributes();
        let mut attributes = attributes.with_checks(false).flatten();
        let attribute =
            attributes.find(|attribute| attribute.key.local_name().into_inner() == name)?;
        let value = attribute.normalized_value(XmlVersion::Explicit1_0).map(Cow::into_owned);
        Some(value.unwrap_or_else(|_| attribute.value.to_string()))
    };
    let (target, code) = match element.local_name().into_inner() {
        "Relationship" if find_attribute("TargetMode").is_some_and(|mode| mode == "External") => {
            (find_attribute("Target"), None)
        }
        "a" => (find_attribute("href"), None),
        "fldSimple" => (None, find_attribute("instr")),
        "table-cell" => (None, find_attribute("formula")),
        _ => return,
    };
    content.push_link(&target.unwrap_or_default(), budget);
    extract_quoted_urls(&code.unwrap_or_default(), content, budget);
}

/// Adds the URLs in a field code or formula, such as `HYPERLINK("https://a.example/", "Open")`.
fn extract_quoted_urls(code: &str, content: &mut Content, budget: &mut Budget) {
    let tokens = code.split(|character: char| character == '"' || character.is_whitespace());
    for token in tokens.filter(|token| token.contains("://") || token.starts_with("mailto:")) {
        content.push_link(token, budget);
    }
}

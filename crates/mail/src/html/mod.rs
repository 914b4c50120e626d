//! The visible text of HTML, in one streaming pass over its tokens after its stylesheets are read.

mod cascade;
mod css;
mod declaration;
mod renderer;
mod stack;
mod style;
mod stylesheet;
mod tag;
mod tokenizer;

use std::borrow::Cow;

use memchr::{memchr_iter, memmem};

use self::renderer::Renderer;
use self::stylesheet::{Condition, Stylesheet, View};
use self::tag::Attribute;
use self::tokenizer::{Token, tokenize};
use crate::budget::Budget;
use crate::text::{Gap, Text, starts_with_ignore_case};
use crate::{Limit, MailError, charset};

/// The length of the prefix that is searched for a `<meta>` charset.
const META_PRESCAN_BYTES: usize = 4096;
/// The context of a conditional comment's content, whose real background color is not tracked.
const UNKNOWN_BACKGROUND: &str = "<v:rect>";

/// Whether text that is not labelled as HTML starts as HTML does.
pub(crate) fn is_document(bytes: &[u8]) -> bool {
    let starts =
        ["<!doctype html", "<html", "<head", "<body", "<div", "<table", "<meta", "<p>", "<p "];
    starts.iter().any(|start| starts_with_ignore_case(bytes.trim_ascii_start(), start))
}

/// Decodes `bytes` by the MIME charset `label`, or else by the charset of a `<meta>` tag.
pub(crate) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Cow<'a, str> {
    charset::decode(bytes, label.or_else(|| find_meta_charset(bytes)))
}

fn find_meta_charset(bytes: &[u8]) -> Option<&str> {
    let tags = bytes[..bytes.len().min(META_PRESCAN_BYTES)].split(|&byte| byte == b'<').skip(1);
    let label = tags.filter(|tag| starts_with_ignore_case(tag, "meta")).find_map(|tag| {
        let attributes = tag.split(|&byte| byte == b'>').next()?;
        // A `charset` parameter in a URL follows `?` or `&`, which do not separate words here.
        let mut words = attributes
            .split(|byte| b"=;/\"' \t\r\n".contains(byte))
            .filter(|word| !word.is_empty());
        words.find(|word| word.eq_ignore_ascii_case(b"charset"))?;
        str::from_utf8(words.next()?).ok()
    })?;
    // A tag that is legible as ASCII is not in UTF-16, although Word declares that.
    let is_utf16 = label.eq_ignore_ascii_case("unicode")
        || starts_with_ignore_case(label.as_bytes(), "utf-16");
    (!is_utf16).then_some(label)
}

/// Appends the text that a desktop client displays of `source` to `text`, and what only other
/// clients or views display to its conditional text.
pub(crate) fn read(source: &str, text: &mut Text, budget: &mut Budget) -> Result<(), MailError> {
    let mut stylesheet = Stylesheet::default();
    collect_styles(source, Condition::ALWAYS, &mut stylesheet, &mut 0)?;

    let mut outlook_fragments = Vec::new();
    let renderer = Renderer::new(&stylesheet, View::Desktop, text, budget)?;
    let has_conditional_content = render(source, renderer, |comment| {
        let content = get_conditional_content(comment).filter(|content| may_be_displayed(content));
        outlook_fragments.extend(content.map(|content| format!("{UNKNOWN_BACKGROUND}{content}")));
    })?;

    let other_sources = has_conditional_content.then_some(source);
    let mut other_text = Text::default();
    for source in other_sources.into_iter().chain(outlook_fragments.iter().map(String::as_str)) {
        other_text.gap(Gap::Paragraph);
        render(source, Renderer::new(&stylesheet, View::Other, &mut other_text, budget)?, |_| {})?;
    }
    text.push_conditional(other_text);
    Ok(())
}

/// Feeds `source` to `renderer`, and returns the result of [`Renderer::finish`].
fn render(
    source: &str,
    mut renderer: Renderer,
    mut visit_comment: impl FnMut(&str),
) -> Result<bool, MailError> {
    tokenize(source, |token| {
        match token {
            Token::Start { tag, self_closing } => renderer.start_tag(tag, self_closing)?,
            Token::End(name) => renderer.end_tag(name)?,
            Token::Characters(characters) => renderer.push_characters(characters)?,
            Token::Comment(comment) => visit_comment(comment),
            Token::Doctype => renderer.set_doctype(),
        }
        Ok(())
    })?;
    renderer.finish()
}

/// Returns the markup in a conditional comment, `[if mso]>markup<![endif]`, which Outlook renders.
fn get_conditional_content(comment: &str) -> Option<&str> {
    let comment = comment.trim_ascii_start();
    starts_with_ignore_case(comment.as_bytes(), "[if").then(|| Some(comment.split_once('>')?.1))?
}

/// Rules out the usual conditional comments, which hold only layout tables or Office's metadata.
fn may_be_displayed(markup: &str) -> bool {
    let markup = match memmem::find(markup.as_bytes(), b"</xml>") {
        Some(end) if markup.trim_ascii_start().starts_with("<xml>") => &markup[end..],
        _ => markup,
    };
    let mut chunks = markup.split('<');
    chunks.next().is_some_and(|text| !text.trim_ascii().is_empty())
        || chunks.any(|chunk| {
            let (tag, text) = chunk.split_once('>').unwrap_or(("", chunk));
            let is_named = |name| starts_with_ignore_case(tag.as_bytes(), name);
            !text.trim_ascii().is_empty() && !is_named("style")
                || ["a", "v:", "img", "form"].into_iter().any(is_named)
        })
}

/// Adds the `<style>` elements of `source` to `stylesheet`, and their length to `style_bytes`.
/// A rule also applies to the elements before it, so this is a separate pass.
fn collect_styles(
    source: &str,
    condition: Condition,
    stylesheet: &mut Stylesheet,
    style_bytes: &mut usize,
) -> Result<(), MailError> {
    let bytes = source.as_bytes();
    let find_last = |tag| {
        memchr_iter(b'<', bytes).rfind(|&offset| starts_with_ignore_case(&bytes[offset..], tag))
    };
    let Some(last_start) = find_last("<style") else {
        return Ok(());
    };
    // Usually that is the end of the head, and the body is tokenized only once.
    let last_end = memchr_iter(b'<', &bytes[last_start..])
        .map(|offset| last_start + offset)
        .find(|&offset| starts_with_ignore_case(&bytes[offset..], "</style>"));
    let mut media = None;
    tokenize(
        &source[..last_end.map_or(source.len(), |offset| offset + "</style>".len())],
        |token| {
            match (token, media.take()) {
                (Token::Start { tag, .. }, _) if tag.name == "style" => {
                    media = Some(tag.get(Attribute::Media).unwrap_or_default().to_owned());
                }
                (Token::Characters(rules), Some(media)) => {
                    *style_bytes += rules.len();
                    Limit::StyleSize.check(*style_bytes)?;
                    stylesheet.add(rules, &media, condition);
                }
                (Token::Comment(comment), _) if condition == Condition::ALWAYS => {
                    if let Some(content) = get_conditional_content(comment) {
                        collect_styles(content, Condition::OUTLOOK_ONLY, stylesheet, style_bytes)?;
                    }
                }
                _ => {}
            }
            Ok(())
        },
    )
}

//! The links of a span of text: its anchors, and the URLs written out in it.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use memchr::memchr2_iter;

use crate::Limit;
use crate::redirect::{self, OpaqueWrapper};
use crate::text::{Anchor, starts_with_ignore_case, to_single_line};

/// Where in a message a [`Link`] is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkOrigin {
    /// In the body.
    #[default]
    Body,
    /// In the text or annotations of an attachment.
    Attachment,
    /// In a QR code.
    QrCode,
}

/// A hyperlink, or a URL written out in text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Link {
    pub(crate) target: String,
    pub(crate) text: Option<String>,
    opaque_wrapper: Option<OpaqueWrapper>,
    origin: LinkOrigin,
}

impl Link {
    /// Unwraps `target`, and gives it a scheme if it starts with a host name.
    pub(crate) fn new(target: &str, text: Option<String>) -> Self {
        let target = if starts_with_host(target) {
            redirect::unwrap(&format!("http://{target}")).into_owned()
        } else {
            redirect::unwrap(target).into_owned()
        };
        let opaque_wrapper = redirect::find_opaque_wrapper(&target);
        Self { target, text, opaque_wrapper, origin: LinkOrigin::Body }
    }

    pub(crate) fn with_origin(self, origin: LinkOrigin) -> Self {
        Self { origin, ..self }
    }

    /// The URL, without the gateway wrappers and redirects that can be decoded offline.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The displayed text; `None` for an image or a URL written out in the text.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Whether [`target`](Self::target) is a mail gateway's wrapper that cannot be decoded, so that
    /// its host says nothing about the destination.
    pub fn is_opaque(&self) -> bool {
        self.opaque_wrapper.is_some()
    }

    /// The lowercase destination host that an [opaque](Self::is_opaque) wrapper names. The redirect
    /// does not obey it and a sender can edit it, so it may raise a cue but never clear one.
    pub fn hinted_host(&self) -> Option<&str> {
        self.opaque_wrapper.as_ref()?.hinted_host.as_deref()
    }

    /// Where in the message it is.
    pub fn origin(&self) -> LinkOrigin {
        self.origin
    }
}

/// Whether `host` is `domain` or a subdomain of it. Both are lowercase.
pub(crate) fn is_within_domain(host: &str, domain: &str) -> bool {
    !domain.is_empty()
        && host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Whether `link` starts with a dotted host name and has no scheme.
pub(crate) fn starts_with_host(link: &str) -> bool {
    let authority = link.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.chars().all(|character| character.is_alphanumeric() || character == '-')
    };
    host.contains('.') && host.split('.').all(is_label) && port.parse::<u16>().is_ok()
}

/// Appends the links of `text[range]` to `links`, and returns that text with its URLs unwrapped.
pub(crate) fn collect(
    text: &str,
    range: Range<usize>,
    anchors: &[Anchor],
    links: &mut Vec<Link>,
) -> String {
    for anchor in anchors {
        // The addresses in a forward's header block are not links of its message.
        if anchor.span.end < range.start && anchor.target.starts_with("mailto:") {
            continue;
        }
        let label = to_single_line(&text[anchor.span.clone()]);
        let label = (!label.is_empty()).then(|| redirect::unwrap(&label).into_owned());
        links.push(Link::new(&anchor.target, label));
    }
    let mut body = String::with_capacity(range.len());
    let mut copied_end = range.start;
    let mut previous_url: Option<String> = None;
    // One more than the limit is enough to reject the message.
    let max_count = (Limit::Links.maximum() + 1).saturating_sub(links.len());
    for span in find_urls(text, range.clone(), max_count) {
        let target = redirect::unwrap(&text[span.clone()]);
        let before = &text[copied_end..span.start];
        body.push_str(before);
        copied_end = span.end;

        let next_anchor = anchors.partition_point(|anchor| anchor.span.end <= span.start);
        if anchors.get(next_anchor).is_none_or(|anchor| anchor.span.start >= span.end) {
            // Plain text made from HTML writes a link as `label<target>`, which may be wrapped.
            let label = match before {
                "<" | " <" | "\n<" => previous_url.take(),
                _ => before.strip_suffix('<').and_then(find_last_dotted_word),
            };
            links.push(Link::new(&text[span], label));
        }
        body.push_str(previous_url.insert(to_single_line(&target)));
    }
    body + &text[copied_end..range.end]
}

fn find_last_dotted_word(text: &str) -> Option<String> {
    let word = text.rsplit(char::is_whitespace).next()?;
    word.trim_end_matches('.').contains('.').then(|| word.to_owned())
}

fn starts_with_www(link: &str) -> bool {
    starts_with_ignore_case(link.as_bytes(), "www.")
}

/// Returns up to `max_count` spans of `text[range]` that a mail client would turn into links.
fn find_urls(text: &str, range: Range<usize>, max_count: usize) -> Vec<Range<usize>> {
    let slice = &text[range.clone()];
    let bytes = slice.as_bytes();
    let candidates = memchr2_iter(b':', b'.', bytes).filter(|&index| {
        bytes[index..].starts_with(b"://")
            || starts_with_ignore_case(&bytes[index.saturating_sub(3)..], "www.")
    });

    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]);
    let mut spans = Vec::new();
    let mut word_end = 0;
    let is_delimiter = |byte: u8| matches!(byte, b' ' | b'\n' | b'<' | b'>' | b'"');
    for candidate in candidates {
        let remaining_count = max_count - spans.len();
        if candidate < word_end || remaining_count == 0 {
            continue;
        }
        let word_start = (slice[word_end..candidate].bytes().rposition(is_delimiter))
            .map_or(word_end, |index| word_end + index + 1);
        word_end = (slice[candidate..].bytes().position(is_delimiter))
            .map_or(slice.len(), |index| candidate + index);
        let word = &slice[word_start..word_end];
        let has_scheme = word.contains("://");
        // At most one URL without a scheme per word, which keeps the search linear.
        let url_count = if has_scheme { remaining_count } else { 1 };
        let offset = range.start + word_start;
        spans.extend(
            (finder.url_must_have_scheme(has_scheme).links(word).take(url_count))
                .filter(|link| has_scheme || starts_with_www(link.as_str()))
                .map(|link| offset + link.start()..offset + link.end()),
        );
    }
    spans
}

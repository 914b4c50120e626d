//! Splits the body of one layer into own text, banners, signatures, disclaimers and quoted text.

mod lexicon;
mod notice;
mod signature;

use std::ops::Range;

use self::lexicon::{Class, Tokenizer};
use crate::Mail;
use crate::forward::{is_attribution, unquote};

/// What a [`Segment`] of a body is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SegmentKind {
    /// What the sender wrote for this message, including any request inside a footer.
    Own,
    /// A gateway's "external sender" warning.
    Banner,
    /// A name with titles and contact details, or a mail client's footer.
    Signature,
    /// A legal, privacy or payment fraud notice, or a mailing list's footer.
    Disclaimer,
    /// Lines that start with `>`, and the attribution line above them.
    Quoted,
}

/// A part of [`Mail::body`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// What it is.
    pub kind: SegmentKind,
    /// Its byte range in the body, with the white space that follows it.
    pub range: Range<usize>,
}

/// A part of a segment that is either wholly in the scored text or wholly out of it.
#[derive(Debug)]
struct Span {
    kind: SegmentKind,
    range: Range<usize>,
    is_scored: bool,
}

impl Span {
    fn own(range: Range<usize>) -> Self {
        Self { kind: SegmentKind::Own, range, is_scored: true }
    }

    /// Appends this span to `spans`, merged into the last one if they are alike.
    fn push_onto(self, spans: &mut Vec<Self>) {
        match spans.last_mut() {
            _ if self.range.is_empty() => {}
            Some(last) if (last.kind, last.is_scored) == (self.kind, self.is_scored) => {
                last.range.end = self.range.end;
            }
            _ => spans.push(self),
        }
    }
}

/// The segmentation of the body of one layer.
#[derive(Debug, Clone, Default)]
pub(crate) struct Segments {
    segments: Vec<Segment>,
    /// `None` if it is the whole body.
    own_text: Option<String>,
    /// `None` if it is the own text.
    scored_text: Option<String>,
    quoted_text: String,
}

impl Segments {
    fn new(body: &str) -> Self {
        let spans = split_spans(body);
        let segments = spans
            .chunk_by(|left, right| left.kind == right.kind)
            .map(|run| Segment {
                kind: run[0].kind,
                range: run[0].range.start..run[run.len() - 1].range.end,
            })
            .collect();
        let is_own = |span: &Span| span.kind == SegmentKind::Own;
        let quoted =
            unquote(&join_spans(body, &spans, |span| span.kind == SegmentKind::Quoted), usize::MAX);
        Self {
            segments,
            own_text: (!spans.iter().all(is_own)).then(|| join_spans(body, &spans, is_own)),
            scored_text: (spans.iter().any(|span| span.is_scored != is_own(span)))
                .then(|| join_spans(body, &spans, |span| span.is_scored)),
            quoted_text: join_spans(&quoted, &split_spans(&quoted), |span| span.is_scored),
        }
    }
}

/// Returns spans that cover `text`, in order.
fn split_spans(text: &str) -> Vec<Span> {
    let mut runs = Vec::<Span>::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let range = offset..offset + line.len();
        offset = range.end;
        let follows_quote = runs.last().is_some_and(|last| last.kind == SegmentKind::Quoted);
        let introduces_quote =
            || text[offset..].trim_start().starts_with('>') && is_attribution(line.trim_end());
        if line.starts_with('>')
            || line.ends_with(":\n") && introduces_quote()
            || line == "\n" && follows_quote
        {
            Span { kind: SegmentKind::Quoted, range, is_scored: false }.push_onto(&mut runs);
        } else {
            Span::own(range).push_onto(&mut runs);
        }
    }
    let mut tokenizer = Tokenizer::default();
    let sentences = refine_own_spans(runs, |range, spans| {
        notice::push_spans(text, range, &mut tokenizer, spans);
    });
    refine_own_spans(sentences, |range, spans| {
        signature::push_spans(text, range, &mut tokenizer, spans);
    })
}

/// Replaces each own span by the spans that `split` appends for its range.
fn refine_own_spans(
    spans: Vec<Span>,
    mut split: impl FnMut(Range<usize>, &mut Vec<Span>),
) -> Vec<Span> {
    let mut refined = Vec::with_capacity(spans.len());
    for span in spans {
        if span.kind == SegmentKind::Own {
            split(span.range, &mut refined);
        } else {
            span.push_onto(&mut refined);
        }
    }
    refined
}

/// Returns the text of the selected spans, with a blank line where others were left out.
fn join_spans(text: &str, spans: &[Span], is_selected: impl Fn(&Span) -> bool) -> String {
    let mut joined = String::new();
    for run in spans.split(|span| !is_selected(span)) {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { continue };
        let part = text[first.range.start..last.range.end].trim();
        if !joined.is_empty() && !part.is_empty() {
            joined.push_str("\n\n");
        }
        joined.push_str(part);
    }
    joined
}

/// Whether `text` has a word that is typical of a request, such as "password" or "urgent".
pub(crate) fn has_request_word(text: &str) -> bool {
    let mut tokenizer = Tokenizer::default();
    tokenizer.tokenize(text).iter().any(|token| token.is_any(&[Class::Request, Class::Action]))
}

impl Mail {
    fn segmentation(&self) -> &Segments {
        self.segments.get_or_init(|| Segments::new(&self.body))
    }

    /// The parts of [`body`](Self::body), in order. They cover it without gaps or overlap.
    pub fn segments(&self) -> &[Segment] {
        &self.segmentation().segments
    }

    /// The body without banners, signatures, disclaimers and quoted lines. Use it to count words,
    /// detect the language and compare messages.
    pub fn own_text(&self) -> &str {
        self.segmentation().own_text.as_deref().unwrap_or(&self.body)
    }

    /// The [own text](Self::own_text), and every sentence of a signature or disclaimer that is not
    /// recognised boilerplate. This is the input of the wording model.
    pub fn scored_text(&self) -> &str {
        self.segmentation().scored_text.as_deref().unwrap_or_else(|| self.own_text())
    }

    /// The quoted lines that are no layer of their own, without their `>` marks and without
    /// recognised boilerplate.
    pub fn quoted_text(&self) -> &str {
        &self.segmentation().quoted_text
    }
}

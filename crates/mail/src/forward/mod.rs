//! Finds the messages that are forwarded or quoted in a body, under a header block or an
//! attribution line such as "On Monday, Ada wrote:".

mod attribution;
mod block;
mod labels;
mod layers;
mod values;

use std::ops::Range;

pub(crate) use self::attribution::is_attribution;
use self::block::{Marker, parse_block};
pub(crate) use self::values::address;
use crate::text::Text;
use crate::{Enclosure, Mail};

/// The most layers in one body, the outer message included. In a longer thread the innermost
/// message still gets a layer, and the layer before it holds all the text in between.
const MAX_LAYERS: usize = 64;

/// The lines that start an inner message.
#[derive(Debug)]
struct Boundary {
    range: Range<usize>,
    /// The inner message, without a body.
    mail: Mail,
    kind: BoundaryKind,
    /// The number of `>` marks on the lines of the inner message.
    quote_depth: usize,
    /// The parts of `range` that are prose, and so stay in the inner message's body.
    retained: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BoundaryKind {
    Attribution,
    Block,
    /// A block under a marker that calls it forwarded.
    ForwardedBlock,
}

/// Consecutive lines of the text that belong to one layer.
#[derive(Debug)]
struct Run {
    range: Range<usize>,
    layer_index: usize,
    /// The number of `>` marks to remove from each line.
    quote_depth: usize,
}

/// Returns `outer` and the messages in its `text`, outermost first and without bodies, and the
/// runs of `text` that are their bodies, in order.
fn split(text: &str, outer: Mail) -> (Vec<Mail>, Vec<Run>) {
    let mut layers = vec![outer];
    let mut runs = Vec::new();
    // The index and quote depth of each layer that a line can belong to.
    let mut stack = vec![(0, 0)];
    let mut start = 0;
    for boundary in find_boundaries(text) {
        push_runs(text, start..boundary.range.start, &stack, &mut runs);
        let line_depth = count_quote_marks(&text[boundary.range.clone()]);
        stack.retain(|&(_, depth)| depth <= line_depth);
        let parent_subject = &layers[stack.last().map_or(0, |&(index, _)| index)].subject;
        let mut mail = boundary.mail;
        let forwarded_subject = labels::strip_forward_prefix(parent_subject);
        let is_quoted = match boundary.kind {
            BoundaryKind::Attribution => forwarded_subject.is_none(),
            BoundaryKind::Block => labels::is_reply_subject(parent_subject),
            BoundaryKind::ForwardedBlock => false,
        };
        if boundary.kind == BoundaryKind::Attribution {
            mail.subject = forwarded_subject.unwrap_or(parent_subject).to_owned();
        }
        mail.enclosure = Some(if is_quoted { Enclosure::Quoted } else { Enclosure::Inline });
        let (layer_index, quote_depth) = (layers.len(), boundary.quote_depth);
        layers.push(mail);
        stack.push((layer_index, quote_depth));
        let retained = boundary.retained.into_iter();
        runs.extend(retained.map(|range| Run { range, layer_index, quote_depth }));
        start = boundary.range.end;
        // Gives the layer its images and anchors even if it has no text.
        runs.push(Run { range: start..start, layer_index, quote_depth });
    }
    push_runs(text, start..text.len(), &stack, &mut runs);
    if runs.is_empty() {
        runs.push(Run { range: 0..0, layer_index: 0, quote_depth: 0 });
    }
    (layers, runs)
}

fn find_boundaries(text: &str) -> Vec<Boundary> {
    let mut boundaries = Vec::new();
    // The marker on the previous non-blank line.
    let mut previous_marker: Option<Marker> = None;
    let mut offset = 0;
    while let Some(line) = text[offset..].split_inclusive('\n').next() {
        let line_range = offset..offset + line.len();
        offset = line_range.end;
        if strip_quote_marks(line).is_empty() {
            continue;
        }
        let marker = Marker::parse(text, line_range.clone());
        let boundary = match &marker {
            Some(marker) if marker.range.end < line_range.end => {
                parse_block(text, marker.range.end, Some(marker))
            }
            _ => parse_block(text, line_range.start, previous_marker.as_ref()),
        };
        previous_marker = marker.filter(|marker| marker.range.end == line_range.end);
        if let Some(boundary) = boundary.or_else(|| attribution::parse(text, line_range.start)) {
            (offset, previous_marker) = (boundary.range.end, None);
            boundaries.truncate(MAX_LAYERS - 2);
            boundaries.push(boundary);
        }
    }
    boundaries
}

/// Assigns each line of `text[range]` to the innermost layer of `stack` that is quoted no deeper
/// than the line, so that answers between quoted lines are the replying message's.
fn push_runs(text: &str, range: Range<usize>, stack: &[(usize, usize)], runs: &mut Vec<Run>) {
    let mut start = range.start;
    for line in text[range].split_inclusive('\n') {
        let range = start..start + line.len();
        start = range.end;
        let line_depth = count_quote_marks(line);
        let owner = stack.iter().rfind(|&&(_, depth)| depth <= line_depth);
        let (layer_index, quote_depth) = owner.copied().unwrap_or_default();
        match runs.last_mut() {
            Some(last) if last.layer_index == layer_index || line == "\n" => {
                last.range.end = range.end
            }
            _ => runs.push(Run { range, layer_index, quote_depth }),
        }
    }
}

fn count_quote_marks(line: &str) -> usize {
    line.bytes().take_while(|byte| matches!(byte, b'>' | b' ')).filter(|&byte| byte == b'>').count()
}

fn strip_quote_marks(line: &str) -> &str {
    line.trim_start_matches(['>', ' ']).trim_end()
}

/// Returns the quote depth of the first non-blank line of `text`.
fn measure_next_depth(text: &str) -> usize {
    text.split('\n').find(|line| !strip_quote_marks(line).is_empty()).map_or(0, count_quote_marks)
}

/// Removes up to `depth` of the `>` marks that start each line of `text`.
pub(crate) fn unquote(text: &str, depth: usize) -> String {
    let mut plain = Text::default();
    for mut line in text.split_inclusive('\n') {
        for _ in 0..depth {
            let Some(rest) = line.strip_prefix('>') else { break };
            line = rest.trim_start_matches(' ');
        }
        plain.push_lines(line);
    }
    plain.as_str().to_owned()
}

/// Whether `text` starts with the header block that a mail client displays.
pub(crate) fn starts_with_block(text: &str) -> bool {
    let mut normalised = Text::default();
    normalised.push_lines(text);
    parse_block(normalised.as_str(), 0, None).is_some_and(|block| !block.mail.subject.is_empty())
}

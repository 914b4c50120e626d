//! Splits the text of a message into layers at its inline forwards.

use std::collections::HashSet;

use super::{split, unquote};
use crate::builder::MailBuilder;
use crate::{Enclosure, Mail, links};

impl MailBuilder {
    /// Splits the text at its inline forwards, and assigns each layer its body, links and counts.
    pub(crate) fn into_layers(self) -> Vec<Mail> {
        let (mut layers, runs) = split(self.text.as_str(), self.mail);
        let mut anchors = &self.text.anchors[..];
        let mut counts = &self.text.counts[..];
        for (index, run) in runs.iter().enumerate() {
            // What follows the last word of the text, such as an image, belongs to the last run.
            let end = if index + 1 == runs.len() { usize::MAX } else { run.range.end };
            let (run_anchors, run_counts);
            (run_anchors, anchors) =
                anchors.split_at(anchors.partition_point(|anchor| anchor.span.end <= end));
            (run_counts, counts) =
                counts.split_at(counts.partition_point(|counts| counts.offset <= end));

            let layer = &mut layers[run.layer_index];
            let body = links::collect(
                self.text.as_str(),
                run.range.clone(),
                run_anchors,
                &mut layer.links,
            );
            layer.append_body(if run.quote_depth > 0 {
                unquote(&body, run.quote_depth)
            } else {
                body
            });
            run_counts.iter().for_each(|counts| layer.add_counts(counts));
        }
        layers
    }
}

impl Mail {
    /// Puts each layer inside the one before it.
    pub(crate) fn nest(mut layers: Vec<Self>) -> Self {
        layers.iter_mut().for_each(Mail::deduplicate_links);
        let nested = layers.into_iter().rev().reduce(|inner, mut outer| {
            outer.forwarded.insert(0, inner);
            outer
        });
        nested.unwrap_or_default().without_empty_outer_layer()
    }

    fn append_body(&mut self, mut text: String) {
        text.truncate(text.trim_end().len());
        text.drain(..text.len() - text.trim_start().len());
        if self.body.is_empty() {
            self.body = text;
        } else if !text.is_empty() {
            self.body.extend(["\n\n", &text]);
        }
    }

    fn deduplicate_links(&mut self) {
        let mut seen = HashSet::new();
        let is_first: Vec<bool> = self.links.iter().map(|link| seen.insert(link)).collect();
        let mut is_first = is_first.into_iter();
        self.links.retain(|_| is_first.next() == Some(true));
    }

    /// Text pasted with its `From` and `Subject` lines is that message, not a forward of it.
    fn without_empty_outer_layer(mut self) -> Self {
        let mut inner = std::mem::take(&mut self.forwarded);
        if self == Self::default()
            && inner.len() == 1
            && inner[0].enclosure != Some(Enclosure::Attached)
        {
            return Self { enclosure: None, ..inner.remove(0) };
        }
        Self { forwarded: inner, ..self }
    }
}

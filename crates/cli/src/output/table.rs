//! The text output for several messages: one line each, and totals.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use console::{Alignment, pad_str};
use phishcheck::{
    Advice, Assessment, Record,
    text::{defang_text, escape_controls},
};

use super::{
    format::{format_percent, list_top_words, truncate_start},
    style::{self, DIM, HEADING},
};

const SCORE_HEADINGS: &str = "ADVICE      VERDICT     UNWANTED";
const SENDER_WIDTH: usize = 30;
const SUBJECT_WIDTH: usize = 40;

/// Rows are streamed, so the columns have fixed widths and the location comes last.
#[derive(Default)]
pub struct Table {
    advice_counts: BTreeMap<Advice, usize>,
    failure_count: usize,
}

impl Table {
    /// Writes the line of `record`, and one for each of several attached messages. A failure is
    /// only counted, since it is reported on standard error.
    pub fn write_row(
        &mut self,
        buffer: &mut Vec<u8>,
        record: &Record<Assessment>,
    ) -> io::Result<()> {
        let Ok(assessment) = &record.outcome else {
            self.failure_count += 1;
            return Ok(());
        };
        if self.advice_counts.is_empty() {
            let headings = format!("{:SENDER_WIDTH$}  {:SUBJECT_WIDTH$}", "FROM", "SUBJECT");
            writeln!(buffer, "{HEADING}{SCORE_HEADINGS}  {headings}  MESSAGE{HEADING:#}")?;
        }
        *self.advice_counts.entry(assessment.advice()).or_default() += 1;
        let mut location = escape_controls(&record.location());
        if assessment.layers().len() > 1 {
            let origin = assessment.sender().map(|sender| {
                format!(" from {}", truncate_start(&defang_text(sender), 2 * SENDER_WIDTH))
            });
            location += &format!(" ({}{})", assessment.layer().name(), origin.unwrap_or_default());
        }
        // A sender without an address is named only if it is that of the outermost layer.
        let outer_name = assessment.sender_name().filter(|_| assessment.layers().len() == 1);
        let sender = assessment.outer_sender().or(outer_name);
        write_line(buffer, assessment, sender, assessment.subject(), &location)?;
        for (index, attached) in assessment.reported().iter().enumerate() {
            let sender = attached.sender().or(attached.sender_name());
            let location = format!("  attached message {}", index + 1);
            write_line(buffer, attached, sender, attached.layer().subject(), &location)?;
        }
        Ok(())
    }

    /// Writes the number of messages for each advice.
    pub fn write_totals(&self, buffer: &mut Vec<u8>) -> io::Result<()> {
        let format_total = |advice| {
            let style = style::get_advice_style(advice);
            format!("{} {style}{advice}{style:#}", self.advice_counts.get(&advice).unwrap_or(&0))
        };
        let mut totals: Vec<String> = Advice::ALL.into_iter().rev().map(format_total).collect();
        if self.failure_count > 0 {
            totals.push(format!("{} not read", self.failure_count));
        }
        let message_count = self.advice_counts.values().sum::<usize>() + self.failure_count;
        writeln!(buffer, "\n{message_count} messages: {}", totals.join(", "))
    }
}

fn format_sender(sender: &str) -> String {
    truncate_start(&defang_text(sender), SENDER_WIDTH)
}

fn write_line(
    buffer: &mut Vec<u8>,
    assessment: &Assessment,
    sender: Option<&str>,
    subject: &str,
    location: &str,
) -> io::Result<()> {
    let (advice, verdict) = (assessment.advice(), assessment.verdict());
    let style = style::get_advice_style(advice);
    let unwanted = format_percent(assessment.unwanted());
    let (sender, subject) = (format_sender(sender.unwrap_or_default()), defang_text(subject));
    let sender = pad_str(&sender, SENDER_WIDTH, Alignment::Left, None);
    let subject = pad_str(&subject, SUBJECT_WIDTH, Alignment::Left, Some("…"));
    write!(buffer, "{style}{advice:10}{style:#}  {verdict:10}  {unwanted:>8}  ")?;
    writeln!(buffer, "{sender}  {subject}  {DIM}{location}{DIM:#}")?;
    if let Some(explanation) = assessment.explanation() {
        let words = list_top_words(explanation, verdict.is_unwanted());
        writeln!(buffer, "{:1$}  {DIM}{words}{DIM:#}", "", SCORE_HEADINGS.len())?;
    }
    Ok(())
}

//! CSV whose cells a spreadsheet reads as text and numbers, never as formulas.

use csv::{Terminator, WriterBuilder};
use phishcheck::{
    Assessment, Class, Cue, Record, UnsureReason,
    text::{defang_text, escape_controls, escape_formulas},
};

use super::format::{escape_identifier, list_top_words};

/// Excel splits the row at a cell of more than 32,767 characters.
const MAX_CELL_BYTES: usize = 32_000;

/// How a column gets its value. A failed record has empty [`Cell::Assessment`] cells.
enum Cell {
    Record(fn(&Record<Assessment>) -> String),
    Assessment(fn(&Assessment) -> String),
}

/// New columns go at the end, so that scripts can rely on positions.
const COLUMNS: [(&str, Cell); 19] = [
    ("source", Cell::Record(|record| escape_controls(&record.source))),
    ("index", Cell::Record(|record| record.index.to_string())),
    ("model", Cell::Assessment(|result| escape_controls(result.model()))),
    ("subject", Cell::Assessment(|result| defang_text(result.subject()))),
    ("verdict", Cell::Assessment(|result| result.verdict().to_string())),
    ("legitimate", Cell::Assessment(|result| format_probability(result, Class::Legitimate))),
    ("phishing", Cell::Assessment(|result| format_probability(result, Class::Phishing))),
    ("spam", Cell::Assessment(|result| format_probability(result, Class::Spam))),
    ("unwanted", Cell::Assessment(|result| format!("{:.6}", result.unwanted()))),
    ("advice", Cell::Assessment(|result| result.advice().name().to_owned())),
    ("reason", Cell::Assessment(|result| result.doubt().map_or("", UnsureReason::id).to_owned())),
    ("cues", Cell::Assessment(format_cue_ids)),
    ("layer", Cell::Assessment(|result| result.layer().name().to_owned())),
    ("error", Cell::Record(|record| escape_controls(&record.failure().unwrap_or_default()))),
    ("highlights", Cell::Assessment(format_highlights)),
    ("sender", Cell::Assessment(|result| format_address(result.sender().or(result.sender_name())))),
    ("date", Cell::Assessment(|result| escape_controls(result.date().unwrap_or_default()))),
    ("outer_sender", Cell::Assessment(|result| format_address(result.outer_sender()))),
    ("summary", Cell::Assessment(|result| escape_controls(result.summary()))),
];

/// Writes the rows of `scan --format csv`.
pub struct CsvWriter {
    /// Whether to include the `highlights` column.
    pub has_highlights: bool,
    /// Whether to write CRLF line endings and a byte order mark, without which Excel decodes the
    /// file in the system's code page.
    pub is_for_excel: bool,
}

impl CsvWriter {
    /// Writes the column names.
    pub fn write_header(&self, buffer: &mut Vec<u8>) -> csv::Result<()> {
        if self.is_for_excel {
            buffer.extend("\u{feff}".as_bytes());
        }
        self.write_cells(buffer, |name, _| name.to_owned())
    }

    /// Writes the row of `record`.
    pub fn write_row(&self, buffer: &mut Vec<u8>, record: &Record<Assessment>) -> csv::Result<()> {
        self.write_cells(buffer, |_, cell| match cell {
            Cell::Record(format) => format(record),
            Cell::Assessment(format) => record.outcome.as_ref().map(format).unwrap_or_default(),
        })
    }

    fn write_cells(
        &self,
        buffer: &mut Vec<u8>,
        format_cell: impl Fn(&str, &Cell) -> String,
    ) -> csv::Result<()> {
        let terminator = if self.is_for_excel { Terminator::CRLF } else { Terminator::Any(b'\n') };
        let mut writer =
            WriterBuilder::new().buffer_capacity(512).terminator(terminator).from_writer(buffer);
        let columns =
            COLUMNS.iter().filter(|(name, _)| self.has_highlights || *name != "highlights");
        writer.write_record(columns.map(|(name, cell)| {
            let mut value = escape_formulas(&format_cell(name, cell));
            value.truncate(value.floor_char_boundary(MAX_CELL_BYTES));
            value
        }))?;
        Ok(writer.flush()?)
    }
}

fn format_probability(assessment: &Assessment, class: Class) -> String {
    format!("{:.6}", assessment.probabilities().of(class))
}

fn format_cue_ids(assessment: &Assessment) -> String {
    assessment.cues().iter().map(Cue::id).collect::<Vec<_>>().join(" ")
}

fn format_highlights(assessment: &Assessment) -> String {
    let is_unwanted = assessment.verdict().is_unwanted();
    assessment.explanation().map(|words| list_top_words(words, is_unwanted)).unwrap_or_default()
}

/// An address is not defanged, so that it can be filtered on and joined with other tables.
fn format_address(address: Option<&str>) -> String {
    escape_identifier(address.unwrap_or_default())
}

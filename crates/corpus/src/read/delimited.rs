//! CSV and TSV, as spreadsheets and people save them.

use std::{cmp::Reverse, path::Path};

use csv::{Reader, ReaderBuilder, StringRecord};

use super::table::{self, Column, Line, Visit};
use crate::CorpusError;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down a header may be, under titles and notes.
const HEADER_ROWS: usize = 50;

pub(super) fn read(path: &Path, columns: &[Column], visit: &mut Visit) -> Result<(), CorpusError> {
    let text = super::read_text(path)?;
    // The reader takes a bare carriage return for a line end, but does not count it as one.
    let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
    let Some((delimiter, header_row, header)) = find_header(&text, columns) else { return Ok(()) };
    let mut reader = reader(&text, delimiter);
    let (mut record, mut positions) = (StringRecord::new(), Vec::new());
    for row in 0.. {
        let start = reader.position().clone();
        if !reader.read_record(&mut record).map_err(CorpusError::reading(path))? {
            break;
        }
        let span = &text[start.byte() as usize..reader.position().byte() as usize];
        let raw = span.trim_start_matches(['\r', '\n']);
        let line = Line(start.line() + span[..span.len() - raw.len()].matches('\n').count() as u64);
        let result = if row == header_row {
            table::locate(columns, &Vec::from_iter(&header)).map(|matches| positions = matches)
        } else if row < header_row || record == header || record.iter().all(is_blank) {
            visit(None)
        } else {
            cells(&record, raw, &header, &positions).and_then(|cells| visit(Some(cells)))
        };
        result.map_err(|problem| line.error(path, problem))?;
    }
    Ok(())
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// The delimiter and the row under which the most columns are found; of equals, the first row.
fn find_header(text: &str, columns: &[Column]) -> Option<(u8, usize, StringRecord)> {
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        let records = reader(text, delimiter).into_records().map_while(Result::ok);
        records.take(HEADER_ROWS).enumerate().map(move |(row, record)| (delimiter, row, record))
    });
    candidates.min_by_key(|(_, row, record)| {
        (
            Reverse(table::count_named_columns(columns, &Vec::from_iter(record))),
            *row,
            Reverse(record.len()),
        )
    })
}

fn cells(
    record: &StringRecord,
    raw: &str,
    header: &StringRecord,
    positions: &[Option<usize>],
) -> Result<Vec<String>, String> {
    // The parser forgives a quote that is never closed, and would swallow the rows after it.
    let spans_lines = || record.iter().any(|cell| cell.contains(['\n', '\r']));
    if raw.bytes().filter(|&byte| byte == b'"').count() % 2 == 1 && spans_lines() {
        return Err("a quote is not closed; inside a quoted cell, write each \" twice".into());
    }
    let named = header.len() - header.iter().rev().take_while(|name| is_blank(name)).count();
    let is_short = positions.iter().flatten().any(|&index| index >= record.len());
    if is_short || !record.iter().skip(named).all(is_blank) {
        return Err(format!(
            "the header has {named} cells and this row {}; put quotes around a cell that holds the \
             delimiter or a line break",
            record.len()
        ));
    }
    Ok(positions.iter().map(|index| index.map_or("", |index| &record[index]).to_owned()).collect())
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

//! A source's files to scrubbed, fingerprinted rows.

mod delimited;
mod entry;
mod files;
mod json_lines;
mod labels;
mod parquet_table;
mod table;

use std::{collections::BTreeMap, mem, path::Path};

use entry::{Content, Pending, Preparer, Rejection};
pub(crate) use entry::{Entry, Placement};
use files::SourceFiles;
pub use files::input_digest;
use phishcheck_labels::Label;
use phishcheck_mail::{MailError, Messages};
use rayon::prelude::*;
use table::{Column, Format, Line};

use crate::{CorpusConfig, CorpusError, Labelling, Removal, Row, SourceConfig, ValidationRule};

const BATCH_ROWS: usize = 512;

/// What came of reading one source.
#[derive(Default)]
pub(crate) struct SourceReadResult {
    pub entries: Vec<Entry>,
    pub read: u64,
    pub removed: BTreeMap<Removal, u64>,
}

pub(crate) fn read_source(
    config: &CorpusConfig,
    source: &SourceConfig,
    data: &Path,
) -> Result<SourceReadResult, CorpusError> {
    let files = SourceFiles::find(config, source, data)?;
    let mut reader = Reader::new(config, source);
    for path in files.readable(source) {
        match Format::of(path) {
            Some(format) => reader.read_table(&files, path, format)?,
            None => reader.read_mail(&files, path)?,
        }
    }
    let read_result = reader.finish()?;
    if read_result.entries.is_empty() && !read_result.removed.contains_key(&Removal::SpamPolicy) {
        let reasons = read_result
            .removed
            .iter()
            .map(|(why, rows)| format!("; {rows}: {}", why.description()));
        let problem = format!("{} read from {}", read_result.read, files.root().display());
        let problem = problem + &reasons.collect::<String>();
        return Err(CorpusError::EmptySource { name: source.name.clone(), problem });
    }
    Ok(read_result)
}

/// Takes rows that are already in memory as if `source` had held them.
pub(crate) fn read_rows(
    config: &CorpusConfig,
    source: &SourceConfig,
    rows: &[Row],
) -> Result<SourceReadResult, CorpusError> {
    let mut reader = Reader::new(config, source);
    for Row { id, subject, body, label, .. } in rows.iter().cloned() {
        reader.push(Pending { id, label, content: Content::Cells { subject, body, group: None } });
    }
    reader.finish()
}

/// A text file's content. A byte-order mark is dropped, and obeyed if it says UTF-16.
pub(crate) fn read_text(path: &Path) -> Result<String, CorpusError> {
    let bytes = phishcheck_store::read(path)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(Line(line as u64).error(path, "this is not UTF-8; save the file as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The error for a table whose extension is not one that [`Format`] reads.
fn build_table_error(path: &Path, format: &str) -> CorpusError {
    let problem = format!(
        "this is a {format} table, not one message; save it as .csv, .tsv, .jsonl or .parquet"
    );
    CorpusError::File { path: path.to_owned(), problem }
}

/// Gathers rows in file order, and prepares them a batch at a time on all cores.
struct Reader<'a> {
    source: &'a SourceConfig,
    preparer: Preparer<'a>,
    pending: Vec<Pending>,
    read_result: SourceReadResult,
    first_error: Option<CorpusError>,
}

impl<'a> Reader<'a> {
    fn new(config: &'a CorpusConfig, source: &'a SourceConfig) -> Self {
        let preparer = Preparer::new(config, source);
        Self {
            source,
            preparer,
            pending: Vec::new(),
            read_result: SourceReadResult::default(),
            first_error: None,
        }
    }

    fn read_mail(&mut self, files: &SourceFiles, path: &Path) -> Result<(), CorpusError> {
        let source = self.source;
        let uses_columns = matches!(source.validation, Some(ValidationRule::Column { .. }))
            || source.label == Labelling::ByColumn
            || !source.only.is_empty();
        let not_a_table = uses_columns.then_some(
            "the source uses columns, but this is not a .csv, .tsv, .jsonl or .parquet table",
        );
        for message in Messages::from_path(path) {
            let file = Path::new(&message.source);
            if let Some(format) = Format::of(file) {
                if message.index == 0 {
                    self.read_table(files, file, format)?;
                }
                continue;
            }
            if let Some(problem) = files::describe_unsupported_format(file).or(not_a_table) {
                return Err(CorpusError::File { path: file.to_owned(), problem: problem.into() });
            }
            match message.bytes {
                // The rest of the file is lost, and its messages cannot be counted.
                Err(MailError::Io(error)) => return Err(CorpusError::reading(file)(error)),
                Err(MailError::EmptyDirectory) => {}
                Err(MailError::Table(format)) => return Err(build_table_error(file, format)),
                Err(_) => self.skip(Removal::Unreadable),
                Ok(bytes) => self.push(Pending {
                    id: format!("{}/{}#{}", self.source.name, files.name(file), message.index),
                    label: labels::of_file(self.source, files.root(), file)?,
                    content: Content::Message(bytes),
                }),
            }
        }
        Ok(())
    }

    fn read_table(
        &mut self,
        files: &SourceFiles,
        path: &Path,
        format: Format,
    ) -> Result<(), CorpusError> {
        let source = self.source;
        let file_label = labels::of_file(source, files.root(), path)?;
        let group = match &source.validation {
            Some(ValidationRule::Column { column, .. }) => column,
            Some(ValidationRule::Year { .. }) => &source.columns.date,
            Some(ValidationRule::Sender { .. } | ValidationRule::SenderDomain { .. }) => {
                &source.columns.sender
            }
            _ => "",
        };
        let label = if source.label == Labelling::ByColumn { &*source.columns.label } else { "" };
        let names = [&*source.columns.subject, &source.columns.body, label, group];
        let names = names.into_iter().chain(source.only.keys().map(String::as_str));
        let columns: Vec<_> = names.map(Column::named).collect();

        let (file, mut index) = (format!("{}/{}", source.name, files.name(path)), 0..);
        format.read(path, &columns, &mut |cells| {
            let Some(mut cells) = cells else {
                self.skip(Removal::NotData);
                return Ok(());
            };
            let id = format!("{file}#{}", index.next().unwrap_or(u64::MAX));
            let [subject, body, word, group] =
                [0, 1, 2, 3].map(|index| mem::take(&mut cells[index]));
            let mut filters = source.only.values().zip(&cells[4..]);
            if !filters
                .all(|(values, cell)| values.iter().any(|one| table::is_same_word(one, cell)))
            {
                self.skip(Removal::Filtered);
                return Ok(());
            }
            let label: Option<Label> =
                if label.is_empty() { file_label } else { Some(labels::of_cell(source, &word)?) };
            let group = Some(group).filter(|group| !group.trim().is_empty());
            self.push(Pending { id, label, content: Content::Cells { subject, body, group } });
            Ok(())
        })
    }

    fn skip(&mut self, reason: Removal) {
        self.read_result.read += 1;
        *self.read_result.removed.entry(reason).or_default() += 1;
    }

    fn push(&mut self, row: Pending) {
        self.pending.push(row);
        if self.pending.len() == BATCH_ROWS {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let prepared = self.pending.par_drain(..).map(|row| self.preparer.prepare(row));
        for result in prepared.collect::<Vec<_>>() {
            match result {
                Ok(entry) => {
                    self.read_result.read += 1;
                    self.read_result.entries.push(entry);
                }
                Err(Rejection::Removed(reason)) => self.skip(reason),
                Err(Rejection::Table { id, format }) => {
                    let path = Path::new(id.strip_suffix("#0").unwrap_or(&id));
                    self.first_error.get_or_insert_with(|| build_table_error(path, format));
                }
            }
        }
    }

    fn finish(mut self) -> Result<SourceReadResult, CorpusError> {
        self.flush();
        self.first_error.map_or(Ok(self.read_result), Err)
    }
}

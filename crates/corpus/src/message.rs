//! The unscrubbed input of a validation or holdout row, from which evaluation parses the mail again.

use std::{fs::File, path::Path, sync::Arc};

use arrow::array::{Array, ArrayRef, AsArray, LargeBinaryArray, RecordBatch, StringArray};
use parquet::{
    arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder},
    errors::ParquetError,
    file::properties::{EnabledStatistics, WriterProperties},
};
use phishcheck_mail::Mail;
use phishcheck_store::StoreError;

use crate::{CorpusError, error::Cause};

const BATCH_ROWS: usize = 1_024;
/// The fastest level: a build holds every labelled message in memory until it assigns the splits.
const COMPRESSION_LEVEL: i32 = 1;

/// A message as its source holds it: the bytes of a mail file, or a table row's subject and body.
/// It stays compressed until [`parse`](Self::parse) is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawMessage {
    id: String,
    /// `Some` for a table row, whose `content` is its body.
    subject: Option<String>,
    /// One zstd frame.
    content: Box<[u8]>,
}

impl RawMessage {
    pub(crate) fn from_bytes(id: &str, bytes: &[u8]) -> Self {
        let content = zstd::bulk::compress(bytes, COMPRESSION_LEVEL).expect("the level is valid");
        Self { id: id.to_owned(), subject: None, content: content.into() }
    }

    pub(crate) fn from_cells(id: &str, subject: &str, body: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..Self::from_bytes(id, body.as_bytes()) }
    }

    /// The [`Row::id`](crate::Row::id) of its row.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it came from a table, and so has no headers, markup or attachments.
    pub fn is_table_row(&self) -> bool {
        self.subject.is_some()
    }

    /// Parses it as `phishcheck scan` does.
    ///
    /// # Errors
    /// [`CorpusError::Message`] if the stored bytes are corrupt or the parser rejects them.
    pub fn parse(&self) -> Result<Mail, CorpusError> {
        let attempt = || -> Result<Mail, Cause> {
            let bytes = zstd::decode_all(&*self.content)?;
            Ok(match &self.subject {
                Some(subject) => Mail::from_text(subject, str::from_utf8(&bytes)?),
                None => Mail::parse(&bytes)?,
            })
        };
        attempt().map_err(|source| CorpusError::Message { id: self.id.clone(), source })
    }
}

pub(crate) fn write_messages(path: &Path, messages: &[&RawMessage]) -> Result<(), CorpusError> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .build();
    let fill = |file: &mut std::io::BufWriter<&File>| -> Result<_, ParquetError> {
        let mut writer = ArrowWriter::try_new(file, to_batch(&[])?.schema(), Some(properties))?;
        for messages in messages.chunks(BATCH_ROWS) {
            writer.write(&to_batch(messages)?)?;
        }
        writer.close().map(drop)
    };
    Ok(phishcheck_store::write_with(path, |file| Ok(fill(file)?))?)
}

fn to_batch(messages: &[&RawMessage]) -> Result<RecordBatch, ParquetError> {
    let ids = StringArray::from_iter_values(messages.iter().map(|message| &message.id));
    let subjects: StringArray = messages.iter().map(|message| message.subject.as_deref()).collect();
    let contents =
        LargeBinaryArray::from_iter_values(messages.iter().map(|message| &message.content));
    Ok(RecordBatch::try_from_iter_with_nullable([
        ("id", Arc::new(ids) as ArrayRef, false),
        ("subject", Arc::new(subjects), true),
        ("content", Arc::new(contents), false),
    ])?)
}

pub(crate) fn read_messages(path: &Path) -> Result<Vec<RawMessage>, CorpusError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let attempt = || -> Result<_, Cause> {
        let mut messages = Vec::new();
        for batch in ParquetRecordBatchReaderBuilder::try_new(file)?.build()? {
            let batch = batch?;
            let strings = |name| batch.column_by_name(name)?.as_string_opt::<i32>();
            let contents = batch.column_by_name("content").and_then(|it| it.as_binary_opt::<i64>());
            let (Some(ids), Some(subjects), Some(contents)) =
                (strings("id"), strings("subject"), contents)
            else {
                return Err("expected the columns id, subject and content".into());
            };
            messages.extend((0..batch.num_rows()).map(|index| RawMessage {
                id: ids.value(index).to_owned(),
                subject: subjects.is_valid(index).then(|| subjects.value(index).to_owned()),
                content: contents.value(index).into(),
            }));
        }
        Ok(messages)
    };
    attempt().map_err(CorpusError::reading(path))
}

//! A split's Parquet file.

use std::{fs::File, path::Path, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StringArray, UInt64Array},
    datatypes::UInt64Type,
};
use parquet::{
    arrow::{ArrowWriter, ProjectionMask, arrow_reader::ParquetRecordBatchReaderBuilder},
    basic::{Compression, ZstdLevel},
    errors::ParquetError,
    file::properties::{EnabledStatistics, WriterProperties},
};
use phishcheck_labels::Label;
use phishcheck_store::StoreError;

use crate::{
    CorpusError, Row,
    error::Cause,
    row::{Record, Text},
};

const BATCH_ROWS: usize = 1_024;
const ROW_COLUMNS: [&str; 7] = ["id", "source", "subject", "body", "label", "cluster", "synthetic"];

pub(crate) fn write(path: &Path, records: &[&Record]) -> Result<(), CorpusError> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .build();
    let fill = |file: &mut std::io::BufWriter<&File>| -> Result<_, ParquetError> {
        let mut writer = ArrowWriter::try_new(file, batch(&[])?.schema(), Some(properties))?;
        for records in records.chunks(BATCH_ROWS) {
            writer.write(&batch(records)?)?;
        }
        writer.close().map(drop)
    };
    Ok(phishcheck_store::write_with(path, |file| Ok(fill(file)?))?)
}

fn batch(records: &[&Record]) -> Result<RecordBatch, ParquetError> {
    let text = |field: fn(&Record) -> Option<&str>| -> ArrayRef {
        Arc::new(records.iter().map(|record| field(record)).collect::<StringArray>())
    };
    let rows = || records.iter().map(|record| &record.row);
    let clusters = UInt64Array::from_iter_values(rows().map(|row| row.cluster));
    let synthetic = rows().map(|row| Some(row.synthetic)).collect::<BooleanArray>();
    Ok(RecordBatch::try_from_iter_with_nullable([
        ("id", text(|record| Some(&record.row.id)), false),
        ("source", text(|record| Some(&record.row.source)), false),
        ("subject", text(|record| Some(&record.row.subject)), false),
        ("body", text(|record| Some(&record.row.body)), false),
        ("label", text(|record| record.row.label.map(Label::name)), true),
        ("cluster", Arc::new(clusters), false),
        ("synthetic", Arc::new(synthetic), false),
        ("original_subject", text(|record| Some(&record.original.as_ref()?.subject)), true),
        ("original_body", text(|record| Some(&record.original.as_ref()?.body)), true),
    ])?)
}

/// The rows, without the cost of reading their original text.
pub(crate) fn read_rows(path: &Path) -> Result<Vec<Row>, CorpusError> {
    let mut rows = Vec::new();
    read(path, false, |records| rows.extend(records.into_iter().map(|record| record.row)))?;
    Ok(rows)
}

/// Hands over the records a batch at a time.
pub(crate) fn read_records(path: &Path, visit: impl FnMut(Vec<Record>)) -> Result<(), CorpusError> {
    read(path, true, visit)
}

fn read(
    path: &Path,
    originals: bool,
    mut visit: impl FnMut(Vec<Record>),
) -> Result<(), CorpusError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let attempt = || -> Result<(), Cause> {
        let mut builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
        if !originals {
            let mask = ProjectionMask::columns(builder.parquet_schema(), ROW_COLUMNS);
            builder = builder.with_projection(mask);
        }
        for batch in builder.with_batch_size(BATCH_ROWS).build()? {
            visit(records(&batch?, originals)?);
        }
        Ok(())
    };
    attempt().map_err(CorpusError::reading(path))
}

fn records(batch: &RecordBatch, originals: bool) -> Result<Vec<Record>, Cause> {
    let missing = |name| format!("its column {name} is missing or of the wrong type");
    let text = |name| {
        let column = batch.column_by_name(name).and_then(|column| column.as_string_opt::<i32>());
        column.ok_or_else(|| missing(name))
    };
    let (id, source, subject) = (text("id")?, text("source")?, text("subject")?);
    let (body, label) = (text("body")?, text("label")?);
    let cluster =
        batch.column_by_name("cluster").and_then(|all| all.as_primitive_opt::<UInt64Type>());
    let cluster = cluster.ok_or_else(|| missing("cluster"))?;
    let synthetic = batch.column_by_name("synthetic").and_then(|all| all.as_boolean_opt());
    let synthetic = synthetic.ok_or_else(|| missing("synthetic"))?;
    let original =
        if originals { Some((text("original_subject")?, text("original_body")?)) } else { None };
    let record = |index| {
        let row = Row {
            id: id.value(index).to_owned(),
            source: source.value(index).to_owned(),
            subject: subject.value(index).to_owned(),
            body: body.value(index).to_owned(),
            label: label.is_valid(index).then(|| label.value(index).parse()).transpose()?,
            cluster: cluster.value(index),
            synthetic: synthetic.value(index),
        };
        let original = original.filter(|(_, body)| body.is_valid(index)).map(|(subject, body)| {
            Text { subject: subject.value(index).to_owned(), body: body.value(index).to_owned() }
        });
        Ok(Record { row, original })
    };
    (0..batch.num_rows()).map(record).collect()
}

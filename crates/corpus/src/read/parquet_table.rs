//! Parquet tables from elsewhere, whose columns may have any type that can be shown as text.

use std::{fs::File, path::Path};

use arrow::{
    array::{Array, AsArray},
    compute::cast,
    datatypes::DataType,
};
use parquet::arrow::{ProjectionMask, arrow_reader::ParquetRecordBatchReaderBuilder};
use phishcheck_store::StoreError;

use super::table::{self, Column, Visit};
use crate::CorpusError;

pub(super) fn read(path: &Path, columns: &[Column], visit: &mut Visit) -> Result<(), CorpusError> {
    let file = File::open(path).map_err(StoreError::reading(path))?;
    let builder =
        ParquetRecordBatchReaderBuilder::try_new(file).map_err(CorpusError::reading(path))?;
    let schema = builder.schema().clone();
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let positions = table::locate(columns, &names)
        .map_err(|problem| CorpusError::File { path: path.to_owned(), problem })?;
    let mask = ProjectionMask::roots(builder.parquet_schema(), positions.iter().flatten().copied());
    let mut number = 0;
    for batch in builder.with_projection(mask).build().map_err(CorpusError::reading(path))? {
        let batch = batch.map_err(CorpusError::reading(path))?;
        let text = |index: &Option<usize>| {
            index.map(|index| cast(&batch[names[index]], &DataType::Utf8)).transpose()
        };
        let texts: Result<Vec<_>, _> = positions.iter().map(text).collect();
        let texts = texts.map_err(CorpusError::reading(path))?;
        for row in 0..batch.num_rows() {
            number += 1;
            let cells = texts.iter().map(|column| match column {
                Some(column) if column.is_valid(row) => column.as_string::<i32>().value(row).into(),
                _ => String::new(),
            });
            visit(Some(cells.collect())).map_err(|problem| CorpusError::Row {
                path: path.to_owned(),
                location: format!("row {number}"),
                problem,
            })?;
        }
    }
    Ok(())
}

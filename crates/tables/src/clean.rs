//! The clean copy: Parquet that `pandas.read_parquet` loads with the reported types.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::sync::Arc;

use bytes::Bytes;
use fumehood_types::{ColumnType, TableFault, TableRefusal, msg};
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use serde_json::json;

use crate::body::Body;
use crate::column::{TypedColumn, Value};
use crate::source::Source;
use crate::stop::{Outcome, Stop};

/// How much is gathered before it is written, which bounds the memory used. A wide table gets
/// more, since the writer keeps a record of every column of every group.
const GROUP_BYTES: RangeInclusive<usize> = 8 << 20..=24 << 20;
const GROUP_BYTES_A_COLUMN: usize = 64 << 10;
const CELL_BYTES: usize = 10;

pub(crate) fn write(
    source: &mut dyn Source,
    body: &Body,
    columns: &[TypedColumn],
    file: &File,
) -> Outcome<()> {
    let fields = columns.iter().map(field).collect::<Result<_, _>>()?;
    let schema = Type::group_type_builder("table")
        .with_fields(fields)
        .build()?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_key_value_metadata(pandas_hints(columns, body.rows))
        .build();
    let mut writer = SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?;
    let mut gathered: Vec<_> = columns.iter().map(|_| ColumnBuffer::default()).collect();
    let mut aside = body.aside.as_slice();
    let mut bytes = 0;
    let group_bytes =
        (columns.len() * GROUP_BYTES_A_COLUMN).clamp(*GROUP_BYTES.start(), *GROUP_BYTES.end());
    source.scan(&mut |row| {
        while aside
            .first()
            .is_some_and(|(number, _)| *number < row.number)
        {
            aside = &aside[1..];
        }
        if !body.includes(row)
            || aside
                .first()
                .is_some_and(|(number, _)| *number == row.number)
        {
            return Ok(());
        }
        for (column, gathered) in columns.iter().zip(&mut gathered) {
            gathered.add(column.value(row.cell(column.index)));
        }
        bytes += row.bytes() + columns.len() * CELL_BYTES;
        if bytes > group_bytes {
            bytes = 0;
            write_group(&mut writer, &mut gathered)?;
        }
        Ok(())
    })?;
    if bytes > 0 {
        write_group(&mut writer, &mut gathered)?;
    }
    writer.close()?;
    Ok(())
}

/// Dates are timestamps, since pandas loads Parquet's own dates as objects.
fn field(column: &TypedColumn) -> Result<Arc<Type>, ParquetError> {
    let (physical, logical) = match column.kind {
        ColumnType::Boolean => (Physical::BOOLEAN, None),
        ColumnType::Integer => (Physical::INT64, None),
        ColumnType::Number => (Physical::DOUBLE, None),
        ColumnType::Date | ColumnType::Datetime => (
            Physical::INT64,
            Some(LogicalType::timestamp(false, TimeUnit::MICROS)),
        ),
        ColumnType::String => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    Type::primitive_type_builder(&column.name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical)
        .build()
        .map(Arc::new)
}

/// Asks for a nullable type where a missing value would make booleans objects, or cost an integer
/// its last digits.
fn pandas_hints(columns: &[TypedColumn], rows: u64) -> Option<Vec<KeyValue>> {
    let hint = |column: &TypedColumn| {
        let whole = column.tally.numbers.by_mark[column.way].whole;
        let is_long =
            whole.least.unsigned_abs().max(whole.most.unsigned_abs()) > 1 << f64::MANTISSA_DIGITS;
        let (pandas_type, numpy_type) = match column.kind {
            ColumnType::Boolean => ("bool", "boolean"),
            ColumnType::Integer if is_long => ("int64", "Int64"),
            _ => return None,
        };
        let name = &column.name;
        Some(
            json!({"name": name, "field_name": name, "pandas_type": pandas_type, "numpy_type": numpy_type, "metadata": null}),
        )
    };
    let hints: Vec<_> = columns
        .iter()
        .filter(|column| column.present() < rows)
        .filter_map(hint)
        .collect();
    let metadata = json!({"index_columns": [], "column_indexes": [], "columns": hints});
    (!hints.is_empty()).then(|| vec![KeyValue::new("pandas".to_owned(), metadata.to_string())])
}

/// One column's values. Only the list of its type is used.
#[derive(Default)]
struct ColumnBuffer {
    /// 1 for each value and 0 for each null.
    levels: Vec<i16>,
    booleans: Vec<bool>,
    integers: Vec<i64>,
    numbers: Vec<f64>,
    text: Vec<u8>,
    lengths: Vec<usize>,
}

impl ColumnBuffer {
    fn add(&mut self, value: Option<Value>) {
        self.levels.push(value.is_some().into());
        match value {
            None => {}
            Some(Value::Boolean(truth)) => self.booleans.push(truth),
            Some(Value::Integer(whole) | Value::Moment(whole)) => self.integers.push(whole),
            Some(Value::Number(real)) => self.numbers.push(real),
            Some(Value::Text(text)) => {
                self.text.extend(text.as_bytes());
                self.lengths.push(text.len());
            }
        }
    }

    fn write(self, writer: &mut ColumnWriter) -> Result<usize, ParquetError> {
        let levels = Some(self.levels.as_slice());
        match writer {
            ColumnWriter::BoolColumnWriter(it) => it.write_batch(&self.booleans, levels, None),
            ColumnWriter::Int64ColumnWriter(it) => it.write_batch(&self.integers, levels, None),
            ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&self.numbers, levels, None),
            ColumnWriter::ByteArrayColumnWriter(it) => {
                let mut text = Bytes::from(self.text);
                let mut lengths = self.lengths.into_iter();
                // In batches, since each value's handle is larger than most values.
                self.levels.chunks(4096).try_fold(0, |written, levels| {
                    let present = levels.iter().filter(|level| **level == 1).count();
                    let values = lengths
                        .by_ref()
                        .take(present)
                        .map(|length| text.split_to(length).into());
                    let values: Vec<ByteArray> = values.collect();
                    Ok(written + it.write_batch(&values, Some(levels), None)?)
                })
            }
            _ => unreachable!("the schema has no other type"),
        }
    }
}

fn write_group(
    writer: &mut SerializedFileWriter<&File>,
    gathered: &mut [ColumnBuffer],
) -> Result<(), ParquetError> {
    let mut group = writer.next_row_group()?;
    for values in gathered {
        if let Some(mut column) = group.next_column()? {
            std::mem::take(values).write(column.untyped())?;
            column.close()?;
        }
    }
    group.close().map(drop)
}

impl From<ParquetError> for Stop {
    fn from(error: ParquetError) -> Self {
        if let ParquetError::External(cause) = error
            && let Ok(cause) = cause.downcast::<io::Error>()
        {
            return (*cause).into();
        }
        Self::Refused(TableRefusal::new(
            TableFault::Unreadable,
            msg!("table-copy-failed"),
        ))
    }
}

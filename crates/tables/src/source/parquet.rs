//! Parquet, whose text stays text.

use std::fs::File;

use fumehood_types::{InspectOptions, Inspection, TableFault, msg};
use parquet::basic::{Compression, LogicalType, TimeUnit};
use parquet::data_type::Decimal;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::{Source, Visit, parquet_pages};
use crate::MAX_COLUMNS;
use crate::cell::{DAY, spell_moment};
use crate::exclusion::InnerKeys;
use crate::report::warn;
use crate::row::{Origin, Row};
use crate::stop::{Outcome, guarded, refuse, too_many_columns};

const FORMAT: &str = "Parquet";

pub(super) struct Parquet {
    reader: SerializedFileReader<File>,
    names: Vec<String>,
    /// The library gives these columns' timestamps as plain integers.
    in_nanoseconds: Vec<bool>,
    has_zones: bool,
    has_nesting: bool,
    inner_keys: InnerKeys,
}

impl Parquet {
    pub fn open(file: &File, options: &InspectOptions) -> Outcome<Self> {
        let own = file.try_clone()?;
        let reader = guarded(FORMAT, || SerializedFileReader::new(own))?;
        let schema = reader.metadata().file_metadata().schema_descr_ptr();
        if schema.num_columns() > MAX_COLUMNS {
            return too_many_columns();
        }
        let mut chunks = reader
            .metadata()
            .row_groups()
            .iter()
            .flat_map(|group| group.columns().iter());
        if chunks.clone().any(|chunk| {
            matches!(
                chunk.compression(),
                Compression::BROTLI(_) | Compression::LZO
            )
        }) {
            return refuse(TableFault::Unreadable, msg!("table-compression"));
        }
        guarded(FORMAT, || {
            chunks.try_for_each(|chunk| parquet_pages::check(file, chunk))
        })?;
        let fields = schema.root_schema().get_fields();
        let timestamps = || {
            fields
                .iter()
                .map(|field| match field.get_basic_info().logical_type_ref() {
                    Some(LogicalType::Timestamp(timestamp)) => Some(timestamp),
                    _ => None,
                })
        };
        Ok(Self {
            reader,
            names: fields.iter().map(|field| field.name().to_owned()).collect(),
            in_nanoseconds: timestamps()
                .map(|it| it.is_some_and(|it| it.unit == TimeUnit::NANOS))
                .collect(),
            has_zones: timestamps()
                .flatten()
                .any(|timestamp| timestamp.is_adjusted_to_u_t_c),
            has_nesting: fields.iter().any(|field| field.is_group()),
            inner_keys: InnerKeys::new(options),
        })
    }
}

impl Source for Parquet {
    fn scan(&mut self, visit: Visit) -> Outcome<()> {
        let mut row = Row::default();
        let mut records = guarded(FORMAT, || self.reader.get_row_iter(None))?;
        // The library also spells out nested values, and may panic there.
        let mut fill = |row: &mut Row| {
            let Some(record) = records.next().transpose()? else {
                return Ok::<_, ParquetError>(false);
            };
            row.restart(row.number + 1);
            for (column, (_, field)) in record.get_column_iter().enumerate() {
                if self.inner_keys.is_wanted() {
                    note_keys(&mut self.inner_keys, column, "", field);
                }
                match field {
                    Field::Long(nanos) if self.in_nanoseconds[column] => {
                        set_moment(row, column, nanos.div_euclid(1000));
                    }
                    _ => set(row, column, field),
                }
            }
            Ok(true)
        };
        while guarded(FORMAT, || fill(&mut row))? {
            visit(&row)?;
        }
        Ok(())
    }

    fn describe(&self, inspection: &mut Inspection) {
        if self.has_nesting {
            warn(inspection, "nested_values", msg!("table-nested-parquet"));
        }
        if self.has_zones {
            warn(inspection, "time_zone", msg!("table-zones"));
        }
    }

    fn names(&self) -> Option<&[String]> {
        Some(&self.names)
    }

    fn inner_keys(&self) -> Option<&InnerKeys> {
        Some(&self.inner_keys)
    }
}

fn note_keys(keys: &mut InnerKeys, column: usize, path: &str, field: &Field) {
    let mut enter = |key: &str, inner: &Field| {
        let path = keys.note(column, path, key);
        note_keys(keys, column, &path, inner);
    };
    match field {
        Field::Group(members) => {
            for (key, inner) in members.get_column_iter() {
                enter(key, inner);
            }
        }
        Field::MapInternal(map) => {
            for (key, inner) in map.entries() {
                match key {
                    Field::Str(key) => enter(key, inner),
                    other => enter(&other.to_string(), inner),
                }
            }
        }
        Field::ListInternal(list) => {
            for inner in list.elements() {
                note_keys(keys, column, path, inner);
            }
        }
        _ => {}
    }
}

fn set(row: &mut Row, column: usize, field: &Field) {
    match field {
        Field::Null => {}
        Field::Float(real) if real.is_nan() => {}
        Field::Double(real) if real.is_nan() => {}
        Field::Float16(real) if real.is_nan() => {}
        Field::Bool(truth) => row.set(column, truth, Origin::Written),
        Field::Byte(_)
        | Field::Short(_)
        | Field::Int(_)
        | Field::Long(_)
        | Field::UByte(_)
        | Field::UShort(_)
        | Field::UInt(_)
        | Field::ULong(_) => row.set(column, field, Origin::Number),
        Field::Float16(real) => row.set(column, format_args!("{real:?}"), Origin::Number),
        Field::Float(real) => row.set(column, format_args!("{real:?}"), Origin::Number),
        Field::Double(real) => row.set(column, format_args!("{real:?}"), Origin::Number),
        Field::Decimal(decimal) => match spelled(decimal) {
            Some(text) => row.set(column, text, Origin::Number),
            None => row.set(column, field, Origin::Number),
        },
        Field::Str(text) => row.set(column, text, Origin::Literal),
        Field::Bytes(bytes) => match bytes.as_utf8() {
            Ok(text) => row.set(column, text, Origin::Literal),
            Err(_) => row.set(column, bytes.data().escape_ascii(), Origin::Literal),
        },
        Field::Date(days) => set_moment(row, column, i64::from(*days).saturating_mul(DAY)),
        Field::TimestampMillis(millis) => set_moment(row, column, millis.saturating_mul(1000)),
        Field::TimestampMicros(micros) => set_moment(row, column, *micros),
        _ => row.set(column, field, Origin::Literal),
    }
}

fn set_moment(row: &mut Row, column: usize, micros: i64) {
    match spell_moment(micros, ' ') {
        Some(moment) => row.set(column, moment, Origin::Written),
        None => row.set(column, micros, Origin::Literal),
    }
}

/// The library ends a whole decimal with a point, which would make an identifier a float.
fn spelled(decimal: &Decimal) -> Option<String> {
    (decimal.scale() == 0).then(|| Field::Decimal(decimal.clone()).to_string().replace('.', ""))
}

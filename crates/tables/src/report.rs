//! Puts what was found into the inspection. No warning may quote a cell.

use std::fmt;

use fumehood_types::{AsideReason, Column, ColumnType, Inspection, SetAside, TableWarning};
use serde_json::Value as Json;

use crate::body::Body;
use crate::cell::spell_moment;
use crate::column::{TypedColumn, Value};
use crate::tally::Sample;

const MAX_LISTED_ROWS: usize = 100;
const MAX_NAMED_ROWS: usize = 5;

/// How many rows, and the numbers of the first.
#[derive(Default)]
pub(crate) struct Rows {
    pub count: u64,
    first: Vec<u64>,
}

impl Rows {
    pub fn add(&mut self, number: u64) {
        self.count += 1;
        if self.first.len() < MAX_LISTED_ROWS {
            self.first.push(number);
        }
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let named: Vec<_> = self
            .first
            .iter()
            .take(MAX_NAMED_ROWS)
            .map(u64::to_string)
            .collect();
        write!(
            out,
            "row{} {}",
            if self.count == 1 { "" } else { "s" },
            named.join(", ")
        )?;
        match self.count - named.len() as u64 {
            0 => Ok(()),
            more => write!(out, " and {more} more"),
        }
    }
}

pub(crate) fn warn(inspection: &mut Inspection, code: &str, message: impl Into<String>) {
    inspection
        .warnings
        .push(TableWarning::new(code, message.into(), None));
}

pub(crate) fn warn_of(inspection: &mut Inspection, column: &str, code: &str, predicate: &str) {
    let message = format!("The column \"{column}\" {predicate}.");
    inspection
        .warnings
        .push(TableWarning::new(code, message, Some(column)));
}

/// 0 if there is nothing to have a share of.
#[expect(clippy::cast_precision_loss, reason = "a share needs few digits")]
pub(crate) fn share<T: TryInto<u64>>(part: T, whole: T) -> f64 {
    let real = |count: T| count.try_into().unwrap_or(u64::MAX) as f64;
    real(part) / real(whole).max(1.0)
}

pub(crate) fn complete(inspection: &mut Inspection, body: &Body, columns: &[TypedColumn]) {
    inspection.rows = body.rows;
    inspection.header_row = body
        .layout
        .header
        .first()
        .and_then(|row| row.number.try_into().ok());
    inspection.unit.clone_from(&body.unit);
    inspection.columns = columns
        .iter()
        .map(|column| describe(column, body))
        .collect();
    let shown = |row: &Vec<Sample>| {
        let cell = |column: &TypedColumn| {
            row.get(column.index)
                .map_or(Json::Null, |it| sampled(column, it))
        };
        columns.iter().map(cell).collect()
    };
    inspection.sample_rows = body.samples.iter().map(shown).collect();
    report_header(inspection, body);
    report_rows(inspection, body);
}

fn report_header(inspection: &mut Inspection, body: &Body) {
    let layout = body.layout;
    if let [first, .., last] = layout.header.as_slice() {
        let (first, last) = (first.number, last.number);
        let message = format!(
            "Rows {first} to {last} are one header, whose levels were joined by \"_\". To use one row alone, set `header_row`."
        );
        warn(inspection, "header_flattened", message);
    }
    if layout.is_header_missing {
        let message = "The first row looks like data, so the columns were numbered. If it names them, set `header_row`.";
        warn(inspection, "no_header", message);
    }
    if layout.has_row_names {
        let message = "The header is one cell shorter than every row, so the first column was taken to have no name.";
        warn(inspection, "row_names", message);
    }
    if body.unit.is_some() {
        let message = "The table states a unit, given in `unit`. Its numbers are in that unit, and were not multiplied out.";
        warn(inspection, "stated_unit", message);
    }
}

fn report_rows(inspection: &mut Inspection, body: &Body) {
    for (reason, code, what, advice) in [
        (
            AsideReason::Title,
            "title_rows",
            "above the header",
            " If the header is elsewhere, set `header_row`.",
        ),
        (
            AsideReason::RepeatedHeader,
            "repeated_headers",
            "as repeats of the header",
            "",
        ),
        (
            AsideReason::Total,
            "total_rows",
            "as totals, so that nothing is summed twice",
            " To keep them, set `keep_totals`.",
        ),
        (AsideReason::Units, "units_row", "as the columns' units", ""),
        (AsideReason::Note, "note_rows", "as notes", ""),
    ] {
        let mut rows = Rows::default();
        body.aside
            .iter()
            .filter(|(_, why)| *why == reason)
            .for_each(|(row, _)| rows.add(*row));
        if rows.count > 0 {
            warn(
                inspection,
                code,
                format!("Set aside {what}: {rows}.{advice}"),
            );
            inspection.set_aside.push(SetAside {
                reason,
                count: rows.count,
                rows: rows.first,
            });
        }
    }
    if body.kept_totals.count > 0 {
        let message = format!(
            "Labelled like totals, but kept as data: {}. A sum may count them twice.",
            body.kept_totals
        );
        warn(inspection, "possible_totals", message);
    }
    if body.ragged.count > 0 {
        let message = format!(
            "More or fewer cells than the header has: {}. Missing cells are null, and extra ones have numbered columns.",
            body.ragged
        );
        warn(inspection, "ragged_rows", message);
    }
    if body.blank_rows > 0 {
        let message = format!(
            "Blank rows within the table are left out. There are {}.",
            body.blank_rows
        );
        warn(inspection, "blank_rows", message);
    }
    if body.rows == 0 {
        warn(
            inspection,
            "no_rows",
            "There is a header but no data. If that row is data, set `header_row` to 0.",
        );
    }
}

fn describe(column: &TypedColumn, body: &Body) -> Column {
    // In a report, `%` means that the column holds fractions.
    let stated = body
        .layout
        .unit_of(column.index)
        .map(|unit| if unit == "%" { "percent" } else { unit });
    let rows = body.rows;
    let tally = &column.tally;
    let amounts = &tally.numbers.by_mark[column.way];
    let moments = tally.moments.by_order[column.way];
    let range = match column.kind {
        ColumnType::Integer => Some([amounts.whole.least, amounts.whole.most].map(Value::Integer)),
        ColumnType::Number => Some([amounts.all.least, amounts.all.most].map(Value::Number)),
        ColumnType::Date | ColumnType::Datetime => {
            Some([moments.least, moments.most].map(Value::Moment))
        }
        ColumnType::Boolean | ColumnType::String => None,
    };
    let is_numeric = matches!(column.kind, ColumnType::Integer | ColumnType::Number);
    Column {
        name: column.name.clone(),
        kind: column.kind,
        null_rate: share(rows - column.present(), rows),
        unit: tally
            .numbers
            .unit
            .filter(|_| is_numeric)
            .or(stated)
            .map(str::to_owned),
        min: range.map(|[least, _]| json(least, column.kind)),
        max: range.map(|[_, most]| json(most, column.kind)),
        sample_values: tally
            .samples
            .iter()
            .map(|sample| sampled(column, sample))
            .collect(),
    }
}

fn sampled(column: &TypedColumn, sample: &Sample) -> Json {
    column
        .value(sample.cell())
        .map_or(Json::Null, |value| json(value, column.kind))
}

fn json(value: Value, kind: ColumnType) -> Json {
    match value {
        Value::Boolean(truth) => truth.into(),
        Value::Integer(whole) => whole.into(),
        Value::Number(real) => real.into(),
        Value::Text(text) => text.into(),
        Value::Moment(micros) => {
            let spelled = spell_moment(micros, 'T');
            let date = || Some(spelled.as_ref()?.split_once('T')?.0);
            match kind {
                ColumnType::Date => date().into(),
                _ => spelled.into(),
            }
        }
    }
}

//! Puts what was found into the inspection. No warning may quote a cell.

use fumehood_types::{
    AsideReason, Column, ColumnType, Inspection, Message, SetAside, TableWarning, ToMessage, msg,
};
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

impl ToMessage for Rows {
    fn to_message(&self) -> Message {
        let named = self.first.iter().take(MAX_NAMED_ROWS);
        let rows: Vec<_> = named.map(u64::to_string).collect();
        match self.count - rows.len() as u64 {
            0 if self.count == 1 => msg!("table-row", rows),
            0 => msg!("table-rows", rows),
            more => msg!("table-more-rows", rows, more),
        }
    }
}

pub(crate) fn warn(inspection: &mut Inspection, code: &str, message: Message) {
    inspection
        .warnings
        .push(TableWarning::new(code, message, None));
}

pub(crate) fn warn_of(
    inspection: &mut Inspection,
    column: &str,
    code: &str,
    predicate: impl ToMessage,
) {
    let message = msg!("table-column", column, predicate);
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
        let message = msg!("table-header-levels", first, last);
        warn(inspection, "header_flattened", message);
    }
    if layout.is_header_missing {
        let message = msg!("table-no-header");
        warn(inspection, "no_header", message);
    }
    if layout.has_row_names {
        let message = msg!("table-row-names");
        warn(inspection, "row_names", message);
    }
    if body.unit.is_some() {
        let message = msg!("table-unit");
        warn(inspection, "stated_unit", message);
    }
}

fn report_rows(inspection: &mut Inspection, body: &Body) {
    for reason in [
        AsideReason::Title,
        AsideReason::RepeatedHeader,
        AsideReason::Total,
        AsideReason::Units,
        AsideReason::Note,
    ] {
        let mut rows = Rows::default();
        body.aside
            .iter()
            .filter(|(_, why)| *why == reason)
            .for_each(|(row, _)| rows.add(*row));
        if rows.count > 0 {
            let (code, message) = match reason {
                AsideReason::Title => ("title_rows", msg!("table-titles", rows)),
                AsideReason::RepeatedHeader => ("repeated_headers", msg!("table-repeats", rows)),
                AsideReason::Total => ("total_rows", msg!("table-totals", rows)),
                AsideReason::Units => ("units_row", msg!("table-units", rows)),
                AsideReason::Note => ("note_rows", msg!("table-notes", rows)),
            };
            warn(inspection, code, message);
            inspection.set_aside.push(SetAside {
                reason,
                count: rows.count,
                rows: rows.first,
            });
        }
    }
    if body.kept_totals.count > 0 {
        let message = msg!("table-kept-totals", rows = body.kept_totals);
        warn(inspection, "possible_totals", message);
    }
    if body.ragged.count > 0 {
        let message = msg!("table-ragged", rows = body.ragged);
        warn(inspection, "ragged_rows", message);
    }
    if body.blank_rows > 0 {
        let message = msg!("table-blank-rows", count = body.blank_rows);
        warn(inspection, "blank_rows", message);
    }
    if body.rows == 0 {
        warn(inspection, "no_rows", msg!("table-no-rows"));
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

//! A table as the model is told of it.

use std::fmt::Write;

use fumehood_types::analysis::{Briefing, Dataset};
use fumehood_types::text::shortened;
use fumehood_types::{Column, ColumnType, word};
use serde_json::Value;

const MAX_VALUE_CHARACTERS: usize = 60;
const SIGNIFICANT_DIGITS: usize = 6;
/// Wider tables get only names and types, and the widest only their first names.
pub(crate) const MAX_DETAILED_COLUMNS: usize = 60;
const MAX_LISTED_COLUMNS: usize = 500;

pub(crate) fn describe(dataset: &Dataset, briefing: &Briefing) -> String {
    let schema = &dataset.schema;
    let privacy = &briefing.privacy;
    let sheet = schema
        .sheet
        .as_ref()
        .map(|name| format!(", sheet {}", quoted(name)))
        .unwrap_or_default();
    let mut text = format!(
        "Table {} ({}{sheet}) has {} rows.",
        dataset.variable,
        quoted(&schema.file),
        schema.rows
    );
    if let Some(unit) = &schema.unit {
        let _ = write!(text, " Its amounts are in {}.", quoted(unit));
    }
    text.push_str(" Columns:");
    for (index, column) in schema.columns.iter().enumerate().take(MAX_LISTED_COLUMNS) {
        let _ = write!(
            text,
            "\n- {} ({})",
            quoted(&column.name),
            facts(column).join(", ")
        );
        if let Some(description) = briefing.column_descriptions.get(&column.name) {
            let _ = write!(text, ": {description}");
        }
        if !privacy.hides(&column.name) && schema.columns.len() <= MAX_DETAILED_COLUMNS {
            let cells = schema
                .sample_rows
                .iter()
                .take(privacy.sample_rows as usize)
                .filter_map(|row| row.get(index));
            text.push_str(&values(column, cells));
        }
    }
    if let Some(more @ 1..) = schema.columns.len().checked_sub(MAX_LISTED_COLUMNS) {
        let _ = write!(text, "\n… and {more} more columns");
    }
    for warning in &schema.warnings {
        let _ = write!(text, "\nNote: {}", warning.message);
    }
    text
}

/// Nothing here is a cell's value.
fn facts(column: &Column) -> Vec<String> {
    let missing = (column.null_rate > 0.0)
        .then(|| format!("{:.0}% missing", (column.null_rate * 100.0).max(1.0)));
    let unit = column.unit.as_deref().map(|unit| {
        if unit == "%" {
            "a percentage, stored as a fraction".to_owned()
        } else {
            format!("in {}", quoted(unit))
        }
    });
    [word(&column.kind)]
        .into_iter()
        .chain(missing)
        .chain(unit)
        .collect()
}

fn values<'a>(column: &Column, cells: impl Iterator<Item = &'a Value>) -> String {
    let mut text = String::new();
    if let (Some(min), Some(max), false) = (
        &column.min,
        &column.max,
        matches!(column.kind, ColumnType::String | ColumnType::Boolean),
    ) {
        let _ = write!(text, " from {} to {};", shown(min), shown(max));
    }
    let cells: Vec<_> = cells.map(shown).collect();
    if !cells.is_empty() {
        let _ = write!(text, " first values {}", cells.join(", "));
    }
    text
}

/// As JSON, so that no cell can start a line of its own. Other scripts stay as they are.
fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(&shortened(text, MAX_VALUE_CHARACTERS)),
        // Each digit costs a token, and the later ones tell the model nothing.
        Value::Number(number) if number.is_f64() => {
            let rounded = format!(
                "{:.*e}",
                SIGNIFICANT_DIGITS - 1,
                number.as_f64().unwrap_or_default()
            );
            Value::from(rounded.parse::<f64>().unwrap_or_default()).to_string()
        }
        other => other.to_string(),
    }
}

pub(crate) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

//! Files in, reports and clean copies out.

mod damage;
mod layouts;
mod long_files;
mod privacy;
mod round_trip;
mod values;

use std::io::Write;

use fumehood_types::{InspectOptions, Inspection, TableRefusal, word};
use serde_json::{Value, json};

fn try_read(
    name: &str,
    content: impl AsRef<[u8]>,
    options: Value,
) -> Result<Inspection, TableRefusal> {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(content.as_ref()).expect("room for it");
    let options = InspectOptions {
        sample_rows: Some(20),
        ..serde_json::from_value(options).expect("options")
    };
    let clean = tempfile::tempfile().expect("a temporary file");
    let inspection = fumehood_tables::inspect(name, &file, &options, Some(&clean))?;

    let copy = fumehood_tables::inspect("copy", &clean, &options, None).expect("a readable copy");
    assert_eq!(names(&copy), names(&inspection));
    assert_eq!(
        (copy.rows, &copy.sample_rows),
        (inspection.rows, &inspection.sample_rows)
    );
    Ok(inspection)
}

fn read_with(content: impl AsRef<[u8]>, options: Value) -> Inspection {
    try_read("table.txt", content, options).expect("a table")
}

fn read(content: impl AsRef<[u8]>) -> Inspection {
    read_with(content, json!({}))
}

fn names(table: &Inspection) -> Vec<&str> {
    table
        .columns
        .iter()
        .map(|column| column.name.as_str())
        .collect()
}

fn types(table: &Inspection) -> Vec<String> {
    table
        .columns
        .iter()
        .map(|column| word(&column.kind))
        .collect()
}

fn rows(table: &Inspection) -> Value {
    json!(table.sample_rows)
}

fn codes(table: &Inspection) -> Vec<&str> {
    table
        .warnings
        .iter()
        .map(|warning| warning.code.as_str())
        .collect()
}

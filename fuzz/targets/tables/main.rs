//! A file through the table reader, and its clean copy through the reader again.
//!
//! The first two bytes choose the file's name and the options, and the rest is its content.
//! Text soon crowds the other formats out of the corpus, so `FUZZ_NO_TEXT=1` skips it.
#![no_main]

mod workbook;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use fumehood_types::{ColumnType, DateOrder, DecimalMark, InspectOptions, Inspection};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use serde_json::Value;

/// The seeds have this in their cells.
const CANARY: &str = "CANARY";
const EXCLUDED: &str = "ssn";

const BINARY_OPENINGS: [&[u8]; 3] = [b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

static SKIPS_TEXT: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FUZZ_NO_TEXT").is_some());
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

libfuzzer_sys::fuzz_target!(
    // libFuzzer's own hook aborts at once, also on a library's panic that the reader catches.
    init: panic::set_hook(Box::new(|panic| *LAST_PANIC.lock() = panic.to_string())),
    |input: &[u8]| {
        if panic::catch_unwind(AssertUnwindSafe(|| read(input))).is_err() {
            eprintln!("{}", LAST_PANIC.lock());
            std::process::abort();
        }
    }
);

fn read(input: &[u8]) {
    let [first, second, content @ ..] = input else {
        return;
    };
    let zipped = workbook::zipped(content);
    let content = zipped.as_deref().unwrap_or(content);
    if *SKIPS_TEXT && !BINARY_OPENINGS.iter().any(|it| content.starts_with(it)) {
        return;
    }
    let (name, options) = choose(*first, *second);
    let (mut file, clean) = (in_memory(), in_memory());
    file.write_all(content).unwrap();
    match fumehood_tables::inspect(name, &file, &options, Some(&clean)) {
        Ok(table) => {
            check_report(&table);
            check_privacy(&table, &options);
            check_copy(&table, &clean);
        }
        // A refusal may list the sheets.
        Err(refusal) if options.sheet.is_some() => assert!(!refusal.message.to_string().is_empty()),
        Err(refusal) => assert!(!refusal.message.to_string().contains(CANARY), "{refusal:?}"),
    }
}

/// Two zeros leave everything to detection.
fn choose(first: u8, second: u8) -> (&'static str, InspectOptions) {
    fn pick<T: Copy>(bits: u8, choices: [T; 3]) -> Option<T> {
        Some(choices[usize::from(bits & 3).checked_sub(1)?])
    }
    let is_set = |bit: u8| second >> bit & 1 == 1;
    let options = InspectOptions {
        encoding: pick(first >> 2, ["utf-8", "utf-16le", "gb18030"]).map(String::from),
        delimiter: pick(first >> 4, [",", ";", " "]).map(String::from),
        header_row: pick(first >> 6, [0, 1, 3]),
        date_order: is_set(0).then_some(DateOrder::DayFirst),
        decimal_mark: pick(second >> 1, [0, 1, 1])
            .map(|index| [DecimalMark::Point, DecimalMark::Comma][index]),
        keep_totals: is_set(3),
        excluded_columns: Vec::from_iter(is_set(4).then(|| EXCLUDED.to_owned())),
        sheet: is_set(5).then(|| "2".to_owned()),
        sample_rows: Some(fumehood_tables::MAX_SAMPLE_ROWS),
    };
    let name = pick(first, ["table.tsv", "table.json", "table.jsonl"]);
    (name.unwrap_or("table.csv"), options)
}

fn in_memory() -> File {
    memfd_create("table", MemfdFlags::CLOEXEC).unwrap().into()
}

fn check_report(table: &Inspection) {
    // This is how it leaves the worker.
    serde_json::from_str::<Inspection>(&serde_json::to_string(table).unwrap()).unwrap();
    let distinct: HashSet<_> = names(table).into_iter().collect();
    assert!(!distinct.is_empty() && distinct.len() == table.columns.len());
    assert!(table.columns.len() <= fumehood_tables::MAX_COLUMNS);
    let sampled = table.rows.min(fumehood_tables::MAX_SAMPLE_ROWS.into());
    assert_eq!(table.sample_rows.len() as u64, sampled);
    for (index, column) in table.columns.iter().enumerate() {
        assert!((0.0..=1.0).contains(&column.null_rate), "{column:?}");
        let number = |value: &Option<Value>| value.as_ref().and_then(Value::as_f64);
        let range = number(&column.min).zip(number(&column.max));
        let cells = table.sample_rows.iter().map(|row| &row[index]);
        for cell in cells.chain(&column.sample_values) {
            let fits = match column.kind {
                ColumnType::Integer => cell.is_i64(),
                ColumnType::Number => cell.is_f64(),
                ColumnType::Boolean => cell.is_boolean(),
                _ => cell.is_string(),
            };
            assert!(fits || cell.is_null(), "{cell} in {column:?}");
            if let (Some((least, most)), Some(cell)) = (range, cell.as_f64()) {
                assert!((least..=most).contains(&cell), "{cell} in {column:?}");
            }
        }
    }
}

/// Names may be quoted, and cells may not.
fn check_privacy(table: &Inspection, options: &InspectOptions) {
    let sheets = table.sheets.iter().map(|sheet| &sheet.name);
    let columns = table.columns.iter().map(|column| &column.name);
    let mut shown = sheets.chain(columns).chain(&table.excluded_columns);
    if !shown.any(|name| name.contains(CANARY)) {
        let units: Vec<_> = table.columns.iter().map(|column| &column.unit).collect();
        let said = format!("{:?} {:?} {units:?}", table.warnings, table.unit);
        assert!(!said.contains(CANARY), "{said}");
    }
    if !options.excluded_columns.is_empty() {
        let mut parts = names(table).into_iter().flat_map(|name| name.split('.'));
        assert!(!parts.any(|part| part.eq_ignore_ascii_case(EXCLUDED)));
    }
}

/// The report comes from one pass over the file and the copy from another. They must agree.
fn check_copy(table: &Inspection, clean: &File) {
    let copy = fumehood_tables::inspect("copy", clean, &choose(0, 0).1, None).unwrap();
    assert_eq!(names(&copy), names(table));
    assert_eq!(copy.rows, table.rows);
    assert_eq!(copy.sample_rows, table.sample_rows);
    for (copied, column) in copy.columns.iter().zip(&table.columns) {
        assert_eq!(
            (copied.null_rate, &copied.min, &copied.max),
            (column.null_rate, &column.min, &column.max),
            "{column:?}"
        );
    }
}

fn names(table: &Inspection) -> Vec<&str> {
    let columns = table.columns.iter();
    columns.map(|column| column.name.as_str()).collect()
}

//! Any table, written in any dialect and encoding, reads back the same.

use encoding_rs::{BIG5, Encoding, GB18030, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{names, rows, try_read};

/// Each with letters that it can hold. In Big5 and Shift-JIS, 功 and 表 end in a backslash's byte.
fn encodings() -> Vec<(&'static Encoding, &'static str)> {
    let any = "é销表😀";
    vec![
        (UTF_8, any),
        (UTF_16LE, any),
        (UTF_16BE, any),
        (GB18030, any),
        (BIG5, "功產品"),
        (SHIFT_JIS, "表ソあ"),
        (WINDOWS_1252, "éß€"),
    ]
}

#[derive(Clone, Debug)]
struct Dialect {
    delimiter: char,
    line_end: &'static str,
    quotes_all: bool,
    has_bom: bool,
    has_title: bool,
}

fn dialect() -> impl Strategy<Value = Dialect> {
    let signs = (
        select(vec![',', ';', '\t', '|']),
        select(vec!["\n", "\r\n", "\r"]),
    );
    (signs, any::<[bool; 3]>()).prop_map(
        |((delimiter, line_end), [quotes_all, has_bom, has_title])| Dialect {
            delimiter,
            line_end,
            quotes_all,
            has_bom,
            has_title,
        },
    )
}

fn column(letters: &str, height: usize) -> BoxedStrategy<Vec<Value>> {
    let text =
        proptest::string::string_regex(&format!("x[a-z0-9 ,;|\t\n\"'\\\\{letters}]{{0,12}}x"))
            .expect("a pattern");
    let date = (1900..2100, 1..=12, 1..=28)
        .prop_map(|(year, month, day)| format!("{year}-{month:02}-{day:02}"));
    let kinds = vec![
        (-999_999_999_999_i64..999_999_999_999)
            .prop_map(Value::from)
            .boxed(),
        (-9_999_999..9_999_999)
            .prop_map(|cents| Value::from(f64::from(cents) / 100.0))
            .boxed(),
        any::<bool>().prop_map(Value::from).boxed(),
        date.prop_map(Value::from).boxed(),
        "0[0-9]{4}".prop_map(Value::from).boxed(),
        text.prop_map(Value::from).boxed(),
    ];
    select(kinds)
        .prop_flat_map(move |kind| vec(prop_oneof![9 => kind, 1 => Just(Value::Null)], height))
        .boxed()
}

/// Each row starts with a key, so that none is blank.
fn table(letters: &'static str) -> impl Strategy<Value = Vec<Vec<Value>>> {
    (2..=20_usize).prop_flat_map(move |height| {
        vec(column(letters, height), 1..6).prop_map(move |columns| {
            let row = |index: usize| {
                let cells = columns.iter().map(|column| column[index].clone());
                std::iter::once(json!(index * 7)).chain(cells).collect()
            };
            (0..height).map(row).collect()
        })
    })
}

fn headings(table: &[Vec<Value>]) -> Vec<String> {
    ('a'..='z')
        .take(table[0].len())
        .map(|letter| format!("name {letter}"))
        .collect()
}

fn delimited(table: &[Vec<Value>], dialect: &Dialect) -> String {
    let field = |value: &Value| {
        let text = match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            _ if dialect.delimiter == ';' => value.to_string().replace('.', ","),
            _ => value.to_string(),
        };
        if dialect.quotes_all || text.contains([dialect.delimiter, '"', '\n']) {
            format!("\"{}\"", text.replace('"', "\"\""))
        } else {
            text
        }
    };
    let header: Vec<_> = headings(table).into_iter().map(Value::from).collect();
    let line = |row: &Vec<Value>| {
        row.iter()
            .map(field)
            .collect::<Vec<_>>()
            .join(&dialect.delimiter.to_string())
    };
    let title = dialect
        .has_title
        .then(|| format!("Report{}", dialect.line_end));
    let lines = title
        .into_iter()
        .chain(std::iter::once(&header).chain(table).map(line));
    lines.collect::<Vec<_>>().join(dialect.line_end)
}

fn encoded(text: &str, encoding: &'static Encoding, has_bom: bool) -> Vec<u8> {
    let is_unicode = encoding.output_encoding() == UTF_8;
    let text = format!(
        "{}{text}",
        if has_bom && is_unicode {
            "\u{feff}"
        } else {
            ""
        }
    );
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        encoding.encode(&text).0.into_owned()
    }
}

fn table_and_encoding() -> impl Strategy<Value = (Vec<Vec<Value>>, &'static Encoding)> {
    select(encodings()).prop_flat_map(|(encoding, letters)| (table(letters), Just(encoding)))
}

/// A few random letters are too little to tell a legacy encoding by.
fn options(encoding: &'static Encoding) -> Value {
    json!({"encoding": (encoding.output_encoding() != UTF_8).then(|| encoding.name())})
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn delimited_text_reads_back((table, encoding) in table_and_encoding(), dialect in dialect()) {
        let bytes = encoded(&delimited(&table, &dialect), encoding, dialect.has_bom);
        let found = try_read("table.csv", bytes, options(encoding)).expect("a table");
        prop_assert_eq!(&found.delimiter, &Some(dialect.delimiter.to_string()));
        prop_assert_eq!(names(&found), headings(&table));
        prop_assert_eq!(rows(&found), json!(table));
    }

    #[test]
    fn json_reads_back((table, encoding) in table_and_encoding(), is_lines: bool, has_bom: bool) {
        let record = |row: &Vec<Value>| headings(&table).into_iter().zip(row.clone()).collect::<Value>().to_string();
        let records: Vec<_> = table.iter().map(record).collect();
        let text = if is_lines { records.join("\n") } else { format!("[{}]", records.join(",")) };
        let found = try_read("table.json", encoded(&text, encoding, has_bom), options(encoding)).expect("a table");
        prop_assert_eq!(rows(&found), json!(table));
    }

    /// The helper checks that the clean copy agrees with the report.
    #[test]
    fn any_text_is_read_or_refused(text in "([,;\"\n\r\t :=#()%.0-9a-c年万é{\\[\\\\-]|Total|合计|2024-01-02|单位：){0,120}") {
        if let Err(refusal) = try_read("table.txt", text, json!({})) {
            prop_assert!(!refusal.message.to_string().is_empty());
        }
    }
}

#[test]
fn a_row_may_straddle_the_readers_pieces_at_any_byte() {
    let row = "1,\"é\"\"\r\n销\"\r\n";
    for padding in 0..row.len() {
        let found = crate::read(format!(
            "n,t{}\r\n{}",
            "x".repeat(padding),
            row.repeat(10_000)
        ));
        assert_eq!((found.rows, found.warnings.len()), (10_000, 0));
        assert_eq!(found.columns[1].sample_values, ["é\"\r\n销"]);
    }
}

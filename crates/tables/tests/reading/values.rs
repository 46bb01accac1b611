use serde_json::{Value, json};

use crate::{codes, read, read_with, rows, types};

/// The type, the values and the warnings of a column with these cells.
fn column(cells: &[&str]) -> (String, Value, String) {
    let lines: Vec<_> = cells.iter().map(|cell| format!("7,\"{cell}\"\n")).collect();
    let table = read(format!("key,value\n{}", lines.concat()));
    let values = table.sample_rows.iter().map(|row| row[1].clone()).collect();
    (types(&table).remove(1), values, codes(&table).join(" "))
}

#[track_caller]
fn check(cells: &[&str], kind: &str, values: Value, warnings: &str) {
    assert_eq!(
        column(cells),
        (kind.to_owned(), values, warnings.to_owned())
    );
}

#[test]
fn numbers_are_read_as_people_write_them() {
    check(
        &[" ￥2,257,592.00 ", "¥7.4"],
        "number",
        json!([2_257_592.0, 7.4]),
        "",
    );
    check(
        &["(1,200)", "1,234,567", "−5", "+5", "5-"],
        "integer",
        json!([-1200, 1_234_567, -5, 5, -5]),
        "",
    );
    check(
        &["12%", "0.7 %", "-100%"],
        "number",
        json!([0.12, 0.007, -1.0]),
        "",
    );
    check(
        &["1.234,5 €", "-0,5 €"],
        "number",
        json!([1234.5, -0.5]),
        "",
    );
    check(
        &["-$5", "$-5", "($5.50)"],
        "number",
        json!([-5.0, -5.0, -5.5]),
        "",
    );
    check(
        &["1 200", "1'200", "12,34,567"],
        "integer",
        json!([1200, 1200, 1_234_567]),
        "",
    );
    check(
        &["1e3", ".5", "0.12345678901234566"],
        "number",
        json!([1000.0, 0.5, 0.123_456_789_012_345_66]),
        "",
    );
    check(
        &["1.2亿", "1.1万", "7"],
        "integer",
        json!([120_000_000, 11_000, 7]),
        "scaled_numbers",
    );
}

#[test]
fn full_width_digits_and_pythons_json_are_numbers() {
    check(
        &["１２３４．５", "－２"],
        "number",
        json!([1234.5, -2.0]),
        "",
    );
    let table =
        read(r#"[{"a": NaN, "b": "\"NaN\\"}, {"a": 1.5, "b": "Infinity!"}, {"a": -Infinity}]"#);
    assert_eq!(types(&table), ["number", "string"]);
    assert_eq!(
        rows(&table),
        json!([[null, "\"NaN\\"], [1.5, "Infinity!"], [null, null]])
    );
    assert!(table.columns[0].null_rate < 0.5, "infinity is a number");
}

#[test]
fn a_row_of_units_is_no_data() {
    let table = read("part,mass,share,count\n,kg,%,-\nbolt,1.5,20,3\nnut,0.5,80,4\n");
    let units: Vec<_> = table
        .columns
        .iter()
        .map(|column| column.unit.as_deref())
        .collect();
    assert_eq!(units, [None, Some("kg"), Some("percent"), None]);
    assert_eq!((table.rows, codes(&table)), (2, vec!["units_row"]));
    assert_eq!(read("part,count\n,-\nbolt,3\nnut,4\n").rows, 2);
}

#[test]
fn identifiers_stay_text() {
    for cells in [
        ["00123", "456"],
        ["110101199003071234", "110101199003071235"],
        ["+8613800138000", "+8613800138001"],
        ["192.168.100.200", "192.168.100.201"],
        ["1.2.10", "1.3.11"],
        ["MAR1024", "MAY1124"],
        ["12:30", "13:45"],
    ] {
        check(&cells, "string", json!(cells), "");
    }
    assert_eq!(rows(&read("zip,n\n=\"10115\",1\n")), json!([["10115", 1]]));
}

#[test]
fn dates_are_read_as_people_write_them() {
    let spellings = [
        "2024年6月15日",
        "2024/6/15",
        "15.06.2024",
        "15 June 2024",
        "Jun 15th, 2024",
        "2024-06-15 00:00",
    ];
    check(&spellings, "date", json!(vec!["2024-06-15"; 6]), "");
    check(&["15-Jun-24"], "date", json!(["2024-06-15"]), "short_years");
    let times = [
        "6/15/2024 1:05 PM",
        "2024-06-15T21:05:00+08:00",
        "2024年6月15日 13时05分",
    ];
    check(
        &times,
        "datetime",
        json!(vec!["2024-06-15T13:05:00"; 3]),
        "time_zone",
    );
    check(&["2023-02-29"], "string", json!(["2023-02-29"]), "");
}

#[test]
fn a_date_that_fits_both_orders_is_never_guessed_silently() {
    let text = "due,n\n01/02/2024,1\n03/04/2024,2\n";
    let guessed = read(text);
    assert_eq!(codes(&guessed), ["ambiguous_dates"]);
    assert_eq!(guessed.warnings[0].column.as_deref(), Some("due"));
    assert!(
        guessed.warnings[0].message.contains("\"due\"")
            && guessed.warnings[0].message.contains("date_order")
    );
    for (order, first) in [("day_first", "2024-02-01"), ("month_first", "2024-01-02")] {
        let settled = read_with(text, json!({"date_order": order}));
        assert_eq!(
            (&settled.sample_rows[0][0], codes(&settled)),
            (&json!(first), vec![])
        );
    }
    check(
        &["01/02/2024", "13/02/2024"],
        "date",
        json!(["2024-02-01", "2024-02-13"]),
        "",
    );
    check(
        &["13/02/2024", "02/13/2024"],
        "string",
        json!(["13/02/2024", "02/13/2024"]),
        "mixed_types",
    );
}

#[test]
fn a_number_that_fits_both_marks_follows_the_file_or_is_warned_of() {
    let shown = read("a;b\n1.200;0,5\n");
    assert_eq!(
        (rows(&shown), codes(&shown)),
        (json!([[1200, 0.5]]), vec![])
    );
    let doubtful = read("a;b\n1.200;5\n");
    assert_eq!(
        (rows(&doubtful), codes(&doubtful)),
        (json!([[1.2, 5]]), vec!["ambiguous_numbers"])
    );
    let settled = read_with("a;b\n1.200;5\n", json!({"decimal_mark": "comma"}));
    assert_eq!(
        (rows(&settled), codes(&settled)),
        (json!([[1200, 5]]), vec![])
    );
    check(&["1.200"], "number", json!([1.2]), "");
    check(&["(1,200)"], "integer", json!([-1200]), "ambiguous_numbers");
}

#[test]
fn a_column_has_a_type_only_if_nothing_is_lost() {
    check(
        &["1", "NA", "", "null", "#N/A"],
        "integer",
        json!([1, null, null, null, null]),
        "null_markers",
    );
    check(
        &["US", "NA", "None"],
        "string",
        json!(["US", null, null]),
        "null_markers",
    );
    check(&["US", ""], "string", json!(["US", null]), "");
    check(
        &["1", "-", "#DIV/0!"],
        "integer",
        json!([1, null, null]),
        "placeholders",
    );
    check(&["a", "-"], "string", json!(["a", "-"]), "");
    check(
        &["1", "2", "soon", "3"],
        "string",
        json!(["1", "2", "soon", "3"]),
        "mixed_types",
    );
    check(&["$1", "€2"], "string", json!(["$1", "€2"]), "mixed_units");
    check(
        &["TRUE", "false", ""],
        "boolean",
        json!([true, false, null]),
        "",
    );
    check(
        &["=1+1", "@SUM(A1)", "a"],
        "string",
        json!(["=1+1", "@SUM(A1)", "a"]),
        "formula_like",
    );
}

#[test]
fn the_last_row_of_a_long_file_still_decides_the_type() {
    let table = read(format!("a,b\n{}2.5,café\n", "1,x\n".repeat(100_000)));
    assert_eq!(
        (table.rows, types(&table)),
        (100_001, vec!["number".into(), "string".into()])
    );
    assert_eq!(
        (&table.columns[0].min, &table.columns[0].max),
        (&Some(json!(1.0)), &Some(json!(2.5)))
    );
}

#[test]
fn a_stated_unit_is_kept_and_scaled_cells_are_brought_to_it() {
    let table =
        read("收入表\n编制单位：某某公司,单位：万元\n地区,收入,人数\n华东,500,3\n华北,1.2亿,4\n");
    assert_eq!(table.unit.as_deref(), Some("万元"));
    assert_eq!(rows(&table), json!([["华东", 500, 3], ["华北", 12_000, 4]]));
    let english = read("Revenue (in thousands of USD)\nregion,revenue\nEast,5\nWest,6\n");
    assert_eq!(english.unit.as_deref(), Some("thousands of USD"));
}

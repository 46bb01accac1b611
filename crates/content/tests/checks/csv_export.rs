use fumehood_content::NoteKind;
use fumehood_types::{Handling, Summary};

use crate::{check, table, utf16};

fn stored(name: &str, text: &str) -> String {
    String::from_utf8(check(name, text).stored)
        .unwrap()
        .trim_start_matches('\u{feff}')
        .to_owned()
}

#[test]
fn the_formula_is_escaped_the_number_is_not_and_excel_gets_a_bom() {
    let outcome = check("a.csv", "名称,@n\r\n=1+1,-5\r\n");
    assert_eq!(
        outcome.stored,
        "\u{feff}名称,'@n\r\n'=1+1,-5\r\n".as_bytes()
    );
    assert_eq!(outcome.report.handling, Handling::Download);
    assert_eq!(outcome.report.summary, Some(table(1, &["名称", "@n"], 2)));
    assert_eq!(outcome.report.notes[0].kind, NoteKind::FormulasEscaped);
}

#[test]
fn every_trigger_is_escaped_bare_or_quoted() {
    let padded = " ".repeat(5000) + "=1";
    for cell in [
        "=A1",
        "+A1",
        "-A1",
        "@SUM(1)",
        "-2+3",
        "-1e",
        "  =1",
        "\tx",
        "＝1",
        "＋a",
        "－a",
        "＠a",
        "\u{3000}=1",
        &padded,
    ] {
        assert_eq!(
            stored("a.csv", &format!("a,b\n1,{cell}\n")),
            format!("a,b\n1,'{cell}\n")
        );
        assert_eq!(
            stored("a.csv", &format!("a,b\n\"{cell}\",1")),
            format!("a,b\n\"'{cell}\",1")
        );
    }
    assert_eq!(stored("a.csv", "a,\"\rx\""), "a,\"'\rx\"");
    assert_eq!(stored("a.csv", "a,\"\"=1"), "a,\"\"'=1");
}

#[test]
fn numbers_are_left_in_any_column() {
    for cell in [
        "-5",
        "+3.2e4",
        "\"-1,200.50\"",
        "-12%",
        "-inf",
        "-",
        " -.5",
        "-$5",
        "-1E-07",
        "a=b",
        "'=1",
    ] {
        for (name, delimiter) in [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")] {
            let text =
                format!("|b|c\n{cell}|2024-01-01|f(x)\n|{cell}|{cell}\n").replace('|', delimiter);
            assert!(!check(name, &text).report.replaced, "{text:?}");
        }
    }
    assert_eq!(stored("a.csv", "a,b\n-5,=SUM(A1)"), "a,b\n-5,'=SUM(A1)");
    assert_eq!(stored("a.csv", "a\n－１２．５"), "a\n－１２．５");
    assert_eq!(stored("a.csv", "a;b\n-1,5;-2,5"), "a;b\n-1,5;-2,5");
}

#[test]
fn cells_that_another_delimiter_would_make_are_escaped() {
    for (row, escaped) in [
        ("x;=1+1,2", "x;'=1+1,2"),
        ("x\t@a,2", "x\t'@a,2"),
        ("1,\"x;=1+1\"", "1,\"x;'=1+1\""),
        ("1,\"x\n=1+1\"", "1,\"x\n'=1+1\""),
        ("1,\"x;-5\"", "1,\"x;-5\""),
        ("1,\"x;-5,+SUM(A1)\"", "1,\"x;'-5,+SUM(A1)\""),
        ("-5,1+SUM(A1)", "'-5,1+SUM(A1)"),
    ] {
        assert_eq!(
            stored("a.csv", &format!("a,b\n{row}")),
            format!("a,b\n{escaped}")
        );
    }
    assert_eq!(stored("a.tsv", "a\tb\nx,=1\t2"), "a\tb\nx,'=1\t2");
    assert_eq!(stored("a.tsv", "a\tb\n\t=1"), "a\tb\n\t'=1");
    assert_eq!(stored("a.tsv", "a\tb\n1\t\",\t=1\""), "a\tb\n1\t\",\t'=1\"");
    assert_eq!(stored("a.csv", "sep=!\na!=1"), "sep=!\na!'=1");
}

#[test]
fn other_encodings_survive_and_are_escaped() {
    let (before, after) = (
        "名称,数量\n＝苹果,-5\n=1,销售𠀀\n",
        "名称,数量\n'＝苹果,-5\n'=1,销售𠀀\n",
    );
    let encoders: [fn(&str) -> Vec<u8>; 4] = [
        |text| encoding_rs::GB18030.encode(text).0.into_owned(),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| format!("\u{feff}{text}").into_bytes(),
    ];
    for encode in encoders {
        let outcome = check("a.csv", encode(before));
        assert_eq!(outcome.stored, encode(after));
        assert_eq!(outcome.report.summary, Some(table(2, &["名称", "数量"], 2)));
        assert!(!check("a.csv", encode(after)).report.replaced);
    }
    assert_eq!(
        check("a.csv", utf16(before, u16::to_le_bytes)).stored,
        encoders[1](after)
    );
}

#[test]
fn rows_are_counted_as_records() {
    for text in [
        "a,b\n\"x\ny\",1\n\n2,3",
        "sep=;\r\na;b\r\n1;2\r\n3;4\r\n",
        "a | b\r1|2\r3|4\r",
    ] {
        assert_eq!(
            check("a.csv", text).report.summary,
            Some(table(2, &["a", "b"], 0))
        );
    }
}

#[test]
fn cells_across_buffer_boundaries_are_judged_whole() {
    let text = format!("a,b\n{}", "-1234.5,-1234+5\n".repeat(20_000));
    assert_eq!(stored("a.csv", &text), text.replace(",-", ",'-"));
}

#[test]
fn a_wide_header_is_counted_but_not_listed() {
    let header = vec!["\\".repeat(200); 3000].join(",");
    let Some(Summary::Table {
        column_count,
        columns,
        ..
    }) = check("a.csv", header).report.summary
    else {
        panic!("not a table");
    };
    assert_eq!((column_count, columns.len()), (3000, 100));
}

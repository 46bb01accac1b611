//! Names against content, text, PDF, archives and uploads.

use std::io::Write;

use fumehood_content::{check_artifact, sniff_upload};
use fumehood_tables::usual_delimiter;
use fumehood_types::{Handling, Summary};

use crate::{assert_held, check, file, gzip, tar, utf16, zip};

const ELF: &[u8] = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0";

#[test]
fn a_program_is_held_under_every_name() {
    for extension in [
        "png", "jpg", "webp", "svg", "csv", "tsv", "json", "xlsx", "txt", "md", "pdf",
    ] {
        let report = check(&format!("a/b.{extension}"), ELF).report;
        assert_eq!(report.media_type, "application/x-executable");
        assert_eq!(
            report.review_reason.unwrap().to_string(),
            format!("it is named .{extension} but holds an ELF program")
        );
    }
}

#[test]
fn active_and_unknown_types_are_held() {
    assert_held("a.py", "print(1)", "script");
    assert_held("a.html", "<p>hi", "HTML");
    assert_held("a.ipynb", "{}", "notebook");
    assert_held("a.bin", ELF, "ELF");
    assert_held("a.xyz", "hi", ".xyz");
    assert_held("v1.csv/a", "hi", "no extension");
    assert_held(&format!("a.{}", "x".repeat(100_000)), "hi", "not a type");
}

#[test]
fn text_is_previewed_up_to_the_limit() {
    assert_eq!(
        check("a.TXT", "x".repeat(1000)).report.handling,
        Handling::Preview
    );
    assert_eq!(
        check("a.txt", "x".repeat(1001)).report.handling,
        Handling::Download
    );
    assert_eq!(
        check("a.log", "\x1b[31mred\x1b[0m").report.handling,
        Handling::Preview
    );
    assert_eq!(
        check("a.md", "<!-- toc -->\n<div>Hi</div>")
            .report
            .media_type,
        "text/markdown"
    );
    assert_eq!(
        check("a.txt", utf16("\u{feff}销售", u16::to_le_bytes))
            .report
            .handling,
        Handling::Preview
    );
}

#[test]
fn text_names_do_not_hide_other_content() {
    assert_held("a.txt", "#!/bin/sh\nls", "holds a script");
    assert_held("a.md", "\u{feff} <!-- x --><!DOCTYPE HTML><p>", "HTML");
    assert_held("a.csv", "<html><body>", "HTML");
    assert_held("a.log", "x".repeat(100_000) + "\0\x01", "binary");
}

#[test]
fn an_empty_file_passes_only_where_empty_is_valid() {
    assert_eq!(check("a.txt", "").report.handling, Handling::Preview);
    for name in ["a.csv", "a.tsv", "a.jsonl"] {
        assert_eq!(check(name, "").report.handling, Handling::Download);
    }
    for name in ["a.png", "a.svg", "a.pdf", "a.xlsx", "a.json"] {
        assert_held(name, "", "holds nothing");
    }
}

#[test]
fn a_failed_write_is_an_error_and_not_a_verdict() {
    let mut read_only = std::fs::File::open("Cargo.toml").unwrap();
    assert!(
        check_artifact(
            "a.csv",
            &mut file("=1"),
            0,
            usual_delimiter,
            &mut read_only,
            &mut file("")
        )
        .is_err()
    );
}

pub fn pdf_with_object_stream(objects: &str) -> Vec<u8> {
    let start = b"%PDF-1.5\n1 0 obj<</Type/ObjStm/Filter/FlateDecode>>stream\r\n".to_vec();
    let mut encoder = flate2::write::ZlibEncoder::new(start, flate2::Compression::best());
    encoder.write_all(objects.as_bytes()).unwrap();
    [encoder.finish().unwrap(), b"\nendstream endobj".to_vec()].concat()
}

#[test]
fn a_pdf_is_held_for_active_content() {
    let pdf = |body: &str| format!("%PDF-1.4\n1 0 obj<<{body}>>endobj");
    assert_eq!(
        check("a.pdf", pdf("/Type/Catalog/JSON 1")).report.handling,
        Handling::Preview
    );
    assert_eq!(
        check("a.pdf", pdf(&" ".repeat(1000))).report.handling,
        Handling::Download
    );
    assert_eq!(
        check("a.pdf", pdf_with_object_stream("<</Type/Page>>"))
            .report
            .handling,
        Handling::Preview
    );
    assert_held("a.pdf", pdf("/S/J#61vaScript"), "JavaScript");
    assert_held("a.pdf", pdf("/JS(1)"), "JavaScript");
    assert_held("a.pdf", pdf("/S /Launch"), "launch");
    assert_held("a.pdf", pdf("/Type/EmbeddedFile"), "embedded");
    assert_held(
        "a.pdf",
        pdf_with_object_stream(&"<</S/JavaScript>>".repeat(9)),
        "JavaScript",
    );
}

fn listing(name: &str, bytes: &[u8]) -> (u64, bool, Vec<(String, u64)>) {
    let report = check(name, bytes).report;
    assert_eq!(report.handling, Handling::Review);
    let Some(Summary::Archive {
        entry_count,
        complete,
        entries,
    }) = report.summary
    else {
        panic!("no listing: {report:?}");
    };
    (
        entry_count,
        complete,
        entries
            .into_iter()
            .map(|entry| (entry.name, entry.size_bytes))
            .collect(),
    )
}

#[test]
fn archives_are_listed() {
    let expected = (
        2,
        true,
        vec![("销售.csv".to_owned(), 5), ("b/c".to_owned(), 5)],
    );
    let tarred = tar(&["销售.csv", "b/c"]);
    assert_eq!(
        listing("a.zip", &zip(&[("销售.csv", "hello"), ("b/c", "hello")])),
        expected
    );
    assert_eq!(listing("a.tar", &tarred), expected);
    assert_eq!(listing("a.tar.gz", &gzip(&tarred)), expected);
    assert_eq!(listing("a.png", &tarred), expected);
    assert_eq!(
        listing("a.tar", &tarred[..1100]),
        (1, false, expected.2[..1].to_vec())
    );
    assert_eq!(check("a.csv.gz", gzip(b"a,b")).report.summary, None);
}

#[test]
fn a_listing_is_bounded() {
    let name = "\"".repeat(300);
    let (count, complete, entries) = listing("a.tar", &tar(&[name.as_str(); 500]));
    assert_eq!((count, complete, entries.len()), (500, true, 100));
    assert_eq!(entries[0].0, format!("{}…", &name[..100]));
}

#[test]
fn real_uploads_are_not_contradicted() {
    let zipped = zip(&[("a", "b")]);
    let uploads: [(&str, &[u8]); 17] = [
        ("a.csv", b"BMI,age\n22,30"),
        ("a.csv", b"MZ,count\n1,2"),
        ("a.csv", b"ID3,x\n1,2"),
        ("a.csv", b"PAR1,PAR2\n1,2"),
        ("a.csv", b"name,note\nstray\0byte,2"),
        ("a.csv", &encoding_rs::GB18030.encode("名称,数量\n苹果,1").0),
        ("a.csv", &utf16("\u{feff}名称\t一", u16::to_le_bytes)),
        ("a.csv", &utf16("名称,n\n一,2\n", u16::to_be_bytes)),
        ("a.csv", b""),
        ("a.xlsx", &zipped),
        ("a.docx", &zipped),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0"),
        ("a.xls", b"<html><table>"),
        ("a.xls", b"a\tb\n1\t2"),
        ("a.parquet", b"PAR1\x15\x04\x15\x10\x15\x14\0\0"),
        ("a.py", b"#!/usr/bin/env python"),
        ("a.unknown", ELF),
    ];
    for (name, head) in uploads {
        assert!(
            !sniff_upload(name, head).contradicts_name,
            "{name} {head:?}"
        );
    }
    assert_eq!(sniff_upload("a.csv", b"BMI,age").media_type, "text/csv");
}

#[test]
fn disguised_uploads_are_contradicted() {
    let uploads: [(&str, &[u8], &str); 4] = [
        ("a.csv", ELF, "application/x-executable"),
        (
            "a.csv",
            b"MZ\x90\0\x03\0\0\0\x04\0",
            "application/vnd.microsoft.portable-executable",
        ),
        ("a.png", b"<html>", "text/html"),
        ("a.xlsx", b"a,b", "text/plain"),
    ];
    for (name, head, media_type) in uploads {
        let sniffed = sniff_upload(name, head);
        assert_eq!(
            (sniffed.contradicts_name, &*sniffed.media_type),
            (true, media_type)
        );
    }
}

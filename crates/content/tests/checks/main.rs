//! Every rule, through the public functions, on files that the tests build.

#![expect(clippy::unwrap_used, reason = "helpers fail the test that calls them")]

mod classes;
mod csv_export;
mod images;
mod json;
mod properties;
mod workbook;

use std::fs::File;
use std::io::{Cursor, Read, Seek, Write};

use fumehood_content::{Report, check_artifact};
use fumehood_types::{Handling, Summary};

const PREVIEW_BYTES: u64 = 1000;

struct Outcome {
    report: Report,
    /// What would be stored.
    stored: Vec<u8>,
    thumbnail: Vec<u8>,
}

fn file(bytes: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn read(mut file: File) -> Vec<u8> {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Also asserts what must hold for every report.
fn check(name: &str, bytes: impl AsRef<[u8]>) -> Outcome {
    let (mut content, mut replacement, mut thumbnail) = (file(bytes), file(""), file(""));
    let report = check_artifact(
        name,
        &mut content,
        PREVIEW_BYTES,
        fumehood_tables::usual_delimiter,
        &mut replacement,
        &mut thumbnail,
    )
    .unwrap();
    let (replacement, thumbnail) = (read(replacement), read(thumbnail));
    assert_eq!(
        report.review_reason.is_some(),
        report.handling == Handling::Review
    );
    assert_eq!(report.replaced, !replacement.is_empty());
    assert_eq!(report.has_thumbnail, !thumbnail.is_empty());
    let serialised = serde_json::to_vec(&report).unwrap();
    assert!(serialised.len() < 64 * 1024);
    assert_eq!(
        serde_json::from_slice::<Report>(&serialised).unwrap(),
        report
    );
    let stored = if report.replaced {
        replacement
    } else {
        read(content)
    };
    Outcome {
        report,
        stored,
        thumbnail,
    }
}

#[track_caller]
fn assert_held(name: &str, bytes: impl AsRef<[u8]>, reason: &str) {
    let report = check(name, bytes).report;
    let held = report
        .review_reason
        .as_ref()
        .is_some_and(|found| found.to_string().contains(reason));
    assert!(held, "{name} should be held for {reason:?}: {report:?}");
}

fn table(rows: u64, columns: &[&str], escaped_formulas: u64) -> Summary {
    let columns: Vec<_> = columns.iter().map(ToString::to_string).collect();
    Summary::Table {
        rows,
        column_count: columns.len() as u64,
        columns,
        escaped_formulas,
    }
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn zip<N: AsRef<str>, B: AsRef<[u8]>>(parts: &[(N, B)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        writer
            .start_file(name.as_ref(), zip::write::SimpleFileOptions::default())
            .unwrap();
        writer.write_all(bytes.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn tar(names: &[&str]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for name in names {
        let mut header = tar::Header::new_gnu();
        header.set_size(5);
        builder
            .append_data(&mut header, name, &b"hello"[..])
            .unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

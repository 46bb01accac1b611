//! Files of the kinds that fuzzing found.

use std::io::{Cursor, Read, Seek, Write};
use std::sync::Arc;

use fumehood_types::{InspectOptions, TableFault};
use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::json;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{read, rows, try_read, types};

/// One sheet with a number at each of these places.
fn xlsx(places: &[&str]) -> Vec<u8> {
    let cells: Vec<_> = places
        .iter()
        .map(|place| format!(r#"<row><c r="{place}"><v>1</v></c></row>"#))
        .collect();
    let sheet = format!(
        "<worksheet><sheetData>{}</sheetData></worksheet>",
        cells.concat()
    );
    let link = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="a" Target="{target}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}"/></Relationships>"#
        )
    };
    let book = r#"<workbook><sheets><sheet name="S" sheetId="1" r:id="a"/></sheets></workbook>"#;
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        (
            "xl/_rels/workbook.xml.rels",
            link("worksheet", "worksheets/s.xml"),
        ),
        ("xl/workbook.xml", book.to_owned()),
        ("xl/worksheets/s.xml", sheet),
    ] {
        let options = SimpleFileOptions::default();
        archive.start_file(name, options).expect("a part");
        archive.write_all(content.as_bytes()).expect("room for it");
    }
    archive.finish().expect("an archive").into_inner()
}

/// One sheet with a number at each of these rows and columns.
fn xls(places: &[[u16; 2]]) -> Vec<u8> {
    fn record(kind: u16, body: &[u8]) -> Vec<u8> {
        let length = u16::try_from(body.len()).expect("a short record");
        [&kind.to_le_bytes(), &length.to_le_bytes(), body].concat()
    }
    let beginning = |kind| record(0x809, &[&[0, 6, kind][..], &[0; 13]].concat());
    let opening = |sheet_offset| {
        let sheet = record(0x85, &[sheet_offset, 0, 0, 0, 0, 0, 1, 0, b'S']);
        [beginning(5), sheet, record(10, &[])].concat()
    };
    let mut stream = opening(u8::try_from(opening(0).len()).expect("a short opening"));
    stream.extend(beginning(0x10));
    for place in places {
        let place = place.map(u16::to_le_bytes).concat();
        let cell = [&place[..], &[0, 0], &1_f64.to_le_bytes()].concat();
        stream.extend(record(0x203, &cell));
    }
    stream.extend(record(10, &[]));
    let mut container = cfb::CompoundFile::create(Cursor::new(Vec::new())).expect("a container");
    let created = container.create_stream("Workbook");
    let written = created.and_then(|mut book| book.write_all(&stream));
    written.expect("room for it");
    container.into_inner().into_inner()
}

#[test]
fn two_cells_far_apart_do_not_fill_the_memory() {
    assert_eq!(read(xls(&[[0, 0], [999, 0]])).rows, 2);
    let refusal = try_read("old.xls", xls(&[[0, 0], [65_535, 255]]), json!({})).unwrap_err();
    assert_eq!(refusal.fault, TableFault::TooLarge);
    assert!(
        refusal.message.to_string().contains("8000000 cells"),
        "{refusal:?}"
    );
}

#[test]
fn a_sheet_whose_rows_go_backwards_is_refused() {
    assert_eq!(read(xlsx(&["B1", "A1", "A2", "B2"])).rows, 2);
    let refusal = try_read("book.xlsx", xlsx(&["A1", "A3", "A2"]), json!({})).unwrap_err();
    assert_eq!(refusal.fault, TableFault::Unreadable);
    assert!(
        refusal
            .message
            .to_string()
            .contains("row 2 comes after row 3")
    );
}

fn sound_parquet() -> Vec<u8> {
    let [mut file, mut clean] = [(); 2].map(|()| tempfile::tempfile().expect("a temporary file"));
    let text = b"name,count\nAda,1\nBob,2\nAda,\n";
    file.write_all(text).expect("room for it");
    let options = InspectOptions::default();
    fumehood_tables::inspect("table", &file, &options, Some(&clean)).expect("a table");
    let mut sound = Vec::new();
    let read = clean.rewind().and_then(|()| clean.read_to_end(&mut sound));
    read.expect("its copy");
    sound
}

#[test]
fn a_parquet_page_that_claims_gigabytes_gets_no_memory() {
    const TWO_GIGABYTES: [u8; 5] = [0xfe, 0xff, 0xff, 0xff, 0x0f];
    let peak_kib = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find(|line| line.starts_with("VmPeak:"));
        line.unwrap()
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let (sound, before) = (sound_parquet(), peak_kib());
    // The first page is a dictionary: its type, its two sizes, and the number of its values.
    let (unpacked_size, dictionary_length) = (7, 12);
    assert_eq!(
        [sound[4], sound[6], sound[8], sound[10], sound[11]],
        [0x15, 0x15, 0x15, 0x4c, 0x15]
    );
    // Field 4 is declared as 9 bytes of text. Read as a number, it leaves them to be field 2 again.
    let disguised = [&[0x18, 9, 0x05, 4][..], &TWO_GIGABYTES, &[0x25, 0, 0x3c]].concat();
    for (place, claim) in [
        (unpacked_size, &TWO_GIGABYTES[..]),
        (dictionary_length, &TWO_GIGABYTES),
        (10, &disguised),
    ] {
        let mut damaged = sound.clone();
        damaged.splice(place..=place, claim.iter().copied());
        let refusal = try_read("table.parquet", damaged, json!({})).unwrap_err();
        assert_eq!(refusal.fault, TableFault::Unreadable);
    }
    assert!(peak_kib() - before < 2_000_000);
}

/// A larger claim would let its dictionary claim more values, too.
#[test]
fn an_uncompressed_parquet_page_may_claim_only_its_own_size() {
    let schema = parse_message_type("message table { required int64 count; }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let counts = column.typed::<Int64Type>();
    counts.write_batch(&[1, 2], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let mut file = writer.into_inner().unwrap();
    assert_eq!(rows(&read(&file)), json!([[1], [2]]));

    // Thrift doubles a number. These are the first page's two sizes.
    assert_eq!([file[7], file[9]], [2 * 16; 2]);
    file[7] = 2 * 17;
    let refusal = try_read("table.parquet", file, json!({})).unwrap_err();
    assert_eq!(refusal.fault, TableFault::Unreadable);
}

#[test]
fn no_damaged_byte_in_parquet_causes_a_panic() {
    let sound = sound_parquet();
    let mut refused = 0;
    for place in 0..sound.len() {
        // The lowest bit is the sign of a length or an offset.
        for bit in [1, 2, 16] {
            let mut damaged = sound.clone();
            damaged[place] ^= bit;
            refused += usize::from(try_read("table", damaged, json!({})).is_err());
        }
    }
    assert!(refused > 50, "{refused}");
}

#[test]
fn a_number_too_long_for_a_sample_is_text() {
    let column = |zeros| read(format!(r#"[{{"a": 1.{}e5}}]"#, "0".repeat(zeros)));
    assert_eq!(rows(&column(196)), json!([[100_000.0]]));
    assert_eq!(types(&column(197)), ["string"]);
}

#[test]
fn an_offset_that_leads_out_of_the_calendar_leaves_text() {
    for (moment, kind) in [
        ("0001-01-01T02:00:01+02:00", "datetime"),
        ("0001-01-01T01:59:59+02:00", "string"),
        ("9999-12-31T21:59:59-02:00", "datetime"),
        ("9999-12-31T22:00:00-02:00", "string"),
    ] {
        assert_eq!(types(&read(format!("at,n\n{moment},1\n")))[0], kind);
    }
}

use std::sync::LazyLock;

use fumehood_content::{sniff_upload, validate_json};
use fumehood_types::Summary;
use image::ImageFormat;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::images::{picture, svg};
use crate::{check, classes, file, gzip, tar, utf16, workbook, zip};

static SAMPLES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    vec![
        ("a.png", picture(20, 9, ImageFormat::Png)),
        ("a.jpg", picture(20, 9, ImageFormat::Jpeg)),
        ("a.webp", picture(20, 9, ImageFormat::WebP)),
        (
            "a.svg",
            svg("<style>a{fill:url(#b)}</style><text x='1'>销&amp;</text>").into(),
        ),
        ("a.csv", "名,b\n\"=1\",-5\n".into()),
        ("a.tsv", utf16("\u{feff}名\tb\n=1\t-5\n", u16::to_le_bytes)),
        ("a.json", r#"{"a": [NaN, {"b": "\u00e9"}]}"#.into()),
        ("a.jsonl", "{\"a\": 1}\n{\"b\": -Infinity}".into()),
        (
            "a.xlsx",
            workbook::workbook(&["S"], "<row><c><f>1</f></c></row>", &[]),
        ),
        ("a.pdf", classes::pdf_with_object_stream("<</Type/Page>>")),
        ("a.txt", "text".into()),
        ("a.md", "<!-- a --># b".into()),
        ("a.log", "log".into()),
        ("a.zip", zip(&[("a", "b"), ("c", "d")])),
        ("a.tar", tar(&["a", &"b".repeat(120)])),
        ("a.tgz", gzip(&tar(&["a"]))),
        ("a", vec![0; 4]),
    ]
});

fn cells(bytes: &[u8], delimiter: u8) -> Vec<String> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(bytes);
    reader
        .into_records()
        .flat_map(|record| record.unwrap().iter().map(String::from).collect::<Vec<_>>())
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 256,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arbitrary_bytes_get_a_report(bytes in vec(any::<u8>(), 0..300), kept in 0..16_usize) {
        for (name, sample) in SAMPLES.iter() {
            let bytes = [&sample[..kept.min(sample.len())], &bytes].concat();
            let report = check(name, &bytes).report;
            prop_assert!(!sniff_upload(name, &bytes).contradicts_name || report.review_reason.is_some());
        }
        prop_assert!(validate_json(&false.into(), &mut file(bytes)).is_err());
    }

    #[test]
    fn damaged_files_get_a_report(end: Index, changes in vec(any::<(Index, u8)>(), 1..4)) {
        for (name, sample) in SAMPLES.iter() {
            check(name, &sample[..end.index(sample.len())]);
            let mut changed = sample.clone();
            for (place, byte) in &changes {
                *place.get_mut(&mut changed) = *byte;
            }
            check(name, changed);
        }
    }

    #[test]
    fn escaping_only_adds_apostrophes_and_leaves_no_formula(
        rows in vec(vec("[-=+@＝ a5销,;\t\r\n\"]{0,5}", 3), 1..6),
        delimiter in select(&b",;\t"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        for row in &rows {
            writer.write_record(row).unwrap();
        }
        let original = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let outcome = check("a.csv", &original);
        let stored = String::from_utf8(outcome.stored).unwrap();
        let body = stored.trim_start_matches('\u{feff}');

        prop_assert_eq!(body.replace('\'', ""), original);
        let added = body.matches('\'').count() as u64;
        let counted = matches!(outcome.report.summary, Some(Summary::Table { escaped_formulas, .. }) if escaped_formulas == added);
        prop_assert!(counted);
        let read_back: Vec<_> = cells(body.as_bytes(), delimiter).iter().map(|cell| cell.replace('\'', "")).collect();
        prop_assert_eq!(read_back, rows.concat());
        for split_on in *b",;\t" {
            for cell in cells(body.as_bytes(), split_on) {
                let cell = cell.trim_start();
                let runs = cell.starts_with(['=', '@', '＝']) || cell.starts_with("-a") || cell.starts_with("+a");
                prop_assert!(!runs, "{:?} in {:?}", cell, body);
            }
        }
    }
}

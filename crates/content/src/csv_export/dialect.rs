//! The encoding, delimiter and header of a table, from its start.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use encoding_rs::Encoding;

use crate::report::{MAX_LISTED, clip};

const SAMPLE_RECORDS: usize = 50;

pub(super) struct Dialect {
    pub encoding: &'static Encoding,
    pub encoding_is_guessed: bool,
    pub delimiter: u8,
    /// The first line is Excel's `sep=;`.
    pub has_sep_line: bool,
    pub columns: Vec<String>,
}

impl Dialect {
    pub fn detect(head: &[u8], known: Option<&'static Encoding>, usual_delimiter: u8) -> Self {
        let encoding = known.unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(head, false);
            detector.guess(None, Utf8Detection::Allow)
        });
        let (text, _) = encoding.decode_with_bom_removal(head);
        let declared = declared_delimiter(&text);
        let delimiter = declared.unwrap_or_else(|| {
            // The last of equals wins.
            [b'|', b',', b';', b'\t', usual_delimiter]
                .into_iter()
                .max_by_key(|&delimiter| agreement(&text, delimiter))
                .unwrap_or(usual_delimiter)
        });
        let header = records(&text, delimiter)
            .nth(usize::from(declared.is_some()))
            .unwrap_or_default();
        Self {
            encoding,
            encoding_is_guessed: known.is_none(),
            delimiter,
            has_sep_line: declared.is_some(),
            columns: header
                .iter()
                .take(MAX_LISTED)
                .map(|name| clip(name.trim()))
                .collect(),
        }
    }
}

fn declared_delimiter(text: &str) -> Option<u8> {
    let line = text
        .split(['\r', '\n'])
        .next()?
        .trim_matches('"')
        .as_bytes();
    let (delimiter, start) = line.split_last()?;
    start.eq_ignore_ascii_case(b"sep=").then_some(*delimiter)
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
        .into_records()
        .map_while(Result::ok)
        .filter(|record| {
            record.len() > 1
                || record.as_slice().is_empty()
                || !record.as_slice().trim_matches([' ', '\t']).is_empty()
        })
}

/// How many of the first records split into the same number of cells, and that number.
fn agreement(text: &str, delimiter: u8) -> (usize, usize) {
    let widths: Vec<_> = records(text, delimiter)
        .take(SAMPLE_RECORDS)
        .map(|record| record.len())
        .collect();
    widths
        .iter()
        .filter(|&&width| width > 1)
        .map(|width| {
            (
                widths.iter().filter(|other| *other == width).count(),
                *width,
            )
        })
        // A delimiter that splits only a few records is more likely part of their text.
        .filter(|(count, _)| count * 2 > widths.len() || delimiter == b',')
        .max()
        .unwrap_or_default()
}

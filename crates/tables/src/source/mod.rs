//! The formats, each as a source of rows.

mod delimited;
mod dialect;
mod encoding;
mod frame;
mod json;
mod parquet;
mod parquet_pages;
mod sheets;
mod split;
mod workbook;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use fumehood_content::MergedCells;
use fumehood_types::{InspectOptions, Inspection, TableFault, ToMessage, msg};

pub(crate) use self::dialect::chosen_delimiter;
pub use self::dialect::usual_delimiter;
pub(crate) use self::encoding::chosen_encoding;
use crate::MAX_FILE_BYTES;
use crate::exclusion::InnerKeys;
use crate::row::Row;
use crate::stop::{Outcome, refuse};

const HEAD_BYTES: u64 = 256 * 1024;

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Row) -> Outcome<()>;

pub(crate) trait Source {
    /// From the first row, however often it is called.
    fn scan(&mut self, visit: Visit) -> Outcome<()>;

    /// Adds what the last full scan learned about the file.
    fn describe(&self, inspection: &mut Inspection);

    /// For a format that names its columns, and so has no header row, titles or notes.
    fn names(&self) -> Option<&[String]> {
        None
    }

    /// For a format whose cells may hold lists and objects. Complete after a full scan.
    fn inner_keys(&self) -> Option<&InnerKeys> {
        None
    }

    /// Whether a row's length means anything.
    fn is_delimited(&self) -> bool {
        false
    }

    fn merged_cells(&self) -> &[MergedCells] {
        &[]
    }
}

/// The content decides the format, since exports are often misnamed.
pub(crate) fn open<'a>(
    name: &str,
    file: &'a File,
    options: &InspectOptions,
) -> Outcome<Box<dyn Source + 'a>> {
    check_size(file, MAX_FILE_BYTES, msg!("table-any"))?;
    let mut head = Vec::new();
    reread(file)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    if head.starts_with(b"PK\x03\x04") {
        return Ok(Box::new(workbook::Workbook::open_xlsx(file, options)?));
    } else if head.starts_with(b"\xd0\xcf\x11\xe0") {
        return Ok(Box::new(workbook::Workbook::open_xls(file, options)?));
    } else if head.starts_with(b"PAR1\x15") || head.starts_with(b"PAR1") && head.contains(&0) {
        return Ok(Box::new(parquet::Parquet::open(file, options)?));
    }
    let charset = encoding::detect(file, &head, options)?;
    let (text, _) = charset.encoding.decode_with_bom_removal(&head);
    let controls = text
        .bytes()
        .filter(|byte| matches!(byte, 0..=6 | 14..=25))
        .count();
    let start: String = text
        .chars()
        .filter(|it| !it.is_whitespace())
        .take(9)
        .collect();
    let opens = |openings: &[&str]| {
        openings
            .iter()
            .any(|opening| start.to_ascii_lowercase().starts_with(opening))
    };
    let is_binary = controls > text.len() / 50 + 1 && options.delimiter.is_none();
    if is_binary || opens(&["%pdf-", "<!doctype", "<html", "<?xml", "<table"]) {
        return refuse(TableFault::Unreadable, msg!("table-unknown-format"));
    }
    let extension = name
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let is_json = match extension.as_str() {
        _ if options.delimiter.is_some() => false,
        "json" | "jsonl" | "ndjson" => !start.is_empty(),
        _ => opens(&["{\"", "[{\""]),
    };
    Ok(if is_json {
        Box::new(json::Json::open(file, charset, opens(&["["]), options)?)
    } else {
        let is_whole = (head.len() as u64) < HEAD_BYTES;
        let detected = dialect::detect(&text, is_whole, extension == "tsv", options)?;
        Box::new(delimited::Delimited::new(file, charset, detected))
    })
}

fn reread(mut file: &File) -> io::Result<BufReader<&File>> {
    file.rewind()?;
    Ok(BufReader::with_capacity(64 * 1024, file))
}

fn check_size(file: &File, most: u64, what: impl ToMessage) -> Outcome<()> {
    if file.metadata()?.len() <= most {
        return Ok(());
    }
    let mib = most >> 20;
    refuse(TableFault::TooLarge, msg!("table-file-size", mib, what))
}

//! The encoding, delimiter and header of a table, from its start.

use encoding_rs::Encoding;

use crate::report::{MAX_LISTED, clip};

#[derive(Clone, Copy)]
pub struct Delimiter {
    pub sign: u8,
    /// The first line is Excel's `sep=;`.
    pub is_declared: bool,
}

/// The search needs to know what cells hold, so it is the table reader's.
pub type FindDelimiter = fn(text: &str, is_whole: bool, is_named_tsv: bool) -> Delimiter;

pub(super) struct Dialect {
    pub encoding: &'static Encoding,
    pub encoding_is_guessed: bool,
    pub delimiter: u8,
}

pub(super) fn column_names(text: &str, delimiter: Delimiter) -> Vec<String> {
    let header = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter.sign)
        .from_reader(text.as_bytes())
        .into_records()
        .map_while(Result::ok)
        .filter(|record| {
            record.len() > 1
                || record.as_slice().is_empty()
                || !record.as_slice().trim_matches([' ', '\t']).is_empty()
        })
        .nth(usize::from(delimiter.is_declared))
        .unwrap_or_default();
    let names = header.iter().take(MAX_LISTED);
    names.map(|name| clip(name.trim())).collect()
}

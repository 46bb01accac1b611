//! CSV and its kin, decoded and split a piece at a time.

use std::fs::File;
use std::io::Read;

use fumehood_types::{Inspection, TableFault, msg};

use super::dialect::Detected;
use super::encoding::Charset;
use super::split::Splitter;
use super::{Source, Visit, reread};
use crate::MAX_COLUMNS;
use crate::report::{Rows, warn};
use crate::row::Row;
use crate::stop::{Outcome, refuse, too_many_columns};

const PIECE_BYTES: usize = 128 * 1024;
const MAX_ROW_MIB: usize = 8;

pub(super) struct Delimited<'a> {
    file: &'a File,
    charset: Charset,
    detected: Detected,
    has_bad_bytes: bool,
    stray_quotes: Rows,
}

impl<'a> Delimited<'a> {
    pub fn new(file: &'a File, charset: Charset, detected: Detected) -> Self {
        Self {
            file,
            charset,
            detected,
            has_bad_bytes: false,
            stray_quotes: Rows::default(),
        }
    }
}

impl Source for Delimited<'_> {
    fn scan(&mut self, visit: Visit) -> Outcome<()> {
        let mut reader = reread(self.file)?;
        let mut decoder = self.charset.encoding.new_decoder_with_bom_removal();
        let mut splitter = Splitter::new(self.detected.dialect);
        let mut piece = vec![0; PIECE_BYTES];
        let mut text = String::new();
        let mut row = Row::default();
        let mut number = u64::from(!self.detected.has_declaration);
        self.stray_quotes = Rows::default();
        loop {
            let length = reader.read(&mut piece)?;
            let is_last = length == 0;
            text.reserve(decoder.max_utf8_buffer_length(length).unwrap_or_default());
            self.has_bad_bytes |= decoder
                .decode_to_string(&piece[..length], &mut text, is_last)
                .2;
            let mut done = 0;
            row.restart(number);
            while let Some(used) = splitter.split(&text[done..], is_last, &mut row) {
                if row.len() > MAX_COLUMNS {
                    return too_many_columns();
                }
                if splitter.has_stray_quote {
                    self.stray_quotes.add(number);
                }
                if number > 0 {
                    visit(&row)?;
                }
                done += used;
                number += 1;
                row.restart(number);
            }
            if is_last {
                return Ok(());
            }
            text.drain(..done);
            if text.len() > MAX_ROW_MIB << 20 {
                return refuse(
                    TableFault::TooLarge,
                    msg!("table-row-size", number, max = MAX_ROW_MIB),
                );
            }
        }
    }

    fn describe(&self, inspection: &mut Inspection) {
        self.charset.describe(inspection);
        let delimiter = char::from(self.detected.dialect.delimiter);
        inspection.delimiter = Some(delimiter.into());
        if let Some(rival) = self.detected.rival.map(char::from) {
            let delimiter = format!("{delimiter:?}");
            let rival = format!("{rival:?}");
            let message = msg!("table-rival-delimiter", delimiter, rival);
            warn(inspection, "ambiguous_delimiter", message);
        }
        if self.has_bad_bytes {
            let message = msg!("table-bad-bytes");
            warn(inspection, "invalid_bytes", message);
        }
        if self.stray_quotes.count > 0 {
            let rows = &self.stray_quotes;
            let message = msg!("table-stray-quotes", rows);
            warn(inspection, "stray_quotes", message);
        }
    }

    fn is_delimited(&self) -> bool {
        true
    }
}

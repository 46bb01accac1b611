//! The flags that say how to read a table.

use fumehood_types::analysis::TableChoice;
use fumehood_types::{DateOrder, DecimalMark, from_word};
use serde::de::DeserializeOwned;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Such as utf-8, gb18030 or windows-1252 [default: detected]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// One sign, or the word tab [default: detected]
    #[arg(long, value_name = "SIGN")]
    delimiter: Option<String>,
    /// Its name, or its place from 1
    #[arg(long)]
    sheet: Option<String>,
    /// The row of the column names, from 1, or 0 for none [default: detected]
    #[arg(long, value_name = "ROW")]
    header_row: Option<u32>,
    /// day-first or month-first, for dates that fit both
    #[arg(long, value_name = "ORDER", value_parser = from_dashed::<DateOrder>)]
    date_order: Option<DateOrder>,
    /// point or comma, for numbers that fit both
    #[arg(long, value_name = "MARK", value_parser = from_word::<DecimalMark>)]
    decimal_mark: Option<DecimalMark>,
    /// Read total and subtotal rows as data
    #[arg(long)]
    keep_totals: bool,
}

fn from_dashed<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    from_word(&text.replace('-', "_")).map_err(|error| error.to_string().replace('_', "-"))
}

impl Reading {
    pub fn of(&self, file: String) -> TableChoice {
        TableChoice {
            file,
            encoding: self.encoding.clone(),
            delimiter: self.delimiter.clone(),
            sheet: self.sheet.clone(),
            header_row: self.header_row,
            date_order: self.date_order,
            decimal_mark: self.decimal_mark,
            keep_totals: self.keep_totals,
        }
    }
}

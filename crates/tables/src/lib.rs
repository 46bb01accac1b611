//! Reads untrusted tables as people save them. It starts no thread and opens no file, so that it
//! can run in a jailed worker.
//!
//! A source yields rows, and can do so again. The first rows give the layout, one pass over all of
//! them gives the types, and a second pass writes the clean copy.

mod body;
mod cell;
mod clean;
mod column;
mod exclusion;
mod layout;
mod report;
mod row;
mod source;
mod stop;
mod tally;
mod units;
mod words;

use std::fs::File;

use fumehood_types::{InspectOptions, Inspection, Message, TableFault, TableRefusal, msg};

use crate::body::Body;
use crate::exclusion::Excluding;
use crate::layout::Layout;
use crate::source::Source;
pub use crate::source::usual_delimiter;
use crate::stop::{Outcome, Stop, refuse};

pub const MAX_FILE_BYTES: u64 = 4 << 30;
pub const MAX_COLUMNS: usize = 4096;
pub const MAX_SAMPLE_ROWS: u32 = 20;
const DEFAULT_SAMPLE_ROWS: u32 = 5;

/// Describes the table in `content`, and writes it to `clean` as Parquet.
pub fn inspect(
    name: &str,
    content: &File,
    options: &InspectOptions,
    clean: Option<&File>,
) -> Result<Inspection, TableRefusal> {
    read(name, content, options, clean).map_err(Stop::into_refusal)
}

/// What is wrong with the options, whatever the file. This parses nothing untrusted.
pub fn check_options(options: &InspectOptions) -> Result<(), Message> {
    if options.sample_rows > Some(MAX_SAMPLE_ROWS) {
        return Err(msg!("table-sample-limit", max = MAX_SAMPLE_ROWS));
    }
    if options.excluded_columns.len() > MAX_COLUMNS {
        return Err(msg!("table-exclusion-limit", max = MAX_COLUMNS));
    }
    source::chosen_encoding(options)?;
    source::chosen_delimiter(options).map(drop)
}

fn read(
    name: &str,
    content: &File,
    options: &InspectOptions,
    clean: Option<&File>,
) -> Outcome<Inspection> {
    check_options(options).or_else(|message| refuse(TableFault::WrongOption, message))?;
    let mut source = source::open(name, content, options)?;
    let layout = Layout::find(source.as_mut(), options.header_row)?;
    let mut source = Excluding::new(source, &layout, column::excluded_places(&layout, options));
    let mut body = Body::new(&layout, options);
    source.scan(&mut |row| body.take(row))?;
    body.finish()?;

    let mut inspection = Inspection {
        file: name.to_owned(),
        ..Inspection::default()
    };
    source.describe(&mut inspection);
    let columns = column::settle(&source, &body, options, &mut inspection)?;
    report::complete(&mut inspection, &body, &columns);
    if let Some(clean) = clean {
        clean::write(&mut source, &body, &columns, clean)?;
    }
    Ok(inspection)
}

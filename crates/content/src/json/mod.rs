//! JSON and JSON Lines: read as a stream and summarised.

pub(crate) mod lenient;
mod outline;
pub(crate) mod schema;

use std::fs::File;

use encoding_rs::UTF_8;
use fumehood_types::{Handling, Message, msg};

use self::outline::Outline;
use crate::report::{Checked, Report, Stop, hold};
use crate::text::{self, Repertoire};

pub(crate) const NOTEBOOK_REASON: Message = msg!("content-is-notebook");

pub(crate) fn check(content: &mut File, media_type: &str, named_as_lines: bool) -> Checked<Report> {
    match text::scan(content, UTF_8) {
        Ok(Repertoire::Legacy) | Err(Stop::Review(_)) => return hold(msg!("content-not-json")),
        other => other?,
    };
    let mut lines = Outline::array();
    let mut first = None;
    for value in
        serde_json::Deserializer::from_reader(lenient::open(content)?).into_iter::<Outline>()
    {
        let value = value?;
        if value.is_notebook() {
            return Ok(Report::review(
                "application/x-ipynb+json",
                NOTEBOOK_REASON,
                None,
            ));
        }
        lines.add_item(&value);
        first.get_or_insert(value);
    }
    // pandas writes lines under either name.
    let outline = match first {
        Some(only) if lines.length == 1 && !named_as_lines => only,
        None if !named_as_lines => return hold(msg!("content-no-json-value")),
        _ => lines,
    };
    Ok(Report::new(
        media_type,
        Handling::Download,
        Some(outline.summary()),
    ))
}

impl From<serde_json::Error> for Stop {
    fn from(error: serde_json::Error) -> Self {
        let reason = msg!("content-bad-json", error);
        match std::io::Error::from(error).into() {
            Self::Review(_) => Self::Review(reason),
            failure @ Self::Io(_) => failure,
        }
    }
}

//! Which encoding a text file is in.

use std::fs::File;
use std::io;

use encoding_rs::{Encoding, UTF_8};
use fumehood_types::text::shortened;
use fumehood_types::{InspectOptions, Inspection, Message, msg};

use super::reread;
use crate::report::warn;

#[derive(Clone, Copy)]
pub(super) struct Charset {
    pub encoding: &'static Encoding,
    is_guess: bool,
}

impl Charset {
    pub fn describe(self, inspection: &mut Inspection) {
        let name = self.encoding.name().to_ascii_lowercase();
        if self.is_guess {
            let message = msg!("table-encoding-guessed", name);
            warn(inspection, "encoding_guessed", message);
        }
        inspection.encoding = Some(name);
    }
}

/// Takes the web's labels and Python's.
pub(crate) fn chosen_encoding(
    options: &InspectOptions,
) -> Result<Option<&'static Encoding>, Message> {
    let Some(given) = &options.encoding else {
        return Ok(None);
    };
    let named = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    let label = given.to_ascii_lowercase().replace('_', "-");
    let label = label.trim_end_matches("-sig");
    let encoding = match label.strip_prefix("cp").map(str::parse) {
        Some(Ok(number)) => codepage::to_encoding_no_replacement(number),
        // Python has one hyphen more in `latin-1` and `utf-16-le`.
        _ => named(label).or_else(|| {
            let (start, end) = label.rsplit_once('-')?;
            named(&format!("{start}{end}"))
        }),
    };
    encoding
        .map(Some)
        .ok_or_else(|| msg!("table-bad-encoding", given = shortened(given, 40)))
}

pub(super) fn detect(file: &File, head: &[u8], options: &InspectOptions) -> io::Result<Charset> {
    let known = Encoding::for_bom(head)
        .map(|(encoding, _)| encoding)
        .or(chosen_encoding(options).ok().flatten())
        .or(Some(fumehood_content::unicode_form(head)).filter(|form| *form != UTF_8));
    let encoding = match known {
        Some(encoding) => encoding,
        None => fumehood_content::guess_encoding(reread(file)?)?,
    };
    Ok(Charset {
        encoding,
        is_guess: known.is_none() && encoding != UTF_8,
    })
}

//! CSV and TSV: a copy that is safe and readable in a spreadsheet, and otherwise the same bytes.

mod dialect;
mod escape;
mod formula;

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use fumehood_types::{Handling, Summary, msg};

pub use self::dialect::{Delimiter, FindDelimiter};
use self::dialect::{Dialect, column_names};
use crate::report::{Checked, NoteKind, Report};
use crate::text::{self, BUFFER_BYTES, Repertoire};

pub(crate) fn check(
    content: &mut File,
    media_type: &str,
    form: &'static Encoding,
    find_delimiter: impl Fn(&str, bool) -> Delimiter,
    replacement: &mut File,
) -> Checked<Report> {
    let repertoire = text::scan(content, form)?;
    let mut head = Vec::new();
    text::reread(content)?
        .take(BUFFER_BYTES as u64)
        .read_to_end(&mut head)?;
    let bom_length = Encoding::for_bom(&head).map_or(0, |(_, length)| length);
    let legacy = repertoire == Repertoire::Legacy && form == UTF_8 && bom_length == 0;
    let encoding = if legacy {
        text::guess_encoding(text::reread(content)?)?
    } else {
        form
    };
    let (start, _) = encoding.decode_with_bom_removal(&head);
    let delimiter = find_delimiter(&start, head.len() < BUFFER_BYTES);
    let dialect = Dialect {
        encoding,
        encoding_is_guessed: legacy,
        delimiter: delimiter.sign,
    };

    // Without a BOM, Excel reads a file in the machine's legacy encoding.
    let bom: &[u8] = if form == UTF_16LE {
        b"\xff\xfe"
    } else if form == UTF_16BE {
        b"\xfe\xff"
    } else if repertoire == Repertoire::Unicode || bom_length > 0 {
        b"\xef\xbb\xbf"
    } else {
        b""
    };
    let mut copy_to = |output: &mut dyn Write| {
        content.seek(SeekFrom::Start(bom_length as u64))?;
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, output);
        output.write_all(bom)?;
        let counts = escape::copy(&mut *content, &dialect, &mut output)?;
        output.flush().map(|()| counts)
    };
    let lacks_bom = bom.len() != bom_length;
    let counts = if lacks_bom {
        copy_to(replacement)?
    } else {
        copy_to(&mut io::sink())?
    };
    if !lacks_bom && counts.escaped > 0 {
        copy_to(replacement)?;
    }

    let summary = Summary::Table {
        rows: counts
            .records
            .saturating_sub(1 + u64::from(delimiter.is_declared)),
        column_count: counts.widest,
        columns: column_names(&start, delimiter),
        escaped_formulas: counts.escaped,
    };
    let mut report = Report::new(media_type, Handling::Download, Some(summary));
    report.replaced = lacks_bom || counts.escaped > 0;
    if counts.escaped > 0 {
        let message = msg!("content-escaped", count = counts.escaped);
        report.note(NoteKind::FormulasEscaped, message);
    }
    Ok(report)
}

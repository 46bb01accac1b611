//! A streaming copy that only ever inserts apostrophes.
//!
//! Excel splits a line on the delimiter of the reader's locale, whatever the file uses, and
//! that also changes which quotes count. So the file is followed once for each delimiter.
//! The work is done on code units: in GB18030, Big5 and Shift-JIS no quote, line end, comma,
//! semicolon or tab is ever part of another character, so nothing needs to be re-encoded.

use std::io::{self, Read, Write};

use encoding_rs::{GB18030, UTF_8, UTF_16BE, UTF_16LE};

use super::dialect::Dialect;
use super::formula::{self, Cell};
use crate::text::BUFFER_BYTES;

const LOOKAHEAD_BYTES: usize = 1024;
const QUOTE: u16 = b'"' as u16;

#[derive(Default)]
pub(super) struct Counts {
    /// Lines that are empty, or hold only spaces and tabs, are not records.
    pub records: u64,
    pub widest: u64,
    pub escaped: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    CellStart,
    Bare,
    Quoted,
    AfterQuote,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Content,
    Quote,
    Delimiter,
    LineEnd,
}

/// Splits cells as a spreadsheet does with one delimiter.
#[derive(Clone, Copy)]
struct Splitter {
    delimiter: u16,
    place: Place,
    cell_is_empty: bool,
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        Self {
            delimiter: delimiter.into(),
            place: Place::CellStart,
            cell_is_empty: true,
        }
    }

    fn step(&mut self, unit: u16) -> Role {
        let (place, role) = match (self.place, unit) {
            (Place::Quoted, QUOTE) => (Place::AfterQuote, Role::Quote),
            (Place::Quoted, _) | (Place::AfterQuote, QUOTE) => (Place::Quoted, Role::Content),
            (Place::CellStart, QUOTE) => (Place::Quoted, Role::Quote),
            (_, 0x0a | 0x0d) => (Place::CellStart, Role::LineEnd),
            _ if unit == self.delimiter => (Place::CellStart, Role::Delimiter),
            _ => (Place::Bare, Role::Content),
        };
        self.place = place;
        self.cell_is_empty =
            place == Place::CellStart || (self.cell_is_empty && role == Role::Quote);
        role
    }
}

pub(super) fn copy(
    input: impl Read,
    dialect: &Dialect,
    output: &mut impl Write,
) -> io::Result<Counts> {
    if dialect.encoding == UTF_16LE {
        Escaper {
            dialect,
            unit: u16::from_le_bytes,
            apostrophe: *b"'\0",
        }
        .copy(input, output)
    } else if dialect.encoding == UTF_16BE {
        Escaper {
            dialect,
            unit: u16::from_be_bytes,
            apostrophe: *b"\0'",
        }
        .copy(input, output)
    } else {
        Escaper {
            dialect,
            unit: |[byte]: [u8; 1]| u16::from(byte),
            apostrophe: *b"'",
        }
        .copy(input, output)
    }
}

struct Escaper<'a, const WIDTH: usize, Unit> {
    dialect: &'a Dialect,
    unit: Unit,
    apostrophe: [u8; WIDTH],
}

impl<const WIDTH: usize, Unit: Fn([u8; WIDTH]) -> u16> Escaper<'_, WIDTH, Unit> {
    fn copy(&self, mut input: impl Read, output: &mut impl Write) -> io::Result<Counts> {
        let delimiter = self.dialect.delimiter;
        let mut own = Splitter::new(delimiter);
        let mut others: Vec<_> = b",;\t"
            .iter()
            .copied()
            .filter(|&other| other != delimiter)
            .map(Splitter::new)
            .collect();
        let mut counts = Counts::default();
        let mut width = 0;
        let mut buffer = Vec::new();
        loop {
            let last = (&mut input)
                .take(BUFFER_BYTES as u64)
                .read_to_end(&mut buffer)?
                < BUFFER_BYTES;
            let ready = buffer.len() - if last { 0 } else { LOOKAHEAD_BYTES };
            let (units, _) = buffer.as_chunks::<WIDTH>();
            let mut written = 0;
            for (index, &bytes) in units[..ready / WIDTH].iter().enumerate() {
                let unit = (self.unit)(bytes);
                let before = own;
                let role = own.step(unit);
                let is_blank = role == Role::Content && matches!(unit, 0x20 | 0x09);
                if width > 0 || !is_blank {
                    counts.follow(role, &mut width);
                }
                let may_start = formula::may_start(unit);
                let mut runs = may_start
                    && before.cell_is_empty
                    && role == Role::Content
                    && self.would_run(before, &units[index..], |cell| cell.would_run());
                let within_quotes = before.place == Place::Quoted && !before.cell_is_empty;
                for other in &mut others {
                    let before = *other;
                    if other.step(unit) != Role::Content
                        || !before.cell_is_empty
                        || !may_start
                        || runs
                    {
                        continue;
                    }
                    if unit <= u16::from(b' ') {
                        // This blank may be a real tab between cells, so judge what follows it.
                        other.cell_is_empty = true;
                    } else {
                        runs = self.would_run(before, &units[index..], |cell| {
                            cell.would_run_when_missplit(delimiter.into(), within_quotes)
                        });
                    }
                }
                if runs {
                    output.write_all(&buffer[written..index * WIDTH])?;
                    output.write_all(&self.apostrophe)?;
                    written = index * WIDTH;
                    counts.escaped += 1;
                }
            }
            output.write_all(&buffer[written..ready])?;
            buffer.drain(..ready);
            if last {
                counts.follow(Role::LineEnd, &mut width);
                return Ok(counts);
            }
        }
    }

    fn would_run(
        &self,
        mut splitter: Splitter,
        units: &[[u8; WIDTH]],
        judge: impl Fn(Cell) -> bool,
    ) -> bool {
        let window = &units[..units.len().min(LOOKAHEAD_BYTES / WIDTH)];
        let mut bytes = Vec::with_capacity(32);
        let mut is_whole = window.len() < LOOKAHEAD_BYTES / WIDTH;
        for unit in window {
            match splitter.step((self.unit)(*unit)) {
                Role::Content => bytes.extend_from_slice(unit),
                Role::Quote => {}
                Role::Delimiter | Role::LineEnd => {
                    is_whole = true;
                    break;
                }
            }
        }
        let encodings = [self.dialect.encoding, GB18030, UTF_8];
        let tried = if self.dialect.encoding_is_guessed && !bytes.is_ascii() {
            3
        } else {
            1
        };
        let mut verdicts = encodings[..tried].iter().map(|encoding| {
            let cell = Cell {
                text: &encoding.decode_without_bom_handling(&bytes).0,
                is_whole,
            };
            judge(cell)
        });
        // A guess can be wrong: "-¥5" is a number if any reading says so, and "＝" a trigger.
        if bytes.first().is_some_and(u8::is_ascii_graphic) {
            verdicts.all(|runs| runs)
        } else {
            verdicts.any(|runs| runs)
        }
    }
}

impl Counts {
    /// `width` is the number of cells so far in the current record.
    fn follow(&mut self, role: Role, width: &mut u64) {
        if role == Role::LineEnd {
            self.records += u64::from(*width > 0);
            self.widest = self.widest.max(std::mem::take(width));
        } else {
            *width = (*width).max(1) + u64::from(role == Role::Delimiter);
        }
    }
}

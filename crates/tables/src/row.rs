//! One row of any format. It is refilled, so that reading allocates nothing for each cell.

use std::fmt::{Display, Write};
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Text that may stand for anything.
    #[default]
    Written,
    /// The file says that it is a number, and it is spelled as Rust would.
    Number,
    /// A number that a workbook shows as a percentage.
    Fraction,
    /// The file says that it is text.
    Literal,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub origin: Origin,
}

/// A cell as the hot path sees it.
#[derive(Clone, Copy)]
pub(crate) struct RawCell<'a> {
    pub bytes: &'a [u8],
    /// The first eight, the first lowest, with zeros past the end.
    pub word: u64,
    pub is_written: bool,
}

/// One look-up, where a match would branch.
#[derive(Clone)]
pub(crate) struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn of(mut bytes: &[u8]) -> Self {
        let mut set = [false; 256];
        while let [byte, rest @ ..] = bytes {
            set[*byte as usize] = true;
            bytes = rest;
        }
        Self(set)
    }

    pub fn from_fn(has: impl Fn(u8) -> bool) -> Self {
        let members: Vec<_> = (0..=u8::MAX).filter(|byte| has(*byte)).collect();
        Self::of(&members)
    }

    #[inline]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    end: usize,
    origin: Origin,
}

#[derive(Clone, Default)]
pub(crate) struct Row {
    /// From 1, as a spreadsheet shows it.
    pub number: u64,
    text: String,
    spans: Vec<Span>,
}

impl Row {
    #[inline]
    pub fn restart(&mut self, number: u64) {
        self.number = number;
        self.text.clear();
        self.spans.clear();
    }

    /// Adds a cell that lies within the line to come.
    #[inline]
    pub fn mark(&mut self, Range { start, end }: Range<usize>) {
        self.spans.push(Span {
            start,
            end,
            origin: Origin::Written,
        });
    }

    /// One copy for all the marked cells.
    #[inline]
    pub fn set_line(&mut self, line: &str) {
        self.text.push_str(line);
        // So that `raw_cells` can, for the last cell too, load a whole word.
        self.text.push_str("\0\0\0\0\0\0\0\0");
    }

    pub fn set_text(&mut self, column: usize, text: &str, origin: Origin) {
        let start = self.text.len();
        self.text.push_str(text);
        self.claim(column, start, origin);
    }

    pub fn set(&mut self, column: usize, value: impl Display, origin: Origin) {
        let start = self.text.len();
        let _ = write!(self.text, "{value}");
        self.claim(column, start, origin);
    }

    /// Gives a column the text from `start` on.
    fn claim(&mut self, column: usize, start: usize, origin: Origin) {
        let end = self.text.len();
        if self.spans.len() <= column {
            self.spans.resize(column + 1, Span::default());
        }
        self.spans[column] = Span { start, end, origin };
    }

    /// Empty beyond the row's end.
    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'_> {
        self.spans
            .get(column)
            .map_or_else(Cell::default, |span| Cell {
                text: &self.text[span.start..span.end],
                origin: span.origin,
            })
    }

    #[inline]
    pub fn bytes_of(&self, column: usize) -> &[u8] {
        self.spans
            .get(column)
            .map_or(&[], |span| &self.text.as_bytes()[span.start..span.end])
    }

    #[inline]
    pub fn raw_cells(&self) -> impl Iterator<Item = RawCell<'_>> {
        const KEPT: [u64; 9] = {
            let mut masks = [0; 9];
            let mut length = 1;
            while length < masks.len() {
                masks[length] = masks[length - 1] << 8 | 0xff;
                length += 1;
            }
            masks
        };
        self.spans.iter().map(|span| {
            let rest = &self.text.as_bytes()[span.start..];
            let bytes = &rest[..span.end - span.start];
            let word = match rest.first_chunk() {
                Some(word) => u64::from_le_bytes(*word),
                None => rest.iter().rfold(0, |word, it| word << 8 | u64::from(*it)),
            };
            RawCell {
                bytes,
                word: word & KEPT[bytes.len().min(8)],
                is_written: span.origin == Origin::Written,
            }
        })
    }

    pub fn has(&self, column: usize) -> bool {
        self.spans
            .get(column)
            .is_some_and(|span| span.end > span.start)
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|column| self.cell(column))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn is_blank(&self) -> bool {
        self.spans.iter().all(|span| span.start == span.end)
    }

    pub fn filled(&self) -> usize {
        (0..self.len()).filter(|column| self.has(*column)).count()
    }

    pub fn first_filled(&self) -> usize {
        (0..self.len())
            .find(|column| self.has(*column))
            .unwrap_or(0)
    }

    /// The length without empty cells at the end.
    pub fn extent(&self) -> usize {
        (0..self.len())
            .rfind(|column| self.has(*column))
            .map_or(0, |last| last + 1)
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (0..self.len().max(other.len()))
            .all(|column| self.bytes_of(column) == other.bytes_of(column))
    }
}

fn is_padding(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}' | '\u{1a}' | '\0')
}

pub(crate) fn trimmed(text: &str) -> &str {
    text.trim_matches(is_padding)
}

/// Most cells have no padding, which two bytes show: ASCII signs, or those that open ideographs.
#[inline]
pub(crate) fn may_be_padded(text: &[u8]) -> bool {
    !matches!(text, [] | [b'!'..=b'~'] | [b'!'..=b'~' | 0xe4..=0xee, .., b'!'..=b'~']
        | [b'!'..=b'~' | 0xe4..=0xee, .., 0xe4..=0xee, _, _])
}

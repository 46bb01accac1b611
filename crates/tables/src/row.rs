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
    pub fn set_line(&mut self, line: &str) {
        self.text.push_str(line);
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

    pub fn has(&self, column: usize) -> bool {
        self.spans
            .get(column)
            .is_some_and(|span| span.end > span.start)
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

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
            .all(|column| self.cell(column).text == other.cell(column).text)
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

pub(crate) fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

//! Splits delimited text into rows. The `csv` crate hides blank lines, which row numbers count,
//! misses a quote that follows padding, and lets one stray quote swallow the rows after it.

use std::ops::Range;

use crate::MAX_COLUMNS;
use crate::row::{Origin, Row, may_be_padded, trimmed};

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quote: u8,
    /// Whether `\"` stands for a quote.
    pub has_escapes: bool,
}

pub(super) struct Splitter {
    dialect: Dialect,
    /// The text of the fields that differ from how they stand in the line, and their columns.
    unquoted: String,
    rewritten: Vec<(usize, Range<usize>)>,
    /// Of the last row.
    pub quoted_fields: usize,
    pub has_stray_quote: bool,
}

enum Quoted {
    /// Where the field ends. Its text ends `unquoted`.
    Until(usize),
    /// The quote was only a character.
    Not,
    NeedsMore,
}

impl Splitter {
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            rewritten: Vec::new(),
            unquoted: String::new(),
            quoted_fields: 0,
            has_stray_quote: false,
        }
    }

    /// Fills `row` from the start of `text`, and gives the bytes used. `None` if it needs more.
    pub fn split(&mut self, text: &str, is_last: bool, row: &mut Row) -> Option<usize> {
        let (bytes, mut at) = (text.as_bytes(), 0);
        (self.quoted_fields, self.has_stray_quote) = (0, false);
        if bytes.is_empty() {
            return None;
        }
        self.unquoted.clear();
        self.rewritten.clear();
        let used = loop {
            while bytes.get(at) == Some(&b' ') {
                at += 1;
            }
            let kept = self.unquoted.len();
            let quoted = if bytes.get(at) == Some(&self.dialect.quote) {
                self.read_quoted(text, at + 1, is_last)
            } else {
                Quoted::Not
            };
            let (end, is_as_it_stands) = match quoted {
                Quoted::NeedsMore => return None,
                Quoted::Until(end) => {
                    self.quoted_fields += 1;
                    (end, false)
                }
                Quoted::Not => {
                    let end = self.end_of_field(bytes, at);
                    let field = &bytes[at..end];
                    let is_plain = !may_be_padded(field) && field.first() != Some(&b'=');
                    if !is_plain {
                        self.unquoted.truncate(kept);
                        self.unquoted.push_str(&text[at..end]);
                    }
                    (end, is_plain)
                }
            };
            // One too many is enough for a refusal.
            if row.len() <= MAX_COLUMNS {
                if !is_as_it_stands {
                    self.rewritten.push((row.len(), kept..self.unquoted.len()));
                }
                row.mark(at..end);
            }
            match &bytes[end..] {
                [] | [b'\r'] if !is_last => return None,
                [] => break end,
                [b'\r', b'\n', ..] => break end + 2,
                [b'\r' | b'\n', ..] => break end + 1,
                _ => at = end + 1,
            }
        };
        row.set_line(&text[..used]);
        for (column, range) in self.rewritten.drain(..) {
            let (field, origin) = unwrapped(trimmed(&self.unquoted[range]));
            row.set_text(column, field, origin);
        }
        Some(used)
    }

    /// Eight bytes at a time. Fields are too short for `memchr` to repay its call.
    #[inline]
    fn end_of_field(&self, bytes: &[u8], mut at: usize) -> usize {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        while let Some(word) = bytes[at..].first_chunk() {
            // The top bit of the first byte that is the wanted one, and perhaps of later bytes.
            let find = |wanted: u8| {
                let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(wanted));
                differences.wrapping_sub(ONES) & !differences & (ONES << 7)
            };
            match find(self.dialect.delimiter) | find(b'\n') | find(b'\r') {
                0 => at += 8,
                found => return at + found.trailing_zeros() as usize / 8,
            }
        }
        at + bytes[at..]
            .iter()
            .take_while(|byte| !self.ends(**byte))
            .count()
    }

    #[inline]
    fn ends(&self, byte: u8) -> bool {
        byte == self.dialect.delimiter || byte == b'\n' || byte == b'\r'
    }

    fn read_quoted(&mut self, text: &str, mut at: usize, is_last: bool) -> Quoted {
        let (
            bytes,
            Dialect {
                quote, has_escapes, ..
            },
        ) = (text.as_bytes(), self.dialect);
        let mut strays = 0;
        loop {
            let is_special = |byte: &u8| {
                *byte == quote || (has_escapes && *byte == b'\\') || (strays > 0 && *byte == b'\n')
            };
            let Some(length) = bytes[at..].iter().position(is_special) else {
                self.has_stray_quote = true;
                return if is_last {
                    Quoted::Not
                } else {
                    Quoted::NeedsMore
                };
            };
            self.unquoted.push_str(&text[at..at + length]);
            at += length + 1;
            match (bytes[at - 1], bytes.get(at).copied()) {
                (b'\n', _) => return Quoted::Not,
                (_, None) if !is_last => return Quoted::NeedsMore,
                (b'\\', Some(next)) if next == quote || next == b'\\' => {
                    self.unquoted.push(next.into());
                    at += 1;
                }
                (b'\\', _) => self.unquoted.push('\\'),
                (_, Some(next)) if next == quote && strays % 2 == 0 => {
                    self.unquoted.push(quote.into());
                    at += 1;
                }
                _ => {
                    let is_padding = |byte: &&u8| **byte == b' ' && !self.ends(b' ');
                    let end = at + bytes[at..].iter().take_while(is_padding).count();
                    if bytes.get(end).is_none_or(|byte| self.ends(*byte)) {
                        // Quotes within quotes come in pairs, as in `"a "b" c"`.
                        return if strays % 2 == 0 {
                            Quoted::Until(end)
                        } else {
                            Quoted::Not
                        };
                    }
                    self.unquoted.push(quote.into());
                    self.has_stray_quote = true;
                    strays += 1;
                }
            }
        }
    }
}

/// Exports write `="00123"` to keep a spreadsheet from dropping the zeros.
fn unwrapped(field: &str) -> (&str, Origin) {
    match field
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some("") => ("", Origin::Written),
        Some(text) if !text.contains('"') => (text, Origin::Literal),
        _ => (field, Origin::Written),
    }
}

//! Splits delimited text into rows. The `csv` crate hides blank lines, which row numbers count,
//! misses a quote that follows padding, and lets one stray quote swallow the rows after it.

use crate::MAX_COLUMNS;
use crate::row::{Origin, Row, trimmed};

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quote: u8,
    /// Whether `\"` stands for a quote.
    pub has_escapes: bool,
}

pub(super) struct Splitter {
    dialect: Dialect,
    ends_field: [bool; 256],
    unquoted: String,
    /// Of the last row.
    pub quoted_fields: usize,
    pub has_stray_quote: bool,
}

enum Quoted {
    /// Where the field ends. Its text is in `unquoted`.
    Until(usize),
    /// The quote was only a character.
    Not,
    NeedsMore,
}

impl Splitter {
    pub fn new(dialect: Dialect) -> Self {
        let mut ends_field = [false; 256];
        for byte in [dialect.delimiter, b'\n', b'\r'] {
            ends_field[usize::from(byte)] = true;
        }
        Self {
            dialect,
            ends_field,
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
        loop {
            while bytes.get(at) == Some(&b' ') {
                at += 1;
            }
            let quoted = if bytes.get(at) == Some(&self.dialect.quote) {
                self.read_quoted(text, at + 1, is_last)
            } else {
                Quoted::Not
            };
            let (field, end) = match quoted {
                Quoted::NeedsMore => return None,
                Quoted::Until(end) => {
                    self.quoted_fields += 1;
                    (self.unquoted.as_str(), end)
                }
                Quoted::Not => {
                    let length = bytes[at..].iter().position(|byte| self.ends(*byte));
                    let end = length.map_or(bytes.len(), |length| at + length);
                    (&text[at..end], end)
                }
            };
            // One too many is enough for a refusal.
            if row.len() <= MAX_COLUMNS {
                push(row, trimmed(field));
            }
            match &bytes[end..] {
                [] | [b'\r'] if !is_last => return None,
                [] => return Some(end),
                [b'\r', b'\n', ..] => return Some(end + 2),
                [b'\r' | b'\n', ..] => return Some(end + 1),
                _ => at = end + 1,
            }
        }
    }

    #[inline]
    fn ends(&self, byte: u8) -> bool {
        self.ends_field[usize::from(byte)]
    }

    fn read_quoted(&mut self, text: &str, mut at: usize, is_last: bool) -> Quoted {
        let (
            bytes,
            Dialect {
                quote, has_escapes, ..
            },
        ) = (text.as_bytes(), self.dialect);
        let mut strays = 0;
        self.unquoted.clear();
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
#[inline]
fn push(row: &mut Row, field: &str) {
    match field
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some("") => row.push("", Origin::Written),
        Some(text) if !text.contains('"') => row.push(text, Origin::Literal),
        _ => row.push(field, Origin::Written),
    }
}

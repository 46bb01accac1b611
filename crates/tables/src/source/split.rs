//! Splits delimited text into rows. The `csv` crate hides blank lines, which row numbers count,
//! misses a quote that follows padding, and lets one stray quote swallow the rows after it.

use std::ops::Range;

use crate::MAX_COLUMNS;
use crate::row::{ByteSet, Origin, Row, may_be_padded, trimmed};

const BLOCK_BYTES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: u8,
    pub quote: u8,
    /// Whether `\"` stands for a quote.
    pub has_escapes: bool,
}

pub(super) struct Splitter {
    dialect: Dialect,
    /// A field that opens or closes with none of these stands as it is.
    doubtful_first: ByteSet,
    doubtful_last: ByteSet,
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
        // Beside an empty field stand its ends, which are no padding.
        let is_end = |byte| byte != b' ' && [dialect.delimiter, b'\n', b'\r'].contains(&byte);
        let is_control = |byte| byte <= b' ' && !is_end(byte);
        Self {
            dialect,
            doubtful_first: ByteSet::from_fn(|byte| {
                is_control(byte)
                    || byte == dialect.quote
                    || matches!(byte, b'=' | 0xc2 | 0xe1..=0xe3 | 0xef)
            }),
            doubtful_last: ByteSet::from_fn(|byte| {
                is_control(byte)
                    || matches!(byte, 0x80..=0x8b | 0x9f | 0xa0 | 0xa8 | 0xa9 | 0xaf | 0xbf)
            }),
            rewritten: Vec::new(),
            unquoted: String::new(),
            quoted_fields: 0,
            has_stray_quote: false,
        }
    }

    /// Fills `row` from the start of `text`, and gives the bytes used. `None` if it needs more.
    pub fn split(&mut self, text: &str, is_last: bool, row: &mut Row) -> Option<usize> {
        let bytes = text.as_bytes();
        let mut at = 0;
        self.quoted_fields = 0;
        self.has_stray_quote = false;
        if bytes.is_empty() {
            return None;
        }
        self.unquoted.clear();
        self.rewritten.clear();
        let used = loop {
            let end = match self.mark_plain_fields(bytes, &mut at, row) {
                Some(end) => end,
                None => self.mark_field(text, at, is_last, row)?,
            };
            match &bytes[end..] {
                [] | [b'\r'] if !is_last => return None,
                [] => break end,
                [b'\r', b'\n', ..] => break end + 2,
                [b'\r' | b'\n', ..] => break end + 1,
                _ => at = end + 1,
            }
        };
        row.set_line(&text[..used]);
        for (column, range) in &self.rewritten {
            let (field, origin) = unwrapped(trimmed(&self.unquoted[range.clone()]));
            row.set_text(*column, field, origin);
        }
        Some(used)
    }

    /// The hot path. Gives the line's end, or leaves `at` on a field that needs a closer look.
    #[inline]
    fn mark_plain_fields(&self, bytes: &[u8], at: &mut usize, row: &mut Row) -> Option<usize> {
        if self.doubtful_first.has(*bytes.get(*at)?) {
            return None;
        }
        let mut base = *at;
        while row.len() + BLOCK_BYTES <= MAX_COLUMNS {
            let mut ends = self.ends_in(bytes[base..].first_chunk()?);
            while ends != 0 {
                let end = base + ends.trailing_zeros() as usize;
                if self.doubtful_first.has(bytes[*at])
                    || (self.doubtful_last.has(bytes[end.saturating_sub(1)])
                        && may_be_padded(&bytes[*at..end]))
                {
                    return None;
                }
                row.mark(*at..end);
                if bytes[end] != self.dialect.delimiter {
                    return Some(end);
                }
                *at = end + 1;
                ends &= ends - 1;
            }
            base += BLOCK_BYTES;
        }
        None
    }

    /// A bit for each byte that ends a field. The compiler makes vector comparisons of this.
    #[inline]
    fn ends_in(&self, block: &[u8; BLOCK_BYTES]) -> u64 {
        /// Brings the lowest bit of each byte into the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut flags = [0; BLOCK_BYTES];
        let delimiter = self.dialect.delimiter;
        for (flag, byte) in flags.iter_mut().zip(block) {
            *flag =
                u8::from(*byte == delimiter) | u8::from(*byte == b'\n') | u8::from(*byte == b'\r');
        }
        // Left to itself, it would take the comparisons apart again to fit the words below.
        let (words, _) = std::hint::black_box(&flags).as_chunks();
        words.iter().rfold(0, |ends, word| {
            (ends << 8) | (u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56)
        })
    }

    /// Gives the field's end, or `None` if it needs more.
    fn mark_field(
        &mut self,
        text: &str,
        mut at: usize,
        is_last: bool,
        row: &mut Row,
    ) -> Option<usize> {
        let bytes = text.as_bytes();
        while bytes.get(at) == Some(&b' ') {
            at += 1;
        }
        let kept = self.unquoted.len();
        let quoted = if bytes.get(at) == Some(&self.dialect.quote) {
            self.read_quoted(text, at + 1, is_last)
        } else {
            Quoted::Not
        };
        let is_plain = |field: &[u8]| !may_be_padded(field) && field.first() != Some(&b'=');
        let (end, as_it_stands) = match quoted {
            Quoted::NeedsMore => return None,
            Quoted::Until(end) => {
                self.quoted_fields += 1;
                let inside = at + 1..end - 1;
                let is_unchanged = inside.len() == self.unquoted.len() - kept;
                (
                    end,
                    Some(inside).filter(|it| is_unchanged && is_plain(&bytes[it.clone()])),
                )
            }
            Quoted::Not => {
                let end = self.end_of_field(bytes, at);
                let as_it_stands = is_plain(&bytes[at..end]).then_some(at..end);
                if as_it_stands.is_none() {
                    self.unquoted.truncate(kept);
                    self.unquoted.push_str(&text[at..end]);
                }
                (end, as_it_stands)
            }
        };
        // One too many is enough for a refusal.
        if row.len() <= MAX_COLUMNS {
            if as_it_stands.is_none() {
                self.rewritten.push((row.len(), kept..self.unquoted.len()));
            }
            row.mark(as_it_stands.unwrap_or(at..end));
        }
        Some(end)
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

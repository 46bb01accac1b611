//! What one cell may mean. Where it can mean two things both are kept, and its column decides.

mod moment;
mod number;

pub(crate) use self::moment::{DAY, DAY_FIRST, MONTH_FIRST, Moment, midnight, spell_moment};
pub(crate) use self::number::{Amount, COMMA, Number, POINT, POWERS_OF_TEN, plain};
use crate::row::{Cell, Origin};

/// No number or date is longer.
const MAX_TYPED_BYTES: usize = 64;
/// Likewise for what a file itself calls a number. A sample keeps this much of a cell.
pub(crate) const MAX_STORED_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Null,
    /// A dash or a spreadsheet's error: missing among numbers, and text among text.
    Placeholder,
    Boolean(bool),
    Number(Number),
    Moment(Moment),
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Boolean,
    Number,
    Moment,
    Text,
}

impl Class {
    pub const TYPED: [Self; 3] = [Self::Boolean, Self::Number, Self::Moment];
}

impl Reading {
    /// `scale` is the power of ten that the column's bare numbers are in.
    #[inline]
    pub fn of(cell: Cell, scale: i32) -> Self {
        match cell.origin {
            Origin::Written => Self::of_text(cell.text, scale),
            Origin::Literal => Self::Text,
            Origin::Number => number::stored(cell.text, None).map_or(Self::Text, Self::Number),
            Origin::Fraction => {
                number::stored(cell.text, Some("%")).map_or(Self::Text, Self::Number)
            }
        }
    }

    #[inline]
    pub fn of_text(text: &str, scale: i32) -> Self {
        match number::plain(text.as_bytes()) {
            Some(number) => Self::Number(number),
            None if text.is_empty() => Self::Null,
            None => Self::of_other_text(text, scale),
        }
    }

    /// For a column that is text whatever this cell holds.
    #[inline]
    pub fn among_text(text: &str) -> Self {
        Self::of_word(text)
            .filter(|word| !word.is_typed())
            .unwrap_or(Self::Text)
    }

    #[inline]
    fn of_word(text: &str) -> Option<Self> {
        Some(match text {
            // Those of pandas.
            "" | "NA" | "N/A" | "n/a" | "NULL" | "null" | "NaN" | "nan" | "-NaN" | "-nan"
            | "None" | "<NA>" | "#N/A" | "#N/A N/A" | "#NA" | "1.#IND" | "-1.#IND" | "1.#QNAN"
            | "-1.#QNAN" => Self::Null,
            "-" | "--" | "---" | "–" | "—" | "——" | "－" | "/" | ".." | "\\N" | "#DIV/0!"
            | "#VALUE!" | "#REF!" | "#NAME?" | "#NUM!" | "#NULL!" => Self::Placeholder,
            "true" | "True" | "TRUE" => Self::Boolean(true),
            "false" | "False" | "FALSE" => Self::Boolean(false),
            "inf" | "-inf" | "Inf" | "-Inf" | "Infinity" | "-Infinity" => {
                number::stored(text, None).map_or(Self::Text, Self::Number)
            }
            _ => return None,
        })
    }

    #[inline(never)]
    pub fn of_other_text(text: &str, scale: i32) -> Self {
        if let Some(word) = Self::of_word(text) {
            return word;
        }
        match text {
            _ if text.len() > MAX_TYPED_BYTES => Self::Text,
            _ if !text.is_ascii() && text.contains(is_wide_digit) => {
                Self::of_text(narrowed(text, &mut [0; MAX_TYPED_BYTES]), scale)
            }
            _ if !text.bytes().any(|byte| byte.is_ascii_digit()) => Self::Text,
            _ => match moment::read(text) {
                Some(moment) => Self::Moment(moment),
                None => number::decorated(text, scale).map_or(Self::Text, Self::Number),
            },
        }
    }

    /// `None` where a value is missing.
    pub fn class(&self) -> Option<Class> {
        match self {
            Self::Null | Self::Placeholder => None,
            Self::Boolean(_) => Some(Class::Boolean),
            Self::Number(_) => Some(Class::Number),
            Self::Moment(_) => Some(Class::Moment),
            Self::Text => Some(Class::Text),
        }
    }

    pub fn is_typed(&self) -> bool {
        self.class().is_some_and(|class| class != Class::Text)
    }
}

fn is_wide_digit(letter: char) -> bool {
    ('０'..='９').contains(&letter)
}

/// With ASCII in place of the full-width forms that East Asian keyboards type.
fn narrowed<'a>(text: &str, buffer: &'a mut [u8]) -> &'a str {
    let mut length = 0;
    for letter in text.chars() {
        let narrow = match letter {
            '！'..='～' => char::from_u32(u32::from(letter) - 0xfee0),
            _ => None,
        };
        length += narrow
            .unwrap_or(letter)
            .encode_utf8(&mut buffer[length..])
            .len();
    }
    str::from_utf8(&buffer[..length]).unwrap_or_default()
}

/// Whether a spreadsheet might run this text.
pub(crate) fn looks_like_formula(text: &str) -> bool {
    match text.as_bytes() {
        [b'=', _, ..] => true,
        [b'+' | b'-' | b'@', next, rest @ ..] => {
            *next != b' ' && rest.iter().any(|byte| b"(|!+*".contains(byte))
        }
        _ => false,
    }
}

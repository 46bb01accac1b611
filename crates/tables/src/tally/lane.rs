//! The hot path. Once a column has shown what it holds, a cell of that shape can change only a
//! count, a range and a sum, so it is read eight bytes at a time and not weighed against others.

use super::{Bounds, SAMPLE_VALUES, SAMPLED_CELLS, Tally};
use crate::cell::{Amount, COMMA, Class, POINT, POWERS_OF_TEN, midnight, plain};
use crate::row::{ByteSet, RawCell};

const ONES: u64 = u64::from_le_bytes([1; 8]);
/// What opens a marker for a missing value, a dash or a formula.
const MAY_OPEN_MORE_THAN_TEXT: ByteSet = ByteSet::of(b"Nn<#1-/.\\=+@\xe2\xef");

#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    Unknown,
    Whole,
    Real,
    /// `2024-06-15`, as the number 20240615.
    Date,
    Boolean,
    Text,
}

pub(crate) struct Lane {
    pattern: Pattern,
    /// The cell of the row in hand, which may yet prove to be no data. NaN if there is none.
    held: f64,
    count: u64,
    least: f64,
    most: f64,
    sum: f64,
}

impl Lane {
    pub fn after(tally: &Tally) -> Self {
        Self {
            pattern: pattern_of(tally),
            held: f64::NAN,
            count: 0,
            least: f64::INFINITY,
            most: f64::NEG_INFINITY,
            sum: 0.0,
        }
    }

    /// Whether the cell needs no other reading.
    #[inline]
    pub fn hold(&mut self, cell: RawCell) -> bool {
        let value = match self.pattern {
            _ if !cell.is_written => None,
            Pattern::Text => {
                let is_empty = cell.bytes.is_empty();
                let is_doubtful = MAY_OPEN_MORE_THAN_TEXT.has(cell.word.to_le_bytes()[0]);
                (!is_doubtful).then_some([0.0, f64::NAN][usize::from(is_empty)])
            }
            _ if cell.bytes.is_empty() => Some(f64::NAN),
            Pattern::Whole => number(cell, false),
            Pattern::Real => number(cell, true),
            Pattern::Date => date(cell),
            Pattern::Boolean => is_boolean(cell).then_some(0.0),
            Pattern::Unknown => None,
        };
        self.held = value.unwrap_or(f64::NAN);
        value.is_some()
    }

    pub fn is_text(&self) -> bool {
        self.pattern == Pattern::Text
    }

    pub fn holds(&self, class: Class) -> bool {
        !self.held.is_nan() && self.class() == class
    }

    /// Counts the cell that is held. A comparison with NaN is false, so none of this branches.
    #[inline]
    pub fn keep(&mut self) {
        let held = self.held;
        self.count += u64::from(!held.is_nan());
        self.least = if held < self.least { held } else { self.least };
        self.most = if held > self.most { held } else { self.most };
        self.sum += f64::from_bits(held.to_bits() * u64::from(!held.is_nan()));
    }

    fn class(&self) -> Class {
        match self.pattern {
            Pattern::Whole | Pattern::Real => Class::Number,
            Pattern::Date => Class::Moment,
            Pattern::Boolean => Class::Boolean,
            Pattern::Text | Pattern::Unknown => Class::Text,
        }
    }

    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "these are whole numbers of at most 15 digits, and dates are positive"
    )]
    pub fn merge_into(&self, tally: &mut Tally) {
        if self.count == 0 {
            return;
        }
        tally.classes[self.class() as usize].0 += self.count;
        let range = [self.least, self.most];
        let marks: &[usize] = match self.pattern {
            Pattern::Whole => &[POINT, COMMA],
            Pattern::Real => &[POINT],
            _ => &[],
        };
        for mark in marks {
            let seen = &mut tally.numbers.by_mark[*mark];
            seen.all.merge(self.count, range);
            seen.sum += self.sum;
            if self.pattern == Pattern::Whole {
                seen.whole.merge(self.count, range.map(|end| end as i64));
            }
        }
        let micros = |date: u32| midnight(date / 10_000, date / 100 % 100, date % 100);
        if self.pattern == Pattern::Date
            && let [Some(least), Some(most)] = range.map(|end| micros(end as u32))
        {
            for seen in &mut tally.moments.by_order {
                seen.merge(self.count, [least, most]);
            }
        }
    }
}

impl<T: Copy + PartialOrd> Bounds<T> {
    fn merge(&mut self, count: u64, [least, most]: [T; 2]) {
        let count = self.count + count;
        self.add(least);
        self.add(most);
        self.count = count;
    }
}

fn pattern_of(tally: &Tally) -> Pattern {
    let class = if tally.is_surely_text {
        Some(Class::Text)
    } else {
        tally.usual_class()
    };
    let is_sampled =
        |class: &Class| tally.samples.len() == SAMPLE_VALUES || tally.count(*class) > SAMPLED_CELLS;
    let [point, comma] = &tally.numbers.by_mark;
    let numbers = tally.count(Class::Number);
    match class.filter(is_sampled) {
        // Neither an integer nor a decimal comma is still in question.
        Some(Class::Number)
            if point.all.count == numbers && point.whole.count.max(comma.all.count) < numbers =>
        {
            Pattern::Real
        }
        Some(Class::Number) => Pattern::Whole,
        Some(Class::Moment) => Pattern::Date,
        Some(Class::Boolean) => Pattern::Boolean,
        Some(Class::Text) => Pattern::Text,
        None => Pattern::Unknown,
    }
}

/// The top bit of each byte above 9.
#[inline]
fn non_digits(values: u64) -> u64 {
    (values.wrapping_add(ONES * 0x76) | values) & (ONES << 7)
}

/// Eight digits' values, the first in the lowest byte. Neighbours join in twos, fours and eights.
#[inline]
fn joined(digits: u64) -> u32 {
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

/// What [`plain`] accepts, without a loop whose length the processor would have to guess.
#[inline(always)]
#[expect(clippy::inline_always, reason = "half of it falls away for an integer")]
fn number(cell: RawCell, may_have_point: bool) -> Option<f64> {
    if cell.bytes.len() > 8 {
        return long_number(cell.bytes, may_have_point);
    }
    let minus = usize::from(cell.word.to_le_bytes()[0] == b'-');
    let length = cell.bytes.len() - minus;
    let values = (cell.word >> (8 * minus)) ^ (ONES * u64::from(b'0'));
    let [first, second, ..] = values.to_le_bytes();
    if first > 9 || (first == 0 && second <= 9) {
        return None;
    }
    let mut digits = values << (8 * (8 - length));
    let others = non_digits(digits);
    let size = if others == 0 {
        f64::from(joined(digits))
    } else {
        let place = others.trailing_zeros() as usize / 8;
        let is_point = (digits >> (8 * place)) & 0xff == u64::from(b'.' ^ b'0');
        if !(may_have_point && is_point && others.is_power_of_two()) {
            return None;
        }
        let before = (others >> 7) - 1;
        digits = ((digits & before) << 8) | (digits & (!before << 8));
        f64::from(joined(digits)) / POWERS_OF_TEN[7 - place]
    };
    Some(if minus == 1 { -size } else { size })
}

fn long_number(bytes: &[u8], may_have_point: bool) -> Option<f64> {
    let amount = plain(bytes)?.by_mark[POINT]?;
    (may_have_point || matches!(amount, Amount::Whole(_))).then(|| amount.real())
}

/// A leap day is left to the calendar.
#[inline]
fn date(cell: RawCell) -> Option<f64> {
    const DAYS: [u32; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let &[_, _, _, _, b'-', _, _, b'-', tens, ones] = cell.bytes else {
        return None;
    };
    let (year, month) = (cell.word & 0xffff_ffff, (cell.word >> 40) & 0xffff);
    let day = u64::from(u16::from_le_bytes([tens, ones]));
    let digits = (year | month << 32 | day << 48) ^ (ONES * u64::from(b'0'));
    let date = joined(digits);
    let days = DAYS.get((date / 100 % 100) as usize)?;
    (non_digits(digits) == 0 && date >= 10_000 && (1..=*days).contains(&(date % 100)))
        .then(|| f64::from(date))
}

#[inline]
fn is_boolean(cell: RawCell) -> bool {
    const WORDS: [[&[u8; 8]; 3]; 2] = [
        [b"true\0\0\0\0", b"True\0\0\0\0", b"TRUE\0\0\0\0"],
        [b"false\0\0\0", b"False\0\0\0", b"FALSE\0\0\0"],
    ];
    WORDS
        .get(cell.bytes.len().wrapping_sub(4))
        .is_some_and(|words| words.iter().any(|it| u64::from_le_bytes(**it) == cell.word))
}

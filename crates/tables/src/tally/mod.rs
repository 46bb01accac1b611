//! What a column's cells have been so far, under each way of reading them.

mod lane;

pub(crate) use self::lane::Lane;
use fumehood_types::text::shortened;

use crate::cell::{
    Amount, COMMA, Class, DAY, MAX_STORED_BYTES, Moment, Number, POINT, Reading,
    looks_like_formula, plain,
};
use crate::row::{Cell, Origin, Row};

const SAMPLE_VALUES: usize = 5;
/// A column with few distinct values would otherwise be compared to its end.
const SAMPLED_CELLS: u64 = 10_000;
/// With this much text, nobody wonders why a column has no other type.
const SURELY_TEXT: u64 = 1000;
/// So only text is ever cut.
const MAX_SAMPLE_CHARACTERS: usize = MAX_STORED_BYTES;

/// A cell that outlives its row.
#[derive(Clone, PartialEq)]
pub(crate) struct Sample(String, Origin);

impl Sample {
    pub fn of(cell: Cell) -> Self {
        Self(shortened(cell.text, MAX_SAMPLE_CHARACTERS), cell.origin)
    }

    pub fn cell(&self) -> Cell<'_> {
        Cell {
            text: &self.0,
            origin: self.1,
        }
    }
}

/// The least and the greatest of some values.
#[derive(Clone, Copy, Default)]
pub(crate) struct Bounds<T> {
    pub count: u64,
    pub least: T,
    pub most: T,
}

impl<T: Copy + PartialOrd> Bounds<T> {
    #[inline]
    fn add(&mut self, value: T) {
        if self.count == 0 || value < self.least {
            self.least = value;
        }
        if self.count == 0 || value > self.most {
            self.most = value;
        }
        self.count += 1;
    }
}

#[derive(Clone, Default)]
pub(crate) struct Amounts {
    pub all: Bounds<f64>,
    pub whole: Bounds<i64>,
    sum: f64,
    sum_at_last_total: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Numbers {
    pub by_mark: [Amounts; 2],
    /// The sign in a cell such as `1,234`, which reads both ways.
    pub doubtful_mark: Option<usize>,
    pub unit: Option<&'static str>,
    pub with_unit: u64,
    pub units_differ: bool,
    pub scaled: u64,
}

#[derive(Clone, Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a separate observation"
)]
pub(crate) struct Moments {
    pub by_order: [Bounds<i64>; 2],
    pub orders_differ: bool,
    pub has_times: bool,
    pub was_shifted: bool,
    pub has_short_year: bool,
    pub is_dotted: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    /// By [`Class`]: how many cells, and the row of the first.
    classes: [(u64, u64); 4],
    is_surely_text: bool,
    pub placeholders: u64,
    /// Such as `NA`.
    pub null_markers: u64,
    pub formulas: u64,
    /// Text that is all digits, such as `00123`.
    pub identifiers: u64,
    pub numbers: Numbers,
    pub moments: Moments,
    pub samples: Vec<Sample>,
}

impl Tally {
    pub fn count(&self, class: Class) -> u64 {
        self.classes[class as usize].0
    }

    pub fn first_row(&self, class: Class) -> u64 {
        self.classes[class as usize].1
    }

    pub fn values(&self) -> u64 {
        self.classes.iter().map(|(count, _)| count).sum()
    }

    /// The type that most values have, unless that is text.
    pub fn usual_class(&self) -> Option<Class> {
        Class::TYPED
            .into_iter()
            .find(|class| self.count(*class) * 2 > self.values())
    }

    /// Reads and adds in one step.
    #[inline]
    pub fn read_and_add(&mut self, row: &Row, column: usize, scale: i32) {
        let cell = row.cell(column);
        if cell.origin != Origin::Written {
            self.add(row, column, &Reading::of(cell, scale));
        } else if self.is_surely_text {
            self.add(row, column, &Reading::among_text(cell.text));
        } else if let Some(number) = plain(cell.text.as_bytes()) {
            self.numbers.add(&number);
            self.count_in(Class::Number, row, column);
        } else {
            self.add(row, column, &Reading::of_other_text(cell.text, scale));
            self.is_surely_text = self.count(Class::Text) > SURELY_TEXT
                && self.count(Class::Text) * 2 > self.values();
        }
    }

    pub fn add(&mut self, row: &Row, column: usize, reading: &Reading) {
        match reading {
            Reading::Placeholder => self.placeholders += 1,
            Reading::Number(number) => self.numbers.add(number),
            Reading::Moment(moment) => self.moments.add(moment),
            Reading::Text => {
                let cell = row.cell(column);
                self.formulas += u64::from(looks_like_formula(cell.text));
                self.identifiers += u64::from(cell.text.bytes().all(|byte| byte.is_ascii_digit()));
            }
            Reading::Null => self.null_markers += u64::from(row.has(column)),
            Reading::Boolean(_) => {}
        }
        if let Some(class) = reading.class() {
            self.count_in(class, row, column);
        }
    }

    #[inline]
    fn count_in(&mut self, class: Class, row: &Row, column: usize) {
        let (count, first_row) = &mut self.classes[class as usize];
        if *count == 0 {
            *first_row = row.number;
        }
        *count += 1;
        if self.samples.len() < SAMPLE_VALUES && *count <= SAMPLED_CELLS {
            self.sample(row.cell(column));
        }
    }

    #[cold]
    fn sample(&mut self, cell: Cell) {
        if self.samples.iter().all(|sample| sample.0 != cell.text) {
            let sample = Sample::of(cell);
            if !self.samples.contains(&sample) {
                self.samples.push(sample);
            }
        }
    }

    /// Whether this is the sum of the rows so far or of those since the last total, give or take
    /// rounding.
    pub fn adds_up_to(&self, number: &Number) -> bool {
        // Under a mark that fits fewer of the cells, the sum is of some rows only.
        let [point, comma] = &self.numbers.by_mark;
        let most = point.all.count.max(comma.all.count);
        number
            .by_mark
            .iter()
            .zip(&self.numbers.by_mark)
            .filter(|(_, seen)| seen.all.count == most)
            .any(|(amount, seen)| {
                let is_near =
                    |sum: f64| amount.is_some_and(|it| (it.real() - sum).abs() < sum.abs() * 1e-3);
                is_near(seen.sum) || is_near(seen.sum - seen.sum_at_last_total)
            })
    }

    pub fn start_group(&mut self) {
        for amounts in &mut self.numbers.by_mark {
            amounts.sum_at_last_total = amounts.sum;
        }
    }
}

impl Numbers {
    #[inline(always)]
    #[expect(
        clippy::inline_always,
        reason = "most of it falls away for a plain number"
    )]
    fn add(&mut self, number: &Number) {
        for (amount, seen) in number.by_mark.iter().zip(&mut self.by_mark) {
            if let Some(amount) = amount {
                seen.all.add(amount.real());
                seen.sum += amount.real();
                if let Amount::Whole(whole) = amount {
                    seen.whole.add(*whole);
                }
            }
        }
        if let [Some(point), Some(comma)] = number.by_mark
            && point != comma
        {
            let is_point = point.real().abs() < comma.real().abs();
            self.doubtful_mark = Some(if is_point { POINT } else { COMMA });
        }
        if let Some(unit) = number.unit {
            self.with_unit += 1;
            let first = *self.unit.get_or_insert(unit);
            let is_yuan = |unit| matches!(unit, "¥" | "元" | "CNY" | "RMB");
            self.units_differ |= first != unit && !(is_yuan(first) && is_yuan(unit));
        }
        self.scaled += u64::from(number.is_scaled);
    }
}

impl Moments {
    fn add(&mut self, moment: &Moment) {
        for (micros, seen) in moment.by_order.iter().zip(&mut self.by_order) {
            if let Some(micros) = micros {
                seen.add(*micros);
                self.has_times |= micros % DAY != 0;
            }
        }
        self.orders_differ |= moment.by_order[0] != moment.by_order[1];
        self.was_shifted |= moment.was_shifted;
        self.has_short_year |= moment.has_short_year;
        self.is_dotted |= moment.is_dotted;
    }
}

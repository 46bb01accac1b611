//! A column has a type only if every value fits it, so that nothing is lost by conversion.

use fumehood_types::{
    ColumnType, DateOrder, DecimalMark, InspectOptions, Inspection, Message, msg,
};

use super::TypedColumn;
use crate::cell::{COMMA, Class, DAY_FIRST, MONTH_FIRST, POINT};
use crate::report::warn_of;
use crate::tally::Tally;

/// How the file writes numbers and dates, for columns that do not show it themselves.
pub(super) struct Conventions {
    chosen_mark: Option<usize>,
    chosen_order: Option<usize>,
    shown_mark: Option<usize>,
    shown_order: Option<usize>,
    has_commas: bool,
    has_semicolons: bool,
}

/// Under which of the two readings every cell has a value.
fn marks(tally: &Tally) -> [bool; 2] {
    tally
        .numbers
        .by_mark
        .each_ref()
        .map(|seen| seen.all.count == tally.values())
}

fn orders(tally: &Tally) -> [bool; 2] {
    tally
        .moments
        .by_order
        .map(|seen| seen.count == tally.values())
}

fn only(ways: [bool; 2]) -> Option<usize> {
    (ways[0] != ways[1]).then_some(usize::from(ways[1]))
}

impl Conventions {
    pub fn of(tallies: &[Tally], options: &InspectOptions, delimiter: Option<&str>) -> Self {
        let shown = |ways: fn(&Tally) -> [bool; 2]| {
            only([0, 1].map(|way| tallies.iter().any(|tally| only(ways(tally)) == Some(way))))
        };
        Self {
            chosen_mark: options.decimal_mark.map(|mark| match mark {
                DecimalMark::Point => POINT,
                DecimalMark::Comma => COMMA,
            }),
            chosen_order: options.date_order.map(|order| match order {
                DateOrder::DayFirst => DAY_FIRST,
                DateOrder::MonthFirst => MONTH_FIRST,
            }),
            shown_mark: shown(marks),
            shown_order: shown(orders),
            has_commas: delimiter == Some(","),
            has_semicolons: delimiter == Some(";"),
        }
    }

    pub fn give_type(&self, column: &mut TypedColumn, inspection: &mut Inspection) {
        let tally = &column.tally;
        let mut warn = |code: &str, text: Message| warn_of(inspection, &column.name, code, text);
        if tally.formulas > 0 {
            let count = tally.formulas;
            warn("formula_like", msg!("table-formula-like", count));
        }
        let Some(class) = tally.usual_class() else {
            return;
        };
        let others = tally.values() - tally.count(class);
        if others > 0 {
            if others != tally.identifiers {
                warn("mixed_types", mixture(tally, class, others));
            }
            return;
        }
        let typed = match class {
            Class::Number => self.number_type(tally, column.scale, &mut warn),
            Class::Moment => self.moment_type(tally, &mut warn),
            _ => Some((ColumnType::Boolean, 0)),
        };
        if let Some(typed) = typed {
            if tally.placeholders > 0 {
                let count = tally.placeholders;
                warn("placeholders", msg!("table-placeholders", count));
            }
            (column.kind, column.way) = typed;
        }
    }

    fn number_type(
        &self,
        tally: &Tally,
        scale: i32,
        warn: &mut impl FnMut(&str, Message),
    ) -> Option<(ColumnType, usize)> {
        let numbers = &tally.numbers;
        let fitting = marks(tally);
        if numbers.units_differ {
            warn("mixed_units", msg!("table-mixed-units"));
            return None;
        } else if fitting == [false; 2] {
            warn("mixed_types", msg!("table-mixed-marks"));
            return None;
        }
        let mark = match (only(fitting), numbers.doubtful_mark) {
            (Some(mark), _) => mark,
            (None, None) => POINT,
            (None, Some(sign)) => self
                .chosen_mark
                .unwrap_or_else(|| self.guess_mark(sign, warn)),
        };
        if numbers.unit == Some("%") && numbers.with_unit < tally.values() {
            warn("mixed_units", msg!("table-percentages"));
        }
        if numbers.scaled > 0 {
            let target = if scale == 0 {
                msg!("table-multiplied")
            } else {
                msg!("table-converted")
            };
            warn("scaled_numbers", msg!("table-scaled", target));
        }
        let is_whole = numbers.by_mark[mark].whole.count == tally.values();
        Some((
            if is_whole {
                ColumnType::Integer
            } else {
                ColumnType::Number
            },
            mark,
        ))
    }

    /// For a column in which `sign` is always followed by three digits.
    fn guess_mark(&self, sign: usize, warn: &mut impl FnMut(&str, Message)) -> usize {
        let shown = self
            .shown_mark
            .filter(|mark| *mark == POINT || !self.has_commas);
        let mark = shown.unwrap_or(if self.has_semicolons { sign } else { POINT });
        let is_plain = sign == POINT && mark == POINT && !self.has_semicolons;
        let is_shown = shown.is_some() && (mark == COMMA) == self.has_semicolons;
        if !is_plain && !is_shown {
            let name = if sign == POINT { "point" } else { "comma" };
            let role = if sign == mark {
                msg!("table-decimal-mark")
            } else {
                msg!("table-separator")
            };
            warn(
                "ambiguous_numbers",
                msg!("table-ambiguous-numbers", name, role),
            );
        }
        mark
    }

    fn moment_type(
        &self,
        tally: &Tally,
        warn: &mut impl FnMut(&str, Message),
    ) -> Option<(ColumnType, usize)> {
        let moments = &tally.moments;
        let fitting = orders(tally);
        if fitting == [false; 2] {
            warn("mixed_types", msg!("table-mixed-orders"));
            return None;
        }
        let usual = if moments.is_dotted || self.has_semicolons {
            DAY_FIRST
        } else {
            MONTH_FIRST
        };
        let order = only(fitting)
            .or(self.chosen_order)
            .or(self.shown_order)
            .unwrap_or(usual);
        let name = if order == DAY_FIRST {
            msg!("table-day-first")
        } else {
            msg!("table-month-first")
        };
        match self.chosen_order {
            None if moments.orders_differ && fitting == [true; 2] => {
                warn("ambiguous_dates", msg!("table-ambiguous-dates", name));
            }
            Some(chosen) if chosen != order => {
                warn("date_order_ignored", msg!("table-order-ignored", name));
            }
            _ => {}
        }
        if moments.has_short_year {
            warn("short_years", msg!("table-short-years"));
        }
        if moments.was_shifted {
            warn("time_zone", msg!("table-offsets"));
        }
        Some((
            if moments.has_times {
                ColumnType::Datetime
            } else {
                ColumnType::Date
            },
            order,
        ))
    }
}

fn mixture(tally: &Tally, usual: Class, others: u64) -> Message {
    let classes = Class::TYPED.into_iter().chain([Class::Text]);
    let odd = classes.filter(|class| *class != usual && tally.count(*class) > 0);
    let row = odd.map(|class| tally.first_row(class)).min().unwrap_or(0);
    let what = match usual {
        Class::Number => "numbers",
        Class::Moment => "dates",
        _ => "booleans",
    };
    msg!("table-mixed-types", what, others, row)
}

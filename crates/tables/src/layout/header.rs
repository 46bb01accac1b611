//! Telling the header from the titles above it and the data below.

use std::ops::Range;

use fumehood_content::MergedCells;

use crate::cell::{Amount, Class, POINT, Reading};
use crate::row::Row;
use crate::source::Source;
use crate::units::{is_unit, is_unit_label};
use crate::words::{is_caption, opens_note, says_unknown};

const MAX_LEVELS: usize = 3;
const MAX_TITLES_AHEAD: usize = 20;

/// The first rows that hold anything.
pub(super) struct Head<'a> {
    rows: &'a [Row],
    merged: &'a [MergedCells],
    is_delimited: bool,
    /// Of a usual row: its cells, and those that are filled.
    pub length: usize,
    filled: usize,
}

impl<'a> Head<'a> {
    pub fn new(rows: &'a [Row], source: &'a dyn Source) -> Self {
        // Titles and notes may outnumber a short table's rows, so lone cells get less say.
        let is_plural = |row: &&Row| row.filled() > 1 && !row.cell(0).text.starts_with('#');
        let plural = rows.iter().filter(is_plural).count();
        let heeds_all = plural < 2 || plural * 5 < rows.len();
        let median = |measure: fn(&Row) -> usize| {
            let heeded = rows.iter().filter(|row| heeds_all || is_plural(row));
            let mut measures: Vec<_> = heeded.map(measure).collect();
            measures.sort_unstable();
            measures.get(measures.len() / 2).copied().unwrap_or(0)
        };
        Self {
            rows,
            merged: source.merged_cells(),
            is_delimited: source.is_delimited(),
            length: median(Row::len),
            filled: median(Row::filled),
        }
    }

    /// Indexes of the header's rows. Without a header it is empty, and starts at the data.
    pub fn find_header(&self) -> Range<usize> {
        let first = (0..self.rows.len())
            .find(|index| !self.is_title(*index))
            .unwrap_or(0);
        let classes = classes(&self.rows[first + 1..]);
        if is_data(&self.rows[first], &classes, &self.rows[first + 1..]) {
            // A header with most of its names missing looks like a title.
            let above = first.checked_sub(1).filter(|above| {
                let row = &self.rows[*above];
                let is_in_line =
                    row.extent() == self.rows[first].extent() && row.first_filled() > 0;
                self.adjoins_next(*above) && is_in_line && !has_caption(row)
            });
            return above.unwrap_or(first)..first;
        }
        let mut header = first..first + 1;
        while header.len() < MAX_LEVELS && self.continues_below(header.end - 1) {
            header.end += 1;
        }
        while header.len() < MAX_LEVELS && header.start > 0 && self.groups_next(header.start - 1) {
            header.start -= 1;
        }
        header
    }

    fn is_title(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let next = self.rows.get(index + 1);
        let filled = row.filled();
        if filled >= self.filled {
            let is_comment = row.cell(0).text.starts_with('#') && row.len() != self.length;
            // Over a narrow table, a title or `Date:,today` is as wide as the header.
            let stands_apart = !self.adjoins_next(index) && index + 2 < self.rows.len();
            let precedes_names = next.is_some_and(|next| {
                next.filled() >= self.filled && names_columns(next, &self.rows[index + 2..])
            });
            return is_comment || (precedes_names && (stands_apart || has_caption(row)));
        }
        let is_sparse = filled * 2 <= self.filled
            && (filled == 1
                || next.is_some_and(is_all_text)
                || !names_columns(row, &self.rows[index + 1..]));
        is_sparse || opens_note(row.cell(row.first_filled()).text) || self.yields_to_names(index)
    }

    /// Whether the next fuller row names the columns, and is no lower level of this one.
    fn yields_to_names(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let mut below = (index + 1..self.rows.len()).take(MAX_TITLES_AHEAD);
        below
            .find(|at| self.rows[*at].filled() > row.filled())
            .is_some_and(|at| {
                let fuller = &self.rows[at];
                let is_short = self.is_delimited && row.len() + 1 < self.length;
                let may_be_level = fuller.number == row.number + 1
                    && ((!is_short && row.extent() > row.filled())
                        || !fuller.has(row.first_filled())
                        || fuller.cell(0).text == row.cell(0).text);
                !may_be_level && names_columns(fuller, &self.rows[at + 1..])
            })
    }

    /// Whether this row has only known units or dashes, and the units over numbers or dates.
    pub fn gives_units(&self, index: usize) -> bool {
        if index == 0 || index + 1 >= self.rows.len() || !self.adjoins_next(index - 1) {
            return false;
        }
        let row = &self.rows[index];
        let body = &self.rows[index + 1..];
        let classes = classes(body);
        let gives_unit = |column: &usize| {
            let text = row.cell(*column).text;
            classes.get(*column).is_some_and(Option::is_some)
                && reading(row, *column) == Reading::Text
                && is_unit(text)
                && body.iter().all(|below| below.cell(*column).text != text)
        };
        let key = body[0].first_filled();
        let is_labelled = is_unit_label(row.cell(key).text);
        let is_silent =
            |column| reading(row, column).class().is_none() || (column == key && is_labelled);
        let is_dash = |column| {
            !row.has(column)
                || (reading(row, column) == Reading::Placeholder
                    && classes.get(column) == Some(&Some(Class::Number)))
        };
        // A row of data would have its key, so with that cell filled it takes more.
        let least = if row.has(key) && !is_labelled {
            2
        } else {
            usize::from(!(0..row.len()).all(is_dash))
        };
        (0..row.len()).all(|column| is_silent(column) || gives_unit(&column))
            && (0..row.len()).filter(gives_unit).count() >= least
    }

    fn adjoins_next(&self, index: usize) -> bool {
        self.rows
            .get(index + 1)
            .is_some_and(|next| next.number == self.rows[index].number + 1)
    }

    /// Whether the row after this header row is a lower level of it.
    fn continues_below(&self, index: usize) -> bool {
        if !self.adjoins_next(index) || index + 2 >= self.rows.len() {
            return false;
        }
        let upper = &self.rows[index];
        let lower = &self.rows[index + 1];
        let body = &self.rows[index + 2..];
        if upper.says_the_same_as(lower)
            || (upper.filled() >= self.filled && self.gives_units(index + 1))
        {
            return false;
        }
        let classes = classes(body);
        let has_gaps = (1..lower.extent()).any(|column| joins_group(upper, lower, column));
        let is_years =
            has_gaps && !upper.has(lower.extent() - 1) && is_numbered(lower, &classes, body);
        let divides = || names_over_typed(lower, &classes) > 0 && only_divides(upper, lower);
        is_years
            || (has_gaps
                && is_all_text(lower)
                && (self.has_merged_group(upper, lower) || divides()))
    }

    /// Whether this sparse row names groups of the columns below it.
    fn groups_next(&self, index: usize) -> bool {
        let (upper, lower) = (&self.rows[index], &self.rows[index + 1]);
        if !self.adjoins_next(index) || has_caption(upper) {
            return false;
        }
        let is_spread = upper.filled() > 1 && upper.extent() > upper.filled();
        let fills_gap = (0..upper.extent()).any(|column| upper.has(column) && !lower.has(column));
        self.has_merged_group(upper, lower)
            || (self.merged.is_empty() && (is_spread || (fills_gap && upper.filled() > 1)))
    }

    /// A title is merged too, but from the table's left edge.
    fn has_merged_group(&self, upper: &Row, lower: &Row) -> bool {
        self.merged.iter().any(|area| {
            let (left, right) = (*area.columns.start(), *area.columns.end());
            *area.rows.end() == upper.number
                && left < right
                && upper.has(left)
                && lower.has(right)
                && (left > lower.first_filled() || upper.filled() > 1)
        })
    }
}

fn has_caption(row: &Row) -> bool {
    row.cells().any(|cell| is_caption(cell.text))
}

fn reading(row: &Row, column: usize) -> Reading {
    Reading::of(row.cell(column), 0)
}

fn is_all_text(row: &Row) -> bool {
    (0..row.len()).all(|column| !reading(row, column).is_typed())
}

/// For each column, the type that most of its values have, unless that is text.
fn classes(rows: &[Row]) -> Vec<Option<Class>> {
    let width = rows.iter().map(Row::len).max().unwrap_or(0);
    let class_of = |column| {
        let found: Vec<_> = rows
            .iter()
            .filter_map(|row| reading(row, column).class())
            .collect();
        let count = |class| found.iter().filter(|it| **it == class).count();
        Class::TYPED
            .into_iter()
            .find(|class| count(*class) * 2 > found.len())
    };
    (0..width).map(class_of).collect()
}

/// Whether the heading to the left also spans this column.
fn joins_group(upper: &Row, lower: &Row, column: usize) -> bool {
    column > 0
        && lower.has(column)
        && (!upper.has(column) || upper.cell(column).text == upper.cell(column - 1).text)
}

/// A lower level divides groups, whereas a row of data also fills the columns that stand alone.
/// Several groups are evidence enough.
fn only_divides(upper: &Row, lower: &Row) -> bool {
    let (groups, alone): (Vec<_>, Vec<_>) = (0..upper.extent())
        .filter(|column| upper.has(*column) && !joins_group(upper, lower, *column))
        .partition(|column| joins_group(upper, lower, column + 1));
    let adds_nothing = |column: &usize| {
        let text = lower.cell(*column).text;
        text.is_empty() || text == upper.cell(*column).text || is_unit(text)
    };
    groups.len() > 1 || alone.iter().all(adds_nothing)
}

/// How many cells could name a column of numbers, dates or booleans.
fn names_over_typed(row: &Row, classes: &[Option<Class>]) -> usize {
    let is_name = |column: &usize| {
        reading(row, *column) == Reading::Text && !says_unknown(row.cell(*column).text)
    };
    (0..classes.len())
        .filter(|column| classes[*column].is_some())
        .filter(is_name)
        .count()
}

fn names_columns(row: &Row, body: &[Row]) -> bool {
    is_all_text(row) && names_over_typed(row, &classes(body)) > 0
}

fn is_data(row: &Row, classes: &[Option<Class>], body: &[Row]) -> bool {
    let is_unknown = |column: usize| says_unknown(row.cell(column).text);
    let typed = classes.iter().enumerate().filter_map(|(column, class)| {
        Some((*class)? == reading(row, column).class()? || is_unknown(column))
    });
    let matches: Vec<_> = typed.collect();
    if matches.is_empty() {
        return (0..row.len()).any(|column| is_like_those_below(row, column, body));
    }
    !matches.contains(&false) && !is_numbered(row, classes, body)
}

/// Where no type tells: a name does not recur among its values, and is no address as they are.
fn is_like_those_below(row: &Row, column: usize, body: &[Row]) -> bool {
    let is_address = |text: &str| {
        let is_mail = |(user, host): (&str, &str)| !user.is_empty() && host.contains('.');
        !text.contains(' ') && (text.contains("://") || text.split_once('@').is_some_and(is_mail))
    };
    let text = row.cell(column).text;
    let is_alike = |below: &&Row| {
        let other = below.cell(column).text;
        (other == text || (is_address(text) && is_address(other))) && !below.says_the_same_as(row)
    };
    reading(row, column) == Reading::Text && body.iter().filter(is_alike).count() > 1
}

/// Whether the row's numbers are names: years, or a count such as 1, 2, 3.
fn is_numbered(row: &Row, classes: &[Option<Class>], body: &[Row]) -> bool {
    let whole = |row: &Row, column| match reading(row, column) {
        Reading::Number(number) => match number.by_mark[POINT] {
            Some(Amount::Whole(whole)) => Some(whole),
            _ => None,
        },
        _ => None,
    };
    let columns: Vec<_> = (0..classes.len())
        .filter(|it| classes[*it].is_some() && row.has(*it))
        .collect();
    let numbers = |row| {
        columns
            .iter()
            .map(|column| whole(row, *column))
            .collect::<Option<Vec<_>>>()
    };
    let is_years =
        |row| numbers(row).is_some_and(|all| all.iter().all(|year| (1900..=2100).contains(year)));
    let is_count = |row| {
        numbers(row).is_some_and(|all| {
            all.len() > 2
                && (0..=1).contains(&all[0])
                && all.windows(2).all(|it| it[1] == it[0] + 1)
        })
    };
    !columns.is_empty()
        && ((is_years(row) && !body.iter().all(is_years))
            || (is_count(row) && !body.iter().any(is_count)))
}

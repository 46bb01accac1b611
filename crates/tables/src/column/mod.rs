//! Each column's name and type, and its cells as values of that type.

mod typing;

use std::collections::HashSet;

use fumehood_types::{ColumnType, InspectOptions, Inspection, TableFault};

use self::typing::Habits;
use crate::body::Body;
use crate::cell::{Amount, Reading};
use crate::report::{warn, warn_of};
use crate::row::{Cell, clipped};
use crate::stop::{Outcome, empty, refuse};
use crate::tally::Tally;

const MAX_NAME_CHARACTERS: usize = 256;

pub(crate) struct Settled {
    /// Its place in a row.
    pub index: usize,
    pub name: String,
    pub kind: ColumnType,
    /// Which of a cell's two readings holds: the decimal mark, or the order of day and month.
    pub way: usize,
    scale: i32,
    pub tally: Tally,
}

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Boolean(bool),
    Integer(i64),
    Number(f64),
    /// Microseconds since 1970.
    Moment(i64),
    Text(&'a str),
}

impl Settled {
    /// The report and the clean copy both come through here, so they agree.
    #[inline]
    pub fn value<'a>(&self, cell: Cell<'a>) -> Option<Value<'a>> {
        match (Reading::of(cell, self.scale), self.kind) {
            (Reading::Null, _) => None,
            (_, ColumnType::String) => Some(Value::Text(cell.text)),
            (Reading::Boolean(truth), _) => Some(Value::Boolean(truth)),
            (Reading::Moment(moment), _) => moment.by_order[self.way].map(Value::Moment),
            (Reading::Number(number), kind) => Some(match number.by_mark[self.way]? {
                Amount::Whole(whole) if kind == ColumnType::Integer => Value::Integer(whole),
                amount => Value::Number(amount.real()),
            }),
            (Reading::Placeholder | Reading::Text, _) => None,
        }
    }

    /// How many cells are not missing.
    pub fn present(&self) -> u64 {
        let is_text = self.kind == ColumnType::String;
        self.tally.values() + if is_text { self.tally.placeholders } else { 0 }
    }
}

pub(crate) fn settle(
    labels: &[String],
    body: &Body,
    options: &InspectOptions,
    inspection: &mut Inspection,
) -> Outcome<Vec<Settled>> {
    let habits = Habits::of(&body.tallies, options, inspection.delimiter.as_deref());
    let mut names = Names::new(labels);
    let (mut columns, mut unused) = (Vec::new(), 0);
    for index in 0..labels.len().max(body.tallies.len()) {
        let label = labels.get(index).map_or("", String::as_str);
        let tally = body.tallies.get(index).cloned().unwrap_or_default();
        if label.is_empty() && tally.values() + tally.placeholders == 0 {
            unused += usize::from(index < labels.len());
            continue;
        }
        let (name, is_repeat) = names.give(label, index);
        if options
            .excluded_columns
            .iter()
            .any(|it| covers(it, &name) || covers(it, label))
        {
            inspection.excluded_columns.push(name);
            continue;
        } else if is_repeat {
            warn_of(
                inspection,
                &name,
                "renamed_column",
                "was numbered, since an earlier column has its name",
            );
        }
        let scale = body.layout.scale(index);
        let mut column = Settled {
            index,
            name,
            kind: ColumnType::String,
            way: 0,
            scale,
            tally,
        };
        habits.give_type(&mut column, inspection);
        columns.push(column);
    }
    if unused > 0 {
        let message =
            format!("Columns with neither a name nor a value are left out. There are {unused}.");
        warn(inspection, "empty_columns", message);
    }
    match (columns.is_empty(), inspection.excluded_columns.is_empty()) {
        (false, _) => Ok(columns),
        (true, true) => empty(),
        (true, false) => refuse(
            TableFault::WrongOption,
            "every column is excluded. Keep at least one",
        ),
    }
}

/// Generous, since a miss would disclose the column: any case and padding, and its nested parts.
fn covers(excluded: &str, name: &str) -> bool {
    let plain = |text: &str| {
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
    };
    let (excluded, name) = (plain(excluded), plain(name));
    !excluded.is_empty()
        && name
            .strip_prefix(&excluded)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

struct Names<'a> {
    labels: HashSet<&'a str>,
    given: HashSet<String>,
}

impl<'a> Names<'a> {
    fn new(labels: &'a [String]) -> Self {
        Self {
            labels: labels.iter().map(String::as_str).collect(),
            given: HashSet::new(),
        }
    }

    /// A name that no other column has, and whether that took a number.
    fn give(&mut self, label: &str, index: usize) -> (String, bool) {
        let stem = match label {
            "" => format!("column_{}", index + 1),
            _ => clipped(label, MAX_NAME_CHARACTERS),
        };
        let (mut name, mut number) = (stem.clone(), 1);
        while self.given.contains(&name) || (name != label && self.labels.contains(name.as_str())) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.given.insert(name.clone());
        (name, number > 1)
    }
}

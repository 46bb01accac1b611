//! Each column's name and type, and its cells as values of that type.

mod typing;

use std::collections::HashSet;

use fumehood_types::text::shortened;
use fumehood_types::{ColumnType, InspectOptions, Inspection, TableFault, ToMessage, msg};

use self::typing::Conventions;
use crate::body::Body;
use crate::cell::{Amount, Reading};
use crate::exclusion::covers;
use crate::layout::Layout;
use crate::report::{warn, warn_of};
use crate::row::{Cell, Origin};
use crate::source::Source;
use crate::stop::{Outcome, empty, refuse};
use crate::tally::Tally;

const MAX_NAME_CHARACTERS: usize = 256;
const MAX_NAMED_COLUMNS: usize = 10;

pub(crate) struct TypedColumn {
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

impl TypedColumn {
    /// The report and the clean copy both come through here, so they agree.
    #[inline]
    pub fn value<'a>(&self, cell: Cell<'a>) -> Option<Value<'a>> {
        let reading = match (self.kind, cell.origin) {
            (ColumnType::String, Origin::Written) => Reading::among_text(cell.text),
            _ => Reading::of(cell, self.scale),
        };
        match (reading, self.kind) {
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
    source: &dyn Source,
    body: &Body,
    options: &InspectOptions,
    inspection: &mut Inspection,
) -> Outcome<Vec<TypedColumn>> {
    let labels = source.names().unwrap_or(&body.layout.labels);
    let conventions = Conventions::of(&body.tallies, options, inspection.delimiter.as_deref());
    let mut names = Names::new(labels);
    let mut columns = Vec::new();
    let mut unused = 0;
    for index in 0..labels.len().max(body.tallies.len()) {
        let label = labels.get(index).map_or("", String::as_str);
        let tally = body.tallies.get(index).cloned().unwrap_or_default();
        if label.is_empty() && tally.values() + tally.placeholders == 0 {
            unused += usize::from(index < labels.len());
            continue;
        }
        let (name, is_repeat) = names.give(label, index);
        let paths = || {
            source
                .inner_keys()
                .into_iter()
                .flat_map(|keys| keys.of(index))
        };
        let is_within = |key: &&String| paths().any(|path| covers(key, &format!("{label}{path}")));
        if let Some(key) = exclusion(options, body.layout, index, [&name, label]) {
            list_excluded(inspection, key, name, label);
            continue;
        } else if let Some(key) = options.excluded_columns.iter().find(is_within) {
            let predicate = msg!("table-excluded-within", key);
            warn_of(inspection, &name, "excluded_within", predicate);
            list_excluded(inspection, key, name, label);
            continue;
        } else if is_repeat {
            warn_of(inspection, &name, "renamed_column", msg!("table-renamed"));
        }
        let scale = body.layout.scale(index);
        let mut column = TypedColumn {
            index,
            name,
            kind: ColumnType::String,
            way: 0,
            scale,
            tally,
        };
        conventions.give_type(&mut column, inspection);
        columns.push(column);
    }
    warn_of_markers(&columns, inspection);
    if unused > 0 {
        let message = msg!("table-empty-columns", unused);
        warn(inspection, "empty_columns", message);
    }
    match (columns.is_empty(), inspection.excluded_columns.is_empty()) {
        (false, _) => Ok(columns),
        (true, true) => empty(),
        (true, false) => refuse(TableFault::WrongOption, msg!("table-all-excluded")),
    }
}

/// The option that covers a column's name, its label, or any level of its header.
fn exclusion<'a>(
    options: &'a InspectOptions,
    layout: &Layout,
    index: usize,
    names: [&str; 2],
) -> Option<&'a String> {
    let headings = layout.headings.get(index).into_iter().flatten();
    let names = headings.map(String::as_str).chain(names);
    let mut keys = options.excluded_columns.iter();
    keys.find(|key| names.clone().any(|name| covers(key, name)))
}

/// With the option too where the name does not show it, so that a caller can tell that it was found.
fn list_excluded(inspection: &mut Inspection, key: &str, name: String, label: &str) {
    let listed = &mut inspection.excluded_columns;
    if !(covers(key, &name) || covers(key, label) || listed.iter().any(|it| it == key)) {
        listed.push(key.to_owned());
    }
    listed.push(name);
}

/// In order. Only a format with ragged rows needs to know before it is read.
pub(crate) fn excluded_places(layout: &Layout, options: &InspectOptions) -> Vec<usize> {
    let mut names = Names::new(&layout.labels);
    let is_excluded = |index: &usize| {
        let label = layout.labels.get(*index).map_or("", String::as_str);
        exclusion(
            options,
            layout,
            *index,
            [&names.give(label, *index).0, label],
        )
        .is_some()
    };
    let width = layout.lengths.map_or(0, |(_, most)| most);
    (0..width).filter(is_excluded).collect()
}

/// Among text a marker may have been a value, such as Namibia's code, so each such column is
/// warned of. One warning serves the rest.
fn warn_of_markers(columns: &[TypedColumn], inspection: &mut Inspection) {
    let (text, typed): (Vec<_>, Vec<_>) = columns
        .iter()
        .filter(|column| column.tally.null_markers > 0)
        .partition(|column| column.kind == ColumnType::String);
    for column in text {
        let predicate = msg!("table-text-markers", count = column.tally.null_markers);
        warn_of(inspection, &column.name, "null_markers", predicate);
    }
    if !typed.is_empty() {
        let named = typed.iter().take(MAX_NAMED_COLUMNS);
        let named: Vec<_> = named.map(|it| format!("\"{}\"", it.name)).collect();
        let named = match typed.len() - named.len() {
            0 => named.to_message(),
            more => msg!("table-more-columns", named, more),
        };
        let message = msg!("table-markers", named);
        warn(inspection, "null_markers", message);
    }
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
            _ => shortened(label, MAX_NAME_CHARACTERS),
        };
        let mut name = stem.clone();
        let mut number = 1;
        while self.given.contains(&name) || (name != label && self.labels.contains(name.as_str())) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.given.insert(name.clone());
        (name, number > 1)
    }
}

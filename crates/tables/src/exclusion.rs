//! Keeps an excluded column's values out of the report and the copy, wherever they stand.
//! Matching is generous, since a miss would disclose them.

use std::collections::{BTreeSet, HashMap};

use fumehood_types::{InspectOptions, Inspection, msg};

use crate::layout::Layout;
use crate::report::{Rows, warn};
use crate::row::{Origin, Row};
use crate::source::{Source, Visit};
use crate::stop::Outcome;

fn folded(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// In any case and padding, and as any part of a dotted name.
pub(crate) fn covers(excluded: &str, name: &str) -> bool {
    let excluded = folded(excluded);
    !excluded.is_empty() && format!(".{}.", folded(name)).contains(&format!(".{excluded}."))
}

/// The keys, within cells that are kept as text, that an exclusion may mean.
#[derive(Default)]
pub(crate) struct InnerKeys {
    /// The last part of each excluded name.
    wanted: Vec<String>,
    paths: HashMap<usize, BTreeSet<String>>,
}

impl InnerKeys {
    pub fn new(options: &InspectOptions) -> Self {
        let last_part = |name: &String| Some(folded(name.rsplit('.').find(|it| !it.is_empty())?));
        Self {
            wanted: options
                .excluded_columns
                .iter()
                .filter_map(last_part)
                .collect(),
            paths: HashMap::new(),
        }
    }

    pub fn is_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// Gives the key's own path, which starts with a dot.
    pub fn note(&mut self, column: usize, parent: &str, key: &str) -> String {
        let path = format!("{parent}.{key}");
        let key = folded(key);
        if key
            .split('.')
            .any(|part| self.wanted.iter().any(|it| it == part))
        {
            self.paths.entry(column).or_default().insert(path.clone());
        }
        path
    }

    pub fn of(&self, column: usize) -> impl Iterator<Item = &String> {
        self.paths.get(&column).into_iter().flatten()
    }
}

/// A delimiter without quotes pushes the rest of its row to the right. This empties each cell
/// that an excluded value may have been pushed into.
pub(crate) struct Excluding<'a> {
    source: Box<dyn Source + 'a>,
    layout: &'a Layout,
    excluded: Vec<usize>,
    shifted: Rows,
}

impl<'a> Excluding<'a> {
    pub fn new(source: Box<dyn Source + 'a>, layout: &'a Layout, excluded: Vec<usize>) -> Self {
        Self {
            source,
            layout,
            excluded,
            shifted: Rows::default(),
        }
    }
}

impl Source for Excluding<'_> {
    fn scan(&mut self, visit: Visit) -> Outcome<()> {
        if self.excluded.is_empty() {
            return self.source.scan(visit);
        }
        self.shifted = Rows::default();
        self.source.scan(&mut |row| {
            let surplus = self.layout.surplus(row);
            if surplus == 0 {
                return visit(row);
            }
            let is_in_reach = |column: &usize| {
                let before = &self.excluded[..self.excluded.partition_point(|it| it <= column)];
                before
                    .last()
                    .is_some_and(|it| (1..=surplus).contains(&(column - it)))
            };
            let mut screened = Row::clone(row);
            for column in (0..row.len()).filter(is_in_reach) {
                screened.set_text(column, "", Origin::Written);
            }
            if screened.filled() < row.filled() {
                self.shifted.add(row.number);
            }
            visit(&screened)
        })
    }

    fn describe(&self, inspection: &mut Inspection) {
        self.source.describe(inspection);
        if self.shifted.count > 0 {
            let message = msg!("table-shifted", rows = self.shifted);
            warn(inspection, "shifted_cells", message);
        }
    }

    fn names(&self) -> Option<&[String]> {
        self.source.names()
    }

    fn inner_keys(&self) -> Option<&InnerKeys> {
        self.source.inner_keys()
    }
}

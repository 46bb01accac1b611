//! Where the table starts, and what its columns are called.

mod header;
mod labels;

use fumehood_types::{TableFault, msg};

use self::header::Head;
use crate::row::Row;
use crate::source::Source;
use crate::stop::{Outcome, Stop, empty, or_enough, refuse};
use crate::units::{is_unit, is_unit_label, scale_in, stated_unit};

const HEAD_ROWS: usize = 200;
const HEAD_BYTES: usize = 4 << 20;
const MAX_TITLES: usize = 100_000;

#[derive(Default)]
pub(crate) struct Layout {
    /// Whether people laid it out, so that it may have titles, totals and notes.
    pub is_grid: bool,
    /// The rows above the header.
    pub titles: Vec<u64>,
    pub header: Vec<Row>,
    /// A row under the header that gives each column's unit.
    pub units: Option<Row>,
    pub is_header_missing: bool,
    /// The header lacks a cell for the first column, as R writes it.
    pub has_row_names: bool,
    pub first_row: u64,
    pub labels: Vec<String>,
    /// The parts of each label.
    pub headings: Vec<Vec<String>>,
    /// The fewest cells that a row should have, and the most, if the format can be ragged.
    pub lengths: Option<(usize, usize)>,
    /// Of a row with no cell too many. It may end in a delimiter.
    sound_length: usize,
    pub unit: Option<String>,
    scales: Vec<i32>,
}

impl Layout {
    pub fn find(source: &mut dyn Source, header_row: Option<u32>) -> Outcome<Self> {
        let mut layout = Self::default();
        if source.names().is_some() {
            return Ok(layout);
        }
        let rows = layout.read_head(source, header_row.map_or(0, u64::from))?;
        let head = Head::new(&rows, source);
        let header = match (header_row, rows.first()) {
            (Some(wanted @ 1..), first)
                if first.is_none_or(|row| row.number != u64::from(wanted)) =>
            {
                return refuse(TableFault::WrongOption, msg!("table-header-empty", wanted));
            }
            (_, None) => return empty(),
            (Some(0), _) => 0..0,
            (Some(_), _) => 0..1,
            (None, _) => head.find_header(),
        };
        for title in &rows[..header.start] {
            layout.add_title(title);
        }
        layout.is_grid = true;
        layout.is_header_missing = header.is_empty() && header_row.is_none();
        layout.header = rows[header.clone()].to_vec();
        layout.first_row = layout
            .header
            .last()
            .map_or(rows[header.start].number, |last| last.number + 1);
        if !header.is_empty() && head.gives_units(header.end) {
            layout.units = Some(rows[header.end].clone());
            layout.first_row += 1;
        }
        layout.headings = labels::headings(&layout.header, source.merged_cells());
        layout.labels = layout
            .headings
            .iter()
            .map(|parts| parts.join("_"))
            .collect();
        if source.is_delimited() {
            layout.measure(&rows[header.end..], head.length);
        }
        let scale = layout.unit.as_deref().and_then(scale_in).unwrap_or(0);
        let scale_of = |column: usize| {
            let own = layout.unit_of(column).unwrap_or(&layout.labels[column]);
            scale_in(own).unwrap_or(scale)
        };
        layout.scales = (0..layout.labels.len()).map(scale_of).collect();
        Ok(layout)
    }

    /// The power of ten that the column's numbers are said to be in.
    #[inline]
    pub fn scale(&self, column: usize) -> i32 {
        self.scales.get(column).copied().unwrap_or(0)
    }

    pub fn unit_of(&self, column: usize) -> Option<&str> {
        let text = self.units.as_ref()?.cell(column).text;
        (is_unit(text) && !is_unit_label(text)).then_some(text)
    }

    /// How far a stray delimiter may have pushed this row's cells.
    pub fn surplus(&self, row: &Row) -> usize {
        match self.lengths {
            Some((_, most)) if !self.header.iter().any(|it| row.says_the_same_as(it)) => {
                let beyond_header = row.extent().saturating_sub(most);
                beyond_header.max(row.len().saturating_sub(self.sound_length))
            }
            _ => 0,
        }
    }

    fn read_head(&mut self, source: &mut dyn Source, from: u64) -> Outcome<Vec<Row>> {
        let mut rows = Vec::new();
        let mut bytes = 0;
        or_enough(source.scan(&mut |row| {
            if row.is_blank() {
                return Ok(());
            } else if row.number < from {
                self.add_title(row);
            } else {
                bytes += row.bytes();
                rows.push(row.clone());
            }
            if rows.len() == HEAD_ROWS || bytes > HEAD_BYTES || self.titles.len() > MAX_TITLES {
                return Err(Stop::Enough);
            }
            Ok(())
        }))?;
        if self.titles.len() > MAX_TITLES {
            return refuse(
                TableFault::WrongOption,
                msg!("table-skip-limit", max = MAX_TITLES),
            );
        }
        Ok(rows)
    }

    fn add_title(&mut self, row: &Row) {
        self.titles.push(row.number);
        if self.unit.is_none() {
            self.unit = unit_in(row);
        }
    }

    fn measure(&mut self, body: &[Row], usual_length: usize) {
        let Some(longest) = self.header.iter().map(Row::len).max() else {
            self.lengths = Some((usual_length, usual_length));
            self.sound_length = usual_length;
            return;
        };
        self.has_row_names = longest > 1
            && body.len() > 1
            && body
                .iter()
                .all(|row| row.len() == longest + 1 && row.has(0))
            && body.iter().any(|row| row.has(longest))
            && body
                .windows(2)
                .all(|pair| pair[0].cell(0).text != pair[1].cell(0).text);
        if self.has_row_names {
            self.labels.insert(0, String::new());
            self.headings.insert(0, Vec::new());
        }
        let lengths = body.iter().map(Row::len);
        let shortest = lengths.filter(|length| *length >= self.labels.len()).min();
        self.sound_length = shortest.unwrap_or(longest).min(longest + 1);
        self.lengths = Some((self.labels.len(), longest + usize::from(self.has_row_names)));
    }
}

/// The label and the unit may have a cell each.
pub(crate) fn unit_in(row: &Row) -> Option<String> {
    (0..row.len()).find_map(|column| {
        let text = row.cell(column).text;
        let next = if text.ends_with([':', '：']) {
            row.cell(column + 1).text
        } else {
            ""
        };
        stated_unit(&format!("{text}{next}"))
    })
}

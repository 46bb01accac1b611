//! Sorts the rows under the header into data and what is set aside, and tallies the data.

use fumehood_types::{AsideReason, InspectOptions, TableFault, msg};

use crate::DEFAULT_SAMPLE_ROWS;
use crate::cell::{Class, Reading};
use crate::layout::{Layout, unit_in};
use crate::report::Rows;
use crate::row::Row;
use crate::stop::{Outcome, refuse};
use crate::tally::{Lane, Sample, Tally};
use crate::words::{TotalLabel, is_caption, may_label_total, opens_note, total_label};

const MAX_SET_ASIDE: usize = 2_000_000;
/// More doubtful rows than this, or longer ones, are data.
const MAX_NOTES: usize = 100;
const MAX_NOTE_BYTES: usize = 16 * 1024;
/// How often the lanes are chosen anew.
const LANE_ROWS: u64 = 1024;

enum Verdict {
    Data,
    Aside(AsideReason),
    /// Set aside unless more data follows.
    AsideIfLast(AsideReason),
}

pub(crate) struct Body<'a> {
    pub layout: &'a Layout,
    keeps_totals: bool,
    sample_size: usize,
    /// Of the row in hand.
    readings: Vec<Reading>,
    /// What they have counted is not yet in the tallies.
    lanes: Vec<Lane>,
    /// The columns of the row in hand whose cells fit no lane.
    strays: Vec<usize>,
    undecided: Vec<(Row, AsideReason)>,
    /// A column of numbers, dates or booleans.
    anchor: Option<(usize, Class)>,
    last_row: u64,
    rows_at_last_total: Option<u64>,
    pub rows: u64,
    pub tallies: Vec<Tally>,
    pub samples: Vec<Vec<Sample>>,
    /// In order, once finished.
    pub aside: Vec<(u64, AsideReason)>,
    pub blank_rows: u64,
    pub ragged: Rows,
    pub kept_totals: Rows,
    pub unit: Option<String>,
}

impl<'a> Body<'a> {
    pub fn new(layout: &'a Layout, options: &InspectOptions) -> Self {
        Self {
            layout,
            keeps_totals: options.keep_totals || !layout.is_grid,
            sample_size: options.sample_rows.unwrap_or(DEFAULT_SAMPLE_ROWS) as usize,
            readings: Vec::new(),
            lanes: Vec::new(),
            strays: Vec::new(),
            undecided: Vec::new(),
            anchor: None,
            last_row: layout.first_row.saturating_sub(1),
            rows_at_last_total: None,
            rows: 0,
            tallies: Vec::new(),
            samples: Vec::new(),
            aside: layout
                .titles
                .iter()
                .map(|row| (*row, AsideReason::Title))
                .chain(
                    layout
                        .units
                        .iter()
                        .map(|row| (row.number, AsideReason::Units)),
                )
                .collect(),
            blank_rows: 0,
            ragged: Rows::default(),
            kept_totals: Rows::default(),
            unit: layout.unit.clone(),
        }
    }

    /// Whether it is data or set aside, rather than blank or part of the heading.
    pub fn includes(&self, row: &Row) -> bool {
        row.number >= self.layout.first_row && !(self.layout.is_grid && row.is_blank())
    }

    pub fn take(&mut self, row: &Row) -> Outcome<()> {
        if !self.includes(row) {
            return Ok(());
        }
        let gap = row.number.saturating_sub(self.last_row + 1);
        self.last_row = row.number;
        if self.is_plainly_data(row) {
            self.lanes[..row.len()].iter_mut().for_each(Lane::keep);
            for column in self.strays.iter().copied() {
                self.tallies[column].read_and_add(row, column, self.layout.scale(column));
            }
            self.blank_rows += gap;
            self.count(row);
            if self.rows.is_multiple_of(LANE_ROWS) {
                self.merge_lanes();
            }
            return Ok(());
        }
        self.merge_lanes();
        self.weigh(row, gap)
    }

    #[inline(never)]
    fn weigh(&mut self, row: &Row, gap: u64) -> Outcome<()> {
        self.read(row);
        match self.judge(row, gap > 0) {
            Verdict::Aside(reason) => return self.set_aside(row, reason),
            Verdict::AsideIfLast(reason)
                if self.undecided.len() < MAX_NOTES && row.bytes() < MAX_NOTE_BYTES =>
            {
                self.undecided.push((row.clone(), reason));
                return Ok(());
            }
            _ => {}
        }
        if !self.undecided.is_empty() {
            self.keep_undecided()?;
            self.read(row);
        }
        self.blank_rows += gap;
        self.add(row);
        self.anchor = self
            .readings
            .iter()
            .zip(&self.tallies)
            .position(|(reading, tally)| {
                reading.is_typed() && tally.usual_class() == reading.class()
            })
            .and_then(|column| Some((column, self.readings[column].class()?)));
        Ok(())
    }

    pub fn finish(&mut self) -> Outcome<()> {
        self.merge_lanes();
        for (row, reason) in std::mem::take(&mut self.undecided) {
            self.set_aside(&row, reason)?;
        }
        self.aside.sort_unstable_by_key(|(row, _)| *row);
        Ok(())
    }

    fn read(&mut self, row: &Row) {
        let layout = self.layout;
        self.readings.clear();
        self.readings.extend(
            (0..row.len()).map(|column| Reading::of(row.cell(column), layout.scale(column))),
        );
        if self.tallies.len() < row.len() {
            self.tallies.resize_with(row.len(), Tally::default);
        }
    }

    fn merge_lanes(&mut self) {
        for (lane, tally) in self.lanes.drain(..).zip(&mut self.tallies) {
            lane.merge_into(tally);
        }
    }

    /// Spares most rows the judgement: one with no total's label passes if it has a value in its
    /// place, or fills a table of text. Its cells are left in the lanes, or among the strays.
    fn is_plainly_data(&mut self, row: &Row) -> bool {
        if !self.undecided.is_empty() || row.len() > self.tallies.len() {
            return false;
        } else if self.lanes.is_empty() {
            self.lanes.extend(self.tallies.iter().map(Lane::after));
        }
        self.strays.clear();
        for (column, (lane, cell)) in self.lanes.iter_mut().zip(row.raw_cells()).enumerate() {
            let fits = lane.hold(cell);
            if !fits {
                self.strays.push(column);
            }
            if (!fits || lane.is_text())
                && may_label_total(cell.bytes)
                && total_label(row.cell(column).text).is_some()
            {
                return false;
            }
        }
        let is_data = match self.anchor {
            Some((column, class)) => {
                (column < row.len() && self.lanes[column].holds(class))
                    || Reading::of(row.cell(column), 0).class() == Some(class)
            }
            None => {
                row.filled() >= self.width()
                    && self.tallies.iter().all(|it| it.usual_class().is_none())
            }
        };
        is_data && !self.repeats_header(row)
    }

    fn width(&self) -> usize {
        self.tallies.len().max(self.layout.labels.len())
    }

    fn repeats_header(&self, row: &Row) -> bool {
        self.layout
            .header
            .iter()
            .any(|header| row.says_the_same_as(header) && row.filled() > 1)
    }

    fn add(&mut self, row: &Row) {
        for (column, (reading, tally)) in self.readings.iter().zip(&mut self.tallies).enumerate() {
            tally.add(row, column, reading);
        }
        self.count(row);
    }

    #[inline]
    fn count(&mut self, row: &Row) {
        self.rows += 1;
        if self.layout.lengths.is_some_and(|(least, most)| {
            row.len() < least || (row.len() > most && row.extent() > most)
        }) {
            self.ragged.add(row.number);
        }
        if self.samples.len() < self.sample_size {
            self.samples.push(row.cells().map(Sample::of).collect());
        }
    }

    fn keep_undecided(&mut self) -> Outcome<()> {
        for (row, reason) in std::mem::take(&mut self.undecided) {
            self.read(&row);
            let is_comment = row.cell(0).text.starts_with('#')
                && !self.tallies[0]
                    .samples
                    .iter()
                    .any(|it| it.cell().text.starts_with('#'));
            // A heading between groups of rows would turn a column of numbers into text.
            if reason == AsideReason::Note
                && (is_comment || (row.filled() == 1 && self.has_misplaced_text()))
            {
                self.set_aside(&row, reason)?;
                continue;
            } else if reason == AsideReason::Total {
                self.kept_totals.add(row.number);
            }
            self.add(&row);
        }
        Ok(())
    }

    fn set_aside(&mut self, row: &Row, reason: AsideReason) -> Outcome<()> {
        if self.aside.len() == MAX_SET_ASIDE {
            let message = msg!("table-aside-limit", max = MAX_SET_ASIDE);
            return refuse(TableFault::TooLarge, message);
        }
        self.aside.push((row.number, reason));
        if reason == AsideReason::Total {
            self.rows_at_last_total = Some(self.rows);
            self.tallies.iter_mut().for_each(Tally::start_group);
        } else if reason == AsideReason::Note && self.unit.is_none() {
            self.unit = unit_in(row);
        }
        Ok(())
    }

    fn judge(&mut self, row: &Row, follows_gap: bool) -> Verdict {
        if self.repeats_header(row) {
            return Verdict::Aside(AsideReason::RepeatedHeader);
        }
        if let Some(verdict) = self.judge_total(row) {
            return verdict;
        }
        if self.layout.is_grid && self.is_note(row, follows_gap) {
            return Verdict::AsideIfLast(AsideReason::Note);
        }
        Verdict::Data
    }

    /// The label is the row's first text or, after a group's name, its last.
    fn judge_total(&mut self, row: &Row) -> Option<Verdict> {
        let is_text = |reading: &Reading| matches!(reading, Reading::Text);
        let first = self.readings.iter().position(is_text)?;
        let last = self.readings.iter().rposition(is_text)?;
        let label_in = |column| total_label(row.cell(column).text);
        let label = label_in(first).max(if last > first { label_in(last) } else { None })?;

        let mut numbers = 0;
        let mut sums = 0;
        for (reading, tally) in self.readings.iter().zip(&self.tallies) {
            if let Reading::Number(number) = reading {
                numbers += 1;
                sums += usize::from(tally.adds_up_to(number));
            }
        }
        let stands_alone = first == last && first == row.first_filled();
        if numbers == 0 && (row.filled() > 1 || self.tallies.len() == 1) {
            return None;
        }
        let group = self.rows - self.rows_at_last_total.unwrap_or(0);
        let adds_up =
            sums > 0 && sums * 2 >= numbers && (group != 1 || label > TotalLabel::Opening);
        let is_total = match label {
            TotalLabel::Certain => true,
            TotalLabel::Average => stands_alone && self.follows_total(),
            _ => adds_up,
        };
        let is_likely = is_total || label == TotalLabel::Bare;
        if is_total && !self.keeps_totals {
            return Some(Verdict::Aside(AsideReason::Total));
        } else if is_likely && stands_alone && self.rows > 1 && !self.keeps_totals {
            return Some(Verdict::AsideIfLast(AsideReason::Total));
        } else if is_likely {
            self.kept_totals.add(row.number);
        }
        is_likely.then_some(Verdict::Data)
    }

    fn follows_total(&self) -> bool {
        self.rows_at_last_total == Some(self.rows)
    }

    /// A note has no value where the table has its numbers and dates, and something marks it off.
    fn is_note(&self, row: &Row, follows_gap: bool) -> bool {
        let fits = |(reading, tally): (&Reading, &Tally)| {
            reading.is_typed() && (self.rows == 0 || tally.usual_class() == reading.class())
        };
        if self.readings.iter().zip(&self.tallies).any(fits) {
            return false;
        }
        let filled = row.filled();
        let text = row.cell(row.first_filled()).text;
        // In a column of order numbers such as `#1001`, that opening means nothing.
        let usual = self.tallies[row.first_filled()].samples.first();
        let is_opened =
            opens_note(text) && !usual.is_some_and(|usual| opens_note(usual.cell().text));
        let width = self.width();
        let is_misplaced = self.has_misplaced_text();
        if filled == width {
            let is_typed = self
                .tallies
                .iter()
                .any(|tally| tally.usual_class().is_some());
            return is_typed && is_opened && (follows_gap || is_misplaced);
        }
        let is_short = self
            .layout
            .lengths
            .is_some_and(|(least, _)| row.len() < least);
        if self.rows == 0 {
            return is_short && text.starts_with('#');
        }
        let is_marked_off = follows_gap || self.follows_total() || !self.undecided.is_empty();
        let is_sentence = is_short && text.split_whitespace().count() > 3;
        let is_sparse = filled * 2 <= width;
        // `Unit: 4B` beside other values is an address, whereas a signature line is all captions.
        let has_values = is_caption(text)
            && !text.ends_with([':', '：'])
            && row
                .cells()
                .any(|cell| !cell.text.is_empty() && !is_caption(cell.text));
        let is_unlike_column =
            (is_sparse && !has_values) || is_short || is_misplaced || is_marked_off;
        (is_opened && is_unlike_column)
            || (is_sparse && (is_marked_off || is_misplaced || is_sentence))
    }

    fn has_misplaced_text(&self) -> bool {
        self.readings
            .iter()
            .zip(&self.tallies)
            .any(|(reading, tally)| {
                *reading == Reading::Text && tally.values() > 0 && tally.count(Class::Text) == 0
            })
    }
}

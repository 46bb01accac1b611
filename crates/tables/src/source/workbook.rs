//! xlsx, streamed, and xls, which the library holds in memory.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;

use calamine::{
    Data, DataRef, ExcelDateTime, Range, Reader, SheetVisible, Style, Xls, XlsError, XlsOptions,
    Xlsx,
};
use fumehood_content::{MergedCells, SheetSurvey};
use fumehood_types::{InspectOptions, Inspection, Message, SheetInfo, TableFault, msg};

use super::sheets::Sheets;
use super::{Source, Visit, check_size, reread};
use crate::MAX_COLUMNS;
use crate::report::warn;
use crate::row::{Origin, Row, trimmed};
use crate::stop::{Outcome, Stop, guarded, refuse, too_many_columns};

const FORMAT: Message = msg!("table-workbook");
const MAX_XLSX_BYTES: u64 = 256 << 20;
const MAX_XLS_BYTES: u64 = 64 << 20;
/// The library holds every cell between a sheet's corners, in 32 bytes, and copies a sheet to
/// hand it over. So two cells far apart could fill the worker's memory.
const MAX_XLS_CELLS: usize = 8_000_000;

pub(super) struct Workbook<'a> {
    cells: Cells<'a>,
    sheets: Sheets,
    survey: SheetSurvey,
    has_filled_down: bool,
}

enum Cells<'a> {
    Xlsx(Box<Xlsx<BufReader<&'a File>>>),
    Xls(Range<Data>),
}

fn listed(sheet: calamine::Sheet, is_empty: bool) -> SheetInfo {
    SheetInfo {
        name: sheet.name,
        is_empty,
        is_hidden: sheet.visible != SheetVisible::Visible,
    }
}

impl<'a> Workbook<'a> {
    pub fn open_xlsx(file: &'a File, options: &InspectOptions) -> Outcome<Self> {
        check_size(file, MAX_XLSX_BYTES, msg!("table-xlsx"))?;
        let mut surveys = match fumehood_content::survey_workbook(&mut file.try_clone()?) {
            Ok(surveys) => surveys,
            Err(fumehood_content::SurveyError::Damaged) => {
                return Err(Stop::damaged(msg!("table-xlsx")));
            }
            Err(fumehood_content::SurveyError::OverLimit(limit)) => {
                return refuse(TableFault::TooLarge, msg!("table-save-as-csv", limit));
            }
        };
        let content = reread(file)?;
        let book = guarded(FORMAT, || Xlsx::new(content))?;
        let all = book.sheets_metadata().iter().map(|sheet| {
            let is_empty = surveys
                .get(&sheet.name)
                .is_none_or(|survey| survey.widest_row == 0);
            listed(sheet.clone(), is_empty)
        });
        let is_wide = |name: &str| {
            surveys
                .get(name)
                .is_some_and(|survey| survey.widest_row > 1)
        };
        let sheets = Sheets::choose(all.collect(), is_wide, options)?;
        let survey = surveys.remove(sheets.name()).unwrap_or_default();
        Ok(Self::new(Cells::Xlsx(Box::new(book)), sheets, survey))
    }

    pub fn open_xls(file: &'a File, options: &InspectOptions) -> Outcome<Self> {
        check_size(file, MAX_XLS_BYTES, msg!("table-xls"))?;
        let mut limits = XlsOptions::default();
        limits.max_cells = MAX_XLS_CELLS;
        let content = reread(file)?;
        let opened = guarded(FORMAT, || match Xls::new_with_options(content, limits) {
            Err(XlsError::CellLimitExceeded { .. }) => Ok(None),
            opened => opened.map(Some),
        })?;
        let Some(mut book) = opened else {
            let message = msg!("table-xls-cells", max = MAX_XLS_CELLS);
            return refuse(TableFault::TooLarge, message);
        };
        let mut all = Vec::new();
        let mut wide = HashSet::new();
        for sheet in book.sheets_metadata().to_owned() {
            let width = book
                .worksheet_range(&sheet.name)
                .map_or(0, |cells| cells.width());
            wide.extend((width > 1).then(|| sheet.name.clone()));
            all.push(listed(sheet, width == 0));
        }
        let sheets = Sheets::choose(all, |name| wide.contains(name), options)?;
        let merged = book
            .merge_cells_by_sheet_name(sheets.name())
            .unwrap_or_default();
        let merged = merged.iter().map(|area| MergedCells {
            rows: u64::from(area.start.0) + 1..=u64::from(area.end.0) + 1,
            columns: area.start.1 as usize..=area.end.1 as usize,
        });
        let survey = SheetSurvey {
            merged: merged.collect(),
            ..SheetSurvey::default()
        };
        let cells = guarded(FORMAT, || book.worksheet_range(sheets.name()))?;
        Ok(Self::new(Cells::Xls(cells), sheets, survey))
    }

    fn new(cells: Cells<'a>, sheets: Sheets, mut survey: SheetSurvey) -> Self {
        survey.merged.sort_by_key(|area| *area.rows.start());
        Self {
            cells,
            sheets,
            survey,
            has_filled_down: false,
        }
    }
}

impl Source for Workbook<'_> {
    fn scan(&mut self, visit: Visit) -> Outcome<()> {
        let mut rows = Assembler {
            row: Row::default(),
            coming: &self.survey.merged,
            spanning: Vec::new(),
            has_filled_down: &mut self.has_filled_down,
            visit,
        };
        match &mut self.cells {
            Cells::Xlsx(book) => {
                let name = self.sheets.name();
                let mut reader = guarded(FORMAT, || book.worksheet_cells_reader(name))?;
                let formats: Vec<_> = reader.styles().iter().map(Format::of).collect();
                while let Some((cell, style)) =
                    guarded(FORMAT, || reader.next_cell_with_style_id())?
                {
                    if *cell.get_value() != DataRef::Empty {
                        let (row, column) = cell.get_position();
                        let format = formats.get(style).copied().unwrap_or(Format::Other);
                        let value = cell.get_value().clone().into();
                        rows.add(row.into(), column as usize, &value, format)?;
                    }
                }
            }
            Cells::Xls(range) => {
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    let row = u64::from(top) + row as u64;
                    rows.add(row, left as usize + column, value, Format::Other)?;
                }
            }
        }
        rows.finish_row()
    }

    fn describe(&self, inspection: &mut Inspection) {
        self.sheets.describe(inspection);
        let survey = &self.survey;
        if let count @ 1.. = survey.hidden_rows {
            warn(inspection, "hidden_rows", msg!("table-hidden-rows", count));
        }
        if let count @ 1.. = survey.hidden_columns {
            let message = msg!("table-hidden-columns", count);
            warn(inspection, "hidden_columns", message);
        }
        if let count @ 1.. = survey.formulas_without_value {
            let message = msg!("table-unsaved-formulas", count);
            warn(inspection, "formulas_without_value", message);
        }
        if self.has_filled_down {
            let message = msg!("table-merged");
            warn(inspection, "merged_cells", message);
        }
    }

    fn merged_cells(&self) -> &[MergedCells] {
        &self.survey.merged
    }
}

/// Where a number's format changes what a person reads.
#[derive(Clone, Copy)]
enum Format {
    Percent,
    /// With zeros, as for a postal code.
    PaddedTo(usize),
    Other,
}

impl Format {
    fn of(style: &Style) -> Self {
        let Some(format) = &style.number_format else {
            return Self::Other;
        };
        let code = &format.format_code;
        if code.ends_with("0%") || matches!(format.format_id, Some(9 | 10)) {
            Self::Percent
        } else if (2..32).contains(&code.len()) && code.bytes().all(|byte| byte == b'0') {
            Self::PaddedTo(code.len())
        } else {
            Self::Other
        }
    }
}

/// Gathers cells into rows.
struct Assembler<'a, 'visit> {
    row: Row,
    /// Merged areas that start below the last row.
    coming: &'a [MergedCells],
    spanning: Vec<(&'a MergedCells, String, Origin)>,
    has_filled_down: &'a mut bool,
    visit: Visit<'visit>,
}

impl Assembler<'_, '_> {
    fn add(&mut self, index: u64, column: usize, value: &Data, format: Format) -> Outcome<()> {
        if column >= MAX_COLUMNS {
            return too_many_columns();
        }
        // Each pass finds a row again by its number.
        if index + 1 < self.row.number {
            let message = msg!(
                "table-row-order",
                row = index + 1,
                earlier = self.row.number
            );
            return refuse(TableFault::Unreadable, message);
        }
        if index + 1 > self.row.number {
            self.finish_row()?;
            self.row.restart(index + 1);
        }
        let row = &mut self.row;
        match (value, format) {
            (Data::Empty, _) => {}
            (Data::Float(real), Format::Percent) => {
                row.set(column, format_args!("{real:?}"), Origin::Fraction);
            }
            (Data::Float(real), Format::PaddedTo(width)) if real.fract() == 0.0 => {
                row.set(column, format_args!("{real:0width$}"), Origin::Written);
            }
            (Data::Float(real), _) if real.abs() >= 1e15 => {
                row.set(column, format_args!("{real:e}"), Origin::Number);
            }
            (Data::Float(real), _) if real.fract() == 0.0 => row.set(column, real, Origin::Number),
            (Data::Float(real), _) => row.set(column, format_args!("{real:?}"), Origin::Number),
            (Data::Int(whole), _) => row.set(column, whole, Origin::Number),
            (Data::String(text), _) => row.set(column, trimmed(text), Origin::Written),
            (Data::DateTime(moment), _) => row.set(column, spelled(moment), Origin::Written),
            (other, _) => row.set(column, other, Origin::Written),
        }
        Ok(())
    }

    fn finish_row(&mut self) -> Outcome<()> {
        let row = &mut self.row;
        if row.is_blank() {
            return Ok(());
        }
        self.spanning
            .retain(|(area, ..)| area.rows.contains(&row.number));
        for (area, text, origin) in &self.spanning {
            *self.has_filled_down = true;
            let column = *area.columns.start();
            // A number that opens the row is a label too, such as a year.
            if !row.has(column) && (*origin == Origin::Written || column == 0) {
                row.set(column, text, *origin);
            }
        }
        let started = self
            .coming
            .partition_point(|area| *area.rows.start() <= row.number);
        for area in self.coming.split_off(..started).unwrap_or_default() {
            let cell = row.cell(*area.columns.start());
            if *area.rows.start() == row.number
                && *area.rows.end() > row.number
                && !cell.text.is_empty()
            {
                self.spanning
                    .push((area, cell.text.to_owned(), cell.origin));
            }
        }
        (self.visit)(row)
    }
}

fn spelled(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let sign = if days < 0.0 { "-" } else { "" };
        let seconds = (days.abs() * 86_400.0).round();
        let (hours, minutes) = ((seconds / 3600.0).floor(), (seconds / 60.0).floor() % 60.0);
        return format!("{sign}{hours:02}:{minutes:02}:{:02}", seconds % 60.0);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}

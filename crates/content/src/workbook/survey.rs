//! What a table's reader must know about each sheet, beyond its values. Walking the parts here
//! first also holds a workbook to the limits on expansion.

use std::collections::HashMap;
use std::fs::File;
use std::ops::RangeInclusive;

use fumehood_types::{Message, msg};

use super::package::{EXPANDS_TOO_FAR, Node, Package, attribute};
use super::{WORKBOOK, read_sheet_list};
use crate::report::{Checked, Stop, hold};

const MAX_MERGED: usize = 1_000_000;

/// Rows are counted from 1, and columns from 0.
#[derive(Clone, Debug)]
pub struct MergedCells {
    pub rows: RangeInclusive<u64>,
    pub columns: RangeInclusive<usize>,
}

#[derive(Debug, Default)]
pub struct SheetSurvey {
    /// Counted in values.
    pub widest_row: u64,
    pub hidden_rows: u64,
    pub hidden_columns: u64,
    pub formulas_without_value: u64,
    pub merged: Vec<MergedCells>,
}

#[derive(Debug)]
pub enum SurveyError {
    Damaged,
    OverLimit(Message),
}

/// By the sheet's name.
pub fn survey_workbook(content: &mut File) -> Result<HashMap<String, SheetSurvey>, SurveyError> {
    survey(content).map_err(|stop| match stop {
        Stop::Review(reason) if reason == EXPANDS_TOO_FAR => {
            SurveyError::OverLimit(msg!("content-expansion-limit", reason))
        }
        Stop::Review(Message::Entry(entry)) if entry.id == "content-damaged" => {
            SurveyError::Damaged
        }
        Stop::Review(reason) => SurveyError::OverLimit(reason),
        Stop::Io(_) => SurveyError::Damaged,
    })
}

fn survey(content: &mut File) -> Checked<HashMap<String, SheetSurvey>> {
    let mut package = Package::open(content)?;
    let mut parts = HashMap::new();
    package.walk("xl/_rels/workbook.xml.rels", |node| {
        if let Node::Open("Relationship", element) = node {
            let target = attribute(element, "Target")?;
            let part = target
                .strip_prefix('/')
                .map_or_else(|| format!("xl/{target}"), String::from);
            parts.insert(attribute(element, "Id")?, part);
        }
        Ok(())
    })?;
    if !package.names.iter().any(|name| name == WORKBOOK) {
        return Err(Stop::damaged_by(msg!("content-no-workbook")));
    }
    let mut surveys = HashMap::new();
    for (name, id) in read_sheet_list(&mut package)? {
        if let Some(part) = parts.get(&id) {
            surveys.insert(name, survey_sheet(&mut package, part)?);
        }
    }
    Ok(surveys)
}

fn survey_sheet(package: &mut Package, part: &str) -> Checked<SheetSurvey> {
    let mut survey = SheetSurvey::default();
    let mut awaits_value = false;
    let mut may_be_empty = false;
    let mut has_value = false;
    let mut values = 0;
    let is_hidden = |element: &quick_xml::events::BytesStart| {
        attribute(element, "hidden").map(|hidden| hidden == "1" || hidden == "true")
    };
    package.walk(part, |node| {
        match node {
            Node::Open("row", element) => survey.hidden_rows += u64::from(is_hidden(element)?),
            Node::Open("col", element) if is_hidden(element)? => {
                let place =
                    |name| attribute(element, name).map(|it| it.parse::<u32>().unwrap_or(0));
                survey.hidden_columns += u64::from(place("max")?.saturating_sub(place("min")?)) + 1;
            }
            // A formula whose result is text may have an empty one.
            Node::Open("c", element) => {
                awaits_value = false;
                may_be_empty = element.contains("\"str\"");
            }
            Node::Open("f", _) => awaits_value = true,
            Node::Close("v" | "t", text) if !text.is_empty() || may_be_empty => {
                has_value = true;
                awaits_value = false;
            }
            Node::Close("c", _) => {
                survey.formulas_without_value += u64::from(awaits_value);
                values += u64::from(std::mem::take(&mut has_value));
            }
            Node::Close("row", _) => {
                survey.widest_row = survey.widest_row.max(std::mem::take(&mut values));
            }
            Node::Open("mergeCell", _) if survey.merged.len() == MAX_MERGED => {
                return hold(msg!("content-merged-limit", max = MAX_MERGED));
            }
            Node::Open("mergeCell", element) => {
                survey.merged.extend(area(&attribute(element, "ref")?));
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(survey)
}

/// From a reference such as `B2:D3`.
fn area(reference: &str) -> Option<MergedCells> {
    let place = |cell: &str| {
        let (letters, digits) = cell.split_at(
            cell.bytes()
                .take(3)
                .take_while(u8::is_ascii_uppercase)
                .count(),
        );
        let column = letters
            .bytes()
            .fold(0, |sum, letter| sum * 26 + usize::from(letter - b'A') + 1);
        Some((digits.parse().ok()?, column.checked_sub(1)?))
    };
    let (start, end) = reference.split_once(':')?;
    let ((top, left), (bottom, right)) = (place(start)?, place(end)?);
    Some(MergedCells {
        rows: top..=bottom,
        columns: left..=right,
    })
}

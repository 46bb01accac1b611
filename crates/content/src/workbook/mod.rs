//! xlsx: summarised, and held when it can run code or reach outside itself.

mod active;
mod package;
mod sheet;
pub(crate) mod survey;

use std::collections::HashMap;
use std::fs::File;

use fumehood_types::{Handling, Sheet, Summary, msg};

use self::package::{Node, Package, attribute};
use self::sheet::Heading;
use crate::archive;
use crate::format::Format;
use crate::report::{Checked, MAX_LISTED, NoteKind, Report, Stop, clip, hold};

const WORKBOOK: &str = "xl/workbook.xml";
const MAX_SHEETS: usize = 1000;
const MAX_LISTED_SHEETS: usize = 50;
/// Across all sheets.
const MAX_LISTED_COLUMNS: usize = 200;

pub(crate) fn check(content: &mut File, media_type: &str) -> Checked<Report> {
    let mut package = Package::open(content)?;
    if !package.names.iter().any(|name| name == WORKBOOK) {
        drop(package);
        let reason = msg!("content-not-xlsx");
        let entries = archive::list(content, Format::Zip)?;
        return Ok(Report::review(Format::Zip.media_type(), reason, entries));
    }
    let links = read_links(&mut package)?;
    let mut listed = Vec::new();
    let mut columns_left = MAX_LISTED_COLUMNS;
    let mut formulas = 0;
    for (name, id) in read_sheet_list(&mut package)? {
        let part = links
            .parts
            .get(&id)
            .ok_or_else(|| Stop::damaged_by(msg!("content-sheet-missing")))?;
        let mut cells = sheet::read(&mut package, part)?;
        formulas += cells.formulas;
        if listed.len() < MAX_LISTED_SHEETS {
            cells.header.truncate(columns_left.min(MAX_LISTED));
            columns_left -= cells.header.len();
            listed.push((clip(&name), cells));
        }
    }

    let mut shared = HashMap::new();
    for heading in listed.iter().flat_map(|(_, cells)| &cells.header) {
        if let Heading::Shared(index) = heading {
            shared.insert(*index, String::new());
        }
    }
    if let Some(part) = &links.shared_strings {
        sheet::fill_shared_strings(&mut package, part, &mut shared)?;
    }
    let sheets = listed.into_iter().map(|(name, cells)| Sheet {
        name,
        rows: cells.filled_rows.saturating_sub(1),
        column_count: cells.column_count as u64,
        columns: cells
            .header
            .iter()
            .map(|heading| heading.text(&shared))
            .collect(),
        formulas: cells.formulas,
    });
    let summary = Summary::Workbook {
        sheets: sheets.collect(),
    };
    let mut report = Report::new(media_type, Handling::Download, Some(summary));
    if formulas > 0 {
        report.note(NoteKind::FormulasFound, msg!("content-formulas", formulas));
    }
    Ok(report)
}

#[derive(Default)]
struct Links {
    /// The workbook's parts by relationship id.
    parts: HashMap<String, String>,
    shared_strings: Option<String>,
}

/// Judges every part by its name, its declared type and the relationships that lead to it.
fn read_links(package: &mut Package) -> Checked<Links> {
    let mut links = Links::default();
    for name in package.names.clone() {
        active::judge_label(&name)?;
        let lower = name.to_ascii_lowercase();
        if lower.rsplit('.').next() != Some("rels") && lower != "[content_types].xml" {
            continue;
        }
        package.walk(&name, |node| {
            let Node::Open(tag, element) = node else {
                return Ok(());
            };
            // A default for an extension may be declared and never used.
            if tag == "Override" {
                active::judge_label(&attribute(element, "ContentType")?)?;
            }
            if tag != "Relationship" {
                return Ok(());
            }
            let kind = attribute(element, "Type")?;
            let target = attribute(element, "Target")?;
            let kind = kind.rsplit('/').next().unwrap_or_default();
            active::judge_relationship(kind, &attribute(element, "TargetMode")?)?;
            if kind == "officeDocument" && target.trim_start_matches('/') != WORKBOOK {
                return hold(msg!("content-main-part"));
            }
            if name == "xl/_rels/workbook.xml.rels" {
                let part = target
                    .strip_prefix('/')
                    .map_or_else(|| format!("xl/{target}"), String::from);
                if kind == "sharedStrings" {
                    links.shared_strings = Some(part);
                } else if kind.ends_with("sheet") {
                    let repeated = links
                        .parts
                        .insert(attribute(element, "Id")?, part)
                        .is_some();
                    if repeated || links.parts.len() > MAX_SHEETS {
                        return hold(msg!("content-sheets-repeated", max = MAX_SHEETS));
                    }
                }
            }
            Ok(())
        })?;
    }
    Ok(links)
}

/// Each sheet's name and relationship id.
fn read_sheet_list(package: &mut Package) -> Checked<Vec<(String, String)>> {
    let mut sheets = Vec::new();
    package.walk(WORKBOOK, |node| match node {
        Node::Open("sheet", _) if sheets.len() == MAX_SHEETS => {
            hold(msg!("content-sheet-limit", max = MAX_SHEETS))
        }
        Node::Open("sheet", element) => {
            sheets.push((attribute(element, "name")?, attribute(element, "id")?));
            Ok(())
        }
        Node::Close("definedName", formula) => active::judge_formula(formula),
        _ => Ok(()),
    })?;
    Ok(sheets)
}

//! Counting one sheet's rows, columns and formulas.

use std::collections::HashMap;

use super::active;
use super::package::{Node, Package, attribute};
use crate::report::{Checked, MAX_LISTED, clip};

#[derive(Clone)]
pub(super) enum Heading {
    Text(String),
    /// An index into the workbook's shared strings.
    Shared(usize),
}

impl Heading {
    pub fn text(&self, shared: &HashMap<usize, String>) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Shared(index) => shared.get(index).cloned().unwrap_or_default(),
        }
    }
}

#[derive(Default)]
pub(super) struct Cells {
    pub filled_rows: u64,
    pub column_count: usize,
    pub formulas: u64,
    /// The first row that holds anything.
    pub header: Vec<Heading>,
}

pub(super) fn read(package: &mut Package, part: &str) -> Checked<Cells> {
    let mut cells = Cells::default();
    let mut column = 0;
    let mut in_cell = false;
    let mut is_shared = false;
    let mut row_is_filled = false;
    let mut value = String::new();
    package.walk(part, |node| {
        let in_header = cells.filled_rows == 0;
        match node {
            Node::Open("row", _) => (column, row_is_filled) = (0, false),
            Node::Close("row", _) => cells.filled_rows += u64::from(row_is_filled),
            Node::Open("c", element) => {
                column = column_number(&attribute(element, "r")?).unwrap_or(column + 1);
                is_shared = in_header && attribute(element, "t")? == "s";
                in_cell = true;
                value.clear();
            }
            Node::Close("c", _) => in_cell = false,
            Node::Close(tag @ ("v" | "t" | "f"), text)
                if in_cell && (tag == "f" || !text.is_empty()) =>
            {
                row_is_filled = true;
                cells.column_count = cells.column_count.max(column);
                if tag == "f" {
                    cells.formulas += 1;
                    active::judge_formula(text)?;
                } else if in_header && (1..=MAX_LISTED).contains(&column) {
                    value = clip(&(std::mem::take(&mut value) + text));
                    cells
                        .header
                        .resize(cells.header.len().max(column), Heading::Text(String::new()));
                    cells.header[column - 1] = match value.parse() {
                        Ok(index) if is_shared => Heading::Shared(index),
                        _ => Heading::Text(value.clone()),
                    };
                }
            }
            // Validation and conditional formatting hold formulas too.
            Node::Close("f" | "formula" | "formula1" | "formula2", text) => {
                active::judge_formula(text)?;
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(cells)
}

/// 28 for `AB7`.
fn column_number(reference: &str) -> Option<usize> {
    let letters = reference.bytes().take_while(u8::is_ascii_uppercase).take(3);
    let number = letters.fold(0, |number, letter| {
        number * 26 + usize::from(letter - b'A') + 1
    });
    (number > 0).then_some(number)
}

/// Looks up only the strings whose indexes are keys of `wanted`.
pub(super) fn fill_shared_strings(
    package: &mut Package,
    part: &str,
    wanted: &mut HashMap<usize, String>,
) -> Checked<()> {
    let mut index = 0;
    let mut is_phonetic = false;
    package.walk(part, |node| {
        match node {
            Node::Close("si", _) => (index, is_phonetic) = (index + 1, false),
            Node::Open("rPh", _) => is_phonetic = true,
            Node::Close("t", text) if !is_phonetic => {
                if let Some(string) = wanted.get_mut(&index) {
                    *string = clip(&format!("{string}{text}"));
                }
            }
            _ => {}
        }
        Ok(())
    })
}

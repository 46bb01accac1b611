//! The signs that a workbook runs code or reaches outside itself.

use fumehood_types::{Message, msg};

use crate::report::{Checked, hold};

const MACROS: Message = msg!("content-macros");
const LINKS: Message = msg!("content-links");
const OBJECTS: Message = msg!("content-objects");
const DDE: Message = msg!("content-dde");

const LABELS: [(&str, Message); 9] = [
    ("vbaproject", MACROS),
    ("macrosheet", MACROS),
    ("macroenabled", MACROS),
    ("externallink", LINKS),
    ("connections", LINKS),
    ("querytable", LINKS),
    ("oleobject", OBJECTS),
    ("embeddings/", OBJECTS),
    ("activex", OBJECTS),
];

/// Judges a part's name, content type or relationship type.
pub(super) fn judge_label(label: &str) -> Checked<()> {
    let label = label.to_ascii_lowercase();
    LABELS
        .into_iter()
        .find(|(word, _)| label.contains(word))
        .map_or(Ok(()), |(_, reason)| hold(reason))
}

pub(super) fn judge_relationship(kind: &str, target_mode: &str) -> Checked<()> {
    judge_label(kind)?;
    match kind {
        "package" | "control" => hold(OBJECTS),
        // A hyperlink does nothing until it is clicked.
        "hyperlink" => Ok(()),
        _ if target_mode.eq_ignore_ascii_case("external") => hold(LINKS),
        _ => Ok(()),
    }
}

pub(super) fn judge_formula(formula: &str) -> Checked<()> {
    let mut characters = formula.chars();
    let mut word = String::new();
    // Another workbook is named as `[book]Sheet!A1`; a table's `[column]` has no `!` after it.
    let mut follows_brackets = false;
    while let Some(character) = characters.next() {
        let mut read_to = |end| {
            characters
                .by_ref()
                .take_while(|&c| c != end)
                .collect::<String>()
        };
        match character {
            '"' => drop(read_to('"')),
            '\'' => follows_brackets |= read_to('\'').contains(['[', '\\', '/']),
            '[' => follows_brackets = !read_to(']').is_empty(),
            '|' => return hold(DDE),
            '!' if follows_brackets => return hold(LINKS),
            '(' => match word.trim_start_matches("_XLFN.") {
                "DDE" | "DDEAUTO" => return hold(DDE),
                "WEBSERVICE" | "IMAGE" | "RTD" => return hold(LINKS),
                "CALL" | "EXEC" | "REGISTER" | "REGISTER.ID" => return hold(MACROS),
                _ => (word, follows_brackets) = (String::new(), false),
            },
            _ if character.is_alphanumeric() || "._".contains(character) => {
                word.push(character.to_ascii_uppercase());
            }
            _ if character.is_whitespace() => {}
            _ => (word, follows_brackets) = (String::new(), false),
        }
    }
    Ok(())
}

//! Collects findings by byte offset, and gives them lines and columns at the end.

use std::collections::BTreeMap;

use fumehood_types::text::shortened;
use fumehood_types::{CodeRule, Finding};

pub const MAX_FINDINGS: usize = 50;
const MAX_QUOTED_CHARACTERS: usize = 80;
const MAX_SYNTAX_CHARACTERS: usize = 200;

#[derive(Default)]
pub(crate) struct Report {
    /// One for each place.
    findings: BTreeMap<usize, (CodeRule, String, String)>,
    pub is_advice: bool,
}

impl Report {
    /// Words the finding that `subject` breaks a rule.
    pub fn objection(&self, subject: &str) -> String {
        if self.is_advice {
            format!("{subject} deserves a close look.")
        } else {
            format!("{subject} is not allowed.")
        }
    }

    pub fn add(&mut self, at: usize, rule: CodeRule, message: String, fix: &str) {
        self.findings
            .entry(at)
            .or_insert_with(|| (rule, message, fix.to_owned()));
        if self.findings.len() > MAX_FINDINGS {
            self.findings.pop_last();
        }
    }

    /// `error` starts with the name that the interpreter would give it.
    pub fn syntax(&mut self, at: usize, error: &str) {
        self.add(
            at,
            CodeRule::Syntax,
            printable(error, MAX_SYNTAX_CHARACTERS),
            "Correct the syntax, and send the whole code again.",
        );
    }

    pub fn shell(&mut self, at: usize) {
        self.add(
            at,
            CodeRule::Shell,
            self.objection("A shell command"),
            "Do the work in Python or JavaScript, with the libraries that are installed.",
        );
    }

    pub fn too_complex(&mut self, at: usize) {
        self.add(
            at,
            CodeRule::TooComplex,
            "The code is nested too deeply, or is too complex, to be reviewed.".to_owned(),
            "Split long expressions into statements, and pass data as an input file.",
        );
    }

    /// For findings made in a rewritten form of the source.
    pub fn moved(self, original: impl Fn(usize) -> usize) -> Self {
        let findings = self.findings.into_iter();
        Self {
            findings: findings.map(|(at, found)| (original(at), found)).collect(),
            ..self
        }
    }

    pub fn into_findings(self, source: &str) -> Vec<Finding> {
        let mut line = 1;
        let mut column = 1;
        let mut reached = 0;
        let place = |(at, (rule, message, fix))| {
            let at = source.floor_char_boundary(at);
            for character in source[reached..at].chars() {
                (line, column) = match character {
                    '\n' => (line + 1, 1),
                    _ => (line, column + 1),
                };
            }
            reached = at;
            Finding {
                rule,
                line,
                column,
                message,
                fix,
            }
        };
        self.findings.into_iter().map(place).collect()
    }
}

/// A name or path from the source, safe to show on one line.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", printable(text, MAX_QUOTED_CHARACTERS))
}

pub(crate) fn printable(text: &str, max_characters: usize) -> String {
    shortened(text, max_characters).replace(char::is_control, "\u{fffd}")
}

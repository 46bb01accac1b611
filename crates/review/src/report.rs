//! Collects findings by byte offset, and gives them lines and columns at the end.

use std::collections::BTreeMap;

use fumehood_types::text::shortened;
use fumehood_types::{CodeRule, Finding, Message, ToMessage, msg};

pub const MAX_FINDINGS: usize = 50;
const MAX_QUOTED_CHARACTERS: usize = 80;
const MAX_SYNTAX_CHARACTERS: usize = 200;

#[derive(Default)]
pub(crate) struct Report {
    /// One for each place.
    findings: BTreeMap<usize, (CodeRule, Message, Message)>,
    pub is_advice: bool,
}

impl Report {
    /// Words the finding that `subject` breaks a rule.
    pub fn objection(&self, subject: impl ToMessage) -> Message {
        if self.is_advice {
            msg!("review-advice", subject)
        } else {
            msg!("review-refusal", subject)
        }
    }

    pub fn add(&mut self, at: usize, rule: CodeRule, message: Message, fix: Message) {
        self.findings.entry(at).or_insert((rule, message, fix));
        if self.findings.len() > MAX_FINDINGS {
            self.findings.pop_last();
        }
    }

    /// `error` starts with the name that the interpreter would give it.
    pub fn syntax(&mut self, at: usize, error: Message) {
        let error = error.edited(|text| printable(text, MAX_SYNTAX_CHARACTERS));
        self.add(at, CodeRule::Syntax, error, msg!("review-fix-syntax"));
    }

    pub fn shell(&mut self, at: usize) {
        let message = self.objection(msg!("review-shell"));
        self.add(at, CodeRule::Shell, message, msg!("review-fix-shell"));
    }

    pub fn too_complex(&mut self, at: usize) {
        let message = msg!("review-too-complex");
        let fix = msg!("review-fix-too-complex");
        self.add(at, CodeRule::TooComplex, message, fix);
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
        let place = |(at, (rule, message, fix)): (_, (_, Message, Message))| {
            let at = source.floor_char_boundary(at);
            for character in source[reached..at].chars() {
                (line, column) = match character {
                    '\n' => (line + 1, 1),
                    _ => (line, column + 1),
                };
            }
            reached = at;
            let (message, message_ref) = message.into_fields();
            let (fix, fix_ref) = fix.into_fields();
            Finding {
                rule,
                line,
                column,
                message,
                message_ref,
                fix,
                fix_ref,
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

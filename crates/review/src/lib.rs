//! Reads Python and JavaScript, and says what a profile's code rules find in it. No I/O.
//!
//! The parsers recurse as deeply as the source nests, so [`ReviewJob::findings`] belongs in a process
//! that may be lost.

mod advice;
mod javascript;
mod judge;
mod lists;
mod meaning;
mod paths;
mod python;
mod report;

use fumehood_policy::CodeRules;
use fumehood_types::{CodeRule, Finding, KIB, Language, msg, text};
use serde::{Deserialize, Serialize};

use crate::judge::Judge;
use crate::report::Report;

pub use report::MAX_FINDINGS;

/// Of statements and expressions within one another. Each link of a chain counts.
const MAX_DEPTH: usize = 1000;

/// Source, and the rules to hold it to.
#[derive(Serialize, Deserialize)]
pub struct ReviewJob {
    pub code: String,
    pub language: Language,
    pub rules: CodeRules,
}

impl ReviewJob {
    /// The findings, where they take no parser to tell.
    pub fn findings_on_sight(&self) -> Option<Vec<Finding>> {
        if !self.rules.are_in_force() {
            return Some(Vec::new());
        }
        let mut report = Report::default();
        if self.language == Language::Bash {
            if !self.rules.allow_shell {
                report.shell(0);
            }
        } else if self.code.len() as u64 > self.rules.max_kib * KIB {
            report.add(
                0,
                CodeRule::TooLarge,
                msg!("review-too-large", self.rules.max_kib),
                msg!("review-fix-too-large"),
            );
        } else {
            return None;
        }
        Some(report.into_findings(""))
    }

    /// The first [`MAX_FINDINGS`], in the order of the source.
    pub fn findings(&self) -> Vec<Finding> {
        if let Some(findings) = self.findings_on_sight() {
            return findings;
        }
        // As the interpreters do.
        let source = text::source(&self.code)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let judge = Judge::new(&self.rules, self.language);
        let report = match self.language {
            Language::Python => python::review(&source, judge),
            language => javascript::review(&source, language, judge),
        };
        report.into_findings(&source)
    }
}

/// For source that ended its parser, or outlasted it.
pub fn unreadable() -> Vec<Finding> {
    let mut report = Report::default();
    report.too_complex(0);
    report.into_findings("")
}

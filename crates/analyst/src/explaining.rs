//! Has the model put the results into words, and checks those words against the results.

use std::fmt::Write;

use fumehood_policy::in_words;
use fumehood_types::analysis::{AnalysisStatus, ClaimKind, Stage};
use fumehood_types::msg;
use fumehood_types::text::shortened;
use serde_json::{Value, json};

use crate::abridging::{MAX_SHOWN_ITEMS, abridged};
use crate::claims::{Evidence, scale_in};
use crate::completing::completed;
use crate::job::{Job, Stop};
use crate::redactor::Redactor;
use crate::results::{Results, SUMMARY};
use crate::{is_chinese, replies};

const MAX_ANSWER_CHARACTERS: usize = 20_000;
const MAX_SHOWN_CHARACTERS: usize = 6000;

impl Job {
    /// A model that fails here costs the prose, and not the results.
    pub async fn explain(&mut self, results: &Results) -> Result<(), Stop> {
        let outcome = &self.analysis.outcome;
        // Code that the user wrote may hold values that the model has never seen.
        let mut redactor = self.redactor(
            outcome
                .code
                .as_deref()
                .filter(|_| outcome.plan.is_some())
                .unwrap_or_default(),
        );
        let shown = self.show(results, &mut redactor);
        let prompt = self.answer_prompt(&shown, &redactor);
        let text = match self.ask(Stage::Explaining, &prompt).await {
            Ok(reply) => {
                if reply.is_cut_off {
                    self.analysis
                        .warn("answer_cut_off", msg!("analyst-answer-cut-off"));
                }
                Some(redactor.restore(&shortened(
                    replies::without_thinking(&reply.text),
                    MAX_ANSWER_CHARACTERS,
                )))
                .filter(|text| !text.is_empty())
                .ok_or_else(|| msg!("analyst-empty-reply"))
            }
            Err(Stop::Model(error)) => Err(error.0),
            Err(other) => return Err(other),
        };
        let summary = shown_summary(&results.summary);
        let is_in_chinese = is_chinese(&self.analysis.question);
        let text = text.map(|text| completed(text, &summary, is_in_chinese));
        let text = text.unwrap_or_else(|reason| {
            self.analysis
                .warn("no_explanation", msg!("analyst-no-explanation", reason));
            format!("```json\n{summary:#}\n```")
        });
        self.conclude(AnalysisStatus::Answered, text, Some(results));
        Ok(())
    }

    fn show(&self, results: &Results, redactor: &mut Redactor) -> String {
        let outcome = &self.analysis.outcome;
        let mut text = redactor.mask(&shown_summary(&results.summary)).to_string();
        if !redactor.is_active() {
            if !results.printed.is_empty() {
                let _ = write!(text, "\nIt printed:\n{}", results.printed);
            }
            for (path, start) in self.shown_tables() {
                let _ = write!(text, "\nThe start of {path}: {start}");
            }
        }
        let files = outcome
            .charts
            .iter()
            .chain(&outcome.downloads)
            .filter(|file| file.path != SUMMARY);
        let names: Vec<_> = files
            .take(MAX_SHOWN_ITEMS)
            .map(|file| redactor.mask_name(&file.path))
            .collect();
        if !names.is_empty() {
            let _ = write!(
                text,
                "\nThe reader also gets these files: {}",
                names.join(", ")
            );
        }
        text
    }

    fn shown_tables(&self) -> impl Iterator<Item = (&str, Value)> {
        let tables = &self.analysis.outcome.tables;
        tables.iter().map(|table| {
            let start = json!({"columns": table.columns, "rows": table.rows});
            let mut start = abridged(&start, MAX_SHOWN_CHARACTERS / tables.len());
            start["total_rows"] = table.total_rows.into();
            (table.path.as_str(), start)
        })
    }

    pub fn conclude(&mut self, status: AnalysisStatus, answer: String, results: Option<&Results>) {
        let answer = if answer.chars().count() > MAX_ANSWER_CHARACTERS {
            shortened(&answer, MAX_ANSWER_CHARACTERS)
        } else {
            answer
        };
        let claims = self.evidence(results).check(&answer);
        let analysis = &mut self.analysis;
        for (kind, code) in [
            (ClaimKind::Number, "unsupported_number"),
            (ClaimKind::Link, "unsupported_link"),
        ] {
            let flagged: Vec<_> = claims
                .iter()
                .filter(|claim| claim.kind == kind && claim.source.is_none())
                .take(MAX_SHOWN_ITEMS)
                .map(|claim| &claim.text)
                .collect();
            if !flagged.is_empty() {
                let claims = in_words(flagged);
                let message = match kind {
                    ClaimKind::Number => msg!("analyst-unsupported-numbers", claims),
                    ClaimKind::Link => msg!("analyst-unsupported-links", claims),
                };
                analysis.warn(code, message);
            }
        }
        let units = analysis
            .outcome
            .datasets
            .iter()
            .filter_map(|dataset| dataset.schema.unit.as_ref());
        if let Some(unit) = units
            .into_iter()
            .find(|unit| scale_in(unit).is_some() && scale_in(&answer).is_none())
            .filter(|_| !claims.is_empty())
        {
            let message = msg!("analyst-unit-omitted", unit);
            analysis.warn("unit_omitted", message);
        }
        analysis.status = status;
        analysis.approval_id = None;
        analysis.outcome.answer = Some(answer);
        analysis.outcome.claims = claims;
    }

    /// Earlier sources win. Whole files are left out, since a large one would hold any number.
    fn evidence(&self, results: Option<&Results>) -> Evidence {
        let mut evidence = Evidence::default();
        let outcome = &self.analysis.outcome;
        if let Some(results) = results {
            evidence.add_json(&format!("{SUMMARY}#"), &shown_summary(&results.summary));
        }
        if let Some(results) = results.filter(|_| !self.redactor("").is_active()) {
            evidence.add_text("stdout", &results.printed);
            for (path, start) in self.shown_tables() {
                evidence.add_json(&format!("{path}#"), &start);
            }
        }
        outcome
            .charts
            .iter()
            .chain(&outcome.downloads)
            .for_each(|file| evidence.add_file(&file.path));
        for schema in outcome.datasets.iter().map(|dataset| &dataset.schema) {
            evidence.add_names(
                "schema",
                &format!("{} {}", schema.rows, schema.columns.len()),
            );
            let names = schema
                .columns
                .iter()
                .flat_map(|column| std::iter::once(&column.name).chain(&column.unit));
            names
                .chain([&schema.file])
                .chain(&schema.sheet)
                .chain(&schema.unit)
                .for_each(|name| evidence.add_names("schema", name));
        }
        evidence.add_names("question", &self.analysis.question);
        for earlier in self.earlier.iter().rev() {
            evidence.add_json(
                &format!("{}/{SUMMARY}#", earlier.id),
                &earlier
                    .outcome
                    .summary
                    .as_ref()
                    .map(shown_summary)
                    .unwrap_or_default(),
            );
        }
        evidence
    }
}

fn shown_summary(summary: &Value) -> Value {
    abridged(summary, MAX_SHOWN_CHARACTERS)
}

//! What a successful run produced.

use fumehood_service::{BlobKind, Error};
use fumehood_types::analysis::ResultTable;
use fumehood_types::text::shortened;
use fumehood_types::{
    Artifact, CodeError, Handling, InspectOptions, RunResult, Summary, msg, word,
};
use futures_util::TryStreamExt;
use serde_json::Value;

use crate::job::Job;

pub(crate) const SUMMARY: &str = "summary.json";
const MAX_SUMMARY_BYTES: u64 = 1024 * 1024;
/// Leaves room for the record that holds it, which parsers read to 128 levels.
const MAX_SUMMARY_DEPTH: usize = 64;
const MAX_PREVIEWED_TABLES: usize = 8;
const PREVIEWED_ROWS: u32 = 20;
const MAX_PRINTED_CHARACTERS: usize = 1500;

pub(crate) struct Results {
    pub summary: Value,
    /// The start of what the script printed.
    pub printed: String,
}

impl Job {
    /// Puts the files in the analysis. The inner error is the script's fault.
    pub async fn read_results(
        &mut self,
        run: &RunResult,
    ) -> Result<Result<Results, CodeError>, Error> {
        let summary = match self.read_summary(run).await? {
            Ok(summary) => summary,
            Err(error) => return Ok(Err(error)),
        };
        for artifact in &run.artifacts {
            let is_chart =
                artifact.handling == Handling::Preview && artifact.media_type.starts_with("image/");
            let table = self.preview(artifact).await;
            let outcome = &mut self.analysis.outcome;
            outcome.tables.extend(table);
            if is_chart {
                &mut outcome.charts
            } else {
                &mut outcome.downloads
            }
            .push(artifact.clone());
        }
        for warning in &run.warnings {
            self.analysis.warn(&word(&warning.code), warning);
        }
        self.analysis.outcome.summary = Some(summary.clone());
        Ok(Ok(Results {
            summary,
            printed: shortened(run.stdout.trim(), MAX_PRINTED_CHARACTERS),
        }))
    }

    async fn read_summary(&self, run: &RunResult) -> Result<Result<Value, CodeError>, Error> {
        let unusable = || CodeError::new("EmptySummary", msg!("analyst-empty-summary"));
        let is_readable = |file: &&Artifact| {
            file.path == SUMMARY
                && file.size_bytes <= MAX_SUMMARY_BYTES
                && file.handling != Handling::Review
        };
        let Some(file) = run.artifacts.iter().find(is_readable) else {
            return Ok(Err(unusable()));
        };
        let download = self
            .analyst
            .service
            .files
            .download(
                self.work.caller(),
                self.work.user(),
                file.id.as_str(),
                BlobKind::Original,
            )
            .await?;
        let bytes = download.content.map_ok(Vec::from).try_concat().await?;
        let summary = serde_json::from_slice(&bytes)
            .ok()
            .filter(|summary| has_content(summary) && depth(summary) <= MAX_SUMMARY_DEPTH);
        Ok(summary.ok_or_else(unusable))
    }

    /// A table that cannot be previewed is still a download.
    async fn preview(&self, artifact: &Artifact) -> Option<ResultTable> {
        let is_table = matches!(
            artifact.summary,
            Some(Summary::Table { .. } | Summary::Workbook { .. })
        ) && artifact.path != SUMMARY;
        if !is_table || self.analysis.outcome.tables.len() >= MAX_PREVIEWED_TABLES {
            return None;
        }
        let options = InspectOptions {
            header_row: Some(1),
            keep_totals: true,
            sample_rows: Some(PREVIEWED_ROWS),
            ..InspectOptions::default()
        };
        let found = self
            .analyst
            .service
            .checks
            .inspect_table(
                self.work.caller(),
                self.work.user(),
                artifact.id.as_str(),
                &options,
                false,
            )
            .await
            .ok()?;
        Some(ResultTable {
            file_id: artifact.id.clone(),
            path: artifact.path.clone(),
            columns: found
                .columns
                .into_iter()
                .map(|column| column.name)
                .collect(),
            rows: found.sample_rows,
            total_rows: found.rows,
        })
    }
}

/// An empty list is a finding: nothing matched. Only nulls are none.
fn has_content(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Object(fields) => fields
            .values()
            .any(|field| field.is_object() || has_content(field)),
        _ => true,
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

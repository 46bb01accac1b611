//! A question about tables, and all that was done to answer it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    AnalysisId, ApprovalId, Artifact, CodeError, DateOrder, DecimalMark, FileId, InspectOptions,
    Inspection, Message, MessageRef, Owner, RunId, Timestamp, ToMessage, msg,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnalysisStatus {
    #[default]
    Running,
    AwaitingApproval,
    Answered,
    /// The data cannot answer the question, and `answer` says why.
    Unanswerable,
    Failed,
    /// Its plan, or its code, was not approved.
    Rejected,
    Cancelled,
    Interrupted,
}

impl AnalysisStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::AwaitingApproval)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Analysis {
    pub id: AnalysisId,
    pub status: AnalysisStatus,
    /// The request that it waits for.
    #[schema(required)]
    pub approval_id: Option<ApprovalId>,
    #[serde(flatten)]
    pub owner: Owner,
    /// Ask a follow-up question with this.
    pub conversation: String,
    pub created_at: Timestamp,
    pub profile: String,
    pub question: String,
    #[serde(flatten)]
    pub briefing: Briefing,
    #[serde(flatten)]
    pub outcome: AnalysisOutcome,
}

/// What the user gives besides the question. A follow-up inherits it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Briefing {
    pub files: Vec<TableChoice>,
    #[schema(required)]
    pub instructions: Option<String>,
    pub column_descriptions: BTreeMap<String, String>,
    pub privacy: Privacy,
    pub approve_plan: bool,
}

/// A file, and how to read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TableChoice {
    /// An id, or a name in the conversation.
    pub file: String,
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    /// By default, each visible sheet that holds a table.
    pub sheet: Option<String>,
    pub header_row: Option<u32>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    #[serde(default)]
    pub keep_totals: bool,
}

impl From<TableChoice> for InspectOptions {
    fn from(choice: TableChoice) -> Self {
        Self {
            encoding: choice.encoding,
            delimiter: choice.delimiter,
            sheet: choice.sheet,
            header_row: choice.header_row,
            date_order: choice.date_order,
            decimal_mark: choice.decimal_mark,
            keep_totals: choice.keep_totals,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    /// How many of each table's first rows the model sees.
    #[schema(required, maximum = 20)]
    pub sample_rows: u32,
    /// No cell's value reaches the model, nor any result computed from one.
    #[schema(required)]
    pub schema_only: bool,
    /// The code can use these, but the model sees none of their values, and so no result.
    #[schema(required)]
    pub masked_columns: Vec<String>,
    /// Neither the model nor the sandbox gets these.
    #[schema(required)]
    pub excluded_columns: Vec<String>,
}

impl Privacy {
    pub fn hides(&self, column: &str) -> bool {
        self.schema_only
            || self
                .masked_columns
                .iter()
                .any(|name| names_column(name, column))
    }
}

/// Generous, since a miss would disclose the column: any case and padding, any of its nested
/// parts, and a repeat of it, such as `salary_2`.
pub fn names_column(name: &str, column: &str) -> bool {
    let plain = |text: &str| {
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase()
    };
    let (name, column) = (format!(".{}.", plain(name)), plain(column));
    let unnumbered = column
        .trim_end_matches(|last: char| last.is_ascii_digit())
        .strip_suffix('_');
    [Some(&*column), unnumbered]
        .into_iter()
        .flatten()
        .any(|column| format!(".{column}.").contains(&name))
}

impl Default for Privacy {
    fn default() -> Self {
        Self {
            sample_rows: 3,
            schema_only: false,
            masked_columns: Vec::new(),
            excluded_columns: Vec::new(),
        }
    }
}

/// Filled in as the analysis goes on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AnalysisOutcome {
    /// Markdown, from the model. Show its links only where a claim supports them.
    #[schema(required)]
    pub answer: Option<String>,
    /// Each number and link in the answer.
    pub claims: Vec<Claim>,
    #[schema(required)]
    pub error: Option<CodeError>,
    /// The content of `summary.json`.
    #[schema(required)]
    pub summary: Option<Value>,
    pub charts: Vec<Artifact>,
    pub tables: Vec<ResultTable>,
    pub downloads: Vec<Artifact>,
    pub datasets: Vec<Dataset>,
    pub excluded_columns: Vec<String>,
    #[schema(required)]
    pub plan: Option<AnalysisPlan>,
    /// The plan's, in plain language.
    pub steps: Vec<String>,
    /// The script that gave the result, and its run.
    #[schema(required)]
    pub code: Option<String>,
    #[schema(required)]
    pub run_id: Option<RunId>,
    /// The scripts that were sent back.
    pub retries: Vec<Retry>,
    pub package_requests: Vec<PackageAsked>,
    pub warnings: Vec<AnalysisWarning>,
    pub progress: Vec<Progress>,
    #[schema(required)]
    pub model: Option<String>,
    pub tokens: Tokens,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    pub file_id: FileId,
    /// Where the code finds the clean copy, and the name that it gives it.
    pub path: String,
    pub variable: String,
    pub schema: Inspection,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AnalysisPlan {
    #[schema(required)]
    pub columns: Vec<String>,
    #[schema(required)]
    pub steps: Vec<String>,
    #[schema(required)]
    pub charts: Vec<String>,
    #[schema(required)]
    pub output_files: Vec<String>,
}

/// A plan as its approver sees it.
#[derive(Debug, Serialize, ToSchema)]
pub struct ShownPlan {
    #[serde(flatten)]
    pub plan: AnalysisPlan,
    pub question: String,
    pub files: Vec<PlannedFile>,
    pub profile: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PlannedFile {
    pub id: FileId,
    pub name: String,
    #[schema(required)]
    pub sheet: Option<String>,
}

/// A number or a link in the answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub kind: ClaimKind,
    pub text: String,
    /// Its place in the answer, in characters from 0.
    pub start: usize,
    pub end: usize,
    /// Where it comes from, such as `summary.json#/total`. Null if nothing supports it.
    #[schema(required)]
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClaimKind {
    Number,
    Link,
}

/// The start of a table that the run wrote.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ResultTable {
    pub file_id: FileId,
    pub path: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    pub total_rows: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retry {
    pub code: String,
    /// Null if the reply held no script that could be run.
    #[schema(required)]
    pub run_id: Option<RunId>,
    pub error: CodeError,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PackageAsked {
    pub package: String,
    /// The model's own.
    pub reason: String,
    pub is_installed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AnalysisWarning {
    pub code: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub message_ref: Option<MessageRef>,
}

impl ToMessage for AnalysisWarning {
    fn to_message(&self) -> Message {
        Message::from_fields(&self.message, self.message_ref.as_ref())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub stage: Stage,
    pub time: Timestamp,
    #[schema(required)]
    pub approval_id: Option<ApprovalId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Inspecting,
    Planning,
    AwaitingApproval,
    Writing,
    Running,
    Repairing,
    Explaining,
}

/// As the endpoint reports them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

/// One request to the model, recorded before it is sent.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Exchange {
    pub stage: Stage,
    pub time: Timestamp,
    /// The body, exactly as it was sent.
    pub request: Value,
    /// Null if none came.
    #[schema(required)]
    pub reply: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AnalysisSummary {
    pub id: AnalysisId,
    pub status: AnalysisStatus,
    pub conversation: String,
    pub question: String,
    pub created_at: Timestamp,
}

impl Analysis {
    pub fn end(&mut self, status: AnalysisStatus, name: &str, message: impl Into<Message>) {
        (self.status, self.approval_id) = (status, None);
        self.outcome.error = Some(CodeError::new(name, message));
    }

    pub fn interrupt(&mut self) {
        self.end(
            AnalysisStatus::Interrupted,
            "Interrupted",
            msg!("analyst-interrupted"),
        );
    }

    pub fn warn(&mut self, code: &str, message: impl Into<Message>) {
        let (message, message_ref) = message.into().into_fields();
        self.outcome.warnings.push(AnalysisWarning {
            code: code.to_owned(),
            message,
            message_ref,
        });
    }
}

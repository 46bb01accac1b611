//! What a run returns.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{
    ApprovalId, Display, FileId, Finding, InstalledPackage, LimitName, Limits, Message, MessageRef,
    RunId, SessionId, Summary, Timestamp, ToMessage, msg,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    Python,
    Javascript,
    Typescript,
    Bash,
}

impl Language {
    /// JavaScript and TypeScript run in the same interpreter.
    #[must_use]
    pub fn interpreter(self) -> Self {
        if self == Self::Typescript {
            Self::Javascript
        } else {
            self
        }
    }
}

/// What became of a context's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Variables {
    Kept,
    /// They are as the last finished run left them.
    RolledBack,
    /// Those of earlier runs are gone.
    Reset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    AwaitingApproval,
    Running,
    Success,
    Error,
    Timeout,
    OutOfMemory,
    LimitExceeded,
    Crashed,
    /// Fumehood declined to start the code.
    Rejected,
    Cancelled,
    /// The server stopped, or failed, before the run ended.
    Interrupted,
}

impl Status {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Queued | Self::AwaitingApproval | Self::Running)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunResult {
    pub id: RunId,
    pub status: Status,
    /// The limit that ended the run, if one did.
    #[schema(required)]
    pub limit: Option<LimitName>,
    pub stdout: String,
    pub stderr: String,
    /// The parts of this result that were shortened to fit `output_kib`.
    pub truncated: Vec<Truncated>,
    /// The last expression, or what a directly called tool returned. Integers of any size are exact.
    #[schema(value_type = Value)]
    pub value: Option<Box<RawValue>>,
    #[schema(required)]
    pub error: Option<CodeError>,
    #[schema(required)]
    pub exit_code: Option<i32>,
    pub inputs: Vec<Input>,
    pub displays: Vec<Display>,
    pub artifacts: Vec<Artifact>,
    pub warnings: Vec<Warning>,
    pub limits: Limits,
    pub usage: Usage,
    pub duration_ms: u64,
    pub created_at: Timestamp,
    /// This, `context` and `variables` are present for a run in a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub session_id: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub variables: Option<Variables>,
    /// Why the code was refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub findings: Vec<Finding>,
    /// What was installed for the run, or by it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub packages: Vec<InstalledPackage>,
    /// The request that the run waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub approval_id: Option<ApprovalId>,
    /// Present for a direct call of a host tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub tool: Option<String>,
}

impl RunResult {
    /// A run that has produced nothing yet.
    pub fn pending(
        status: Status,
        limits: Limits,
        inputs: Vec<Input>,
        warnings: Vec<Warning>,
    ) -> Self {
        Self {
            id: RunId::generate(),
            status,
            limit: None,
            stdout: String::new(),
            stderr: String::new(),
            truncated: Vec::new(),
            value: None,
            error: None,
            exit_code: None,
            inputs,
            displays: Vec::new(),
            artifacts: Vec::new(),
            warnings,
            limits,
            usage: Usage::default(),
            duration_ms: 0,
            created_at: Timestamp::now(),
            session_id: None,
            context: None,
            variables: None,
            findings: Vec::new(),
            packages: Vec::new(),
            approval_id: None,
            tool: None,
        }
    }

    /// Ends the run for a reason that lies outside the code.
    pub fn fail(&mut self, status: Status, name: &str, message: impl Into<Message>) {
        self.status = status;
        self.approval_id = None;
        self.error = Some(CodeError::new(name, message));
    }

    pub fn interrupt(&mut self) {
        self.fail(Status::Interrupted, "Interrupted", msg!("run-interrupted"));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Truncated {
    Stdout,
    Stderr,
    Value,
    Displays,
}

/// Why the code did not succeed, short enough to hand to a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CodeError {
    pub name: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub message_ref: Option<MessageRef>,
    #[schema(required)]
    pub line: Option<u32>,
    pub traceback: String,
}

impl ToMessage for CodeError {
    fn to_message(&self) -> Message {
        Message::from_fields(&self.message, self.message_ref.as_ref())
    }
}

impl CodeError {
    /// An error that Fumehood reports about the code, with no place in it.
    pub fn new(name: &str, message: impl Into<Message>) -> Self {
        let (message, message_ref) = message.into().into_fields();
        Self {
            name: name.to_owned(),
            message,
            message_ref,
            line: None,
            traceback: String::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Input {
    pub id: FileId,
    /// The name it was uploaded under.
    pub name: String,
    /// Where the code finds it, relative to `/workspace`.
    pub path: String,
    /// Whether the code opened it. Null until the run ends, or if that could not be observed.
    #[schema(required)]
    pub read: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub id: FileId,
    /// Relative to `output/`, or to `/workspace` for a file written elsewhere.
    pub path: String,
    #[serde(rename = "type")]
    pub media_type: String,
    /// Of the download, as `sha256` is.
    pub size_bytes: u64,
    pub sha256: String,
    /// What the code wrote. Null unless the download differs from it.
    #[schema(required)]
    pub original: Option<crate::Digest>,
    pub handling: Handling,
    /// Why the file is held, when `handling` is `review`.
    #[schema(required)]
    pub review_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub review_reason_ref: Option<MessageRef>,
    #[schema(required)]
    pub summary: Option<Summary>,
    pub has_thumbnail: bool,
    #[schema(required)]
    pub expires_at: Option<Timestamp>,
}

impl Artifact {
    pub fn review_reason(&self) -> Option<Message> {
        Some(Message::from_fields(
            self.review_reason.as_ref()?,
            self.review_reason_ref.as_ref(),
        ))
    }
}

/// What an application may do with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    Preview,
    Download,
    Review,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub message_ref: Option<MessageRef>,
    /// The file that the warning is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub path: Option<String>,
}

impl ToMessage for Warning {
    fn to_message(&self) -> Message {
        Message::from_fields(&self.message, self.message_ref.as_ref())
    }
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<Message>) -> Self {
        let (message, message_ref) = message.into().into_fields();
        Self {
            code,
            message,
            message_ref,
            path: None,
        }
    }

    pub fn about(path: &str, code: WarningCode, message: impl Into<Message>) -> Self {
        Self {
            path: Some(path.to_owned()),
            ..Self::new(code, message)
        }
    }

    /// `reason` is a clause, such as "it is a symbolic link".
    pub fn left_out(path: &str, reason: impl ToMessage) -> Self {
        let message = msg!("run-left-out", path, reason);
        Self::about(path, WarningCode::FileLeftOut, message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    MissingOutput,
    LimitLowered,
    LimitReached,
    FileLeftOut,
    MissingGlyph,
    FormulasEscaped,
    FormulasFound,
    SvgSanitized,
    ContractViolated,
    VariablesRolledBack,
    VariablesReset,
    WorkspaceRestored,
    WorkspaceNotSaved,
    ThreadsLost,
    FilesClosed,
    NetworkRefused,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub cpu_ms: u64,
    pub peak_memory_bytes: u64,
}

//! What a run returns.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::{FileId, LimitName, Limits, RunId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Success,
    Error,
    Timeout,
    OutOfMemory,
    LimitExceeded,
    Crashed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunResult {
    pub id: RunId,
    pub status: Status,
    /// The limit that ended the run, if one did.
    pub limit: Option<LimitName>,
    pub stdout: String,
    pub stderr: String,
    /// The parts of this result that were shortened to fit `output_kib`.
    pub truncated: Vec<Truncated>,
    /// The last expression. Kept as text so that integers of any size stay exact.
    #[schema(value_type = Value)]
    pub value: Option<Box<RawValue>>,
    pub error: Option<CodeError>,
    pub exit_code: Option<i32>,
    pub inputs: Vec<Input>,
    pub displays: Vec<Display>,
    pub artifacts: Vec<Artifact>,
    pub warnings: Vec<Warning>,
    pub limits: Limits,
    pub usage: Usage,
    pub duration_ms: u64,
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
    pub line: Option<u32>,
    pub traceback: String,
}

impl CodeError {
    /// An error that Fumehood reports about the code, with no place in it.
    pub fn new(name: &str, message: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            message: message.into(),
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
}

/// One piece of rich output.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Display {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

/// The artifact that holds a displayed image.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Image {
    pub id: FileId,
    pub path: String,
    #[serde(rename = "type")]
    pub media_type: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub id: FileId,
    /// Relative to `output/`, or to `/workspace` for a file written elsewhere.
    pub path: String,
    #[serde(rename = "type")]
    pub media_type: String,
    pub size_bytes: u64,
    pub handling: Handling,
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
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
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
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub cpu_ms: u64,
    pub peak_memory_bytes: u64,
}

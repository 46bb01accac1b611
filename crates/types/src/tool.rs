//! Host tools: what an application lets a model, or its code, call.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{CallId, Message, Owner, RunId, SessionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    ReadOnly,
    Sensitive,
    SideEffect,
    /// Needs two confirmations, and cannot be called from code.
    Irreversible,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolDefinition {
    /// Up to 64 ASCII letters, digits, `_` and `-`.
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for the arguments. By default, any object.
    #[serde(default = "any_object")]
    #[schema(value_type = Object)]
    pub parameters: Map<String, Value>,
    /// A tool that declares none needs approval.
    pub risk: Option<Risk>,
    /// Lowered to the profile's `tools.timeout_seconds`.
    pub timeout_seconds: Option<f64>,
}

fn any_object() -> Map<String, Value> {
    Map::from_iter([("type".to_owned(), "object".into())])
}

/// One call, as its tool is told of it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ToolCall {
    pub id: CallId,
    pub name: String,
    #[schema(value_type = Object)]
    pub arguments: Value,
    #[serde(flatten)]
    pub owner: Owner,
    #[schema(required)]
    pub conversation: Option<String>,
    #[schema(required)]
    pub run_id: Option<RunId>,
    #[schema(required)]
    pub session_id: Option<SessionId>,
    pub key_id: String,
}

/// Why a call gave no value.
#[derive(Clone, Debug, Serialize)]
pub struct ToolFailure {
    pub kind: ToolFailureKind,
    #[serde(serialize_with = "in_english")]
    pub message: Message,
    /// The words of the person who denied the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolFailureKind {
    Denied,
    UnknownTool,
    InvalidArguments,
    Limit,
    Timeout,
    Failed,
}

/// The code in the sandbox raises it as an exception.
fn in_english<S: serde::Serializer>(message: &Message, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from(message.clone()))
}

impl ToolFailureKind {
    pub fn because(self, message: impl Into<Message>) -> ToolFailure {
        ToolFailure {
            kind: self,
            message: message.into(),
            reason: None,
        }
    }
}

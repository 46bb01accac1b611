//! What a review of code objects to.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Message, MessageRef, ToMessage};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub rule: CodeRule,
    /// From 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub message_ref: Option<MessageRef>,
    /// What to do instead.
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub fix_ref: Option<MessageRef>,
}

impl ToMessage for Finding {
    fn to_message(&self) -> Message {
        Message::from_fields(&self.message, self.message_ref.as_ref())
    }
}

impl Finding {
    pub fn fix(&self) -> Message {
        Message::from_fields(&self.fix, self.fix_ref.as_ref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CodeRule {
    Syntax,
    Import,
    Builtin,
    Attribute,
    /// A module or attribute whose name is known only when the code runs.
    ComputedName,
    Async,
    Shell,
    Path,
    TooLarge,
    TooComplex,
}

impl std::fmt::Display for CodeRule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&crate::word(self))
    }
}

//! What `doctor` finds on a host.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{Message, MessageRef, Timestamp, ToMessage};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HostReport {
    /// Whether code can run safely here.
    pub ok: bool,
    pub checks: Vec<HostCheck>,
    pub checked_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct HostCheck {
    pub name: &'static str,
    pub status: CheckStatus,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub detail_ref: Option<MessageRef>,
    #[schema(required)]
    pub fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub fix_ref: Option<MessageRef>,
}

impl HostReport {
    pub fn new(checks: Vec<HostCheck>) -> Self {
        Self {
            ok: checks
                .iter()
                .all(|check| check.status != CheckStatus::Failed),
            checks,
            checked_at: Timestamp::now(),
        }
    }
}

impl ToMessage for HostCheck {
    fn to_message(&self) -> Message {
        Message::from_fields(&self.detail, self.detail_ref.as_ref())
    }
}

impl HostCheck {
    pub fn fix(&self) -> Option<Message> {
        Some(Message::from_fields(
            self.fix.as_ref()?,
            self.fix_ref.as_ref(),
        ))
    }

    pub fn ok(name: &'static str, detail: impl Into<Message>) -> Self {
        let (detail, detail_ref) = detail.into().into_fields();
        Self {
            name,
            status: CheckStatus::Ok,
            detail,
            detail_ref,
            fix: None,
            fix_ref: None,
        }
    }

    pub fn not_ok(
        name: &'static str,
        status: CheckStatus,
        detail: impl Into<Message>,
        fix: impl Into<Message>,
    ) -> Self {
        let (fix, fix_ref) = fix.into().into_fields();
        Self {
            status,
            fix: Some(fix),
            fix_ref,
            ..Self::ok(name, detail)
        }
    }
}

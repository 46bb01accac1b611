//! What `doctor` finds on a host.

use serde::Serialize;
use utoipa::ToSchema;

use crate::Timestamp;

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
    pub fix: Option<String>,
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

impl HostCheck {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            status: CheckStatus::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    pub fn not_ok(
        name: &'static str,
        status: CheckStatus,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            name,
            status,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }
}

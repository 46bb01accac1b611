//! Keys, and whose things are whose.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Timestamp;

pub const DEFAULT_TENANT: &str = "default";

/// No role implies another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Run code, and manage the caller's own files and runs.
    Run,
    /// Review and release what is held.
    Approve,
    /// Read the audit log and the metrics, and erase users.
    Administer,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Run, Self::Approve, Self::Administer];
}

/// Everything about a key except its secret.
#[derive(Clone, Debug, Serialize)]
pub struct Key {
    pub id: String,
    pub name: String,
    pub tenant: String,
    pub roles: Vec<Role>,
    /// `None` allows every profile.
    pub profiles: Option<Vec<String>>,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

/// Two owners share nothing, and "no user" is an owner like any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Owner {
    pub tenant: String,
    #[schema(required)]
    pub user: Option<String>,
}

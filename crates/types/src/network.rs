//! What the audit log keeps of a request from a sandbox.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Message, MessageRef};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NetworkOutcome {
    #[default]
    Allowed,
    /// By a rule or a limit, perhaps part of the way through.
    Refused,
    /// It was malformed, or its host could not be reached.
    Failed,
}

/// It holds no query, header or body.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NetworkRequest {
    /// `CONNECT` for a tunnel, which has no scheme or path.
    pub method: String,
    pub scheme: Option<String>,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub path: Option<String>,
    /// The address that was dialled, or refused.
    pub address: Option<String>,
    pub outcome: NetworkOutcome,
    /// The rule that refused it, or else the one that allowed it.
    pub rule: Option<String>,
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub reason_ref: Option<MessageRef>,
    /// The HTTP status that the code was given.
    pub status: Option<u16>,
    /// The names of the secrets that were attached.
    pub secrets: Vec<String>,
    /// Of bodies, or of everything in a tunnel.
    pub sent_bytes: u64,
    pub received_bytes: u64,
    pub duration_ms: u64,
    /// Set on the last refusal that one run may write to the log.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub later_refusals_omitted: bool,
}

impl NetworkRequest {
    pub fn set_reason(&mut self, reason: Message) {
        let (text, reference) = reason.into_fields();
        (self.reason, self.reason_ref) = (Some(text), reference);
    }
}

/// Narrows what a session's profile lets it reach. It never widens that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NetworkFilter {
    /// The first that matches decides.
    pub rules: Vec<FilterRule>,
    /// For a request that no rule matches.
    pub otherwise: FilterAction,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FilterRule {
    pub action: FilterAction,
    /// `example.com`, `*.example.com`, `*`, an address, or a range such as `10.0.0.0/8`.
    pub target: String,
    /// Every port, if it is empty.
    pub ports: Vec<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FilterAction {
    /// Leaves it to the profile.
    #[default]
    Allow,
    Deny,
}

//! A session as E2B describes a sandbox.

use std::collections::BTreeMap;

use fumehood_service::{AtEnd, Pass, Service};
use fumehood_types::{SessionInfo, SessionState};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Clients choose which features to use by it.
const ENVD_VERSION: &str = "0.6.4";
/// Without a domain, a client would build addresses under its vendor's, and send the id there.
const DOMAIN: &str = "sandbox.invalid";

/// What is stored with the session, and only E2B has a name for.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an option of E2B's")]
pub(super) struct Notes {
    pub template_id: String,
    pub timeout: u32,
    pub pauses_at_timeout: bool,
    pub resumes_itself: bool,
    /// Whether a pause at the time-out keeps only the files.
    pub timeout_drops_memory: bool,
    /// The same, for the pause that it is in or will be in next.
    pub drops_memory: bool,
    /// Whether even the calls on contexts need a token.
    pub is_private: bool,
    pub idempotency_key: Option<String>,
}

impl Notes {
    pub fn of(info: &SessionInfo) -> Self {
        let notes = info.adapter.as_ref().map(|adapter| json!(adapter.notes));
        serde_json::from_value(notes.unwrap_or_default()).unwrap_or_default()
    }

    pub fn stored(&self) -> BTreeMap<String, Value> {
        serde_json::from_value(json!(self)).unwrap_or_default()
    }

    pub fn at_end(&self) -> AtEnd {
        if self.pauses_at_timeout {
            AtEnd::Pause
        } else {
            AtEnd::Expire
        }
    }
}

pub(super) fn state(info: &SessionInfo) -> &'static str {
    match info.state {
        SessionState::Paused => "paused",
        _ => "running",
    }
}

pub(super) fn end_of(info: &SessionInfo) -> fumehood_types::Timestamp {
    let pause_at = info.adapter.as_ref().and_then(|adapter| adapter.pause_at);
    pause_at.unwrap_or(info.expires_at)
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the limit is from 0.01 to 1,024"
)]
pub(super) fn cpu_count(info: &SessionInfo) -> u32 {
    info.limits.cpus.ceil() as u32
}

/// For a list, which holds no tokens.
pub(super) fn summary(service: &Service, info: &SessionInfo) -> Value {
    let notes = Notes::of(info);
    json!({
        "templateID": notes.template_id,
        "sandboxID": service.sessions.pass(Pass::Alias, &info.id),
        "clientID": "fumehood",
        "envdVersion": ENVD_VERSION,
        "state": state(info),
        "startedAt": info.created_at,
        "endAt": end_of(info),
        "expiresAt": (info.state == SessionState::Paused).then_some(info.expires_at),
        "pausedRetentionSeconds": null,
        "cpuCount": cpu_count(info),
        "memoryMB": info.limits.memory_mib,
        "diskSizeMB": info.limits.workspace_mib,
        "metadata": info.labels,
    })
}

pub(super) fn in_full(service: &Service, info: &SessionInfo) -> Value {
    let mut sandbox = summary(service, info);
    let notes = Notes::of(info);
    let token = service.sessions.pass(Pass::Token, &info.id);
    sandbox["trafficAccessToken"] = json!(notes.is_private.then_some(&token));
    sandbox["envdAccessToken"] = token.into();
    sandbox["domain"] = DOMAIN.into();
    sandbox["allowInternetAccess"] = json!(info.allow_network);
    sandbox["network"] = super::network::describe(info, notes.is_private);
    sandbox["lifecycle"] = json!({
        "autoResume": notes.resumes_itself,
        "onTimeout": if notes.pauses_at_timeout { "pause" } else { "kill" },
    });
    sandbox
}

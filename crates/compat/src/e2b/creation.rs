//! Making a sandbox.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use fumehood_http::{App, header_text};
use fumehood_service::{Caller, SessionRequest};
use fumehood_types::{Adapter, SessionInfo};
use serde::Deserialize;
use serde_json::Value;

use super::access::{ApiKey, Fields};
use super::description::{Notes, in_full};
use super::failure::Failure;
use super::lifecycle::{DEFAULT_TIMEOUT, seconds};
use super::network::Network;
use super::unsupported::{UnknownFields, refuse_unknown};
use super::{HOME, PROTOCOL};
use crate::Compat;

/// The clients' defaults, which stand for the profile's.
const DEFAULT_TEMPLATES: [&str; 2] = ["base", "code-interpreter-v1"];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/sandboxes", post(create))
        .route("/v2/sandboxes", post(create))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NewSandbox {
    #[serde(rename = "templateID")]
    template_id: String,
    timeout: Option<u32>,
    metadata: Option<BTreeMap<String, String>>,
    env_vars: Option<BTreeMap<String, String>>,
    #[serde(rename = "memoryMB")]
    memory_mb: Option<u64>,
    auto_pause: Option<bool>,
    auto_pause_memory: Option<bool>,
    auto_resume: Option<AutoResume>,
    #[serde(rename = "allow_internet_access", alias = "allowInternetAccess")]
    allow_internet_access: Option<bool>,
    network: Option<Network>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

#[derive(Deserialize)]
struct AutoResume {
    enabled: Option<bool>,
}

async fn create(
    State(app): State<App>,
    compat: Compat,
    ApiKey(caller): ApiKey,
    headers: HeaderMap,
    Fields(wanted): Fields<NewSandbox>,
) -> Result<(StatusCode, Json<Value>), Failure> {
    // Every sandbox is secured, and its CPUs are the profile's, which the reply states.
    refuse_unknown(&wanted.unknown, &["secure", "cpuCount"])?;
    let network = wanted.network.unwrap_or_default();
    let network_filter = network.filter()?;
    let drops_memory = wanted.auto_pause_memory == Some(false);
    let notes = Notes {
        template_id: wanted.template_id,
        timeout: wanted.timeout.unwrap_or(DEFAULT_TIMEOUT),
        pauses_at_timeout: wanted.auto_pause == Some(true),
        resumes_itself: wanted.auto_resume.and_then(|resume| resume.enabled) == Some(true),
        timeout_drops_memory: drops_memory,
        drops_memory,
        is_private: network.allow_public_traffic == Some(false),
        idempotency_key: header_text(&headers, "idempotency-key").map(str::to_owned),
    };
    let labels = wanted.metadata.unwrap_or_default();
    if let Some(info) = made_earlier(&app, &caller, &notes, &labels).await? {
        return Ok((StatusCode::CREATED, Json(in_full(&app.service, &info))));
    }

    let settings = &compat.e2b;
    let id = &notes.template_id;
    let own_name = Some(id).filter(|id| !DEFAULT_TEMPLATES.contains(&id.as_str()));
    let request = SessionRequest {
        profile: Some(settings.profile.clone()),
        template: settings.templates.get(id).or(own_name).cloned(),
        memory_mib: wanted.memory_mb,
        env: wanted.env_vars,
        labels: Some(labels),
        // Only its time-out ends a sandbox, and that is counted from when it is ready.
        idle_timeout_seconds: Some(f64::MAX),
        // `true` would ask for more than the profile gives by default.
        allow_network: wanted
            .allow_internet_access
            .filter(|is_allowed| !is_allowed),
        network_filter,
        adapter: Some(Adapter {
            protocol: PROTOCOL.to_owned(),
            home: Some(HOME.to_owned()),
            notes: notes.stored(),
            ..Adapter::default()
        }),
        ..SessionRequest::default()
    };
    let (info, _) = app.sessions.create(&caller, request).await?;
    let session = app
        .sessions
        .session_just_made(&caller, PROTOCOL, &info.id)
        .await?;
    let info = session
        .set_end(Some(seconds(notes.timeout)), notes.at_end())
        .await?;
    Ok((StatusCode::CREATED, Json(in_full(&app.service, &info))))
}

/// The sandbox that an earlier attempt at this request made, if it still exists.
async fn made_earlier(
    app: &App,
    caller: &Caller,
    notes: &Notes,
    labels: &BTreeMap<String, String>,
) -> Result<Option<SessionInfo>, Failure> {
    if notes.idempotency_key.is_none() {
        return Ok(None);
    }
    let mut all = app
        .sessions
        .aliased_sessions(caller, PROTOCOL)
        .await?
        .into_iter();
    match all.find(|info| Notes::of(info).idempotency_key == notes.idempotency_key) {
        Some(info)
            if info.labels != *labels || Notes::of(&info).template_id != notes.template_id =>
        {
            let message = "this idempotency key made a different sandbox. Use a new key";
            Err(Failure::new(StatusCode::CONFLICT, message))
        }
        found => Ok(found),
    }
}

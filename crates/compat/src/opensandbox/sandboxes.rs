//! Finding, describing, steering and ending sandboxes.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use fumehood_http::{App, JsonBody, Problem, Query};
use fumehood_service::{AtEnd, InSession, Pass};
use fumehood_types::{SessionInfo, SessionState, Timestamp};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};

use super::PROTOCOL;
use super::access::{ENTRYPOINT, ENTRYPOINT_PROCESS, HAS_TIMEOUT, IMAGE, Key, Owned, note};

const DEFAULT_PAGE_SIZE: usize = 20;

fn state(info: &SessionInfo) -> &'static str {
    match info.state {
        SessionState::Active => "Running",
        SessionState::Paused => "Paused",
        SessionState::Expired => "Terminated",
    }
}

pub(super) fn describe(app: &App, info: &SessionInfo) -> Value {
    let message = format!(
        "It has the template {:?}, {} MiB and {} CPUs, and ends by {}.",
        info.template, info.limits.memory_mib, info.limits.cpus, info.expires_at
    );
    let mut sandbox = json!({
        "id": app.sessions.pass(Pass::Alias, &info.id),
        "status": {"state": state(info), "message": message},
        "metadata": info.labels,
        "entrypoint": note::<Value>(info, ENTRYPOINT),
        "createdAt": info.created_at,
    });
    if let Some(uri) = note::<String>(info, IMAGE) {
        sandbox["image"] = json!({"uri": uri});
    }
    if note(info, HAS_TIMEOUT) == Some(true) {
        sandbox["expiresAt"] = json!(info.expires_at);
    }
    sandbox
}

pub(super) async fn get(State(app): State<App>, Owned(session): Owned) -> Json<Value> {
    let mut sandbox = describe(&app, &session.info());
    if let Some(message) = entrypoint_failure(&session).await {
        sandbox["status"]["reason"] = "entrypoint_failed".into();
        sandbox["status"]["message"] = message.into();
    }
    Json(sandbox)
}

async fn entrypoint_failure(session: &InSession) -> Option<String> {
    let id: String = note(&session.info(), ENTRYPOINT_PROCESS)?;
    let outcome = session.process(&id).await.ok()?.command.outcome()?;
    let cause = &outcome.error.as_ref()?.message;
    Some(format!(
        "{cause} Its output is in the logs of the command {id}."
    ))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Filter {
    #[serde(default)]
    state: Vec<String>,
    /// A query within the query.
    metadata: Option<String>,
    page: Option<usize>,
    page_size: Option<usize>,
}

impl Filter {
    fn admits(&self, info: &SessionInfo) -> bool {
        let has = |name: &str, value: &str| info.labels.get(name).is_some_and(|own| own == value);
        // The Python SDK escapes each name and value, and the JavaScript SDK does not.
        let has_pair = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let decoded = [name, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
            has(name, value) || has(&decoded[0], &decoded[1])
        };
        let is_in_state = |wanted: &String| wanted.eq_ignore_ascii_case(state(info));
        let mut pairs = self
            .metadata
            .iter()
            .flat_map(|text| text.split_terminator('&'));
        (self.state.is_empty() || self.state.iter().any(is_in_state)) && pairs.all(has_pair)
    }
}

pub(super) async fn list(
    State(app): State<App>,
    Key(caller): Key,
    Query(filter): Query<Filter>,
) -> Result<Json<Value>, Problem> {
    let page = filter.page.unwrap_or(1);
    let size = filter.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
    if page == 0 || size == 0 {
        return Err(Problem::invalid("page and pageSize count from 1"));
    }
    let mut found = app.sessions.aliased_sessions(&caller, PROTOCOL).await?;
    found.retain(|info| filter.admits(info));
    let shown = found
        .iter()
        .skip((page - 1).saturating_mul(size))
        .take(size);
    let pages = found.len().div_ceil(size);
    Ok(Json(json!({
        "items": shown.map(|info| describe(&app, info)).collect::<Vec<_>>(),
        "pagination": {
            "page": page,
            "pageSize": size,
            "totalItems": found.len(),
            "totalPages": pages,
            "hasNextPage": page < pages,
        },
    })))
}

pub(super) async fn delete(Owned(session): Owned) -> Result<StatusCode, Problem> {
    session.delete().await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn pause(Owned(session): Owned) -> Result<StatusCode, Problem> {
    session.set_paused(true).await?;
    Ok(StatusCode::ACCEPTED)
}

pub(super) async fn resume(Owned(session): Owned) -> Result<StatusCode, Problem> {
    session.set_paused(false).await?;
    Ok(StatusCode::ACCEPTED)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Renewal {
    expires_at: Timestamp,
}

pub(super) async fn renew(
    Owned(session): Owned,
    JsonBody(renewal): JsonBody<Renewal>,
) -> Result<Json<Value>, Problem> {
    let ahead = u64::try_from(renewal.expires_at.micros() - Timestamp::now().micros());
    let ahead = ahead.map_err(|_| Problem::invalid("expiresAt must be in the future"))?;
    let seconds = Duration::from_micros(ahead).as_secs_f64();
    let info = session.set_end(Some(seconds), AtEnd::Expire).await?;
    if note(&info, HAS_TIMEOUT) != Some(true) {
        session.set_note(HAS_TIMEOUT, true.into()).await?;
    }
    Ok(Json(json!({"expiresAt": info.expires_at})))
}

/// A null removes its name.
pub(super) async fn patch_metadata(
    State(app): State<App>,
    Owned(session): Owned,
    JsonBody(patch): JsonBody<BTreeMap<String, Option<String>>>,
) -> Result<Json<Value>, Problem> {
    Ok(Json(describe(&app, &session.change_labels(patch).await?)))
}

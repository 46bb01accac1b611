//! A sandbox from its start to its end: time-outs, pausing and resuming.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use fumehood_http::App;
use fumehood_service::{AtEnd, Error};
use fumehood_types::{Timestamp, msg};
use serde::Deserialize;
use serde_json::Value;

use super::access::{ById, Fields, Owned, Sandbox};
use super::description::{Notes, end_of, in_full};
use super::failure::Failure;
use super::unsupported::{UnknownFields, refuse_unknown};

pub(super) const DEFAULT_TIMEOUT: u32 = 300;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/sandboxes/{id}", get(describe).delete(kill))
        .route("/sandboxes/{id}/connect", post(connect))
        .route("/v2/sandboxes/{id}/connect", post(connect))
        .route("/sandboxes/{id}/resume", post(resume_if_paused))
        .route("/sandboxes/{id}/timeout", post(set_timeout))
        .route("/sandboxes/{id}/pause", post(pause))
        .route("/health", get(async |_: ById| StatusCode::NO_CONTENT))
}

/// A time-out of 0 means as soon as possible.
pub(super) fn seconds(timeout: u32) -> f64 {
    timeout.max(1).into()
}

async fn describe(State(app): State<App>, Owned(sandbox): Owned) -> Json<Value> {
    Json(in_full(&app.service, &sandbox.session.info()))
}

async fn kill(Owned(sandbox): Owned) -> Result<StatusCode, Failure> {
    sandbox.session.delete().await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Connection {
    timeout: Option<u32>,
    memory: Option<bool>,
    #[serde(flatten)]
    unknown: UnknownFields,
}

async fn connect(
    State(app): State<App>,
    Owned(sandbox): Owned,
    Fields(wanted): Fields<Connection>,
) -> Result<(StatusCode, Json<Value>), Failure> {
    refuse_unknown(&wanted.unknown, &["secure"])?;
    let session = &sandbox.session;
    let timeout = wanted.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let info = session.info();
    let mut status = StatusCode::OK;
    if session.is_paused() {
        resume(&sandbox, timeout, wanted.memory == Some(false)).await?;
        status = StatusCode::CREATED;
    } else if Timestamp::now().plus(Duration::from_secs(timeout.into())) > end_of(&info) {
        let at_end = Notes::of(&info).at_end();
        session.set_end(Some(seconds(timeout)), at_end).await?;
    }
    Ok((status, Json(in_full(&app.service, &session.info()))))
}

async fn resume_if_paused(
    app: State<App>,
    owned: Owned,
    wanted: Fields<Connection>,
) -> Result<(StatusCode, Json<Value>), Failure> {
    if !owned.0.session.is_paused() {
        return Err(Error::Conflict(msg!("adapter-running")).into());
    }
    connect(app, owned, wanted).await
}

pub(super) async fn resume(sandbox: &Sandbox, timeout: u32, afresh: bool) -> Result<(), Failure> {
    let session = &sandbox.session;
    let notes = Notes::of(&sandbox.session.info());
    if afresh || notes.drops_memory {
        session.reset().await?;
        sandbox.state.executions.lock().clear();
        sandbox.state.watchers.lock().clear();
    } else {
        session.set_paused(false).await?;
    }
    set_drops_memory(sandbox, notes.timeout_drops_memory).await?;
    session
        .set_end(Some(seconds(timeout)), notes.at_end())
        .await?;
    Ok(())
}

async fn set_drops_memory(Sandbox { session, .. }: &Sandbox, drops: bool) -> Result<(), Error> {
    if Notes::of(&session.info()).drops_memory != drops {
        session.set_note("drops_memory", drops.into()).await?;
    }
    Ok(())
}

#[derive(Deserialize)]
struct Timeout {
    timeout: u32,
}

async fn set_timeout(
    Owned(Sandbox { session, .. }): Owned,
    Fields(Timeout { timeout }): Fields<Timeout>,
) -> Result<StatusCode, Failure> {
    if session.is_paused() {
        let message = "a paused sandbox has no time-out. Connect to it to resume it";
        return Err(Failure::new(StatusCode::CONFLICT, message));
    }
    let at_end = Notes::of(&session.info()).at_end();
    session.set_end(Some(seconds(timeout)), at_end).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Pause {
    memory: Option<bool>,
}

async fn pause(
    Owned(sandbox): Owned,
    Fields(wanted): Fields<Pause>,
) -> Result<StatusCode, Failure> {
    if sandbox.session.is_paused() {
        return Err(Error::Conflict(msg!("adapter-paused-already")).into());
    }
    match sandbox.session.set_paused(true).await {
        // A client would take 409 to mean that it is paused.
        Err(Error::Conflict(message)) => return Err(Failure::invalid(message)),
        paused => paused?,
    };
    sandbox.session.set_end(None, AtEnd::Expire).await?;
    set_drops_memory(&sandbox, wanted.memory == Some(false)).await?;
    Ok(StatusCode::NO_CONTENT)
}

//! Commands, in the foreground and in the background.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_http::{JsonBody, Problem, Query, Segment};
use fumehood_service::{CommandEvent, Process, ProcessRequest, Signal};
use fumehood_types::ProcessId;
use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Admitted;
use super::creation::HOME;
use super::events::Events;
use super::{env_file, unsupported};

/// The sandbox's only user and group.
const OWN_ID: u32 = 1000;
/// Lowered to the profile's maximum.
const LONGEST_SECONDS: f64 = 1e9;
const TIME_TO_END: Duration = Duration::from_secs(3);
const CURSOR_HEADER: &str = "execd-commands-tail-cursor";

#[derive(Deserialize)]
pub(super) struct Run {
    command: Option<String>,
    argv: Option<Vec<String>>,
    cwd: Option<String>,
    background: Option<bool>,
    timeout: Option<f64>,
    uid: Option<u32>,
    gid: Option<u32>,
    envs: Option<BTreeMap<String, String>>,
}

/// A working directory, in which `~` is the home.
pub(super) fn folder(given: Option<String>) -> Option<String> {
    let given = given.filter(|given| !given.is_empty())?;
    let in_home = given
        .strip_prefix('~')
        .filter(|rest| rest.is_empty() || rest.starts_with('/'));
    Some(in_home.map(|rest| format!("{HOME}{rest}")).unwrap_or(given))
}

/// Without a time-out, the protocol has none.
pub(super) fn seconds(milliseconds: Option<f64>) -> f64 {
    let given = milliseconds.filter(|given| *given != 0.0);
    given.map_or(LONGEST_SECONDS, |given| given / 1000.0)
}

pub(super) async fn run(
    Admitted(session): Admitted,
    JsonBody(run): JsonBody<Run>,
) -> Result<Response, Problem> {
    if [run.uid, run.gid]
        .into_iter()
        .flatten()
        .any(|id| id != OWN_ID)
    {
        return Err(unsupported(
            "other users. Leave out uid and gid, which are 1000",
        ));
    }
    let is_background = run.background == Some(true);
    let is_open_ended = is_background && run.timeout.is_none_or(|given| given == 0.0);
    let request = ProcessRequest {
        command: run.command,
        argv: run.argv,
        cwd: folder(run.cwd),
        env: run.envs,
        sandbox_env: env_file::variables(&session).await?,
        timeout_seconds: (!is_open_ended).then(|| seconds(run.timeout)),
        background: run.background,
        ..ProcessRequest::default()
    };
    let process = session.start_process(request).await?;
    let (mut events, response) = Events::open();
    events.text("init", process.describe(false).id.as_str());
    if is_background {
        events.complete(0);
        events.flush().await;
    } else {
        tokio::spawn(async move {
            tokio::select! {
                () = events.hung_up() => process.command.signal(Signal::KILL),
                () = follow(&process, events) => {}
            }
            drop(session);
        });
    }
    Ok(response)
}

async fn follow(process: &Process, mut events: Events) {
    let mut follower = process.command.follow(0);
    let outcome = loop {
        events.flush().await;
        match follower.next().await {
            Some(CommandEvent::Ended(outcome)) => break outcome,
            Some(CommandEvent::Output(chunk)) => {
                events.lines(chunk.stream, &String::from_utf8_lossy(&chunk.bytes));
            }
            None => {
                events.end_lines();
                events.note_lost_output();
            }
        }
    };
    process.ended().await;
    let duration_ms = outcome.duration.as_millis().try_into().unwrap_or(u64::MAX);
    events.exit(outcome.exit_code, outcome.error.as_ref(), duration_ms);
    events.flush().await;
}

#[derive(Deserialize)]
pub(super) struct Target {
    id: String,
}

/// Takes the id of a command, a context or a shell.
pub(super) async fn interrupt(
    Admitted(session): Admitted,
    Query(Target { id }): Query<Target>,
) -> Result<StatusCode, Problem> {
    if ProcessId::parse(&id).is_none() {
        session.cancel_runs(&id).await?;
        return Ok(StatusCode::OK);
    }
    let command = session.process(&id).await?.command;
    command.signal(Signal::TERM);
    let _ = tokio::time::timeout(TIME_TO_END, command.ended()).await;
    command.signal(Signal::KILL);
    Ok(StatusCode::OK)
}

pub(super) async fn status(
    Admitted(session): Admitted,
    Segment(id): Segment,
) -> Result<Json<Value>, Problem> {
    let process = session.process(&id).await?;
    let info = process.describe(false);
    let outcome = process.outcome();
    let mut status = json!({
        "id": info.id,
        "content": info.command,
        "running": outcome.is_none(),
        "started_at": info.started_at,
    });
    if let Some(outcome) = outcome {
        status["exit_code"] = outcome.exit_code.unwrap_or(-1).into();
        status["finished_at"] = json!(info.started_at.plus(outcome.duration));
        if let Some(error) = &outcome.error {
            status["error"] = error.message.as_str().into();
        }
    }
    Ok(Json(status))
}

#[derive(Deserialize)]
pub(super) struct Position {
    cursor: Option<u64>,
}

/// Both streams, in the order of their writing, from as far back as is kept.
pub(super) async fn logs(
    Admitted(session): Admitted,
    Segment(id): Segment,
    Query(position): Query<Position>,
) -> Result<Response, Problem> {
    let command = session.process(&id).await?.command;
    let most = session.info().limits.output_bytes();
    let mut text = String::new();
    let mut seen = position.cursor.unwrap_or(0);
    while text.len() <= most
        && let Some(CommandEvent::Output(chunk)) = command.next_event(seen).now_or_never()
    {
        text += &String::from_utf8_lossy(&chunk.bytes);
        seen = chunk.position;
    }
    let headers = [
        (CURSOR_HEADER, seen.to_string()),
        ("x-content-type-options", "nosniff".into()),
    ];
    Ok((headers, text).into_response())
}

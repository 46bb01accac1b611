//! Commands in a session.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_http::{App, JsonBody, Problem, Query, Segment, body_chunks};
use fumehood_service::{
    CommandEvent, Error, InSession, Process, ProcessInfo, ProcessRequest, Pty, Signal,
};
use fumehood_types::word;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::List;
use crate::extract::{ForUser, Item, Session, one_user};
use crate::stream::{Delivery, event_stream, last_event_id};
use crate::upload::Binary;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(start_process, list_processes))
        .routes(routes!(get_process))
        .routes(routes!(follow_process))
        .routes(routes!(write_to_process))
        .routes(routes!(signal_process))
        .routes(routes!(resize_terminal))
}

/// Start a command
#[utoipa::path(post, path = "/v1/sessions/{id}/processes", tag = "processes", params(("id" = String, Path), ForUser),
    request_body = ProcessRequest,
    responses(
        (status = 200, description = "It has ended; or its events", content((ProcessInfo = "application/json"), ("text/event-stream"))),
        (status = 202, description = "It goes on in the background", body = ProcessInfo),
    ),
)]
async fn start_process(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    headers: HeaderMap,
    JsonBody(request): JsonBody<ProcessRequest>,
) -> Result<Response, Problem> {
    let user = one_user(user, request.user.clone())?;
    let session = app.sessions.enter(&caller, user.as_deref(), &id).await?;
    // Nobody could type to a process whose id they do not have yet.
    let takes_input = request.pty.is_some() || request.stdin == Some(true);
    let delivery = Delivery::choose(request.background, request.stream, &headers)?;
    let process = session.start_process(request).await?;
    match delivery {
        Delivery::Events => return Ok(follow(session, process, 0)),
        Delivery::WhenFinished if !takes_input => process.ended().await,
        _ => {}
    }
    Ok(reply(&process))
}

fn reply(process: &Process) -> Response {
    let info = process.describe(true);
    let status = if info.status.is_finished() {
        StatusCode::OK
    } else {
        StatusCode::ACCEPTED
    };
    (status, Json(info)).into_response()
}

/// List the commands that run, and the last that ended
#[utoipa::path(get, path = "/v1/sessions/{id}/processes", tag = "processes", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "Without their output", body = List<ProcessInfo>)),
)]
async fn list_processes(Session(session): Session, _: Query<ForUser>) -> Json<List<ProcessInfo>> {
    let all = session.processes().await;
    let items = all.iter().map(|process| process.describe(false)).collect();
    Json(List { items })
}

/// Describe a command
#[utoipa::path(get, path = "/v1/sessions/{id}/processes/{process}", tag = "processes",
    params(("id" = String, Path), ("process" = String, Path), ForUser),
    responses((status = 200, description = "It has ended", body = ProcessInfo), (status = 202, description = "It has not", body = ProcessInfo)),
)]
async fn get_process(
    Session(session): Session,
    Segment(id): Segment,
    _: Query<ForUser>,
) -> Result<Response, Problem> {
    Ok(reply(&session.process(&id).await?))
}

/// Follow a command's output, from as far back as is kept
#[utoipa::path(get, path = "/v1/sessions/{id}/processes/{process}/events", tag = "processes",
    params(("id" = String, Path), ("process" = String, Path), ForUser, ("Last-Event-ID" = Option<u32>, Header, nullable = false)),
    responses((status = 200, description = "A `status` event, `stdout` and `stderr` events, then `result`", content_type = "text/event-stream")),
)]
async fn follow_process(
    Session(session): Session,
    Segment(id): Segment,
    _: Query<ForUser>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let process = session.process(&id).await?;
    Ok(follow(session, process, last_event_id(&headers)? as u64))
}

/// The stream holds the session, which is therefore not idle while someone watches.
fn follow(session: InSession, process: Process, seen: u64) -> Response {
    let first = Event::default()
        .event("status")
        .json_data(process.describe(false));
    let rest = stream::unfold(Some((session, process, seen)), async |state| {
        let (session, process, seen) = state?;
        let CommandEvent::Output(chunk) = process.command.next_event(seen).await else {
            process.ended().await;
            let last = Event::default().event("result");
            return Some((last.json_data(process.describe(true)), None));
        };
        let mut data = json!({"text": String::from_utf8_lossy(&chunk.bytes)});
        if std::str::from_utf8(&chunk.bytes).is_err() {
            data["base64"] = BASE64_STANDARD.encode(&chunk.bytes).into();
        }
        let event = Event::default()
            .event(word(&chunk.stream))
            .id(chunk.position.to_string())
            .json_data(data);
        Some((event, Some((session, process, chunk.position))))
    });
    event_stream(stream::iter([first]).chain(rest))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct InputQuery {
    #[expect(dead_code, reason = "the session's extractor reads it")]
    user: Option<String>,
    /// End the input after these bytes.
    close: Option<bool>,
}

/// Write to a command's input
#[utoipa::path(post, path = "/v1/sessions/{id}/processes/{process}/stdin", tag = "processes",
    params(("id" = String, Path), ("process" = String, Path), InputQuery),
    request_body(content = Option<Binary>, content_type = "application/octet-stream"),
    responses((status = 204, description = "It is written")),
)]
async fn write_to_process(
    Session(session): Session,
    Segment(id): Segment,
    Query(query): Query<InputQuery>,
    body: Body,
) -> Result<StatusCode, Problem> {
    let command = session.process(&id).await?.command;
    let mut chunks = std::pin::pin!(body_chunks(body));
    while let Some(chunk) = chunks.try_next().await? {
        command.write(&chunk, false).await.map_err(Error::from)?;
    }
    let closes = query.close == Some(true);
    command.write(&[], closes).await.map_err(Error::from)?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignalRequest {
    /// By default, `SIGTERM`.
    signal: Option<SignalName>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
enum SignalName {
    SigHup,
    SigInt,
    SigQuit,
    SigKill,
    SigUsr1,
    SigUsr2,
    SigTerm,
    SigCont,
    SigStop,
}

/// Signal a command's process group
#[utoipa::path(post, path = "/v1/sessions/{id}/processes/{process}/signal", tag = "processes",
    params(("id" = String, Path), ("process" = String, Path), ForUser), request_body = Option<SignalRequest>,
    responses((status = 204, description = "It is sent, or the command had ended")),
)]
async fn signal_process(
    Session(session): Session,
    Segment(id): Segment,
    _: Query<ForUser>,
    JsonBody(request): JsonBody<SignalRequest>,
) -> Result<StatusCode, Problem> {
    session.process(&id).await?.command.signal(
        match request.signal.unwrap_or(SignalName::SigTerm) {
            SignalName::SigHup => Signal::HUP,
            SignalName::SigInt => Signal::INT,
            SignalName::SigQuit => Signal::QUIT,
            SignalName::SigKill => Signal::KILL,
            SignalName::SigUsr1 => Signal::USR1,
            SignalName::SigUsr2 => Signal::USR2,
            SignalName::SigTerm => Signal::TERM,
            SignalName::SigCont => Signal::CONT,
            SignalName::SigStop => Signal::STOP,
        },
    );
    Ok(StatusCode::NO_CONTENT)
}

/// Resize a command's terminal
#[utoipa::path(post, path = "/v1/sessions/{id}/processes/{process}/resize", tag = "processes",
    params(("id" = String, Path), ("process" = String, Path), ForUser), request_body = Pty,
    responses((status = 204, description = "It is resized")),
)]
async fn resize_terminal(
    Session(session): Session,
    Segment(id): Segment,
    _: Query<ForUser>,
    JsonBody(size): JsonBody<Pty>,
) -> Result<StatusCode, Problem> {
    let command = session.process(&id).await?.command;
    command.resize(size.into()).map_err(Error::from)?;
    Ok(StatusCode::NO_CONTENT)
}

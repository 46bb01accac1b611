//! A run as server-sent events.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use fumehood_http::{App, Problem};
use fumehood_service::{Error, RunEvent, RunHandle};
use fumehood_types::{msg, word};
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use crate::extract::{ForUser, Item};

/// Follow a run's output
#[utoipa::path(get, path = "/v1/runs/{id}/events", tag = "runs",
    params(("id" = String, Path), ForUser, ("Last-Event-ID" = Option<u32>, Header, nullable = false, description = "Resume after this event")),
    responses((status = 200, description = "`status`, `stdout`, `stderr` and `tool_call` events, then `result` or `error`", content_type = "text/event-stream")),
)]
pub(super) async fn follow_run(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let seen = last_event_id(&headers)?;
    let run = app.runs.get(&caller, user.as_deref(), &id).await?;
    Ok(respond(&run, seen))
}

pub(super) fn last_event_id(headers: &HeaderMap) -> Result<usize, Problem> {
    let Some(value) = headers.get("last-event-id") else {
        return Ok(0);
    };
    let number = value.to_str().ok().and_then(|text| text.parse().ok());
    number.ok_or_else(|| Problem::invalid(msg!("api-last-event-id")))
}

/// How the caller wants to hear of a run or a command.
pub(super) enum Delivery {
    WhenFinished,
    AtOnce,
    Events,
}

impl Delivery {
    pub fn choose(
        background: Option<bool>,
        stream: Option<bool>,
        headers: &HeaderMap,
    ) -> Result<Self, Problem> {
        let accepts_only_events = headers
            .get(header::ACCEPT)
            .is_some_and(|value| value == "text/event-stream");
        match (background, stream) {
            (Some(true), Some(true)) => Err(Problem::invalid(msg!("api-background-or-stream"))),
            (Some(true), _) => Ok(Self::AtOnce),
            _ if stream.unwrap_or(accepts_only_events) => Ok(Self::Events),
            _ => Ok(Self::WhenFinished),
        }
    }
}

pub(super) fn respond(run: &RunHandle, seen: usize) -> Response {
    let mut events = run.events(seen);
    event_stream(stream::poll_fn(move |context| events.poll_recv(context)).map(encode))
}

pub(super) fn event_stream(
    events: impl Stream<Item = Result<Event, axum::Error>> + Send + 'static,
) -> Response {
    let events = Sse::new(events).keep_alive(KeepAlive::default());
    // The header asks nginx not to hold events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

/// Text travels as JSON, so that no line of output can pose as an event.
fn encode(event: Result<RunEvent, Error>) -> Result<Event, axum::Error> {
    let named = |name: &str| Event::default().event(name);
    match event {
        Ok(RunEvent::Status(run)) => {
            let mut data = json!({"id": run.id, "status": run.status});
            if let Some(id) = &run.approval_id {
                data["approval_id"] = id.as_str().into();
            }
            named("status").json_data(data)
        }
        Ok(RunEvent::Output {
            position,
            stream,
            text,
        }) => {
            let mut event = named(&word(&stream));
            if let Some(position) = position {
                event = event.id(position.to_string());
            }
            event.json_data(json!({"text": text}))
        }
        Ok(RunEvent::ToolCall(call)) => named("tool_call").json_data(&*call),
        Ok(RunEvent::Finished(result)) => named("result").json_data(&*result),
        Err(error) => named("error").json_data(Problem::from(error)),
    }
}

//! Starting, fetching and cancelling runs.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fumehood_http::{App, JsonBody, Problem, Query, Segment};
use fumehood_service::{Caller, InSession, RunFilter, RunHandle, RunRequest, RunSummary};
use fumehood_types::{Page, RunResult, Status};
use serde::Deserialize;
use utoipa::IntoParams;

use super::stream::{self, Delivery};
use crate::extract::{ForUser, Item, Key, idempotency_key, one_user, paging, wait_time};

/// A cancelled run still has its files checked.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);

/// Run code in a fresh sandbox
#[utoipa::path(post, path = "/v1/runs", tag = "runs", request_body = RunRequest,
    params(ForUser, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "A retry with the same key gets the same run")),
    responses(
        (status = 200, description = "The run has finished, whether or not the code succeeded; or its events",
            content((RunResult = "application/json"), ("text/event-stream"))),
        (status = 202, description = "The run goes on in the background, or awaits approval", body = RunResult),
        (status = 413, description = "The body, the code or the variables are too large"),
        (status = 422, description = "The idempotency key was used with another request"),
        (status = 429, description = "The queue is full", headers(("Retry-After" = u32))),
        (status = 503, description = "The server is shutting down"),
    ),
)]
pub(super) async fn create_run(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
    headers: HeaderMap,
    JsonBody(mut request): JsonBody<RunRequest>,
) -> Result<Response, Problem> {
    request.user = one_user(query.user, request.user)?;
    start(&app, &caller, None, &headers, request).await
}

pub(super) async fn start(
    app: &App,
    caller: &Caller,
    session: Option<InSession>,
    headers: &HeaderMap,
    mut request: RunRequest,
) -> Result<Response, Problem> {
    let delivery = Delivery::choose(request.background, request.stream, headers)?;
    request.stream = Some(matches!(delivery, Delivery::Events));
    let key = idempotency_key(headers)?;
    let run = app.runs.submit(caller, session, request, key).await?;
    deliver(&run, delivery).await
}

pub(super) async fn deliver(run: &RunHandle, delivery: Delivery) -> Result<Response, Problem> {
    Ok(match delivery {
        Delivery::WhenFinished => reply(&*run.finished_or_asking(None).await?),
        Delivery::AtOnce => reply(&*run.current()?),
        Delivery::Events => stream::respond(run, 0),
    })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct RunsQuery {
    user: Option<String>,
    conversation: Option<String>,
    status: Option<Status>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

/// List runs
#[utoipa::path(get, path = "/v1/runs", tag = "runs", params(RunsQuery),
    responses((status = 200, description = "One page", body = Page<RunSummary>)),
)]
pub(super) async fn list_runs(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<RunsQuery>,
) -> Result<Json<Page<RunSummary>>, Problem> {
    let filter = RunFilter {
        conversation: query.conversation,
        status: query.status,
    };
    let paging = paging(query.limit, query.cursor)?;
    let user = query.user.as_deref();
    let page = app.runs.list(&caller, user, &filter, &paging).await?;
    Ok(Json(page))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct RunQuery {
    user: Option<String>,
    /// Wait up to this long for the run to finish, or to ask for a new approval.
    #[param(maximum = 60)]
    wait_seconds: Option<u64>,
}

/// Fetch a run
#[utoipa::path(get, path = "/v1/runs/{id}", tag = "runs", params(("id" = String, Path), RunQuery),
    responses(
        (status = 200, description = "It has finished", body = RunResult),
        (status = 202, description = "It has not", body = RunResult),
    ),
)]
pub(super) async fn get_run(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<RunQuery>,
) -> Result<Response, Problem> {
    let wait_time = wait_time(query.wait_seconds)?;
    let run = app.runs.get(&caller, query.user.as_deref(), &id).await?;
    reply_within(&run, wait_time).await
}

/// Cancel a run
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", tag = "runs", params(("id" = String, Path), ForUser),
    responses(
        (status = 200, description = "It has finished, now or earlier", body = RunResult),
        (status = 202, description = "The code has stopped, and its files are being checked", body = RunResult),
        (status = 409, description = "Another process is executing it"),
    ),
)]
pub(super) async fn cancel_run(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Response, Problem> {
    let run = app.runs.get(&caller, user.as_deref(), &id).await?;
    run.cancel()?;
    reply_within(&run, CANCEL_TIMEOUT).await
}

async fn reply_within(run: &RunHandle, wait_time: Duration) -> Result<Response, Problem> {
    let seen = run.current()?.approval_id.clone();
    let result = tokio::time::timeout(wait_time, run.finished_or_asking(seen.as_ref()))
        .await
        .unwrap_or_else(|_| run.current())?;
    Ok(reply(&result))
}

pub(super) fn reply(result: &RunResult) -> Response {
    if result.status.is_finished() {
        return Json(result).into_response();
    }
    accepted(result)
}

pub(super) fn accepted(result: &RunResult) -> Response {
    let location = [(header::LOCATION, format!("/v1/runs/{}", result.id))];
    (StatusCode::ACCEPTED, location, Json(result)).into_response()
}

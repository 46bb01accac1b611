//! The life of a session.

mod contexts;
mod packages;
mod ports;
mod processes;
mod volumes;
mod workspace;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use fumehood_http::{App, JsonBody, Problem, Query};
use fumehood_service::{RunRequest, SessionFilter, SessionRequest};
use fumehood_types::{Input, Page, RunResult, SessionInfo, SessionState, Warning, msg};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{ForUser, Item, Key, Session, one_user, paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_session, list_sessions))
        .routes(routes!(get_session, delete_session))
        .routes(routes!(extend_session))
        .routes(routes!(pause_session))
        .routes(routes!(resume_session))
        .routes(routes!(reset_session))
        .routes(routes!(run_in_session))
        .routes(routes!(attach_inputs))
        .merge(contexts::routes())
        .merge(processes::routes())
        .merge(packages::routes())
        .merge(ports::routes())
        .merge(workspace::routes())
        .merge(volumes::routes())
}

/// A list that is short enough to need no pages.
#[derive(Serialize, ToSchema)]
pub(crate) struct List<T> {
    pub items: Vec<T>,
}

#[derive(Serialize, ToSchema)]
struct SessionWithWarnings {
    #[serde(flatten)]
    session: SessionInfo,
    warnings: Vec<Warning>,
}

/// Create a session
#[utoipa::path(post, path = "/v1/sessions", tag = "sessions", params(ForUser), request_body = Option<SessionRequest>,
    responses(
        (status = 201, description = "It is ready", body = SessionWithWarnings),
        (status = 413, description = "The body, the script or the variables are too large"),
        (status = 422, description = "The start-up script failed"),
        (status = 429, description = "There are too many sessions"),
        (status = 503, description = "The server is shutting down"),
    ),
)]
async fn create_session(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
    JsonBody(mut request): JsonBody<SessionRequest>,
) -> Result<(StatusCode, Json<SessionWithWarnings>), Problem> {
    request.user = one_user(query.user, request.user)?;
    let (session, warnings) = app.sessions.create(&caller, request).await?;
    Ok((
        StatusCode::CREATED,
        Json(SessionWithWarnings { session, warnings }),
    ))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SessionsQuery {
    user: Option<String>,
    conversation: Option<String>,
    /// By default, every state but `expired`.
    state: Option<SessionState>,
    /// `NAME=VALUE`. May be repeated up to 32 times, and all must match.
    #[serde(default)]
    #[param(required = false)]
    label: Vec<String>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

/// List sessions
#[utoipa::path(get, path = "/v1/sessions", tag = "sessions", params(SessionsQuery),
    responses((status = 200, description = "One page", body = Page<SessionInfo>)),
)]
async fn list_sessions(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<SessionsQuery>,
) -> Result<Json<Page<SessionInfo>>, Problem> {
    if query.label.len() > 32 || query.label.iter().any(|label| !label.contains('=')) {
        return Err(Problem::invalid(msg!("api-label")));
    }
    let filter = SessionFilter {
        conversation: query.conversation,
        state: query.state,
        labels: query.label,
    };
    let paging = paging(query.limit, query.cursor)?;
    let user = query.user.as_deref();
    let page = app.sessions.list(&caller, user, &filter, &paging).await?;
    Ok(Json(page))
}

/// Describe a session
#[utoipa::path(get, path = "/v1/sessions/{id}", tag = "sessions", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The session", body = SessionInfo)),
)]
async fn get_session(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Json<SessionInfo>, Problem> {
    let session = app.sessions.describe(&caller, user.as_deref(), &id).await?;
    Ok(Json(session))
}

/// Delete a session and its workspace
#[utoipa::path(delete, path = "/v1/sessions/{id}", tag = "sessions", params(("id" = String, Path), ForUser),
    responses((status = 204, description = "It is gone")),
)]
async fn delete_session(
    Session(session): Session,
    _: Query<ForUser>,
) -> Result<StatusCode, Problem> {
    session.delete().await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Extension {
    /// From now. A session is never shortened.
    #[schema(minimum = 1)]
    lifetime_seconds: f64,
}

/// Make a session last longer
#[utoipa::path(post, path = "/v1/sessions/{id}/extend", tag = "sessions", params(("id" = String, Path), ForUser), request_body = Extension,
    responses((status = 200, description = "The session", body = SessionWithWarnings)),
)]
async fn extend_session(
    Session(session): Session,
    _: Query<ForUser>,
    JsonBody(body): JsonBody<Extension>,
) -> Result<Json<SessionWithWarnings>, Problem> {
    let (session, warnings) = session.extend(body.lifetime_seconds).await?;
    Ok(Json(SessionWithWarnings { session, warnings }))
}

/// Stop a session's processes where they are
#[utoipa::path(post, path = "/v1/sessions/{id}/pause", tag = "sessions", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The session", body = SessionInfo)),
)]
async fn pause_session(
    Session(session): Session,
    _: Query<ForUser>,
) -> Result<Json<SessionInfo>, Problem> {
    Ok(Json(session.set_paused(true).await?))
}

/// Let a paused session go on
#[utoipa::path(post, path = "/v1/sessions/{id}/resume", tag = "sessions", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The session", body = SessionInfo)),
)]
async fn resume_session(
    Session(session): Session,
    _: Query<ForUser>,
) -> Result<Json<SessionInfo>, Problem> {
    Ok(Json(session.set_paused(false).await?))
}

/// Drop a session's variables and processes, and keep its files
#[utoipa::path(post, path = "/v1/sessions/{id}/reset", tag = "sessions", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The session", body = SessionInfo)),
)]
async fn reset_session(
    Session(session): Session,
    _: Query<ForUser>,
) -> Result<Json<SessionInfo>, Problem> {
    Ok(Json(session.reset().await?))
}

/// Run code in a session
#[utoipa::path(post, path = "/v1/sessions/{id}/runs", tag = "sessions", request_body = RunRequest,
    params(("id" = String, Path), ForUser, ("Idempotency-Key" = Option<String>, Header, nullable = false)),
    responses(
        (status = 200, description = "The run has finished; or its events", content((RunResult = "application/json"), ("text/event-stream"))),
        (status = 202, description = "The run goes on in the background", body = RunResult),
    ),
)]
async fn run_in_session(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    headers: HeaderMap,
    JsonBody(mut request): JsonBody<RunRequest>,
) -> Result<Response, Problem> {
    request.user = one_user(user, request.user)?;
    let session = app
        .sessions
        .enter(&caller, request.user.as_deref(), &id)
        .await?;
    super::runs::start(&app, &caller, Some(session), &headers, request).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Attachment {
    /// File ids, or names of files in the session's conversation.
    input_files: Vec<String>,
}

/// Put uploads in a session's `input` folder
#[utoipa::path(post, path = "/v1/sessions/{id}/inputs", tag = "sessions", params(("id" = String, Path), ForUser), request_body = Attachment,
    responses((status = 200, description = "All the session's inputs", body = List<Input>)),
)]
async fn attach_inputs(
    Session(session): Session,
    _: Query<ForUser>,
    JsonBody(body): JsonBody<Attachment>,
) -> Result<Json<List<Input>>, Problem> {
    let items = session.attach_inputs(&body.input_files).await?;
    Ok(Json(List { items }))
}

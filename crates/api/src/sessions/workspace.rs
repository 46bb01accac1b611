//! A session's files. Paths travel in the query, where no client or proxy rewrites them.

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::response::Response;
use axum::response::sse::Event;
use fumehood_http::download::{Placement, respond};
use fumehood_http::{App, JsonBody, Problem, Query, body_chunks};
use fumehood_service::{Change, ChangeKind, WorkspaceEntry};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{ForUser, Session};
use crate::stream::event_stream;
use crate::upload::Binary;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_workspace, delete_from_workspace))
        .routes(routes!(stat_in_workspace))
        .routes(routes!(read_from_workspace, write_to_workspace))
        .routes(routes!(create_folder))
        .routes(routes!(move_in_workspace))
        .routes(routes!(watch_workspace))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PathQuery {
    #[expect(dead_code, reason = "the session's extractor reads it")]
    user: Option<String>,
    /// Relative to `/workspace`, or an absolute path in it.
    path: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FolderQuery {
    #[expect(dead_code, reason = "the session's extractor reads it")]
    user: Option<String>,
    /// By default, the workspace itself.
    path: Option<String>,
    /// Include what is in its folders, 32 levels down.
    recursive: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Listing {
    items: Vec<WorkspaceEntry>,
    /// Whether it has more than the 10,000 entries given.
    truncated: bool,
}

/// List a folder
#[utoipa::path(get, path = "/v1/sessions/{id}/workspace", tag = "workspace", params(("id" = String, Path), FolderQuery),
    responses((status = 200, description = "Its entries", body = Listing)),
)]
async fn list_workspace(
    Session(session): Session,
    Query(query): Query<FolderQuery>,
) -> Result<Json<Listing>, Problem> {
    let access = session.workspace().await?;
    let path = query.path.unwrap_or_default();
    let is_recursive = query.recursive == Some(true);
    let (items, truncated) = access.list(&path, is_recursive).await?;
    Ok(Json(Listing { items, truncated }))
}

/// Delete a file, or a folder with all that is in it
#[utoipa::path(delete, path = "/v1/sessions/{id}/workspace", tag = "workspace", params(("id" = String, Path), PathQuery),
    responses((status = 204, description = "It is gone")),
)]
async fn delete_from_workspace(
    Session(session): Session,
    Query(query): Query<PathQuery>,
) -> Result<StatusCode, Problem> {
    session.workspace().await?.delete(&query.path).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Describe a file, folder or link
#[utoipa::path(get, path = "/v1/sessions/{id}/workspace/stat", tag = "workspace", params(("id" = String, Path), PathQuery),
    responses((status = 200, description = "The entry", body = WorkspaceEntry)),
)]
async fn stat_in_workspace(
    Session(session): Session,
    Query(query): Query<PathQuery>,
) -> Result<Json<WorkspaceEntry>, Problem> {
    Ok(Json(session.workspace().await?.stat(&query.path).await?))
}

/// Read a file
#[utoipa::path(get, path = "/v1/sessions/{id}/workspace/content", tag = "workspace", params(("id" = String, Path), PathQuery),
    responses((status = 200, description = "Its bytes, unchecked", body = Binary, content_type = "application/octet-stream")),
)]
async fn read_from_workspace(
    Session(session): Session,
    Query(query): Query<PathQuery>,
) -> Result<Response, Problem> {
    let download = session.workspace().await?.read(&query.path).await?;
    Ok(respond(download, Placement::Attachment))
}

/// Write a file, creating the folders above it
#[utoipa::path(put, path = "/v1/sessions/{id}/workspace/content", tag = "workspace", params(("id" = String, Path), PathQuery),
    request_body(content = Option<Binary>, content_type = "application/octet-stream"),
    responses((status = 200, description = "The file", body = WorkspaceEntry)),
)]
async fn write_to_workspace(
    Session(session): Session,
    Query(query): Query<PathQuery>,
    body: Body,
) -> Result<Json<WorkspaceEntry>, Problem> {
    let access = session.workspace().await?;
    let entry = access.write(&query.path, body_chunks(body)).await?;
    Ok(Json(entry))
}

/// Create a folder and those above it, unless it exists
#[utoipa::path(put, path = "/v1/sessions/{id}/workspace/folder", tag = "workspace", params(("id" = String, Path), PathQuery),
    responses((status = 200, description = "The folder", body = WorkspaceEntry)),
)]
async fn create_folder(
    Session(session): Session,
    Query(query): Query<PathQuery>,
) -> Result<Json<WorkspaceEntry>, Problem> {
    let access = session.workspace().await?;
    let entry = access.create_folder(&query.path).await?;
    Ok(Json(entry))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Move {
    from: String,
    to: String,
    overwrite: Option<bool>,
}

/// Move or rename a file or folder
#[utoipa::path(post, path = "/v1/sessions/{id}/workspace/move", tag = "workspace", params(("id" = String, Path), ForUser), request_body = Move,
    responses((status = 200, description = "The entry in its new place", body = WorkspaceEntry)),
)]
async fn move_in_workspace(
    Session(session): Session,
    _: Query<ForUser>,
    JsonBody(body): JsonBody<Move>,
) -> Result<Json<WorkspaceEntry>, Problem> {
    let access = session.workspace().await?;
    let entry = access
        .rename(&body.from, &body.to, body.overwrite == Some(true))
        .await?;
    Ok(Json(entry))
}

/// Watch a folder for changes
#[utoipa::path(get, path = "/v1/sessions/{id}/workspace/events", tag = "workspace", params(("id" = String, Path), FolderQuery),
    responses((status = 200, description = "A `ready` event, then `change` events until the session ends", content_type = "text/event-stream")),
)]
async fn watch_workspace(
    Session(session): Session,
    Query(query): Query<FolderQuery>,
) -> Result<Response, Problem> {
    let access = session.workspace().await?;
    let path = query.path.unwrap_or_default();
    let is_recursive = query.recursive == Some(true);
    let (watcher, share) = access.watch(&path, is_recursive).await?;
    let changes = stream::unfold(((access, share), watcher), async |(held, mut watcher)| {
        Some((stream::iter(watcher.next().await?), (held, watcher)))
    });
    let ready = Event::default().event("ready").json_data(json!({}));
    Ok(event_stream(
        stream::iter([ready]).chain(changes.flatten().map(|change| encode(&change))),
    ))
}

fn encode(change: &Change) -> Result<Event, axum::Error> {
    let kind = match change.kind {
        ChangeKind::Created => "created",
        ChangeKind::Modified => "modified",
        ChangeKind::Deleted => "deleted",
        ChangeKind::MovedFrom => "moved_from",
        ChangeKind::MovedTo => "moved_to",
        ChangeKind::AttributesChanged => "attributes_changed",
        ChangeKind::Overflow => "overflow",
    };
    Event::default()
        .event("change")
        .json_data(json!({"kind": kind, "path": change.path.to_string_lossy()}))
}

//! Held files, for the approve role.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use fumehood_http::download::{Placement, respond};
use fumehood_http::{App, Problem, Query};
use fumehood_types::{Page, StoredFile};

use super::files::FileQuery;
use crate::extract::{ForUser, Item, Key};
use crate::upload::Binary;

/// List the tenant's files that await review (role: approve)
#[utoipa::path(get, path = "/v1/held-files", tag = "review", params(FileQuery),
    responses((status = 200, description = "One page", body = Page<StoredFile>)),
)]
pub(super) async fn list_held_files(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<FileQuery>,
) -> Result<Json<Page<StoredFile>>, Problem> {
    let (user, filter, paging) = query.split()?;
    let page = app
        .files
        .held(&caller, user.as_deref(), &filter, &paging)
        .await?;
    Ok(Json(page))
}

/// Download a held file in order to decide on it (role: approve)
#[utoipa::path(get, path = "/v1/files/{id}/review", tag = "review", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "Its bytes", body = Binary, content_type = "application/octet-stream")),
)]
pub(super) async fn review_file(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Response, Problem> {
    let download = app.files.review(&caller, user.as_deref(), &id).await?;
    Ok(respond(download, Placement::Attachment))
}

/// Let a held file's owner download it (role: approve)
#[utoipa::path(post, path = "/v1/files/{id}/release", tag = "review", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "It is released", body = StoredFile)),
)]
pub(super) async fn release_file(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Json<StoredFile>, Problem> {
    let file = app.files.release(&caller, user.as_deref(), &id).await?;
    Ok(Json(file))
}

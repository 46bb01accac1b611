//! Held files, for the approve role.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use fumehood_types::{Page, StoredFile};

use super::files::FileQuery;
use crate::App;
use crate::download::{Binary, Placement, respond};
use crate::extract::{ForUser, Key, Query, Segment};
use crate::problem::Problem;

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
    Ok(Json(
        app.service
            .files
            .held(&caller, user.as_deref(), &filter, &paging)
            .await?,
    ))
}

/// Download a held file in order to decide on it (role: approve)
#[utoipa::path(get, path = "/v1/files/{id}/review", tag = "review", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "Its bytes", body = Binary, content_type = "application/octet-stream")),
)]
pub(super) async fn review_file(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<ForUser>,
) -> Result<Response, Problem> {
    Ok(respond(
        app.service
            .files
            .review(&caller, query.user.as_deref(), &id)
            .await?,
        Placement::Attachment,
    ))
}

/// Let a held file's owner download it (role: approve)
#[utoipa::path(post, path = "/v1/files/{id}/release", tag = "review", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "It is released", body = StoredFile)),
)]
pub(super) async fn release_file(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<ForUser>,
) -> Result<Json<StoredFile>, Problem> {
    Ok(Json(
        app.service
            .files
            .release(&caller, query.user.as_deref(), &id)
            .await?,
    ))
}

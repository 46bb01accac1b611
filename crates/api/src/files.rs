//! An owner's files.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use fumehood_http::download::{Placement, respond};
use fumehood_http::{App, Problem, Query};
use fumehood_service::{BlobKind, FileFilter, Paging};
use fumehood_types::{Page, StoredFile};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::extract::{ForUser, Item, Key, one_user, paging};
use crate::upload::{Binary, UploadForm, read_upload};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct FileQuery {
    user: Option<String>,
    conversation: Option<String>,
    run_id: Option<String>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

impl FileQuery {
    pub fn split(self) -> Result<(Option<String>, FileFilter, Paging), Problem> {
        let filter = FileFilter {
            conversation: self.conversation,
            run_id: self.run_id,
        };
        Ok((self.user, filter, paging(self.limit, self.cursor)?))
    }
}

/// Upload a file
#[utoipa::path(post, path = "/v1/files", tag = "files", params(ForUser),
    request_body(content = UploadForm, content_type = "multipart/form-data"),
    responses(
        (status = 201, description = "It is stored", body = StoredFile),
        (status = 413, description = "It is too large, or the storage quota is used up"),
        (status = 415, description = "This server does not accept its type"),
        (status = 429, description = "The tenant has too many uploads under way"),
    ),
)]
pub(super) async fn upload_file(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
    request: Request,
) -> Result<(StatusCode, Json<StoredFile>), Problem> {
    let (received, mut options) = read_upload(&app.service, &caller, request).await?;
    options.user = one_user(query.user, options.user)?;
    let file = app.files.keep_upload(&caller, received, options).await?;
    Ok((StatusCode::CREATED, Json(file)))
}

/// List uploads and artifacts
#[utoipa::path(get, path = "/v1/files", tag = "files", params(FileQuery),
    responses((status = 200, description = "One page", body = Page<StoredFile>)),
)]
pub(super) async fn list_files(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<FileQuery>,
) -> Result<Json<Page<StoredFile>>, Problem> {
    let (user, filter, paging) = query.split()?;
    let page = app
        .files
        .list(&caller, user.as_deref(), &filter, &paging)
        .await?;
    Ok(Json(page))
}

/// Describe a file
#[utoipa::path(get, path = "/v1/files/{id}", tag = "files", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The file's record", body = StoredFile)),
)]
pub(super) async fn get_file(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Json<StoredFile>, Problem> {
    let file = app.files.get(&caller, user.as_deref(), &id).await?;
    Ok(Json(file))
}

/// Delete a file
#[utoipa::path(delete, path = "/v1/files/{id}", tag = "files", params(("id" = String, Path), ForUser),
    responses((status = 204, description = "It is gone")),
)]
pub(super) async fn delete_file(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<StatusCode, Problem> {
    app.lifecycle
        .delete_file(&caller, user.as_deref(), &id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Download a file
#[utoipa::path(get, path = "/v1/files/{id}/content", tag = "files", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "Its bytes, made safe to open", content_type = "*/*")),
)]
pub(super) async fn download_file(State(app): State<App>, item: Item) -> Result<Response, Problem> {
    attach(&app, item, BlobKind::Content).await
}

/// Download a file as the code wrote it, with nothing escaped or removed
#[utoipa::path(get, path = "/v1/files/{id}/original", tag = "files", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The bytes that `original` describes, or else the content", content_type = "*/*")),
)]
pub(super) async fn download_original(
    State(app): State<App>,
    item: Item,
) -> Result<Response, Problem> {
    attach(&app, item, BlobKind::Original).await
}

/// Download an image's thumbnail
#[utoipa::path(get, path = "/v1/files/{id}/thumbnail", tag = "files", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "A PNG of at most 256 by 256, or an SVG", body = Binary, content_type = "image/*")),
)]
pub(super) async fn download_thumbnail(
    State(app): State<App>,
    item: Item,
) -> Result<Response, Problem> {
    attach(&app, item, BlobKind::Thumbnail).await
}

async fn attach(app: &App, item: Item, kind: BlobKind) -> Result<Response, Problem> {
    let Item { caller, user, id } = item;
    let download = app.files.download(&caller, user.as_deref(), &id, kind);
    Ok(respond(download.await?, Placement::Attachment))
}

/// Keep a file until it is deleted
#[utoipa::path(post, path = "/v1/files/{id}/accept", tag = "files", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "It no longer expires", body = StoredFile)),
)]
pub(super) async fn accept_file(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Json<StoredFile>, Problem> {
    let file = app.files.accept(&caller, user.as_deref(), &id).await?;
    Ok(Json(file))
}

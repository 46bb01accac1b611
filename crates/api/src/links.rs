//! Signed links.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use fumehood_http::download::{Placement, respond};
use fumehood_http::{App, JsonBody, Problem, Segment};
use fumehood_service::BlobKind;
use fumehood_types::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::extract::{ForUser, Item, one_user};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LinkRequest {
    #[schema(minimum = 1, maximum = 3600, default = 300)]
    expires_in_seconds: Option<u64>,
    /// Link to the image's thumbnail instead.
    thumbnail: Option<bool>,
    user: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Link {
    pub url: String,
    pub expires_at: Timestamp,
}

/// Make a short-lived link that needs no key
#[utoipa::path(post, path = "/v1/files/{id}/links", tag = "files", params(("id" = String, Path), ForUser),
    request_body = Option<LinkRequest>,
    responses((status = 201, description = "The link", body = Link), (status = 413, description = "The body is too large")),
)]
pub(super) async fn create_link(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    headers: HeaderMap,
    JsonBody(request): JsonBody<LinkRequest>,
) -> Result<(StatusCode, Json<Link>), Problem> {
    let kind = if request.thumbnail == Some(true) {
        BlobKind::Thumbnail
    } else {
        BlobKind::Content
    };
    let user = one_user(user, request.user)?;
    let seconds = request.expires_in_seconds;
    let link = app
        .files
        .create_link(&caller, user.as_deref(), &id, kind, seconds)
        .await?;
    let base = app.base_url(&headers);
    let link = Link {
        url: format!("{base}/v1/links/{}", link.token),
        expires_at: link.expires_at,
    };
    Ok((StatusCode::CREATED, Json(link)))
}

/// Download a file through a signed link
#[utoipa::path(get, path = "/v1/links/{token}", tag = "files", security(()), params(("token" = String, Path)),
    responses((status = 200, description = "The file's bytes", content_type = "*/*")),
)]
pub(super) async fn follow_link(
    State(app): State<App>,
    Segment(token): Segment,
) -> Result<Response, Problem> {
    let download = app.files.follow_link(&token).await?;
    Ok(respond(download, Placement::InlineIfSafe))
}

//! Signed links.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use fumehood_service::BlobKind;
use fumehood_types::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::App;
use crate::download::{Placement, respond};
use crate::extract::{ForUser, JsonBody, Key, Query, Segment, one_user};
use crate::problem::Problem;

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
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<ForUser>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<LinkRequest>,
) -> Result<(StatusCode, Json<Link>), Problem> {
    let kind = if request.thumbnail == Some(true) {
        BlobKind::Thumbnail
    } else {
        BlobKind::Content
    };
    let user = one_user(query.user, request.user)?;
    let link = app
        .service
        .files
        .create_link(
            &caller,
            user.as_deref(),
            &id,
            kind,
            request.expires_in_seconds,
        )
        .await?;
    let base = app.base_url(&headers);
    Ok((
        StatusCode::CREATED,
        Json(Link {
            url: format!("{base}/v1/links/{}", link.token),
            expires_at: link.expires_at,
        }),
    ))
}

/// Download a file through a signed link
#[utoipa::path(get, path = "/v1/links/{token}", tag = "files", security(()), params(("token" = String, Path)),
    responses((status = 200, description = "The file's bytes", content_type = "*/*")),
)]
pub(super) async fn follow_link(
    State(app): State<App>,
    Segment(token): Segment,
) -> Result<Response, Problem> {
    Ok(respond(
        app.service.files.follow_link(&token).await?,
        Placement::InlineIfSafe,
    ))
}

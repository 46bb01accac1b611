//! Signing a browser in and out.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use fumehood_http::{App, JsonBody, Problem, Query, bearer};
use fumehood_service::{Error, Identity, SignInLinkRequest};
use fumehood_types::Timestamp;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::links::Link;
use crate::cookie;
use crate::extract::{ForUser, Key, one_user};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(sign_in, who_is_signed_in, sign_out))
        .routes(routes!(create_sign_in_link))
}

/// The token is in the fragment, which a browser sends to no server and puts in no `Referer`.
pub fn sign_in_url(base: &str, token: &str) -> String {
    format!("{base}/console/#sign-in={token}")
}

/// Exchange a key, or a sign-in link's token, for a cookie (any role)
///
/// With `user`, the sign-in is bound to that user.
#[utoipa::path(post, path = "/v1/sign-in", tag = "console", params(ForUser),
    responses((status = 200, description = "The cookie is set", body = Identity), (status = 429, description = "The key has too many sign-ins")),
)]
async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
    Query(query): Query<ForUser>,
) -> Result<impl IntoResponse, Problem> {
    let secret = bearer(&headers).ok_or(Error::Unauthorized)?;
    let (identity, token) = app.access.sign_in(secret, query.user.as_deref()).await?;
    // The sign-in that this one replaces would otherwise stay valid, with no way to end it.
    if let Some(earlier) = cookie::read(&headers)
        && let Ok(earlier) = app.access.authenticate_sign_in(earlier).await
    {
        app.access.sign_out(&earlier).await?;
    }
    let public_url = app.public_url.as_deref();
    let cookie = cookie::set(&headers, public_url, &token.secret, token.expires_at);
    Ok((
        [(header::SET_COOKIE, cookie)],
        [(header::CACHE_CONTROL, "no-store")],
        Json(identity),
    ))
}

/// Say who the sign-in, or the key, stands for (any role)
#[utoipa::path(get, path = "/v1/sign-in", tag = "console", responses((status = 200, description = "The caller", body = Identity)))]
async fn who_is_signed_in(Key(caller): Key) -> Json<Identity> {
    Json(Identity::from(&caller))
}

/// End the sign-in (any role)
#[utoipa::path(delete, path = "/v1/sign-in", tag = "console", responses((status = 204, description = "Its cookie no longer works")))]
async fn sign_out(
    State(app): State<App>,
    Key(caller): Key,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    app.access.sign_out(&caller).await?;
    let cookie = cookie::set(&headers, app.public_url.as_deref(), "", Timestamp::now());
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie)]))
}

/// Make a link that signs one browser in to the console (any role)
#[utoipa::path(post, path = "/v1/sign-in-links", tag = "console", params(ForUser), request_body = Option<SignInLinkRequest>,
    responses(
        (status = 201, description = "The link", body = Link),
        (status = 413, description = "The body is too large"),
        (status = 429, description = "The key has too many sign-ins"),
    ),
)]
async fn create_sign_in_link(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
    headers: HeaderMap,
    JsonBody(mut request): JsonBody<SignInLinkRequest>,
) -> Result<(StatusCode, Json<Link>), Problem> {
    request.user = one_user(query.user, request.user)?;
    let token = app.access.create_sign_in_link(&caller, request).await?;
    let link = Link {
        url: sign_in_url(&app.base_url(&headers), &token.secret),
        expires_at: token.expires_at,
    };
    Ok((StatusCode::CREATED, Json(link)))
}

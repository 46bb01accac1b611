//! The parts of a request, each with errors that name the cause.

mod body;
mod form;
mod json;

use axum::extract::{FromRequestParts, Path};
use axum::http::header;
use axum::http::request::Parts;
use fumehood_service::{Caller, Error, InSession, MAX_PAGE_SIZE, Paging};
use fumehood_types::msg;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

pub(crate) use self::body::body_chunks;
pub(crate) use self::form::{UploadForm, file_name, malformed, metered, read_upload};
pub(crate) use self::json::{JsonBody, MAX_BODY_BYTES, parse_json, read_body};
use crate::App;
use crate::console::cookie;
use crate::problem::Problem;

const DEFAULT_PAGE_SIZE: u32 = 50;
const MAX_WAIT_SECONDS: u64 = 60;

/// A key, or the sign-in that stands for one. Comes first in a handler, so that a stranger learns
/// nothing from other errors.
pub(crate) struct Key(pub Caller);

impl FromRequestParts<App> for Key {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let headers = &parts.headers;
        if bearer(headers).is_none()
            && let Some(token) = cookie::read(headers)
        {
            cookie::check_source(&parts.method, headers, app.public_url.as_deref())?;
            return Ok(Self(app.service.access.authenticate_sign_in(token).await?));
        }
        Ok(Self(KeyOnly::from_request_parts(parts, app).await?.0))
    }
}

/// For a route on which a cookie must count for nothing.
pub(crate) struct KeyOnly(pub Caller);

impl FromRequestParts<App> for KeyOnly {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let secret = bearer(&parts.headers).ok_or(Error::Unauthorized)?;
        Ok(Self(app.service.access.authenticate(secret).await?))
    }
}

pub(crate) fn bearer(headers: &axum::http::HeaderMap) -> Option<&str> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, secret) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// The last parameter in a route's path.
pub(crate) struct Segment(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        Ok(Self(
            segments(parts, state).await?.pop().unwrap_or_default(),
        ))
    }
}

async fn segments(parts: &mut Parts, state: &(impl Send + Sync)) -> Result<Vec<String>, Error> {
    let path = Path::<Vec<String>>::from_request_parts(parts, state).await;
    Ok(path
        .map_err(|_| Error::NotFound(msg!("api-path-not-utf8")))?
        .0)
}

/// The session that the path begins with, for the key and the user that the request names.
pub(crate) struct Session(pub InSession);

impl FromRequestParts<App> for Session {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        /// The handler's own query refuses unknown parameters.
        #[derive(Deserialize)]
        struct User {
            user: Option<String>,
        }
        let Key(caller) = Key::from_request_parts(parts, app).await?;
        let Query(User { user }) = Query::from_request_parts(parts, app).await?;
        let id = segments(parts, app)
            .await?
            .into_iter()
            .next()
            .unwrap_or_default();
        Ok(Self(
            app.service
                .sessions
                .enter(&caller, user.as_deref(), &id)
                .await?,
        ))
    }
}

pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = parts.uri.query().unwrap_or_default();
        // Replacing bad bytes would make two users' ids the same.
        if !percent_encoding::percent_decode_str(query)
            .decode_utf8()
            .is_ok_and(|text| !text.contains('\0'))
        {
            return Err(Problem::invalid(msg!("api-query-not-utf8")));
        }
        // The parser would take it for no user at all, who is another owner.
        if form_urlencoded::parse(query.as_bytes())
            .any(|(name, value)| name == "user" && value.is_empty())
        {
            return Err(Problem::invalid(msg!("api-empty-user")));
        }
        let pairs = serde_html_form::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(pairs)
            .map(Self)
            .map_err(|error| Problem::invalid(msg!("api-in-query", error)))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct ForUser {
    /// The end user that this request is for.
    pub user: Option<String>,
}

/// A request may name its user in the query or in its body, but not two different ones.
pub(crate) fn one_user(
    in_query: Option<String>,
    in_body: Option<String>,
) -> Result<Option<String>, Problem> {
    match (in_query, in_body) {
        (Some(first), Some(second)) if first != second => {
            Err(Problem::invalid(msg!("api-two-users")))
        }
        (first, second) => Ok(first.or(second)),
    }
}

pub(crate) fn paging(limit: Option<u32>, cursor: Option<String>) -> Result<Paging, Problem> {
    match limit.unwrap_or(DEFAULT_PAGE_SIZE) {
        limit @ 1..=MAX_PAGE_SIZE => Ok(Paging { limit, cursor }),
        _ => Err(Problem::invalid(msg!("api-page-size", max = MAX_PAGE_SIZE))),
    }
}

pub(crate) fn patience(wait_seconds: Option<u64>) -> Result<std::time::Duration, Problem> {
    match wait_seconds.unwrap_or(0) {
        seconds @ ..=MAX_WAIT_SECONDS => Ok(std::time::Duration::from_secs(seconds)),
        _ => Err(Problem::invalid(msg!(
            "api-wait-seconds",
            max = MAX_WAIT_SECONDS
        ))),
    }
}

pub(crate) fn idempotency_key(headers: &axum::http::HeaderMap) -> Result<Option<&str>, Problem> {
    let key = headers
        .get("idempotency-key")
        .map(|value| value.to_str())
        .transpose();
    key.map_err(|_| Problem::invalid(msg!("api-key-not-ascii")))
}

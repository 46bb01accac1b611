//! The parts of a request that only the native API has.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use fumehood_http::{App, KeyOnly, Problem, Query, Segment, bearer, segments};
use fumehood_service::{Caller, InSession, MAX_PAGE_SIZE, Paging};
use fumehood_types::msg;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::cookie;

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
            return Ok(Self(app.access.authenticate_sign_in(token).await?));
        }
        Ok(Self(KeyOnly::from_request_parts(parts, app).await?.0))
    }
}

/// What the path ends in, for the key and the user that the request names.
pub(crate) struct Item {
    pub caller: Caller,
    pub user: Option<String>,
    pub id: String,
}

impl FromRequestParts<App> for Item {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Key(caller) = Key::from_request_parts(parts, app).await?;
        let Segment(id) = Segment::from_request_parts(parts, app).await?;
        let Query(ForUser { user }) = Query::from_request_parts(parts, app).await?;
        Ok(Self { caller, user, id })
    }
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
        let segments = segments(parts, app).await?;
        let id = segments.first().map_or("", String::as_str);
        let session = app.sessions.enter(&caller, user.as_deref(), id).await?;
        Ok(Self(session))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct ForUser {
    /// The end user that this request is for.
    pub user: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct ConversationQuery {
    pub user: Option<String>,
    pub conversation: Option<String>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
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

pub(crate) fn wait_time(wait_seconds: Option<u64>) -> Result<std::time::Duration, Problem> {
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

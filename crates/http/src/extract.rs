//! The parts of a request, each with errors that name the cause.

use axum::extract::{FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::header::{self, AsHeaderName};
use axum::http::request::Parts;
use fumehood_service::{Caller, Error};
use fumehood_types::msg;
use serde::de::DeserializeOwned;

use crate::{App, Problem};

/// `None` also if it is not ASCII.
pub fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// For a route on which a cookie must count for nothing.
pub struct KeyOnly(pub Caller);

impl FromRequestParts<App> for KeyOnly {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let secret = bearer(&parts.headers).ok_or(Error::Unauthorized)?;
        Ok(Self(app.access.authenticate(secret).await?))
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// The last parameter in a route's path.
pub struct Segment(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let last = segments(parts, state).await?.pop();
        Ok(Self(last.unwrap_or_default()))
    }
}

pub async fn segments(parts: &mut Parts, state: &(impl Send + Sync)) -> Result<Vec<String>, Error> {
    let path = Path::<Vec<String>>::from_request_parts(parts, state).await;
    let Path(segments) = path.map_err(|_| Error::NotFound(msg!("api-path-not-utf8")))?;
    Ok(segments)
}

pub struct Query<T>(pub T);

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

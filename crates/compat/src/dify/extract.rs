//! The key, and fields that come as JSON, as a form or in the query.

use std::convert::Infallible;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use fumehood_http::{App, Problem, header_text, parse_json, read_body};
use fumehood_service::{Caller, Error};
use futures_util::stream;
use multer::Multipart;
use serde::de::DeserializeOwned;

use super::reply::Failure;

pub(super) struct ApiKey(pub Caller);

impl FromRequestParts<App> for ApiKey {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let secret = header_text(&parts.headers, "x-api-key").ok_or(Error::Unauthorized)?;
        Ok(Self(app.access.authenticate(secret).await?))
    }
}

pub(super) struct Fields<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Fields<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let media_type = header_text(request.headers(), header::CONTENT_TYPE);
        let media_type = media_type.unwrap_or_default().to_owned();
        let query = request.uri().query().unwrap_or_default().to_owned();
        let mut body = read_body(request).await?;
        if media_type.starts_with("application/json") && !body.is_empty() {
            return Ok(Self(parse_json(&body)?));
        }
        if let Ok(boundary) = multer::parse_boundary(&media_type) {
            body = url_encoded(body, boundary).await.map_err(malformed)?.into();
        }
        body.push(b'&');
        body.extend(query.bytes());
        let pairs = serde_html_form::Deserializer::new(form_urlencoded::parse(&body));
        let fields = serde_path_to_error::deserialize(pairs);
        fields.map(Self).map_err(malformed)
    }
}

async fn url_encoded(body: Vec<u8>, boundary: String) -> multer::Result<String> {
    let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut pairs = Vec::new();
    while let Some(part) = form.next_field().await? {
        let name = part.name().unwrap_or_default().to_owned();
        pairs.push((name, part.text().await?));
    }
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    Ok(encoded.extend_pairs(pairs).finish())
}

/// Dify's sandbox gives status 400 only for JSON.
fn malformed(error: impl std::fmt::Display) -> Failure {
    let problem = Problem::invalid(format!("in the form, {error}"));
    Failure::from(problem).with_status_ok()
}

pub(super) fn unsupported_language(choices: &str) -> Failure {
    let message = format!("unsupported language. Use {choices}");
    Failure::new(StatusCode::BAD_REQUEST, message)
}

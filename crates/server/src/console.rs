//! The console's own files. Everything that it shows comes from the API.

use std::path::Path;

use axum::Router;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_http::{App, Problem, header_text};
use fumehood_types::Locale;
use rust_embed::Embed;

/// With Trusted Types required and no policy allowed, no string can become markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-cache"),
];

#[derive(Embed)]
#[folder = "../../console"]
struct Files;

/// The redirects are relative, so that they hold behind a proxy that adds a prefix.
pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(root))
        .route("/console", get(async || Redirect::temporary("console/")))
        .route("/console/", get(file))
        .route("/console/messages/zh-CN.json", get(catalogue))
        .route("/console/{*path}", get(file))
}

async fn root(headers: HeaderMap) -> Response {
    if header_text(&headers, header::ACCEPT).is_some_and(|types| types.contains("text/html")) {
        Redirect::temporary("console/").into_response()
    } else {
        Problem::no_route().into_response()
    }
}

/// English needs none, since each answer holds that text.
async fn catalogue() -> impl IntoResponse {
    let json = [(header::CONTENT_TYPE, "application/json")];
    (HEADERS, json, Locale::Chinese.catalogue())
}

async fn file(uri: Uri, headers: HeaderMap) -> Result<Response, Problem> {
    let path = match uri.path().trim_start_matches("/console/") {
        "" => "index.html",
        path => path,
    };
    let is_plain = |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains('\\');
    let media_type = match Path::new(path).extension().and_then(|end| end.to_str()) {
        _ if !path.split('/').all(is_plain) => return Err(Problem::no_route()),
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => return Err(Problem::no_route()),
    };
    let file = Files::get(path).ok_or_else(Problem::no_route)?;
    let hash = BASE64_STANDARD.encode(file.metadata.sha256_hash());
    let tag = format!("\"{hash}\"");
    let is_known = headers
        .get(header::IF_NONE_MATCH)
        .is_some_and(|known| *known == tag);
    let headers = (
        HEADERS.map(|(name, value)| (HeaderName::from_static(name), value)),
        [(header::ETAG, tag)],
        [(header::CONTENT_TYPE, media_type)],
    );
    Ok(if is_known {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, file.data).into_response()
    })
}

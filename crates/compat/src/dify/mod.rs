//! The sandbox of Dify's code and template nodes.

mod extract;
mod reply;
mod run;
mod status;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use fumehood_http::App;
use serde::Deserialize;

use self::reply::Failure;

/// `[compat.dify]`
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub profile: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: "code-node-open".to_owned(),
        }
    }
}

pub(super) fn routes() -> Router<App> {
    let routes = Router::new()
        .route("/health", get(status::health))
        .route("/v1/sandbox/run", post(run::run))
        .route("/v1/sandbox/dependencies", get(status::dependencies))
        .route(
            "/v1/sandbox/dependencies/refresh",
            get(status::dependencies),
        )
        .route("/v1/sandbox/dependencies/update", post(status::update))
        .fallback(async || {
            let message = "there is no such route. Set CODE_EXECUTION_ENDPOINT to …/compat/dify";
            Failure::new(StatusCode::NOT_FOUND, message)
        })
        .method_not_allowed_fallback(async || {
            let message = "this route does not take that method";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, message)
        });
    Router::new().nest("/compat/dify", routes)
}

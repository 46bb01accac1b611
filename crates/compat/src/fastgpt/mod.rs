//! The sandbox of FastGPT's code node.

mod reply;
mod run;
mod status;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use fumehood_http::App;
use serde::Deserialize;

use self::reply::Failure;

/// `[compat.fastgpt]`
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub profile: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: "code-node".to_owned(),
        }
    }
}

pub(super) fn routes() -> Router<App> {
    let routes = Router::new()
        .route("/health", get(status::health))
        .route("/sandbox/modules", get(status::modules))
        .route("/sandbox/js", post(run::javascript))
        .route("/sandbox/python", post(run::python))
        .fallback(async || {
            let message = "There is no such route. Set CODE_SANDBOX_URL to …/compat/fastgpt";
            Failure::new(StatusCode::NOT_FOUND, message)
        })
        .method_not_allowed_fallback(async || {
            let message = "This route does not take that method";
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, message)
        });
    Router::new().nest("/compat/fastgpt", routes)
}

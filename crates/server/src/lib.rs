//! The HTTP front door. It translates, and holds no rules.

mod auth;
mod download;
mod files;
mod json;
mod problem;
mod runs;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use fumehood_service::Service;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::problem::Problem;

#[derive(Clone)]
struct App {
    service: Arc<Service>,
    stop: CancellationToken,
}

/// Serves until `stop` is cancelled, which also cancels the runs under way.
pub async fn serve(
    listener: TcpListener,
    service: Arc<Service>,
    key: &str,
    stop: CancellationToken,
) -> std::io::Result<()> {
    let router = Router::new()
        .route(
            "/v1/files",
            post(files::upload).layer(DefaultBodyLimit::disable()),
        )
        .route("/v1/files/{id}/content", get(files::content))
        .route("/v1/runs", post(runs::create))
        .route_layer(middleware::from_fn_with_state(
            auth::Key::new(key),
            auth::require_key,
        ))
        .route("/readyz", get(async || "ready\n"))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such route")
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "this route does not take that method",
            )
        })
        .with_state(App {
            service,
            stop: stop.clone(),
        });
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router)
        .with_graceful_shutdown(stop.cancelled_owned())
        .await
}

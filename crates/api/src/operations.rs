//! What an orchestrator and a monitor ask for.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use fumehood_http::{App, Problem};
use fumehood_service::Error;
use fumehood_types::HostReport;

use crate::extract::Key;

/// Whether the server answers, even while a template is rebuilt
#[utoipa::path(get, path = "/livez", tag = "operations", security(()), responses(
    (status = 200, description = "It does", body = String),
))]
pub(super) async fn liveness() -> &'static str {
    "alive\n"
}

/// Whether runs can start
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()), responses(
    (status = 200, description = "They can", body = String),
    (status = 503, description = "The server is shutting down, or its usual template is damaged"),
))]
pub(super) async fn readiness(State(app): State<App>) -> Result<String, Problem> {
    if app.shutdown.is_draining() {
        return Err(Error::ShuttingDown.into());
    }
    Ok(match app.health.check_templates()? {
        0 => "ready\n".to_owned(),
        count => format!("ready\ndamaged templates: {count}\n"),
    })
}

/// Metrics for Prometheus (role: administer)
#[utoipa::path(get, path = "/metrics", tag = "operations", responses(
    (status = 200, description = "The metrics", body = String, content_type = "application/openmetrics-text"),
))]
pub(super) async fn metrics(
    State(app): State<App>,
    Key(caller): Key,
) -> Result<impl IntoResponse, Problem> {
    let media_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok((
        [(header::CONTENT_TYPE, media_type)],
        app.health.render_metrics(&caller)?,
    ))
}

/// Check each layer of isolation by using it (role: administer)
#[utoipa::path(get, path = "/v1/doctor", tag = "operations", responses(
    (status = 200, description = "As `fumehood doctor --json`, and at most a minute old", body = HostReport),
    (status = 503, description = "The server is shutting down"),
))]
pub(super) async fn doctor(
    State(app): State<App>,
    Key(caller): Key,
) -> Result<Json<HostReport>, Problem> {
    Ok(Json(app.health.host_report(&caller).await?))
}

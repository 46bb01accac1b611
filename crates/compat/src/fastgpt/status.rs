//! Whether nodes can run, and what they may import.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_http::{App, KeyOnly, Problem};
use fumehood_types::Language;
use serde_json::json;

use super::reply::{Failure, success};
use crate::Compat;

/// Both languages share the queue's slots, so both pools show those.
pub(super) async fn health(State(app): State<App>, compat: Compat) -> Result<Response, Failure> {
    let state = app.health.readiness(&compat.fastgpt.profile).await?;
    let pool = |language| {
        json!({
            "total": state.slots,
            "idle": state.slots.saturating_sub(state.running),
            "busy": state.running,
            "warming": 0,
            "queued": state.waiting,
            "poolSize": state.slots,
            "ready": state.languages.contains(&language),
        })
    };
    let (status, word) = if state.is_complete {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "degraded")
    };
    let pools = json!({"js": pool(Language::Javascript), "python": pool(Language::Python)});
    Ok((status, Json(json!({"status": word, "pools": pools}))).into_response())
}

pub(super) async fn modules(
    State(app): State<App>,
    compat: Compat,
    key: Result<KeyOnly, Problem>,
) -> Result<Response, Failure> {
    let profile = &compat.fastgpt.profile;
    let offer = app.catalog.offer(&key?.0, profile).await?;
    Ok(success(json!({
        "js": offer.javascript_imports,
        "python": offer.python_imports,
        "builtinGlobals": ["SystemHelper.httpRequest"],
    })))
}

//! Whether nodes can run, and with which packages.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use fumehood_http::App;
use fumehood_service::{Caller, Offer};
use serde::Deserialize;
use serde_json::json;

use super::extract::{ApiKey, Fields, unsupported_language};
use super::reply::{Failure, success};
use crate::Compat;

#[derive(Deserialize)]
pub(super) struct Choice {
    language: String,
}

pub(super) async fn health(
    State(app): State<App>,
    compat: Compat,
) -> Result<Json<&'static str>, Failure> {
    let state = app.health.readiness(&compat.dify.profile).await?;
    if !state.is_complete {
        let message = "the server is stopping, or lacks Node or the profile's template";
        return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    Ok(Json("ok"))
}

/// Always of the template's latest build, so there is nothing to refresh.
pub(super) async fn dependencies(
    State(app): State<App>,
    compat: Compat,
    ApiKey(caller): ApiKey,
    Fields(choice): Fields<Choice>,
) -> Result<Response, Failure> {
    let offer = offer(&app, &compat, &caller, &choice).await?;
    let packages = offer.packages.python.iter();
    let listed = packages.map(|(name, version)| json!({"name": name, "version": version}));
    Ok(success(json!({"dependencies": listed.collect::<Vec<_>>()})))
}

/// Loads the template's latest build. Only the operator can make one.
pub(super) async fn update(
    State(app): State<App>,
    compat: Compat,
    ApiKey(caller): ApiKey,
    Fields(choice): Fields<Choice>,
) -> Result<Response, Failure> {
    offer(&app, &compat, &caller, &choice).await?;
    Ok(success(json!({})))
}

async fn offer(
    app: &App,
    compat: &Compat,
    caller: &Caller,
    choice: &Choice,
) -> Result<Offer, Failure> {
    if choice.language != "python3" {
        return Err(unsupported_language("python3"));
    }
    Ok(app.catalog.offer(caller, &compat.dify.profile).await?)
}

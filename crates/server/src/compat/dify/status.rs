//! Whether nodes can run, and with which packages.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use fumehood_service::{Caller, Offer};
use serde::Deserialize;
use serde_json::json;

use super::extract::{ApiKey, Fields, unsupported_language};
use super::reply::{Failure, success};
use crate::App;

#[derive(Deserialize)]
pub(super) struct Choice {
    language: String,
}

pub(super) async fn health(State(app): State<App>) -> Result<Json<&'static str>, Failure> {
    let state = app
        .service
        .health
        .readiness(&app.compat.dify.profile)
        .await?;
    if !state.is_complete {
        let message = "the server is stopping, or lacks Node or the profile's template";
        return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    Ok(Json("ok"))
}

/// Always of the template's latest build, so there is nothing to refresh.
pub(super) async fn dependencies(
    State(app): State<App>,
    ApiKey(caller): ApiKey,
    Fields(choice): Fields<Choice>,
) -> Result<Response, Failure> {
    let packages = offer(&app, &caller, &choice).await?.packages.python;
    let listed = packages
        .iter()
        .map(|(name, version)| json!({"name": name, "version": version}));
    Ok(success(json!({"dependencies": listed.collect::<Vec<_>>()})))
}

/// Loads the template's latest build. Only the operator can make one.
pub(super) async fn update(
    State(app): State<App>,
    ApiKey(caller): ApiKey,
    Fields(choice): Fields<Choice>,
) -> Result<Response, Failure> {
    offer(&app, &caller, &choice).await?;
    Ok(success(json!({})))
}

async fn offer(app: &App, caller: &Caller, choice: &Choice) -> Result<Offer, Failure> {
    if choice.language != "python3" {
        return Err(unsupported_language("python3"));
    }
    Ok(app
        .service
        .catalog
        .offer(caller, &app.compat.dify.profile)
        .await?)
}

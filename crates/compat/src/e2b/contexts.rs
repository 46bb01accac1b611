//! The code interpreter's contexts.

use axum::routing::{delete, get, post};
use axum::{Json, Router};
use fumehood_http::{App, Segment};
use fumehood_service::ContextRequest;
use fumehood_types::{ContextInfo, Language};
use serde::Deserialize;

use super::access::{ById, Fields};
use super::failure::Failure;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/contexts", get(list).post(create))
        .route("/contexts/{id}", delete(remove))
        .route("/contexts/{id}/restart", post(restart))
}

pub(super) fn language(name: &str) -> Result<Language, Failure> {
    match name.trim().to_lowercase().as_str() {
        "python" | "" => Ok(Language::Python),
        "javascript" | "js" => Ok(Language::Javascript),
        "typescript" | "ts" => Ok(Language::Typescript),
        "bash" => Ok(Language::Bash),
        other => Err(Failure::invalid(format!(
            "Fumehood does not run {other:?}. Use python, javascript, typescript or bash"
        ))),
    }
}

async fn list(ById(sandbox): ById) -> Json<Vec<ContextInfo>> {
    Json(sandbox.session.info().contexts)
}

#[derive(Deserialize)]
struct NewContext {
    language: Option<String>,
    cwd: Option<String>,
}

async fn create(
    ById(sandbox): ById,
    Fields(wanted): Fields<NewContext>,
) -> Result<Json<ContextInfo>, Failure> {
    let request = ContextRequest {
        language: wanted.language.as_deref().map(language).transpose()?,
        cwd: wanted.cwd.as_deref().map(super::from_home),
    };
    Ok(Json(sandbox.session.create_context(request).await?))
}

async fn remove(ById(sandbox): ById, Segment(id): Segment) -> Result<Json<()>, Failure> {
    sandbox.session.delete_context(&id).await?;
    sandbox.state.executions.lock().remove(&id);
    Ok(Json(()))
}

async fn restart(ById(sandbox): ById, Segment(id): Segment) -> Result<Json<()>, Failure> {
    sandbox.session.reset_context(&id).await?;
    sandbox.state.executions.lock().remove(&id);
    Ok(Json(()))
}

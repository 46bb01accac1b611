//! A session's contexts and their variables.

use axum::Json;
use axum::http::StatusCode;
use fumehood_http::{App, JsonBody, Problem, Query, Segment};
use fumehood_service::ContextRequest;
use fumehood_types::{ContextInfo, Variable};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::List;
use crate::extract::{ForUser, Session};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_context))
        .routes(routes!(delete_context))
        .routes(routes!(reset_context))
        .routes(routes!(list_variables))
}

/// Add a context
#[utoipa::path(post, path = "/v1/sessions/{id}/contexts", tag = "sessions", params(("id" = String, Path), ForUser),
    request_body = Option<ContextRequest>,
    responses((status = 201, description = "The context", body = ContextInfo)),
)]
async fn create_context(
    Session(session): Session,
    _: Query<ForUser>,
    JsonBody(request): JsonBody<ContextRequest>,
) -> Result<(StatusCode, Json<ContextInfo>), Problem> {
    let context = session.create_context(request).await?;
    Ok((StatusCode::CREATED, Json(context)))
}

/// Delete a context
#[utoipa::path(delete, path = "/v1/sessions/{id}/contexts/{context}", tag = "sessions",
    params(("id" = String, Path), ("context" = String, Path), ForUser),
    responses((status = 204, description = "It is gone or, if it is a default one, reset")),
)]
async fn delete_context(
    Session(session): Session,
    Segment(context): Segment,
    _: Query<ForUser>,
) -> Result<StatusCode, Problem> {
    session.delete_context(&context).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Drop a context's variables
#[utoipa::path(post, path = "/v1/sessions/{id}/contexts/{context}/reset", tag = "sessions",
    params(("id" = String, Path), ("context" = String, Path), ForUser),
    responses((status = 200, description = "The context", body = ContextInfo)),
)]
async fn reset_context(
    Session(session): Session,
    Segment(context): Segment,
    _: Query<ForUser>,
) -> Result<Json<ContextInfo>, Problem> {
    Ok(Json(session.reset_context(&context).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct VariablesQuery {
    #[expect(dead_code, reason = "the session's extractor reads it")]
    user: Option<String>,
    /// By default, `python`.
    context: Option<String>,
}

/// List a context's variables
#[utoipa::path(get, path = "/v1/sessions/{id}/variables", tag = "sessions", params(("id" = String, Path), VariablesQuery),
    responses((status = 200, description = "At most 1,000", body = List<Variable>)),
)]
async fn list_variables(
    Session(session): Session,
    Query(query): Query<VariablesQuery>,
) -> Result<Json<List<Variable>>, Problem> {
    let items = session.variables(query.context.as_deref()).await?;
    Ok(Json(List { items }))
}

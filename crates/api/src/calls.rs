//! Calling a host tool directly, and answering the calls of a function that the client serves.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use fumehood_http::{App, JsonBody, Problem};
use fumehood_service::CallRequest;
use fumehood_types::{RunResult, msg};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::runs::deliver;
use super::stream::Delivery;
use crate::extract::{ForUser, Item, idempotency_key, one_user};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(call_host_tool))
        .routes(routes!(answer_tool_call))
}

/// Call a host tool directly
#[utoipa::path(post, path = "/v1/host-tools/{name}/calls", tag = "tools", request_body = Option<CallRequest>,
    params(("name" = String, Path), ForUser, ("Idempotency-Key" = Option<String>, Header, nullable = false)),
    responses(
        (status = 200, description = "The call has finished, and `value` is the tool's; or its events", content((RunResult = "application/json"), ("text/event-stream"))),
        (status = 202, description = "The call goes on in the background, or awaits approval", body = RunResult),
        (status = 413, description = "The body is too large"),
        (status = 422, description = "The idempotency key was used with another request"),
        (status = 429, description = "The queue is full"),
        (status = 503, description = "The server is shutting down"),
    ),
)]
async fn call_host_tool(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    headers: HeaderMap,
    JsonBody(mut request): JsonBody<CallRequest>,
) -> Result<Response, Problem> {
    let delivery = Delivery::choose(request.background, request.stream, &headers)?;
    request.user = one_user(user, request.user)?;
    request.stream = Some(matches!(delivery, Delivery::Events));
    let key = idempotency_key(&headers)?;
    let run = app.runs.call_host_tool(&caller, &id, request, key).await?;
    deliver(&run, delivery).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ToolResult {
    call_id: String,
    #[schema(value_type = Value, required = false)]
    value: Option<Box<RawValue>>,
    /// Instead of a value: what went wrong. The code is told it.
    error: Option<String>,
}

/// Answer a `tool_call` event
#[utoipa::path(post, path = "/v1/runs/{id}/tool-results", tag = "tools", params(("id" = String, Path), ForUser), request_body = ToolResult,
    responses(
        (status = 204, description = "The run has it"),
        (status = 409, description = "The call is no longer awaited"),
        (status = 413, description = "The body is too large"),
    ),
)]
async fn answer_tool_call(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    JsonBody(body): JsonBody<ToolResult>,
) -> Result<StatusCode, Problem> {
    let answer = match (body.value, body.error) {
        (Some(_), Some(_)) => return Err(Problem::invalid(msg!("api-value-or-error"))),
        (None, Some(message)) => Err(message),
        (value, None) => Ok(value.as_deref().unwrap_or(RawValue::NULL).get().to_owned()),
    };
    app.runs
        .answer_call(&caller, user.as_deref(), &id, &body.call_id, answer)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

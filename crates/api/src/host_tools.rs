//! Registering a tenant's host tools.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use fumehood_http::{App, JsonBody, Problem, Segment, created_or_ok};
use fumehood_service::{HostToolInfo, ToolRegistration};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::sessions::List;
use crate::extract::Key;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_host_tools))
        .routes(routes!(register_host_tool, get_host_tool, delete_host_tool))
}

/// List host tools
#[utoipa::path(get, path = "/v1/host-tools", tag = "tools",
    responses((status = 200, description = "All the tenant's, by name", body = List<HostToolInfo>)),
)]
async fn list_host_tools(
    State(app): State<App>,
    Key(caller): Key,
) -> Result<Json<List<HostToolInfo>>, Problem> {
    let items = app.tools.list(&caller).await?;
    Ok(Json(List { items }))
}

/// Register or replace a host tool
#[utoipa::path(put, path = "/v1/host-tools/{name}", tag = "tools", params(("name" = String, Path)), request_body = ToolRegistration,
    responses(
        (status = 200, description = "It replaced one", body = HostToolInfo),
        (status = 201, description = "It is new", body = HostToolInfo),
        (status = 409, description = "The settings define this tool, or the tenant has too many"),
        (status = 413, description = "The body is too large"),
    ),
)]
async fn register_host_tool(
    State(app): State<App>,
    Key(caller): Key,
    Segment(name): Segment,
    JsonBody(body): JsonBody<ToolRegistration>,
) -> Result<(StatusCode, Json<HostToolInfo>), Problem> {
    let (tool, is_new) = app.tools.register(&caller, &name, body).await?;
    Ok((created_or_ok(is_new), Json(tool)))
}

/// Get a host tool
#[utoipa::path(get, path = "/v1/host-tools/{name}", tag = "tools", params(("name" = String, Path)),
    responses((status = 200, description = "The tool, without its credentials", body = HostToolInfo)),
)]
async fn get_host_tool(
    State(app): State<App>,
    Key(caller): Key,
    Segment(name): Segment,
) -> Result<Json<HostToolInfo>, Problem> {
    Ok(Json(app.tools.get(&caller, &name).await?))
}

/// Delete a host tool
#[utoipa::path(delete, path = "/v1/host-tools/{name}", tag = "tools", params(("name" = String, Path)),
    responses((status = 204, description = "It is gone"), (status = 409, description = "The settings define this tool")),
)]
async fn delete_host_tool(
    State(app): State<App>,
    Key(caller): Key,
    Segment(name): Segment,
) -> Result<StatusCode, Problem> {
    app.tools.delete(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

//! Named volumes.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use fumehood_http::{App, Problem, Query, created_or_ok};
use fumehood_types::Volume;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::List;
use crate::extract::{ForUser, Item, Key};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_volumes))
        .routes(routes!(ensure_volume, delete_volume))
}

/// List volumes
#[utoipa::path(get, path = "/v1/named-volumes", tag = "volumes", params(ForUser),
    responses((status = 200, description = "All of them", body = List<Volume>)),
)]
async fn list_volumes(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
) -> Result<Json<List<Volume>>, Problem> {
    let items = app.sessions.volumes(&caller, query.user.as_deref()).await?;
    Ok(Json(List { items }))
}

/// Create a volume, unless it exists
#[utoipa::path(put, path = "/v1/named-volumes/{name}", tag = "volumes", params(("name" = String, Path), ForUser),
    responses(
        (status = 200, description = "It existed", body = Volume),
        (status = 201, description = "It is new", body = Volume),
        (status = 409, description = "The owner has too many"),
    ),
)]
async fn ensure_volume(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<(StatusCode, Json<Volume>), Problem> {
    let (volume, is_new) = app
        .sessions
        .ensure_volume(&caller, user.as_deref(), &id)
        .await?;
    Ok((created_or_ok(is_new), Json(volume)))
}

/// Delete a volume and its files
#[utoipa::path(delete, path = "/v1/named-volumes/{name}", tag = "volumes", params(("name" = String, Path), ForUser),
    responses((status = 204, description = "It is gone"), (status = 409, description = "A session uses it")),
)]
async fn delete_volume(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<StatusCode, Problem> {
    app.sessions
        .delete_volume(&caller, user.as_deref(), &id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

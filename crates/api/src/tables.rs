//! The inspection of tables.

use axum::Json;
use axum::extract::State;
use fumehood_http::{App, JsonBody, Problem, Query, Segment};
use fumehood_types::{InspectOptions, Inspection};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::extract::Key;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct InspectionQuery {
    user: Option<String>,
    /// Whether to store a Parquet copy with the reported types.
    #[param(default = true)]
    clean_copy: Option<bool>,
}

/// Inspect a table, and store a clean copy of it
#[utoipa::path(post, path = "/v1/files/{id}/inspection", tag = "files", request_body = InspectOptions,
    params(("id" = String, Path), InspectionQuery),
    responses(
        (status = 200, description = "What the table holds", body = Inspection),
        (status = 413, description = "The storage quota has no room for the clean copy"),
        (status = 422, description = "The file is no table, is ambiguous or over a limit, or does not fit an option"),
        (status = 429, description = "Too many inspections are under way", headers(("Retry-After" = u32))),
    ),
)]
pub(super) async fn inspect_table(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<InspectionQuery>,
    JsonBody(options): JsonBody<InspectOptions>,
) -> Result<Json<Inspection>, Problem> {
    let user = query.user.as_deref();
    let wants_clean_copy = query.clean_copy.unwrap_or(true);
    let inspect = app
        .checks
        .inspect_table(&caller, user, &id, &options, wants_clean_copy);
    Ok(Json(inspect.await?))
}

//! Profiles, in plain words.

use axum::Json;
use axum::extract::State;
use fumehood_http::{App, Problem, Segment};
use fumehood_service::ProfileReport;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::sessions::List;
use crate::extract::Key;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_profiles))
        .routes(routes!(get_profile))
}

/// List the profiles that this key may use (any role)
#[utoipa::path(get, path = "/v1/profiles", tag = "policy", responses((status = 200, description = "All of them", body = List<ProfileReport>)))]
async fn list_profiles(State(app): State<App>, Key(caller): Key) -> Json<List<ProfileReport>> {
    Json(List {
        items: app.catalog.profile_reports(&caller),
    })
}

/// Describe a profile (any role)
#[utoipa::path(get, path = "/v1/profiles/{name}", tag = "policy", params(("name" = String, Path)),
    responses((status = 200, description = "What it allows", body = ProfileReport)),
)]
async fn get_profile(
    State(app): State<App>,
    Key(caller): Key,
    Segment(name): Segment,
) -> Result<Json<ProfileReport>, Problem> {
    Ok(Json(app.catalog.profile_report(&caller, &name)?))
}

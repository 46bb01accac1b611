//! A session's own packages.

use axum::Json;
use fumehood_http::{App, JsonBody, Problem, Query};
use fumehood_types::{InstalledPackage, PackageRequest};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::List;
use crate::extract::{ForUser, Session};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(install_packages, list_packages))
}

/// Install packages
///
/// Answers once they can be imported, which may take a person's approval.
#[utoipa::path(post, path = "/v1/sessions/{id}/packages", tag = "sessions", params(("id" = String, Path), ForUser),
    request_body = PackageRequest,
    responses((status = 200, description = "All that is installed in the session", body = List<InstalledPackage>)),
)]
async fn install_packages(
    Session(session): Session,
    _: Query<ForUser>,
    JsonBody(request): JsonBody<PackageRequest>,
) -> Result<Json<List<InstalledPackage>>, Problem> {
    let items = session.install_packages(&request).await?;
    Ok(Json(List { items }))
}

/// List installed packages
#[utoipa::path(get, path = "/v1/sessions/{id}/packages", tag = "sessions", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "All that is installed in the session, without the template's own", body = List<InstalledPackage>)),
)]
async fn list_packages(
    Session(session): Session,
    _: Query<ForUser>,
) -> Result<Json<List<InstalledPackage>>, Problem> {
    let items = session.packages().await?;
    Ok(Json(List { items }))
}

//! What has run and what is running.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use fumehood_http::{App, Problem, Query};
use fumehood_service::{ActiveSession, AuditFilter};
use fumehood_types::{AuditEntry, Page, Status, Timestamp};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::sessions::List;
use crate::extract::{ForUser, Item, Key, paging};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(search_runs))
        .routes(routes!(list_live_sessions))
        .routes(routes!(stop_session))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    user: Option<String>,
    /// Text in the code, an id or a file's name. At most 256 bytes.
    search: Option<String>,
    run_id: Option<String>,
    profile: Option<String>,
    status: Option<Status>,
    /// From this time on.
    since: Option<Timestamp>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

/// Search runs: an owner's (role: run) or the tenant's (role: administer)
#[utoipa::path(get, path = "/v1/activity/runs", tag = "activity", params(SearchQuery),
    responses((status = 200, description = "One page of their audit entries", body = Page<AuditEntry>)),
)]
async fn search_runs(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<SearchQuery>,
) -> Result<Json<Page<AuditEntry>>, Problem> {
    let paging = paging(query.limit, query.cursor)?;
    let filter = AuditFilter {
        user: query.user,
        search: query.search,
        run_id: query.run_id,
        profile: query.profile,
        status: query.status,
        since: query.since,
        ..AuditFilter::default()
    };
    let page = app.audit.run_entries(&caller, &filter, &paging).await?;
    Ok(Json(page))
}

/// List live sessions with their usage: an owner's (role: run) or the tenant's (role: administer)
#[utoipa::path(get, path = "/v1/activity/sessions", tag = "activity", params(ForUser),
    responses((status = 200, description = "All of them", body = List<ActiveSession>)),
)]
async fn list_live_sessions(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
) -> Result<Json<List<ActiveSession>>, Problem> {
    let user = query.user.as_deref();
    let items = app.sessions.active(&caller, user).await?;
    Ok(Json(List { items }))
}

/// Stop and delete a live session: an owner's (role: run) or any of the tenant's (role: administer)
#[utoipa::path(delete, path = "/v1/activity/sessions/{id}", tag = "activity", params(("id" = String, Path), ForUser),
    responses((status = 204, description = "It is gone, with its workspace")),
)]
async fn stop_session(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<StatusCode, Problem> {
    app.sessions.stop(&caller, user.as_deref(), &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

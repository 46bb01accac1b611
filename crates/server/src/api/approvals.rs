//! Requests for approval, and remembered decisions.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_service::{ApprovalFilter, DecisionRequest};
use fumehood_types::{Approval, ApprovalStatus, Page, Remembered};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;
use crate::extract::{ForUser, JsonBody, Key, Query, Segment, paging, patience};
use crate::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_approvals))
        .routes(routes!(next_approval))
        .routes(routes!(get_approval))
        .routes(routes!(decide))
        .routes(routes!(list_remembered))
        .routes(routes!(revoke_remembered))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ApprovalsQuery {
    user: Option<String>,
    conversation: Option<String>,
    run_id: Option<String>,
    session_id: Option<String>,
    status: Option<ApprovalStatus>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

/// List the tenant's requests (role: approve)
#[utoipa::path(get, path = "/v1/approvals", tag = "approvals", params(ApprovalsQuery),
    responses((status = 200, description = "One page", body = Page<Approval>)),
)]
async fn list_approvals(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ApprovalsQuery>,
) -> Result<Json<Page<Approval>>, Problem> {
    let ApprovalsQuery {
        user,
        conversation,
        run_id,
        session_id,
        status,
        limit,
        cursor,
    } = query;
    let filter = ApprovalFilter {
        tenant: None,
        user,
        conversation,
        run_id,
        session_id,
        status,
    };
    Ok(Json(
        app.service
            .approvals
            .list(&caller, &filter, &paging(limit, cursor)?)
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct NextQuery {
    user: Option<String>,
    conversation: Option<String>,
    run_id: Option<String>,
    session_id: Option<String>,
    /// Wait up to this long for there to be one.
    #[param(maximum = 60)]
    wait_seconds: Option<u64>,
}

/// Fetch the request to decide next (role: approve)
#[utoipa::path(get, path = "/v1/approvals/next", tag = "approvals", params(NextQuery),
    responses(
        (status = 200, description = "The oldest that can be decided now. Held files come last", body = Approval),
        (status = 204, description = "There is none"),
    ),
)]
async fn next_approval(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<NextQuery>,
) -> Result<Response, Problem> {
    let NextQuery {
        user,
        conversation,
        run_id,
        session_id,
        wait_seconds,
    } = query;
    let filter = ApprovalFilter {
        user,
        conversation,
        run_id,
        session_id,
        ..ApprovalFilter::default()
    };
    let next = app
        .service
        .approvals
        .next(&caller, &filter, patience(wait_seconds)?)
        .await?;
    Ok(next.map_or_else(
        || StatusCode::NO_CONTENT.into_response(),
        |approval| Json(approval).into_response(),
    ))
}

/// Show a request (role: approve, or run for its owner)
#[utoipa::path(get, path = "/v1/approvals/{id}", tag = "approvals", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "The request", body = Approval)),
)]
async fn get_approval(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<ForUser>,
) -> Result<Json<Approval>, Problem> {
    Ok(Json(
        app.service
            .approvals
            .get(&caller, query.user.as_deref(), &id)
            .await?,
    ))
}

/// Decide on a request (role: approve)
#[utoipa::path(post, path = "/v1/approvals/{id}/decision", tag = "approvals", params(("id" = String, Path), ForUser), request_body = DecisionRequest,
    responses(
        (status = 200, description = "It is decided, or awaits its confirmation", body = Approval),
        (status = 409, description = "It has ended, the digest is another, or an earlier request comes first"),
        (status = 413, description = "The body is too large"),
    ),
)]
async fn decide(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<ForUser>,
    JsonBody(request): JsonBody<DecisionRequest>,
) -> Result<Json<Approval>, Problem> {
    Ok(Json(
        app.service
            .approvals
            .decide(&caller, query.user.as_deref(), &id, request)
            .await?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RememberedQuery {
    user: Option<String>,
    conversation: Option<String>,
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

/// List remembered decisions (role: approve)
#[utoipa::path(get, path = "/v1/remembered-approvals", tag = "approvals", params(RememberedQuery),
    responses((status = 200, description = "One page", body = Page<Remembered>)),
)]
async fn list_remembered(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<RememberedQuery>,
) -> Result<Json<Page<Remembered>>, Problem> {
    let filter = ApprovalFilter {
        user: query.user,
        conversation: query.conversation,
        ..ApprovalFilter::default()
    };
    Ok(Json(
        app.service
            .approvals
            .remembered(&caller, &filter, &paging(query.limit, query.cursor)?)
            .await?,
    ))
}

/// Revoke a remembered decision (role: approve)
#[utoipa::path(delete, path = "/v1/remembered-approvals/{id}", tag = "approvals", params(("id" = String, Path), ForUser),
    responses((status = 204, description = "A person is asked again from now on")),
)]
async fn revoke_remembered(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<ForUser>,
) -> Result<StatusCode, Problem> {
    app.service
        .approvals
        .revoke_remembered(&caller, query.user.as_deref(), &id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

//! Requests for approval, and remembered decisions.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_http::{App, JsonBody, Problem, Query};
use fumehood_service::{ApprovalFilter, DecisionRequest};
use fumehood_types::{Approval, ApprovalStatus, Page, Remembered};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::extract::{ConversationQuery, ForUser, Item, Key, paging, wait_time};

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
    let filter = ApprovalFilter {
        tenant: None,
        user: query.user,
        conversation: query.conversation,
        run_id: query.run_id,
        session_id: query.session_id,
        status: query.status,
    };
    let paging = paging(query.limit, query.cursor)?;
    let page = app.approvals.list(&caller, &filter, &paging).await?;
    Ok(Json(page))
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
    let filter = ApprovalFilter {
        user: query.user,
        conversation: query.conversation,
        run_id: query.run_id,
        session_id: query.session_id,
        ..ApprovalFilter::default()
    };
    let next = app
        .approvals
        .next(&caller, &filter, wait_time(query.wait_seconds)?)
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
    Item { caller, user, id }: Item,
) -> Result<Json<Approval>, Problem> {
    let approval = app.approvals.get(&caller, user.as_deref(), &id).await?;
    Ok(Json(approval))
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
    Item { caller, user, id }: Item,
    JsonBody(request): JsonBody<DecisionRequest>,
) -> Result<Json<Approval>, Problem> {
    let approval = app
        .approvals
        .decide(&caller, user.as_deref(), &id, request)
        .await?;
    Ok(Json(approval))
}

/// List remembered decisions (role: approve)
#[utoipa::path(get, path = "/v1/remembered-approvals", tag = "approvals", params(ConversationQuery),
    responses((status = 200, description = "One page", body = Page<Remembered>)),
)]
async fn list_remembered(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ConversationQuery>,
) -> Result<Json<Page<Remembered>>, Problem> {
    let filter = ApprovalFilter {
        user: query.user,
        conversation: query.conversation,
        ..ApprovalFilter::default()
    };
    let paging = paging(query.limit, query.cursor)?;
    let page = app.approvals.remembered(&caller, &filter, &paging).await?;
    Ok(Json(page))
}

/// Revoke a remembered decision (role: approve)
#[utoipa::path(delete, path = "/v1/remembered-approvals/{id}", tag = "approvals", params(("id" = String, Path), ForUser),
    responses((status = 204, description = "A person is asked again from now on")),
)]
async fn revoke_remembered(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<StatusCode, Problem> {
    app.approvals
        .revoke_remembered(&caller, user.as_deref(), &id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

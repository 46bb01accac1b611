//! The review of code, on request.

use axum::Json;
use axum::extract::State;
use fumehood_http::{App, JsonBody, Problem, Query};
use fumehood_service::{CheckRequest, CheckResult};

use crate::extract::{ForUser, Key};

/// Find what a profile refuses in code, without running it
#[utoipa::path(post, path = "/v1/check", tag = "runs", request_body = CheckRequest, params(ForUser),
    responses(
        (status = 200, description = "The findings, if there are any", body = CheckResult),
        (status = 413, description = "The body or the code is too large"),
        (status = 429, description = "Too much code is waiting for review", headers(("Retry-After" = u32))),
    ),
)]
pub(super) async fn check_code(
    State(app): State<App>,
    Key(caller): Key,
    // Nothing is recorded, but a client may name its user on every request.
    Query(query): Query<ForUser>,
    JsonBody(request): JsonBody<CheckRequest>,
) -> Result<Json<CheckResult>, Problem> {
    caller.narrow(query.user.as_deref())?;
    let result = app.checks.check_code(&caller, &request).await?;
    Ok(Json(result))
}

//! `/v1/runs`.

use axum::Json;
use axum::extract::State;
use fumehood_service::RunRequest;
use fumehood_types::RunResult;

use crate::App;
use crate::json::JsonBody;
use crate::problem::Problem;

pub(crate) async fn create(
    State(app): State<App>,
    JsonBody(request): JsonBody<RunRequest>,
) -> Result<Json<RunResult>, Problem> {
    Ok(Json(app.service.run(request, None, &app.stop).await?))
}

//! The environments that code can run in.

use axum::Json;
use axum::extract::State;
use fumehood_http::{App, Problem};
use fumehood_types::TemplateInfo;

use super::sessions::List;
use crate::extract::Key;

/// List the templates that this key may use (any role)
#[utoipa::path(get, path = "/v1/templates", tag = "policy", responses(
    (status = 200, description = "All of them", body = List<TemplateInfo>),
))]
pub(super) async fn list_templates(
    State(app): State<App>,
    Key(caller): Key,
) -> Result<Json<List<TemplateInfo>>, Problem> {
    let items = app.catalog.templates(&caller).await?;
    Ok(Json(List { items }))
}

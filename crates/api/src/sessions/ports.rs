//! A session's ports, reached with a key.

use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::any;
use fumehood_http::forward::{Destination, USER_HEADER};
use fumehood_http::{App, KeyOnly, Problem};
use fumehood_types::msg;
use percent_encoding::percent_decode;
use utoipa_axum::router::OpenApiRouter;

pub(super) fn routes() -> OpenApiRouter<App> {
    ["", "/", "/{*path}"]
        .into_iter()
        .fold(OpenApiRouter::new(), |router, rest| {
            router.route(
                &format!("/v1/sessions/{{id}}/ports/{{port}}{rest}"),
                any(forward),
            )
        })
}

async fn forward(
    State(app): State<App>,
    KeyOnly(caller): KeyOnly,
    request: Request,
) -> Result<Response, Problem> {
    let destination = Destination::of(request.uri())?;
    let user = request
        .headers()
        .get(USER_HEADER)
        .map(|value| percent_decode(value.as_bytes()).decode_utf8())
        .transpose();
    let user = user.map_err(|_| Problem::invalid(msg!("api-user-header")))?;
    let session = app
        .sessions
        .enter(&caller, user.as_deref(), &destination.id)
        .await?;
    destination.forward(session, request).await
}

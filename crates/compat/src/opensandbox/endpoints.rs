//! A sandbox's ports. Each is a path on this server's one port.

use std::num::NonZeroU16;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use fumehood_http::forward::Destination;
use fumehood_http::{App, Problem, Query, Segment, header_text};
use fumehood_service::Pass;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{Admitted, Owned, TOKEN_HEADER};
use super::{EGRESS_PORT, EXECD_PORT, unsupported};

#[derive(Deserialize)]
pub(super) struct Options {
    expires: Option<String>,
}

pub(super) async fn describe(
    State(app): State<App>,
    Owned(session): Owned,
    Segment(port): Segment,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Result<Json<Value>, Problem> {
    if options.expires.is_some() {
        return Err(unsupported(
            "signed endpoints. Send the endpoint's headers with each request",
        ));
    }
    let port: NonZeroU16 = port
        .parse()
        .map_err(|_| Problem::invalid("the port must be from 1 to 65535"))?;
    // A client beside the server may have no route to its public address, so that is used only
    // for the path that it may add.
    let base = app.base_url(&headers);
    let public = base.split_once("://").map_or("", |(_, rest)| rest);
    let start = header_text(&headers, header::HOST)
        .filter(|host| public.split('/').next() != Some(host))
        .unwrap_or(public);
    let id = session.info().id;
    let [alias, token] =
        [Pass::Alias, Pass::Port(port.get())].map(|kind| app.sessions.pass(kind, &id));
    Ok(Json(json!({
        "endpoint": format!("{start}/v1/sandboxes/{alias}/proxy/{port}"),
        "headers": {TOKEN_HEADER: token},
    })))
}

pub(super) async fn forward(
    Admitted(session): Admitted,
    request: Request,
) -> Result<Response, Problem> {
    let destination = Destination::of(request.uri())?;
    if [EXECD_PORT, EGRESS_PORT].contains(&destination.port) {
        return Err(unsupported(
            "this route. It has no terminals, isolated sessions, other users or credential vault in this protocol",
        ));
    }
    destination.forward(session, request).await
}

//! The OpenSandbox protocol: its lifecycle API, and the two daemons that it expects in each
//! sandbox. A sandbox is a session, and those daemons' ports are answered here.

mod access;
mod cells;
mod code;
mod commands;
mod creation;
mod download;
mod egress;
mod endpoints;
mod env_file;
mod events;
mod files;
mod list;
mod metrics;
mod sandboxes;
mod settings;
mod upload;
mod volumes;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, delete, get, patch, post};
use axum::{Json, Router};
use fumehood_http::{App, Problem};
use serde_json::json;

use self::access::Key;
pub(super) use self::settings::Settings;

const PROTOCOL: &str = "opensandbox";
const EXECD_PORT: u16 = 44772;
const EGRESS_PORT: u16 = 18080;
const REQUEST_ID: &str = "x-request-id";

pub(super) fn routes() -> Router<App> {
    let sandbox = |rest: &str| format!("/v1/sandboxes/{{id}}{rest}");
    let policy = get(egress::get).patch(egress::merge).delete(egress::remove);
    let no_snapshots = any(async |_: Key| {
        unsupported("snapshots. Keep files on a volume, and packages in a template")
    });
    let mut router = Router::new()
        .route("/v1/sandboxes", post(creation::create).get(sandboxes::list))
        .route(&sandbox(""), get(sandboxes::get).delete(sandboxes::delete))
        .route(&sandbox("/pause"), post(sandboxes::pause))
        .route(&sandbox("/resume"), post(sandboxes::resume))
        .route(&sandbox("/renew-expiration"), post(sandboxes::renew))
        .route(&sandbox("/metadata"), patch(sandboxes::patch_metadata))
        .route(&sandbox("/endpoints/{port}"), get(endpoints::describe))
        .route(&sandbox("/networkpolicy"), policy.clone())
        .route(&sandbox(&format!("/proxy/{EGRESS_PORT}/policy")), policy)
        .route(&sandbox("/snapshots"), no_snapshots.clone())
        .route("/v1/snapshots", no_snapshots.clone())
        .route("/v1/snapshots/{*rest}", no_snapshots)
        .route("/v1/volumes/ensure", post(volumes::ensure))
        .route("/v1/volumes/{name}", delete(volumes::delete))
        // The SDKs' timings of their own calls, which are not kept.
        .route(
            "/v1/metrics/events",
            post(async |_: Key, _: axum::body::Bytes| StatusCode::NO_CONTENT),
        );
    for rest in [
        "/diagnostics/{*rest}",
        "/credential-vault",
        "/credential-vault/{*rest}",
    ] {
        let refuse = async |_: Key| unsupported("diagnostics or the credential vault");
        router = router.route(&sandbox(rest), any(refuse));
    }
    for rest in ["", "/", "/{*path}"] {
        let path = sandbox(&format!("/proxy/{{port}}{rest}"));
        router = router.route(&path, any(endpoints::forward));
    }
    for (path, handler) in execd() {
        router = router.route(&sandbox(&format!("/proxy/{EXECD_PORT}{path}")), handler);
    }
    router
        .method_not_allowed_fallback(async || Problem::method_not_allowed())
        .layer(middleware::from_fn(in_own_form))
}

fn execd() -> impl IntoIterator<Item = (&'static str, axum::routing::MethodRouter<App>)> {
    [
        ("/ping", get(metrics::ping)),
        ("/metrics", get(metrics::get)),
        ("/metrics/watch", get(metrics::watch)),
        ("/command", post(commands::run).delete(commands::interrupt)),
        ("/command/status/{item}", get(commands::status)),
        ("/command/{item}/logs", get(commands::logs)),
        ("/session", post(code::create_shell)),
        ("/session/{item}", delete(code::delete_context)),
        ("/session/{item}/run", post(code::run_in_shell)),
        ("/code", post(code::run).delete(commands::interrupt)),
        ("/code/context", post(code::create_context)),
        (
            "/code/contexts",
            get(code::list_contexts).delete(code::delete_contexts),
        ),
        (
            "/code/contexts/{item}",
            get(code::get_context).delete(code::delete_context),
        ),
        ("/files", delete(files::delete_files)),
        ("/files/info", get(files::info)),
        ("/files/search", get(files::search)),
        ("/files/mv", post(files::rename)),
        ("/files/permissions", post(files::set_permissions)),
        ("/files/replace", post(upload::replace)),
        ("/files/upload", post(upload::upload)),
        ("/files/download", get(download::download)),
        (
            "/directories",
            post(files::create_folders).delete(files::delete_folders),
        ),
        ("/directories/list", get(files::list)),
    ]
}

/// `what` completes "Fumehood does not provide".
fn unsupported(what: &str) -> Problem {
    let detail = format!("Fumehood does not provide {what}");
    Problem::new(StatusCode::NOT_IMPLEMENTED, "not_supported", detail)
}

/// Rewrites an error as `{code, message}`, and returns the client's request id.
async fn in_own_form(request: Request, next: Next) -> Response {
    let request_id = request.headers().get(REQUEST_ID).cloned();
    let mut response = next.run(request).await;
    if let Some(Problem { code, detail, .. }) = response.extensions_mut().remove() {
        let body = json!({"code": code.to_uppercase(), "message": detail});
        *response.body_mut() = Json(body).into_response().into_body();
        let headers = response.headers_mut();
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        );
    }
    if let Some(id) = request_id {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

//! What E2B and Novita offer and Fumehood does not. Each is refused by name.

use std::collections::BTreeMap;

use axum::Router;
use axum::routing::any;
use fumehood_http::App;
use serde_json::Value;

use super::access::ApiKey;
use super::failure::Failure;

const COPIES: &str = "snapshots, forks or clones of a sandbox. Pause it, or copy its files";
const TEMPLATES: &str = "managing templates through this API. Use `fumehood template build`, and name the template in compat.e2b.templates";
const VOLUMES: &str = "E2B's volumes. Its own API has named volumes";
const SECRETS: &str = "E2B's secrets. A profile's network rules can add credentials";
const LOGS: &str = "a sandbox's logs. Its audit log has each run and command";
const RESIZING: &str = "changing a sandbox's memory. Create a new one";
const RETENTION: &str =
    "a retention for paused sandboxes. The profile's max_lifetime_seconds applies";

/// Each with all that is beneath it.
const ROUTES: [(&str, &str); 22] = [
    ("/sandboxes/{id}/fork", COPIES),
    ("/sandboxes/{id}/clone", COPIES),
    ("/sandboxes/{id}/commit", COPIES),
    ("/sandboxes/{id}/snapshots", COPIES),
    ("/snapshots", COPIES),
    ("/templates", TEMPLATES),
    ("/v2/templates", TEMPLATES),
    ("/v3/templates", TEMPLATES),
    ("/default-templates", TEMPLATES),
    ("/volumes", VOLUMES),
    ("/volumecontent", VOLUMES),
    ("/sandboxes/{id}/volume-mounts", VOLUMES),
    ("/sandboxes/events", LOGS),
    (
        "/sandboxes/quota",
        "Novita's quotas. The settings under [sessions] apply",
    ),
    ("/secrets", SECRETS),
    ("/sandboxes/{id}/logs", LOGS),
    ("/v2/sandboxes/{id}/logs", LOGS),
    ("/sandboxes/{id}/hotplug-memory", RESIZING),
    ("/sandboxes/{id}/paused-retention", RETENTION),
    (
        "/sandboxes/{id}/reset",
        "resetting a sandbox. Pause it without its memory, and connect",
    ),
    (
        "/sandboxes/{id}/refreshes",
        "refreshing a sandbox. Set its time-out",
    ),
    (
        "/sandboxes/metrics",
        "metrics of several sandboxes at once. Ask for each",
    ),
];

pub(super) fn routes() -> Router<App> {
    let refusing =
        |what: &'static str| any(move |_: ApiKey| async move { Failure::unsupported(what) });
    ROUTES
        .into_iter()
        .fold(Router::new(), |router, (path, what)| {
            router
                .route(path, refusing(what))
                .route(&format!("{path}/{{*rest}}"), refusing(what))
        })
}

/// The fields of a request that the adapter has no use for.
pub(super) type UnknownFields = BTreeMap<String, Value>;

/// Ignoring an option would pretend that it took effect. One that asks for nothing is harmless.
pub(super) fn refuse_unknown(unknown: &UnknownFields, harmless: &[&str]) -> Result<(), Failure> {
    let asks_for_something = |name: &str, value: &Value| match value {
        // Asking for no server at all still has the client start a gateway.
        Value::Object(members) => name == "mcp" || !members.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::String(text) => !text.is_empty(),
        Value::Null | Value::Bool(false) => false,
        Value::Bool(true) | Value::Number(_) => true,
    };
    let refused = unknown.iter().find(|(name, value)| {
        asks_for_something(name, value) && !harmless.contains(&name.as_str())
    });
    refused.map_or(Ok(()), |(name, _)| {
        Err(Failure::unsupported(&format!(
            "the option {name:?} here. Leave it out"
        )))
    })
}

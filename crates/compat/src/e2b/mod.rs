//! E2B's protocol, which Novita's clients speak too. Its three services share the server's root:
//! the control plane, `envd` for files and commands, and the code interpreter.

mod access;
mod charts;
mod contexts;
mod creation;
mod description;
mod entries;
mod execution;
mod failure;
mod filesystem;
mod gunzip;
mod lifecycle;
mod listing;
mod metrics;
mod network;
mod processes;
mod results;
mod rpc;
mod signature;
mod state;
mod transfer;
mod unsupported;
mod watching;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use axum::{Extension, Router};
use fumehood_http::App;
use serde::Deserialize;

const PROTOCOL: &str = "e2b";
const HOME: &str = "/home/user";
const USER: &str = "user";

/// `[compat.e2b]`
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub profile: String,
    /// Our template for each of E2B's template ids.
    pub templates: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: "agent".to_owned(),
            templates: BTreeMap::new(),
        }
    }
}

/// A folder that may be relative, or begin with `~`.
fn from_home(folder: &str) -> String {
    let folder = Path::new(folder);
    let whole = Path::new(HOME).join(folder.strip_prefix("~").unwrap_or(folder));
    whole.to_string_lossy().into_owned()
}

pub(super) fn routes() -> Router<App> {
    Router::new()
        .merge(creation::routes())
        .merge(listing::routes())
        .merge(lifecycle::routes())
        .merge(metrics::routes())
        .merge(network::routes())
        .merge(unsupported::routes())
        .merge(transfer::routes())
        .merge(filesystem::routes())
        .merge(watching::routes())
        .merge(processes::routes())
        .merge(contexts::routes())
        .merge(execution::routes())
        .route_layer(Extension(Arc::new(state::SandboxStates::default())))
}

//! `filesystem.Filesystem`, apart from watching.

use axum::Router;
use fumehood_http::App;
use fumehood_service::Error;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Sandbox;
use super::entries::{describe, describe_all};
use super::failure::Failure;
use super::rpc::unary;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/filesystem.Filesystem/Stat", unary(stat))
        .route("/filesystem.Filesystem/ListDir", unary(list))
        .route("/filesystem.Filesystem/MakeDir", unary(make_folder))
        .route("/filesystem.Filesystem/Move", unary(rename))
        .route("/filesystem.Filesystem/Remove", unary(remove))
}

/// Protobuf leaves out a field that is empty or zero.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PathRequest {
    path: String,
    depth: usize,
}

async fn stat(sandbox: Sandbox, request: PathRequest) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    let entry = files.stat(&request.path).await?;
    Ok(json!({"entry": describe(&files, entry).await?}))
}

async fn list(sandbox: Sandbox, request: PathRequest) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    let (entries, has_more) = files
        .list_levels(&request.path, request.depth.max(1))
        .await?;
    if has_more {
        return Err(Failure::invalid(format!(
            "a list holds at most {} entries. Ask for less depth, or use a command",
            entries.len()
        )));
    }
    Ok(json!({"entries": describe_all(&files, entries).await?}))
}

async fn make_folder(sandbox: Sandbox, request: PathRequest) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    if let Ok(found) = files.stat(&request.path).await
        && found.kind == "folder"
    {
        return Err(Failure::already_exists(format!("{:?} exists", found.path)));
    }
    let entry = files.create_folder(&request.path).await?;
    Ok(json!({"entry": describe(&files, entry).await?}))
}

#[derive(Deserialize)]
struct Move {
    source: String,
    destination: String,
}

async fn rename(sandbox: Sandbox, wanted: Move) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    let entry = files
        .rename(&wanted.source, &wanted.destination, true)
        .await?;
    Ok(json!({"entry": describe(&files, entry).await?}))
}

async fn remove(sandbox: Sandbox, request: PathRequest) -> Result<Value, Failure> {
    match sandbox.session.files().await?.delete(&request.path).await {
        Ok(()) | Err(Error::NotFound(_)) => Ok(json!({})),
        Err(error) => Err(error.into()),
    }
}

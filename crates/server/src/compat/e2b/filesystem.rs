//! `filesystem.Filesystem`, apart from watching.

use axum::Router;
use fumehood_service::Error;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Sandbox;
use super::entries::{describe, describe_all};
use super::failure::Failure;
use super::rpc::unary;
use crate::App;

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
struct Place {
    path: String,
    depth: usize,
}

async fn stat(sandbox: Sandbox, place: Place) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    let entry = files.stat(&place.path).await?;
    Ok(json!({"entry": describe(&files, entry).await?}))
}

async fn list(sandbox: Sandbox, place: Place) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    let (entries, has_more) = files.list_levels(&place.path, place.depth.max(1)).await?;
    if has_more {
        return Err(Failure::invalid(format!(
            "a list holds at most {} entries. Ask for less depth, or use a command",
            entries.len()
        )));
    }
    Ok(json!({"entries": describe_all(&files, entries).await?}))
}

async fn make_folder(sandbox: Sandbox, place: Place) -> Result<Value, Failure> {
    let files = sandbox.session.files().await?;
    if let Ok(found) = files.stat(&place.path).await
        && found.kind == "folder"
    {
        return Err(Failure::already_exists(format!("{:?} exists", found.path)));
    }
    let entry = files.create_folder(&place.path).await?;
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

async fn remove(sandbox: Sandbox, place: Place) -> Result<Value, Failure> {
    match sandbox.session.files().await?.delete(&place.path).await {
        Ok(()) | Err(Error::NotFound(_)) => Ok(json!({})),
        Err(error) => Err(error.into()),
    }
}

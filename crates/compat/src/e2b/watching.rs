//! Changes in a folder: as a stream, or gathered for a client that polls.

use std::path::{Path, PathBuf};

use axum::Router;
use axum::http::StatusCode;
use fumehood_http::App;
use fumehood_service::{Change, ChangeKind, Share, Watcher, WorkspaceAccess};
use fumehood_types::random_token;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::access::Sandbox;
use super::entries::describe;
use super::failure::Failure;
use super::rpc::{Incoming, Messages, streaming, unary};

const MAX_GATHERED: usize = 10_000;
/// What a file is called until all of its upload has arrived.
const DRAFT_PREFIX: &str = ".upload-";

pub(super) fn routes() -> Router<App> {
    let keep_alive = || json!({"keepalive": {}});
    Router::new()
        .route(
            "/filesystem.Filesystem/WatchDir",
            streaming(watch, keep_alive),
        )
        .route("/filesystem.Filesystem/CreateWatcher", unary(create))
        .route("/filesystem.Filesystem/GetWatcherEvents", unary(poll))
        .route("/filesystem.Filesystem/RemoveWatcher", unary(remove))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WatchRequest {
    path: String,
    recursive: bool,
    include_entry: bool,
}

struct Watch {
    files: WorkspaceAccess,
    watcher: Watcher,
    _counted: Share,
    wanted: WatchRequest,
    /// What the path of each change begins with.
    prefix: PathBuf,
    /// Whether the last change took a finished upload from its temporary name.
    is_upload_arriving: bool,
}

impl Watch {
    async fn begin(sandbox: Sandbox, wanted: WatchRequest) -> Result<Self, Failure> {
        let files = sandbox.session.files().await?;
        let (watcher, share) = files.watch(&wanted.path, wanted.recursive).await?;
        Ok(Self {
            prefix: files.watched_as(&wanted.path)?,
            files,
            watcher,
            _counted: share,
            wanted,
            is_upload_arriving: false,
        })
    }

    /// `None` is the end of the sandbox.
    async fn events(&mut self, changes: Option<Vec<Change>>) -> Result<Vec<Value>, Failure> {
        let mut events = Vec::new();
        for change in changes.ok_or_else(Failure::cut_short)? {
            let kinds = self.kinds_of(&change)?;
            let name = change
                .path
                .strip_prefix(&self.prefix)
                .unwrap_or(&change.path);
            let mut entry = Value::Null;
            let path = Path::new(&self.wanted.path).join(name);
            if self.wanted.include_entry
                && !kinds.is_empty()
                && let Ok(found) = self.files.stat(&path.to_string_lossy()).await
            {
                entry = describe(&self.files, found).await?;
            }
            events.extend(kinds.iter().map(|kind| {
                let kind = format!("EVENT_TYPE_{kind}");
                json!({"name": name.to_string_lossy(), "type": kind, "entry": entry})
            }));
        }
        Ok(events)
    }

    /// What happens to an upload under its temporary name is reported under its real one.
    fn kinds_of(&mut self, change: &Change) -> Result<&'static [&'static str], Failure> {
        let name = change.path.file_name().unwrap_or_default();
        if name.to_string_lossy().starts_with(DRAFT_PREFIX) {
            self.is_upload_arriving |= change.kind == ChangeKind::MovedFrom;
            return Ok(&[]);
        }
        Ok(match change.kind {
            ChangeKind::MovedTo if self.is_upload_arriving => {
                self.is_upload_arriving = false;
                &["CREATE", "CHMOD", "WRITE"]
            }
            ChangeKind::Created | ChangeKind::MovedTo => &["CREATE"],
            ChangeKind::Modified => &["WRITE"],
            ChangeKind::Deleted => &["REMOVE"],
            ChangeKind::MovedFrom => &["RENAME"],
            ChangeKind::AttributesChanged => &["CHMOD"],
            ChangeKind::Overflow => return Err(overflow()),
        })
    }

    /// Ends when its poller is dropped, or has been told of a failure.
    async fn gather(mut self, mut polls: mpsc::Receiver<Reply>) {
        let mut gathered = Vec::new();
        let failure = loop {
            tokio::select! {
                // What happened before a poll belongs in its reply.
                biased;
                changes = self.watcher.next() => match self.events(changes).await {
                    Ok(events) if gathered.len() + events.len() > MAX_GATHERED => break overflow(),
                    Ok(events) => gathered.extend(events),
                    Err(failure) => break failure,
                },
                poll = polls.recv() => match poll {
                    Some(reply) => drop(reply.send(Ok(std::mem::take(&mut gathered)))),
                    None => return,
                },
            }
        };
        // It keeps its place among the tenant's watches, which bounds those that nobody removes.
        if let Some(reply) = polls.recv().await {
            drop(reply.send(Err(failure)));
        }
    }
}

fn overflow() -> Failure {
    let message = "changes came faster than they were read, and some were missed. List the folder, and watch it again";
    Failure::new(StatusCode::CONFLICT, message)
}

async fn watch(sandbox: Sandbox, mut incoming: Incoming) -> Result<Messages, Failure> {
    let wanted = incoming.only().await?;
    let batches = stream::unfold(
        Watch::begin(sandbox, wanted).await?,
        |mut watch| async move {
            let changes = watch.watcher.next().await;
            let messages = match watch.events(changes).await {
                Ok(events) => events
                    .into_iter()
                    .map(|event| Ok(json!({"filesystem": event})))
                    .collect(),
                Err(failure) => vec![Err(failure)],
            };
            Some((stream::iter(messages), watch))
        },
    );
    let start = stream::iter([Ok(json!({"start": {}}))]);
    Ok(start.chain(batches.flatten()).boxed())
}

type Reply = oneshot::Sender<Result<Vec<Value>, Failure>>;
pub(super) type Poller = mpsc::Sender<Reply>;

async fn create(sandbox: Sandbox, wanted: WatchRequest) -> Result<Value, Failure> {
    let state = sandbox.state.clone();
    let id = random_token(16);
    let (poller, polls) = mpsc::channel(1);
    tokio::spawn(Watch::begin(sandbox, wanted).await?.gather(polls));
    let mut watchers = state.watchers.lock();
    watchers.retain(|_, poller| !poller.is_closed());
    watchers.insert(id.clone(), poller);
    Ok(json!({"watcherId": id}))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WatcherRequest {
    watcher_id: String,
}

fn missing() -> Failure {
    Failure::new(
        StatusCode::NOT_FOUND,
        "the watcher has stopped, or never was",
    )
}

async fn poll(sandbox: Sandbox, request: WatcherRequest) -> Result<Value, Failure> {
    let poller = sandbox
        .state
        .watchers
        .lock()
        .get(&request.watcher_id)
        .cloned();
    let (reply, events) = oneshot::channel();
    let asked = poller.ok_or_else(missing)?.send(reply).await;
    asked.map_err(|_| missing())?;
    let events = events.await.map_err(|_| missing())??;
    Ok(json!({"events": events}))
}

async fn remove(sandbox: Sandbox, request: WatcherRequest) -> Result<Value, Failure> {
    let removed = sandbox.state.watchers.lock().remove(&request.watcher_id);
    removed.map(|_| json!({})).ok_or_else(missing)
}

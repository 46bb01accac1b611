//! Answers the stand-ins for pip and npm, on a sandbox's own loopback. Any code there can connect.
//!
//! A connection carries one line of JSON each way.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use fumehood_types::{InstalledPackage, PackageManager, PackageRequest, err, msg, word};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Endpoint;
use super::request::Install;
use crate::Error;

/// Any more wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 4;
const MAX_REQUEST_BYTES: u64 = 64 * 1024;
/// Each costs an audit entry.
const MAX_REQUESTS: u32 = 200;
const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typed {
    manager: PackageManager,
    requirements: Vec<String>,
    #[serde(default)]
    upgrade: bool,
}

pub(super) async fn serve(endpoint: Arc<Endpoint>, listener: TcpListener) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(answer(Arc::clone(&endpoint), stream))),
                Err(_) => sleep(PAUSE_AFTER_ERROR).await,
            },
        }
    }
}

async fn answer(endpoint: Arc<Endpoint>, mut stream: TcpStream) {
    let mut line = Vec::new();
    let mut reader = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES));
    if !matches!(
        timeout(TIMEOUT, reader.read_until(b'\n', &mut line)).await,
        Ok(Ok(1..))
    ) {
        return;
    }
    let outcome = match serde_json::from_slice(&line) {
        Ok(typed) => install(&endpoint, typed, &mut stream).await,
        Err(_) => err!(Invalid, "packages-not-a-request"),
    };
    let reply = match outcome {
        Ok(installed) => json!({"installed": installed}),
        Err(Error::PackageRefused(message) | Error::InstallFailed(message)) => {
            json!({"error": message.to_string()})
        }
        Err(error @ (Error::Denied(_) | Error::Undecided)) => {
            json!({"error": format!("The install needed a person's approval, and {error}. Do without it.")})
        }
        Err(Error::Internal(error)) => {
            tracing::error!(%error, "an install failed");
            json!({"error": "The install failed in the server, whose log says why."})
        }
        Err(error) => json!({"error": format!("Cannot install that: {error}.")}),
    };
    let _ = timeout(TIMEOUT, stream.write_all(format!("{reply}\n").as_bytes())).await;
}

async fn install(
    endpoint: &Endpoint,
    typed: Typed,
    stream: &mut TcpStream,
) -> Result<Vec<InstalledPackage>, Error> {
    let count = |count| (count < MAX_REQUESTS).then_some(count + 1);
    if endpoint
        .requests
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count)
        .is_err()
    {
        return err!(Forbidden, "packages-request-limit", max = MAX_REQUESTS);
    }
    let packages = &endpoint.packages;
    let user = endpoint.current_user();
    let mut request = PackageRequest {
        reason: Some(format!(
            "Typed in the sandbox: {} install",
            word(&typed.manager)
        )),
        ..PackageRequest::default()
    };
    match typed.manager {
        PackageManager::Pip => request.pip = typed.requirements,
        PackageManager::Npm => request.npm = typed.requirements,
    }
    let request = match Install::read(&request) {
        Ok(request) => Install {
            upgrade: typed.upgrade,
            folder: Some(endpoint.folder.clone()),
            ..request
        },
        Err(error) => {
            // The text may be an address with a password, so only the code is told it.
            let recorded = Error::Invalid(msg!("packages-typed-unusable"));
            let entry = Install::default().entry(&user.scope);
            packages
                .admission
                .audit_failure(&user.scope, entry, &recorded)
                .await?;
            return Err(error);
        }
    };
    // Once admitted, an install goes on without its asker, so that a second try finds it done.
    let admitted = tokio::select! {
        biased;
        admitted = packages.admission.admit_now(&user.scope, request, Some(&endpoint.handle)) => admitted?,
        () = hung_up(stream) => return Ok(Vec::new()),
        () = user.ended.cancelled() => return err!(Conflict, "packages-run-ended"),
    };
    let installed = packages.install(&admitted).await?;
    user.installed.lock().extend(installed.iter().cloned());
    Ok(installed)
}

/// The stand-ins send nothing more, so anything else counts too.
async fn hung_up(stream: &mut TcpStream) {
    let _ = stream.read_u8().await;
}

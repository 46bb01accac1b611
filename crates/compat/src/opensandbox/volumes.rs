//! A sandbox's volumes, and the calls that FastGPT makes to its volume manager.

use std::path::{Path, PathBuf};

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use fumehood_http::{App, JsonBody, KeyOnly, Problem, Segment, created_or_ok};
use fumehood_service::{Caller, Error};
use fumehood_types::VolumeMount;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::creation::HOME;
use super::unsupported;

const MAX_VOLUMES: usize = 8;
const MAX_CLAIM_BYTES: usize = 253;
const MAX_NAME_BYTES: usize = 64;
const DIGEST_DIGITS: usize = 24;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Volume {
    mount_path: String,
    read_only: Option<bool>,
    sub_path: Option<String>,
    pvc: Option<Claim>,
    host: Option<HostFolder>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    #[serde(rename = "claimName")]
    name: String,
    create_if_not_exists: Option<bool>,
    delete_on_sandbox_termination: Option<bool>,
}

#[derive(Deserialize)]
struct HostFolder {
    path: PathBuf,
}

/// A claim's name may be longer than a volume's, and then ends in a digest.
fn volume_name(claim: &str) -> String {
    if !(MAX_NAME_BYTES + 1..=MAX_CLAIM_BYTES).contains(&claim.len()) {
        return claim.to_owned();
    }
    let start = &claim[..claim.floor_char_boundary(MAX_NAME_BYTES - DIGEST_DIGITS - 1)];
    let digest = format!("{:x}", Sha256::digest(claim));
    format!("{start}-{}", &digest[..DIGEST_DIGITS])
}

fn claim_of_session(id: &str) -> String {
    format!("fastgpt-session-{}", id.to_lowercase())
}

/// Creates the volumes that are missing, unless their claims say not to.
pub(super) async fn resolve(
    app: &App,
    caller: &Caller,
    profile: &str,
    volumes: Vec<Volume>,
) -> Result<Vec<VolumeMount>, Problem> {
    if volumes.len() > MAX_VOLUMES {
        return Err(Problem::invalid(format!(
            "a sandbox has at most {MAX_VOLUMES} volumes"
        )));
    }
    let mut mounts = Vec::new();
    for volume in volumes {
        let host = volume.host.is_some();
        let mut inner = PathBuf::new();
        let name = match (volume.pvc, volume.host) {
            (Some(claim), None) => claim.ensure(app, caller).await?,
            (None, Some(HostFolder { path })) => {
                let (name, rest) = app.sessions.host_mount_holding(caller, profile, &path)?;
                inner = rest;
                name
            }
            _ => return Err(unsupported("that kind of volume. Give either pvc or host")),
        };
        inner.extend(volume.sub_path);
        let given = Path::new(&volume.mount_path);
        let in_home = given
            .strip_prefix(HOME)
            .map(|rest| Path::new("/workspace").join(rest));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        mounts.push(VolumeMount {
            name,
            read_only: volume.read_only == Some(true),
            path: Some(text(in_home.as_deref().unwrap_or(given))),
            sub_path: Some(text(&inner)).filter(|inner| !inner.is_empty()),
            host,
        });
    }
    Ok(mounts)
}

impl Claim {
    async fn ensure(self, app: &App, caller: &Caller) -> Result<String, Problem> {
        if self.delete_on_sandbox_termination == Some(true) {
            return Err(unsupported(
                "deleteOnSandboxTermination. Delete the volume afterwards",
            ));
        }
        let name = volume_name(&self.name);
        if self.create_if_not_exists != Some(false) {
            app.sessions.ensure_volume(caller, None, &name).await?;
        }
        Ok(name)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct EnsureRequest {
    claim_name: Option<String>,
    /// What older versions send.
    session_id: Option<String>,
}

pub(super) async fn ensure(
    State(app): State<App>,
    KeyOnly(caller): KeyOnly,
    JsonBody(wanted): JsonBody<EnsureRequest>,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let session_id = wanted.session_id.filter(|id| !id.is_empty());
    let claim = wanted
        .claim_name
        .or(session_id.as_deref().map(claim_of_session));
    let claim = claim.ok_or_else(|| Problem::invalid("give claimName or sessionId"))?;
    let (_, created) = app
        .sessions
        .ensure_volume(&caller, None, &volume_name(&claim))
        .await?;
    let body = json!({"claimName": claim, "created": created});
    Ok((created_or_ok(created), Json(body)))
}

/// Takes a claim's name or, from older versions, a session's id.
pub(super) async fn delete(
    State(app): State<App>,
    KeyOnly(caller): KeyOnly,
    Segment(name): Segment,
) -> Result<StatusCode, Problem> {
    let [as_claim, as_session] = [volume_name(&name), volume_name(&claim_of_session(&name))];
    match app.sessions.delete_volume(&caller, None, &as_claim).await {
        Err(Error::NotFound(_)) => {
            app.sessions
                .delete_volume(&caller, None, &as_session)
                .await?;
        }
        deleted => deleted?,
    }
    Ok(StatusCode::NO_CONTENT)
}

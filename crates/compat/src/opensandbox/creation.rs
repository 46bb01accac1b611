//! From a request for a sandbox to a session.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use fumehood_http::{App, JsonBody, Problem};
use fumehood_service::{Error, InSession, ProcessRequest, SessionRequest};
use fumehood_types::Adapter;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::{ENTRYPOINT, ENTRYPOINT_PROCESS, HAS_TIMEOUT, IMAGE, Key, RENEW_SECONDS};
use super::egress::Policy;
use super::volumes::{self, Volume};
use super::{PROTOCOL, sandboxes, unsupported};
use crate::Compat;

pub(super) const HOME: &str = "/home/sandbox";
/// The code interpreter's SDK waits until Jupyter's port accepts a connection.
const JUPYTER_PORT: u16 = 44771;
const RENEW_EXTENSION: &str = "access.renew.extend.seconds";
const IDLE: [&str; 3] = ["tail", "-f", "/dev/null"];
/// Each only keeps a container alive, or starts a daemon that comes with its image.
const NOT_RUN: [&[&str]; 5] = [
    &IDLE,
    &["sleep", "infinity"],
    &["/opt/code-interpreter/code-interpreter.sh"],
    &["/opt/opensandbox/code-interpreter.sh"],
    &["/home/sandbox/entrypoint.sh"],
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Creation {
    image: Option<Image>,
    template_id: Option<String>,
    entrypoint: Option<Vec<String>>,
    timeout: Option<f64>,
    resource_limits: Option<BTreeMap<String, String>>,
    env: Option<BTreeMap<String, String>>,
    metadata: Option<BTreeMap<String, String>>,
    network_policy: Option<Policy>,
    volumes: Option<Vec<Volume>>,
    extensions: Option<BTreeMap<String, String>>,
    platform: Option<Platform>,
    snapshot_id: Option<String>,
    credential_proxy: Option<Value>,
    lifecycle: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
struct Image {
    uri: String,
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    arch: String,
}

impl Creation {
    fn refuse_what_is_missing(&self) -> Result<(), Problem> {
        let arch = if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "amd64"
        };
        let is_foreign = |wanted: &Platform| wanted.os != "linux" || wanted.arch != arch;
        let is_enabled = |proxy: &Value| proxy["enabled"] == true;
        let is_hook = |hook: &Value| !hook.is_null() && *hook != json!([]);
        let mut limits = self.resource_limits.iter().flatten();
        let missing = [
            (self.snapshot_id.is_some(), "snapshots"),
            (
                self.extension("poolRef").is_some(),
                "pools on the server. Name an image",
            ),
            (
                self.platform.as_ref().is_some_and(is_foreign),
                "that platform",
            ),
            (
                self.credential_proxy.as_ref().is_some_and(is_enabled),
                "the credential proxy. Give secrets in the profile's network rules",
            ),
            (
                self.lifecycle
                    .iter()
                    .flat_map(BTreeMap::values)
                    .any(is_hook),
                "lifecycle hooks. Give the template a start-up script",
            ),
            (
                limits.any(|(name, count)| name.ends_with("gpu") && count != "0"),
                "GPUs",
            ),
        ];
        let first = missing.into_iter().find(|(is_asked, _)| *is_asked);
        first.map_or(Ok(()), |(_, what)| Err(unsupported(what)))
    }

    fn extension(&self, name: &str) -> Option<&str> {
        self.extensions.as_ref()?.get(name).map(String::as_str)
    }

    fn renew_seconds(&self) -> Result<Option<u32>, Problem> {
        let parse = |text: &str| text.parse().ok().filter(|seconds| *seconds > 0);
        let invalid =
            || Problem::invalid(format!("{RENEW_EXTENSION} must be a whole number above 0"));
        let given = self.extension(RENEW_EXTENSION);
        given
            .map(|text| parse(text).ok_or_else(invalid))
            .transpose()
    }

    fn memory_mib(&self) -> Result<Option<u64>, Problem> {
        let given = self
            .resource_limits
            .as_ref()
            .and_then(|all| all.get("memory"));
        let invalid =
            || Problem::invalid("resourceLimits.memory must be an amount such as 512Mi or 2Gi");
        given
            .map(|text| mebibytes(text).ok_or_else(invalid))
            .transpose()
    }
}

/// Reads a quantity as Kubernetes writes it.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "it has no sign, and the cast saturates"
)]
fn mebibytes(text: &str) -> Option<u64> {
    let unit = text.trim_start_matches(|each: char| each.is_ascii_digit() || each == '.');
    let number: f64 = text[..text.len() - unit.len()].parse().ok()?;
    let unit = unit.trim().to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (letter, base) = unit
        .strip_suffix('i')
        .map_or((unit, 1000_f64), |rest| (rest, 1024.0));
    let (_, power) = ["", "k", "m", "g", "t"]
        .into_iter()
        .zip(0..)
        .find(|(known, _)| *known == letter)?;
    Some((number * base.powi(power) / 1_048_576.0).ceil() as u64)
}

pub(super) async fn create(
    State(app): State<App>,
    compat: Compat,
    Key(caller): Key,
    JsonBody(wanted): JsonBody<Creation>,
) -> Result<(StatusCode, Json<Value>), Problem> {
    wanted.refuse_what_is_missing()?;
    let settings = &compat.opensandbox;
    let template = match (&wanted.image, &wanted.template_id) {
        (Some(image), None) => settings.template_for(&image.uri)?,
        (None, Some(name)) => Some(name.clone()),
        _ => return Err(Problem::invalid("give either image or templateId")),
    };
    let memory_mib = wanted.memory_mib()?;
    let renew_seconds = wanted.renew_seconds()?;
    let entrypoint = wanted.entrypoint.filter(|words| !words.is_empty());
    let entrypoint = entrypoint.unwrap_or_else(|| IDLE.map(str::to_owned).into());
    let notes = [
        (IMAGE, json!(wanted.image.map(|image| image.uri))),
        (ENTRYPOINT, json!(entrypoint)),
        (HAS_TIMEOUT, json!(wanted.timeout.is_some())),
        (RENEW_SECONDS, json!(renew_seconds)),
    ];
    let network_filter = wanted.network_policy.map(Policy::into_filter).transpose()?;
    let volumes = wanted.volumes.unwrap_or_default();
    let volumes = volumes::resolve(&app, &caller, &settings.profile, volumes).await?;
    let request = SessionRequest {
        profile: Some(settings.profile.clone()),
        template,
        memory_mib,
        env: wanted.env,
        labels: wanted.metadata,
        // Each is lowered to the profile's longest lifetime.
        idle_timeout_seconds: Some(f64::MAX),
        lifetime_seconds: Some(wanted.timeout.unwrap_or(f64::MAX)),
        volumes: Some(volumes),
        network_filter,
        adapter: Some(Adapter {
            protocol: PROTOCOL.into(),
            home: Some(HOME.into()),
            ready_port: Some(JUPYTER_PORT),
            notes: notes.map(|(name, value)| (name.to_owned(), value)).into(),
            ..Adapter::default()
        }),
        ..SessionRequest::default()
    };
    let (info, _) = app.sessions.create(&caller, request).await?;
    if !NOT_RUN.iter().any(|known| entrypoint == *known) {
        let session = app
            .sessions
            .session_just_made(&caller, PROTOCOL, &info.id)
            .await?;
        if let Err(error) = start(&session, entrypoint).await {
            session.delete().await?;
            return Err(error.into());
        }
    }
    Ok((StatusCode::ACCEPTED, Json(sandboxes::describe(&app, &info))))
}

async fn start(session: &InSession, entrypoint: Vec<String>) -> Result<(), Error> {
    let request = ProcessRequest {
        argv: Some(entrypoint),
        background: Some(true),
        ..ProcessRequest::default()
    };
    let id = session.start_process(request).await?.describe(false).id;
    session
        .set_note(ENTRYPOINT_PROCESS, json!(id))
        .await
        .map(drop)
}

#[cfg(test)]
mod tests {
    #[test]
    fn quantities_are_read_in_each_unit() {
        let texts = [
            "512Mi", "1.5Gi", "1G", "2048mb", "1048577", "Gi", "-1Gi", "1Xi",
        ];
        let expected = [
            Some(512),
            Some(1536),
            Some(954),
            Some(1954),
            Some(2),
            None,
            None,
            None,
        ];
        assert_eq!(texts.map(super::mebibytes), expected);
    }
}

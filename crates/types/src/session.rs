//! Sessions and what they hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Input, Language, Limits, Owner, SessionId, Timestamp, VolumeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    Active,
    Paused,
    Expired,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionInfo {
    pub id: SessionId,
    pub state: SessionState,
    #[serde(flatten)]
    pub owner: Owner,
    #[schema(required)]
    pub conversation: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub profile: String,
    #[serde(default = "default_template")]
    #[schema(required)]
    pub template: String,
    /// What its runs and commands get, unless a run says otherwise.
    #[schema(required)]
    pub allow_network: Option<bool>,
    /// Present if an adapter has narrowed its network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub network_filter: Option<crate::NetworkFilter>,
    pub limits: Limits,
    /// Whether Python contexts keep a standby to recover from.
    pub recovery: bool,
    pub contexts: Vec<ContextInfo>,
    pub inputs: Vec<Input>,
    pub volumes: Vec<VolumeMount>,
    pub idle_timeout_seconds: f64,
    /// Whether a sign-in that is bound to its user made it. Such a sign-in can enter no other.
    #[serde(default)]
    #[schema(required)]
    pub created_by_user: bool,
    pub created_at: Timestamp,
    /// When it ends even if it is in use.
    pub expires_at: Timestamp,
    /// Present if the replica that held it was lost: the time of the saved files that it went on with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub restored_from: Option<Timestamp>,
    /// Present if it was made in another system's protocol.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub adapter: Option<Adapter>,
}

impl SessionInfo {
    /// The names of its volumes that are not the host's folders.
    pub fn named_volumes(&self) -> impl Iterator<Item = &str> {
        let own = self.volumes.iter().filter(|mount| !mount.host);
        own.map(|mount| mount.name.as_str())
    }

    /// A second path of the workspace, at which its code starts.
    pub fn home(&self) -> Option<&str> {
        self.adapter.as_ref()?.home.as_deref()
    }

    /// Further paths of the workspace, for sandboxes whose root has room for them.
    pub fn home_aliases(&self) -> &'static [&'static str] {
        match self.home() {
            Some(E2B_HOME) => &[DEERFLOW_DATA],
            _ => &[],
        }
    }
}

/// What an adapter keeps with a session.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Adapter {
    /// `e2b` or `opensandbox`.
    pub protocol: String,
    /// The key that made it, for which a request with only its alias acts.
    pub key_id: String,
    /// A second path of the workspace, at which its code starts.
    pub home: Option<String>,
    /// When it pauses by itself.
    pub pause_at: Option<Timestamp>,
    /// A port in the sandbox that accepts connections while code can run, for clients that look.
    pub ready_port: Option<u16>,
    /// What only that protocol has a name for.
    pub notes: BTreeMap<String, serde_json::Value>,
}

const E2B_HOME: &str = "/home/user";
const OPENSANDBOX_HOME: &str = "/home/sandbox";
/// DeerFlow, a client of E2B, wants `sudo` unless both exist. Its prompts name the first as the
/// workspace.
const DEERFLOW_DATA: &str = "/mnt/user-data";
const DEERFLOW_AGENTS: &str = "/mnt/acp-workspace";

impl Adapter {
    /// Where other systems' clients expect the workspace.
    pub const HOMES: &[&str] = &[E2B_HOME, OPENSANDBOX_HOME];
    /// All that they expect to find in a sandbox.
    pub const FOLDERS: &[&str] = &[E2B_HOME, OPENSANDBOX_HOME, DEERFLOW_DATA, DEERFLOW_AGENTS];
}

fn default_template() -> String {
    crate::DEFAULT_TEMPLATE.to_owned()
}

/// What a session's sandbox uses now.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct SessionUsage {
    /// Since the sandbox started.
    pub cpu_ms: u64,
    pub memory_bytes: u64,
    pub processes: usize,
}

/// A set of variables, whose runs execute in order.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ContextInfo {
    /// `python`, `javascript` and `bash` name each language's default context.
    pub id: String,
    pub language: Language,
    #[schema(required)]
    pub cwd: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VolumeMount {
    pub name: String,
    #[serde(default)]
    pub read_only: bool,
    /// `/workspace` itself, or beneath `/workspace`, `/mnt` or `/tmp`. By default, `/workspace/NAME`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// With `path`: the one folder of the volume to show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sub_path: Option<String>,
    /// With `path`: `name` is one of the profile's host mounts, to show there too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub host: bool,
}

impl VolumeMount {
    pub fn is_workspace(&self) -> bool {
        self.path.as_deref().map(std::path::Path::new) == Some("/workspace".as_ref())
    }
}

/// Runs in its language's default context whenever the session's sandbox starts.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Startup {
    /// At most 64 KiB.
    pub code: String,
    /// By default, bash.
    pub language: Option<Language>,
    /// By default, 30.
    pub timeout_seconds: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Variable {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// An array's dimensions, or a collection's length.
    #[schema(required)]
    pub shape: Option<Vec<u64>>,
}

/// A folder that outlives sessions.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Volume {
    pub id: VolumeId,
    pub name: String,
    #[serde(flatten)]
    pub owner: Owner,
    pub created_at: Timestamp,
}

//! The record of who did what. It holds no secret and no file content.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    ApprovalId, ApprovalStatus, AuditId, CallId, Decision, FileId, Finding, Handling, Input,
    Language, LimitName, Limits, MessageRef, Owner, RememberedId, Risk, RunId, SessionId, Status,
    Timestamp, Usage,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run,
    FileUploaded,
    FileAccepted,
    FileReviewed,
    FileReleased,
    FileDeleted,
    KeyCreated,
    KeyRevoked,
    SignInLinkCreated,
    SignedIn,
    SignedOut,
    UserErased,
    SessionCreated,
    SessionReset,
    SessionDeleted,
    SessionExpired,
    StartupScript,
    Command,
    WorkspaceRead,
    WorkspaceWritten,
    WorkspaceMoved,
    WorkspaceDeleted,
    VolumeCreated,
    VolumeDeleted,
    ToolRegistered,
    ToolDeleted,
    NetworkRequest,
    NetworkFilterChanged,
    /// Of packages, whether it succeeded or not.
    Install,
    ToolCall,
    ApprovalRequested,
    /// Also when a request expires, is cancelled, or meets a remembered decision.
    ApprovalDecided,
    ApprovalRevoked,
    Analysis,
    AnalysisDeleted,
    ModelRequest,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AuditEntry {
    pub id: AuditId,
    pub time: Timestamp,
    /// When its request began. An erasure of its user since then refuses the entry.
    #[serde(skip)]
    pub asked_at: Timestamp,
    pub action: Action,
    #[serde(flatten)]
    pub owner: Owner,
    /// The key that asked: its id, `admin` or `run` for a configured key, `cli` for the command
    /// line, or `system` for an expiry.
    pub key_id: String,
    #[schema(required)]
    pub conversation: Option<String>,
    #[schema(required)]
    pub session_id: Option<SessionId>,
    #[schema(required)]
    pub run_id: Option<RunId>,
    #[schema(required)]
    pub status: Option<Status>,
    /// With secrets masked. Null once its retention has passed.
    #[schema(required)]
    pub code: Option<String>,
    #[serde(flatten)]
    pub details: AuditDetails,
}

/// Each action fills in the parts that concern it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AuditDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<Language>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    /// That of the profile at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isolation: Option<crate::Isolation>,
    /// Of `code`, as recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_sha256: Option<String>,
    /// The names of the run's variables, never their values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env_names: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<Input>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<AuditedFile>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<LimitName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The workspace paths, or the volume, that the action concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// The file that a file action concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<AuditedFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<crate::NetworkRequest>,
    /// A session's own network rules, as they were set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_filter: Option<crate::NetworkFilter>,
    /// The key that a key action concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject_key_id: Option<String>,
    /// Of a sign-in, or of its link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roles: Option<Vec<crate::Role>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// What an install was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested: Option<crate::PackageRequest>,
    /// What it added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packages: Option<Vec<crate::InstalledPackage>>,
    /// Whether all of that came from the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached: Option<bool>,
    /// Why the code was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// The host tool that was registered or deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<AuditedTool>,
    /// The entry's `code` holds the call's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<AuditedCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<AuditedApproval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub analysis_id: Option<crate::AnalysisId>,
    /// The model that was asked. `code_sha256` is then that of the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Why something was asked for, or refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason_ref: Option<MessageRef>,
    /// Set when the entry's user was erased, along with all that could identify them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditedTool {
    pub name: String,
    #[schema(required)]
    pub risk: Option<Risk>,
    /// The scheme, host and port that serve it.
    #[schema(required)]
    pub origin: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditedCall {
    pub id: CallId,
    pub tool: String,
    #[schema(required)]
    pub risk: Option<Risk>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditedApproval {
    pub id: ApprovalId,
    pub kind: String,
    pub tool: String,
    /// Of what was shown. Null when a remembered decision is revoked.
    #[schema(required)]
    pub digest: Option<String>,
    pub status: ApprovalStatus,
    #[schema(required)]
    pub decision: Option<Decision>,
    /// The remembered decision that was made, applied or revoked.
    #[schema(required)]
    pub remembered_id: Option<RememberedId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditedFile {
    pub id: FileId,
    /// An artifact's path, or an upload's name.
    pub path: String,
    #[serde(rename = "type")]
    pub media_type: String,
    pub size_bytes: u64,
    pub sha256: String,
    /// What the code wrote, if the download differs from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub original: Option<crate::Digest>,
    pub handling: Handling,
}

impl From<&crate::StoredFile> for AuditedFile {
    fn from(file: &crate::StoredFile) -> Self {
        Self {
            id: file.id.clone(),
            path: file.path.clone().unwrap_or_else(|| file.name.clone()),
            media_type: file.media_type.clone(),
            size_bytes: file.size_bytes,
            sha256: file.sha256.clone(),
            original: file.original.clone(),
            handling: file.handling,
        }
    }
}

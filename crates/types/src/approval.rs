//! Requests for a person's decision.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::analysis::ShownPlan;
use crate::{
    ApprovalId, AuditedFile, Finding, Language, MessageRef, Owner, PackageRequest, RememberedId,
    Risk, RunId, SessionId, Timestamp,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalStatus {
    Pending,
    Approved,
    Denied,
    Expired,
    /// What asked for it has ended.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approve,
    /// Also approves this tool for the rest of the conversation.
    Always,
    /// Also approves these exact arguments for the rest of the conversation.
    AlwaysWithArguments,
    Deny,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Approval {
    pub id: ApprovalId,
    pub status: ApprovalStatus,
    /// The hash of `subject`. A decision must repeat it.
    pub digest: String,
    pub subject: Subject,
    /// An irreversible call has been approved once, and awaits its confirmation.
    pub needs_confirmation: bool,
    #[serde(flatten)]
    pub owner: Owner,
    #[schema(required)]
    pub conversation: Option<String>,
    #[schema(required)]
    pub run_id: Option<RunId>,
    #[schema(required)]
    pub session_id: Option<SessionId>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    #[schema(required)]
    pub decision: Option<Decision>,
    #[schema(required)]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub reason_ref: Option<MessageRef>,
    /// The id of the key that decided.
    #[schema(required)]
    pub decided_by: Option<String>,
    #[schema(required)]
    pub decided_at: Option<Timestamp>,
}

/// All that an approval allows.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Run(Box<RunSubject>),
    ToolCall {
        tool: String,
        description: String,
        #[schema(required)]
        risk: Option<Risk>,
        #[schema(value_type = Object)]
        arguments: Value,
        /// Changes whenever the tool, or where it is served, does.
        definition_sha256: String,
    },
    Install {
        packages: PackageRequest,
        profile: String,
    },
    Plan {
        #[schema(value_type = ShownPlan)]
        plan: Value,
    },
    /// A held file. Approval releases it, and denial deletes it.
    Artifact {
        file: AuditedFile,
        reason: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        reason_ref: Option<MessageRef>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunSubject {
    pub origin: Origin,
    pub code: String,
    pub language: Language,
    pub profile: String,
    pub template: String,
    pub findings: Vec<Finding>,
    pub files: Vec<AuditedFile>,
    pub env_names: Vec<String>,
    /// Changes with the variables' values, which are not shown.
    pub env_digest: String,
    pub mounts: Vec<ShownMount>,
    /// What it can reach, in sentences.
    pub network: Vec<String>,
    /// One for each of those sentences. Absent in older requests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub network_refs: Vec<MessageRef>,
    #[schema(required)]
    pub packages: Option<PackageRequest>,
    pub tools: Vec<ShownTool>,
    /// Approving it also approves its calls of tools that would otherwise ask, unless its session
    /// holds code that nobody approved.
    #[serde(default)]
    #[schema(required)]
    pub covers_calls: bool,
    /// A command that goes on to read input, which nobody will be asked about.
    pub takes_input: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Run,
    Command,
    StartupScript,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShownMount {
    pub path: String,
    pub writable: bool,
    /// Where the path does not say so: `volume:NAME` or `host:NAME`, and the folder of it, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub source: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ShownTool {
    pub name: String,
    #[schema(required)]
    pub risk: Option<Risk>,
    pub definition_sha256: String,
}

impl Subject {
    /// What its digest covers. References only restate the texts, and older requests have none.
    #[must_use]
    pub fn without_references(&self) -> Self {
        let mut subject = self.clone();
        if let Self::Run(run) = &mut subject {
            run.network_refs.clear();
            for finding in &mut run.findings {
                finding.message_ref = None;
                finding.fix_ref = None;
            }
        }
        subject
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Run(_) => "run",
            Self::ToolCall { .. } => "tool_call",
            Self::Install { .. } => "install",
            Self::Plan { .. } => "plan",
            Self::Artifact { .. } => "artifact",
        }
    }

    pub fn is_irreversible(&self) -> bool {
        matches!(
            self,
            Self::ToolCall {
                risk: Some(Risk::Irreversible),
                ..
            }
        )
    }

    /// The tool's name, or else the kind.
    pub fn tool(&self) -> &str {
        match self {
            Self::ToolCall { tool, .. } => tool,
            other => other.kind(),
        }
    }

    /// What "always" would cover. `None` if this cannot be remembered.
    pub fn tool_key(&self) -> Option<String> {
        let which = match self {
            _ if self.is_irreversible() => return None,
            Self::Run(run) => {
                let mut parts: Vec<_> = run
                    .tools
                    .iter()
                    .map(|tool| &*tool.definition_sha256)
                    .collect();
                parts.sort_unstable();
                parts.insert(0, &run.profile);
                parts.join(":")
            }
            Self::ToolCall {
                definition_sha256, ..
            } => definition_sha256.clone(),
            Self::Install { profile, .. } => profile.clone(),
            Self::Plan { .. } => String::new(),
            Self::Artifact { .. } => return None,
        };
        Some(format!("{}:{which}", self.kind()))
    }
}

/// A decision that holds for the rest of a conversation.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remembered {
    pub id: RememberedId,
    /// A tool's name, or `run`, `install` or `plan`.
    pub tool: String,
    pub scope: RememberedScope,
    /// The request that it was made on, which shows the arguments.
    pub approval_id: ApprovalId,
    #[serde(flatten)]
    pub owner: Owner,
    pub conversation: String,
    pub decided_by: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RememberedScope {
    Tool,
    Arguments,
}

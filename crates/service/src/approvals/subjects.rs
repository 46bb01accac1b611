//! What an approver is shown.

use std::collections::BTreeMap;

use fumehood_policy::Profile;
use fumehood_types::{
    Approval, ApprovalId, ApprovalStatus, Language, Origin, PackageRequest, RunSubject, ShownMount,
    ShownTool, StoredFile, Subject, Timestamp, VolumeMount,
};
use serde::Serialize;
use serde_json::Value;

use crate::scope::Scope;
use crate::tools::HostTool;
use crate::{Error, Service, sha256};

/// Code that is about to run, with all that it can reach.
pub(crate) struct ShownCode<'a> {
    pub origin: Origin,
    pub code: &'a str,
    pub language: Language,
    pub files: &'a [StoredFile],
    pub env: BTreeMap<String, String>,
    pub volumes: &'a [VolumeMount],
    pub allow_network: Option<bool>,
    pub packages: Option<&'a PackageRequest>,
    pub tools: &'a [HostTool],
    pub takes_input: bool,
}

impl Service {
    /// The code is shown unmasked, or a variable's value could be chosen to hide part of it.
    pub(crate) async fn subject_of(
        &self,
        scope: &Scope,
        shown: ShownCode<'_>,
    ) -> Result<Subject, Error> {
        let profile = &scope.profile;
        let tool = |tool: &HostTool| ShownTool {
            name: tool.definition.name.clone(),
            risk: tool.definition.risk,
            definition_sha256: self.tool_digest(tool),
        };
        // Of the profile alone: a session can only ask more, and the digest must outlast a restart.
        let rules = &profile.approvals;
        let covers_calls = !rules.asks_for_each_call(false)
            && shown
                .tools
                .iter()
                .any(|tool| rules.asks_about(&tool.definition));
        Ok(Subject::Run(Box::new(RunSubject {
            origin: shown.origin,
            code: shown.code.to_owned(),
            language: shown.language,
            profile: profile.name.clone(),
            template: scope.template.name.clone(),
            findings: self
                .advise_on_code(profile, shown.language, shown.code)
                .await?,
            files: shown.files.iter().map(Into::into).collect(),
            env_names: shown.env.keys().cloned().collect(),
            env_digest: self.keyed_digest(&shown.env),
            mounts: shown_mounts(profile, shown.volumes),
            network: profile
                .network
                .describe_reach(shown.allow_network)
                .into_iter()
                .map(String::from)
                .collect(),
            packages: shown.packages.cloned(),
            tools: shown.tools.iter().map(tool).collect(),
            covers_calls,
            takes_input: shown.takes_input,
        })))
    }

    pub(crate) fn subject_of_call(&self, tool: &HostTool, arguments: &Value) -> Subject {
        Subject::ToolCall {
            tool: tool.definition.name.clone(),
            description: tool.definition.description.clone(),
            risk: tool.definition.risk,
            arguments: arguments.clone(),
            definition_sha256: self.tool_digest(tool),
        }
    }

    fn tool_digest(&self, tool: &HostTool) -> String {
        self.keyed_digest(&(&tool.definition, &tool.backend))
    }

    /// A plain hash would let a secret in `value` be guessed.
    pub(crate) fn keyed_digest(&self, value: &impl Serialize) -> String {
        digest(&(value, &self.link_secret))
    }
}

fn shown_mounts(profile: &Profile, volumes: &[VolumeMount]) -> Vec<ShownMount> {
    let by_name = |name: &str, writable| ShownMount {
        path: format!("/workspace/{name}"),
        writable,
        source: None,
    };
    let placed = |volume: &VolumeMount| {
        let host = profile.mounts.get(&volume.name).filter(|_| volume.host);
        let writable = !volume.read_only && host.is_none_or(|host| host.writable);
        let Some(path) = volume.path.clone() else {
            return by_name(&volume.name, writable);
        };
        let kind = if volume.host { "host" } else { "volume" };
        let inner = volume.sub_path.iter().flat_map(|inner| ["/", inner]);
        let source = format!("{kind}:{}{}", volume.name, inner.collect::<String>());
        ShownMount {
            path,
            writable,
            source: Some(source),
        }
    };
    let of_profile = profile.mounts.iter();
    of_profile
        .map(|(name, host)| by_name(name, host.writable))
        .chain(volumes.iter().map(placed))
        .collect()
}

impl Scope {
    pub(crate) fn request_for(&self, subject: Subject) -> Approval {
        let created_at = Timestamp::now();
        Approval {
            id: ApprovalId::generate(),
            status: ApprovalStatus::Pending,
            digest: digest(&subject.without_references()),
            subject,
            needs_confirmation: false,
            owner: self.owner.clone(),
            conversation: self.conversation.clone(),
            run_id: self.run_id.clone(),
            session_id: self.session_id.clone(),
            created_at,
            expires_at: created_at.plus(self.profile.approvals.expire_after),
            decision: None,
            reason: None,
            decided_by: None,
            decided_at: None,
        }
    }
}

/// The order of an object's keys makes no difference.
pub(super) fn digest(value: &impl Serialize) -> String {
    let mut value = serde_json::to_value(value).expect("its maps have strings as keys");
    value.sort_all_objects();
    sha256(value.to_string())
}

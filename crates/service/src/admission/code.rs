//! Code of every kind: a run, a call of `main`, a command and a start-up script.

use std::collections::BTreeMap;

use std::time::Duration;

use fumehood_engine::TerminalSize;
use fumehood_policy::Profile;
use fumehood_types::{
    Action, AuditEntry, Finding, Input, Language, Limits, Message, Origin, PackageRequest,
    RunSubject, SessionInfo, ShownMount, ShownTool, StoredFile, Subject, VolumeMount, msg,
};
use futures_util::future::BoxFuture;

use super::{Admission, Ruling, Work};
use crate::redaction::mask_secrets;
use crate::scope::Scope;
use crate::tools::HostTool;
use crate::{Error, sha256};

const MAX_SUMMARIZED_FINDINGS: usize = 10;

/// Code that is about to run, with all that it can reach.
pub(crate) struct Code {
    pub kind: CodeKind,
    /// For a command, as an approver reads it.
    pub source: String,
    pub language: Language,
    pub limits: Limits,
    pub env: BTreeMap<String, String>,
    /// Variables that the sandbox's own code may have set, which `env` overrides.
    pub sandbox_env: BTreeMap<String, String>,
    /// The inputs that come with it.
    pub files: Vec<StoredFile>,
    /// Those that its session has already.
    pub session_inputs: Vec<Input>,
    pub volumes: Vec<VolumeMount>,
    pub allow_network: Option<bool>,
    pub packages: Option<PackageRequest>,
    /// `None` leaves them to be looked up at each call, which spares most runs a query.
    pub tools: Option<Vec<HostTool>>,
}

pub(crate) enum CodeKind {
    Run,
    /// With the JSON object for the code's `main`.
    Main(String),
    Command(Launch),
    Startup,
}

pub(crate) struct Launch {
    pub argv: Vec<String>,
    /// Stands for `argv`, masked, in a list and the audit log.
    pub line: String,
    pub cwd: String,
    pub has_stdin: bool,
    pub terminal: Option<TerminalSize>,
    pub timeout: Option<Duration>,
}

impl Code {
    /// With no variables, files or tools of its own.
    pub fn new(
        kind: CodeKind,
        source: String,
        language: Language,
        limits: Limits,
        session: Option<SessionInfo>,
    ) -> Self {
        let (session_inputs, volumes, allow_network) = session
            .map(|info| (info.inputs, info.volumes, info.allow_network))
            .unwrap_or_default();
        Self {
            kind,
            source,
            language,
            limits,
            env: BTreeMap::new(),
            sandbox_env: BTreeMap::new(),
            files: Vec::new(),
            session_inputs,
            volumes,
            allow_network,
            packages: None,
            tools: None,
        }
    }

    /// The session's inputs that none of its own replaces.
    pub fn earlier_inputs(&self) -> impl Iterator<Item = &Input> {
        let earlier = self.session_inputs.iter();
        earlier.filter(|input| self.files.iter().all(|file| file.name != input.name))
    }

    /// The values that its caller gave, which no record may hold.
    pub fn secrets<'a>(&'a self, scope: &'a Scope) -> impl Iterator<Item = &'a String> {
        let given = scope.session_env().chain(&self.env);
        given.map(|(_, value)| value)
    }

    pub fn entry(&self, scope: &Scope) -> AuditEntry {
        let (action, text) = match &self.kind {
            CodeKind::Run | CodeKind::Main(_) => (Action::Run, &self.source),
            CodeKind::Command(launch) => (Action::Command, &launch.line),
            CodeKind::Startup => (Action::StartupScript, &self.source),
        };
        let mut entry = scope.entry(action);
        let recorded = mask_secrets(text, self.secrets(scope));
        entry.details.code_sha256 = Some(sha256(&recorded));
        entry.details.env_names = Some(self.env.keys().cloned().collect());
        entry.details.language = (action != Action::Command).then_some(self.language);
        entry.code = Some(recorded);
        if action == Action::StartupScript {
            // It is the session's, whichever run made it start.
            entry.run_id = None;
        }
        entry
    }

    fn callable_tools(&self) -> impl Iterator<Item = &HostTool> {
        let tools = self.tools.iter().flatten();
        tools.filter(|tool| tool.is_callable_from_code())
    }

    fn takes_input(&self) -> bool {
        matches!(&self.kind, CodeKind::Command(it) if it.has_stdin || it.terminal.is_some())
    }

    async fn review(&self, gate: &Admission, scope: &Scope) -> Result<Vec<Finding>, Error> {
        let (checks, profile) = (&gate.checks, &scope.profile);
        profile.check_language(self.language)?;
        scope.template.check_language(self.language)?;
        match self.kind {
            CodeKind::Command(_) => Ok(profile.code.check_shell().map(|()| Vec::new())?),
            CodeKind::Main(_) => {
                checks
                    .review_main(profile, self.language, &self.source)
                    .await
            }
            CodeKind::Run | CodeKind::Startup => {
                let packages = self.packages.as_ref();
                let review = checks.review_run(scope, self.language, &self.source, packages);
                review.await
            }
        }
    }

    /// The code is shown unmasked, or a variable's value could be chosen to hide part of it.
    async fn shown(&self, gate: &Admission, scope: &Scope) -> Result<RunSubject, Error> {
        let (profile, access) = (&scope.profile, &gate.access);
        let mut files: Vec<_> = self.files.iter().map(Into::into).collect();
        for input in self.earlier_inputs() {
            files.extend(gate.store.file(&input.id).await?.as_ref().map(Into::into));
        }
        let given = scope.session_env().chain(&self.sandbox_env);
        let env: BTreeMap<_, _> = given.chain(&self.env).collect();
        let mut env_digest = access.keyed_digest(&env);
        // An approval is for these values, which like those of `env` may be secret.
        if let CodeKind::Main(variables) = &self.kind {
            env_digest = access.keyed_digest(&(&env_digest, variables));
        }
        let findings = gate.checks.advise_on_code(self.language, &self.source);
        let findings = findings.await?;
        let shown_tool = |tool: &HostTool| ShownTool {
            name: tool.definition.name.clone(),
            risk: tool.definition.risk,
            definition_sha256: tool.digest(access),
        };
        // Of the profile alone: a session can only ask more, and the digest must outlast a restart.
        let rules = &profile.approvals;
        let covers_calls = !rules.asks_for_each_call(false)
            && (self.callable_tools()).any(|tool| rules.asks_about(&tool.definition));
        let reach = profile.network.describe_reach(self.allow_network);
        let (network, network_refs) = Message::list_fields(reach);
        Ok(RunSubject {
            origin: match self.kind {
                CodeKind::Run | CodeKind::Main(_) => Origin::Run,
                CodeKind::Command(_) => Origin::Command,
                CodeKind::Startup => Origin::StartupScript,
            },
            code: self.source.clone(),
            language: self.language,
            profile: profile.name.clone(),
            template: scope.template.name.clone(),
            findings,
            files,
            env_names: env.into_keys().cloned().collect(),
            env_digest,
            mounts: shown_mounts(profile, &self.volumes),
            network,
            network_refs,
            packages: self.packages.clone(),
            tools: self.callable_tools().map(shown_tool).collect(),
            covers_calls,
            takes_input: self.takes_input(),
        })
    }
}

impl Work for Code {
    fn judge<'a>(
        &'a mut self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Ruling, Error>> {
        Box::pin(async move {
            let findings = self.review(gate, scope).await?;
            let tools = self.callable_tools().map(|tool| &tool.definition);
            Ok(if !findings.is_empty() {
                Ruling::Refuse(findings)
            } else if scope.profile.approvals.asks_before_run(tools) {
                Ruling::Ask
            } else {
                Ruling::Allow
            })
        })
    }

    fn subject<'a>(
        &'a self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Subject, Error>> {
        Box::pin(async move { Ok(Subject::Run(Box::new(self.shown(gate, scope).await?))) })
    }

    fn refusal_entry(&self, scope: &Scope) -> Option<AuditEntry> {
        Some(self.entry(scope))
    }

    fn leaves_unseen_code(&self, was_shown: bool) -> bool {
        !was_shown || self.takes_input()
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

/// A line for each of the first few, for a model to act on.
pub(crate) fn summarize_findings(profile: &str, findings: &[Finding]) -> Message {
    let shown = findings
        .iter()
        .take(MAX_SUMMARIZED_FINDINGS)
        .map(|finding| {
            let Finding { line, rule, .. } = finding;
            msg!("run-finding", line, rule, finding, fix = finding.fix())
        });
    let mut lines = vec![msg!("run-code-refused", profile)];
    lines.extend(shown);
    if let Some(more @ 1..) = findings.len().checked_sub(MAX_SUMMARIZED_FINDINGS) {
        lines.push(msg!("run-more-findings", more));
    }
    msg!("common-lines", lines)
}

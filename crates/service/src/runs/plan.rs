//! Settles everything about a run that can be settled before it starts, and puts it to the gate.

use std::collections::HashSet;
use std::sync::Arc;

use fumehood_engine::InputFile;
use fumehood_policy::{Contract, LimitRequest, RunApproval};
use fumehood_types::{
    Action, Approval, AuditEntry, ContextInfo, RunId, RunResult, Status, ToolFailure,
};
use futures_util::future::BoxFuture;

use super::direct::DirectCall;
use super::{LiveRun, RunRequest, Runs, Submission};
use crate::admission::{Application, Call, Code, CodeKind, Task};
use crate::redaction::mask_secrets;
use crate::scope::Scope;
use crate::tools::{HostTool, parse_arguments};
use crate::{Caller, Error, InSession, sha256};

/// All of a run but the work itself, which the gate holds.
pub(super) struct Plan {
    pub scope: Scope,
    pub live: Arc<LiveRun>,
    pub entry: AuditEntry,
    pub contract: Contract,
    pub expected_outputs: Vec<String>,
    /// The inputs under their names in a sandbox of its own.
    pub staged: Vec<InputFile>,
    /// Where it runs, if not in a sandbox of its own.
    pub place: Option<(InSession, ContextInfo)>,
    /// What it holds while it waits.
    pub bytes: usize,
    secrets: Vec<String>,
}

impl Plan {
    pub fn mask(&self, text: &str) -> String {
        mask_secrets(text, &self.secrets)
    }

    /// Runs in one context share a lane of the queue.
    pub fn lane(&self) -> Option<String> {
        let (session, context) = self.place.as_ref()?;
        Some(format!("{}/{}", session.id, context.id))
    }
}

impl Runs {
    /// `earlier` is the request with which another instance left this run waiting.
    pub(super) fn plan<'a>(
        &'a self,
        caller: &'a Caller,
        session: Option<InSession>,
        submission: Submission,
        id: RunId,
        earlier: Option<&'a Approval>,
    ) -> BoxFuture<'a, Result<(Plan, Application<Task>), Error>> {
        Box::pin(async move {
            let mut request = submission.request;
            let place = session.map(|session| place_in(session, &mut request));
            let place = place.transpose()?;
            let session = place.as_ref().map(|(session, _)| session);
            let mut scope = self.scope_of(caller, &request, session).await?;
            let profile = &scope.profile;
            let (limits, warnings) = profile.limits.resolve(LimitRequest {
                timeout_seconds: request.timeout_seconds,
                memory_mib: request.memory_mib,
            })?;
            let contract = request.output_contract.as_ref().map(Contract::new);
            let contract = contract.transpose()?.unwrap_or_default();
            self.checks.check_contract(&contract, profile).await?;
            let wanted = request.input_files.as_deref().unwrap_or_default();
            profile.check_inputs(wanted.len())?;
            let conversation = scope.conversation.as_deref();
            let files = (self.files.find_inputs(&scope.owner, conversation, wanted)).await?;
            let tools = self.tools_of(&scope, &request).await?;

            let (inputs, staged) = self.files.name_inputs(&files, HashSet::new());
            let mut result = RunResult::pending(Status::Queued, limits, inputs, warnings);
            result.id = id;
            result.session_id = scope.session_id();
            result.context = place.as_ref().map(|(_, context)| context.id.clone());
            let main_variables = submission.main_variables;
            let bytes = request.code.len() + main_variables.as_ref().map_or(0, String::len);
            let task =
                if let Some((call, tool)) = submission.call.zip(tools.iter().flatten().next()) {
                    result.tool = Some(tool.definition.name.clone());
                    Task::Call(Box::new(direct_call(&scope, call, tool)?))
                } else {
                    let kind = main_variables.map_or(CodeKind::Run, CodeKind::Main);
                    let language = request.language.unwrap_or_default();
                    let info = session.map(|session| session.info());
                    Task::Code(Box::new(Code {
                        env: request.env.unwrap_or_default(),
                        sandbox_env: request.sandbox_env,
                        files,
                        allow_network: request.allow_network,
                        packages: request.packages,
                        tools,
                        ..Code::new(kind, request.code, language, limits, info)
                    }))
                };
            let live = LiveRun::new(self, scope.owner.clone(), result);
            scope.run = Some(live.clone());
            let entry = entry_of(&scope, &task, &live.result());
            let secrets = match &task {
                Task::Code(code) => code.secrets(&scope).cloned().collect(),
                Task::Call(_) => Vec::new(),
            };
            let application = match self.admission.admit(&scope, task, earlier).await {
                Err(Error::Call(failure)) => return Err(invalid(failure)),
                admitted => admitted?,
            };
            let plan = Plan {
                scope,
                live,
                entry,
                contract,
                expected_outputs: request.expected_outputs.unwrap_or_default(),
                staged,
                place,
                bytes,
                secrets,
            };
            Ok((plan, application))
        })
    }

    async fn scope_of(
        &self,
        caller: &Caller,
        request: &RunRequest,
        session: Option<&InSession>,
    ) -> Result<Scope, Error> {
        let owner = caller.act_for(request.user.as_deref())?;
        if let Some(session) = session {
            return session.scope().await;
        }
        let (profile, template) = (request.profile.as_deref(), request.template.as_deref());
        let conversation = request.conversation.clone();
        (self
            .catalog
            .scope(caller, owner, conversation, profile, template))
        .await
    }

    /// An approved run reaches only what was shown, so its tools are fixed now.
    async fn tools_of(
        &self,
        scope: &Scope,
        request: &RunRequest,
    ) -> Result<Option<Vec<HostTool>>, Error> {
        if request.tools.is_none() && scope.profile.approvals.runs == RunApproval::Never {
            return Ok(None);
        }
        let chosen = request.tools.as_deref();
        let found = self.tools.find(&scope.owner.tenant, &scope.profile, chosen);
        found.await.map(Some)
    }
}

fn direct_call(scope: &Scope, call: DirectCall, tool: &HostTool) -> Result<Call, Error> {
    Ok(Call {
        arguments: parse_arguments(&call.arguments, &scope.profile.tools).map_err(invalid)?,
        id: call.id,
        tool: tool.clone(),
        checker: None,
    })
}

fn invalid(failure: ToolFailure) -> Error {
    Error::Invalid(failure.message)
}

fn entry_of(scope: &Scope, task: &Task, result: &RunResult) -> AuditEntry {
    let mut entry;
    match task {
        Task::Code(code) => {
            entry = code.entry(scope);
            entry.details.template = Some(scope.template.name.clone());
            entry.details.limits = Some(code.limits);
            entry.details.inputs = Some(result.inputs.clone());
        }
        Task::Call(call) => {
            entry = scope.entry(Action::ToolCall);
            let recorded = mask_secrets(&call.arguments.to_string(), []);
            entry.details.call = Some(call.audited());
            entry.details.code_sha256 = Some(sha256(&recorded));
            entry.code = Some(recorded);
        }
    }
    entry.time = result.created_at;
    entry
}

/// Finds the run's context, and fills in what the session has fixed.
fn place_in(
    session: InSession,
    request: &mut RunRequest,
) -> Result<(InSession, ContextInfo), Error> {
    session.require_active()?;
    let (context, info) = (
        session.find_context(request.context.as_deref(), request.language)?,
        session.info(),
    );
    request.language.get_or_insert(context.language);
    request.allow_network = request.allow_network.or(info.allow_network);
    request.memory_mib = Some(info.limits.memory_mib.into());
    Ok((session, context))
}

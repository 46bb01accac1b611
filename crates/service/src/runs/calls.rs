//! A run's calls of host tools: count, find, admit, call, audit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use fumehood_engine::{SandboxHandle, Tools};
use fumehood_policy::in_words;
use fumehood_types::ToolFailureKind::{
    Denied, Failed, InvalidArguments, Limit, Timeout, UnknownTool,
};
use fumehood_types::{Action, AuditedCall, CallId, Message, Status, ToolCall, ToolFailure, msg};
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::result::Ending;
use super::{LiveRun, Plan, Runs};
use crate::admission::{Admitted, Call, Code};
use crate::checks::Checker;
use crate::tools::{HostTool, MAX_NAME_BYTES, parse_arguments};
use crate::{Error, sha256};

const MAX_AUDITED_BYTES: usize = 16 * 1024;
const MAX_MESSAGE_BYTES: usize = 4096;

/// Answers `call_tool` for one run's code.
pub(super) struct CodeCalls<'a> {
    runs: &'a Runs,
    plan: &'a Plan,
    code: &'a Code,
    sandbox: &'a SandboxHandle,
    count: AtomicU32,
    checker: Arc<Mutex<Checker>>,
}

impl Tools for CodeCalls<'_> {
    fn max_argument_bytes(&self) -> usize {
        self.plan.scope.profile.tools.max_argument_kib as usize * 1024
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'_, Result<String, ToolFailure>> {
        Box::pin(async move { self.audited_call(&name, &arguments).await })
    }
}

impl<'a> CodeCalls<'a> {
    pub fn new(runs: &'a Runs, plan: &'a Plan, code: &'a Code, sandbox: &'a SandboxHandle) -> Self {
        Self {
            runs,
            plan,
            code,
            sandbox,
            count: AtomicU32::new(0),
            checker: Arc::new(Mutex::new(Checker::new(&runs.engine))),
        }
    }

    async fn audited_call(&self, name: &str, text: &str) -> Result<String, ToolFailure> {
        let (runs, scope) = (self.runs, &self.plan.scope);
        let most = scope.profile.tools.max_calls;
        // Refused calls count too, which bounds what a run can add to the audit log.
        let count = |count| (count < most).then_some(count + 1);
        if (self
            .count
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count))
        .is_err()
        {
            return Err(Limit.because(msg!("tool-call-limit", most)));
        }
        let id = CallId::generate();
        let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES + 1)];
        let tool = self.find(name).await;
        let mut entry = scope.entry(Action::ToolCall);
        let recorded = self.plan.mask(text);
        entry.details.call = Some(AuditedCall {
            id: id.clone(),
            tool: name.to_owned(),
            risk: tool.as_ref().ok().and_then(|tool| tool.definition.risk),
        });
        entry.details.code_sha256 = Some(sha256(&recorded));
        entry.code = Some(recorded[..recorded.floor_char_boundary(MAX_AUDITED_BYTES)].to_owned());
        let started = Instant::now();
        let record = runs.audit.begin(entry).await.map_err(failure)?;
        let outcome = async {
            let call = Call {
                id,
                tool: tool?,
                arguments: parse_arguments(text, &scope.profile.tools)?,
                checker: Some(Arc::clone(&self.checker)),
            };
            let admitted = runs.admission.admit_now(scope, call, Some(self.sandbox));
            let admitted = admitted.await.map_err(failure)?;
            runs.invoke(&admitted, &self.plan.live).await
        };
        let outcome = outcome.await;
        let failure = outcome.as_ref().err();
        let ending = record.end(|entry| {
            entry.status = Some(failure.map_or(Status::Success, status_of));
            entry.details.duration_ms = started.elapsed().as_millis().try_into().ok();
            // Other messages may quote the arguments or the tool's data.
            let reason = failure
                .filter(|failure| !matches!(failure.kind, Failed | InvalidArguments))
                .map(|failure| failure.message.clone());
            (entry.details.reason, entry.details.reason_ref) = Message::optional_fields(reason);
        });
        ending.await;
        outcome
    }

    async fn find(&self, name: &str) -> Result<HostTool, ToolFailure> {
        let scope = &self.plan.scope;
        let tools = if let Some(fixed) = &self.code.tools {
            fixed
        } else {
            let found = (self.runs.tools).find(&scope.owner.tenant, &scope.profile, None);
            &found.await.map_err(failure)?
        };
        let found = tools.iter().find(|tool| tool.definition.name == name);
        found.cloned().ok_or_else(|| {
            let callable = tools.iter().filter(|tool| tool.is_callable_from_code());
            UnknownTool.because(msg!(
                "tool-unknown",
                name,
                name2 = in_words(callable.map(|tool| &tool.definition.name))
            ))
        })
    }
}

impl Runs {
    pub(super) async fn call_directly(&self, plan: &Plan, call: &Admitted<Call>) -> Ending {
        let (started, live) = (Instant::now(), &plan.live);
        let outcome = live.cancel.run_until_cancelled(self.invoke(call, live));
        Ending::Called(outcome.await, started.elapsed())
    }

    /// It is never repeated, whatever goes wrong.
    async fn invoke(
        &self,
        admitted: &Admitted<Call>,
        live: &LiveRun,
    ) -> Result<String, ToolFailure> {
        let (scope, tool) = (admitted.scope(), &admitted.tool);
        let name = &tool.definition.name;
        let call = ToolCall {
            id: admitted.id.clone(),
            name: name.clone(),
            arguments: admitted.arguments.clone(),
            owner: scope.owner.clone(),
            conversation: scope.conversation.clone(),
            run_id: scope.run_id(),
            session_id: scope.session_id(),
            key_id: scope.caller.key_id.clone(),
        };
        let rules = &scope.profile.tools;
        let timeout = rules.timeout_for(&tool.definition);
        let max_bytes = rules.max_result_kib as usize * 1024;
        let calling = async {
            match &tool.backend {
                Some(backend) => self.tools.call_backend(backend, &call, max_bytes).await,
                None => (live.ask_caller(call).await).map_err(|message| Failed.because(message)),
            }
        };
        match tokio::time::timeout(timeout, calling).await {
            Err(_) => {
                Err(Timeout.because(msg!("tool-timeout", name, seconds = timeout.as_secs_f64())))
            }
            Ok(Ok(value)) if value.len() > max_bytes => {
                Err(Limit.because(msg!("tool-result-size", name, kib = rules.max_result_kib)))
            }
            Ok(outcome) => outcome.map_err(|mut failure| {
                let cut =
                    |text: &str| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
                failure.message = failure.message.edited(cut);
                failure
            }),
        }
    }
}

fn failure(error: Error) -> ToolFailure {
    let message = msg!("tool-not-called", error);
    match error {
        Error::Call(failure) => failure,
        Error::Denied(reason) => ToolFailure {
            reason,
            ..Denied.because(message)
        },
        Error::Undecided => Denied.because(message),
        Error::Busy(_) => Limit.because(message),
        _ => Failed.because(message),
    }
}

pub(super) fn status_of(failure: &ToolFailure) -> Status {
    match failure.kind {
        Denied | UnknownTool | InvalidArguments => Status::Rejected,
        Limit => Status::LimitExceeded,
        Timeout => Status::Timeout,
        Failed => Status::Error,
    }
}

//! One run's calls: count, find, validate, ask, audit, call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use fumehood_engine::{Fittings, Tools};
use fumehood_policy::in_words;
use fumehood_types::ToolFailureKind::{
    Denied, Failed, InvalidArguments, Limit, Timeout, UnknownTool,
};
use fumehood_types::{Action, AuditEntry, AuditedCall, CallId, Status, ToolCall, ToolFailure};
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{HostTool, MAX_NAME_BYTES, arguments};
use crate::artifacts::Checker;
use crate::runs::{LiveRun, Plan};
use crate::{Error, Service, sha256};

const MAX_AUDITED_BYTES: usize = 16 * 1024;
const MAX_MESSAGE_BYTES: usize = 4096;

pub(crate) struct Toolbox<'a> {
    service: &'a Arc<Service>,
    plan: &'a Plan,
    live: &'a LiveRun,
    fittings: Fittings,
    count: AtomicU32,
    checker: Mutex<Checker<'a>>,
}

impl Tools for Toolbox<'_> {
    fn max_argument_bytes(&self) -> usize {
        self.plan.scope.profile.tools.max_argument_kib as usize * 1024
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'_, Result<String, ToolFailure>> {
        Box::pin(async move { self.audited_call(&name, &arguments).await })
    }
}

impl<'a> Toolbox<'a> {
    pub fn new(
        service: &'a Arc<Service>,
        plan: &'a Plan,
        live: &'a LiveRun,
        fittings: Fittings,
    ) -> Self {
        Self {
            service,
            plan,
            live,
            fittings,
            count: AtomicU32::new(0),
            checker: Mutex::new(Checker::new(&service.engine)),
        }
    }

    async fn audited_call(&self, name: &str, text: &str) -> Result<String, ToolFailure> {
        let most = self.plan.scope.profile.tools.max_calls;
        // Refused calls count too, which bounds what a run can add to the audit log.
        if self
            .count
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| {
                (count < most).then_some(count + 1)
            })
            .is_err()
        {
            return Err(Limit.because(format!(
                "A run may make at most {most} tool calls (tools.max_calls)."
            )));
        }
        let (id, name) = (
            CallId::generate(),
            &name[..name.floor_char_boundary(MAX_NAME_BYTES + 1)],
        );
        let tool = self.find(name).await;
        let mut entry = self.plan.scope.entry(Action::ToolCall);
        let recorded = self.plan.mask(text);
        entry.details.call = Some(AuditedCall {
            id: id.clone(),
            tool: name.to_owned(),
            risk: tool.as_ref().ok().and_then(|tool| tool.definition.risk),
        });
        entry.details.code_sha256 = Some(sha256(&recorded));
        entry.code = Some(recorded[..recorded.floor_char_boundary(MAX_AUDITED_BYTES)].to_owned());
        let record = Record::begin(self.service, entry).await.map_err(failure)?;
        let outcome = async {
            let tool = tool?;
            let arguments = self.admit(&tool, text).await?;
            self.service
                .invoke(self.plan, self.live, &tool, id, arguments)
                .await
        }
        .await;
        record.end(outcome.as_ref().err()).await;
        outcome
    }

    async fn find(&self, name: &str) -> Result<HostTool, ToolFailure> {
        let scope = &self.plan.scope;
        let tools = match &self.plan.tools {
            Some(fixed) => fixed,
            None => &self
                .service
                .find_tools(&scope.owner.tenant, &scope.profile, None)
                .await
                .map_err(failure)?,
        };
        match tools.iter().find(|tool| tool.definition.name == name) {
            Some(tool) if tool.is_callable_from_code() => Ok(tool.clone()),
            Some(_) => Err(Denied.because(format!("{name} is irreversible, so code cannot call it. Call it directly, as a tool of its own."))),
            None => {
                let known = tools.iter().filter(|tool| tool.is_callable_from_code()).map(|tool| &tool.definition.name);
                Err(UnknownTool.because(format!("There is no tool named {name:?}. This run can call: {}.", in_words(known))))
            }
        }
    }

    async fn admit(&self, tool: &HostTool, text: &str) -> Result<Value, ToolFailure> {
        let (service, scope) = (self.service, &self.plan.scope);
        let arguments = arguments::parse(text, &scope.profile.tools)?;
        service
            .validate_arguments(
                &mut *self.checker.lock().await,
                &tool.definition,
                &arguments,
            )
            .await
            .map_err(failure)??;
        let rules = &scope.profile.approvals;
        let is_beside_unseen_code = self
            .plan
            .place
            .as_ref()
            .is_some_and(|(session, _)| session.has_unseen_code());
        if rules.asks_for_each_call(is_beside_unseen_code) && rules.asks_about(&tool.definition) {
            service
                .seek_approval(
                    scope,
                    service.subject_of_call(tool, &arguments),
                    Some(&self.fittings),
                )
                .await
                .map_err(failure)?;
        }
        Ok(arguments)
    }
}

impl Service {
    /// Makes a call that has passed every check. It is never repeated, whatever goes wrong.
    pub(super) async fn invoke(
        &self,
        plan: &Plan,
        live: &LiveRun,
        tool: &HostTool,
        id: CallId,
        arguments: Value,
    ) -> Result<String, ToolFailure> {
        let (scope, name) = (&plan.scope, &tool.definition.name);
        let call = ToolCall {
            id,
            name: name.clone(),
            arguments,
            owner: scope.owner.clone(),
            conversation: scope.conversation.clone(),
            run_id: scope.run_id.clone(),
            session_id: scope.session_id.clone(),
            key_id: scope.caller.key_id.clone(),
        };
        let rules = &scope.profile.tools;
        let (patience, max_bytes) = (
            rules.timeout_for(&tool.definition),
            rules.max_result_kib as usize * 1024,
        );
        let calling = async {
            match &tool.backend {
                Some(backend) => self.call_backend(backend, &call, max_bytes).await,
                None => live
                    .ask_caller(call)
                    .await
                    .map_err(|message| Failed.because(message)),
            }
        };
        match tokio::time::timeout(patience, calling).await {
            Err(_) => Err(Timeout.because(format!(
                "{name} did not answer within {} s. It may still have had its effect.",
                patience.as_secs_f64()
            ))),
            Ok(Ok(value)) if value.len() > max_bytes => Err(Limit.because(format!(
                "The result of {name} is larger than the limit of {} KiB (tools.max_result_kib).",
                rules.max_result_kib
            ))),
            Ok(outcome) => outcome.map_err(|mut failure| {
                failure
                    .message
                    .truncate(failure.message.floor_char_boundary(MAX_MESSAGE_BYTES));
                failure
            }),
        }
    }
}

fn failure(error: Error) -> ToolFailure {
    let message = format!("The call was not made: {error}.");
    match error {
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

/// A call's audit entry, stored before the call is made. Dropping it records a cancelled call.
struct Record {
    service: Arc<Service>,
    entry: Option<AuditEntry>,
    started: Instant,
}

impl Record {
    async fn begin(service: &Arc<Service>, mut entry: AuditEntry) -> Result<Self, Error> {
        entry.status = Some(Status::Running);
        let record = Self {
            service: Arc::clone(service),
            entry: Some(entry),
            started: Instant::now(),
        };
        if let Some(entry) = &record.entry {
            service.store.add_audit_entry(entry).await?;
        }
        Ok(record)
    }

    async fn end(mut self, failure: Option<&ToolFailure>) {
        if let Some(entry) = &mut self.entry {
            entry.status = Some(failure.map_or(Status::Success, status_of));
            entry.details.duration_ms = self.started.elapsed().as_millis().try_into().ok();
            // Other messages may quote the arguments or the tool's data.
            entry.details.reason = failure
                .filter(|failure| !matches!(failure.kind, Failed | InvalidArguments))
                .map(|failure| failure.message.clone());
            self.service.complete_entry(entry).await;
        }
        self.entry = None;
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if let (Some(mut entry), Ok(runtime)) =
            (self.entry.take(), tokio::runtime::Handle::try_current())
        {
            entry.status = entry
                .status
                .filter(|status| status.is_finished())
                .or(Some(Status::Cancelled));
            let service = Arc::clone(&self.service);
            self.service.tasks.spawn_on(
                async move { service.complete_entry(&entry).await },
                &runtime,
            );
        }
    }
}

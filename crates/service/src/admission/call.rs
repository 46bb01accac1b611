//! A call of a host tool, by code or by a model itself.

use std::sync::Arc;

use fumehood_types::ToolFailureKind::Denied;
use fumehood_types::{AuditEntry, AuditedCall, CallId, Subject, msg};
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::Mutex;

use super::{Admission, Ruling, Work};
use crate::Error;
use crate::checks::Checker;
use crate::scope::Scope;
use crate::tools::HostTool;

pub(crate) struct Call {
    pub id: CallId,
    pub tool: HostTool,
    /// Parsed once, so that the schema, the approver and the tool all get the same value.
    pub arguments: Value,
    /// What checks all the calls of one run's code. `None` for a direct call.
    pub checker: Option<Arc<Mutex<Checker>>>,
}

impl Call {
    pub fn audited(&self) -> AuditedCall {
        AuditedCall {
            id: self.id.clone(),
            tool: self.tool.definition.name.clone(),
            risk: self.tool.definition.risk,
        }
    }
}

impl Work for Call {
    fn judge<'a>(
        &'a mut self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Ruling, Error>> {
        Box::pin(async move {
            let (tool, rules) = (&self.tool.definition, &scope.profile.approvals);
            let is_direct = self.checker.is_none();
            if !is_direct && !self.tool.is_callable_from_code() {
                let name = &tool.name;
                return Err(Error::Call(Denied.because(msg!("tool-irreversible", name))));
            }
            let checker = self.checker.as_deref();
            (gate.checks.check_arguments(checker, tool, &self.arguments)).await?;
            let is_beside_unseen_code = scope.session.iter().any(|it| it.has_unseen_code());
            let is_asked_alone = is_direct || rules.asks_for_each_call(is_beside_unseen_code);
            Ok(if is_asked_alone && rules.asks_about(tool) {
                Ruling::Ask
            } else {
                Ruling::Allow
            })
        })
    }

    fn subject<'a>(
        &'a self,
        gate: &'a Admission,
        _: &'a Scope,
    ) -> BoxFuture<'a, Result<Subject, Error>> {
        let tool = &self.tool.definition;
        Box::pin(std::future::ready(Ok(Subject::ToolCall {
            tool: tool.name.clone(),
            description: tool.description.clone(),
            risk: tool.risk,
            arguments: self.arguments.clone(),
            definition_sha256: self.tool.digest(&gate.access),
        })))
    }

    /// A call is on record before its tool is even looked up.
    fn refusal_entry(&self, _: &Scope) -> Option<AuditEntry> {
        None
    }
}

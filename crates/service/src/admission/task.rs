//! What can be recorded as a run: code, or a direct call of a tool.

use fumehood_types::{AuditEntry, Subject};
use futures_util::future::BoxFuture;

use super::{Admission, Admitted, Call, Code, Ruling, Work};
use crate::Error;
use crate::scope::Scope;

pub(crate) enum Task {
    Code(Box<Code>),
    Call(Box<Call>),
}

pub(crate) enum AdmittedTask {
    Code(Box<Admitted<Code>>),
    Call(Box<Admitted<Call>>),
}

impl Task {
    fn work(&self) -> &dyn Work {
        match self {
            Self::Code(code) => &**code,
            Self::Call(call) => &**call,
        }
    }
}

impl Work for Task {
    fn judge<'a>(
        &'a mut self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Ruling, Error>> {
        match self {
            Self::Code(code) => code.judge(gate, scope),
            Self::Call(call) => call.judge(gate, scope),
        }
    }

    fn subject<'a>(
        &'a self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Subject, Error>> {
        self.work().subject(gate, scope)
    }

    /// A run's entry is stored with its record.
    fn refusal_entry(&self, _: &Scope) -> Option<AuditEntry> {
        None
    }

    fn leaves_unseen_code(&self, was_shown: bool) -> bool {
        self.work().leaves_unseen_code(was_shown)
    }
}

impl From<Admitted<Task>> for AdmittedTask {
    fn from(task: Admitted<Task>) -> Self {
        let (scope, was_shown) = (task.scope, task.was_shown);
        match task.work {
            Task::Code(code) => Self::Code(Box::new(Admitted {
                scope,
                work: *code,
                was_shown,
            })),
            Task::Call(call) => Self::Call(Box::new(Admitted {
                scope,
                work: *call,
                was_shown,
            })),
        }
    }
}

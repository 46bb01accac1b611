//! The one gate: policy, review, approval, audit. Whatever runs code, installs a package or calls
//! a tool takes an [`Admitted`], and only this module can make one.

mod call;
mod code;
mod task;

use std::sync::Arc;

use fumehood_engine::SandboxHandle;
use fumehood_store::Store;
use fumehood_types::{
    Approval, AuditEntry, Finding, Message, Status, Subject, ToMessage, err, msg,
};
use futures_util::future::{BoxFuture, OptionFuture};

pub(crate) use self::call::Call;
pub(crate) use self::code::{Code, CodeKind, Launch, summarize_findings};
pub(crate) use self::task::{AdmittedTask, Task};
use crate::Error;
use crate::access::Access;
use crate::approvals::{Approvals, Pending, client_left};
use crate::checks::Checks;
use crate::redaction::mask_secrets;
use crate::scope::{RunScope, Scope};

pub(crate) struct Admission {
    pub store: Arc<Store>,
    pub access: Arc<Access>,
    pub approvals: Arc<Approvals>,
    pub checks: Arc<Checks>,
}

/// What the gate asks of each kind of work.
pub(crate) trait Work: Send + Sync {
    /// Applies the profile as it is now. An error is a refusal.
    fn judge<'a>(
        &'a mut self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Ruling, Error>>;

    /// What an approver is shown. The same work must always give the same.
    fn subject<'a>(
        &'a self,
        gate: &'a Admission,
        scope: &'a Scope,
    ) -> BoxFuture<'a, Result<Subject, Error>>;

    /// The audit entry for its refusal, unless it is on record already.
    fn refusal_entry(&self, scope: &Scope) -> Option<AuditEntry>;

    /// Whether it leaves code in its session that no approver saw.
    fn leaves_unseen_code(&self, _was_shown: bool) -> bool {
        false
    }
}

pub(crate) enum Ruling {
    Allow,
    Ask,
    /// The review has findings.
    Refuse(Vec<Finding>),
}

/// Work that has been judged, and may still need a person's decision.
pub(crate) struct Application<W> {
    scope: Scope,
    work: W,
    ruling: Ruling,
    /// `None` if nobody is to be asked.
    request: Option<Pending>,
}

pub(crate) struct Admitted<W> {
    scope: Scope,
    work: W,
    was_shown: bool,
}

impl Admission {
    /// Every kind of work comes through here. `earlier` is the request of an instance that has
    /// ended, which holds only for what was shown then.
    pub async fn admit<W: Work>(
        &self,
        scope: &Scope,
        mut work: W,
        earlier: Option<&Approval>,
    ) -> Result<Application<W>, Error> {
        let ruling = work.judge(self, scope).await?;
        let request = match (&ruling, earlier) {
            (_, Some(earlier)) => {
                let now = scope.request_for(work.subject(self, scope).await?);
                if matches!(ruling, Ruling::Refuse(_)) || now.digest != earlier.digest {
                    return err!(Conflict, "approval-reach-changed");
                }
                Some(self.approvals.take_over(earlier.clone()))
            }
            (Ruling::Ask, None) => {
                let request = scope.request_for(work.subject(self, scope).await?);
                self.approvals.prepare(&scope.caller, request).await?
            }
            (Ruling::Allow | Ruling::Refuse(_), None) => None,
        };
        Ok(Application {
            scope: scope.clone(),
            work,
            ruling,
            request,
        })
    }

    /// For work whose asker waits, and which therefore ends with this process. `sandbox` is frozen
    /// while a person decides.
    pub fn admit_now<'a, W: Work + 'a>(
        &'a self,
        scope: &'a Scope,
        work: W,
        sandbox: Option<&'a SandboxHandle>,
    ) -> BoxFuture<'a, Result<Admitted<W>, Error>> {
        Box::pin(async move {
            let entry = work.refusal_entry(scope);
            let admitted = async { self.admit(scope, work, None).await?.wait(sandbox).await };
            let admitted = admitted.await;
            if let (Some(entry), Err(error)) = (entry, &admitted) {
                self.audit_failure(scope, entry, error).await?;
            }
            admitted
        })
    }

    pub async fn audit_failure(
        &self,
        scope: &Scope,
        mut entry: AuditEntry,
        error: &Error,
    ) -> Result<(), Error> {
        entry.status = Some(if error.is_refusal() {
            Status::Rejected
        } else {
            Status::Error
        });
        let secrets = scope.session_env().map(|(_, value)| value);
        let reason = error
            .to_message()
            .edited(|text| mask_secrets(text, secrets));
        (entry.details.reason, entry.details.reason_ref) = Message::optional_fields(Some(reason));
        Ok(self.store.add_audit_entry(&entry).await?)
    }
}

impl<W: Work> Application<W> {
    pub fn findings(&self) -> &[Finding] {
        match &self.ruling {
            Ruling::Refuse(findings) => findings,
            Ruling::Allow | Ruling::Ask => &[],
        }
    }

    pub fn request(&self) -> Option<&Approval> {
        self.request.as_ref().map(Pending::approval)
    }

    /// Puts its request before the approvers. With `resume`, that outlives this process.
    pub async fn ask(&mut self, resume: Option<&str>) -> Result<(), Error> {
        match &mut self.request {
            Some(request) => request.ask(&self.scope.caller, resume).await,
            None => Ok(()),
        }
    }

    /// Comes after [`Self::ask`]. `interruption` ends the wait, with the reason.
    pub async fn decided(
        mut self,
        interruption: impl Future<Output = Error> + Send,
    ) -> Result<Admitted<W>, Error> {
        if let Ruling::Refuse(findings) = &self.ruling {
            let summary = summarize_findings(&self.scope.profile.name, findings);
            return Err(Error::StartupFailed(summary));
        }
        if let Some(request) = &mut self.request {
            let interruption = Box::pin(interruption);
            request.verdict(&self.scope.caller, interruption).await?;
        }
        let was_shown = matches!(self.ruling, Ruling::Ask);
        if let Some(session) = &self.scope.session
            && self.work.leaves_unseen_code(was_shown)
        {
            session.note_unseen_code();
        }
        Ok(Admitted {
            scope: self.scope,
            work: self.work,
            was_shown,
        })
    }

    async fn wait(mut self, sandbox: Option<&SandboxHandle>) -> Result<Admitted<W>, Error> {
        let Some(id) = self.request().map(|request| request.id.clone()) else {
            return self.decided(std::future::pending()).await;
        };
        let _frozen = sandbox.map(SandboxHandle::freeze);
        self.ask(None).await?;
        let (run, session) = (self.scope.run.clone(), self.scope.session.clone());
        let left = client_left();
        let interruption = async {
            let ended = OptionFuture::from(session.as_ref().map(|it| it.ended.cancelled()));
            tokio::select! {
                () = left.cancelled() => Error::Conflict(msg!("approval-client-left")),
                Some(()) = ended => Error::NotFound(msg!("session-ended")),
            }
        };
        let Some(run) = run else {
            return self.decided(interruption).await;
        };
        run.set_awaited(Some(id));
        let waiting = Waiting(&*run);
        run.record_progress().await?;
        let admitted = self.decided(interruption).await;
        if matches!(admitted, Err(Error::ShuttingDown)) {
            run.interrupt();
        }
        drop(waiting);
        run.record_progress().await?;
        admitted
    }
}

/// Shows its run as going on again, however the wait ends.
struct Waiting<'a>(&'a dyn RunScope);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.set_awaited(None);
    }
}

impl<W> Admitted<W> {
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Whether a person approved it, now or by a remembered decision.
    pub fn was_shown(&self) -> bool {
        self.was_shown
    }
}

/// Only to read, so that what executes is what was judged.
impl<W> std::ops::Deref for Admitted<W> {
    type Target = W;

    fn deref(&self) -> &W {
        &self.work
    }
}

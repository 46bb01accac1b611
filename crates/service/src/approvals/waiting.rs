//! Asking, and waiting for the answer.

use std::sync::Arc;

use fumehood_engine::Fittings;
use fumehood_types::{Action, Approval, ApprovalStatus, Subject, Timestamp};
use futures_util::future::{BoxFuture, OptionFuture};
use tokio_util::sync::CancellationToken;

use super::POLL_EVERY;
use super::deciding::{as_remembered, close, entry_of, expire_overdue};
use crate::scope::Scope;
use crate::{Caller, Error, Service, Share};

const ABANDONED: &str = "what asked for it has ended";

tokio::task_local! {
    static CLIENT_LEFT: CancellationToken;
}

/// Runs a client's request. Once `left` is cancelled, it waits for no approval, since nobody
/// would hear the outcome. A run has a task of its own, and so goes on.
pub fn while_client_waits<F: Future>(
    left: CancellationToken,
    request: F,
) -> impl Future<Output = F::Output> {
    CLIENT_LEFT.scope(left, request)
}

/// Is cancelled when the client of this task's request hangs up.
pub(crate) fn client_left() -> CancellationToken {
    CLIENT_LEFT.try_with(Clone::clone).unwrap_or_default()
}

/// A stored request that this instance waits for. Dropping it cancels the request.
pub(crate) struct Pending {
    service: Arc<Service>,
    /// Taken once the request needs no more care.
    approval: Option<Approval>,
    _counted: Option<Share>,
}

impl Service {
    /// Returns once `subject` may go ahead, this one time. The sandbox of `fittings` is frozen
    /// meanwhile. Such a request ends with this process, since what asked cannot be resumed.
    pub(crate) fn seek_approval<'a>(
        self: &'a Arc<Self>,
        scope: &'a Scope,
        subject: Subject,
        fittings: Option<&'a Fittings>,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let Some((approval, share)) = self.prepare_request(scope, subject).await? else {
                return Ok(());
            };
            let _frozen = fittings.map(Fittings::freeze);
            let id = approval.id.clone();
            let pending = self.ask(&scope.caller, approval, share, None).await?;
            let run = scope
                .run_id
                .as_ref()
                .and_then(|id| self.live_runs.lock().get(id).cloned());
            let session = scope
                .session_id
                .as_ref()
                .and_then(|id| self.sessions.lock().get(id).cloned());
            let waiting = run.as_ref().map(|run| run.wait_for_approval(id));
            self.record_progress(run.as_deref()).await?;
            let left = client_left();
            let outcome = tokio::select! {
                () = left.cancelled() => Err(Error::Conflict("the client stopped waiting for approval".into())),
                outcome = async { pending.ended().await?; pending.take_verdict(&scope.caller).await } => outcome,
                Some(()) = OptionFuture::from(session.as_ref().map(|session| session.ended.cancelled())) => Err(Error::NotFound("the session has ended".into())),
                () = self.draining.cancelled() => {
                    if let Some(run) = &run {
                        run.interrupt();
                    }
                    Err(Error::ShuttingDown)
                }
            };
            pending.finish().await;
            drop(waiting);
            self.record_progress(run.as_deref()).await?;
            outcome
        })
    }

    /// `None` if a remembered decision covers `subject`, which is then audited.
    pub(crate) async fn prepare_request(
        &self,
        scope: &Scope,
        subject: Subject,
    ) -> Result<Option<(Approval, Share)>, Error> {
        let approval = scope.request_for(subject);
        if let Some(remembered) = self.store.remembered_for(&approval).await? {
            let (_, mut entry) = as_remembered(&approval, &remembered);
            entry.asked_at = scope.caller.asked_at;
            self.store.add_audit_entry(&entry).await?;
            return Ok(None);
        }
        Ok(Some((
            approval,
            self.allowances.approvals.take(&scope.owner.tenant)?,
        )))
    }

    /// With `resume`, the request outlives this process.
    pub(crate) async fn ask(
        self: &Arc<Self>,
        caller: &Caller,
        approval: Approval,
        share: Share,
        resume: Option<&str>,
    ) -> Result<Pending, Error> {
        let entry = entry_of(caller, Action::ApprovalRequested, &approval, None);
        let pending = Pending::new(self, approval, Some(share));
        self.store
            .add_approval(
                pending.approval(),
                Some(self.host.instance()),
                resume,
                &entry,
            )
            .await?;
        self.approvals_changed.notify_waiters();
        Ok(pending)
    }

    /// Cancels a request if it is still pending, and lets go of it.
    pub(crate) async fn withdraw(
        &self,
        approval: &Approval,
        instance: &str,
        reason: &str,
    ) -> Result<(), Error> {
        close(
            &self.store,
            &Caller::system(),
            approval,
            ApprovalStatus::Cancelled,
            Some(reason),
        )
        .await?;
        self.store.use_approval(&approval.id, instance).await?;
        self.approvals_changed.notify_waiters();
        Ok(())
    }

    async fn abandon(&self, approval: &Approval) {
        // The request then stays until it expires, and nothing acts on a decision.
        if let Err(error) = self
            .withdraw(approval, self.host.instance(), ABANDONED)
            .await
        {
            tracing::warn!(%error, approval = approval.id.as_str(), "could not cancel a request");
        }
    }
}

impl Pending {
    pub(crate) fn new(service: &Arc<Service>, approval: Approval, share: Option<Share>) -> Self {
        Self {
            service: Arc::clone(service),
            approval: Some(approval),
            _counted: share,
        }
    }

    fn approval(&self) -> &Approval {
        self.approval.as_ref().expect("taken only when this ends")
    }

    /// Waits until the request is no longer pending.
    pub async fn ended(&self) -> Result<(), Error> {
        let (service, Approval { id, expires_at, .. }) = (&self.service, self.approval());
        let store = &service.store;
        loop {
            let changed = service.approvals_changed.notified();
            let is_pending = || async {
                if Timestamp::now() >= *expires_at {
                    expire_overdue(store).await?;
                }
                Ok(store.is_approval_pending(id).await?)
            };
            if !self.patiently(is_pending).await? {
                return Ok(());
            }
            let _ = tokio::time::timeout(POLL_EVERY, changed).await;
        }
    }

    /// Repeats `ask`, so that the request outlasts any absence of the database that the lease does.
    async fn patiently<T, Answer: Future<Output = Result<T, Error>>>(
        &self,
        ask: impl Fn() -> Answer,
    ) -> Result<T, Error> {
        loop {
            match ask().await {
                Err(Error::Unavailable(_)) if self.service.require_lease().is_ok() => {}
                answer => return answer,
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    /// Succeeds at most once for a request, and only after that is on record.
    pub async fn take_verdict(&self, asker: &Caller) -> Result<(), Error> {
        let (service, store, id) = (&self.service, &self.service.store, &self.approval().id);
        let decided = self
            .patiently(|| async { Ok(store.approval(id).await?) })
            .await?;
        // Not repeated: the first try may have used it.
        let is_ours = store.use_approval(id, service.host.instance()).await?;
        match decided
            .filter(|_| is_ours)
            .map(|decided| (decided.status, decided.reason))
        {
            Some((ApprovalStatus::Approved, _)) => {
                match self
                    .patiently(|| service.caller_with_id(&asker.key_id))
                    .await
                {
                    Err(Error::Unauthorized) => Err(Error::Forbidden(
                        "the key that asked for it was revoked meanwhile".into(),
                    )),
                    found => found.map(drop),
                }
            }
            Some((ApprovalStatus::Denied, reason)) => Err(Error::Denied(reason)),
            Some((ApprovalStatus::Expired, _)) => Err(Error::Undecided),
            _ => Err(Error::Conflict(
                "the request for approval was cancelled".into(),
            )),
        }
    }

    /// Like dropping it, but returns only once the request has ended.
    pub async fn finish(mut self) {
        self.service.abandon(self.approval()).await;
        self.approval = None;
    }

    /// Leaves the request for the next instance.
    pub fn hand_over(mut self) {
        self.approval = None;
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(approval), Ok(runtime)) =
            (self.approval.take(), tokio::runtime::Handle::try_current())
        {
            let service = Arc::clone(&self.service);
            self.service
                .tasks
                .spawn_on(async move { service.abandon(&approval).await }, &runtime);
        }
    }
}

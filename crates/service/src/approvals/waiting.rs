//! Asking, and waiting for the answer.

use std::sync::Arc;

use fumehood_types::{Action, Approval, ApprovalStatus, Message, Timestamp, err, msg};
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::deciding::{as_remembered, close, entry_of, expire_overdue};
use super::{Approvals, POLL_EVERY};
use crate::{Caller, Error, Share};

const ABANDONED: Message = msg!("approval-abandoned");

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

/// A request that this instance waits for. Dropping it cancels the request.
pub(crate) struct Pending {
    approvals: Arc<Approvals>,
    approval: Arc<Approval>,
    /// From when it is stored until it needs no more care.
    is_open: bool,
    /// Whether it outlives this process.
    is_resumable: bool,
    _counted: Option<Share>,
}

impl Approvals {
    /// `None` if a remembered decision covers it, which is then audited.
    pub(crate) async fn prepare(
        self: &Arc<Self>,
        asker: &Caller,
        approval: Approval,
    ) -> Result<Option<Pending>, Error> {
        if let Some(remembered) = self.store.remembered_for(&approval).await? {
            let (_, mut entry) = as_remembered(&approval, &remembered);
            entry.asked_at = asker.asked_at;
            self.store.add_audit_entry(&entry).await?;
            return Ok(None);
        }
        Ok(Some(Pending {
            _counted: Some(self.allowances.approvals.take(&approval.owner.tenant)?),
            approvals: Arc::clone(self),
            approval: Arc::new(approval),
            is_open: false,
            is_resumable: false,
        }))
    }

    /// For one that another instance stored.
    pub(crate) fn take_over(self: &Arc<Self>, approval: Approval) -> Pending {
        Pending {
            _counted: self.allowances.approvals.take(&approval.owner.tenant).ok(),
            approvals: Arc::clone(self),
            approval: Arc::new(approval),
            is_open: true,
            is_resumable: true,
        }
    }

    /// Cancels a request if it is still pending, and lets go of it.
    pub(crate) fn withdraw<'a>(
        &'a self,
        approval: &'a Approval,
        instance: &'a str,
        reason: Message,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let (system, status) = (Caller::system(), ApprovalStatus::Cancelled);
            close(&self.store, &system, approval, status, Some(reason)).await?;
            self.store.use_approval(&approval.id, instance).await?;
            self.changed.notify_waiters();
            Ok(())
        })
    }

    async fn abandon(&self, approval: &Approval) {
        let withdrawn = self.withdraw(approval, self.cluster.instance(), ABANDONED);
        // The request then stays until it expires, and nothing acts on a decision.
        if let Err(error) = withdrawn.await {
            tracing::warn!(%error, approval = approval.id.as_str(), "could not cancel a request");
        }
    }
}

impl Pending {
    pub fn approval(&self) -> &Approval {
        &self.approval
    }

    /// Stores it. With `resume`, it outlives this process.
    pub async fn ask(&mut self, asker: &Caller, resume: Option<&str>) -> Result<(), Error> {
        self.is_open = true;
        self.is_resumable = resume.is_some();
        let (approvals, approval) = (&self.approvals, &*self.approval);
        let entry = entry_of(asker, Action::ApprovalRequested, approval, None);
        let holder = Some(approvals.cluster.instance());
        (approvals
            .store
            .add_approval(approval, holder, resume, &entry))
        .await?;
        approvals.changed.notify_waiters();
        Ok(())
    }

    /// Succeeds at most once for a request, and only after that is on record. A server that stops
    /// first leaves a resumable request for the next one.
    pub fn verdict<'a>(
        &'a mut self,
        asker: &'a Caller,
        interruption: BoxFuture<'a, Error>,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            // Only the wait is raced, so that a decision is never used up and then lost.
            let waited = tokio::select! {
                biased;
                () = self.approvals.shutdown.draining.cancelled() => Err(Error::ShuttingDown),
                error = interruption => Err(error),
                decided = self.until_decided() => decided,
            };
            let verdict = match waited {
                Ok(()) => self.take_verdict(asker).await,
                Err(Error::ShuttingDown) if self.is_resumable => {
                    self.is_open = false;
                    waited
                }
                failed => failed,
            };
            self.finish().await;
            verdict
        })
    }

    /// Like dropping it, but returns only once the request has ended.
    pub async fn finish(&mut self) {
        if self.is_open {
            self.approvals.abandon(&self.approval).await;
            self.is_open = false;
        }
    }

    async fn until_decided(&self) -> Result<(), Error> {
        let Approval { id, expires_at, .. } = self.approval();
        let store = &self.approvals.store;
        loop {
            let changed = self.approvals.changed.notified();
            let is_pending = || async {
                if Timestamp::now() >= *expires_at {
                    expire_overdue(store).await?;
                }
                Ok(store.is_approval_pending(id).await?)
            };
            if !self.retry(is_pending).await? {
                return Ok(());
            }
            let _ = tokio::time::timeout(POLL_EVERY, changed).await;
        }
    }

    /// Repeats `ask`, so that the request outlasts any absence of the database that the lease does.
    async fn retry<T, Answer: Future<Output = Result<T, Error>>>(
        &self,
        ask: impl Fn() -> Answer,
    ) -> Result<T, Error> {
        loop {
            match ask().await {
                Err(Error::Unavailable(_)) if self.approvals.cluster.require_lease().is_ok() => {}
                answer => return answer,
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    async fn take_verdict(&self, asker: &Caller) -> Result<(), Error> {
        let (approvals, id) = (&self.approvals, &self.approval.id);
        let store = &approvals.store;
        let decided = self.retry(|| async { Ok(store.approval(id).await?) });
        let decided = decided.await?;
        // Not repeated: the first try may have used it.
        let is_ours = store.use_approval(id, approvals.cluster.instance()).await?;
        match decided.filter(|_| is_ours).map(|it| (it.status, it.reason)) {
            Some((ApprovalStatus::Approved, _)) => {
                let key = self.retry(|| approvals.access.caller_with_id(&asker.key_id));
                match key.await {
                    Err(Error::Unauthorized) => err!(Forbidden, "approval-key-revoked"),
                    found => found.map(drop),
                }
            }
            Some((ApprovalStatus::Denied, reason)) => Err(Error::Denied(reason)),
            Some((ApprovalStatus::Expired, _)) => Err(Error::Undecided),
            _ => err!(Conflict, "approval-cancelled"),
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.is_open {
            let (approvals, approval) = (Arc::clone(&self.approvals), Arc::clone(&self.approval));
            let abandoning = async move { approvals.abandon(&approval).await };
            self.approvals.shutdown.clean_up(abandoning);
        }
    }
}

//! One mechanism for everything that needs a person's consent.

pub mod deciding;
mod held_files;
mod recovery;
mod shown;
mod subjects;
mod waiting;

use std::time::Duration;

use fumehood_store::{ApprovalFilter, Paging};
use fumehood_types::{Approval, Page, Remembered, Role};

pub use self::deciding::DecisionRequest;
pub use self::shown::shown;
pub(crate) use self::subjects::ShownCode;
pub use self::waiting::while_client_waits;
pub(crate) use self::waiting::{Pending, client_left};
use crate::{Caller, Error, Service};

/// How soon a decision is noticed when another process made it.
pub(crate) const POLL_EVERY: Duration = Duration::from_millis(250);

impl Caller {
    /// An approver acts for the whole tenant, unless bound to a user.
    fn approver_filter(&self, filter: &ApprovalFilter) -> Result<ApprovalFilter, Error> {
        Ok(ApprovalFilter {
            user: self.oversee(Role::Approve, filter.user.as_deref())?,
            tenant: Some(self.tenant.clone()),
            ..filter.clone()
        })
    }
}

impl Service {
    pub async fn approvals(
        &self,
        caller: &Caller,
        filter: &ApprovalFilter,
        paging: &Paging,
    ) -> Result<Page<Approval>, Error> {
        Ok(self
            .store
            .approvals(&caller.approver_filter(filter)?, paging)
            .await?)
    }

    /// The one to decide now, waiting up to `patience` for there to be one.
    pub async fn next_approval(
        &self,
        caller: &Caller,
        filter: &ApprovalFilter,
        patience: Duration,
    ) -> Result<Option<Approval>, Error> {
        self.next_pending(&caller.approver_filter(filter)?, patience)
            .await
    }

    /// `filter` must name the tenant.
    pub(crate) async fn next_pending(
        &self,
        filter: &ApprovalFilter,
        patience: Duration,
    ) -> Result<Option<Approval>, Error> {
        let started = tokio::time::Instant::now();
        loop {
            let changed = self.approvals_changed.notified();
            let (next, left) = (
                self.store.next_approval(filter).await?,
                patience.saturating_sub(started.elapsed()),
            );
            if next.is_some() || left.is_zero() || self.is_draining() {
                return Ok(next);
            }
            let _ = tokio::time::timeout(left.min(POLL_EVERY), changed).await;
        }
    }

    /// For an approver, or for the owner of what waits.
    pub async fn approval(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Approval, Error> {
        if caller.may_approve() {
            return deciding::find(&self.store, caller, user, id).await;
        }
        let owner = caller.act_for(user)?;
        let approval = deciding::find(&self.store, caller, user, id).await?;
        if approval.owner == owner {
            Ok(approval)
        } else {
            Err(deciding::missing(id))
        }
    }

    pub async fn decide(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
        request: DecisionRequest,
    ) -> Result<Approval, Error> {
        let decided = deciding::decide(&self.store, caller, user, id, request).await;
        self.approvals_changed.notify_waiters();
        decided
    }

    pub async fn remembered_approvals(
        &self,
        caller: &Caller,
        filter: &ApprovalFilter,
        paging: &Paging,
    ) -> Result<Page<Remembered>, Error> {
        Ok(self
            .store
            .remembered(&caller.approver_filter(filter)?, paging)
            .await?)
    }

    pub async fn revoke_remembered(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<(), Error> {
        deciding::revoke(&self.store, caller, user, id).await
    }
}

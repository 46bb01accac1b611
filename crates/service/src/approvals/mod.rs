//! One mechanism for everything that needs a person's consent.

pub mod deciding;
mod held_files;
mod recovery;
mod shown;
mod waiting;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use fumehood_store::{ApprovalFilter, Paging, Store};
use fumehood_types::{Approval, ApprovalId, Page, Remembered, Role};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::futures::Notified;

pub use self::deciding::DecisionRequest;
pub use self::shown::shown;
pub use self::waiting::while_client_waits;
pub(crate) use self::waiting::{Pending, client_left};
use crate::access::Access;
use crate::allowance::Allowances;
use crate::cluster::Cluster;
use crate::shutdown::Shutdown;
use crate::{Caller, Error};

/// How soon a decision is noticed when another process made it.
pub(crate) const POLL_EVERY: Duration = Duration::from_millis(250);

pub struct Approvals {
    store: Arc<Store>,
    shutdown: Arc<Shutdown>,
    allowances: Arc<Allowances>,
    cluster: Arc<Cluster>,
    access: Arc<Access>,
    changed: Notify,
    /// Requests that some caller is putting to a person.
    claims: Mutex<HashSet<ApprovalId>>,
}

/// An approver acts for the whole tenant, unless bound to a user.
fn for_approver(caller: &Caller, filter: &ApprovalFilter) -> Result<ApprovalFilter, Error> {
    Ok(ApprovalFilter {
        user: caller.oversee(Role::Approve, filter.user.as_deref())?,
        tenant: Some(caller.tenant.clone()),
        ..filter.clone()
    })
}

impl Approvals {
    pub(crate) fn new(
        store: &Arc<Store>,
        shutdown: &Arc<Shutdown>,
        allowances: &Arc<Allowances>,
        cluster: &Arc<Cluster>,
        access: &Arc<Access>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: Arc::clone(store),
            shutdown: Arc::clone(shutdown),
            allowances: Arc::clone(allowances),
            cluster: Arc::clone(cluster),
            access: Arc::clone(access),
            changed: Notify::new(),
            claims: Mutex::default(),
        })
    }

    /// Completes when this process next makes or ends a request.
    pub fn changed(&self) -> Notified<'_> {
        self.changed.notified()
    }

    /// True for the first caller to ask, until [`Self::unclaim`].
    pub fn claim(&self, id: &ApprovalId) -> bool {
        self.claims.lock().insert(id.clone())
    }

    pub fn unclaim(&self, id: &ApprovalId) {
        self.claims.lock().remove(id);
    }

    /// The one that a conversation waits for now, as its own caller may see it.
    pub async fn next_of(
        &self,
        caller: &Caller,
        user: Option<&str>,
        conversation: Option<&str>,
    ) -> Result<Option<Approval>, Error> {
        let owner = caller.act_for(user)?;
        let filter = ApprovalFilter {
            tenant: Some(owner.tenant),
            user: Some(owner.user.unwrap_or_default()),
            conversation: conversation.map(str::to_owned),
            ..ApprovalFilter::default()
        };
        Ok(self.store.next_approval(&filter).await?)
    }

    pub async fn list(
        &self,
        caller: &Caller,
        filter: &ApprovalFilter,
        paging: &Paging,
    ) -> Result<Page<Approval>, Error> {
        Ok(self
            .store
            .approvals(&for_approver(caller, filter)?, paging)
            .await?)
    }

    /// The one to decide now, waiting up to `timeout` for there to be one.
    pub async fn next(
        &self,
        caller: &Caller,
        filter: &ApprovalFilter,
        timeout: Duration,
    ) -> Result<Option<Approval>, Error> {
        let filter = &for_approver(caller, filter)?;
        let started = tokio::time::Instant::now();
        loop {
            let changed = self.changed.notified();
            let (next, left) = (
                self.store.next_approval(filter).await?,
                timeout.saturating_sub(started.elapsed()),
            );
            if next.is_some() || left.is_zero() || self.shutdown.is_draining() {
                return Ok(next);
            }
            let _ = tokio::time::timeout(left.min(POLL_EVERY), changed).await;
        }
    }

    /// For an approver, or for the owner of what waits.
    pub async fn get(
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
        self.changed.notify_waiters();
        decided
    }

    pub async fn remembered(
        &self,
        caller: &Caller,
        filter: &ApprovalFilter,
        paging: &Paging,
    ) -> Result<Page<Remembered>, Error> {
        Ok(self
            .store
            .remembered(&for_approver(caller, filter)?, paging)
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

//! Whom a sandbox works for, and under which policy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fumehood_engine::LiveTemplate;
use fumehood_policy::Profile;
use fumehood_types::{
    Action, Approval, ApprovalId, ApprovalStatus, AuditEntry, Owner, RunId, SessionId, Subject,
    Timestamp,
};
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::digest::digest;
use crate::{Caller, Error};

#[derive(Clone)]
pub(crate) struct Scope {
    pub caller: Caller,
    pub owner: Owner,
    pub conversation: Option<String>,
    pub session: Option<Arc<SessionScope>>,
    pub run: Option<Arc<dyn RunScope>>,
    pub profile: Arc<Profile>,
    pub template: Arc<LiveTemplate>,
}

/// What the parts below sessions know of one.
pub(crate) struct SessionScope {
    pub id: SessionId,
    pub env: BTreeMap<String, String>,
    pub ended: CancellationToken,
    /// Whether it may hold code that no approver saw, which could act during an approved run.
    pub has_unseen_code: AtomicBool,
}

/// What the parts below runs can ask of one.
pub(crate) trait RunScope: Send + Sync {
    fn id(&self) -> &RunId;

    fn cancellation(&self) -> &CancellationToken;

    /// Cancels it because the server is stopping.
    fn interrupt(&self);

    /// While it awaits an approval, it shows as waiting, and another run may have its slot.
    fn set_awaited(&self, approval: Option<ApprovalId>);

    /// Lends its slot in the queue to others, or takes it back.
    fn stand_aside(&self, is_aside: bool);

    /// Stores its status, so that lists show it.
    fn record_progress(&self) -> BoxFuture<'_, Result<(), Error>>;

    /// The context of a session that it runs in, until it has ended.
    fn context_in_use(&self) -> Option<String>;

    /// Cancels it, and waits until that is on record.
    fn end(&self) -> BoxFuture<'_, ()>;
}

impl Scope {
    pub fn session_id(&self) -> Option<SessionId> {
        self.session.as_ref().map(|session| session.id.clone())
    }

    pub fn run_id(&self) -> Option<RunId> {
        self.run.as_ref().map(|run| run.id().clone())
    }

    pub fn session_env(&self) -> impl Iterator<Item = (&String, &String)> {
        self.session.iter().flat_map(|session| &session.env)
    }

    pub fn entry(&self, action: Action) -> AuditEntry {
        let mut entry = self.caller.entry(action, self.owner.clone());
        entry.conversation.clone_from(&self.conversation);
        entry.session_id = self.session_id();
        entry.run_id = self.run_id();
        entry.details.profile = Some(self.profile.name.clone());
        entry.details.isolation = Some(self.profile.restrictions.isolation);
        entry
    }

    pub fn request_for(&self, subject: Subject) -> Approval {
        let created_at = Timestamp::now();
        Approval {
            id: ApprovalId::generate(),
            status: ApprovalStatus::Pending,
            digest: digest(&subject.without_references()),
            subject,
            needs_confirmation: false,
            owner: self.owner.clone(),
            conversation: self.conversation.clone(),
            run_id: self.run_id(),
            session_id: self.session_id(),
            created_at,
            expires_at: created_at.plus(self.profile.approvals.expire_after),
            decision: None,
            reason: None,
            reason_ref: None,
            decided_by: None,
            decided_at: None,
        }
    }
}

impl SessionScope {
    pub fn note_unseen_code(&self) {
        self.has_unseen_code.store(true, Ordering::Relaxed);
    }

    pub fn has_unseen_code(&self) -> bool {
        self.has_unseen_code.load(Ordering::Relaxed)
    }
}

pub(crate) async fn end_all(runs: &[Arc<dyn RunScope>]) {
    futures_util::future::join_all(runs.iter().map(|run| run.end())).await;
}

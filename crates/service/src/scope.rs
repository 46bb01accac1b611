//! Whom a sandbox works for, and under which policy.

use std::sync::Arc;

use fumehood_engine::LiveTemplate;
use fumehood_policy::Profile;
use fumehood_types::{Action, AuditEntry, Owner, RunId, SessionId};

use crate::Caller;

#[derive(Clone)]
pub(crate) struct Scope {
    pub caller: Caller,
    pub owner: Owner,
    pub conversation: Option<String>,
    pub session_id: Option<SessionId>,
    pub run_id: Option<RunId>,
    pub profile: Arc<Profile>,
    pub template: Arc<LiveTemplate>,
}

impl Scope {
    pub fn entry(&self, action: Action) -> AuditEntry {
        let mut entry = self.caller.entry(action, self.owner.clone());
        entry.conversation.clone_from(&self.conversation);
        entry.session_id.clone_from(&self.session_id);
        entry.run_id.clone_from(&self.run_id);
        entry.details.profile = Some(self.profile.name.clone());
        entry.details.isolation = Some(self.profile.restrictions.isolation);
        entry
    }
}

//! What the adapter remembers of a sandbox between requests. None of it outlives the server.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use fumehood_service::InSession;
use fumehood_types::SessionId;
use parking_lot::Mutex;

use super::metrics::Sample;
use super::watching::Poller;

#[derive(Default)]
pub(super) struct SandboxState {
    /// How many cells each context has been given.
    pub executions: Mutex<HashMap<String, u64>>,
    pub watchers: Mutex<HashMap<String, Poller>>,
    pub samples: Mutex<VecDeque<Sample>>,
}

#[derive(Default)]
pub(super) struct SandboxStates(Mutex<HashMap<SessionId, Arc<SandboxState>>>);

impl SandboxStates {
    pub fn of(self: &Arc<Self>, session: &InSession) -> Arc<SandboxState> {
        let begin = || {
            let all = Arc::downgrade(self);
            let id = session.id().clone();
            let ending = session.ending();
            tokio::spawn(async move {
                ending.cancelled().await;
                if let Some(all) = all.upgrade() {
                    all.0.lock().remove(&id);
                }
            });
            Arc::default()
        };
        let mut all = self.0.lock();
        Arc::clone(all.entry(session.id().clone()).or_insert_with(begin))
    }
}

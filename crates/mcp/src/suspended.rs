//! Calls that wait for their client to come back with a person's answer. Since 2026 the protocol
//! ends a request to ask a question, and the client repeats the request with the answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fumehood_toolkit::{Toolkit, Underway};
use fumehood_types::{Approval, random_token};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

const MAX_SUSPENDED: usize = 1024;
/// A client that gives up between requests has no way to say so.
const ANSWER_TIMEOUT: Duration = Duration::from_mins(15);

#[derive(Default)]
pub(super) struct Suspended(Mutex<HashMap<String, Entry>>);

struct Entry {
    call: Underway,
    asked: Approval,
    _timer: AbortOnDropHandle<()>,
}

impl Suspended {
    pub fn has_room(&self) -> bool {
        self.0.lock().len() < MAX_SUSPENDED
    }

    /// Returns the `requestState`. It names the call, and says nothing that a client could alter.
    pub fn suspend(self: &Arc<Self>, call: Underway, asked: Approval) -> String {
        let state = random_token(32);
        let suspended = Arc::downgrade(self);
        let key = state.clone();
        let timer = tokio::spawn(async move {
            tokio::time::sleep(ANSWER_TIMEOUT).await;
            if let Some(suspended) = suspended.upgrade() {
                suspended.0.lock().remove(&key);
            }
        });
        let entry = Entry {
            call,
            asked,
            _timer: AbortOnDropHandle::new(timer),
        };
        self.0.lock().insert(state.clone(), entry);
        state
    }

    /// Each state works once, and only for the key and the conversation that it was given to.
    pub fn take(&self, state: &str, toolkit: &Toolkit) -> Option<(Underway, Approval)> {
        let mut entries = self.0.lock();
        if !entries.get(state)?.call.is_from(toolkit) {
            return None;
        }
        entries.remove(state).map(|entry| (entry.call, entry.asked))
    }
}

//! One sandbox's way out: its connections, and what it has used of its limits.

use std::sync::Arc;
use std::time::Duration;

use fumehood_policy::network::{Filter, Limit, NetworkRules, Refusal};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::connection::Connection;
use crate::outside::RealNetwork;
use crate::{Outside, Stream, Supervisor, Trust};

/// How long a connection over the limit waits for another to close.
const WAIT_FOR_PLACE: Duration = Duration::from_secs(5);
/// How many may wait so, or be told of the limit. Any more stay in the kernel's backlog.
const MAX_WAITING: usize = 32;
const LONGEST_REFUSAL: Duration = Duration::from_secs(3);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
/// Audit entries for requests that `max_requests` does not count.
const MAX_UNCOUNTED_ENTRIES: u32 = 100;

#[derive(Clone, Copy, Debug)]
pub enum Door {
    Proxy,
    Service,
}

pub struct Gateway {
    pub(crate) rules: NetworkRules,
    pub(crate) trust: Arc<Trust>,
    pub(crate) supervisor: Arc<dyn Supervisor>,
    pub(crate) outside: Arc<dyn Outside>,
    filter: Mutex<Arc<Filter>>,
    places: Semaphore,
    used: Mutex<Used>,
    /// For each door, cancelled while it is closed.
    closed: [Mutex<CancellationToken>; 2],
}

#[derive(Default)]
struct Used {
    requests: u32,
    bytes: u64,
    uncounted_entries: u32,
}

/// Whether the audit log has room for a request that was not counted.
pub(crate) enum AuditRoom {
    Plenty,
    Last,
    None,
}

impl Gateway {
    pub fn new(rules: NetworkRules, trust: Arc<Trust>, supervisor: Arc<dyn Supervisor>) -> Self {
        Self {
            places: Semaphore::new(rules.limits.connections as usize),
            rules,
            trust,
            supervisor,
            outside: Arc::new(RealNetwork),
            filter: Mutex::default(),
            used: Mutex::default(),
            closed: Default::default(),
        }
    }

    /// Puts `outside` in the place of the real network.
    #[must_use]
    pub fn facing(self, outside: Arc<dyn Outside>) -> Self {
        Self { outside, ..self }
    }

    pub fn renew_limits(&self) {
        *self.used.lock() = Used::default();
    }

    /// Closing also ends the connections that exist.
    pub fn set_open(&self, door: Door, is_open: bool) {
        let mut closed = self.closed[door as usize].lock();
        if !is_open {
            closed.cancel();
        } else if closed.is_cancelled() {
            *closed = CancellationToken::new();
        }
    }

    /// Also ends the proxy's connections, which the last filter judged.
    pub fn set_filter(&self, filter: Filter) {
        *self.filter.lock() = Arc::new(filter);
        let mut closed = self.closed[Door::Proxy as usize].lock();
        if !closed.is_cancelled() {
            std::mem::take(&mut *closed).cancel();
        }
    }

    pub(crate) fn filter(&self) -> Arc<Filter> {
        Arc::clone(&self.filter.lock())
    }

    /// Serves until `stop`, and returns once the listener and its connections are closed.
    pub async fn listen(
        self: Arc<Self>,
        listener: TcpListener,
        door: Door,
        stop: CancellationToken,
    ) {
        let most = self.rules.limits.connections as usize + MAX_WAITING;
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < most => match accepted {
                    Ok((stream, _)) => {
                        stream.set_nodelay(true).ok();
                        connections.spawn(Arc::clone(&self).serve(stream, door));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "could not accept a sandbox's connection");
                        sleep(PAUSE_AFTER_ERROR).await;
                    }
                },
            }
        }
        drop(listener);
        connections.shutdown().await;
    }

    /// Serves one connection from the sandbox.
    pub async fn serve(self: Arc<Self>, stream: impl Stream + 'static, door: Door) {
        let closed = self.closed[door as usize].lock().clone();
        let longest_wait = WAIT_FOR_PLACE.min(self.rules.limits.timeout);
        let refusal = if closed.is_cancelled() {
            match door {
                Door::Proxy => Refusal::network_off(),
                Door::Service => Refusal::service_closed(),
            }
        } else if let Ok(_place) = timeout(longest_wait, self.places.acquire()).await {
            let serving = Connection::serve(Arc::clone(&self), Box::new(stream), door, None);
            closed.run_until_cancelled(serving).await;
            return;
        } else {
            self.rules.limits.refusal(Limit::Connections)
        };
        let refusing = Connection::serve(self, Box::new(stream), door, Some(refusal));
        timeout(LONGEST_REFUSAL, refusing).await.ok();
    }

    pub(crate) fn is_full(&self) -> bool {
        self.places.available_permits() == 0
    }

    pub(crate) fn count_request(&self) -> Result<(), Refusal> {
        let limits = &self.rules.limits;
        let mut used = self.used.lock();
        if used.requests >= limits.requests {
            return Err(limits.refusal(Limit::Requests));
        }
        if used.bytes >= limits.transfer_bytes {
            return Err(limits.refusal(Limit::Transfer));
        }
        used.requests += 1;
        Ok(())
    }

    pub(crate) fn uncount_request(&self) {
        let mut used = self.used.lock();
        used.requests = used.requests.saturating_sub(1);
    }

    pub(crate) fn count_bytes(&self, bytes: u64) -> Result<(), Refusal> {
        let mut used = self.used.lock();
        used.bytes += bytes;
        if used.bytes > self.rules.limits.transfer_bytes {
            return Err(self.rules.limits.refusal(Limit::Transfer));
        }
        Ok(())
    }

    pub(crate) fn take_audit_room(&self) -> AuditRoom {
        let mut used = self.used.lock();
        used.uncounted_entries = used.uncounted_entries.saturating_add(1);
        match used.uncounted_entries {
            ..MAX_UNCOUNTED_ENTRIES => AuditRoom::Plenty,
            MAX_UNCOUNTED_ENTRIES => AuditRoom::Last,
            _ => AuditRoom::None,
        }
    }
}

//! Sandboxes made ahead of need, for one tier and one set of fixed limits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fumehood_types::Isolation;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::enclosure::Shape;
use crate::error::blocking;
use crate::runtime::Runtime;
use crate::tier::Tier;
use crate::{Error, Sandbox};

/// Rehearsal spends CPU to save latency, so it waits until no sandbox was taken for this long.
const QUIET: Duration = Duration::from_millis(25);
/// Under gVisor a rehearsal also loads the libraries, which takes seconds.
const QUIET_UNDER_GVISOR: Duration = Duration::from_secs(1);
/// Making a sandbox slows the run that has just taken one, so a well-stocked pool waits this long.
const HEAD_START: Duration = Duration::from_millis(5);
const REHEARSAL_PATIENCE: Duration = Duration::from_mins(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const HEALTH_CHECK_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Pool {
    runtime: Arc<Runtime>,
    tier: Tier,
    shape: Shape,
    /// Rehearsed sandboxes come first.
    ready: Mutex<VecDeque<Sandbox>>,
    last_taken: Mutex<Instant>,
    taken: Notify,
}

impl Pool {
    pub fn new(runtime: Arc<Runtime>, tier: Tier, shape: Shape) -> Self {
        Self {
            runtime,
            tier,
            shape,
            ready: Mutex::default(),
            last_taken: Mutex::new(Instant::now()),
            taken: Notify::new(),
        }
    }

    pub fn serves(&self, tier: Tier, shape: Shape) -> bool {
        (self.tier, self.shape) == (tier, shape)
    }

    pub fn take_ready(&self) -> Option<Sandbox> {
        *self.last_taken.lock() = Instant::now();
        self.taken.notify_one();
        std::iter::from_fn(|| self.ready.lock().pop_front()).find(Sandbox::is_healthy)
    }

    /// A ready sandbox, or else a new one.
    pub async fn take(&self) -> Result<Sandbox, Error> {
        if let Some(sandbox) = self.take_ready() {
            return Ok(sandbox);
        }
        match self.create().await {
            // The jail or the fork server may have died just now, and is replaced on the next try.
            Err(Error::Jail(_) | Error::ForkServer(_)) => {
                sleep(QUIET).await;
                self.create().await
            }
            other => other,
        }
    }

    async fn create(&self) -> Result<Sandbox, Error> {
        let (runtime, tier, shape) = (Arc::clone(&self.runtime), self.tier, self.shape);
        blocking(move || Sandbox::create(&runtime, tier, shape)).await
    }

    /// Keeps `size` sandboxes ready, for ever.
    pub async fn maintain(&self, size: usize) {
        loop {
            let count = self.ready.lock().len();
            if count < size {
                if count > size / 2 {
                    let since_taken = self.last_taken.lock().elapsed();
                    sleep(HEAD_START.saturating_sub(since_taken)).await;
                }
                match self.create().await {
                    Ok(sandbox) => self.ready.lock().push_back(sandbox),
                    Err(error) => {
                        tracing::warn!(%error, "could not prepare a sandbox");
                        sleep(PAUSE_AFTER_FAILURE).await;
                    }
                }
            } else if self
                .ready
                .lock()
                .back()
                .is_some_and(|sandbox| !sandbox.is_rehearsed)
            {
                self.rehearse_when_quiet().await;
            } else if timeout(HEALTH_CHECK_EVERY, self.taken.notified())
                .await
                .is_err()
            {
                self.ready.lock().retain(Sandbox::is_healthy);
            }
        }
    }

    async fn rehearse_when_quiet(&self) {
        let quiet = match self.shape.restrictions.isolation {
            Isolation::Namespaces => QUIET,
            Isolation::Gvisor => QUIET_UNDER_GVISOR,
        };
        let remaining = quiet.saturating_sub(self.last_taken.lock().elapsed());
        if timeout(remaining, self.taken.notified()).await.is_ok() {
            return;
        }
        let Some(mut sandbox) = self.ready.lock().pop_back() else {
            return;
        };
        if timeout(REHEARSAL_PATIENCE, sandbox.rehearse(self.tier)).await == Ok(true) {
            self.ready.lock().push_front(sandbox);
        } else {
            tracing::warn!("a waiting sandbox failed its rehearsal");
            drop(sandbox);
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }
}

//! Sandboxes made ahead of need, for one tier and one set of fixed limits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::backend::Runtime;
use crate::error::blocking;
use crate::fixed_limits::FixedLimits;
use crate::tier::Tier;
use crate::{Error, Sandbox};

/// Rehearsal spends CPU to save latency, so it waits until no sandbox was taken for this long.
const QUIET: Duration = Duration::from_millis(25);
/// Without a warm start a rehearsal also loads the libraries, which takes seconds.
const QUIET_WHEN_COLD: Duration = Duration::from_secs(1);
/// Making a sandbox slows the run that has just taken one, so a well-stocked pool waits this long.
const HEAD_START: Duration = Duration::from_millis(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(2);
const HEALTH_CHECK_EVERY: Duration = Duration::from_secs(5);

pub(crate) struct Pool {
    runtime: Arc<Runtime>,
    tier: Tier,
    fixed: FixedLimits,
    /// Rehearsed sandboxes come first.
    ready: Mutex<VecDeque<Sandbox>>,
    last_taken: Mutex<Instant>,
    taken: Notify,
}

impl Pool {
    pub fn new(runtime: Arc<Runtime>, tier: Tier, fixed: FixedLimits) -> Self {
        Self {
            runtime,
            tier,
            fixed,
            ready: Mutex::default(),
            last_taken: Mutex::new(Instant::now()),
            taken: Notify::new(),
        }
    }

    pub fn serves(&self, tier: Tier, fixed: FixedLimits) -> bool {
        (self.tier, self.fixed) == (tier, fixed)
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
            Err(Error::Backend(_) | Error::ForkServer(_)) => {
                sleep(QUIET).await;
                self.create().await
            }
            other => other,
        }
    }

    async fn create(&self) -> Result<Sandbox, Error> {
        let runtime = Arc::clone(&self.runtime);
        let Self { tier, fixed, .. } = *self;
        blocking(move || Sandbox::create(&runtime, tier, fixed)).await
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
            } else if self.ready.lock().back().is_some_and(|it| !it.is_rehearsed) {
                self.rehearse_when_quiet().await;
            } else if !self.is_taken_within(HEALTH_CHECK_EVERY).await {
                self.ready.lock().retain(Sandbox::is_healthy);
            }
        }
    }

    async fn is_taken_within(&self, time: Duration) -> bool {
        timeout(time, self.taken.notified()).await.is_ok()
    }

    async fn rehearse_when_quiet(&self) {
        let backend = self.runtime.backend(self.fixed.restrictions.isolation);
        let is_warm = backend.has_warm_start();
        let quiet = if is_warm { QUIET } else { QUIET_WHEN_COLD };
        let remaining = quiet.saturating_sub(self.last_taken.lock().elapsed());
        if self.is_taken_within(remaining).await {
            return;
        }
        let Some(mut sandbox) = self.ready.lock().pop_back() else {
            return;
        };
        let missing = if is_warm { Tier::Bare } else { self.tier };
        if sandbox.rehearse(missing).await {
            self.ready.lock().push_front(sandbox);
        } else {
            tracing::warn!("a waiting sandbox failed its rehearsal");
            drop(sandbox);
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }
}

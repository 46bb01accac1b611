//! One piece of work under the meter. Whoever waits for it awaits [`Activity::tick`], the one
//! place where limits are polled.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use fumehood_types::{LimitName, Usage};
use tokio::time::{Sleep, sleep};

use super::throttle::Throttle;
use super::{Meter, milliseconds};

const RUN_PAUSE: Duration = Duration::from_millis(10);
const COMMAND_PAUSE: Duration = Duration::from_millis(25);
const BUSY_PAUSE: Duration = Duration::from_millis(20);
const IDLE_PAUSE: Duration = Duration::from_secs(1);

/// With its timeout. Work that has none has no limit on CPU time either.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    Run(Duration),
    Command(Option<Duration>),
    /// Whatever a session does, also between runs.
    Background,
}

/// What any sample of the sandbox may add to.
#[derive(Default)]
pub(super) struct Account {
    /// The leader of its processes' session.
    pub family: u32,
    pub peak_bytes: AtomicU64,
    pub verdict: OnceLock<LimitName>,
}

pub(crate) struct Activity<'a> {
    meter: &'a Meter,
    account: Arc<Account>,
    work: Work,
    timeout: Option<Duration>,
    pause: Duration,
    timer: Pin<Box<Sleep>>,
    /// Once set, nothing else ends the activity.
    grace_ends: Option<Instant>,
    started: Instant,
    frozen_before: Duration,
    cpu_before: Duration,
    refused_before: u64,
    kills_before: u64,
    /// The sandbox's CPU time at the last tick, and when the workspace was last measured.
    cpu_seen: Duration,
    cpu_measured: Duration,
}

impl Meter {
    pub fn begin(&self, family: u32, work: Work) -> Activity<'_> {
        let (timeout, pause) = match work {
            Work::Run(timeout) => (Some(timeout), RUN_PAUSE),
            Work::Command(timeout) => (timeout, COMMAND_PAUSE),
            Work::Background => (None, BUSY_PAUSE),
        };
        let account = Arc::new(Account {
            family,
            ..Account::default()
        });
        let cpu_time = self.enclosure.usage(u64::MAX).cpu_time;
        let mut state = self.state.lock();
        // Making the sandbox does not count against its share.
        if state.accounts.is_empty() {
            state.cpu_time = state.cpu_time.max(cpu_time);
        }
        state.accounts.retain(|account| account.strong_count() > 0);
        state.accounts.push(Arc::downgrade(&account));
        let cpu_before = cpu_time.max(state.cpu_time);
        drop(state);
        // A sandbox of one run has no past to read.
        let past = self.is_session.then_some(&self.enclosure);
        Activity {
            meter: self,
            account,
            work,
            timeout,
            pause,
            timer: Box::pin(sleep(timeout.unwrap_or(pause).min(pause))),
            grace_ends: None,
            started: Instant::now(),
            frozen_before: self.freezer.time_frozen(),
            cpu_before,
            refused_before: past.and_then(|it| it.refused_forks()).unwrap_or(0),
            kills_before: past.map_or(0, |it| it.out_of_memory_kills()),
            cpu_seen: Duration::ZERO,
            cpu_measured: Duration::ZERO,
        }
    }
}

impl Activity<'_> {
    /// Waits until a look is due, and names the limit that has been passed. Safe to cancel.
    pub async fn tick(&mut self) -> Option<LimitName> {
        self.timer.as_mut().await;
        let limit = self.check();
        if let Work::Background = self.work {
            self.look_after_session();
        }
        let left = match self.grace_ends {
            Some(end) => Some(end.saturating_duration_since(Instant::now())),
            None => self.timeout.map(|it| it.saturating_sub(self.elapsed())),
        };
        let closing = left.filter(|_| !self.meter.freezer.is_frozen());
        self.timer
            .set(sleep(closing.unwrap_or(self.pause).min(self.pause)));
        let is_late = left == Some(Duration::ZERO);
        let limit = limit.filter(|_| self.grace_ends.is_none());
        limit.or(is_late.then_some(LimitName::TimeoutSeconds))
    }

    /// Polls the workspace. Looks often while the session uses CPU, and seldom while it sleeps.
    fn look_after_session(&mut self) {
        let state = self.meter.state.lock();
        let cpu_time = state.cpu_time;
        let is_throttled = state.throttle.as_ref().is_some_and(Throttle::is_stopping);
        drop(state);
        // Nothing can be written without using some CPU.
        if cpu_time > self.cpu_measured && self.meter.poll_disk(false) {
            self.cpu_measured = cpu_time;
        }
        self.pause = if cpu_time > self.cpu_seen || is_throttled {
            BUSY_PAUSE
        } else {
            (self.pause * 2).min(IDLE_PAUSE)
        };
        self.cpu_seen = cpu_time;
    }

    /// The limit, other than wall time, that has been passed. In a session the CPU time is that of
    /// the whole sandbox while the activity lasts.
    pub(super) fn check(&self) -> Option<LimitName> {
        let cpu_used = self.meter.sample().saturating_sub(self.cpu_before);
        let is_over = self.timeout.is_some() && cpu_used > self.meter.limits.cpu_time();
        let verdict = self.account.verdict.get().copied();
        verdict.or(is_over.then_some(LimitName::CpuSeconds))
    }

    /// The same once the work has ended, with a last look at the workspace.
    pub fn finish(&self) -> Option<LimitName> {
        self.meter.poll_disk(true);
        self.check()
    }

    /// Gives work that was told to stop this long to do so, whether or not it is frozen.
    pub fn allow_grace(&mut self, grace: Duration) {
        self.grace_ends = Some(Instant::now() + grace);
    }

    /// The time for which the sandbox was not frozen.
    pub fn elapsed(&self) -> Duration {
        let frozen = self.meter.freezer.time_frozen();
        (self.started.elapsed() + self.frozen_before).saturating_sub(frozen)
    }

    /// Whether the kernel killed something between two looks.
    pub fn kernel_ran_out_of_memory(&self) -> bool {
        self.meter.enclosure.out_of_memory_kills() > self.kills_before
    }

    /// `None` where nothing counts them.
    pub fn refused_a_process(&self) -> Option<bool> {
        Some(self.meter.enclosure.refused_forks()? > self.refused_before)
    }

    pub fn usage(&self) -> Usage {
        let meter = self.meter;
        let mut peak_memory_bytes = self.account.peak_bytes.load(Ordering::Relaxed);
        // The enclosure's own record is exact, but covers its whole life.
        if !meter.is_session {
            peak_memory_bytes = peak_memory_bytes.max(meter.enclosure.peak_bytes().unwrap_or(0));
        }
        Usage {
            cpu_ms: milliseconds(meter.state.lock().cpu_time.saturating_sub(self.cpu_before)),
            peak_memory_bytes,
        }
    }
}

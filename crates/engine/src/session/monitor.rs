//! Holds a session's limits, also between runs. Where a sandbox for one run is simply killed,
//! here only the offender is.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use fumehood_jail::{ProcessInfo, Target};
use fumehood_types::{LimitName, SessionUsage, Usage};
use parking_lot::Mutex;
use rustix::process::Signal;

use super::disk::{DiskMeter, Verdict};
use super::{SessionSpec, Shared};
use crate::Error;
use crate::enclosure::Enclosure;
use crate::meter::{KERNEL_ALLOWANCE, Reading, Throttle};
use crate::residents::resident_bytes;

/// The process name that a standby takes. Code that imitates it gains no more than the hard limit.
const STANDBY: &str = "standby";
const BUSY_PAUSE: Duration = Duration::from_millis(20);
const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// How long memory that no process shows, as in a `memfd`, may stay over the limit.
const UNSEEN_PATIENCE: Duration = Duration::from_millis(500);
/// A workspace that takes less to measure is measured after every run too.
const CHEAP_MEASUREMENT: Duration = Duration::from_millis(5);

pub(crate) struct Monitor {
    state: Mutex<State>,
    disk: Mutex<DiskMeter>,
    /// Since when memory has seemed over the limit. Held while that is looked into: reading a dying
    /// process's memory delays its release, which would mislead a second reader.
    over_since: Mutex<Option<Instant>>,
}

struct State {
    cpu_time: Duration,
    throttle: Option<Throttle>,
    activities: Vec<Weak<Activity>>,
}

/// A run or a command, while it lasts.
pub(super) struct Activity {
    /// The leader of its processes' session.
    family: u32,
    cpu_before: Duration,
    peak_bytes: std::sync::atomic::AtomicU64,
    verdict: OnceLock<LimitName>,
}

impl Monitor {
    pub(super) fn start(
        enclosure: &Enclosure,
        spec: &SessionSpec,
        counted: Vec<PathBuf>,
    ) -> Result<Self, Error> {
        let limits = &spec.limits;
        // A standby can come to hold a second copy of everything.
        let copies = 1 + u64::from(spec.recovery);
        enclosure.limit_memory(
            copies * limits.memory_bytes() + limits.disk_bytes() + KERNEL_ALLOWANCE,
        )?;
        Ok(Self {
            state: Mutex::new(State {
                cpu_time: Duration::ZERO,
                throttle: Throttle::where_needed(enclosure, limits),
                activities: Vec::new(),
            }),
            disk: Mutex::new(DiskMeter::new(counted, limits.workspace_bytes())),
            over_since: Mutex::new(None),
        })
    }
}

impl super::Session {
    /// Blocks. What the workspace and its writable volumes hold.
    pub fn workspace_bytes(&self) -> u64 {
        self.0.monitor.disk.lock().used()
    }

    /// Blocks. Reads, and enforces nothing.
    pub fn usage(&self) -> SessionUsage {
        let shared = &self.0;
        let reading = Reading::take(&shared.enclosure, 0);
        let cpu_time = reading.cpu_time.max(shared.monitor.state.lock().cpu_time);
        let processes = shared.enclosure.processes().unwrap_or_default();
        SessionUsage {
            cpu_ms: u64::try_from(cpu_time.as_millis()).unwrap_or(u64::MAX),
            memory_bytes: reading.held_bytes,
            processes: processes
                .iter()
                .filter(|process| !shared.is_standby(process))
                .count(),
        }
    }
}

impl Shared {
    pub(super) fn begin_activity(&self, family: u32) -> Arc<Activity> {
        let cpu_before = Reading::take(&self.enclosure, u64::MAX)
            .cpu_time
            .max(self.monitor.state.lock().cpu_time);
        let activity = Arc::new(Activity {
            family,
            cpu_before,
            peak_bytes: 0.into(),
            verdict: OnceLock::new(),
        });
        let activities = &mut self.monitor.state.lock().activities;
        activities.retain(|activity| activity.strong_count() > 0);
        activities.push(Arc::downgrade(&activity));
        activity
    }

    /// The limit that an activity has passed. Its CPU time is the whole session's while it lasts.
    pub(super) fn check(&self, activity: &Activity) -> Option<LimitName> {
        let cpu_used = self.sample().saturating_sub(activity.cpu_before);
        activity
            .verdict
            .get()
            .copied()
            .or((cpu_used > self.spec.limits.cpu_time()).then_some(LimitName::CpuSeconds))
    }

    pub(super) fn usage(&self, activity: &Activity) -> Usage {
        let cpu_used = self
            .monitor
            .state
            .lock()
            .cpu_time
            .saturating_sub(activity.cpu_before);
        Usage {
            cpu_ms: u64::try_from(cpu_used.as_millis()).unwrap_or(u64::MAX),
            peak_memory_bytes: activity.peak_bytes.load(Ordering::Relaxed),
        }
    }

    fn activities(&self) -> Vec<Arc<Activity>> {
        self.monitor
            .state
            .lock()
            .activities
            .iter()
            .filter_map(Weak::upgrade)
            .collect()
    }

    /// Enforces memory and the CPU share, and returns the CPU time used so far.
    fn sample(&self) -> Duration {
        let limit = self.spec.limits.memory_bytes();
        let reading = Reading::take(&self.enclosure, limit);
        if reading.held_bytes > limit {
            tokio::task::block_in_place(|| self.relieve_memory(limit));
        } else if let Some(mut over_since) = self.monitor.over_since.try_lock() {
            *over_since = None;
        }
        let mut state = self.monitor.state.lock();
        let before = state.cpu_time;
        let now = before.max(reading.cpu_time);
        state.cpu_time = now;
        for activity in state.activities.iter().filter_map(Weak::upgrade) {
            activity
                .peak_bytes
                .fetch_max(reading.charged_bytes, Ordering::Relaxed);
        }
        let signal = state
            .throttle
            .as_mut()
            .and_then(|throttle| throttle.update(now));
        self.enclosure.pace(signal, now.saturating_sub(before));
        now
    }

    /// Kills the largest process, unless it is only the standbys' copies that pass the limit.
    fn relieve_memory(&self, limit: u64) {
        let mut over_since = self.monitor.over_since.lock();
        let held_before = Reading::take(&self.enclosure, limit).held_bytes;
        let enclosure = &self.enclosure;
        let Some(processes) = enclosure.processes() else {
            return self.end_all(LimitName::MemoryMib);
        };
        let (standbys, others): (Vec<_>, Vec<_>) = processes
            .into_iter()
            .partition(|process| self.is_standby(process));
        // What a dying process holds cannot be told apart, and is about to be freed.
        let copies = enclosure.bytes_only_of(&standbys, &others, held_before);
        let (Some(copies), false) = (copies, others.iter().any(|process| process.is_exiting))
        else {
            return;
        };
        let held = held_before.min(Reading::take(&self.enclosure, limit).held_bytes);
        // The hard limit bounds the allowance where there is a cgroup; this does where there is none.
        if held.saturating_sub(copies.min(limit + limit / 4)) <= limit {
            *over_since = None;
            return;
        }
        let shown = resident_bytes(&others);
        if shown <= limit && over_since.get_or_insert_with(Instant::now).elapsed() < UNSEEN_PATIENCE
        {
            return;
        }
        *over_since = None;
        let Some(largest) = others
            .iter()
            .max_by_key(|process| process.resident_bytes)
            .or(standbys.first())
        else {
            return;
        };
        let victim = standbys
            .iter()
            .find(|_| copies > 2 * limit)
            .unwrap_or(largest);
        for activity in self
            .activities()
            .iter()
            .filter(|activity| activity.family == victim.session)
        {
            let _ = activity.verdict.set(LimitName::MemoryMib);
        }
        enclosure.signal(Target::Process(victim.pid), Signal::KILL);
    }

    fn blame_all(&self, limit: LimitName) {
        for activity in self.activities() {
            let _ = activity.verdict.set(limit);
        }
    }

    fn end_all(&self, limit: LimitName) {
        self.blame_all(limit);
        self.enclosure.signal(Target::All, Signal::KILL);
    }

    fn is_standby(&self, process: &ProcessInfo) -> bool {
        self.spec.recovery && process.name == STANDBY
    }

    /// Blocks.
    fn judge_disk(&self) {
        let verdict = self.monitor.disk.lock().judge();
        match verdict {
            Verdict::Fine => {}
            Verdict::Over => self.blame_all(LimitName::WorkspaceMib),
            Verdict::Runaway => self.end_all(LimitName::WorkspaceMib),
        }
    }

    /// Measures the workspace if that is due or, when an activity `has_ended`, if it is cheap.
    pub(super) fn poll_disk(&self, has_ended: bool) -> bool {
        let is_due = |disk: &DiskMeter| {
            disk.next_due <= Instant::now() || (has_ended && disk.cost < CHEAP_MEASUREMENT)
        };
        if self.enclosure.runtime.host.has_folder_quotas {
            return true;
        }
        if !self
            .monitor
            .disk
            .try_lock()
            .is_some_and(|disk| is_due(&disk))
        {
            return false;
        }
        tokio::task::block_in_place(|| self.judge_disk());
        true
    }

    pub(crate) fn workspace_limit(&self) -> u64 {
        self.spec.limits.workspace_bytes()
    }

    /// Blocks. `None` when the workspace is over its limit.
    pub(crate) fn workspace_room(&self) -> Option<u64> {
        self.spec
            .limits
            .workspace_bytes()
            .checked_sub(self.monitor.disk.lock().used())
    }
}

/// Looks often while the session uses CPU, and seldom while it sleeps.
pub(super) async fn keep_watch(shared: Arc<Shared>) {
    let (mut pause, mut cpu_seen, mut cpu_measured) = (BUSY_PAUSE, Duration::ZERO, Duration::ZERO);
    loop {
        tokio::time::sleep(pause).await;
        let cpu_time = shared.sample();
        // Nothing can be written without using some CPU.
        if cpu_time > cpu_measured && shared.poll_disk(false) {
            cpu_measured = cpu_time;
        }
        let is_throttled = shared
            .monitor
            .state
            .lock()
            .throttle
            .as_ref()
            .is_some_and(Throttle::is_stopping);
        let is_busy = std::mem::replace(&mut cpu_seen, cpu_time) < cpu_time || is_throttled;
        pause = if is_busy {
            BUSY_PAUSE
        } else {
            (pause * 2).min(IDLE_PAUSE)
        };
    }
}

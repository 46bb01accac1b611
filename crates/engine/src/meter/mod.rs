//! The one meter, which holds every limit that the kernel does not: for a sandbox of one run, for
//! a session's runs and commands, and for a session between them.

mod activity;
mod disk;
mod memory;
#[cfg(test)]
mod tests;
mod throttle;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use fumehood_types::{LimitName, Limits, MIB, SessionUsage};
use parking_lot::Mutex;
use rustix::process::Signal;

use self::activity::Account;
pub(crate) use self::activity::{Activity, Work};
use self::disk::{DiskMeter, Verdict};
use self::throttle::Throttle;
use crate::Error;
use crate::backend::{Enclosure, Target};
use crate::freezer::Freezer;

/// Room under the hard limit for the kernel's own records of the sandbox.
const KERNEL_ALLOWANCE: u64 = 16 * MIB;

/// Where a sandbox for one run simply ends, in a session only the offender does.
#[derive(Default)]
pub(crate) struct SessionRules {
    pub has_standbys: bool,
    /// The folders that count towards the workspace's limit.
    pub folders: BTreeSet<PathBuf>,
    /// If not, their file system holds that limit.
    pub polls_disk: bool,
}

pub(crate) struct Meter {
    enclosure: Arc<dyn Enclosure>,
    freezer: Arc<Freezer>,
    limits: Limits,
    is_session: bool,
    has_standbys: bool,
    state: Mutex<State>,
    disk: Mutex<DiskMeter>,
    /// Since when memory has seemed over the limit. Held while that is looked into: reading a dying
    /// process's memory delays its release, which would mislead a second reader.
    over_since: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct State {
    cpu_time: Duration,
    /// Only where the enclosure does not limit the share.
    throttle: Option<Throttle>,
    accounts: Vec<Weak<Account>>,
}

impl Meter {
    pub fn start(
        enclosure: &Arc<dyn Enclosure>,
        freezer: &Arc<Freezer>,
        limits: Limits,
        session: Option<SessionRules>,
    ) -> Result<Self, Error> {
        let is_session = session.is_some();
        let rules = session.unwrap_or_default();
        // A standby can come to hold a second copy of everything.
        let memory_bytes = limits.memory_bytes() * (1 + u64::from(rules.has_standbys));
        // Files count as memory here, and a full disk must not look like a lack of memory.
        // So the kernel holds the sum, and `sample` holds the memory limit within it.
        enclosure.limit_memory(memory_bytes + limits.disk_bytes() + KERNEL_ALLOWANCE)?;
        Ok(Self {
            enclosure: Arc::clone(enclosure),
            freezer: Arc::clone(freezer),
            limits,
            is_session,
            has_standbys: rules.has_standbys,
            state: Mutex::new(State {
                throttle: (!enclosure.limits_cpu_share()).then(|| Throttle::new(limits.cpus)),
                ..State::default()
            }),
            disk: Mutex::new(DiskMeter::new(rules, limits.workspace_bytes())),
            over_since: Mutex::new(None),
        })
    }

    /// Holds memory and the CPU share, and returns the CPU time used so far.
    fn sample(&self) -> Duration {
        let limit = self.limits.memory_bytes();
        let reading = self.enclosure.usage(limit);
        if reading.held_bytes <= limit {
            if let Some(mut over_since) = self.over_since.try_lock() {
                *over_since = None;
            }
        } else if self.is_session {
            tokio::task::block_in_place(|| self.relieve_memory());
        } else {
            self.blame(LimitName::MemoryMib, None);
        }
        let mut state = self.state.lock();
        let used = reading.cpu_time.saturating_sub(state.cpu_time);
        state.cpu_time += used;
        for account in state.accounts.iter().filter_map(Weak::upgrade) {
            let peak = &account.peak_bytes;
            peak.fetch_max(reading.charged_bytes, Ordering::Relaxed);
        }
        let change = state.throttle.as_mut().and_then(|it| it.update(used));
        self.freezer.pace(&*self.enclosure, change, used);
        state.cpu_time
    }

    /// Gives the verdict to the activity of one family of processes, or else to all.
    fn blame(&self, limit: LimitName, family: Option<u32>) {
        for account in self.state.lock().accounts.iter().filter_map(Weak::upgrade) {
            if family.is_none_or(|family| family == account.family) {
                let _ = account.verdict.set(limit);
            }
        }
    }

    fn end_all(&self, limit: LimitName) {
        self.blame(limit, None);
        self.enclosure.signal(Target::All, Signal::KILL);
    }

    /// Measures the workspace if that is due or, when an activity `has_ended`, if it is cheap.
    /// Returns whether it did.
    fn poll_disk(&self, has_ended: bool) -> bool {
        let Some(mut disk) = self.disk.try_lock().filter(|disk| disk.is_due(has_ended)) else {
            return false;
        };
        let verdict = tokio::task::block_in_place(|| disk.judge());
        drop(disk);
        match verdict {
            Verdict::Fine => {}
            Verdict::Over => self.blame(LimitName::WorkspaceMib, None),
            Verdict::Runaway => self.end_all(LimitName::WorkspaceMib),
        }
        true
    }

    /// Blocks. What the workspace and its writable volumes hold.
    pub fn workspace_bytes(&self) -> u64 {
        self.disk.lock().used()
    }

    /// Blocks. Reads, and enforces nothing.
    pub fn session_usage(&self) -> SessionUsage {
        let reading = self.enclosure.usage(0);
        let processes = self.enclosure.processes().unwrap_or_default();
        SessionUsage {
            cpu_ms: milliseconds(reading.cpu_time.max(self.state.lock().cpu_time)),
            memory_bytes: reading.held_bytes,
            processes: processes.iter().filter(|it| !self.is_standby(it)).count(),
        }
    }
}

fn milliseconds(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

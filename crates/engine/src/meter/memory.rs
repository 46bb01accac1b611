//! Which process pays when a session is over its memory limit.

use std::time::{Duration, Instant};

use fumehood_types::LimitName;
use rustix::process::Signal;

use super::Meter;
use crate::backend::{ProcessInfo, Target, resident_bytes};

/// The process name that a standby takes. Code that imitates it gains no more than the hard limit.
const STANDBY: &str = "standby";
/// How long memory that no process shows, as in a `memfd`, may stay over the limit.
const UNSEEN_GRACE: Duration = Duration::from_millis(500);

impl Meter {
    /// Blocks. Kills the largest process, unless it is only the standbys' copies that pass the limit.
    pub(super) fn relieve_memory(&self) {
        let limit = self.limits.memory_bytes();
        let enclosure = &self.enclosure;
        let mut over_since = self.over_since.lock();
        let held_before = enclosure.usage(limit).held_bytes;
        let Some(processes) = enclosure.processes() else {
            return self.end_all(LimitName::MemoryMib);
        };
        let (standbys, others): (Vec<_>, Vec<_>) =
            processes.into_iter().partition(|it| self.is_standby(it));
        // What a dying process holds cannot be told apart, and is about to be freed.
        let copies = enclosure.bytes_only_of(&standbys, &others, held_before);
        let Some(copies) = copies.filter(|_| !others.iter().any(|it| it.is_exiting)) else {
            return;
        };
        let held = held_before.min(enclosure.usage(limit).held_bytes);
        // The hard limit bounds the allowance where there is a cgroup; this does where there is none.
        if held.saturating_sub(copies.min(limit + limit / 4)) <= limit {
            *over_since = None;
            return;
        }
        let is_unseen = resident_bytes(&others) <= limit;
        if is_unseen && over_since.get_or_insert_with(Instant::now).elapsed() < UNSEEN_GRACE {
            return;
        }
        *over_since = None;
        let largest = others.iter().max_by_key(|process| process.resident_bytes);
        let bloated = standbys.first().filter(|_| copies > 2 * limit);
        if let Some(victim) = bloated.or(largest).or(standbys.first()) {
            self.blame(LimitName::MemoryMib, Some(victim.session));
            enclosure.signal(Target::Process(victim.pid), Signal::KILL);
        }
    }

    pub(super) fn is_standby(&self, process: &ProcessInfo) -> bool {
        self.has_standbys && process.name == STANDBY
    }
}

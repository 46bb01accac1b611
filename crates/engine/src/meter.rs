//! Reads a sandbox's CPU and memory, through its cgroup or else through `/proc`.

use std::time::{Duration, Instant};

use fumehood_jail::{Cgroup, Cgroups};
use fumehood_types::{LimitName, Limits, MIB, Usage};
use rustix::process::Signal;

use crate::Error;
use crate::enclosure::Enclosure;
use crate::guest_kernel::GuestKernel;

/// How much CPU a sandbox may use ahead of its share, where polling enforces it.
const BURST: Duration = Duration::from_millis(100);
/// Room under the cgroup's hard limit for the kernel's own records of the sandbox.
pub(crate) const KERNEL_ALLOWANCE: u64 = 16 * MIB;

pub(crate) struct Reading {
    /// Without a cgroup, the time of a child that nobody waited for drops out of this.
    pub cpu_time: Duration,
    /// Including files and caches.
    pub charged_bytes: u64,
    /// What counts against the memory limit. Exact only when it might pass the limit.
    pub held_bytes: u64,
}

impl Reading {
    pub fn take(enclosure: &Enclosure, limit: u64) -> Self {
        let discount = discount(enclosure);
        let whole = Self::take_whole(enclosure, limit.saturating_add(discount));
        Self {
            cpu_time: whole.cpu_time,
            charged_bytes: whole.charged_bytes.saturating_sub(discount),
            held_bytes: whole.held_bytes.saturating_sub(discount),
        }
    }

    fn take_whole(enclosure: &Enclosure, limit: u64) -> Self {
        let cell = &enclosure.cell;
        let Some(cgroup) = &enclosure.cgroup else {
            return tokio::task::block_in_place(|| {
                let usage = cell.process_usage().unwrap_or_default();
                let mut held_bytes = usage.resident_bytes;
                if held_bytes > limit {
                    held_bytes = cell.proportional_bytes().unwrap_or(held_bytes);
                }
                Self {
                    cpu_time: usage.cpu_time,
                    charged_bytes: held_bytes,
                    held_bytes,
                }
            });
        };
        let charged_bytes = cgroup.charged_bytes().unwrap_or(0);
        let mut held_bytes = charged_bytes;
        if held_bytes > limit {
            // Files may grow or shrink between the readings, so take their larger size.
            let file_bytes = || cell.files().scratch_bytes().unwrap_or(0);
            let (before, held, after) = (
                file_bytes(),
                cgroup.unreclaimable_bytes().unwrap_or(0),
                file_bytes(),
            );
            held_bytes = held.saturating_sub(before.max(after));
        }
        Self {
            cpu_time: cgroup.cpu_time().unwrap_or_default(),
            charged_bytes,
            held_bytes,
        }
    }
}

fn discount(enclosure: &Enclosure) -> u64 {
    enclosure.kernel.as_ref().map_or(0, GuestKernel::own_bytes)
}

/// Holds the limits of a sandbox for one run.
pub(crate) struct Meter<'a> {
    enclosure: &'a Enclosure,
    limits: &'a Limits,
    cpu_before: Duration,
    cpu_used: Duration,
    peak_bytes: u64,
    throttle: Option<Throttle>,
}

impl<'a> Meter<'a> {
    pub fn start(enclosure: &'a Enclosure, limits: &'a Limits) -> Result<Self, Error> {
        // Files count as memory here, and a full disk must not look like a lack of memory.
        // So the kernel holds the sum, and `check` holds the memory limit within it.
        enclosure.limit_memory(limits.memory_bytes() + limits.disk_bytes() + KERNEL_ALLOWANCE)?;
        let cpu_before = Reading::take(enclosure, u64::MAX).cpu_time;
        Ok(Self {
            enclosure,
            limits,
            cpu_before,
            cpu_used: Duration::ZERO,
            peak_bytes: 0,
            throttle: Throttle::where_needed(enclosure, limits),
        })
    }

    /// The limit that the sandbox has passed, if any.
    pub fn check(&mut self) -> Option<LimitName> {
        let reading = Reading::take(self.enclosure, self.limits.memory_bytes());
        let used_before = self.cpu_used;
        self.cpu_used = self
            .cpu_used
            .max(reading.cpu_time.saturating_sub(self.cpu_before));
        self.peak_bytes = self.peak_bytes.max(reading.charged_bytes);
        if reading.held_bytes > self.limits.memory_bytes() {
            return Some(LimitName::MemoryMib);
        }
        let signal = self
            .throttle
            .as_mut()
            .and_then(|throttle| throttle.update(self.cpu_used));
        self.enclosure
            .pace(signal, self.cpu_used.saturating_sub(used_before));
        (self.cpu_used > self.limits.cpu_time()).then_some(LimitName::CpuSeconds)
    }

    /// Whether the kernel killed something between two checks.
    pub fn kernel_ran_out_of_memory(&self) -> bool {
        self.enclosure.out_of_memory_kills() > 0
    }

    /// Whether the interpreter is known to be the only process, with one thread.
    pub fn is_alone(&self) -> bool {
        self.enclosure
            .cgroup
            .as_ref()
            .is_some_and(|cgroup| cgroup.task_count().is_ok_and(|count| count <= 1))
    }

    pub fn usage(&self) -> Usage {
        let recorded = self.enclosure.cgroup.as_ref().and_then(Cgroup::peak_bytes);
        let recorded = recorded
            .unwrap_or(0)
            .saturating_sub(discount(self.enclosure));
        Usage {
            cpu_ms: u64::try_from(self.cpu_used.as_millis()).unwrap_or(u64::MAX),
            peak_memory_bytes: recorded.max(self.peak_bytes),
        }
    }
}

/// Holds a CPU share by stopping the sandbox whenever it is ahead.
pub(crate) struct Throttle {
    cpus: f64,
    /// The CPU time that the sandbox may have used by `updated`.
    allowed: Duration,
    updated: Instant,
    is_stopping: bool,
}

impl Throttle {
    /// `None` where a cgroup limits the share.
    pub fn where_needed(enclosure: &Enclosure, limits: &Limits) -> Option<Self> {
        let has_controller = enclosure
            .runtime
            .host
            .cgroups()
            .is_some_and(Cgroups::can_limit_cpu_share);
        (!has_controller).then(|| Self {
            cpus: limits.cpus,
            allowed: BURST.mul_f64(limits.cpus),
            updated: Instant::now(),
            is_stopping: false,
        })
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping
    }

    pub fn update(&mut self, used: Duration) -> Option<Signal> {
        let elapsed = std::mem::replace(&mut self.updated, Instant::now()).elapsed();
        self.allowed =
            (self.allowed + elapsed.mul_f64(self.cpus)).min(used + BURST.mul_f64(self.cpus));
        let was_stopping = std::mem::replace(&mut self.is_stopping, used > self.allowed);
        // Repeated while ahead, because the code can arrange to be continued.
        if self.is_stopping {
            Some(Signal::STOP)
        } else {
            was_stopping.then_some(Signal::CONT)
        }
    }
}

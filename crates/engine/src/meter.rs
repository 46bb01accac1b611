//! Watches a running sandbox's CPU and memory, through its cgroup or else through `/proc`.

use std::time::{Duration, Instant};

use fumehood_jail::Cgroup;
use fumehood_types::{LimitName, Limits, MIB, Usage};
use rustix::process::Signal;

use crate::Error;
use crate::enclosure::Enclosure;

/// How much CPU a sandbox may use ahead of its share, where polling enforces it.
const BURST: Duration = Duration::from_millis(100);
/// Room under the cgroup's hard limit for the kernel's own records of the sandbox.
const KERNEL_ALLOWANCE: u64 = 16 * MIB;

pub(crate) struct Meter<'a> {
    enclosure: &'a Enclosure,
    limits: &'a Limits,
    cpu_before: Duration,
    cpu_used: Duration,
    peak_bytes: u64,
    /// Present when no cgroup limits the CPU share.
    throttle: Option<Throttle>,
}

impl<'a> Meter<'a> {
    pub fn start(enclosure: &'a Enclosure, limits: &'a Limits) -> Result<Self, Error> {
        if let Some(cgroup) = &enclosure.cgroup {
            // Files count as memory here, and a full disk must not look like a lack of memory.
            // So the kernel holds the sum, and `check` holds the memory limit within it.
            cgroup.limit_memory(limits.memory_bytes() + limits.disk_bytes() + KERNEL_ALLOWANCE)?;
        }
        let has_cpu_controller = enclosure
            .runtime
            .host
            .cgroups()
            .is_some_and(fumehood_jail::Cgroups::can_limit_cpu_share);
        let mut meter = Self {
            enclosure,
            limits,
            cpu_before: Duration::ZERO,
            cpu_used: Duration::ZERO,
            peak_bytes: 0,
            throttle: (!has_cpu_controller).then(|| Throttle::new(limits.cpus)),
        };
        meter.sample();
        meter.cpu_before = std::mem::take(&mut meter.cpu_used);
        Ok(meter)
    }

    /// The limit that the sandbox has passed, if any.
    pub fn check(&mut self) -> Option<LimitName> {
        if self.sample() {
            return Some(LimitName::MemoryMib);
        }
        if let Some(signal) = self
            .throttle
            .as_mut()
            .and_then(|throttle| throttle.update(self.cpu_used))
        {
            // Failure means that the sandbox is gone, which the run notices by itself.
            let _ = self.enclosure.cell.signal_all(signal);
        }
        (self.cpu_used > self.limits.cpu_time()).then_some(LimitName::CpuSeconds)
    }

    /// Updates the counters, and returns whether memory is over its limit.
    fn sample(&mut self) -> bool {
        let (cpu_time, is_over) = match &self.enclosure.cgroup {
            Some(cgroup) => (
                cgroup.cpu_time().unwrap_or_default(),
                self.is_cgroup_over(cgroup),
            ),
            None => tokio::task::block_in_place(|| self.poll_processes()),
        };
        // Without a cgroup, the time of a child that nobody waited for drops out of the sum.
        self.cpu_used = self.cpu_used.max(cpu_time.saturating_sub(self.cpu_before));
        is_over
    }

    fn is_cgroup_over(&mut self, cgroup: &Cgroup) -> bool {
        let charged = cgroup.charged_bytes().unwrap_or(0);
        self.peak_bytes = self.peak_bytes.max(charged);
        if charged <= self.limits.memory_bytes() {
            return false;
        }
        // Files may grow or shrink between the readings, so take their larger size.
        let file_bytes = || self.enclosure.cell.files().scratch_bytes().unwrap_or(0);
        let (before, held, after) = (
            file_bytes(),
            cgroup.unreclaimable_bytes().unwrap_or(0),
            file_bytes(),
        );
        held.saturating_sub(before.max(after)) > self.limits.memory_bytes()
    }

    fn poll_processes(&mut self) -> (Duration, bool) {
        let cell = &self.enclosure.cell;
        let usage = cell.process_usage().unwrap_or_default();
        let mut held = usage.resident_bytes;
        if held > self.limits.memory_bytes() {
            held = cell.proportional_bytes().unwrap_or(held);
        }
        self.peak_bytes = self.peak_bytes.max(held);
        (usage.cpu_time, held > self.limits.memory_bytes())
    }

    /// Whether the kernel killed something between two checks.
    pub fn kernel_ran_out_of_memory(&self) -> bool {
        self.enclosure
            .cgroup
            .as_ref()
            .is_some_and(|cgroup| cgroup.out_of_memory_kills().is_ok_and(|kills| kills > 0))
    }

    /// `None` where nothing counts refusals.
    pub fn refused_a_process(&self) -> Option<bool> {
        Some(self.enclosure.cgroup.as_ref()?.refused_forks().ok()? > 0)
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
        Usage {
            cpu_ms: u64::try_from(self.cpu_used.as_millis()).unwrap_or(u64::MAX),
            peak_memory_bytes: recorded.unwrap_or(0).max(self.peak_bytes),
        }
    }
}

/// Holds a CPU share by stopping the sandbox whenever it is ahead.
struct Throttle {
    cpus: f64,
    /// The CPU time that the run may have used by `updated`.
    allowed: Duration,
    updated: Instant,
    is_stopped: bool,
}

impl Throttle {
    fn new(cpus: f64) -> Self {
        Self {
            cpus,
            allowed: BURST.mul_f64(cpus),
            updated: Instant::now(),
            is_stopped: false,
        }
    }

    fn update(&mut self, used: Duration) -> Option<Signal> {
        let elapsed = std::mem::replace(&mut self.updated, Instant::now()).elapsed();
        self.allowed =
            (self.allowed + elapsed.mul_f64(self.cpus)).min(used + BURST.mul_f64(self.cpus));
        let was_stopped = std::mem::replace(&mut self.is_stopped, used > self.allowed);
        // Repeated while ahead, because the code can arrange to be continued.
        if self.is_stopped {
            Some(Signal::STOP)
        } else {
            was_stopped.then_some(Signal::CONT)
        }
    }
}

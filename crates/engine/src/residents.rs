//! The processes in an enclosure, whether the host's kernel runs them or one of its own.

use std::time::Duration;

use fumehood_jail::{Context, ProcessInfo, Target};
use rustix::process::Signal;

use crate::Error;
use crate::enclosure::Enclosure;
use crate::guest_kernel::{GuestKernel, Order};
use crate::process::Process;

/// How long a guest kernel has to report the end of a process that it was told to kill.
const KILL_PATIENCE: Duration = Duration::from_secs(10);

impl Enclosure {
    pub fn is_alive(&self) -> bool {
        self.cell.is_alive() && self.kernel.as_ref().is_none_or(GuestKernel::is_alive)
    }

    /// Does nothing if the target is gone.
    pub fn signal(&self, target: Target, signal: Signal) {
        match (&self.kernel, target) {
            (None, _) => self.cell.signal(target, signal),
            // This is a limit's last resort, so it must not depend on the guest.
            (Some(_), Target::All) if signal == Signal::KILL => self.cell.kill(),
            (Some(kernel), _) => {
                let (target, signal) = (target.as_raw(), signal.as_raw());
                self.tell(kernel, &Order::Signal { target, signal });
            }
        }
    }

    pub fn signal_process(&self, process: &Process, signal: Signal) {
        if self.kernel.is_none() {
            process.signal(signal);
        } else if process.is_running() {
            self.signal(Target::Process(process.pid), signal);
        }
    }

    /// Kills a process, and waits for its end.
    pub async fn end(&self, process: &Process) {
        self.signal_process(process, Signal::KILL);
        let ended = tokio::time::timeout(KILL_PATIENCE, process.ended());
        if self.kernel.is_some() && ended.await.is_err() {
            self.cell.kill();
        }
        process.ended().await;
    }

    /// Kills a context's or a command's processes, including those in groups of their own.
    pub fn kill_family(&self, leader: u32) {
        if let Some(kernel) = &self.kernel {
            return self.tell(kernel, &Order::KillFamily { leader });
        }
        self.signal(Target::Group(leader), Signal::KILL);
        let processes = self.cell.processes();
        for process in processes.iter().filter(|each| each.session == leader) {
            self.signal(Target::Group(process.pid), Signal::KILL);
            self.signal(Target::Process(process.pid), Signal::KILL);
        }
    }

    /// Blocks. `None` if the sandbox's own kernel does not answer.
    pub fn processes(&self) -> Option<Vec<ProcessInfo>> {
        match &self.kernel {
            Some(kernel) => kernel.processes(),
            None => Some(self.cell.processes()),
        }
    }

    /// Blocks. For a process that the sandbox's first process has adopted.
    pub fn watch(&self, pid: u32) -> Result<Process, Error> {
        if let Some(kernel) = &self.kernel {
            return kernel.watch(pid);
        }
        let (handle, status) = self.cell.watch(pid)?;
        Ok(Process::new(pid, handle, status).context("watch the sandbox's process")?)
    }

    /// Blocks. How much of `held` only `some` use. `None` while one of them is dying.
    pub fn bytes_only_of(
        &self,
        some: &[ProcessInfo],
        others: &[ProcessInfo],
        held: u64,
    ) -> Option<u64> {
        if self.kernel.is_none() {
            let private = |process: &ProcessInfo| self.cell.private_bytes(process.pid);
            return some.iter().map(private).sum();
        }
        // gVisor does not tell private pages from shared ones, so this errs on the low side.
        Some(resident_bytes(some).min(held.saturating_sub(resident_bytes(others))))
    }

    fn tell(&self, kernel: &GuestKernel, order: &Order<'_>) {
        if kernel.send(order, &[]).is_err() {
            self.cell.kill();
        }
    }
}

pub(crate) fn resident_bytes(processes: &[ProcessInfo]) -> u64 {
    let sizes = processes.iter().map(|process| process.resident_bytes);
    sizes.fold(0, u64::saturating_add)
}

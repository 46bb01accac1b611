//! Whether a process in a sandbox still runs, and how it ended.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use fumehood_jail::Channel;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, pidfd_send_signal};
use tokio::net::unix::pipe;

/// The fork server may be busy with other forks when a child of its own ends.
const STATUS_PATIENCE: Duration = Duration::from_secs(5);

/// Tokio's one safe way to await the readiness of any descriptor.
pub(crate) fn watch(file: OwnedFd) -> std::io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd_unchecked(file)
}

pub(crate) struct Process {
    /// Inside the sandbox. The process leads the group of the same number.
    pub pid: u32,
    handle: pipe::Receiver,
    /// The process's parent says here how it ended.
    status: Channel,
}

impl Process {
    pub fn new(pid: u32, handle: OwnedFd, status: Channel) -> std::io::Result<Self> {
        Ok(Self {
            pid,
            handle: watch(handle)?,
            status,
        })
    }

    /// For a process that the host cannot see: its end is known by the report of it.
    pub fn reported_on(pid: u32, status: Channel) -> std::io::Result<Self> {
        Self::new(pid, status.as_fd().try_clone_to_owned()?, status)
    }

    pub fn is_running(&self) -> bool {
        poll(
            &mut [PollFd::new(&self.handle, PollFlags::IN)],
            Some(&Timespec::default()),
        ) == Ok(0)
    }

    /// Running, and with a parent that will report its end.
    pub fn is_healthy(&self) -> bool {
        self.is_running() && self.status.is_open()
    }

    /// Reaches only a process of the host's kernel.
    pub fn signal(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.handle, signal);
    }

    pub async fn ended(&self) {
        let _ = self.handle.readable().await;
    }

    /// The exit code, or a signal's number negated. `None` if the parent died first.
    pub async fn exit_status(&self) -> Option<i32> {
        let status = self
            .status
            .as_fd()
            .try_clone_to_owned()
            .and_then(watch)
            .ok()?;
        tokio::time::timeout(STATUS_PATIENCE, status.readable())
            .await
            .ok()?
            .ok()?;
        self.status
            .receive_reply::<i32, 0>()
            .ok()
            .map(|(code, [])| code)
    }
}

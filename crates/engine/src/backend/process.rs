//! Whether a process in a sandbox still runs, and how it ended.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use fumehood_jail::{Channel, Confinement};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, pidfd_send_signal};
use serde::Serialize;
use tokio::net::unix::pipe;

use crate::error::{Context, Error};

/// Code in a session can stop a new process before it has reported.
pub(super) const FORK_TIMEOUT: Duration = Duration::from_secs(30);
/// The fork server may be busy with other forks when a child of its own ends.
const STATUS_TIMEOUT: Duration = Duration::from_secs(5);

/// Tokio's one safe way to await the readiness of any descriptor.
pub(crate) fn watch(file: OwnedFd) -> std::io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd_unchecked(file)
}

/// Comes with the descriptors of a connection, and with `status`, a channel for the reply.
#[derive(Serialize)]
pub(super) struct ForkRequest {
    #[serde(flatten)]
    pub confinement: Confinement,
    /// A further seccomp program, in hexadecimal.
    pub restriction: Option<String>,
}

pub(crate) struct Process {
    /// Inside the sandbox. The process leads the group of the same number.
    pub pid: u32,
    /// Becomes readable when the process ends.
    handle: pipe::Receiver,
    /// The process's parent says here how it ended.
    status: Channel,
}

impl Process {
    pub(super) fn new(pid: u32, handle: OwnedFd, status: Channel) -> Result<Self, Error> {
        Ok(Self {
            pid,
            handle: watch(handle).context("watch the sandbox's process")?,
            status,
        })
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
    pub(super) fn signal(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.handle, signal);
    }

    pub async fn ended(&self) {
        let _ = self.handle.readable().await;
    }

    /// The exit code, or a signal's number negated. `None` if the parent died first.
    pub async fn exit_status(&self) -> Option<i32> {
        let status = watch(self.status.as_fd().try_clone_to_owned().ok()?).ok()?;
        let reported = tokio::time::timeout(STATUS_TIMEOUT, status.readable());
        reported.await.ok()?.ok()?;
        Some(self.status.receive_reply().ok()?.0)
    }
}

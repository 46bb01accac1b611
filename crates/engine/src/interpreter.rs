//! The supervisor's ends of one interpreter process.

use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use bytes::BytesMut;
use fumehood_jail::{Cell, Channel, Confinement, ConfinementFiles, Context, Identity};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::{PipeFlags, pipe_with};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, pipe};

use crate::Error;
use crate::fork_server::ForkServer;
use crate::protocol::{self, Event, Malformed, Request};

/// The fork server may be busy with other forks when a child of its own ends.
const STATUS_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Interpreter {
    pub requests: OwnedWriteHalf,
    pub events: Events,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
    pub process: Process,
}

impl Interpreter {
    /// Blocks until the fork is in `cell`, and the kernel confirms that it is confined.
    pub fn fork(
        server: &ForkServer,
        cell: &Cell,
        confinement: &Confinement,
        files: &ConfinementFiles,
        identity: Identity,
    ) -> Result<Self, Error> {
        let (status, status_end) = Channel::pair()?;
        let (control, control_end) =
            std::os::unix::net::UnixStream::pair().context("create a socket pair")?;
        // The sandbox must own its pipes to reopen them as /dev/stdout.
        let pipe = || {
            identity
                .act(|| pipe_with(PipeFlags::CLOEXEC))
                .context("create a pipe")
        };
        let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
        let ends = [status_end, control_end.into(), stdout_end, stderr_end];
        server.fork(cell, confinement, files, ends.each_ref().map(AsFd::as_fd))?;
        drop(ends);
        let (pid, [handle]) = status.receive_reply()?;
        cell.verify_confined(pid)?;

        let register = || {
            control.set_nonblocking(true)?;
            let (socket, requests) = UnixStream::from_std(control)?.into_split();
            std::io::Result::Ok(Self {
                requests,
                events: Events {
                    socket,
                    buffer: BytesMut::new(),
                },
                stdout: pipe::Receiver::from_owned_fd(stdout)?,
                stderr: pipe::Receiver::from_owned_fd(stderr)?,
                process: Process {
                    handle: watch(handle)?,
                    status,
                },
            })
        };
        Ok(register().context("watch the sandbox's process")?)
    }

    /// Has the interpreter take, while nobody waits, the page faults of a typical job.
    pub async fn rehearse(&mut self) -> bool {
        self.requests
            .write_all(&Request::Rehearse {}.encode())
            .await
            .is_ok()
            && matches!(self.events.next(1024).await, Ok(Some(Event::Rehearsed {})))
    }
}

pub(crate) struct Events {
    socket: OwnedReadHalf,
    buffer: BytesMut,
}

impl Events {
    /// `None` at the end of the stream. Safe to cancel.
    pub async fn next(&mut self, max_bytes: usize) -> Result<Option<Event>, Malformed> {
        loop {
            // A flood of small frames must not keep other tasks off this thread.
            tokio::task::coop::consume_budget().await;
            if let Some(event) = protocol::decode(&mut self.buffer, max_bytes)? {
                return Ok(Some(event));
            }
            self.buffer.reserve(4096);
            if !matches!(self.socket.read_buf(&mut self.buffer).await, Ok(1..)) {
                return Ok(None);
            }
        }
    }
}

/// Tokio's one safe way to await any descriptor's readiness. Nothing is read through it.
fn watch(file: OwnedFd) -> std::io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd_unchecked(file)
}

pub(crate) struct Process {
    handle: pipe::Receiver,
    /// The process's parent says here how it ended.
    status: Channel,
}

impl Process {
    /// Running, and with a parent that will report its end.
    pub fn is_healthy(&self) -> bool {
        let mut watched = [
            PollFd::new(&self.handle, PollFlags::IN),
            PollFd::new(&self.status, PollFlags::IN),
        ];
        poll(&mut watched, Some(&Timespec::default())) == Ok(0)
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
        let _ready = tokio::time::timeout(STATUS_PATIENCE, status.readable())
            .await
            .ok()?;
        self.status
            .receive_reply::<i32, 0>()
            .ok()
            .map(|(code, [])| code)
    }
}

//! The supervisor's ends of one process in a sandbox. Each starts as a confined Python fork, and
//! may then become Node or a command.

use std::os::fd::{AsFd, OwnedFd};

use bytes::{Bytes, BytesMut};
use fumehood_jail::{Channel, ConfinementFiles, Context, Origin};
use rustix::pipe::{PipeFlags, pipe_with};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf, pipe};

use crate::Error;
use crate::enclosure::Enclosure;
use crate::guest_kernel::{GuestKernel, Order};
use crate::process::{Process, watch};
use crate::protocol::{self, Event, Malformed, Request, Standby};
use crate::streams::Streams;
use crate::tier::Tier;

/// Code in a session can stop a new process before it has reported.
const FORK_PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);
const MAX_SMALL_FRAME_BYTES: usize = 16 * 1024;

pub(crate) struct Interpreter {
    pub requests: OwnedWriteHalf,
    /// The rest of a tool's reply. Half a frame would garble all that follows.
    pub unsent: Bytes,
    pub events: Events,
    pub streams: Streams,
    pub process: Process,
}

pub(crate) enum Stdio {
    /// Output goes to pipes. Input is this descriptor, or else empty.
    Pipes { stdin: Option<OwnedFd> },
    Terminal {
        controller: OwnedFd,
        device: OwnedFd,
    },
}

impl Interpreter {
    /// Blocks until the fork is in the enclosure, and the kernel confirms that it is confined.
    pub fn fork(enclosure: &Enclosure, tier: Tier, stdio: Stdio) -> Result<Self, Error> {
        let (control, control_end) =
            std::os::unix::net::UnixStream::pair().context("create a socket pair")?;
        let (streams, [stdout, stderr], input) =
            connect(enclosure, stdio).context("create the process's streams")?;
        let ends = [control_end.into(), stdout, stderr];
        let process = match &enclosure.kernel {
            None => fork_on_host(enclosure, tier, ends, input)?,
            Some(kernel) => fork_in_guest(enclosure, kernel, tier, ends, input)?,
        };
        if tier == Tier::Node {
            let path = enclosure.runtime.node.as_deref().ok_or(Error::NoNode)?;
            std::io::Write::write_all(&mut &control, &Request::Node { path }.encode())
                .context("start Node")?;
        }

        let register = || {
            control.set_nonblocking(true)?;
            let (socket, requests) = UnixStream::from_std(control)?.into_split();
            let events = Events {
                socket,
                buffer: BytesMut::new(),
                standby: None,
            };
            std::io::Result::Ok(Self {
                requests,
                unsent: Bytes::new(),
                events,
                streams,
                process,
            })
        };
        Ok(register().context("watch the sandbox's process")?)
    }

    /// Failure means that the process is gone, which whoever waits for it will see.
    pub async fn send(&mut self, request: &Request<'_>) {
        let _ = self.requests.write_all(&request.encode()).await;
    }

    /// Has the interpreter take, while nobody waits, the page faults of a typical job. It
    /// first loads `modules`.
    pub async fn rehearse(&mut self, modules: &[&str]) -> bool {
        self.send(&Request::Rehearse { modules }).await;
        matches!(
            self.events.next(MAX_SMALL_FRAME_BYTES).await,
            Ok(Some(Event::Rehearsed {}))
        )
    }
}

/// `ends` are the process's control socket, stdout and stderr.
fn fork_on_host(
    enclosure: &Enclosure,
    tier: Tier,
    ends: [OwnedFd; 3],
    input: Option<OwnedFd>,
) -> Result<Process, Error> {
    let Enclosure { cell, runtime, .. } = enclosure;
    let server = runtime.fork_server(&enclosure.live, tier)?;
    let (status, status_end) = Channel::pair_with_patience(FORK_PATIENCE)?;
    let files = ConfinementFiles::open(
        cell,
        enclosure.cgroup.as_ref(),
        enclosure.writable_folders(),
    )?;
    let [control, stdout, stderr] = &ends;
    let namespaces = cell.open_namespaces()?;
    server.fork(
        enclosure,
        tier == Tier::Node,
        &namespaces,
        &files,
        [&status_end, control, stdout, stderr].map(AsFd::as_fd),
        input.as_ref().map(AsFd::as_fd),
    )?;
    drop((status_end, ends, input));
    let (pid, [handle]) = status.receive_reply()?;
    let is_restricted = enclosure.shape.restrictions.narrow_system_calls();
    let origin = Origin::ForkServer { is_restricted };
    cell.verify_confined(pid, origin, &namespaces, enclosure.cgroup.as_ref())?;
    Ok(Process::new(pid, handle, status).context("watch the sandbox's process")?)
}

/// No fork server reaches into another kernel, so the process starts with no library loaded.
fn fork_in_guest(
    enclosure: &Enclosure,
    kernel: &GuestKernel,
    tier: Tier,
    ends: [OwnedFd; 3],
    input: Option<OwnedFd>,
) -> Result<Process, Error> {
    let (answer, answer_end) = Channel::pair_with_patience(FORK_PATIENCE)?;
    let order = Order::Fork {
        confinement: &enclosure.confinement(),
        restriction: enclosure.restriction(tier == Tier::Node)?,
    };
    let files: Vec<_> = [answer_end].into_iter().chain(ends).chain(input).collect();
    kernel.send(&order, &files.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
    drop(files);
    let (pid, []) = answer.receive_reply()?;
    kernel.watch(pid)
}

/// Our end of the output, then the process's stdout and stderr, and its stdin.
fn connect(
    enclosure: &Enclosure,
    stdio: Stdio,
) -> std::io::Result<(Streams, [OwnedFd; 2], Option<OwnedFd>)> {
    match stdio {
        Stdio::Pipes { stdin } => {
            let ((stdout, stdout_end), (stderr, stderr_end)) =
                (guest_pipe(enclosure)?, guest_pipe(enclosure)?);
            let streams = Streams::new(
                pipe::Receiver::from_owned_fd(stdout)?,
                Some(pipe::Receiver::from_owned_fd(stderr)?),
            );
            Ok((streams, [stdout_end, stderr_end], stdin))
        }
        Stdio::Terminal { controller, device } => Ok((
            Streams::new(watch(controller)?, None),
            [device.try_clone()?, device.try_clone()?],
            Some(device),
        )),
    }
}

/// The sandbox must own its pipes to reopen them, as in `/dev/stdout`.
pub(crate) fn guest_pipe(enclosure: &Enclosure) -> std::io::Result<(OwnedFd, OwnedFd)> {
    Ok(enclosure
        .runtime
        .host
        .identity
        .act(|| pipe_with(PipeFlags::CLOEXEC))?)
}

pub(crate) struct Events {
    socket: OwnedReadHalf,
    buffer: BytesMut,
    /// The latest word of a standby. It comes when it is ready, between other frames.
    pub standby: Option<Standby>,
}

impl Events {
    /// `None` at the end of the stream. Safe to cancel.
    pub async fn next(&mut self, max_bytes: usize) -> Result<Option<Event>, Malformed> {
        loop {
            // A flood of small frames must not keep other tasks off this thread.
            tokio::task::coop::consume_budget().await;
            match protocol::decode(&mut self.buffer, max_bytes)? {
                Some(Event::Standby(standby)) => self.standby = Some(standby),
                Some(event) => return Ok(Some(event)),
                None => {
                    self.buffer.reserve(4096);
                    if !matches!(self.socket.read_buf(&mut self.buffer).await, Ok(1..)) {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// After the interpreter's death: notes a standby that it announced, and drops all else.
    pub fn discard_unread(&mut self) {
        let socket = self.socket.as_ref();
        let mut unread = vec![
            0;
            rustix::io::ioctl_fionread(socket)
                .map_or(0, |count| usize::try_from(count).unwrap_or(0))
        ];
        let count = rustix::io::read(socket, &mut unread).unwrap_or(0);
        self.buffer.extend_from_slice(&unread[..count]);
        while let Ok(Some(event)) = protocol::decode(&mut self.buffer, MAX_SMALL_FRAME_BYTES) {
            if let Event::Standby(standby) = event {
                self.standby = Some(standby);
            }
        }
        self.buffer = BytesMut::new();
    }

    /// Gives back the room that a large frame took, since a session may now sleep for hours.
    pub fn shrink(&mut self) {
        self.buffer = BytesMut::from(&self.buffer[..]);
    }
}

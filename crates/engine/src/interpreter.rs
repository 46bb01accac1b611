//! The supervisor's ends of one process in a sandbox. Each starts as a confined Python fork, and
//! may then become Node or a command.

use std::io::Write;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::time::timeout;

use crate::backend::{Input, Process, Stdin, Streams};
use crate::error::{Context, Error};
use crate::protocol::{self, Event, Malformed, NO_RUN, Request, Standby};
use crate::state::SandboxState;
use crate::tier::Tier;

pub(crate) const MAX_SMALL_FRAME_BYTES: usize = 16 * 1024;

pub(crate) struct Interpreter {
    pub requests: OwnedWriteHalf,
    /// The rest of a tool's reply. Half a frame would garble all that follows.
    pub unsent: Bytes,
    pub events: Events,
    pub streams: Streams,
    pub process: Process,
    /// The id of its latest run.
    pub run: u32,
}

impl Interpreter {
    /// Blocks until the process is in the sandbox, and is confirmed to be confined.
    pub fn spawn(sandbox: &SandboxState, tier: Tier, stdin: Stdin) -> Result<(Self, Input), Error> {
        let (process, connection) = sandbox.spawn(tier, stdin)?;
        let mut control = connection.control;
        if tier == Tier::Node {
            let path = sandbox.runtime.node.as_deref().ok_or(Error::NoNode)?;
            let request = Request::Node { path }.encode();
            control.write_all(&request).context("start Node")?;
        }
        let (socket, requests) = control
            .set_nonblocking(true)
            .and_then(|()| UnixStream::from_std(control))
            .context("watch the sandbox's process")?
            .into_split();
        let interpreter = Self {
            requests,
            unsent: Bytes::new(),
            events: Events {
                socket,
                buffer: BytesMut::new(),
                standby: None,
            },
            streams: connection.output,
            process,
            run: NO_RUN,
        };
        Ok((interpreter, connection.input))
    }

    /// False if the process took too long to read it. If it is gone, whoever waits for it will see.
    pub async fn send(&mut self, request: &Request<'_>, time_limit: Duration) -> bool {
        let frame = request.encode();
        let written = self.requests.write_all(&frame);
        timeout(time_limit, written).await.is_ok()
    }

    /// Sends a request that belongs to no run, and waits for its answer.
    pub async fn ask(
        &mut self,
        request: &Request<'_>,
        max_bytes: usize,
        time_limit: Duration,
    ) -> Option<Event> {
        let exchange = async {
            self.send(request, time_limit).await;
            self.events.next(NO_RUN, max_bytes).await.ok()?
        };
        timeout(time_limit, exchange).await.ok()?
    }
}

pub(crate) struct Events {
    socket: OwnedReadHalf,
    buffer: BytesMut,
    /// The latest word of a standby. It comes when it is ready, between other frames.
    pub standby: Option<Standby>,
}

impl Events {
    /// The next event of `run`, or `None` at the end of the stream. Safe to cancel.
    pub async fn next(&mut self, run: u32, max_bytes: usize) -> Result<Option<Event>, Malformed> {
        loop {
            // A flood of small frames must not keep other tasks off this thread.
            tokio::task::coop::consume_budget().await;
            match protocol::decode(&mut self.buffer, run, max_bytes)? {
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
        let waiting = rustix::io::ioctl_fionread(socket).unwrap_or(0);
        let mut unread = vec![0; usize::try_from(waiting).unwrap_or(0)];
        let count = rustix::io::read(socket, &mut unread).unwrap_or(0);
        self.buffer.extend_from_slice(&unread[..count]);
        while let Ok(Some(event)) =
            protocol::decode(&mut self.buffer, NO_RUN, MAX_SMALL_FRAME_BYTES)
        {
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

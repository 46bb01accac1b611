//! The supervisor's ends of a process's streams.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use fumehood_jail::Descriptors;
use fumehood_types::Stream;
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::net::unix::pipe;

use super::{Files, watch};
use crate::error::{Context, Error};

const READ_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub(crate) enum Stdin {
    Empty,
    Pipe,
    /// Output goes there too.
    Terminal(TerminalSize),
}

#[derive(Clone, Copy, Debug)]
pub struct TerminalSize {
    pub rows: u16,
    pub columns: u16,
}

pub(crate) struct Terminal(OwnedFd);

impl Terminal {
    pub fn resize(&self, size: TerminalSize) -> io::Result<()> {
        let size = Winsize {
            ws_row: size.rows,
            ws_col: size.columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        Ok(tcsetwinsize(&self.0, size)?)
    }
}

#[derive(Default)]
pub(crate) struct Input {
    pub writer: Option<pipe::Sender>,
    pub terminal: Option<Terminal>,
}

pub(crate) struct Connection {
    /// Carries the guest protocol.
    pub control: UnixStream,
    pub input: Input,
    pub output: Streams,
}

impl Connection {
    /// Also returns the process's ends: `control`, `stdout`, `stderr` and perhaps `stdin`.
    pub(super) fn open(files: &Files, stdin: Stdin) -> Result<(Self, Descriptors), Error> {
        let mut ends = Descriptors::default();
        let connection = Self::with_ends(files, stdin, &mut ends);
        Ok((connection.context("create the process's streams")?, ends))
    }

    fn with_ends(files: &Files, stdin: Stdin, ends: &mut Descriptors) -> io::Result<Self> {
        let (control, control_end) = UnixStream::pair()?;
        ends.add("control", control_end);
        // The sandbox must own its pipes to reopen them, as in `/dev/stdout`.
        let open_pipe = || files.identity().act(|| pipe_with(PipeFlags::CLOEXEC));
        let mut input = Input::default();
        let mut pipes = [None, None];
        if let Stdin::Terminal(size) = stdin {
            let (controller, device) = files.open_terminal()?;
            fcntl_setfl(&controller, OFlags::NONBLOCK)?;
            let terminal = Terminal(controller.try_clone()?);
            terminal.resize(size)?;
            input.terminal = Some(terminal);
            input.writer = Some(pipe::Sender::from_owned_fd_unchecked(
                controller.try_clone()?,
            )?);
            pipes[0] = Some(watch(controller)?);
            for name in ["stdin", "stdout", "stderr"] {
                ends.add(name, device.try_clone()?);
            }
        } else {
            for (slot, name) in pipes.iter_mut().zip(["stdout", "stderr"]) {
                let (reader, writer) = open_pipe()?;
                *slot = Some(pipe::Receiver::from_owned_fd(reader)?);
                ends.add(name, writer);
            }
        }
        if let Stdin::Pipe = stdin {
            let (reader, writer) = open_pipe()?;
            input.writer = Some(pipe::Sender::from_owned_fd(writer)?);
            ends.add("stdin", reader);
        }
        Ok(Self {
            control,
            input,
            output: Streams { pipes },
        })
    }
}

/// Stdout and stderr.
pub(crate) struct Streams {
    /// `None` once a stream has ended. A terminal has only the first.
    pipes: [Option<pipe::Receiver>; 2],
}

impl Streams {
    pub fn is_open(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    /// The next bytes, which are none when a stream ends. Waits for ever once both have. Safe to
    /// cancel, and holds no buffer while it waits.
    pub async fn read(&mut self) -> (Stream, Vec<u8>) {
        let [stdout, stderr] = &mut self.pipes;
        // Picks at random when both are ready, so that neither starves the other.
        tokio::select! {
            bytes = read_from(stdout) => (Stream::Stdout, bytes),
            bytes = read_from(stderr) => (Stream::Stderr, bytes),
        }
    }

    /// What has been written by now, without waiting for a writer that goes on.
    pub fn take_written(&mut self) -> impl Iterator<Item = (Stream, Vec<u8>)> {
        [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .zip(&self.pipes)
            .filter_map(|(stream, pipe)| {
                let pipe = pipe.as_ref()?;
                let mut bytes =
                    vec![0; usize::try_from(rustix::io::ioctl_fionread(pipe).ok()?).ok()?];
                let count = rustix::io::read(pipe, &mut bytes).ok()?;
                bytes.truncate(count);
                Some((stream, bytes))
            })
    }
}

async fn read_from(slot: &mut Option<pipe::Receiver>) -> Vec<u8> {
    let Some(pipe) = slot else {
        return std::future::pending().await;
    };
    // A flood must not keep other tasks off this thread.
    tokio::task::coop::consume_budget().await;
    while pipe.readable().await.is_ok() {
        let mut bytes = Vec::with_capacity(READ_BYTES);
        match pipe.try_read_buf(&mut bytes) {
            Ok(1..) => return bytes,
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
    *slot = None;
    Vec::new()
}

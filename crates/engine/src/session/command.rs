//! A program that runs in a session beside its contexts, on pipes or on a terminal.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fumehood_jail::{Context, Target};
use fumehood_types::LimitName;
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::Signal;
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};

use super::command_follower::{Follower, Followers};
use super::command_output::{Backlog, CommandEvent};
use super::{Session, Shared};
use crate::enclosure::Enclosure;
use crate::error::blocking;
use crate::gathered::Captures;
use crate::interpreter::{Interpreter, Stdio, guest_pipe};
use crate::outcome::Ending;
use crate::protocol::Request;
use crate::tier::Tier;
use crate::{Error, Outcome};

const CHECK_EVERY: Duration = Duration::from_millis(25);
const INPUT_PATIENCE: Duration = Duration::from_secs(30);
/// A terminal passes output on a moment after it was written.
const TERMINAL_DELAY: Duration = Duration::from_millis(50);

pub struct CommandSpec {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: String,
    pub has_stdin: bool,
    pub terminal: Option<TerminalSize>,
    /// Without one, no limit on wall or CPU time applies either.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub struct TerminalSize {
    pub rows: u16,
    pub columns: u16,
}

pub struct Command {
    /// Inside the sandbox.
    pub pid: u32,
    session: Arc<Shared>,
    input: Mutex<Option<pipe::Sender>>,
    terminal: parking_lot::Mutex<Option<OwnedFd>>,
    backlog: watch::Sender<Backlog>,
    followers: Followers,
}

impl Session {
    pub async fn start_command(&self, spec: CommandSpec) -> Result<Arc<Command>, Error> {
        let (session, enclosure) = (Arc::clone(&self.0), Arc::clone(&self.0.enclosure));
        session.require_thawed()?;
        let (has_stdin, size) = (spec.has_stdin, spec.terminal);
        if size.is_some() && enclosure.kernel.is_some() {
            return Err(Error::Command(
                "a profile with isolation = \"gvisor\" has no terminals. Start it without `pty`",
            ));
        }
        let (mut process, input, terminal) = blocking(move || {
            let (stdio, input, terminal) =
                open_input(&enclosure, has_stdin, size).context("open the command's input")?;
            Ok((
                Interpreter::fork(&enclosure, Tier::Bare, stdio)?,
                input,
                terminal,
            ))
        })
        .await
        .map_err(Error::in_session)?;
        let mut env = session.env.lock().clone();
        env.extend(
            size.map(|_| ("TERM".to_owned(), "xterm-256color".to_owned()))
                .into_iter()
                .chain(spec.env),
        );
        let request = Request::Exec {
            argv: &spec.argv,
            env: &env,
            cwd: &spec.cwd,
            terminal: size.is_some(),
        };
        let _ = timeout(INPUT_PATIENCE, process.send(&request)).await;

        let backlog = watch::Sender::new(Backlog::new(session.spec.limits.output_bytes()));
        let command = Arc::new(Command {
            pid: process.process.pid,
            session,
            input: Mutex::new(input),
            terminal: terminal.into(),
            backlog,
            followers: Followers::default(),
        });
        tokio::spawn(Arc::clone(&command).attend(process, spec.timeout));
        Ok(command)
    }
}

/// The process's streams, our end of its input, and its terminal.
fn open_input(
    enclosure: &Enclosure,
    has_stdin: bool,
    size: Option<TerminalSize>,
) -> io::Result<(Stdio, Option<pipe::Sender>, Option<OwnedFd>)> {
    if let Some(size) = size {
        let (controller, device) = enclosure.cell.files().open_terminal()?;
        fcntl_setfl(&controller, OFlags::NONBLOCK)?;
        resize(&controller, size)?;
        let (input, kept) = (
            pipe::Sender::from_owned_fd_unchecked(controller.try_clone()?)?,
            controller.try_clone()?,
        );
        return Ok((
            Stdio::Terminal { controller, device },
            Some(input),
            Some(kept),
        ));
    }
    let (stdin, input) = has_stdin
        .then(|| guest_pipe(enclosure))
        .transpose()?
        .unzip();
    Ok((
        Stdio::Pipes { stdin },
        input.map(pipe::Sender::from_owned_fd).transpose()?,
        None,
    ))
}

fn resize(terminal: &OwnedFd, size: TerminalSize) -> io::Result<()> {
    Ok(tcsetwinsize(
        terminal,
        Winsize {
            ws_row: size.rows,
            ws_col: size.columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )?)
}

impl Command {
    /// Gathers output and holds the limits until the command ends.
    async fn attend(self: Arc<Self>, process: Interpreter, patience: Option<Duration>) {
        let Interpreter {
            mut streams,
            process,
            ..
        } = process;
        let (session, started) = (Arc::clone(&self.session), Instant::now());
        let mut limits = session.spec.limits;
        limits.timeout_seconds = patience.unwrap_or_default().as_secs_f64();
        let (activity, refused_before) = (
            session.begin_activity(self.pid),
            session.enclosure.refused_forks(),
        );
        let verdict = || {
            session
                .check(&activity)
                .filter(|limit| patience.is_some() || *limit != LimitName::CpuSeconds)
        };
        let mut captures = Captures::new(&limits);
        let mut record = |stream, bytes: &[u8]| {
            captures.push(stream, bytes);
            self.backlog
                .send_modify(|backlog| backlog.push(stream, bytes));
        };
        let (mut check, mut limit) = (Box::pin(sleep(CHECK_EVERY)), None);
        let (mut unpaused, mut last_check) = (Duration::ZERO, started);
        let mut kept_up = started;
        loop {
            let is_far_behind = |position| self.backlog.borrow().could_drop_after(position);
            let is_held = self.followers.need_time(&mut kept_up, is_far_behind);
            tokio::select! {
                biased;
                () = process.ended() => break,
                () = &mut check, if limit.is_none() => {
                    let elapsed = std::mem::replace(&mut last_check, Instant::now()).elapsed();
                    if !session.enclosure.is_frozen() {
                        unpaused += elapsed;
                        session.note_change();
                    }
                    limit = verdict().or(patience.filter(|most| unpaused > *most).map(|_| LimitName::TimeoutSeconds));
                    limit.inspect(|_| session.enclosure.kill_family(self.pid));
                    check.set(sleep(CHECK_EVERY));
                }
                (stream, bytes) = streams.read(), if !is_held => record(stream, &bytes),
            }
        }
        let status = process.exit_status().await;
        if self.terminal.lock().take().is_some() {
            let rest = async {
                while streams.is_open() {
                    let (stream, bytes) = streams.read().await;
                    record(stream, &bytes);
                }
            };
            let _ = timeout(TERMINAL_DELAY, rest).await;
        }
        streams
            .take_written()
            .for_each(|(stream, bytes)| record(stream, &bytes));
        session.poll_disk(true);
        session.note_change();

        let ending = limit
            .or_else(verdict)
            .map_or(Ending::Exited(status), Ending::Limit);
        let mut outcome = Outcome {
            duration: started.elapsed(),
            usage: session.usage(&activity),
            ..Outcome::new()
        };
        captures.put_into(&mut outcome);
        outcome.conclude(
            ending,
            &limits,
            session
                .enclosure
                .refused_forks()
                .map(|count| Some(count) > refused_before),
        );
        self.backlog.send_modify(|backlog| backlog.end(outcome));
        *self.input.lock().await = None;
        // What the command left running may go on writing, and a closed pipe would kill it.
        drop((self, session, activity, process));
        while streams.is_open() {
            streams.read().await;
        }
    }

    /// `None` while it runs.
    pub fn outcome(&self) -> Option<Arc<Outcome>> {
        self.backlog.borrow().outcome.clone()
    }

    /// Waits for the first chunk after `position` or, when there are no more, for the end.
    pub async fn next_event(&self, position: u64) -> CommandEvent {
        let mut changes = self.backlog.subscribe();
        loop {
            if let Some(event) = changes.borrow_and_update().after(position) {
                return event;
            }
            let _ = changes.changed().await;
        }
    }

    /// The position of the latest chunk.
    pub fn position(&self) -> u64 {
        self.backlog.borrow().count
    }

    /// Reads on from `position`.
    pub fn follow(self: &Arc<Self>, position: u64) -> Follower {
        Follower::new(self, &self.followers, position)
    }

    pub async fn ended(&self) -> Arc<Outcome> {
        loop {
            if let CommandEvent::Ended(outcome) = self.next_event(u64::MAX).await {
                return outcome;
            }
        }
    }

    pub async fn write(&self, bytes: &[u8], then_close: bool) -> Result<(), Error> {
        let mut input = self.input.lock().await;
        let sender = input.as_mut().ok_or(Error::Command(
            "its input is not open. Start it with `stdin` or `pty`",
        ))?;
        // Closing our end would hang a terminal up; its end-of-file is a character.
        let is_terminal = self.terminal.lock().is_some();
        let bytes = [
            bytes,
            if then_close && is_terminal {
                b"\x04"
            } else {
                b""
            },
        ]
        .concat();
        match timeout(INPUT_PATIENCE, sender.write_all(&bytes)).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => return Err(Error::Command("it has closed its input")),
            Err(_) => {
                return Err(Error::Command(
                    "it has not read its input for 30 s, and got only part of this",
                ));
            }
        }
        input.take_if(|_| then_close && !is_terminal);
        Ok(())
    }

    /// Signals the command's process group, or for SIGKILL all that it started.
    pub fn signal(&self, signal: Signal) {
        match signal {
            _ if self.outcome().is_some() => {}
            Signal::KILL => self.session.enclosure.kill_family(self.pid),
            _ => self
                .session
                .enclosure
                .signal(Target::Group(self.pid), signal),
        }
    }

    pub fn resize(&self, size: TerminalSize) -> Result<(), Error> {
        let terminal = self.terminal.lock();
        Ok(resize(
            terminal
                .as_ref()
                .ok_or(Error::Command("it has no terminal, or has ended"))?,
            size,
        )
        .context("resize the terminal")?)
    }
}

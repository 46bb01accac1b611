//! A program that runs in a session beside its contexts, on pipes or on a terminal.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fumehood_types::msg;
use rustix::process::Signal;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use super::command_follower::{Follower, Followers};
use super::command_output::{Backlog, CommandEvent};
use super::{Session, Shared};
use crate::backend::{Process, Stdin, Streams, Target, Terminal, TerminalSize};
use crate::capture::Captures;
use crate::error::Context;
use crate::interpreter::Interpreter;
use crate::meter::Work;
use crate::outcome::Ending;
use crate::protocol::Request;
use crate::tier::Tier;
use crate::{Error, Outcome};

const INPUT_TIMEOUT: Duration = Duration::from_secs(30);
/// A terminal passes output on a moment after it was written.
const TERMINAL_DELAY: Duration = Duration::from_millis(50);
const END_OF_FILE: u8 = 4;

pub struct CommandSpec {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: String,
    pub has_stdin: bool,
    pub terminal: Option<TerminalSize>,
    /// Without one, no limit on wall or CPU time applies either.
    pub timeout: Option<Duration>,
}

pub struct Command {
    /// Inside the sandbox.
    pub pid: u32,
    session: Arc<Shared>,
    input: Mutex<Option<pipe::Sender>>,
    terminal: parking_lot::Mutex<Option<Terminal>>,
    backlog: watch::Sender<Backlog>,
    followers: Followers,
}

impl Session {
    pub async fn start_command(&self, spec: CommandSpec) -> Result<Arc<Command>, Error> {
        let session = Arc::clone(&self.0);
        session.require_thawed()?;
        let stdin = match spec.terminal {
            Some(size) => Stdin::Terminal(size),
            None if spec.has_stdin => Stdin::Pipe,
            None => Stdin::Empty,
        };
        let (mut process, input) = session.spawn(Tier::Bare, stdin).await?;
        let mut env = session.env.lock().clone();
        if spec.terminal.is_some() {
            env.insert("TERM".to_owned(), "xterm-256color".to_owned());
        }
        env.extend(spec.env);
        let request = Request::Exec {
            argv: &spec.argv,
            env: &env,
            cwd: &spec.cwd,
            terminal: spec.terminal.is_some(),
        };
        process.send(&request, INPUT_TIMEOUT).await;

        let backlog = watch::Sender::new(Backlog::new(session.spec.limits.output_bytes()));
        let command = Arc::new(Command {
            pid: process.process.pid,
            session,
            input: Mutex::new(input.writer),
            terminal: input.terminal.into(),
            backlog,
            followers: Followers::default(),
        });
        tokio::spawn(Arc::clone(&command).attend(process, spec.timeout));
        Ok(command)
    }
}

impl Command {
    async fn attend(self: Arc<Self>, mut started: Interpreter, time_limit: Option<Duration>) {
        let streams = &mut started.streams;
        let outcome = self.supervise(&started.process, streams, time_limit).await;
        self.backlog.send_modify(|backlog| backlog.end(outcome));
        *self.input.lock().await = None;
        // What the command left running may go on writing, and a closed pipe would kill it.
        drop(self);
        drop(started.process);
        while streams.is_open() {
            streams.read().await;
        }
    }

    /// Gathers output until the command ends.
    async fn supervise(
        &self,
        process: &Process,
        streams: &mut Streams,
        time_limit: Option<Duration>,
    ) -> Outcome {
        let session = &self.session;
        let started = Instant::now();
        let mut limits = session.spec.limits;
        limits.timeout_seconds = time_limit.unwrap_or_default().as_secs_f64();
        let mut activity = session.meter.begin(self.pid, Work::Command(time_limit));
        let mut captures = Captures::new(&limits);
        let mut record = |stream, bytes: &[u8]| {
            captures.push(stream, bytes);
            self.backlog
                .send_modify(|backlog| backlog.push(stream, bytes));
        };
        let mut limit = None;
        let mut kept_up = started;
        loop {
            let is_far_behind = |position| self.backlog.borrow().could_drop_after(position);
            let is_held = self.followers.need_time(&mut kept_up, is_far_behind);
            tokio::select! {
                biased;
                () = process.ended() => break,
                passed = activity.tick(), if limit.is_none() => {
                    if !session.sandbox.freezer.is_frozen() {
                        session.note_change();
                    }
                    limit = passed.inspect(|_| session.sandbox.kill_family(self.pid));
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
        let limit = limit.or(activity.finish());
        session.note_change();

        let mut outcome = Outcome {
            duration: started.elapsed(),
            usage: activity.usage(),
            ..Outcome::new()
        };
        captures.put_into(&mut outcome);
        let ending = limit.map_or(Ending::Exited(status), Ending::Limit);
        outcome.conclude(ending, &limits, activity.refused_a_process());
        outcome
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
        let sender = input
            .as_mut()
            .ok_or(Error::Command(msg!("sandbox-input-not-open")))?;
        // Closing our end would hang a terminal up; its end-of-file is a character.
        let is_terminal = self.terminal.lock().is_some();
        let mut bytes = bytes.to_vec();
        if then_close && is_terminal {
            bytes.push(END_OF_FILE);
        }
        let late = Error::Command(msg!("sandbox-input-unread"));
        let written = timeout(INPUT_TIMEOUT, sender.write_all(&bytes)).await;
        let written = written.map_err(|_| late)?;
        written.map_err(|_| Error::Command(msg!("sandbox-input-closed")))?;
        input.take_if(|_| then_close && !is_terminal);
        Ok(())
    }

    /// Signals the command's process group, or for SIGKILL all that it started.
    pub fn signal(&self, signal: Signal) {
        match signal {
            _ if self.outcome().is_some() => {}
            Signal::KILL => self.session.sandbox.kill_family(self.pid),
            _ => self.session.sandbox.signal(Target::Group(self.pid), signal),
        }
    }

    pub fn resize(&self, size: TerminalSize) -> Result<(), Error> {
        let terminal = self.terminal.lock();
        let missing = Error::Command(msg!("sandbox-no-terminal"));
        let resized = terminal.as_ref().ok_or(missing)?.resize(size);
        resized.context("resize the terminal")
    }
}

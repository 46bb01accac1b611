//! After each finished run a Python interpreter forks a sleeping copy of itself. When the
//! interpreter dies, that standby takes its place, with the same sockets and pipes.

use std::sync::Arc;
use std::time::Duration;

use fumehood_types::text::shortened_to_bytes;
use fumehood_types::{
    Language, Message, Timestamp, ToMessage, Variables, Warning, WarningCode, msg,
};
use rustix::process::Signal;
use tokio::time::timeout;

use super::Context;
use crate::error::blocking;
use crate::interpreter::Interpreter;
use crate::protocol::{Awake, Event, NO_RUN, Request};

const WAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REASON_BYTES: usize = 300;
const MAX_AWAKE_BYTES: usize = 64 * 1024;
const MAX_NAMES_BYTES: usize = 2000;

pub(super) struct Running {
    pub interpreter: Interpreter,
    /// The first interpreter's id, which stays that of the session of all its successors.
    pub family: u32,
    has_finished_a_run: bool,
    /// Whether an earlier recovery lost threads.
    lacks_threads: bool,
}

impl Running {
    pub fn new(interpreter: Interpreter) -> Self {
        Self {
            family: interpreter.process.pid,
            interpreter,
            has_finished_a_run: false,
            lacks_threads: false,
        }
    }
}

fn files_closed(awake: &Awake) -> Option<Warning> {
    if awake.closed_files.is_empty() {
        return None;
    }
    let names = shortened_to_bytes(&awake.closed_files.join(", "), MAX_NAMES_BYTES);
    let names = match awake.closed_count.saturating_sub(awake.closed_files.len()) {
        0 => names.into(),
        count => msg!("common-and-more", names, count),
    };
    let message = msg!("sandbox-files-closed", names);
    Some(Warning::new(WarningCode::FilesClosed, message))
}

impl Context {
    /// Has the next result say why the variables of earlier runs are gone.
    pub fn note_reset(&mut self, reason: impl ToMessage) {
        let message = msg!("sandbox-variables-reset", reason);
        self.warn(WarningCode::VariablesReset, message);
    }

    /// Likewise, when files that changed since `saved_at` are gone too.
    pub fn note_restore(&mut self, saved_at: Timestamp) {
        let variables = msg!("sandbox-server-lost");
        self.warn(WarningCode::VariablesReset, variables);
        let files = msg!("sandbox-files-restored", saved_at);
        self.warn(WarningCode::WorkspaceRestored, files);
    }

    fn warn(&mut self, code: WarningCode, message: impl Into<Message>) {
        self.warnings.push(Warning::new(code, message));
    }

    /// What has become of the variables since the last result.
    pub(super) fn fate_of_variables(&self) -> Variables {
        let fates = self.warnings.iter().map(|warning| match warning.code {
            WarningCode::VariablesReset => Variables::Reset,
            _ => Variables::RolledBack,
        });
        fates.max().unwrap_or(Variables::Kept)
    }

    /// Asks for a new standby, and does not wait for it. This comes only once the run has been
    /// judged, so that a state over the memory limit never becomes the one to return to.
    pub(super) async fn checkpoint(&self, mut running: Running) -> Running {
        running.has_finished_a_run = true;
        if self.session.spec.recovery && self.language == Language::Python {
            let interpreter = &mut running.interpreter;
            interpreter.events.standby = None;
            interpreter
                .send(&Request::Checkpoint {}, WAKE_TIMEOUT)
                .await;
        }
        running
    }

    /// Kills the interpreter, and returns its successor if it has one.
    pub(super) async fn recover(&mut self, mut running: Running, is_hung: bool) -> Option<Running> {
        self.session.sandbox.end(&running.interpreter.process).await;
        match self.wake_standby(&mut running, is_hung).await {
            Ok((lost_threads, awake)) => {
                let message = msg!("sandbox-rolled-back");
                self.warn(WarningCode::VariablesRolledBack, message);
                self.warnings.extend(files_closed(&awake));
                if lost_threads > 0 {
                    running.lacks_threads = true;
                    let message = msg!("sandbox-threads-lost", lost_threads);
                    self.warn(WarningCode::ThreadsLost, message);
                }
                Some(running)
            }
            Err(reason) => {
                self.session.sandbox.kill_family(running.family);
                self.note_reset(msg!("sandbox-interpreter-ended", reason));
                None
            }
        }
    }

    /// Returns how many threads were lost and what was closed, or why there is no recovery.
    async fn wake_standby(
        &self,
        running: &mut Running,
        is_hung: bool,
    ) -> Result<(u32, Awake), Message> {
        let obstacles = [
            (
                self.language != Language::Python,
                msg!("sandbox-only-python"),
            ),
            (!self.session.spec.recovery, msg!("sandbox-recovery-off")),
            (!running.has_finished_a_run, msg!("sandbox-no-finished-run")),
            (
                is_hung && running.lacks_threads,
                msg!("sandbox-waited-for-thread"),
            ),
        ];
        if let Some((_, reason)) = obstacles.into_iter().find(|(applies, _)| *applies) {
            return Err(reason);
        }
        let interpreter = &mut running.interpreter;
        interpreter.events.discard_unread();
        interpreter.unsent.clear();
        let standby = interpreter
            .events
            .standby
            .take()
            .ok_or(msg!("sandbox-standby-not-ready"))?;
        let Some(pid) = standby.pid else {
            let reason = shortened_to_bytes(&standby.reason.unwrap_or_default(), MAX_REASON_BYTES);
            return Err(msg!("sandbox-no-standby", reason));
        };

        let sandbox = Arc::clone(&self.session.sandbox);
        let watched = blocking(move || sandbox.adopt(pid)).await;
        interpreter.process = watched.map_err(|_| msg!("sandbox-standby-died"))?;
        self.session
            .sandbox
            .signal_process(&interpreter.process, Signal::USR1);
        let woke = async {
            tokio::select! {
                biased;
                event = interpreter.events.next(NO_RUN, MAX_AWAKE_BYTES) => event.ok().flatten(),
                () = interpreter.process.ended() => None,
            }
        };
        let Ok(Some(Event::Awake(awake))) = timeout(WAKE_TIMEOUT, woke).await else {
            return Err(msg!("sandbox-standby-asleep"));
        };
        match awake.refusal {
            Some(reason) => Err(shortened_to_bytes(&reason, MAX_REASON_BYTES).into()),
            None => Ok((standby.lost_threads, awake)),
        }
    }
}

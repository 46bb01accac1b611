//! One set of variables in a session, and the runs that share it.

use std::sync::Arc;
use std::time::Duration;

use fumehood_jail::Target;
use fumehood_types::{Language, LimitName, Variable, Variables};
use rustix::process::Signal;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::recovery::{Notice, Running};
use super::{Session, Shared};
use crate::error::blocking;
use crate::execution::{Deadline, supervise};
use crate::freezer::Clock;
use crate::gathered::{Captures, Gathered};
use crate::interpreter::{Interpreter, Stdio};
use crate::outcome::Ending;
use crate::outputs::{self, Outputs, Snapshot};
use crate::protocol::{Event, Request};
use crate::tier::Tier;
use crate::{Error, Job, Outcome};

/// How long interrupted code has to stop before it is killed.
const GRACE: Duration = Duration::from_secs(1);
/// For an exchange that runs none of the user's code.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_LISTING_BYTES: usize = 4 * 1024 * 1024;

/// Its interpreter starts with its first run. Dropping it ends its processes.
pub struct Context {
    pub(super) session: Arc<Shared>,
    pub(super) language: Language,
    cwd: Option<String>,
    parked: Option<Parked>,
    /// The workspace as this context last saw it, and the session's count of changes then.
    snapshot: Snapshot,
    changes_seen: Option<u64>,
    /// What the next result must say about the variables.
    pub(super) notices: Vec<Notice>,
}

/// An interpreter between runs. Its output is still read, or a background writer would block.
struct Parked {
    family: u32,
    wake: DropGuard,
    reader: JoinHandle<(Running, Captures)>,
}

impl Session {
    pub fn context(&self, language: Language, cwd: Option<String>) -> Context {
        Context {
            session: Arc::clone(&self.0),
            language: language.interpreter(),
            cwd,
            parked: None,
            snapshot: Snapshot::default(),
            changes_seen: None,
            notices: Vec::new(),
        }
    }
}

impl Context {
    /// Has the next result say why the variables of an earlier sandbox are gone.
    pub fn note_reset(&mut self, reason: &str) {
        self.notices.push(Notice::reset(reason));
    }

    /// Likewise, when files that changed since `saved_at` are gone too.
    pub fn note_restore(&mut self, saved_at: fumehood_types::Timestamp) {
        self.notices.extend(Notice::restored(saved_at));
    }

    pub async fn run(&mut self, job: &Job<'_>) -> Result<Outcome, Error> {
        let session = Arc::clone(&self.session);
        if session.enclosure.is_frozen() {
            job.cancel
                .run_until_cancelled(session.enclosure.thawed())
                .await
                .ok_or(Error::Frozen)?;
        }
        if self.changes_seen != Some(session.note_change()) {
            self.list_outputs();
        }
        let (running, captures) = self.unpark().await;
        let mut running = match running {
            Some(running) => running,
            None => self.start().await?,
        };
        let enclosure = &session.enclosure;
        let (clock, reads) = (Clock::start(enclosure), enclosure.watch_reads());
        let (refused_before, kills_before) =
            (enclosure.refused_forks(), enclosure.out_of_memory_kills());
        let activity = session.begin_activity(running.family);
        let mut gathered = Gathered::new(job, captures);
        let (interpreter, request) = (&mut running.interpreter, job.request(false));
        let mut ending = supervise(
            interpreter,
            &mut gathered,
            &request,
            job.deadline(&clock),
            job.tools,
            || session.check(&activity),
        )
        .await;

        let mut is_intact = matches!(ending, Ending::Finished(_));
        if matches!(ending, Ending::Cancelled | Ending::Limit(_))
            && !matches!(ending, Ending::Limit(LimitName::MemoryMib))
        {
            is_intact = self.interrupt(interpreter, &mut gathered).await;
        }
        gathered.outcome.duration = clock.elapsed();
        session.poll_disk(true);
        let was_killed =
            matches!(ending, Ending::Exited(_)) && enclosure.out_of_memory_kills() > kills_before;
        match session
            .check(&activity)
            .or(was_killed.then_some(LimitName::MemoryMib))
        {
            Some(LimitName::MemoryMib) => {
                (ending, is_intact) = (Ending::Limit(LimitName::MemoryMib), false);
            }
            Some(LimitName::WorkspaceMib) => ending = Ending::Limit(LimitName::WorkspaceMib),
            _ => {}
        }
        gathered.outcome.usage = session.usage(&activity);
        gathered.take_written(&mut interpreter.streams);
        let refused_a_process = enclosure
            .refused_forks()
            .map(|count| Some(count) > refused_before);
        let is_hung = matches!(ending, Ending::Limit(LimitName::TimeoutSeconds))
            && is_idle(&gathered.outcome);

        let running = if is_intact {
            Some(self.checkpoint(running).await)
        } else {
            self.recover(running, is_hung).await
        };
        self.park(running, Captures::new(job.limits));
        let mut outcome = gathered.finish();
        outcome.reads = reads.finish();
        outcome.variables = Some(
            self.notices
                .iter()
                .map(|notice| notice.variables)
                .max()
                .unwrap_or(Variables::Kept),
        );
        outcome.conclude(ending, job.limits, refused_a_process);
        outcome
            .warnings
            .extend(self.notices.drain(..).map(|notice| notice.warning));
        Ok(outcome)
    }

    /// The files that changed during the last run. Call it before the next.
    pub fn list_outputs(&mut self) -> Outputs {
        self.changes_seen = Some(self.session.note_change() + 1);
        outputs::list(Arc::clone(&self.session.enclosure), &mut self.snapshot)
    }

    /// Returns whether the interpreter stopped by itself, and so kept its variables.
    async fn interrupt(&self, interpreter: &mut Interpreter, gathered: &mut Gathered<'_>) -> bool {
        let group = Target::Group(interpreter.process.pid);
        self.session.enclosure.signal(group, Signal::INT);
        let Ending::Finished(done) = supervise(
            interpreter,
            gathered,
            &[],
            Deadline {
                patience: GRACE,
                clock: None,
                cancel: &CancellationToken::new(),
            },
            None,
            || None,
        )
        .await
        else {
            return false;
        };
        // Where the code was, which says more than the limit alone.
        gathered.outcome.interrupted_at = done.error.map(|failure| failure.error);
        true
    }

    pub async fn variables(&mut self) -> Result<Vec<Variable>, Error> {
        self.session.require_thawed()?;
        let (running, captures) = self.unpark().await;
        let Some(mut running) = running else {
            return Ok(Vec::new());
        };
        let interpreter = &mut running.interpreter;
        let exchange = async {
            interpreter.send(&Request::Variables {}).await;
            interpreter.events.next(MAX_LISTING_BYTES).await
        };
        if let Ok(Ok(Some(Event::Variables { variables }))) = timeout(PATIENCE, exchange).await {
            self.park(Some(running), captures);
            return Ok(variables);
        }
        // A late answer would be taken for that of the next request.
        let running = self.recover(running, false).await;
        self.park(running, captures);
        Err(Error::Unresponsive)
    }

    async fn start(&self) -> Result<Running, Error> {
        let enclosure = Arc::clone(&self.session.enclosure);
        let tier = Tier::for_context(self.language);
        let spare = self
            .session
            .spare_interpreter
            .lock()
            .take_if(|_| self.language == Language::Python);
        let mut interpreter = match spare.filter(|spare| spare.process.is_healthy()) {
            Some(spare) => spare,
            None => {
                blocking(move || Interpreter::fork(&enclosure, tier, Stdio::Pipes { stdin: None }))
                    .await
                    .map_err(Error::in_session)?
            }
        };
        let env = self.session.env.lock().clone();
        let setup = Request::Setup {
            env: &env,
            cwd: self.cwd.as_deref(),
        };
        if timeout(PATIENCE, interpreter.send(&setup)).await.is_err() {
            self.session
                .enclosure
                .signal_process(&interpreter.process, Signal::KILL);
            return Err(Error::Unresponsive);
        }
        Ok(Running::new(interpreter))
    }

    fn park(&mut self, running: Option<Running>, mut captures: Captures) {
        let Some(mut running) = running else { return };
        running.interpreter.events.shrink();
        let (family, wake) = (running.family, CancellationToken::new());
        let woken = wake.clone();
        let reader = tokio::spawn(async move {
            while let Some((stream, bytes)) = woken
                .run_until_cancelled(running.interpreter.streams.read())
                .await
            {
                captures.push(stream, &bytes);
            }
            (running, captures)
        });
        self.parked = Some(Parked {
            family,
            wake: wake.drop_guard(),
            reader,
        });
    }

    /// Recovers an interpreter that died between runs. The captures hold what it printed since.
    async fn unpark(&mut self) -> (Option<Running>, Captures) {
        let woken = match self.parked.take() {
            Some(Parked { wake, reader, .. }) => {
                drop(wake);
                reader.await.ok()
            }
            None => None,
        };
        match woken {
            Some((running, captures)) if running.interpreter.process.is_running() => {
                (Some(running), captures)
            }
            Some((running, captures)) => (self.recover(running, false).await, captures),
            None => (None, Captures::new(&self.session.spec.limits)),
        }
    }
}

/// Whether the run spent its time waiting rather than computing.
fn is_idle(outcome: &Outcome) -> bool {
    Duration::from_millis(outcome.usage.cpu_ms) < outcome.duration / 20
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(parked) = &self.parked {
            self.session.enclosure.kill_family(parked.family);
        }
    }
}

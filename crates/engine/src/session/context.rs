//! One set of variables in a session, and the runs that share it.

use std::sync::Arc;
use std::time::Duration;

use fumehood_types::{Language, LimitName, Variable, Warning};
use rustix::process::Signal;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::recovery::Running;
use super::{Session, Shared};
use crate::backend::{Stdin, Target};
use crate::capture::Captures;
use crate::execution::Run;
use crate::outcome::Ending;
use crate::outputs::{self, Outputs, Snapshot};
use crate::protocol::{Event, Request};
use crate::tier::Tier;
use crate::{Error, Outcome, RunSpec};

/// How long interrupted code has to stop before it is killed.
const GRACE: Duration = Duration::from_secs(1);
/// For an exchange that runs none of the user's code.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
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
    pub(super) warnings: Vec<Warning>,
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
            warnings: Vec::new(),
        }
    }
}

impl Context {
    pub async fn run(&mut self, spec: &RunSpec<'_>) -> Result<Outcome, Error> {
        let session = Arc::clone(&self.session);
        let freezer = &session.sandbox.freezer;
        if freezer.is_frozen() {
            let thawed = spec.cancel.run_until_cancelled(freezer.wait_until(false));
            thawed.await.ok_or(Error::Frozen)?;
        }
        if self.changes_seen != Some(session.note_change()) {
            self.list_outputs();
        }
        let (running, captures) = self.unpark().await;
        let mut running = match running {
            Some(running) => running,
            None => self.start().await?,
        };
        let reads = session.sandbox.watch_reads();
        let mut run = Run::begin(spec, &session.meter, running.family, reads, captures);
        let interpreter = &mut running.interpreter;
        let mut ending = run.execute(interpreter, false).await;

        let mut is_intact = matches!(ending, Ending::Finished(_));
        if matches!(ending, Ending::Cancelled | Ending::Limit(_))
            && !matches!(ending, Ending::Limit(LimitName::MemoryMib))
        {
            let group = Target::Group(interpreter.process.pid);
            session.sandbox.signal(group, Signal::INT);
            is_intact = run.stops_within(interpreter, GRACE).await;
        }
        let was_killed =
            matches!(ending, Ending::Exited(_)) && run.activity.kernel_ran_out_of_memory();
        let passed = run.stop_meter();
        if let Some(limit @ (LimitName::MemoryMib | LimitName::WorkspaceMib)) =
            passed.or(was_killed.then_some(LimitName::MemoryMib))
        {
            ending = Ending::Limit(limit);
            is_intact &= limit != LimitName::MemoryMib;
        }
        run.captures.take_written(&mut interpreter.streams);
        let is_hung =
            matches!(ending, Ending::Limit(LimitName::TimeoutSeconds)) && is_idle(&run.outcome);

        let running = if is_intact {
            Some(self.checkpoint(running).await)
        } else {
            self.recover(running, is_hung).await
        };
        self.park(running, Captures::new(spec.limits));
        run.outcome.variables = Some(self.fate_of_variables());
        let mut outcome = run.finish(ending);
        outcome.warnings.append(&mut self.warnings);
        Ok(outcome)
    }

    /// The files that changed during the last run. Call it before the next.
    pub fn list_outputs(&mut self) -> Outputs {
        self.changes_seen = Some(self.session.note_change() + 1);
        outputs::list(Arc::clone(&self.session.sandbox), &mut self.snapshot)
    }

    pub async fn variables(&mut self) -> Result<Vec<Variable>, Error> {
        self.session.require_thawed()?;
        let (running, captures) = self.unpark().await;
        let Some(mut running) = running else {
            return Ok(Vec::new());
        };
        let interpreter = &mut running.interpreter;
        let answer = interpreter.ask(&Request::Variables {}, MAX_LISTING_BYTES, ANSWER_TIMEOUT);
        if let Some(Event::Variables { variables }) = answer.await {
            self.park(Some(running), captures);
            return Ok(variables);
        }
        // A late answer would be taken for that of the next request.
        let running = self.recover(running, false).await;
        self.park(running, captures);
        Err(Error::Unresponsive)
    }

    async fn start(&self) -> Result<Running, Error> {
        let session = &self.session;
        let is_python = self.language == Language::Python;
        let spare = session.spare_interpreter.lock().take_if(|_| is_python);
        let mut interpreter = match spare.filter(|spare| spare.process.is_healthy()) {
            Some(spare) => spare,
            None => {
                session
                    .spawn(Tier::for_context(self.language), Stdin::Empty)
                    .await?
                    .0
            }
        };
        let env = session.env.lock().clone();
        let setup = Request::Setup {
            env: &env,
            cwd: self.cwd.as_deref(),
        };
        if !interpreter.send(&setup, ANSWER_TIMEOUT).await {
            session
                .sandbox
                .signal_process(&interpreter.process, Signal::KILL);
            return Err(Error::Unresponsive);
        }
        Ok(Running::new(interpreter))
    }

    fn park(&mut self, running: Option<Running>, mut captures: Captures) {
        let Some(mut running) = running else { return };
        running.interpreter.events.shrink();
        let family = running.family;
        let wake = CancellationToken::new();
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
            self.session.sandbox.kill_family(parked.family);
        }
    }
}

//! Following a run: its state now, its output as it comes, and its end.

use std::sync::Arc;
use std::time::Duration;

use fumehood_engine::Output;
use fumehood_types::{ApprovalId, CallId, RunResult, Status, Stream, ToolCall, err, msg};
use tokio::sync::mpsc;

use super::Runs;
use super::live::{LiveRun, State, ToolAnswer};
use crate::Error;
use crate::approvals::client_left;

/// How often to look at a run that another process is executing.
const POLL_EVERY: Duration = Duration::from_millis(250);

pub enum RunEvent {
    Status(Arc<RunResult>),
    /// `position` counts a live run's pieces of output from 1.
    Output {
        position: Option<usize>,
        stream: Stream,
        text: String,
    },
    /// A function that the caller serves is called. See [`Runs::answer_call`].
    ToolCall(Arc<ToolCall>),
    Finished(Arc<RunResult>),
}

#[derive(Clone)]
pub struct RunHandle {
    runs: Arc<Runs>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Live(Arc<LiveRun>),
    Stored(Arc<RunResult>),
}

impl RunHandle {
    pub(super) fn live(runs: &Arc<Runs>, run: Arc<LiveRun>) -> Self {
        Self {
            runs: Arc::clone(runs),
            source: Source::Live(run),
        }
    }

    pub(super) fn stored(runs: &Arc<Runs>, result: RunResult) -> Self {
        Self {
            runs: Arc::clone(runs),
            source: Source::Stored(Arc::new(result)),
        }
    }

    pub(super) fn is_another_instances(&self) -> bool {
        matches!(&self.source, Source::Stored(result) if !result.status.is_finished())
    }

    pub fn current(&self) -> Result<Arc<RunResult>, Error> {
        match &self.source {
            Source::Live(run) => run.state.borrow().checked(),
            Source::Stored(result) => Ok(Arc::clone(result)),
        }
    }

    pub async fn finished(&self) -> Result<Arc<RunResult>, Error> {
        self.until(|_| false).await
    }

    /// For a protocol that cannot fetch a result later: a client who hangs up cancels the run.
    pub async fn finished_unless_abandoned(&self) -> Result<Arc<RunResult>, Error> {
        if let Some(result) = client_left().run_until_cancelled(self.finished()).await {
            return result;
        }
        self.cancel()?;
        self.finished().await
    }

    /// Waits until the run has finished, or awaits an approval other than `seen`.
    pub async fn finished_or_asking(
        &self,
        seen: Option<&ApprovalId>,
    ) -> Result<Arc<RunResult>, Error> {
        self.until(|result| {
            result
                .approval_id
                .as_ref()
                .is_some_and(|id| Some(id) != seen)
        })
        .await
    }

    pub(super) fn answer_call(&self, call_id: &str, answer: ToolAnswer) -> Result<(), Error> {
        match (&self.source, CallId::parse(call_id)) {
            (Source::Live(run), Some(id)) if run.answer(&id, answer) => Ok(()),
            _ => err!(Conflict, "run-call-not-awaited"),
        }
    }

    async fn until(&self, is_enough: impl Fn(&RunResult) -> bool) -> Result<Arc<RunResult>, Error> {
        let mut result = match &self.source {
            Source::Live(run) => return run.until(is_enough).await,
            Source::Stored(result) => Arc::clone(result),
        };
        while !result.status.is_finished() && !is_enough(&result) {
            self.runs
                .shutdown
                .draining
                .run_until_cancelled(tokio::time::sleep(POLL_EVERY))
                .await
                .ok_or(Error::ShuttingDown)?;
            let stored = self.runs.store.run(&result.id).await?;
            result = Arc::new(stored.ok_or_else(|| Error::NotFound(msg!("run-erased")))?.1);
        }
        Ok(result)
    }

    /// Does nothing to a run that has finished.
    pub fn cancel(&self) -> Result<(), Error> {
        match &self.source {
            Source::Live(run) => run.cancel.cancel(),
            Source::Stored(result) if result.status.is_finished() => {}
            Source::Stored(_) => {
                return err!(Conflict, "run-held-elsewhere");
            }
        }
        Ok(())
    }

    /// The run's events, ending with its result or an error. The first `seen` pieces of output
    /// are skipped. A slow reader delays nothing but itself.
    pub fn events(&self, seen: usize) -> mpsc::Receiver<Result<RunEvent, Error>> {
        let (sender, receiver) = mpsc::channel(1);
        let handle = self.clone();
        tokio::spawn(async move {
            let followed = async {
                match &handle.source {
                    Source::Live(run) => follow(run, seen, &sender).await,
                    Source::Stored(_) => handle.replay(seen, &sender).await,
                }
            };
            tokio::select! {
                () = sender.closed() => {}
                last = followed => drop(sender.send(last.map(RunEvent::Finished)).await),
            }
        });
        receiver
    }

    async fn replay(&self, seen: usize, events: &Events) -> Result<Arc<RunResult>, Error> {
        let _ = events.send(self.current().map(RunEvent::Status)).await;
        let result = self.finished().await?;
        // The pieces are gone, so one who has seen some of them finds the rest in the result.
        for (stream, text) in [
            (Stream::Stdout, &result.stdout),
            (Stream::Stderr, &result.stderr),
        ] {
            if seen == 0 && !text.is_empty() {
                let _ = events
                    .send(Ok(RunEvent::Output {
                        position: None,
                        stream,
                        text: text.clone(),
                    }))
                    .await;
            }
        }
        Ok(result)
    }
}

type Events = mpsc::Sender<Result<RunEvent, Error>>;

async fn follow(run: &LiveRun, seen: usize, events: &Events) -> Result<Arc<RunResult>, Error> {
    let (mut changes, mut told) = (
        run.state.subscribe(),
        Told {
            pieces: seen,
            status: None,
            call: None,
        },
    );
    loop {
        let event = told.next_event(&changes.borrow_and_update())?;
        match event {
            Some(RunEvent::Finished(result)) => return Ok(result),
            Some(event) => drop(events.send(Ok(event)).await),
            None => drop(changes.changed().await),
        }
    }
}

/// What one follower knows.
struct Told {
    pieces: usize,
    status: Option<(Status, Option<ApprovalId>)>,
    call: Option<CallId>,
}

impl Told {
    fn next_event(&mut self, state: &State) -> Result<Option<RunEvent>, Error> {
        let status = Some((state.result.status, state.result.approval_id.clone()));
        let output = state.output.get(self.pieces).cloned();
        // What led up to a request for approval comes before it.
        let is_due = !state.has_ended() && (output.is_none() || state.result.approval_id.is_none());
        if self.status.is_none() || (is_due && self.status != status) {
            self.status = status;
            return Ok(Some(RunEvent::Status(Arc::clone(&state.result))));
        }
        if let Some(Output { stream, text }) = output {
            self.pieces += 1;
            return Ok(Some(RunEvent::Output {
                position: Some(self.pieces),
                stream,
                text,
            }));
        }
        if let Some((call, answer)) = &state.call
            && !answer.is_closed()
            && self.call.replace(call.id.clone()).as_ref() != Some(&call.id)
        {
            return Ok(Some(RunEvent::ToolCall(Arc::clone(call))));
        }
        state
            .has_ended()
            .then(|| state.checked().map(RunEvent::Finished))
            .transpose()
    }
}

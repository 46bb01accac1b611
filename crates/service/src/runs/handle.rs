//! Following a run: its state now, its output as it comes, and its end.

use std::sync::Arc;
use std::time::Duration;

use fumehood_engine::Output;
use fumehood_types::{Owner, RunId, RunResult, SessionId, Status, Stream};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::{Error, Service};

/// How often to look at a run that another process is executing.
const POLL_EVERY: Duration = Duration::from_millis(250);

/// A run that this instance is executing.
pub(crate) struct LiveRun {
    pub owner: Owner,
    pub cancel: CancellationToken,
    state: watch::Sender<State>,
}

struct State {
    result: Arc<RunResult>,
    output: Vec<Output>,
    /// Why the run could not be carried out or recorded.
    failure: Option<Error>,
}

impl State {
    fn checked(&self) -> Result<Arc<RunResult>, Error> {
        self.failure
            .clone()
            .map_or_else(|| Ok(Arc::clone(&self.result)), Err)
    }
}

impl LiveRun {
    pub(super) fn register(service: &Arc<Service>, owner: Owner, result: RunResult) -> Registered {
        let id = result.id.clone();
        let state = watch::Sender::new(State {
            result: Arc::new(result),
            output: Vec::new(),
            failure: None,
        });
        let run = Arc::new(Self {
            owner,
            cancel: service.interrupting.child_token(),
            state,
        });
        service
            .live_runs
            .lock()
            .insert(id.clone(), Arc::clone(&run));
        Registered {
            service: Arc::clone(service),
            id,
            run,
        }
    }

    pub(super) fn is_under_way_in(&self, session: &SessionId) -> bool {
        let result = &self.state.borrow().result;
        !result.status.is_finished() && result.session_id.as_ref() == Some(session)
    }

    pub fn context(&self) -> Option<String> {
        self.state.borrow().result.context.clone()
    }

    pub(super) fn add_output(&self, output: Output) {
        self.state.send_modify(|state| state.output.push(output));
    }

    pub(super) fn report(&self, result: RunResult) {
        self.state
            .send_modify(|state| state.result = Arc::new(result));
    }

    pub(super) fn finish(&self, result: RunResult, failure: Option<Error>) {
        self.state
            .send_modify(|state| (state.result, state.failure) = (Arc::new(result), failure));
    }

    pub(super) async fn finished(&self) -> Result<Arc<RunResult>, Error> {
        let _ = self
            .state
            .subscribe()
            .wait_for(|state| state.result.status.is_finished())
            .await;
        self.state.borrow().checked()
    }
}

/// Keeps a run in the service's table. However its task ends, nobody is left waiting for it.
pub(super) struct Registered {
    service: Arc<Service>,
    id: RunId,
    run: Arc<LiveRun>,
}

impl Registered {
    pub fn handle(&self) -> RunHandle {
        RunHandle::live(&self.service, Arc::clone(&self.run))
    }
}

impl std::ops::Deref for Registered {
    type Target = LiveRun;

    fn deref(&self) -> &LiveRun {
        &self.run
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        self.service.live_runs.lock().remove(&self.id);
        self.run.state.send_modify(|state| {
            if !state.result.status.is_finished() {
                Arc::make_mut(&mut state.result).interrupt();
            }
        });
    }
}

pub enum RunEvent {
    Status(Arc<RunResult>),
    /// `position` counts a live run's pieces of output from 1.
    Output {
        position: Option<usize>,
        stream: Stream,
        text: String,
    },
    Finished(Arc<RunResult>),
}

#[derive(Clone)]
pub struct RunHandle {
    service: Arc<Service>,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Live(Arc<LiveRun>),
    Stored(Arc<RunResult>),
}

impl RunHandle {
    pub(super) fn live(service: &Arc<Service>, run: Arc<LiveRun>) -> Self {
        Self {
            service: Arc::clone(service),
            source: Source::Live(run),
        }
    }

    pub(super) fn stored(service: &Arc<Service>, result: RunResult) -> Self {
        Self {
            service: Arc::clone(service),
            source: Source::Stored(Arc::new(result)),
        }
    }

    pub fn current(&self) -> Result<Arc<RunResult>, Error> {
        match &self.source {
            Source::Live(run) => run.state.borrow().checked(),
            Source::Stored(result) => Ok(Arc::clone(result)),
        }
    }

    pub async fn finished(&self) -> Result<Arc<RunResult>, Error> {
        let mut result = match &self.source {
            Source::Live(run) => return run.finished().await,
            Source::Stored(result) => Arc::clone(result),
        };
        while !result.status.is_finished() {
            self.service
                .draining
                .run_until_cancelled(tokio::time::sleep(POLL_EVERY))
                .await
                .ok_or(Error::ShuttingDown)?;
            let stored = self.service.store.run(&result.id).await?;
            result = Arc::new(
                stored
                    .ok_or_else(|| Error::NotFound("the run was erased".into()))?
                    .1,
            );
        }
        Ok(result)
    }

    /// Does nothing to a run that has finished.
    pub fn cancel(&self) -> Result<(), Error> {
        match &self.source {
            Source::Live(run) => run.cancel.cancel(),
            Source::Stored(result) if result.status.is_finished() => {}
            Source::Stored(_) => {
                return Err(Error::Conflict(
                    "another Fumehood process is executing this run. Cancel it there".into(),
                ));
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

async fn follow(run: &LiveRun, mut seen: usize, events: &Events) -> Result<Arc<RunResult>, Error> {
    let (mut changes, mut told) = (run.state.subscribe(), None);
    loop {
        let event = next_event(&changes.borrow_and_update(), &mut seen, &mut told)?;
        match event {
            Some(RunEvent::Finished(result)) => return Ok(result),
            Some(event) => drop(events.send(Ok(event)).await),
            None => drop(changes.changed().await),
        }
    }
}

fn next_event(
    state: &State,
    seen: &mut usize,
    told: &mut Option<Status>,
) -> Result<Option<RunEvent>, Error> {
    let status = state.result.status;
    if told.is_none() || (!status.is_finished() && *told != Some(status)) {
        *told = Some(status);
        return Ok(Some(RunEvent::Status(Arc::clone(&state.result))));
    }
    if let Some(Output { stream, text }) = state.output.get(*seen).cloned() {
        *seen += 1;
        return Ok(Some(RunEvent::Output {
            position: Some(*seen),
            stream,
            text,
        }));
    }
    status
        .is_finished()
        .then(|| state.checked().map(RunEvent::Finished))
        .transpose()
}

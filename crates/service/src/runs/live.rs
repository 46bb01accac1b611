//! The runs that this instance is executing.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fumehood_engine::Output;
use fumehood_store::Store;
use fumehood_types::{ApprovalId, CallId, Owner, RunId, RunResult, Status, ToolCall};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::{Plan, RunHandle, Runs};
use crate::Error;
use crate::queue::Ticket;
use crate::scope::RunScope;

/// A value as JSON text, or what went wrong.
pub(super) type ToolAnswer = Result<String, String>;

#[derive(Default)]
pub(crate) struct Table(Mutex<HashMap<RunId, Arc<LiveRun>>>);

impl Table {
    pub(super) fn get(&self, id: &RunId) -> Option<Arc<LiveRun>> {
        self.0.lock().get(id).cloned()
    }

    pub(super) fn find(&self, is_meant: impl Fn(&str, &Owner) -> bool) -> Vec<Arc<dyn RunScope>> {
        let all = self.0.lock();
        let meant = all
            .values()
            .filter(|it| is_meant(it.id.as_str(), &it.owner));
        meant.map(|run| Arc::clone(run) as _).collect()
    }
}

pub(super) struct LiveRun {
    id: RunId,
    pub owner: Owner,
    pub cancel: CancellationToken,
    pub state: watch::Sender<State>,
    store: Arc<Store>,
    ticket: Mutex<Option<Ticket>>,
    is_interrupted: AtomicBool,
}

pub(super) struct State {
    pub result: Arc<RunResult>,
    pub output: Vec<Output>,
    /// A call of a function that the caller serves, until it is answered.
    pub call: Option<(Arc<ToolCall>, oneshot::Sender<ToolAnswer>)>,
    /// Why the run could not be carried out or recorded.
    failure: Option<Error>,
}

impl State {
    pub fn checked(&self) -> Result<Arc<RunResult>, Error> {
        self.failure
            .clone()
            .map_or_else(|| Ok(Arc::clone(&self.result)), Err)
    }

    pub fn has_ended(&self) -> bool {
        self.result.status.is_finished() || self.failure.is_some()
    }
}

impl LiveRun {
    pub fn new(runs: &Runs, owner: Owner, result: RunResult) -> Arc<Self> {
        Arc::new(Self {
            id: result.id.clone(),
            owner,
            cancel: runs.shutdown.interrupting.child_token(),
            state: watch::Sender::new(State {
                result: Arc::new(result),
                output: Vec::new(),
                call: None,
                failure: None,
            }),
            store: Arc::clone(&runs.store),
            ticket: Mutex::new(None),
            is_interrupted: AtomicBool::new(false),
        })
    }

    /// As it stands so far.
    pub fn result(&self) -> Arc<RunResult> {
        Arc::clone(&self.state.borrow().result)
    }

    pub fn add_output(&self, output: Output) {
        self.state.send_modify(|state| state.output.push(output));
    }

    /// Does nothing once the run has ended.
    pub fn update(&self, change: impl FnOnce(&mut RunResult)) {
        self.state.send_modify(|state| {
            if !state.has_ended() {
                change(Arc::make_mut(&mut state.result));
            }
        });
    }

    /// Stores the new status before any follower sees it.
    pub async fn advance(&self, status: Status) -> Result<(), Error> {
        let next = RunResult {
            status,
            approval_id: None,
            ..RunResult::clone(&self.result())
        };
        self.store.update_run(&next, None).await?;
        self.update(|result| *result = next);
        Ok(())
    }

    pub fn finish(&self, result: RunResult, failure: Option<Error>) {
        self.state.send_modify(|state| {
            state.result = Arc::new(result);
            state.failure = failure;
        });
    }

    /// Its followers must ask the next server.
    pub fn hand_over(&self) {
        (self.state).send_modify(|state| state.failure = Some(Error::ShuttingDown));
    }

    /// Waits until the run has ended, or its result `is_enough`.
    pub async fn until(
        &self,
        is_enough: impl Fn(&RunResult) -> bool,
    ) -> Result<Arc<RunResult>, Error> {
        let mut changes = self.state.subscribe();
        let seen = changes.wait_for(|state| state.has_ended() || is_enough(&state.result));
        let seen = seen.await;
        seen.map_or(Err(Error::ShuttingDown), |state| state.checked())
    }

    pub fn was_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub fn hold(&self, ticket: Ticket) {
        *self.ticket.lock() = Some(ticket);
    }

    pub fn leave_queue(&self) {
        self.ticket.lock().take();
    }

    /// Shows a call to the run's followers, and waits for one to answer.
    pub async fn ask_caller(&self, call: ToolCall) -> ToolAnswer {
        let (sender, answer) = oneshot::channel();
        self.state
            .send_modify(|state| state.call = Some((Arc::new(call), sender)));
        answer
            .await
            .unwrap_or_else(|_| Err("The call was abandoned.".to_owned()))
    }

    /// Returns whether the call was still awaited.
    pub fn answer(&self, id: &CallId, answer: ToolAnswer) -> bool {
        let mut awaited = None;
        self.state.send_if_modified(|state| {
            awaited = state.call.take_if(|(call, _)| call.id == *id);
            false
        });
        awaited.is_some_and(|(_, sender)| sender.send(answer).is_ok())
    }
}

impl RunScope for LiveRun {
    fn id(&self) -> &RunId {
        &self.id
    }

    fn cancellation(&self) -> &CancellationToken {
        &self.cancel
    }

    fn interrupt(&self) {
        self.is_interrupted.store(true, Ordering::Relaxed);
        self.cancel.cancel();
    }

    fn set_awaited(&self, approval: Option<ApprovalId>) {
        self.stand_aside(approval.is_some());
        self.update(|result| {
            result.status = if approval.is_some() {
                Status::AwaitingApproval
            } else {
                Status::Running
            };
            result.approval_id = approval;
        });
    }

    fn stand_aside(&self, is_aside: bool) {
        if let Some(ticket) = self.ticket.lock().as_mut() {
            ticket.stand_aside(is_aside);
        }
    }

    fn record_progress(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let result = self.result();
            if !result.status.is_finished() {
                self.store.update_run(&result, None).await?;
            }
            Ok(())
        })
    }

    fn context_in_use(&self) -> Option<String> {
        let state = self.state.borrow();
        state.result.context.clone().filter(|_| !state.has_ended())
    }

    fn end(&self) -> BoxFuture<'_, ()> {
        self.cancel.cancel();
        Box::pin(async move { drop(self.until(|_| false).await) })
    }
}

/// Keeps a run in the table. However its task ends, nobody is left waiting for it.
pub(super) struct Registered {
    runs: Arc<Runs>,
    run: Arc<LiveRun>,
}

impl Runs {
    pub(super) fn register(self: &Arc<Self>, plan: &Plan) -> Registered {
        let run = Arc::clone(&plan.live);
        self.table.0.lock().insert(run.id.clone(), Arc::clone(&run));
        if let Some((session, _)) = &plan.place {
            session.add_run(Arc::downgrade(&run) as _);
        }
        Registered {
            runs: Arc::clone(self),
            run,
        }
    }
}

impl Registered {
    pub fn handle(&self) -> RunHandle {
        RunHandle::live(&self.runs, Arc::clone(&self.run))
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
        self.runs.table.0.lock().remove(&self.run.id);
        self.run.update(RunResult::interrupt);
    }
}

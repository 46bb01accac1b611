//! A run that this instance is executing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fumehood_engine::Output;
use fumehood_types::{ApprovalId, CallId, Owner, RunId, RunResult, SessionId, Status, ToolCall};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::RunHandle;
use crate::queue::Ticket;
use crate::{Error, Service};

/// A value as JSON text, or what went wrong.
pub(super) type ToolAnswer = Result<String, String>;

pub(crate) struct LiveRun {
    pub owner: Owner,
    pub cancel: CancellationToken,
    pub(super) state: watch::Sender<State>,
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
    pub(super) fn register(service: &Arc<Service>, owner: Owner, result: RunResult) -> Registered {
        let id = result.id.clone();
        let state = watch::Sender::new(State {
            result: Arc::new(result),
            output: Vec::new(),
            call: None,
            failure: None,
        });
        let run = Arc::new(Self {
            owner,
            cancel: service.interrupting.child_token(),
            state,
            ticket: Mutex::new(None),
            is_interrupted: AtomicBool::new(false),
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

    pub fn result(&self) -> Arc<RunResult> {
        Arc::clone(&self.state.borrow().result)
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

    /// Waits until the run has ended, or its result `is_enough`.
    pub(super) async fn until(
        &self,
        is_enough: impl Fn(&RunResult) -> bool,
    ) -> Result<Arc<RunResult>, Error> {
        let mut changes = self.state.subscribe();
        let seen = changes
            .wait_for(|state| state.has_ended() || is_enough(&state.result))
            .await;
        seen.map_or(Err(Error::ShuttingDown), |state| state.checked())
    }

    /// Cancels the run because the server is stopping.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Ordering::Relaxed);
        self.cancel.cancel();
    }

    pub(super) fn was_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub(super) fn hold(&self, ticket: Ticket) {
        *self.ticket.lock() = Some(ticket);
    }

    pub(super) fn leave_queue(&self) {
        self.ticket.lock().take();
    }

    /// Until the answer is dropped, the run shows as waiting, and another may have its slot.
    pub fn wait_for_approval(&self, id: ApprovalId) -> impl Drop + use<'_> {
        struct Waiting<'a>(&'a LiveRun);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.set_awaited(None);
            }
        }
        self.set_awaited(Some(id));
        Waiting(self)
    }

    /// Lends its slot in the queue to others, or takes it back.
    pub(super) fn stand_aside(&self, is_aside: bool) {
        if let Some(ticket) = self.ticket.lock().as_mut() {
            ticket.stand_aside(is_aside);
        }
    }

    fn set_awaited(&self, id: Option<ApprovalId>) {
        self.stand_aside(id.is_some());
        self.state.send_modify(|state| {
            if !state.has_ended() {
                let result = Arc::make_mut(&mut state.result);
                result.status = if id.is_some() {
                    Status::AwaitingApproval
                } else {
                    Status::Running
                };
                result.approval_id = id;
            }
        });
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
    pub(super) fn answer(&self, id: &CallId, answer: ToolAnswer) -> bool {
        let mut awaited = None;
        self.state.send_if_modified(|state| {
            awaited = state.call.take_if(|(call, _)| call.id == *id);
            false
        });
        awaited.is_some_and(|(_, sender)| sender.send(answer).is_ok())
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
            if !state.has_ended() {
                Arc::make_mut(&mut state.result).interrupt();
            }
        });
    }
}

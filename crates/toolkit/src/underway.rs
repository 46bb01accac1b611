//! A call whose maker stays to hear of its approvals, and cancels it by leaving.

use std::sync::Arc;
use std::time::Duration;

use fumehood_service::approvals::while_client_waits;
use fumehood_service::{DecisionRequest, Error, Signal};
use fumehood_types::{Approval, ApprovalId, Origin, RunId, Subject};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::arguments::{Arguments, without_fence};
use crate::{BuiltIn, ModelCall, Reply, Started, Toolkit};

/// How soon a change is noticed when another process made it.
const POLL_EVERY: Duration = Duration::from_millis(250);

pub enum Step {
    /// It waits for this request, which is next in its conversation.
    Awaits(Box<Approval>),
    /// It no longer waits for that one.
    GoesOn,
    Finished(Reply),
}

pub struct Underway {
    task: JoinHandle<Result<Reply, Error>>,
    lookout: Lookout,
    _cancel: DropGuard,
}

/// Finds the requests that are this call's to put to a person.
struct Lookout {
    toolkit: Arc<Toolkit>,
    run: watch::Receiver<Option<RunId>>,
    command: Option<String>,
    /// The request last reported, and whether that was for its confirmation.
    told: Option<(ApprovalId, bool)>,
    claimed: Option<ApprovalId>,
}

impl Toolkit {
    pub fn begin(mut self: Arc<Self>, call: ModelCall) -> Underway {
        // Each call is a request of its own.
        Arc::make_mut(&mut self).caller.renew();
        let (cancel, (name_run, run)) = (self.closed.child_token(), watch::channel(None));
        let lookout = Lookout {
            toolkit: Arc::clone(&self),
            run,
            command: command_of(&call),
            told: None,
            claimed: None,
        };
        let (calls, guard) = (self.calls.clone(), cancel.clone().drop_guard());
        Underway {
            task: calls.spawn(async move { self.see_through(&call, &name_run, &cancel).await }),
            lookout,
            _cancel: guard,
        }
    }

    async fn see_through(
        &self,
        call: &ModelCall,
        name_run: &watch::Sender<Option<RunId>>,
        cancel: &CancellationToken,
    ) -> Result<Reply, Error> {
        let started = while_client_waits(cancel.clone(), self.start(call, true, None)).await?;
        match started {
            Started::Done(reply) => Ok(reply),
            Started::Run(run) => {
                name_run.send_replace(Some(run.current()?.id.clone()));
                if cancel.run_until_cancelled(run.finished()).await.is_none() {
                    run.cancel()?;
                }
                let result = run.finished().await?;
                Ok(self.reply(&result).await)
            }
            Started::Command(process, session) => {
                if cancel.run_until_cancelled(process.ended()).await.is_none() {
                    process.command.signal(Signal::KILL);
                }
                Ok(self.command_reply(&process, &session).await)
            }
        }
    }

    /// Held files are left out, since nothing waits for them.
    async fn next_request(&self) -> Result<Option<Approval>, Error> {
        let approvals = &self.service.approvals;
        let next = approvals
            .next_of(&self.caller, self.user(), self.conversation())
            .await?;
        Ok(next.filter(|next| !matches!(next.subject, Subject::Artifact { .. })))
    }
}

fn command_of(call: &ModelCall) -> Option<String> {
    let is_command = call.name == BuiltIn::RunCommand.name();
    let arguments = is_command
        .then(|| Arguments::parse(&call.arguments))?
        .ok()?;
    Some(without_fence(&arguments.required::<String>("command").ok()?).to_owned())
}

impl Underway {
    /// Safe to cancel. Must not be called again after [`Step::Finished`].
    pub async fn next(&mut self) -> Step {
        let outcome = tokio::select! {
            biased;
            outcome = &mut self.task => outcome,
            step = self.lookout.change() => return step,
        };
        let reply = outcome.unwrap_or_else(|error| Err(std::io::Error::from(error).into()));
        Step::Finished(reply.unwrap_or_else(|error| {
            if matches!(error, Error::Internal(_)) {
                tracing::error!(%error, "a tool call failed");
            }
            Reply::refusal(&error, self.lookout.toolkit.max_characters)
        }))
    }

    pub fn may_decide(&self) -> bool {
        self.lookout.toolkit.caller.may_approve()
    }

    /// Without a decision, the request is reported again. After one that is refused it is not, or a
    /// client that answers by itself would be asked for ever.
    pub async fn decide(&mut self, shown: &Approval, decision: Option<DecisionRequest>) {
        let Some(decision) = decision else {
            self.lookout.told = None;
            return;
        };
        let (toolkit, id) = (&self.lookout.toolkit, shown.id.as_str());
        if let Err(error) = toolkit
            .service
            .approvals
            .decide(&toolkit.caller, None, id, decision)
            .await
        {
            tracing::info!(%error, approval = id, "a client's decision was not taken");
        }
    }

    /// Whether the same key made it, for the same user and conversation.
    pub fn is_from(&self, other: &Toolkit) -> bool {
        let own = &self.lookout.toolkit;
        own.caller.key_id() == other.caller.key_id()
            && own.owner == other.owner
            && own.conversation() == other.conversation()
    }
}

impl Lookout {
    async fn change(&mut self) -> Step {
        let toolkit = Arc::clone(&self.toolkit);
        loop {
            let changed = toolkit.service.approvals.changed();
            self.run.mark_unchanged();
            if let Ok(next) = toolkit.next_request().await {
                let own = next.filter(|next| self.is_own(next));
                let state = own
                    .as_ref()
                    .map(|own| (own.id.clone(), own.needs_confirmation));
                if state != self.told {
                    self.told = state;
                    return own.map_or(Step::GoesOn, |own| Step::Awaits(Box::new(own)));
                }
            }
            tokio::select! {
                _ = timeout(POLL_EVERY, changed) => {}
                Ok(()) = self.run.changed() => {}
            }
        }
    }

    /// A request that names no run could be that of several calls, so one of them claims it.
    fn is_own(&mut self, request: &Approval) -> bool {
        let run = self.run.borrow().clone();
        let could_be = match &request.subject {
            _ if request.run_id.is_some() => return request.run_id == run,
            Subject::Run(shown) if shown.origin == Origin::Command => {
                let command = self.command.as_ref();
                command.is_some_and(|command| shown.code.ends_with(command))
            }
            Subject::Run(_) => run.is_none(),
            _ => run.is_some() || self.command.is_some(),
        };
        let approvals = &self.toolkit.service.approvals;
        if could_be
            && approvals.claim(&request.id)
            && let Some(earlier) = self.claimed.replace(request.id.clone())
        {
            approvals.unclaim(&earlier);
        }
        self.claimed.as_ref() == Some(&request.id)
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        if let Some(id) = &self.claimed {
            self.toolkit.service.approvals.unclaim(id);
        }
    }
}

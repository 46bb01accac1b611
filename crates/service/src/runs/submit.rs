//! Takes a run in, and puts it on record.

use std::sync::Arc;

use fumehood_store::Idempotency;
use fumehood_types::{Owner, RunId, RunResult, Status, err};
use futures_util::future::BoxFuture;
use serde_json::value::RawValue;

use super::{Plan, RunHandle, RunRequest, Runs, Submission};
use crate::admission::{Application, Task};
use crate::queue::Ticket;
use crate::{Caller, Error, InSession, check_label};

impl Runs {
    /// Returns once the run is on record. It goes on whether or not anyone waits for it.
    pub fn submit<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        session: Option<InSession>,
        request: RunRequest,
        idempotency_key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<RunHandle, Error>> {
        let submission = Submission {
            request,
            call: None,
            main_variables: None,
        };
        self.take_in(caller, session, submission, idempotency_key)
    }

    /// Likewise, but `variables` go to the code's `main`, and the run's value is what that returns.
    pub async fn submit_main(
        self: &Arc<Self>,
        caller: &Caller,
        request: RunRequest,
        variables: &RawValue,
    ) -> Result<RunHandle, Error> {
        if !variables.get().starts_with('{') {
            return err!(Invalid, "run-variables");
        }
        let submission = Submission {
            request,
            call: None,
            main_variables: Some(variables.get().to_owned()),
        };
        self.take_in(caller, None, submission, None).await
    }

    pub(super) fn take_in<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        session: Option<InSession>,
        mut submission: Submission,
        idempotency_key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<RunHandle, Error>> {
        Box::pin(async move {
            let owner = caller.act_for(submission.request.user.as_deref())?;
            // A run that resumes after a restart has only its key, which is bound to no user.
            submission.request.user.clone_from(&owner.user);
            submission.request.check(session.is_some())?;
            check_label("Idempotency-Key", idempotency_key)?;
            let idempotency = idempotency_key.map(|key| Idempotency {
                key: key.to_owned(),
                request_sha256: self.fingerprint(&submission, session.as_ref()),
            });
            let idempotency = idempotency.as_ref();
            if let Some(earlier) = self.earlier_run(&owner, idempotency).await? {
                return Ok(earlier);
            }
            // Held from before the check, so that a drain cannot finish between that and the spawn.
            let _under_way = self.shutdown.tasks.token();
            self.cluster.require_open(session.is_some())?;
            let planning = self.plan(caller, session, submission.clone(), RunId::generate(), None);
            let (mut plan, mut application) = planning.await?;
            let ticket = self.line_up(&plan, &application)?;

            let (live, result) = (self.register(&plan), plan.live.result());
            plan.entry.status = Some(result.status);
            let holder = self.cluster.instance();
            if !(self
                .store
                .add_run(&result, &plan.entry, idempotency, holder))
            .await?
            {
                // A retry with the same key got there first.
                let earlier = self.earlier_run(&owner, idempotency).await?;
                return earlier.ok_or(Error::KeyReused);
            }
            if application.request().is_some() {
                // A name could come to mean another file.
                let ids = result.inputs.iter().map(|input| input.id.to_string());
                submission.request.input_files = Some(ids.collect());
                let resume = serde_json::to_string(&(&caller.key_id, &submission));
                let resume = resume.map_err(std::io::Error::from)?;
                application.ask(Some(&resume)).await?;
            }
            plan.entry.code = None;
            let handle = live.handle();
            let supervising = Arc::clone(self).supervise(plan, application, ticket, live);
            self.shutdown.tasks.spawn(supervising);
            Ok(handle)
        })
    }

    /// Gives it its first status. One that nothing else holds up joins the queue now, so that a
    /// full queue is its caller's to hear of.
    fn line_up(
        &self,
        plan: &Plan,
        application: &Application<Task>,
    ) -> Result<Option<Ticket>, Error> {
        let (request, findings) = (application.request(), application.findings());
        let is_clear = request.is_none() && findings.is_empty();
        let ticket = is_clear.then(|| self.enter_queue(plan)).transpose()?;
        plan.live.update(|result: &mut RunResult| {
            result.findings = findings.to_vec();
            result.approval_id = request.map(|request| request.id.clone());
            if request.is_some() {
                result.status = Status::AwaitingApproval;
            } else if ticket.as_ref().is_some_and(Ticket::is_granted) {
                result.status = Status::Running;
            }
        });
        Ok(ticket)
    }

    pub(super) fn enter_queue(&self, plan: &Plan) -> Result<Ticket, Error> {
        self.queue.enter(&plan.scope.owner, plan.lane(), plan.bytes)
    }

    /// Keyed, because a plain hash would let the values of `env` be guessed. How the reply is
    /// delivered is no part of it.
    fn fingerprint(&self, submission: &Submission, session: Option<&InSession>) -> String {
        let essence = RunRequest {
            background: None,
            stream: None,
            ..submission.request.clone()
        };
        let mut fields = serde_json::to_value(essence).unwrap_or_default();
        fields.sort_all_objects();
        // So that a field added by a later release does not change it.
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let session = session.map_or("", |session| session.id.as_str());
        let arguments = submission.call.as_ref().map_or("", |call| &call.arguments);
        (self.access).keyed_hash(&format!("{fields}{session}{arguments}"))
    }

    async fn earlier_run(
        self: &Arc<Self>,
        owner: &Owner,
        idempotency: Option<&Idempotency>,
    ) -> Result<Option<RunHandle>, Error> {
        let Some(given) = idempotency else {
            return Ok(None);
        };
        match self.store.run_with_key(owner, &given.key).await? {
            Some((id, fingerprint)) if fingerprint == given.request_sha256 => {
                self.owned_run(owner, id.as_str()).await.map(Some)
            }
            Some(_) => Err(Error::KeyReused),
            None => Ok(None),
        }
    }
}

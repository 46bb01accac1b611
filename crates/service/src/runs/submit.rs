//! Takes a run in, and puts it on record.

use std::fmt::Write;
use std::sync::Arc;

use fumehood_store::Idempotency;
use fumehood_types::{Finding, Owner, RunId, RunResult, Status};
use futures_util::future::BoxFuture;
use serde_json::value::RawValue;

use super::supervise::Gate;
use super::{LiveRun, Order, Plan, RunHandle, RunRequest};
use crate::approvals::Pending;
use crate::caller::check_label;
use crate::{Caller, Error, InSession, Service, sha256};

const MAX_SUMMARIZED_FINDINGS: usize = 10;

impl Service {
    /// Returns once the run is on record. It goes on whether or not anyone waits for it.
    pub async fn submit(
        self: &Arc<Self>,
        caller: &Caller,
        session: Option<InSession>,
        request: RunRequest,
        idempotency_key: Option<&str>,
    ) -> Result<RunHandle, Error> {
        let order = Order {
            request,
            call: None,
            main_variables: None,
        };
        self.place_order(caller, session, order, idempotency_key)
            .await
    }

    /// Likewise, by the rules of FastGPT's code node: `variables` go to the code's `main`, and the
    /// run's value is what that returns.
    pub async fn submit_main(
        self: &Arc<Self>,
        caller: &Caller,
        request: RunRequest,
        variables: &RawValue,
    ) -> Result<RunHandle, Error> {
        if !variables.get().starts_with('{') {
            return Err(Error::Invalid("variables must be an object".into()));
        }
        let order = Order {
            request,
            call: None,
            main_variables: Some(variables.get().to_owned()),
        };
        self.place_order(caller, None, order, None).await
    }

    pub(crate) fn place_order<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        session: Option<InSession>,
        mut order: Order,
        idempotency_key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<RunHandle, Error>> {
        Box::pin(async move {
            let owner = caller.act_for(order.request.user.as_deref())?;
            // A run that resumes after a restart has only its key, which is bound to no user.
            order.request.user.clone_from(&owner.user);
            order.request.check(session.is_some())?;
            check_label("Idempotency-Key", idempotency_key)?;
            let idempotency = idempotency_key.map(|key| Idempotency {
                key: key.to_owned(),
                request_sha256: self.fingerprint(&order, session.as_ref()),
            });
            if let Some(earlier) = self.earlier_run(&owner, idempotency.as_ref()).await? {
                return Ok(earlier);
            }
            // Held from before the check, so that a drain cannot finish between that and the spawn.
            let _under_way = self.tasks.token();
            self.require_open(session.is_some())?;
            let (mut plan, mut result) = self
                .plan(caller, session, order.clone(), RunId::generate())
                .await?;
            let is_refused = !result.findings.is_empty();
            let question = if !is_refused && plan.needs_approval() {
                self.prepare_request(&plan.scope, self.subject_of_plan(&plan).await?)
                    .await?
            } else {
                None
            };
            if let Some((session, _)) = plan
                .place
                .as_ref()
                .filter(|_| !is_refused && !plan.needs_approval())
            {
                session.note_unseen_code();
            }
            let mut gate = Gate::Refused;
            if let Some((approval, _)) = &question {
                (result.status, result.approval_id) =
                    (Status::AwaitingApproval, Some(approval.id.clone()));
            } else if !is_refused {
                let ticket = self.queue.enter(&owner, plan.lane(), plan.bytes())?;
                result.status = if ticket.is_granted() {
                    Status::Running
                } else {
                    Status::Queued
                };
                gate = Gate::Queue(ticket);
            }
            plan.entry.status = Some(result.status);
            let live = LiveRun::register(self, owner.clone(), result.clone());
            if !self
                .store
                .add_run(
                    &result,
                    &plan.entry,
                    idempotency.as_ref(),
                    self.host.instance(),
                )
                .await?
            {
                // A retry with the same key got there first.
                return self
                    .earlier_run(&owner, idempotency.as_ref())
                    .await?
                    .ok_or(Error::KeyReused);
            }
            if let Some((approval, share)) = question {
                // A name could come to mean another file.
                order.request.input_files =
                    Some(plan.inputs.iter().map(|file| file.id.to_string()).collect());
                let resume = serde_json::to_string(&(&caller.key_id, &order))
                    .map_err(std::io::Error::from)?;
                gate = Gate::Approval(Box::new(
                    self.ask(caller, approval, share, Some(&resume)).await?,
                ));
            }
            plan.entry.code = None;
            let handle = live.handle();
            self.tasks
                .spawn(Arc::clone(self).carry_out(plan, result, gate, live));
            Ok(handle)
        })
    }

    /// For a run that another instance put on record.
    pub(crate) fn go_on_with(self: &Arc<Self>, plan: Plan, result: RunResult, pending: Pending) {
        let live = LiveRun::register(self, plan.scope.owner.clone(), result.clone());
        self.tasks.spawn(Arc::clone(self).carry_out(
            plan,
            result,
            Gate::Approval(Box::new(pending)),
            live,
        ));
    }

    /// Keyed, because a plain hash would let the values of `env` be guessed. How the reply is
    /// delivered is no part of it.
    fn fingerprint(&self, order: &Order, session: Option<&InSession>) -> String {
        let essence = RunRequest {
            background: None,
            stream: None,
            ..order.request.clone()
        };
        let mut fields = serde_json::to_value(essence).unwrap_or_default();
        fields.sort_all_objects();
        // So that a field added by a later release does not change it.
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let session = session.map_or("", |session| session.id.as_str());
        let arguments = order.call.as_ref().map_or("", |call| &call.arguments);
        sha256(format!("{fields}{session}{arguments}{}", self.link_secret))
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

/// A line for each of the first few, for a model to act on.
pub(crate) fn summarize_findings(profile: &str, findings: &[Finding]) -> String {
    let mut text = format!("The profile {profile:?} refuses this code.");
    for Finding {
        rule,
        line,
        message,
        fix,
        ..
    } in findings.iter().take(MAX_SUMMARIZED_FINDINGS)
    {
        let _ = write!(text, "\nLine {line} ({rule}): {message} {fix}");
    }
    if let Some(more @ 1..) = findings.len().checked_sub(MAX_SUMMARIZED_FINDINGS) {
        let _ = write!(text, "\nThere are {more} more findings.");
    }
    text
}

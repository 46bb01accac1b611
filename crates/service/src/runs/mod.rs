//! The one path that every run takes: plan, queue, record, execute, check, record.

mod execute;
mod handle;
mod inputs;
mod plan;
mod request;

use std::sync::Arc;

use fumehood_store::{Idempotency, Paging, RunFilter, RunSummary};
use fumehood_types::{Owner, Page, RunId, SessionId, Status};

pub(crate) use self::handle::LiveRun;
pub use self::handle::{RunEvent, RunHandle};
pub(crate) use self::inputs::{check_host_mounts, host_mounts, name_in_sandbox};
pub(crate) use self::plan::Plan;
pub use self::request::{MAX_CODE_BYTES, RunRequest};
pub(crate) use self::request::{check_env, check_list, check_template};
use crate::caller::check_label;
use crate::{Caller, Error, InSession, Service, sha256};

impl Service {
    /// Returns once the run is on record. It goes on whether or not anyone waits for it.
    pub async fn submit(
        self: &Arc<Self>,
        caller: &Caller,
        session: Option<InSession>,
        request: RunRequest,
        idempotency_key: Option<&str>,
    ) -> Result<RunHandle, Error> {
        let owner = caller.act_for(request.user.as_deref())?;
        request.check(session.is_some())?;
        check_label("Idempotency-Key", idempotency_key)?;
        let idempotency = idempotency_key.map(|key| Idempotency {
            key: key.to_owned(),
            request_sha256: self.fingerprint(&request, session.as_ref()),
        });
        if let Some(earlier) = self.earlier_run(&owner, idempotency.as_ref()).await? {
            return Ok(earlier);
        }
        // Held from before the check, so that a drain cannot finish between that and the spawn.
        let _under_way = self.tasks.token();
        if self.is_draining() {
            return Err(Error::ShuttingDown);
        }

        let (mut plan, mut result) = self.plan(caller, owner.clone(), session, request).await?;
        let ticket = self.queue.enter(&owner, plan.lane(), plan.code.len())?;
        result.status = if ticket.is_granted() {
            Status::Running
        } else {
            Status::Queued
        };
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
        plan.entry.code = None;
        let handle = live.handle();
        self.tasks
            .spawn(Arc::clone(self).carry_out(plan, result, ticket, live));
        Ok(handle)
    }

    /// Keyed, because a plain hash would let the values of `env` be guessed. How the reply is
    /// delivered is no part of it.
    fn fingerprint(&self, request: &RunRequest, session: Option<&InSession>) -> String {
        let essence = RunRequest {
            background: None,
            stream: None,
            ..request.clone()
        };
        let mut fields = serde_json::to_value(essence).unwrap_or_default();
        // So that a field added by a later release does not change it.
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let session = session.map_or("", |session| session.id.as_str());
        sha256(format!("{fields}{session}{}", self.link_secret))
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

    pub async fn run(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<RunHandle, Error> {
        self.owned_run(&caller.act_for(user)?, id).await
    }

    async fn owned_run(self: &Arc<Self>, owner: &Owner, id: &str) -> Result<RunHandle, Error> {
        let missing = || {
            Error::NotFound(format!(
                "there is no run {id:?}. It may have expired, or belong to another user"
            ))
        };
        let id = RunId::parse(id).ok_or_else(missing)?;
        let live = self.live_runs.lock().get(&id).cloned();
        let (found_owner, handle) = match live {
            Some(live) => (live.owner.clone(), RunHandle::live(self, live)),
            None => self
                .store
                .run(&id)
                .await?
                .map(|(owner, result)| (owner, RunHandle::stored(self, result)))
                .ok_or_else(missing)?,
        };
        if found_owner == *owner {
            Ok(handle)
        } else {
            Err(missing())
        }
    }

    pub async fn runs(
        &self,
        caller: &Caller,
        user: Option<&str>,
        filter: &RunFilter,
        paging: &Paging,
    ) -> Result<Page<RunSummary>, Error> {
        Ok(self
            .store
            .runs(&caller.act_for(user)?, filter, paging)
            .await?)
    }

    pub(crate) async fn end_runs_of(&self, owner: &Owner) {
        end_all(self.live_runs_where(|run| run.owner == *owner)).await;
    }

    pub(crate) fn runs_in(&self, session: &SessionId) -> Vec<Arc<LiveRun>> {
        self.live_runs_where(|run| run.is_under_way_in(session))
    }

    fn live_runs_where(&self, wanted: impl Fn(&LiveRun) -> bool) -> Vec<Arc<LiveRun>> {
        self.live_runs
            .lock()
            .values()
            .filter(|run| wanted(run))
            .cloned()
            .collect()
    }
}

/// Cancels runs, and waits until each is on record.
pub(crate) async fn end_all(runs: Vec<Arc<LiveRun>>) {
    for run in &runs {
        run.cancel.cancel();
    }
    for run in runs {
        let _ = run.finished().await;
    }
}
